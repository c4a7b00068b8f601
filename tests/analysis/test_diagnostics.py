import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import ptanoise
from ptanoise.cli import main
from ptanoise.dashboard.links import pack, unpack
from ptanoise.reporting.findings import findings
from ptanoise_core.analysis.draws import JointDraws, conditional_draws
from ptanoise_core.analysis.marginals import edge_pressed
from ptanoise_core.analysis.model_checks import (
    anderson_darling,
    check_residuals,
    without_grubbs_outliers,
)
from ptanoise_core.analysis.residuals import whitened_residuals
from ptanoise_core.analysis.spectra import (
    basis_sizes,
    process_spectra,
    structure_function,
    white_level,
)
from ptanoise_core.errors import InputError
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.demo import Receiver
from ptanoise_core.model.kernels import PERIOD_UNIT, qp_spectrum
from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.model.priors import Uniform
from ptanoise_core.model.simulate import simulate
from ptanoise_core.units import DAY
from ptanoise_core.workflows.leakage import Leakage, standard_model

from ..support import DM, FIXED_WHITE, RED, bind, blank_pulsar, small_pulsar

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
    own = np.array([-6, min(logs[0], 3), *logs[1:]])[: len(process.slots)]
    frequencies = (np.arange(3000) + 0.5) / 3000 / (2 * dt * DAY)
    psd = process.kernel.psd(process.basis, own, frequencies)
    lags = process.basis.lags.time[:4] if kind != "ridge" else np.zeros(1)
    covariances = np.cos(2 * np.pi * np.outer(lags, frequencies)) @ psd * 2 * frequencies[0]
    assert covariances * 1e12 == pytest.approx(process.entries(own)[: len(lags)], abs=1e-6)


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


def test_the_statistics_are_the_textbooks():
    sample = np.sort(np.random.default_rng(0).standard_normal(300))
    known = {"loc": 0, "scale": 1}
    fit = stats.goodness_of_fit(stats.norm, sample, known_params=known, n_mc_samples=1)
    assert anderson_darling(sample) == pytest.approx(fit.statistic)
    # The example of NIST's handbook of statistical methods, section 1.3.5.17.
    masses = np.array([199.31, 199.53, 200.19, 200.82, 201.92, 201.95, 202.18, 245.57])
    assert list(without_grubbs_outliers(masses)) == list(masses[:-1])


def test_the_checks_are_calibrated_although_the_fit_shrinks_the_residuals():
    chances, squares, shrunk = [], [], []
    for seed in range(60):
        pulsar = small_pulsar(seed)
        bound = bind(pulsar, {"gp": [RED, DM]})
        epochs = check_residuals(bound, bound.values_from(pulsar.truth.parameters), seed)["epochs"]
        chances.append(epochs.anderson_darling.chance)
        squares.append(np.mean(epochs.points.value**2))
        draws = conditional_draws(bound, bound.values_from(pulsar.truth.parameters))[0]
        shrunk.append(np.mean(whitened_residuals(bound, draws).epochs.value ** 2))
    assert stats.kstest(chances, "uniform").pvalue > 0.01
    assert np.mean(squares) == pytest.approx(1, abs=0.08)
    assert np.mean(shrunk) < 0.8

    wrong = bind(pulsar, {"white": {"ecorr": False}})
    missed = check_residuals(wrong, wrong.starting_values(pulsar.truth.parameters))["epochs"]
    assert missed.anderson_darling.is_bound


def test_only_a_posterior_that_is_high_at_an_edge_presses_on_it():
    rng, prior = np.random.default_rng(0), Uniform(0, 10)
    assert edge_pressed(10 - np.abs(rng.normal(0, 1, 2000)), prior) == "upper"
    assert edge_pressed(rng.exponential(0.1, 2000), prior) == "lower"
    assert edge_pressed(rng.normal(0.3, 0.03, 2000), prior) is None
    assert edge_pressed(rng.uniform(0, 10, 2000), prior) is None


def test_leakage_points_to_scattering_and_is_quiet_once_it_is_modelled(
    coordinator, store, tmp_path
):
    receivers = (Receiver("430", (410, 460), 0.5, 0.0), Receiver("L", (1150, 1750), 0.5, 0.02))
    blank = blank_pulsar(receivers=receivers, years=4, cadence_days=30, sub_bands=8)
    scattering = {"kind": "se", "index": 4, "log10_sigma": -7.6, "log10_ell": 1.2}
    white = {"efac": 1, "equad": "none", "log10_ecorr": -7.3}
    gps = [DM | {"log10_sigma": -6.5, "log10_ell": 2.5}, scattering]
    pulsar = simulate(blank, model_from_dict({"white": white, "gp": gps}), 1)
    bound = bind(pulsar, {"white": {"equad": "none"}, "gp": [DM]})

    def leakage_of(bound):
        runs = coordinator.ensure(store, [bound, standard_model(bound)], 150, 1)
        assert all(coordinator.wait(run, 200) for run in runs)
        return Leakage.of(*runs)

    leaky = leakage_of(bound)
    first = findings(leaky)[0]
    assert first.is_alert
    assert "like scattering" in first.text
    assert leaky.leftovers[0].ecorr_left < 0.5
    mended = leakage_of(BoundModel(pulsar, first.next))
    assert [gp.profile.entry for gp in mended.run.model.gps] == [2, 4]
    assert not any(each.is_alert for each in findings(mended))
    assert mended.shifts["J0000+0000_430_GUPPI_log10_ecorr"].after.upper_limit < -6

    home, ids = f"--home={store.home}", (leaky.run.id, mended.run.id)
    assert main(["leakage", ids[1], "--baseline", ids[0], home, "--json"]) == 0
    assert main(["residuals", ids[1], home]) == 0
    assert main(["report", *ids, f"--out={tmp_path / 'r.html'}", home]) == 0
    text = (tmp_path / "r.html").read_text()
    assert all(part in text for part in ("Bayes factors of", "--seed 1 --ess 150", "not real data"))
    assert [each.spec.name for each in ptanoise.spectra(mended.run)] == ["dm_gp", "chrom_gp"]


def test_a_link_holds_the_model():
    model = model_from_dict({"gp": [RED, DM], "fixed": {"be_efac": 1.2}, "solar_wind": {}})
    assert unpack(pack(model)) == model
    with pytest.raises(InputError, match="damaged or cut short"):
        unpack(pack(model)[:-20])
