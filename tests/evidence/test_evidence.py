"""Evidences and Bayes factors against integrals that are known."""

import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp

import ptanoise
from ptanoise_core.errors import InputError
from ptanoise_core.evidence.bridge import Evidence, bridge_estimate
from ptanoise_core.evidence.comparison import model_identity
from ptanoise_core.evidence.odds import ln_share
from ptanoise_core.evidence.product_space import bayes_factors
from ptanoise_core.evidence.savage_dickey import savage_dickey
from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.model.simulate import simulate
from ptanoise_core.model.variants import Grid
from ptanoise_core.store.store import RunStore
from ptanoise_core.workflows.league import League
from ptanoise_core.workflows.product_space import product_space

from ..support import DM, FIXED_WHITE, RED, bind, blank_pulsar, finish, sample

pytestmark = pytest.mark.usefixtures("in_process")

WHITE = FIXED_WHITE | {"efac": [0.7, 1.4]}
FAINT = DM | {"log10_sigma": [-10, -5.5], "log10_ell": 2}
PERIODIC = DM | {"kind": "qp", "dt": 30, "log10_sigma": -6.6, "log10_ell": 2.4, "log10_gam_p": 0.3}
# Each model, and the quadrature points on its axes.
MODELS = {
    "none": ({"white": WHITE}, (200,)),
    "se": ({"white": WHITE, "gp": [FAINT]}, (30, 120)),
    "qp": ({"white": WHITE, "gp": [PERIODIC | {"log10_p": [-1.5, 0.5]}]}, (20, 500)),
    "red": ({"white": WHITE, "gp": [RED]}, (20, 24, 20)),
}
TRUTH = {"white": FIXED_WHITE, "gp": [FAINT | {"log10_sigma": -6.6}]}
PULSAR = simulate(blank_pulsar(one_backend=True), model_from_dict(TRUTH), 2)


def integral(tables, sizes):
    bound = bind(PULSAR, tables)
    likelihood, priors = Likelihood(bound), [p.prior for p in bound.free_parameters]
    axes = [
        p.low + (p.high - p.low) * (np.arange(n) + 0.5) / n
        for p, n in zip(priors, sizes, strict=True)
    ]
    ln_l = likelihood.ln_l_of(bound.values(np.array(list(product(*axes)))))
    return logsumexp(ln_l) - math.log(len(ln_l))


@pytest.fixture(scope="module")
def exact():
    return {name: integral(*case) for name, case in MODELS.items()}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def runs(coordinator, home):
    bounds = [bind(PULSAR, tables) for tables, _ in MODELS.values()]
    started = coordinator.ensure(RunStore(home), bounds, 1000, 1)
    for run in started:
        coordinator.wait(run)
    return dict(zip(MODELS, started, strict=True))


@pytest.mark.parametrize("name", MODELS)
def test_a_runs_evidence_matches_quadrature(runs, exact, name):
    evidence = runs[name].status().evidence
    assert 0 < evidence.error < 0.05
    assert evidence.value == pytest.approx(exact[name], abs=4 * evidence.error + 0.005)


def test_the_quoted_error_is_the_scatter_even_for_correlated_chains():
    target, surrogate, scores = stats.norm(0, 1), stats.norm(0.8, 1.3), []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        chains = rng.standard_normal((4, 300))
        for step in range(1, 300):
            chains[:, step] = 0.85 * chains[:, step - 1] + math.sqrt(1 - 0.85**2) * chains[:, step]
        weights = (
            5 + target.logpdf(x) - surrogate.logpdf(x) for x in (chains, surrogate.rvs(500, rng))
        )
        found = bridge_estimate(*weights)
        scores.append((found.value - 5) / found.error)
    assert np.mean(scores) == pytest.approx(0, abs=0.25)
    assert np.std(scores) == pytest.approx(1, abs=0.2)


def test_a_surrogate_that_misses_the_posterior_gives_a_large_error():
    rng = np.random.default_rng(0)
    assert bridge_estimate(rng.normal(40, 3, (4, 100)), rng.normal(-40, 3, 400)).error > 1


@pytest.mark.slow
def test_the_product_space_agrees(runs, exact, coordinator):
    factors = product_space(list(runs.values()), coordinator)
    for name, factor in zip(runs, factors, strict=True):
        assert (factor.relation, factor.error < 0.1) == ("=", True)
        assert factor.value == pytest.approx(
            exact[name] - max(exact.values()), abs=4 * factor.error + 1e-9
        )


def test_weights_are_divided_out_and_an_unvisited_model_is_a_bound():
    visits = np.random.default_rng(0).choice(2, (4, 6000), p=[0.25, 0.75])
    best, (first, second, never) = bayes_factors(visits, np.log([1, 30, 1]))
    assert (best, first.value, first.error) == (0, 0, 0)
    assert second.value == pytest.approx(math.log(0.1), abs=3 * second.error)
    assert str(never).startswith("< −2.5")


def test_savage_dickey_uses_the_true_prior(runs, exact):
    (found,) = ptanoise.savage_dickey(runs["se"]).values()
    assert found["relation"] == "="
    expected = (exact["se"] - exact["none"]) / math.log(10)
    assert found["log10"] == pytest.approx(expected, abs=3.5 * found["error"])


