"""The sampler against distributions that are known."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.model.simulate import simulate
from ptanoise_core.sampling.chain import advance
from ptanoise_core.sampling.diagnostics import Estimate, estimate, progress, rhat_limit
from ptanoise_core.sampling.schedule import Round, RoundPlan, next_plan, sampled, spent_sweeps
from ptanoise_core.sampling.steps.collapsed_white import EquadStep
from ptanoise_core.sampling.steps.joint import JumpStep
from ptanoise_core.sampling.steps.process import ProcessStep
from ptanoise_core.sampling.steps.step import StepGroup
from ptanoise_core.sampling.sweeps import steps_for

from ..support import DM, FIXED_WHITE, RED, bind, blank_pulsar, sample, small_pulsar


def assert_follows(draws, cdf, name):
    """A Kolmogorov-Smirnov test at the draws' effective size, failing by chance 1 time in 10⁴."""
    size = min(estimate(draws[:, :, None])[0].ess, draws.size)
    assert size > 150, name
    assert stats.kstest(draws.ravel(), cdf).statistic < 2.23 / np.sqrt(size), name


@pytest.mark.slow
def test_a_flat_likelihood_returns_the_prior():
    # The timing model fits every TOA but one, whose uncertainty dwarfs any signal.
    pulsar = blank_pulsar(years=1, cadence_days=120, sub_bands=2)
    is_last = np.arange(pulsar.n_toas) == pulsar.n_toas - 1
    pulsar = replace(
        pulsar,
        design=np.eye(pulsar.n_toas)[:, :-1],
        errors=np.where(is_last, 100.0, 1e-5),
        backends=np.where(is_last, "z", "a"),
    )
    tables = {
        "gp": [
            RED | {"modes": 2, "index": [0, 4]},
            DM | {"kind": "qp", "dt": 20},
            {"name": "spectrum", "kind": "free_spectrum", "modes": 2, "log10_rho": [-9, -6]},
        ],
        "event": [{"kind": "dip", "sign": "free", "log10_Amp": [-8, -6]}],
        "solar_wind": {"log10_n_439": [-4, -2]},
        "fixed": {"z_efac": 1},
        "white": {"efac": [0.5, 2]},
    }
    bound = bind(pulsar, tables)
    chains = sample(bound, 1200)
    for number, parameter in enumerate(bound.free_parameters):
        prior = stats.uniform(parameter.prior.low, parameter.prior.high - parameter.prior.low)
        assert_follows(chains[:, :, number], prior.cdf, parameter.name)


