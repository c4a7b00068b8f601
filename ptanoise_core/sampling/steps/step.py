"""What every step of a sweep is, and what it can learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ...likelihood.state import LikelihoodState
from ...units import Floats, Ints
from ..dependence import correlation_times
from ..moves import Block

_LONGEST_REST = 3


@dataclass(frozen=True, eq=False)
class WarmUp:
    """Successive draws of all `values`. Once tuning is over, what is learnt from them is frozen.

    A run lasts as long as its slowest parameter needs: that works harder, and others rest.
    """

    likelihood: Any
    values: Floats
    is_tuning: bool

    @cached_property
    def times(self) -> Floats:
        """Each parameter's correlation time in sweeps."""
        times = np.ones(self.values.shape[1])
        free = Block.of(self.likelihood.bound, np.arange(len(times)))
        recent = self.values[-max(160, len(self.values) // 2) :, free.slots]
        times[free.slots] = correlation_times(free.to_unit(recent))
        return times

    def every(self, slots: Ints | Sequence[int]) -> int:
        """In every how-manieth sweep these parameters need an update."""
        lead = self.times.max() / self.times[slots].max(initial=1)
        return 1 if self.is_tuning else int(np.clip(lead / 1.4, 1, _LONGEST_REST))

    def steps(self, slots: Ints, usual: int) -> int:
        return round(usual * np.clip(self.times[slots].max(initial=1) / 1.5, 1, 3))

    @cached_property
    def best_state(self) -> Any:
        """The best of a few draws, from which global searches start."""
        tried = map(self.likelihood.at, self.values[:: -max(1, len(self.values) // 20)])
        return max(tried, key=lambda state: state.ln_l)


class Step[State: LikelihoodState]:
    """An update that leaves the posterior as it is.

    Steps travel between workers, so they know a model's parts only by their numbers and slots.
    """

    def __call__(self, state: State, number: int, rng: np.random.Generator) -> State:
        """The state after this step of sweep `number`. Some do nothing until `learnt`."""
        return state

    def learnt(self, warm_up: WarmUp) -> Step[State]:
        return self


@dataclass(frozen=True, eq=False)
class BlockStep[State: LikelihoodState](Step[State]):
    """Takes `steps` steps in every `every`-th sweep, and learns a mixture of `components`."""

    block: Block
    steps: int
    components: int
    every: int = 1

    def update(self, state: State, rng: np.random.Generator) -> State:
        raise NotImplementedError

    def __call__(self, state: State, number: int, rng: np.random.Generator) -> State:
        return state if number % self.every else self.update(state, rng)

    @property
    def moved_slots(self) -> Ints:
        return self.block.slots

    def learnt(self, warm_up: WarmUp) -> Self:
        return replace(
            self,
            block=self.block.trained(warm_up.values, self.components),
            steps=warm_up.steps(self.moved_slots, self.steps),
            every=warm_up.every(self.moved_slots),
        )


@dataclass(frozen=True, eq=False)
class StepGroup[State: LikelihoodState](Step[State]):
    """Steps that are undone if they end where the likelihood is lost to round-off.

    The posterior is taken to be zero there. Only the end is checked, as that takes a factorisation.
    """

    steps: Sequence[Step[State]]

    def __call__(self, state: State, number: int, rng: np.random.Generator) -> State:
        moved = sweep(state, self.steps, number, rng)
        return moved if np.isfinite(moved.ln_l) else state

    def learnt(self, warm_up: WarmUp) -> Self:
        return replace(self, steps=[step.learnt(warm_up) for step in self.steps])


def sweep[State: LikelihoodState](
    state: State, steps: Sequence[Step[State]], number: int, rng: np.random.Generator
) -> State:
    for step in steps:
        state = step(state, number, rng)
    return state
