import itertools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import ptanoise
from ptanoise.presets import presets_by_name
from ptanoise_core.analysis.draws import conditional_draws, preview_draws
from ptanoise_core.analysis.marginals import credible_regions, marginal
from ptanoise_core.analysis.reconstruction import reconstruct
from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.demo import STORIES, demo_pulsar
from ptanoise_core.model.modelfile import model_from_dict, parse_model
from ptanoise_core.model.priors import Uniform
from ptanoise_core.model.simulate import simulate

from ..support import DM, FIXED_WHITE, RED, bind, blank_pulsar, finish

pytestmark = pytest.mark.usefixtures("in_process")


def at_the_truth(pulsar):
    bound = BoundModel(pulsar, parse_model(pulsar.truth.model_text))
    return reconstruct(
        bound, conditional_draws(bound, bound.values_from(pulsar.truth.parameters))[0]
    )


@pytest.mark.slow
def test_bands_cover_the_truth_as_often_as_they_claim():
    gps = [RED, DM, DM | {"name": "wind", "index": "solar_wind", "log10_sigma": 0.5}]
    gps.append(DM | {"name": "band", "kind": "se_rf", "index": 4, "band": [700, 1500]})
    model = model_from_dict({"white": FIXED_WHITE, "gp": gps, "solar_wind": {"bin_days": 400}})
    inside = {}
    for seed in range(150):
        fit = at_the_truth(simulate(blank_pulsar(), model, seed))
        for curve in (*fit.components[:4], fit.dm, fit.density):
            low95, low68, _, high68, high95 = curve.bands < curve.truth
            inside.setdefault(curve.name, []).append(
                [np.mean(low68 & ~high68), np.mean(low95 & ~high95)]
            )
    for name, shares in inside.items():
        assert np.mean(shares, axis=0) == pytest.approx([0.68, 0.95], abs=0.07), name


@pytest.mark.parametrize("name", STORIES)
def test_whitened_residuals_of_the_true_model_are_white(name):
    whitened = at_the_truth(demo_pulsar(name)).whitened
    assert whitened.toas.value.std() == pytest.approx(0.98, abs=0.04)
    assert stats.normaltest(whitened.toas.value).pvalue > 1e-3
    assert 0.6 < whitened.epochs.value.std() < 1.05


def test_whitening_accounts_for_ecorr():
    model = model_from_dict({"white": {"efac": 1, "equad": "none", "log10_ecorr": -5.3}})
    whitened = at_the_truth(simulate(blank_pulsar(years=12, cadence_days=10), model, 0)).whitened
    assert [whitened.toas.value.std(), whitened.epochs.value.std()] == pytest.approx(
        [1, 1], abs=0.06
    )


def test_dm_includes_the_timing_models_terms():
    pulsar = demo_pulsar("demo-qp")
    drift = 3e-3 * (pulsar.toas - pulsar.toas.mean()) / pulsar.span
    drifting = replace(pulsar, residuals=pulsar.residuals + drift / 2.41e-4 / pulsar.radio_mhz**2)
    plain, drifted = at_the_truth(pulsar).dm, at_the_truth(drifting).dm
    slope = np.polyfit(plain.mjd, drifted.bands[2] - plain.bands[2], 1)[0]
    assert slope * pulsar.span / 86400 == pytest.approx(3e-3, rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "tables", [{"gp": [{"kind": "se", "index": 2}]}, {"dmx": "keep"}, {"dmx": 6.5}]
)
def test_dm_runs_through_the_released_dmx_points(data, tables):
    bound = bind(ptanoise.load_pulsar(data / "ng12p5/B1855+09_dmx.feather"), tables)
    fit = reconstruct(bound, preview_draws(bound, {}, seconds=60, max_sweeps=10))
    mjd, released = fit.dmx
    misfit = np.interp(mjd, fit.dm.mjd, fit.dm.bands[2]) - released
    assert len(mjd) == 125
    assert np.median(np.abs(misfit)) < 0.08 * released.std()


