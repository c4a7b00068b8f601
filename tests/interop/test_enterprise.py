"""Conventions, held to enterprise and enterprise_extensions on real files."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from scipy import stats

import ptanoise
from ptanoise_core.analysis.draws import preview_draws
from ptanoise_core.interop.export import to_pta
from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.sampling.diagnostics import estimate
from ptanoise_core.workflows.enterprise_check import check_with_enterprise

from ..support import FIXED_WHITE, RED, SMALL, bind, finish, sample, small_pulsar, with_flags

pytestmark = pytest.mark.usefixtures("enterprise")

NANOGRAV, EPTA = "ng12p5/J1741+1351_dmx.feather", "epta_dr2/J1911+1347.feather"
FOURIER = {"kind": "powerlaw", "modes": 12}
COMPONENTS = {
    "t2equad": {},
    "tnequad": {"white": {"equad": "tn"}, "dmx": "keep"},
    "efac alone": {"white": {"equad": "none", "ecorr": False}, "dm_terms": 2},
    "new DMX windows": {"dmx": 30},
    "power laws": {"gp": [FOURIER, FOURIER | {"index": 2}, FOURIER | {"index": 4, "span": 5000}]},
    "broken power law": {"gp": [FOURIER | {"kind": "broken_powerlaw", "index": 2}]},
    "free spectrum": {
        "gp": [FOURIER | {"kind": "free_spectrum"}],
        "fixed": {"red_noise_log10_rho_3": -7},
    },
    "free index first": {"gp": [FOURIER | {"index": [0, 7]}, FOURIER, FOURIER | {"name": "twin"}]},
    "band noise": {
        "gp": [FOURIER | {"band": [1000, 1500]}, {"kind": "se", "index": 2, "band": [1300, 2000]}]
    },
    "system noise": {"gp": [FOURIER | {"backend": True}, FOURIER | {"index": 2, "backend": True}]},
    "ridge": {"gp": [{"kind": "ridge", "index": 2, "dt": 7}]},
    "se and qp": {"gp": [{"kind": "se", "index": 2}, {"kind": "qp", "index": 4, "dt": 30}]},
    "two on one profile": {
        "gp": [
            {"kind": "qp", "index": 2},
            {"name": "slow", "kind": "se", "index": 2, "regulariser": 5e3},
        ]
    },
    "se_rf": {"gp": [{"kind": "se_rf", "index": 2, "rf_edges": [600, 1400, 1900]}]},
    "qp_rf": {"gp": [{"kind": "qp_rf", "index": [1, 5], "dt": 30}]},
    "dips": {
        "event": [{"kind": "dip"}, {"name": "other", "kind": "dip", "index": [0, 7], "sign": 1}]
    },
    "cusp": {"event": [{"kind": "cusp", "index": 4, "sign": "free"}]},
    "annual": {"event": [{"kind": "annual"}, {"name": "other", "kind": "annual", "index": [0, 7]}]},
    "selections": {
        "white": {"equad": "tn", "select": {"exclude": {"band": [1400, 1500]}}},
        "gp": [FOURIER | {"select": {"flags": {"pta": "*"}, "mjd": [56000, 57500]}}],
        "event": [{"kind": "dip", "select": {"backend": "*", "band": [1300, 1600]}}],
    },
    "fixed wind": {"solar_wind": {"n_earth": 6.9}},
    "binned wind": {"solar_wind": {"bin_days": 365, "log10_n_439": [-4, -2]}},
    "wind process": {"solar_wind": {}, "gp": [{"kind": "se", "index": "solar_wind", "dt": 90}]},
}

LATE = {"select": {"mjd": [56400, 99999]}}
BY_CADENCE = {"kind": "powerlaw", "cadence": 150}
COLLABORATIONS = {
    "cadences": {
        "gp": [
            BY_CADENCE | {"name": "free", "index": [0, 7]},
            BY_CADENCE,
            BY_CADENCE | {"name": "hf_noise", "cadence": 90},
            BY_CADENCE | {"name": "band", "count_over": "all_toas", **LATE},
            BY_CADENCE | {"name": "group", "spacing": "stretched", **LATE},
            BY_CADENCE | {"index": "solar_wind", "spacing": "log"},
        ]
    },
    "chromatic terms": {
        "gp": [
            FOURIER | {"index": 6, "chromatic_terms": 1, **LATE},
            FOURIER | {"name": "free", "index": [3, 5], "chromatic_terms": 3},
        ]
    },
    "low and listed modes": {
        "gp": [
            FOURIER | {"low_modes": 4},
            {"kind": "free_spectrum", "index": 2, "frequencies": [5e-9, 3e-8, 4e-8]},
            {"kind": "broken_powerlaw", "index": 4, "modes": 5, "spacing": "log", "low_modes": 1},
        ]
    },
    "matern": {
        "gp": [
            {"name": f"gp{nu}", "kind": "matern", "nu": nu, "index": 2 * nu, "regulariser": 900}
            for nu in (0.5, 1.5, 2.5)
        ]
    },
    "annual and conjunctions": {
        "gp": [
            {"kind": "annual", "index": [1, 5]},
            {"kind": "conjunction"},
            {"name": "late", "kind": "conjunction", **LATE},
        ]
    },
    "gaussian and step": {
        "event": [
            {"kind": "gaussian", "sign": "free", "index": [0, 14]},
            {"kind": "step", "sign": 1, "index": 0},
        ]
    },
    "ecorr layers": {
        "white": {"by": "B", "equad": "tn"},
        "ecorr": [
            {"name": "all", "epoch_seconds": 4e6},
            {"name": "band", "by": "B"},
            {"name": "chan", "by": "chan", "single_toas": True, **LATE},
        ],
    },
    "white noise by flag": {"white": {"by": "chan", "ecorr": False, **LATE}},
    "priors": {
        "white": {"efac": {"normal": [1, 0.25]}},
        "gp": [FOURIER | {"log10_A": {"linexp": [-18, -11]}}],
        "priors": {"red_noise_gamma": {"normal": [13, 2]}},
    },
}


def points_near_the_posterior(bound):
    draws = preview_draws(bound, {}, seconds=60, max_sweeps=8).values[::40][:, bound.is_free]
    return [dict(zip(bound.free_names, draw.tolist(), strict=True)) for draw in draws]


@pytest.mark.parametrize("file", [NANOGRAV, EPTA])
@pytest.mark.parametrize("component", COMPONENTS)
def test_exported_models_match(data, file, component):
    pulsar = ptanoise.load_pulsar(data / file)
    busiest = max(pulsar.backend_names, key=lambda name: (pulsar.backends == name).sum())
    tables = json.dumps(COMPONENTS[component]).replace('"backend": true', f'"backend": "{busiest}"')
    bound = bind(pulsar, json.loads(tables))
    assert_export_matches(bound, *points_near_the_posterior(bound))


@pytest.mark.parametrize("component", COLLABORATIONS)
def test_the_parts_of_other_collaborations_match(component):
    bound, rng = (
        bind(with_flags(small_pulsar()), COLLABORATIONS[component]),
        np.random.default_rng(0),
    )
    start = bound.starting_values({})
    points = [bound.by_name(start + 0.2 * (bound.draw_prior(rng) - start)) for _ in range(4)]
    assert_export_matches(bound, *points)


def assert_export_matches(bound, a, b, c, d):
    pta, likelihood = to_pta(bound), Likelihood(bound)
    assert sorted(pta.param_names) == sorted(bound.free_names)
    # Going back to a point, in whole or in part, is what exposes enterprise's stale priors.
    points = [a, b, a, c, d, *({**d, name: c[name]} for name in bound.free_names[-5:])]
    differences = [likelihood(point) - pta.get_lnlikelihood(point) for point in points]
    assert np.abs(differences).max() < 1e-3
    assert pta.get_lnprior(a) == pytest.approx(bound.ln_prior(bound.values_from(a)))


def test_the_script_draws_from_each_kind_of_prior():
    from ptanoise_core.interop.enterprise_script import draw

    bound, rng = bind(small_pulsar(), COLLABORATIONS["priors"]), np.random.default_rng(0)
    for prior in (each.prior for each in bound.parameters[-3:]):
        draws = [draw(prior.exported, rng) for _ in range(300)]
        assert stats.kstest(draws, prior.cdf).pvalue > 0.01


def test_enterprise_still_has_the_stale_cache_that_exports_trim(tmp_path):
    """`without_stale_priors` reaches into a private cache. Drop it once this test fails."""
    from enterprise.pulsar import FeatherPulsar
    from enterprise.signals import gp_priors, gp_signals, parameter

    from ptanoise_core.interop.enterprise_model import without_stale_priors

    ptanoise.save_pulsar(small_pulsar(), tmp_path / "pulsar.feather")
    pulsar = FeatherPulsar.read_feather(str(tmp_path / "pulsar.feather"))
    spectrum = gp_priors.powerlaw(log10_A=parameter.Uniform(-20, -11)("A"), gamma=4)
    stock = gp_signals.FourierBasisGP(spectrum, components=2)
    for signal, is_stale in ((stock(pulsar), True), (without_stale_priors(stock)(pulsar), False)):
        first, second, again = (signal.get_phi({"A": a})[0] for a in (-13.0, -14.0, -13.0))
        assert again == (second if is_stale else first)


def stock_model():
    from enterprise.signals import (
        deterministic_signals,
        gp_signals,
        parameter,
        selections,
        white_signals,
    )
    from enterprise_extensions import blocks
    from enterprise_extensions.chromatic import chromatic, solar_wind

    each, prior = selections.Selection(selections.by_backend), parameter.Uniform(-20, 10)
    wind = solar_wind.solar_wind(n_earth=parameter.Uniform(0, 30)("n_earth"))
    return (
        gp_signals.TimingModel()
        + white_signals.MeasurementNoise(efac=prior, log10_t2equad=prior, selection=each)
        + white_signals.EcorrKernelNoise(log10_ecorr=prior, selection=each)
        + blocks.red_noise_block(components=30)
        + blocks.dm_noise_block(gp_kernel="nondiag", nondiag_kernel="periodic", dt=15)
        + blocks.chromatic_noise_block(gp_kernel="nondiag", nondiag_kernel="sq_exp", dt=15, idx=4)
        + chromatic.dm_exponential_dip(56500, 57000)
        + chromatic.dm_annual_signal()
        + deterministic_signals.Deterministic(wind, name="wind")
    )


@pytest.mark.slow
@pytest.mark.parametrize("file", ["ng12p5/J1741+1351_nodmx.feather", NANOGRAV, EPTA])
def test_the_stock_blocks_on_enterprises_own_reading_of_a_file_match(data, file):
    """Nothing of ours stands between the file and enterprise, and each point gets a new PTA."""
    from enterprise.pulsar import Pulsar
    from enterprise.signals.signal_base import PTA

    tables = {
        "dmx": "keep",
        "gp": [{"kind": "powerlaw"}, {"kind": "qp", "index": 2}, {"kind": "se", "index": 4}],
        "event": [{"kind": "dip", "t0": [56500, 57000]}, {"kind": "annual"}],
        "solar_wind": {},
    }
    bound, theirs = bind(ptanoise.load_pulsar(data / file), tables), Pulsar(str(data / file))
    differences = []
    for point in points_near_the_posterior(bound):
        pta = PTA([stock_model()(theirs)])
        assert set(point) <= set(pta.param_names)
        # enterprise gives an ECORR even to backends that have no epoch for it to act on.
        padded = dict.fromkeys(pta.param_names, -7.0) | point
        differences.append(Likelihood(bound)(point) - pta.get_lnlikelihood(padded))
    assert np.ptp(differences) < 1e-3


@pytest.mark.slow
def test_an_exported_script_samples_the_same_posterior(tmp_path):
    pulsar = small_pulsar(one_backend=True)
    tables = {"label": "'); import os #", "white": FIXED_WHITE | {"efac": [0.5, 3]}, "gp": [RED]}
    tables["priors"] = {"red_noise_gamma": {"normal": [5, 0.7]}}
    tables["gp"].append({"kind": "ridge", "index": 2, "dt": 60})
    ptanoise.export_script(pulsar, tables, tmp_path / "export.zip")
    zipfile.ZipFile(tmp_path / "export.zip").extractall(tmp_path)
    script = [sys.executable, "sample.py", "--iterations", "25000", "--seed", "1"]
    subprocess.run(script, cwd=tmp_path, check=True, capture_output=True, timeout=400)
    names = (tmp_path / "chains/pars.txt").read_text().split()
    chain = np.loadtxt(tmp_path / "chains/chain_1.txt")[-2200:]

    bound = bind(pulsar, tables)
    theirs = estimate(chain[:, [names.index(name) for name in bound.free_names]].reshape(2, -1, 4))
    for ours, other in zip(estimate(sample(bound, 600)), theirs, strict=True):
        width = (ours.q84 - ours.q16) / 2
        assert other.ess > 150
        assert abs(ours.median - other.median) < 0.3 * width
        assert (other.q84 - other.q16) / 2 == pytest.approx(width, rel=0.2)


def test_a_run_is_checked_on_a_worker(coordinator, store):
    run = store.create(bind(small_pulsar(), SMALL), seed=1, max_sweeps=10)
    finish(coordinator, run)
    check = check_with_enterprise(run, coordinator.workers_for(run.home))
    assert check.draws == 20
    assert 0 < check.largest_difference < 1e-5
