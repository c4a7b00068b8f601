"""The work that Dask does. Each task is a pure function of its arguments, and reads no disk.

Those that belong to a run also return the CPU seconds that they took.
"""

import time

import numpy as np

from ..evidence.bridge import Bridge
from ..likelihood.pulsar import Likelihood
from ..model.bound import BoundModel
from ..model.demo import Campaign, observe
from ..model.modelfile import parse_model
from ..sampling.chain import Segment, advance
from ..sampling.schedule import RoundPlan
from ..sampling.steps.step import Step
from ..sampling.sweeps import steps_for
from ..store.problems import Problem
from ..units import Floats


def hold(problem: Problem) -> Problem:
    """Puts a problem on a worker once. Unlike scattered data, it comes back if that worker dies."""
    return problem


def learn(problem: Problem, draws: Floats | None, plan: RoundPlan) -> tuple[list[Step], float]:
    began = time.thread_time()
    return steps_for(problem.likelihood, draws, plan.stage == "tuning"), time.thread_time() - began


def extend(
    problem: Problem,
    learnt: tuple[list[Step], float],
    start: Floats | tuple[Segment, float] | None,
    stream: tuple[int, ...],
    sweeps: int,
) -> tuple[Segment, float]:
    """The segment that follows a draw or an earlier segment."""
    began = time.thread_time()
    draw = start[0].draws[-1] if isinstance(start, tuple) else start
    segment = advance(problem.likelihood, learnt[0], draw, stream, sweeps)
    return segment, time.thread_time() - began


def build_bridge(problem: Problem, draws: Floats, ln_l: Floats) -> tuple[Bridge, float]:
    began = time.thread_time()
    return Bridge.build(problem.likelihood.bound, draws, ln_l), time.thread_time() - began


def weigh(
    problem: Problem, built: tuple[Bridge, float], stream: tuple[int, ...], count: int
) -> tuple[Floats, float]:
    began, rng = time.thread_time(), np.random.default_rng(stream)
    return built[0].weigh_proposals(problem.likelihood, count, rng), time.thread_time() - began


def warm_up() -> None:
    """Load the libraries and compiled loops, so that the first run need not wait for them."""
    model = parse_model('[[gp]]\nkind = "se"\n[[gp]]\nkind = "powerlaw"\nindex = 2\nmodes = 2')
    bound = BoundModel(observe("warm-up", Campaign(years=2, sub_bands=4), 0), model)
    likelihood = Likelihood(bound)
    steps_for(likelihood, advance(likelihood, steps_for(likelihood), None, (0,), 4).draws)