def test_a_signal_left_out_of_the_model_is_still_drawn():
    bound = bind(demo_pulsar("demo-dip"), {"gp": [DM]})
    curves = {c.name: c for c in reconstruct(bound, preview_draws(bound, {})).components}
    assert curves["dmexp"].bands is None
    assert 57510 < curves["dmexp"].mjd[curves["dmexp"].truth.argmin()] < 57540


def test_densities_hold_the_mass_that_they_claim():
    x, y = np.random.default_rng(0).standard_normal((2, 4, 5000))
    shown = Uniform(-4, 4)
    found = marginal(x, Uniform(-10, 10), shown)
    assert (found.density @ np.diff(found.edges), found.prior_density) == pytest.approx(
        (1, 0.05), abs=1e-3
    )
    for ((ring,),), mass in zip(
        credible_regions(x + 1, y, (Uniform(-3, 5), shown)), (0.95, 0.68), strict=True
    ):
        radius = np.hypot(*(8 * ring - 4).T)
        assert radius.mean() == pytest.approx(np.sqrt(-2 * np.log(1 - mass)), rel=0.04)


@pytest.mark.slow
def test_injections_are_recovered(coordinator, store):
    tables = {
        "white": FIXED_WHITE,
        "gp": [RED | {"name": "scatter", "index": [0, 7], "modes": 8}],
        "event": [
            {"kind": "dip", "t0": [56100, 56700]},
            {"kind": "cusp", "index": 1, "sign": "free", "t0": [56900, 57400]},
            {"kind": "annual", "index": 0.5},
        ],
        "solar_wind": {"edges": [55000, 56750, 58000]},
    }
    # Each value, and the most that its posterior may be wide to count as a measurement.
    injected = {
        "scatter_log10_A": (-13.2, 0.4),
        "scatter_gamma": (2.0, 1.5),
        "scatter_idx": (4.4, 0.4),
        "dmexp_log10_Amp": (-5.2, 0.1),
        "dmexp_t0": (56410.0, 15),
        "dmexp_log10_tau": (1.7, 0.1),
        "dm_cusp_log10_Amp": (-5.2, 0.1),
        "dm_cusp_sign_param": (0.5, 0.4),
        "dm_cusp_t0": (57150.0, 5),
        "dm_cusp_log10_tau_pre": (1.4, 0.15),
        "dm_cusp_log10_tau_post": (1.8, 0.15),
        "dm_s1yr_log10_Amp": (-5.2, 0.1),
        "dm_s1yr_phase": (2.0, 0.2),
        "n_earth_0": (5.0, 2),
        "n_earth_1": (18.0, 2),
    }
    blank = blank_pulsar(years=4, cadence_days=14, sub_bands=6, one_backend=True)
    pulsar = simulate(blank, model_from_dict(tables), 1, {k: v[0] for k, v in injected.items()})
    status = finish(coordinator, store.create(bind(pulsar, tables), seed=1, ess=100))
    assert status.converged
    for (name, (value, widest)), found in zip(
        injected.items(), status.estimates.values(), strict=True
    ):
        width = (found.q84 - found.q16) / 2
        assert width < widest, name
        assert abs(found.median - value) < 3.5 * width, name


def test_a_preview_settles_even_when_its_time_is_gone_at_once(monkeypatch):
    pulsar = demo_pulsar("demo-qp")
    bound = BoundModel(pulsar, next(iter(presets_by_name(pulsar).values())).model)
    clock = SimpleNamespace(monotonic=itertools.count(step=100).__next__)
    monkeypatch.setattr("ptanoise_core.analysis.draws.time", clock)
    truth = BoundModel(pulsar, parse_model(pulsar.truth.model_text))
    reached = Likelihood(bound).at(preview_draws(bound, {}).values[0]).ln_l
    assert reached > Likelihood(truth).at(truth.low).ln_l - 15