QP = DM | {"kind": "qp", "dt": 30, "log10_ell": 2.7, "log10_gam_p": 0.3}
DIP = {"kind": "dip", "log10_tau": 1.7, "log10_Amp": [-7, -5]}
CUSP = {"kind": "cusp", "log10_tau_pre": 1.6, "log10_tau_post": 1.6, "log10_Amp": [-8, -5.5]}
# The model, the injected values, and the quadrature points on each axis.
CASES = {
    "white noise": ({"white": {"efac": [0.6, 1.6]}}, [1.1, -6.3, -6.2], (24, 24, 40)),
    "white noise on part of each epoch": (
        {"white": {"efac": [0.6, 1.6], "band": [800, 1500]}},
        [1.1, -6.3, -6.2],
        (24, 24, 40),
    ),
    "a dip in one band": (
        {"event": [DIP | {"t0": [56400, 56600], "band": [800, 1500]}]},
        [-6.0, 56500],
        (40, 200),
    ),
    "ECORR against a process": (
        {
            "white": FIXED_WHITE | {"ecorr": True},
            "gp": [DM | {"kind": "ridge", "index": 0, "dt": 5}],
        },
        [-6.2, -6.3],
        (70, 70),
    ),
    "overlapping ECORR layers beside an EFAC": (
        {
            "white": FIXED_WHITE | {"efac": [0.6, 1.6]},
            "ecorr": [{"name": "all"}, {"name": "high", "band": [800, 1500]}],
            "gp": [RED | {"log10_A": -13, "gamma": 2}],
        },
        [1.1, -6.5, -6.2],
        (16, 36, 36),
    ),
    "a period and its aliases": (
        {"gp": [QP | {"log10_sigma": [-7, -5.7], "log10_p": [-1.5, 0.5]}]},
        [-6.4, -0.45],
        (12, 1200),
    ),
    "two rival processes": (
        {"gp": [DM | {"log10_ell": 2}, DM | {"name": "rival", "index": 2.3, "log10_ell": 2}]},
        [-6.2, -7.2],
        (80, 80),
    ),
    "a free index": ({"gp": [RED | {"gamma": 2, "index": [0, 7]}]}, [-13.2, 3], (50, 120)),
    "a free index with its chromatic terms": (
        {"gp": [RED | {"gamma": 2, "log10_A": -13.2, "index": [0, 7], "chromatic_terms": 3}]},
        [2.1],
        (300,),
    ),
    "a free spectrum": (
        {"gp": [{"kind": "free_spectrum", "modes": 2, "span": 300, "log10_rho": [-8, -5]}]},
        [-6.3, -6.7],
        (60, 60),
    ),
    "a dip that may lie in several gaps": ({"event": [DIP]}, [-6.15, 56500], (24, 600)),
    "a faint cusp of either sign": (
        {"event": [CUSP | {"sign": "free", "t0": 56500}]},
        [-6.9, 0.3],
        (80, 30),
    ),
    "a cusp louder than its prior allows": (
        {"event": [CUSP | {"log10_Amp": [-6.3, -6.1], "sign": 1, "t0": [56450, 56550]}]},
        [-5.95, 56500],
        (200, 80),
    ),
    "a dip of known depth": ({"event": [DIP | {"log10_Amp": -6.2}]}, [56500], (2000,)),
    "solar-wind bins": (
        {
            "solar_wind": {"edges": [55000, 56500, 58000]},
            "gp": [DM | {"log10_sigma": -6.3, "log10_ell": 2}],
        },
        [1, 9],
        (100, 100),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_the_posterior_matches_quadrature(case):
    tables, injected, sizes = CASES[case]
    tables = {"white": FIXED_WHITE, **tables}
    blank = blank_pulsar(one_backend=True)
    truth = dict(zip(bind(blank, tables).free_names, map(float, injected), strict=True))
    bound = bind(simulate(blank, model_from_dict(tables), 3, truth), tables)
    priors = [parameter.prior for parameter in bound.free_parameters]
    edges = [np.linspace(p.low, p.high, size + 1) for p, size in zip(priors, sizes, strict=True)]
    centres, likelihood = [(e[1:] + e[:-1]) / 2 for e in edges], Likelihood(bound)
    ln_l = likelihood.ln_l_of(bound.values(np.array(list(product(*centres)))))
    weights = np.exp(ln_l - ln_l.max()).reshape(sizes)

    chains = sample(bound, 1000)
    for axis, name in enumerate(bound.free_names):
        mass = np.moveaxis(weights, axis, 0).reshape(sizes[axis], -1).sum(axis=1) / weights.sum()
        cumulative, draws = np.append(0, mass.cumsum()), chains[:, :, axis]
        assert_follows(draws, lambda x, e=edges[axis], c=cumulative: np.interp(x, e, c), name)
        width = np.sqrt(mass @ (centres[axis] - mass @ centres[axis]) ** 2)
        assert draws.std() == pytest.approx(width, rel=0.15), name


@pytest.mark.parametrize("options", [{"equad": "t2"}, {"equad": "tn", "band": [800, 2000]}])
def test_the_collapsed_equad_update_matches_quadrature(options):
    white = {"efac": 1.6, "log10_ecorr": -6.5, "log10_equad": [-7.5, -5.5], **options}
    process = DM | {"kind": "ridge", "log10_sigma": -6.3}
    tables, blank = {"white": white, "gp": [process]}, blank_pulsar(years=1.5, sub_bands=2)
    blank = replace(blank, backends=np.where(blank.radio_mhz < 1000, "low", "high"))
    truth = dict.fromkeys(bind(blank, tables).free_names, -6.2)
    bound = bind(simulate(blank, model_from_dict(tables), 3, truth), tables)
    likelihood, edges, rng = (
        Likelihood(bound),
        np.linspace(-7.5, -5.5, 41),
        np.random.default_rng(0),
    )
    centres = (edges[1:] + edges[:-1]) / 2
    ln_l = likelihood.ln_l_of(bound.values(np.array(list(product(centres, centres)))))
    weights, draws = np.exp(ln_l - ln_l.max()).reshape(40, 40), []
    point = likelihood.at(bound.starting_values({}))
    for _ in range(1500):
        point = EquadStep((0, 1))(point, 0, rng)
        draws.append(point.values[bound.is_free])
    for axis, name in enumerate(bound.free_names):
        cumulative = np.append(0, weights.sum(axis=1 - axis).cumsum()) / weights.sum()
        chains = np.reshape(draws, (2, -1, 2))[:, :, axis]
        assert_follows(chains, lambda x, c=cumulative: np.interp(x, edges, c), name)


def flattened(steps):
    for step in steps:
        yield from flattened(step.steps) if isinstance(step, StepGroup) else [step]


def test_effort_goes_to_slow_and_linked_components():
    bound = bind(small_pulsar(), {"white": FIXED_WHITE, "gp": [RED, DM, DM | {"name": "rival"}]})
    normal = np.random.default_rng(0).standard_normal((600, 6))
    normal[:, 2] = lfilter([0.45], [1, -0.9], normal[:, 2])
    normal[:, 4] = normal[:, 2] + 0.3 * normal[:, 4]
    draws = (bound.low + (bound.high - bound.low) * 0.5)[bound.is_free] + 0.1 * normal
    frozen, tuning = (
        list(flattened(steps_for(Likelihood(bound), draws, is_tuning)))
        for is_tuning in (False, True)
    )
    processes = [step for step in frozen if isinstance(step, ProcessStep)]
    assert [(step.every, step.steps) for step in processes] == [(3, 12), (1, 36), (1, 36)]
    assert [step.every for step in tuning if isinstance(step, ProcessStep)] == [1, 1, 1]
    (jump,) = (step.block for step in frozen if isinstance(step, JumpStep))
    assert {bound.parameters[slot].owner for slot in jump.slots} == {"dm_gp", "rival"}


def test_recorded_coefficients_belong_to_the_recorded_parameters():
    bound = bind(small_pulsar(), {"gp": [RED, DM]})
    likelihood, dm = Likelihood(bound), bound.processes[1]
    squares, start = [], None
    for number in range(12):
        segment = advance(likelihood, steps_for(likelihood), start, (number,), 25)
        start = segment.draws[-1]
        for draw, ln_l, coefficients in zip(
            *(segment.draws, segment.ln_l, segment.coefficients), strict=True
        ):
            point = likelihood.at(bound.values(draw))
            assert point.ln_l == ln_l
            factor = np.triu(point.factor)
            squares.append(
                np.mean((factor[:-1, :-1] @ coefficients - point.solved)[dm.columns] ** 2)
            )
    assert np.mean(squares[25:]) == pytest.approx(1, abs=0.06)


def test_diagnostics_refuse_chains_that_disagree_or_stick():
    draws = np.random.default_rng(0).standard_normal((4, 500, 3))
    draws[0, :, 1] += 1
    draws[2, :, 2] = 0.3
    good, shifted, stuck = estimate(draws)
    assert (good.median, good.q16, good.q84) == pytest.approx((0, -1, 1), abs=0.08)
    assert progress([good], 500, 400) == 1
    assert progress([good], 20, 20) < 1
    assert progress([good, shifted], 500, 400) < 1
    assert progress([good, stuck], 500, 20) < 1


def test_both_ess_and_rhat_must_pass():
    assert [rhat_limit(ess) for ess in (100, 400, 800, 4000)] == [1.08, 1.02, 1.01, 1.01]
    assert progress([Estimate(0, -1, 1, 399, 1.0)], 500, 400) < 1
    assert progress([Estimate(0, -1, 1, 4000, 1.021)], 500, 400) < 1
    assert progress([Estimate(0, -1, 1, 400, 1.019)], 500, 400) == 1


@pytest.mark.parametrize(("apart", "stage"), [(0, "sampling"), (5, "tuning")])
def test_tuning_goes_on_while_chains_disagree(apart, stage):
    draws = np.random.default_rng(0).standard_normal((4, 40, 1))
    draws[0] += apart
    tuned = Round("tuning", 1, draws, draws[:, :, 0], draws, np.arange(40))
    assert next_plan([tuned], 50) == RoundPlan(stage, 2, 10)


@pytest.mark.parametrize(("apart", "phase"), [(0, 2), (5, 3)])
def test_stuck_sampling_becomes_warm_up(apart, phase):
    draws = np.random.default_rng(0).standard_normal((4, 150, 1))
    draws[0] += apart
    first = Round("sampling", 2, draws, draws[:, :, 0], draws, np.arange(150))
    assert next_plan([first], 50) == RoundPlan("sampling", phase, 50)
    rounds = [first, replace(first, phase=phase)]
    assert (len(sampled(rounds)), spent_sweeps(rounds)) == (1 if apart else 2, 300)
