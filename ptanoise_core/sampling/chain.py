"""One sweep of the blocked, collapsed Gibbs sampler, and chains of them."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..likelihood.pulsar import Likelihood, LikelihoodState
from ..units import Floats, Ints
from .moves import Block, accepts, metropolis
from .proposals import Proposals
from .steps.delays import update_event, update_solar_wind
from .steps.process import update_process
from .steps.white import update_ecorr, update_equad, update_white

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
    state: LikelihoodState, proposals: Proposals, number: int, rng: np.random.Generator
) -> tuple[LikelihoodState, Floats]:
    """Update the blocks that are due. Returns the new point, and coefficients that belong to it."""
    bound = state.bound

    def is_due(block: Block) -> bool:
        return len(block.slots) > 0 and number % block.every == 0

    # Processes go before ECORR, which from a cold start would otherwise swallow their signal.
    moved = update_equad(state, proposals.sticky, rng)
    for process, block in zip(bound.processes, proposals.processes, strict=True):
        if is_due(block):
            moved = update_process(moved, process, block, rng)
    state = _if_regular(moved, state)
    backends = [backend for backend, block in enumerate(proposals.ecorrs) if is_due(block)]
    state = _if_regular(update_ecorr(state, backends, rng), state)
    for block in filter(is_due, proposals.indices):
        state = _update_index(state, block, rng)
    for event, block in zip(bound.events, proposals.events, strict=True):
        if len(bound.free_among(event.slots)) and number % block.every == 0:
            state = update_event(state, event, block, rng)
    if bound.solar_wind and len(bound.free_among(bound.solar_wind.slots)):
        state = _if_regular(update_solar_wind(state, bound.solar_wind, rng), state)
    for block in proposals.jumps:
        for _ in range(block.steps):
            state = _jump(state, block, rng)

    coefficients = state.draw_coefficients(rng)[0]
    noise = state.residuals - bound.stochastic(state.values, coefficients)
    moved = update_white(state, noise, proposals.white, rng)
    for aliases in proposals.aliases:
        slots = np.array([aliases.slot])
        moved = moved.moved(slots, aliases.redraw(moved.values[slots], rng))
    return _if_regular(moved, state), coefficients


def _if_regular(proposal: LikelihoodState, current: LikelihoodState) -> LikelihoodState:
    """The posterior is taken to be zero where the likelihood is lost to round-off."""
    return proposal if np.isfinite(proposal.ln_l) else current


def _update_index(
    state: LikelihoodState, block: Block, rng: np.random.Generator
) -> LikelihoodState:
    """Each step forms the Gram matrix anew, which an accepted one passes on."""
    tried = state

    def ln_density(own_values: Floats) -> float:
        nonlocal tried
        tried = state.moved(block.slots, own_values)
        return tried.ln_l

    for _ in range(block.steps):
        start = state.values[block.slots]
        if metropolis(block, start, ln_density, 1, rng)[0] is not start:
            state = tried
    return state


def _jump(state: LikelihoodState, block: Block, rng: np.random.Generator) -> LikelihoodState:
    """Move several components at once, which lets two processes trade time scales."""
    assert block.mixture is not None
    memory, is_local = ((0.0, False), (0.8, False), (0.8, True))[rng.integers(3)]
    start = block.to_unit(state.values[block.slots])
    end, ln_ratio = block.mixture.propose(start, np.full(len(start), memory), is_local, rng)
    ln_ratio += block.ln_prior(end) - block.ln_prior(start)
    if not ln_ratio > -np.inf:
        return state
    proposal = state.moved(block.slots, block.from_unit(end))
    return proposal if accepts(proposal.ln_l - state.ln_l + ln_ratio, rng) else state


def start_from_prior(likelihood: Likelihood, rng: np.random.Generator) -> LikelihoodState:
    for _ in range(100):
        state = likelihood.at(likelihood.bound.draw_prior(rng))
        if np.isfinite(state.ln_l):
            return state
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
    state = (
        start_from_prior(likelihood, rng) if start is None else likelihood.at(bound.values(start))
    )
    kept_rows = np.arange(sweeps)[:: -int(np.ceil(sweeps / KEPT_COEFFICIENTS))][::-1]
    draws, ln_l, kept, first = [], [], [], int(rng.integers(6))
    for row in range(sweeps):
        state, coefficients = sweep(state, proposals, first + row, rng)
        draws.append(state.values[bound.is_free])
        ln_l.append(state.ln_l)
        if row in kept_rows:
            kept.append(coefficients)
    return Segment(np.array(draws), np.array(ln_l), np.array(kept, dtype=np.float32), kept_rows)
