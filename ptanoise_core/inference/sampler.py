"""One sweep of the blocked, collapsed Gibbs sampler, and chains of them."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..model.bound import BoundModel
from ..model.kernels import FreeSpectrum
from ..units import Floats, Ints
from .aliases import Aliases
from .delay_step import update_event, update_solar_wind
from .likelihood import Likelihood, Point
from .moves import STEPS_PER_PARAMETER, Block, accepts, metropolis
from .onset_search import find_onsets
from .period_search import find_modes
from .process_step import update_process
from .white_step import sticky_backends, update_ecorr, update_equad, update_white

WHITE_STEPS = 50
INDEX_STEPS = 5
JUMPS = 3
KEPT_COEFFICIENTS = 25
"""At most this many draws of a segment keep their coefficients."""


@dataclass(frozen=True, eq=False)
class Proposals:
    """One block for each backend, process, free index and event, and a joint one."""

    white: list[Block]
    processes: list[Block]
    indices: list[Block]
    events: list[Block]
    joint: Block
    aliases: list[Aliases]
    sticky: list[int]
    is_warm_up: bool

    @classmethod
    def of(
        cls, bound: BoundModel, draws: Floats | None = None, is_tuning: bool = False
    ) -> "Proposals":
        """Untrained, or learnt from warm-up `draws` and frozen from then on."""
        values = None if draws is None else bound.values(draws)

        def block(slots: list[Ints], components: int) -> Block:
            untrained = Block.of(bound, np.concatenate([np.zeros(0, np.intp), *slots]))
            return untrained if values is None else untrained.trained(values, components)

        # A free spectrum has too many parameters to learn, and an exact update of its own.
        smooth = {p: [p.slots] * (not isinstance(p.kernel, FreeSpectrum)) for p in bound.processes}
        joint = [slots for p in bound.processes for slots in (*smooth[p], p.profile.slots)]
        joint += [event.slots for event in bound.events]
        return cls(
            white=[block([slots], 0) for slots in bound.white.slots],
            processes=[block([p.slots], 10 * len(smooth[p])) for p in bound.processes],
            indices=[
                block([p.profile.slots, *smooth[p]], 3)
                for p in bound.processes
                if len(bound.free_among(p.profile.slots))
            ],
            events=[block([event.slots], 6) for event in bound.events],
            joint=block([*joint, bound.white.slots[:, 2]] if joint else [], 12),
            aliases=Aliases.of(bound),
            sticky=[] if values is None else sticky_backends(bound, values),
            is_warm_up=draws is None or is_tuning,
        )

    def with_searched_modes(self, likelihood: Likelihood, draws: Floats) -> "Proposals":
        """With the periods and onsets that global searches find from the best of a few `draws`."""
        bound = likelihood.bound
        if not bound.events and not any(block.periods for block in self.processes):
            return self
        tried = map(likelihood.at, bound.values(draws[:: -max(1, len(draws) // 20)]))
        point = max(tried, key=lambda each: each.ln_l)
        processes = [
            block.including(find_modes(point, process, block)) if block.periods else block
            for process, block in zip(bound.processes, self.processes, strict=True)
        ]
        events = [
            block.including(find_onsets(point, event, block))
            for event, block in zip(bound.events, self.events, strict=True)
        ]
        return replace(self, processes=processes, events=events)


@dataclass(frozen=True, eq=False)
class Segment:
    """Consecutive draws of one chain. `coefficients` belong to the draws at `kept_rows`."""

    draws: Floats
    ln_l: Floats
    coefficients: np.ndarray
    kept_rows: Ints


def sweep(point: Point, proposals: Proposals, rng: np.random.Generator) -> tuple[Point, Floats]:
    """Update every parameter once. Returns the new point, and coefficients that belong to it."""
    bound = point.bound
    # Processes go before ECORR, which from a cold start would otherwise swallow their signal.
    moved = update_equad(point, proposals.sticky, rng)
    for process, block in zip(bound.processes, proposals.processes, strict=True):
        if len(block.slots):
            moved = update_process(moved, process, block, rng)
    point = _if_regular(moved, point)
    point = _if_regular(update_ecorr(point, rng), point)
    for block in proposals.indices:
        point = _update_index(point, block, rng)
    for event, block in zip(bound.events, proposals.events, strict=True):
        if len(block.slots):
            steps = STEPS_PER_PARAMETER * len(block.slots)
            point = _if_regular(update_event(point, event, block, steps, rng), point)
    if bound.solar_wind and len(bound.free_among(bound.solar_wind.slots)):
        point = _if_regular(update_solar_wind(point, bound.solar_wind, rng), point)
    # Warm-up is when chains must find their way out of minor modes.
    for _ in range(JUMPS * (3 if proposals.is_warm_up else 1)):
        point = _jump(point, proposals.joint, rng)

    coefficients = point.draw_coefficients(rng)[0]
    noise = point.residuals - bound.stochastic(point.values, coefficients)
    moved = update_white(point, noise, proposals.white, WHITE_STEPS, rng)
    for aliases in proposals.aliases:
        slots = np.array([aliases.slot])
        moved = moved.moved(slots, aliases.redraw(moved.values[slots], rng))
    return _if_regular(moved, point), coefficients


def _if_regular(proposal: Point, current: Point) -> Point:
    """The posterior is taken to be zero where the likelihood is lost to round-off."""
    return proposal if np.isfinite(proposal.ln_l) else current


def _update_index(point: Point, block: Block, rng: np.random.Generator) -> Point:
    def ln_density(own_values: Floats) -> float:
        return point.moved(block.slots, own_values).ln_l

    end, _ = metropolis(block, point.values[block.slots], ln_density, INDEX_STEPS, rng)
    return point.moved(block.slots, end)


def _jump(point: Point, block: Block, rng: np.random.Generator) -> Point:
    """Move all processes at once, which lets two of them trade time scales."""
    if block.mixture is None:
        return point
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
    draws, ln_l, kept = [], [], []
    for row in range(sweeps):
        point, coefficients = sweep(point, proposals, rng)
        draws.append(point.values[bound.is_free])
        ln_l.append(point.ln_l)
        if row in kept_rows:
            kept.append(coefficients)
    return Segment(np.array(draws), np.array(ln_l), np.array(kept, dtype=np.float32), kept_rows)
