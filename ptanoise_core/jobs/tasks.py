"""The work that Dask does. Each task is a pure function of its arguments, and reads no disk.

Those that belong to a run also return the CPU seconds that they took.
"""

import time
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from threadpoolctl import threadpool_limits

from ..data.feather import decode_feather
from ..errors import read_bytes
from ..inference.evidence import Bridge
from ..inference.likelihood import Likelihood
from ..inference.sampler import Proposals, Segment, advance
from ..inference.schedule import Step
from ..model.bound import BoundModel
from ..model.demo import Campaign, observe
from ..model.modelfile import parse_model
from ..units import Floats
from .run import Run


@dataclass(frozen=True)
class Problem:
    """A run's stored data and model, byte for byte."""

    feather: bytes
    model: bytes

    @classmethod
    def of(cls, run: Run) -> "Problem":
        return cls(read_bytes(run.pulsar_path), read_bytes(run.folder / "model.toml"))


def hold(problem: Problem) -> Problem:
    """Puts a problem on a worker once. Unlike scattered data, it comes back if that worker dies."""
    return problem


@lru_cache(maxsize=12)
def likelihood_of(problem: Problem) -> Likelihood:
    # More threads would gain little, and could change the last digits of a draw.
    threadpool_limits(1)
    return Likelihood(BoundModel(decode_feather(problem.feather), parse_model(problem.model)))


def learn(problem: Problem, draws: Floats | None, step: Step) -> tuple[Proposals, float]:
    began, likelihood = time.process_time(), likelihood_of(problem)
    proposals = Proposals.of(likelihood.bound, draws, step.stage == "tuning")
    if draws is not None and step.stage == "tuning":
        proposals = proposals.with_searched_modes(likelihood, draws)
    return proposals, time.process_time() - began


def extend(
    problem: Problem,
    learnt: tuple[Proposals, float],
    start: Floats | tuple[Segment, float] | None,
    stream: tuple[int, ...],
    sweeps: int,
) -> tuple[Segment, float]:
    """The segment that follows a draw or an earlier segment."""
    began = time.process_time()
    draw = start[0].draws[-1] if isinstance(start, tuple) else start
    segment = advance(likelihood_of(problem), learnt[0], draw, stream, sweeps)
    return segment, time.process_time() - began


def build_bridge(problem: Problem, draws: Floats, ln_l: Floats) -> tuple[Bridge, float]:
    began = time.process_time()
    return Bridge.build(likelihood_of(problem).bound, draws, ln_l), time.process_time() - began


def weigh(
    problem: Problem, built: tuple[Bridge, float], stream: tuple[int, ...], count: int
) -> tuple[Floats, float]:
    began, rng = time.process_time(), np.random.default_rng(stream)
    return built[0].weigh_proposals(likelihood_of(problem), count, rng), time.process_time() - began


def warm_up() -> None:
    """Load the libraries and compiled loops, so that the first run need not wait for them."""
    model = parse_model('[[gp]]\nkind = "se"\n[[gp]]\nkind = "powerlaw"\nindex = 2\nmodes = 2')
    bound = BoundModel(observe("warm-up", Campaign(years=2, sub_bands=4), 0), model)
    segment = advance(Likelihood(bound), Proposals.of(bound), None, (0,), 4)
    Proposals.of(bound, segment.draws)
