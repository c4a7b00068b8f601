import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptanoise_core.analysis.draws import JointDraws
from ptanoise_core.analysis.spectra import (
    basis_sizes,
    process_spectra,
    structure_function,
    white_level,
)
from ptanoise_core.model.kernels import PERIOD_UNIT, qp_spectrum
from ptanoise_core.units import DAY

from ..support import DM, FIXED_WHITE, RED, bind, blank_pulsar

QP_PRIOR = st.tuples(st.floats(1, 4), st.floats(-3, 2), st.floats(-2, 1))


@given(QP_PRIOR)
def test_the_qp_spectrum_is_the_kernels_transform_and_integrates_to_its_variance(logs):
    ell, gamma, period = 10 ** np.array(logs) * [DAY, 1, PERIOD_UNIT]
    step = min(ell, period / (1 + np.sqrt(gamma))) / 12
    half = int(9 * ell / step)
    lags = step * np.r_[: half + 1, half - 1 : 0 : -1]
    kernel = np.exp(-(lags**2) / (2 * ell**2) - gamma * np.sin(np.pi * lags / period) ** 2)
    numerical, frequencies = 2 * step * np.fft.rfft(kernel).real, np.fft.rfftfreq(len(lags), step)
    heard = np.flatnonzero(numerical > 1e-13 * numerical.max())
    rows = np.union1d(heard[:5000], np.arange(0, len(numerical), 1 + len(numerical) // 500))
    closed = qp_spectrum(frequencies[rows], ell, gamma, period)
    assert np.abs(closed - numerical[rows]).max() < 1e-9 * numerical.max()
    assert (closed.sum() - closed[0] / 2) * frequencies[1] == pytest.approx(1, abs=1e-6)


@given(QP_PRIOR, st.sampled_from([3, 15, 45]), st.sampled_from(["se", "qp", "ridge"]))
def test_a_grids_spectrum_gives_back_its_covariance(logs, dt, kind):
    (process,) = bind(blank_pulsar(), {"gp": [{"kind": kind, "dt": dt}]}).processes
    values = np.array([-6, min(logs[0], 3), *logs[1:]])[: len(process.slots)]
    frequencies = (np.arange(3000) + 0.5) / 3000 / (2 * dt * DAY)
    psd = process.kernel.psd(process.basis, values, frequencies)
    lags = process.basis.lags.time[:4] if kind != "ridge" else np.zeros(1)
    covariances = np.cos(2 * np.pi * np.outer(lags, frequencies)) @ psd * 2 * frequencies[0]
    assert covariances * 1e12 == pytest.approx(process.entries(values)[: len(lags)], abs=1e-6)


def test_spectra_scale_with_radio_frequency_and_hold_the_variance():
    bound = bind(blank_pulsar(), {"white": FIXED_WHITE, "gp": [RED | {"index": 2}]})
    values = bound.starting_values({})
    at_1400, at_700 = (process_spectra(bound, values[None], mhz)[0] for mhz in (1400, 700))
    assert at_700.draws == pytest.approx(16 * at_1400.draws, rel=1e-9, abs=0)
    variance = np.diag(bound.processes[0].covariance(values)).sum() / 2
    assert at_1400.draws.sum() / bound.pulsar.span * 1e12 == pytest.approx(variance)
    level = 2 * bound.pulsar.span / np.sum(bound.pulsar.errors**-2)
    assert white_level(bound, values) == pytest.approx(level, rel=1e-9, abs=0)


def test_basis_sizes_are_those_of_the_models():
    sizes = basis_sizes(pulsar := blank_pulsar(), np.array([3.0, 40.0]))
    for basis, kind in (("grid", "se"), ("bands", "se_rf")):
        built = [bind(pulsar, {"gp": [{"kind": kind, "dt": dt}]}).processes[0] for dt in (3, 40)]
        assert list(sizes[basis]) == [each.basis.size for each in built]


def test_the_structure_function_of_a_ramp_rises_as_the_square():
    bound = bind(blank_pulsar(), {"gp": [DM]})
    coefficients = np.append(np.zeros(bound.n_timing), bound.processes[0].basis.nodes)
    lags, bands = structure_function(
        bound, JointDraws(bound.starting_values({})[None], coefficients[None])
    )
    slope = 1e-6 * 1400**2 * 2.41e-4 / 45
    assert bands[2] == pytest.approx((slope * lags) ** 2, rel=0.06)
