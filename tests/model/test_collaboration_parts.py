"""The bases, kernels and waveforms that PPTA, MPTA, InPTA, EPTA and NANOGrav's newer models use."""

import numpy as np
import pytest

from ptanoise_core.analysis.spectra import process_spectra
from ptanoise_core.errors import InputError
from ptanoise_core.evidence.occam import ln_trials
from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.model.columns import Lags
from ptanoise_core.model.kernels import Matern
from ptanoise_core.model.modelfile import model_from_dict, model_to_dict
from ptanoise_core.model.priors import Uniform
from ptanoise_core.model.variants import with_process
from ptanoise_core.units import DAY, YEAR

from .. import dense
from ..support import RED, bind, small_pulsar

PULSAR = small_pulsar()
LATE = {"select": {"mjd": [PULSAR.toas.min() / DAY + 400, 99999]}}
FREQUENCY_SETS = [
    {"cadence": 200},
    {"cadence": 200, "count_over": "all_toas", **LATE},
    {"cadence": 130, "spacing": "stretched", **LATE},
    {"cadence": 200, "spacing": "log", "index": "solar_wind"},
    {"modes": 4, "low_modes": 3, "span": 1500, "index": [1, 5]},
    {"frequencies": [5e-9, 3e-8, 4e-8], "index": 2},
]


def power_law(**keys):
    return {"gp": [{"name": "gp", "kind": "powerlaw", **keys}]}


def frequencies(**keys):
    return bind(PULSAR, power_law(**keys)).processes[0].basis.frequencies


def assert_matches_dense(tables):
    bound = bind(PULSAR, tables)
    start = bound.starting_values({})
    values = start + 0.2 * (bound.draw_prior(np.random.default_rng(0)) - start)
    expected = dense.ln_likelihood(PULSAR, bound.model, bound.by_name(values))
    assert Likelihood(bound).at(values).ln_l == pytest.approx(expected, abs=2e-5)
    assert model_from_dict(model_to_dict(bound.model)) == bound.model


@pytest.mark.parametrize("kind", ["powerlaw", "free_spectrum"])
@pytest.mark.parametrize("keys", FREQUENCY_SETS)
def test_each_set_of_frequencies_matches_the_dense_likelihood(keys, kind):
    assert_matches_dense({"gp": [RED, {"name": "gp", "kind": kind, **keys}]})


def test_a_cadence_counts_over_the_selection_unless_told_otherwise():
    span = np.ptp(PULSAR.toas[PULSAR.toas / DAY >= LATE["select"]["mjd"][0]])
    own, whole = (int(each / DAY / 60) for each in (span, PULSAR.span))
    assert own < whole
    assert frequencies(cadence=60, **LATE) * span == pytest.approx(np.arange(own) + 1)
    counted = frequencies(cadence=60, count_over="all_toas", **LATE)
    assert counted * span == pytest.approx(np.arange(whole) + 1)
    stretched = frequencies(cadence=60, spacing="stretched", **LATE)
    assert 1 / stretched == pytest.approx(1 / np.linspace(1 / span, 1 / (60 * DAY), own))


def test_low_modes_are_those_of_pint():
    noise_model = pytest.importorskip("pint.models.noise_model")
    theirs = noise_model.get_rednoise_freqs(PULSAR.toas, 5, None, 0, 1 / 16 / PULSAR.span, 4)
    assert frequencies(modes=5, low_modes=4) / theirs == pytest.approx(1)


@pytest.mark.parametrize("keys", [{"modes": 6, "spacing": "log"}, {"modes": 3, "low_modes": 2}])
def test_the_spectrum_does_not_depend_on_the_spacing(keys):
    bound = bind(PULSAR, power_law(log10_A=-13, gamma=3, **keys))
    (spectrum,) = process_spectra(bound, bound.starting_values({})[None], 1400)
    expected = 1e-26 / (12 * np.pi**2) * spectrum.frequencies**-3.0
    assert spectrum.draws[0] / expected == pytest.approx(1)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"modes": 30, "cadence": 60}, "'modes' and 'cadence'"),
        ({"frequencies": [1e-8], "modes": 1}, "'modes' and 'frequencies'"),
        ({"frequencies": [1e-8], "span": 900}, "'span' and 'frequencies'"),
        ({"frequencies": [1e-8], "spacing": "log"}, "'spacing' and 'frequencies'"),
        ({"frequencies": [1e-8], "low_modes": 2}, "'low_modes' and 'frequencies'"),
        ({"spacing": "stretched"}, "needs 'cadence'"),
        ({"count_over": "all_toas"}, "needs 'cadence'"),
        ({"spacing": "logarithmic"}, "not a known value"),
        ({"frequencies": [1, 2]}, "in Hz"),
        ({"frequencies": [2e-8, 2e-8]}, "must increase"),
        ({"frequencies": []}, "list of numbers"),
        ({"frequencies": [1e-8] * 5000}, "limit is 3,000"),
        ({"cadence": 5000}, "gp: cadence = 5000 gives 0 frequencies"),
        ({"cadence": 0.1}, "from 1 to 3,000"),
    ],
)
def test_frequencies_that_make_no_sense_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        frequencies(**keys)


