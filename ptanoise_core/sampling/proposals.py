"""What a warm-up teaches the sampler: how to move each block, and how much effort it is worth."""

from dataclasses import dataclass, replace

import numpy as np

from ..likelihood.pulsar import Likelihood
from ..model.bound import BoundModel
from ..model.kernels import FreeSpectrum
from ..units import Floats, Ints
from .aliases import Aliases
from .dependence import correlation_times, dependence, dependent_sets
from .moves import STEPS_PER_PARAMETER, Block
from .onset_search import find_onsets
from .period_search import find_modes
from .steps.white import MAX_COLLAPSED_TOAS

_INDEX_STEPS = 3
_STICKY = 2.2
"""The correlation time, in sweeps, above which an EQUAD is worth its collapsed update."""
_LONGEST_REST = 3
_MOST_JUMPS = 6


@dataclass(frozen=True, eq=False)
class Proposals:
    """A block for each backend, ECORR, process, free index and event, and for linked sets of those.

    `sticky` lists the small backends whose most precise TOAs the coefficients follow, which pins an
    EQUAD that is drawn given them.
    """

    white: list[Block]
    ecorrs: list[Block]
    processes: list[Block]
    indices: list[Block]
    events: list[Block]
    aliases: list[Aliases]
    jumps: tuple[Block, ...] = ()
    sticky: tuple[int, ...] = ()

    @classmethod
    def of(
        cls, bound: BoundModel, draws: Floats | None = None, is_tuning: bool = False
    ) -> Proposals:
        """Untrained, or learnt from successive warm-up `draws` and frozen from then on."""
        values = None if draws is None else bound.values(draws)

        def block(slots: Ints, components: int, steps: int = 0) -> Block:
            untrained = Block.of(bound, slots)
            steps = steps or STEPS_PER_PARAMETER * len(untrained.slots)
            untrained = replace(untrained, steps=steps)
            return untrained if values is None else untrained.trained(values, components)

        # A free spectrum has too many parameters to learn, and an exact update of its own.
        is_smooth = {p: not isinstance(p.kernel, FreeSpectrum) for p in bound.processes}
        # A step costs a pass over the backend's TOAs, so small backends can afford more.
        white_steps = np.clip(300_000 // np.diff(bound.pulsar.backend_bounds), 50, 150).tolist()
        plain = cls(
            white=[
                block(slots, 0, n) for slots, n in zip(bound.white.slots, white_steps, strict=True)
            ],
            ecorrs=[block(slots[2:], 0) for slots in bound.white.slots],
            processes=[block(p.slots, 10 * is_smooth[p]) for p in bound.processes],
            indices=[
                block(
                    np.append(p.profile.slots, p.slots[: None if is_smooth[p] else 0]),
                    3,
                    _INDEX_STEPS,
                )
                for p in bound.processes
                if len(bound.free_among(p.profile.slots))
            ],
            events=[block(event.shape_slots, 8) for event in bound.events],
            aliases=Aliases.of(bound),
        )
        if values is None:
            return plain
        jumps = _jumps(bound, values, is_tuning)
        return replace(plain._paced(bound, values, is_tuning), jumps=jumps)

    def _paced(self, bound: BoundModel, values: Floats, is_tuning: bool) -> Proposals:
        """A run lasts as long as its slowest block needs: that works harder, and others rest."""
        everything, times = Block.of(bound, np.arange(len(bound.low))), np.ones(len(bound.low))
        recent = values[-max(160, len(values) // 2) :, everything.slots]
        times[everything.slots] = correlation_times(everything.to_unit(recent))

        def paced(block: Block, others: Ints | None = None) -> Block:
            own = times[block.slots if others is None else others].max(initial=1)
            rest = 1 if is_tuning else int(np.clip(times.max() / own / 1.4, 1, _LONGEST_REST))
            return replace(block, every=rest, steps=round(block.steps * np.clip(own / 1.5, 1, 3)))

        sizes, equads = np.diff(bound.pulsar.backend_bounds), bound.white.slots[:, 1]
        is_sticky = (sizes <= MAX_COLLAPSED_TOAS) & (equads >= 0) & (times[equads] > _STICKY)
        return replace(
            self,
            white=[replace(paced(block), every=1) for block in self.white],
            ecorrs=[paced(block) for block in self.ecorrs],
            processes=[paced(block) for block in self.processes],
            indices=[paced(block) for block in self.indices],
            events=[paced(b, e.slots) for b, e in zip(self.events, bound.events, strict=True)],
            sticky=tuple(np.flatnonzero(is_sticky).tolist()),
        )

    def with_searched_modes(self, likelihood: Likelihood, draws: Floats) -> Proposals:
        """With the periods and onsets that global searches find from the best of a few `draws`."""
        bound = likelihood.bound
        if not has_hidden_modes(bound):
            return self
        tried = map(likelihood.at, bound.values(draws[:: -max(1, len(draws) // 20)]))
        state = max(tried, key=lambda each: each.ln_l)
        processes = [
            block.including(find_modes(state, process, block)) if block.periods else block
            for process, block in zip(bound.processes, self.processes, strict=True)
        ]
        events = [
            block.including(find_onsets(state, event, block))
            for event, block in zip(bound.events, self.events, strict=True)
        ]
        return replace(self, processes=processes, events=events)


def has_hidden_modes(bound: BoundModel) -> bool:
    """Periods and onsets can have modes so narrow that every scout misses them."""
    return bool(bound.events or Block.of(bound, np.arange(len(bound.low))).periods)


def _jumps(bound: BoundModel, values: Floats, is_tuning: bool) -> tuple[Block, ...]:
    """Sets of components that trade against each other, and so must move together."""
    parts = [p.slots for p in (*bound.processes, *bound.delays)]
    parts += [p.profile.slots for p in bound.processes]
    if not parts:
        return ()
    jumps = []
    for slots in dependent_sets(
        bound, values, np.concatenate([*parts, bound.white.slots[:, 2]]), 12
    ):
        owners = np.array([bound.parameters[slot].owner for slot in slots])
        if (is_across := owners[:, None] != owners).any():
            block = Block.of(bound, slots).trained(values, 12)
            strength = dependence(block.to_unit(values[:, slots]))[is_across].max()
            # Tuning is when chains must find their way out of minor modes.
            steps = round(_MOST_JUMPS * strength * (1 + is_tuning))
            jumps.append(replace(block, steps=steps))
    return tuple(jumps)
