"""Updates of one process's parameters, with every coefficient integrated out."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ...likelihood.conditional import DenseConditional
from ...likelihood.state import LikelihoodState
from ...model.parameters import ParameterSpace
from ...units import Floats
from ..aliases import Aliases
from ..moves import STEPS_PER_PARAMETER, Block, accepts, metropolis
from ..period_search import find_modes
from .free_spectrum import scan_frequencies
from .step import BlockStep, Step, WarmUp


@dataclass(frozen=True, eq=False, kw_only=True)
class ProcessStep(BlockStep[Any]):
    """For the process of this number, of one pulsar or of an array."""

    process: int

    @classmethod
    def for_each(cls, bound: ParameterSpace, components: int) -> list[Self]:
        steps = []
        for number, process in enumerate(bound.processes):
            if count := len((block := Block.of(bound, process.slots)).slots):
                # A free spectrum has too many parameters to learn, and an exact update.
                learns = 0 if process.kernel.is_free_spectrum else components
                steps.append(cls(block, STEPS_PER_PARAMETER * count, learns, process=number))
        return steps

    def learnt(self, warm_up: WarmUp) -> Self:
        step = super().learnt(warm_up)
        if not (warm_up.is_tuning and self.block.periods):
            return step
        state = warm_up.best_state
        modes = find_modes(state, state.bound.processes[self.process], step.block)
        return replace(step, block=step.block.including(modes))

    def update(self, state: Any, rng: np.random.Generator) -> Any:
        try:
            return self._update(state, state.bound.processes[self.process], rng)
        except np.linalg.LinAlgError:
            # The other processes sit where round-off rules; their updates will move them.
            return state

    def _update(self, state: Any, process: Any, rng: np.random.Generator) -> Any:
        conditional, block = state.conditional(process), self.block
        if process.kernel.is_free_spectrum:
            drawn = scan_frequencies(
                state.bound, state.values, process.slots, conditional.stack, rng
            )
            return state.moved(process.slots, drawn)
        kernel_values, is_free = state.values[process.slots], state.bound.is_free[process.slots]

        def ln_density(free_values: Floats) -> float:
            kernel_values[is_free] = free_values
            return conditional(kernel_values)

        end, change = metropolis(block, state.values[block.slots], ln_density, self.steps, rng)
        proposal = state.moved(block.slots, end)
        if proposal is state or not isinstance(conditional, DenseConditional):
            return proposal
        # The inner chain is reversible for the approximate density, so this makes the step exact.
        before, after = (conditional.exact(each.precision(process)) for each in (state, proposal))
        return proposal if accepts(after - before - change, rng) else state


@dataclass(frozen=True, eq=False)
class AliasStep(Step[LikelihoodState]):
    """Picks among the periods that give the same likelihood."""

    aliases: Aliases

    def __call__(self, state: Any, number: int, rng: np.random.Generator) -> Any:
        slots = [self.aliases.slot]
        return state.moved(slots, self.aliases.redraw(state.values[slots], rng))