@pytest.mark.parametrize(
    ("injected", "prior", "outcome"),
    [(-10, [-10, -7.6], "="), (-5.5, [-10, -5], ">"), (-10, [-6.5, -5], None)],
)
def test_savage_dickey_gives_a_value_a_bound_or_a_refusal(injected, prior, outcome):
    tables = {"white": FIXED_WHITE, "gp": [FAINT | {"log10_sigma": injected}]}
    pulsar = simulate(PULSAR, model_from_dict(tables), 1)
    bound = bind(pulsar, tables | {"gp": [FAINT | {"log10_sigma": prior}]})
    (nested,) = savage_dickey(bound, sample(bound, 500))
    assert (nested.factor and nested.factor.relation) == outcome
    if outcome == "=":
        assert nested.factor.value == pytest.approx(0, abs=0.2)
    assert ("does not turn it off" in nested.reason) == (outcome is None)


def test_narrowing_a_prior_by_reweighting_matches_quadrature(runs, exact):
    narrow = {"white": WHITE, "gp": [FAINT | {"log10_sigma": [-7.2, -6.2]}]}
    found = ptanoise.narrow_prior(runs["se"], "dm_gp_log10_sigma", -7.2, -6.2)
    expected = (integral(narrow, (30, 60)) - exact["se"]) / math.log(10)
    assert found["log10"] == pytest.approx(expected, abs=4 * found["error"] + 0.005)
    assert ptanoise.narrow_prior(runs["se"], "dm_gp_log10_sigma", -5.6, -5.5)["relation"] == "<"
    with pytest.raises(InputError, match="only narrow"):
        ptanoise.narrow_prior(runs["se"], "dm_gp_log10_sigma", -11, -6)


@given(st.integers(0, 9))
def test_a_few_draws_give_a_bound_above_their_share(count):
    inside = np.zeros(400, dtype=bool)
    inside[np.arange(count) * 43] = True
    found = ln_share(inside.reshape(4, 100))
    assert (found.relation, math.exp(found.value) > (count + 1.9) / 400) == ("<", True)


def test_the_league_ranks_and_averages(runs, exact):
    result = ptanoise.compare(list(runs.values()))
    names = {run.id: name for name, run in runs.items()}
    shares = {name: math.exp(z - logsumexp(list(exact.values()))) for name, z in exact.items()}
    found = {names[entry["run"]]: entry["probability"] for entry in result["league"]}
    assert found == pytest.approx(shares, abs=0.03)
    assert list(found.values()) == sorted(found.values(), reverse=True)
    assert result["inclusion"]["dm_gp"] == pytest.approx(
        {"probability": shares["se"] + shares["qp"], "prior": 0.5}, abs=0.03
    )
    slope = runs["red"].status().estimates["J0000+0000_red_noise_gamma"].median
    assert result["averaged_red_noise"]["red_noise_gamma"]["median"] == pytest.approx(
        slope, abs=0.1
    )
    amplitude_and_slope = [each.prior for each in runs["red"].bound.free_parameters[-2:]]
    assert League.of_exactly(list(runs.values())).red_noise_priors() == [amplitude_and_slope]


@pytest.mark.parametrize(
    ("pulsar", "changes", "reason"),
    [
        (replace(PULSAR, residuals=2 * PULSAR.residuals), {}, "other data"),
        (PULSAR, {"dmx": 100}, "other timing columns"),
        (PULSAR, {"fixed": {"be_efac": 1.0}}, "white noise is fixed"),
    ],
)
def test_runs_under_other_conditions_are_not_ranked(runs, store, pulsar, changes, reason):
    other = store.create(bind(pulsar, MODELS["se"][0] | changes))
    league = League.of([runs["se"], other], runs["se"].conditions)
    assert [entry.run for entry in league.entries] == [runs["se"]]
    with pytest.raises(InputError, match=reason):
        ptanoise.compare([runs["se"], other])


def test_an_unconverged_or_repeated_run_carries_no_weight(runs, store, coordinator):
    short, again = (
        store.create(bind(PULSAR, MODELS[name][0]), ess=10**5, max_sweeps=30)
        for name in ("se", "none")
    )
    for run in (short, again):
        assert finish(coordinator, run).evidence
    league = League.of_exactly([runs["none"], short, again])
    assert {entry.run: entry.probability for entry in league.entries} == {
        runs["none"]: 1,
        short: None,
    }
    with pytest.raises(InputError, match="not converged"):
        ptanoise.savage_dickey(short)


def test_a_grid_reuses_finished_runs(runs, home):
    base = MODELS["se"][0] | {"label": "written another way", "dmx": "keep"}
    found = ptanoise.run_grid(
        PULSAR, base, Grid({"dm_gp": [None, "se"]}), home=home, progress=False
    )
    assert [run.id for run in found] == [runs["none"].id, runs["se"].id]


def test_a_models_identity_follows_its_meaning():
    def identity(*gps):
        return model_identity(bind(PULSAR, {"gp": list(gps)}))

    assert identity(RED, DM) == identity(DM | {"log10_ell": [1, 4]}, RED)
    others = [
        DM,
        DM | {"dt": 44},
        DM | {"log10_ell": [1, 3]},
        DM | {"index": 2.1},
        DM | {"regulariser": 50},
    ]
    assert len({identity(gp) for gp in others}) == len(others)


def test_without_free_parameters_the_evidence_is_the_likelihood(coordinator, store):
    bound = bind(PULSAR, TRUTH)
    evidence = finish(coordinator, store.create(bound)).evidence
    assert evidence == Evidence(
        pytest.approx(Likelihood(bound)({}), abs=1e-6), pytest.approx(0, abs=1e-6)
    )
