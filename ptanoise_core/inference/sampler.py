"""One sweep of the blocked, collapsed Gibbs sampler, and chains of them."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..units import Floats, Ints
from .delay_step import update_event, update_solar_wind
from .likelihood import Likelihood, Point
from .moves import Block, accepts, metropolis
from .process_step import update_process
from .proposals import Proposals
from .white_step import update_ecorr, update_equad, update_white

KEPT_COEFFICIENTS = 25
"""At most this many draws of a segment keep their coefficients."""


@dataclass(frozen=True, eq=False)
class Segment:
    """Consecutive draws of one chain. `coefficients` belong to the draws at `kept_rows`."""

    draws: Floats
    ln_l: Floats
    coefficients: np.ndarray
    kept_rows: Ints


def sweep(
    point: Point, proposals: Proposals, number: int, rng: np.random.Generator
) -> tuple[Point, Floats]:
    """Update the blocks that are due. Returns the new point, and coefficients that belong to it."""
    bound = point.bound

    def is_due(block: Block) -> bool:
        return len(block.slots) > 0 and number % block.every == 0

    # Processes go before ECORR, which from a cold start would otherwise swallow their signal.
    moved = update_equad(point, proposals.sticky, rng)
    for process, block in zip(bound.processes, proposals.processes, strict=True):
        if is_due(block):
            moved = update_process(moved, process, block, rng)
    point = _if_regular(moved, point)
    backends = [backend for backend, block in enumerate(proposals.ecorrs) if is_due(block)]
    point = _if_regular(update_ecorr(point, backends, rng), point)
    for block in filter(is_due, proposals.indices):
        point = _update_index(point, block, rng)
    for event, block in zip(bound.events, proposals.events, strict=True):
        if len(bound.free_among(event.slots)) and number % block.every == 0:
            point = update_event(point, event, block, rng)
    if bound.solar_wind and len(bound.free_among(bound.solar_wind.slots)):
        point = _if_regular(update_solar_wind(point, bound.solar_wind, rng), point)
    for block in proposals.jumps:
        for _ in range(block.steps):
            point = _jump(point, block, rng)

    coefficients = point.draw_coefficients(rng)[0]
    noise = point.residuals - bound.stochastic(point.values, coefficients)
    moved = update_white(point, noise, proposals.white, rng)
    for aliases in proposals.aliases:
        slots = np.array([aliases.slot])
        moved = moved.moved(slots, aliases.redraw(moved.values[slots], rng))
    return _if_regular(moved, point), coefficients


def _if_regular(proposal: Point, current: Point) -> Point:
    """The posterior is taken to be zero where the likelihood is lost to round-off."""
    return proposal if np.isfinite(proposal.ln_l) else current


def _update_index(point: Point, block: Block, rng: np.random.Generator) -> Point:
    """Each step forms the Gram matrix anew, which an accepted one passes on."""
    tried = point

    def ln_density(own_values: Floats) -> float:
        nonlocal tried
        tried = point.moved(block.slots, own_values)
        return tried.ln_l

    for _ in range(block.steps):
        start = point.values[block.slots]
        if metropolis(block, start, ln_density, 1, rng)[0] is not start:
            point = tried
    return point


def _jump(point: Point, block: Block, rng: np.random.Generator) -> Point:
    """Move several components at once, which lets two processes trade time scales."""
    assert block.mixture is not None
    memory, is_local = ((0.0, False), (0.8, False), (0.8, True))[rng.integers(3)]
    start = block.to_unit(point.values[block.slots])
    end, ln_ratio = block.mixture.propose(start, np.full(len(start), memory), is_local, rng)
    ln_ratio += block.ln_prior(end) - block.ln_prior(start)
    if not ln_ratio > -np.inf:
        return point
    proposal = point.moved(block.slots, block.from_unit(end))
    return proposal if accepts(proposal.ln_l - point.ln_l + ln_ratio, rng) else point


def start_from_prior(likelihood: Likelihood, rng: np.random.Generator) -> Point:
    for _ in range(100):
        point = likelihood.at(likelihood.bound.draw_prior(rng))
        if np.isfinite(point.ln_l):
            return point
    raise InputError(
        "The likelihood is lost to round-off wherever this prior was tried: a process is so much "
        "stronger than the white noise that it cannot be told from the timing model. Lower its "
        "amplitude or slope."
    )


def advance(
    likelihood: Likelihood,
    proposals: Proposals,
    start: Floats | None,
    stream: tuple[int, ...],
    sweeps: int,
) -> Segment:
    """Continue a chain from the draw `start`, or begin one from the prior.

    The result depends only on the arguments: `stream` seeds all of its randomness.
    """
    bound, rng = likelihood.bound, np.random.default_rng(stream)
    point = (
        start_from_prior(likelihood, rng) if start is None else likelihood.at(bound.values(start))
    )
    kept_rows = np.arange(sweeps)[:: -int(np.ceil(sweeps / KEPT_COEFFICIENTS))][::-1]
    draws, ln_l, kept, first = [], [], [], int(rng.integers(6))
    for row in range(sweeps):
        point, coefficients = sweep(point, proposals, first + row, rng)
        draws.append(point.values[bound.is_free])
        ln_l.append(point.ln_l)
        if row in kept_rows:
            kept.append(coefficients)
    return Segment(np.array(draws), np.array(ln_l), np.array(kept, dtype=np.float32), kept_rows)