def test_optional_keys_are_left_out_of_the_file():
    plain = model_to_dict(model_from_dict(power_law(spacing="linear", low_modes=0)))
    assert plain["gp"] == [{"name": "gp", "kind": "powerlaw", "index": 0, "modes": 30}]


@pytest.mark.parametrize("keys", FREQUENCY_SETS)
def test_a_grid_can_set_the_modes_of_any_process(keys):
    changed = with_process(model_from_dict(power_law(**keys)), "gp", "powerlaw", modes=7)
    (process,) = bind(PULSAR, model_to_dict(changed)).processes
    assert len(process.basis.frequencies) == 7 + keys.get("low_modes", 0)


@pytest.mark.parametrize(
    "table",
    [
        *({"kind": "matern", "nu": nu, "index": 2, "dt": 50} for nu in (0.5, 1.5, 2.5)),
        {"kind": "annual", "index": [1, 5]},
        {"kind": "annual", "index": "solar_wind", **LATE},
        {"kind": "conjunction"},
        {"kind": "conjunction", "band": [0, 1000]},
    ],
)
def test_new_kernels_match_the_dense_likelihood(table):
    assert_matches_dense({"gp": [RED, table]})


@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5])
def test_the_matern_kernel_is_that_of_pint(nu):
    noise_model = pytest.importorskip("pint.models.noise_model")
    bound = bind(PULSAR, {"gp": [{"kind": "matern", "nu": nu, "regulariser": 5e4, "dt": 90}]})
    (process,), values = bound.processes, bound.starting_values({})
    nodes = process.basis.nodes * 90 * DAY
    theirs = noise_model.matern_kernel(nodes, *values[process.slots], nu)
    np.testing.assert_allclose(process.covariance(values), theirs * 1e12, rtol=1e-12)


@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5])
@pytest.mark.parametrize("log10_ell", [0.5, 2.5])
def test_the_matern_spectrum_is_the_transform_of_its_kernel(nu, log10_ell):
    kernel, step, values = Matern(nu=nu), 15 * DAY, np.array([log10_ell])
    time, f = step * np.arange(3000.0), np.geomspace(1e-10, 0.5 / step, 20)
    terms = kernel.correlation(Lags.in_time(time), values)
    summed = 2 * step * (2 * np.cos(2 * np.pi * np.outer(f, time)) @ terms - 1)
    np.testing.assert_allclose(kernel.folded_spectrum(values, f, step), summed, rtol=1e-5)


def test_an_annual_process_is_a_line_as_wide_as_the_data_resolve():
    bound = bind(PULSAR, {"gp": [{"kind": "annual", "log10_rho": -6}]})
    (spectrum,) = process_spectra(bound, bound.starting_values({})[None], 1400)
    assert spectrum.frequencies * YEAR == pytest.approx([1])
    assert spectrum.draws[0] / PULSAR.span / 1e-12 == pytest.approx([1])


def test_conjunctions_take_a_density():
    bound = bind(PULSAR, {"gp": [{"kind": "conjunction"}]})
    assert bound.parameters[bound.slot("sw_gp_log10_sigma_ne")].prior == Uniform(-4, 2)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"kind": "matern", "nu": 2}, "nu = 2: not a known value"),
        ({"kind": "annual", "modes": 3}, "'modes' is not a known key"),
        ({"kind": "conjunction", "index": 2}, 'needs index = "solar_wind"'),
        ({"kind": "conjunction", "select": {"mjd": [56500, 56600]}}, "no solar conjunction"),
    ],
)
def test_kernels_refuse_what_they_cannot_do(table, message):
    with pytest.raises(InputError, match=message):
        bind(PULSAR, {"gp": [table]})


@pytest.mark.parametrize("kind", ["gaussian", "step"])
def test_new_events_match_the_dense_likelihood(kind):
    assert_matches_dense({"event": [{"kind": kind, "sign": "free", "index": [0, 4]}]})


def test_the_time_of_a_gaussian_has_two_names():
    def gaussian(**keys):
        return model_from_dict({"event": [{"kind": "gaussian", **keys}]})

    model = gaussian(epoch=[56500, 56600], from_data=["epoch"])
    assert model == gaussian(t0=[56500, 56600], from_data=["t0"])
    assert model.events[0].window == Uniform(56500, 56600)
    assert ln_trials(model.events, PULSAR) == pytest.approx(np.log(PULSAR.span / DAY / 100))
    with pytest.raises(InputError, match="'t0' and 'epoch'"):
        gaussian(t0=56500, epoch=56500)
    bound = bind(PULSAR, model_to_dict(gaussian()))
    prior = bound.parameters[bound.slot("dmgauss_epoch")].prior
    assert prior == Uniform(PULSAR.toas.min() / DAY, PULSAR.toas.max() / DAY)
