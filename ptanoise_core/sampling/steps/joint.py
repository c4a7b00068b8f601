"""Updates on the whole likelihood, for parameters that no small conditional serves."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...likelihood.state import LikelihoodState
from ...units import Floats, Ints
from ..dependence import dependence, dependent_sets, ranks
from ..moves import Block, accepts, metropolis
from .step import BlockStep, Step, StepGroup, WarmUp

_MOST_JUMPS = 6
_RIVALS, _RIVAL_STEPS = 3, 6


class MetropolisStep(BlockStep[Any]):
    """Each step forms a new state, which an accepted one passes on."""

    def update(self, state: LikelihoodState, rng: np.random.Generator) -> LikelihoodState:
        tried = state

        def ln_density(block_values: Floats) -> float:
            nonlocal tried
            tried = state.moved(self.block.slots, block_values)
            return tried.ln_l

        for _ in range(self.steps):
            start = state.values[self.block.slots]
            if metropolis(self.block, start, ln_density, 1, rng)[0] is not start:
                state = tried
        return state


class JumpStep(BlockStep[Any]):
    """Proposals from the block's mixture alone, which let two processes trade time scales."""

    def update(self, state: LikelihoodState, rng: np.random.Generator) -> LikelihoodState:
        block = self.block
        assert block.mixture is not None
        for _ in range(self.steps):
            memory, is_local = ((0.0, False), (0.8, False), (0.8, True))[rng.integers(3)]
            start = block.to_unit(state.values[block.slots])
            end, ln_ratio = block.mixture.propose(start, np.full(len(start), memory), is_local, rng)
            ln_ratio += block.ln_prior(end) - block.ln_prior(start)
            if ln_ratio > -np.inf:
                proposal = state.moved(block.slots, block.from_unit(end))
                state = proposal if accepts(proposal.ln_l - state.ln_l + ln_ratio, rng) else state
        return state


@dataclass(frozen=True, eq=False)
class LinkedJumps(Step[Any]):
    """Becomes a jump for each set of components that the warm-up shows to trade among `slots`."""

    slots: Ints

    def learnt(self, warm_up: WarmUp) -> Step[Any]:
        bound, values, jumps = warm_up.likelihood.bound, warm_up.values, []
        for slots in dependent_sets(bound, values, self.slots, 12):
            owners = np.array([bound.parameters[slot].owner for slot in slots])
            # ECORRs that trade only with each other do so more cheaply in WhiteStep.
            is_white = all(bound.parameters[slot].quantity.is_white for slot in slots)
            if (is_across := owners[:, None] != owners).any() and not is_white:
                block = Block.of(bound, slots).trained(values, 12)
                strength = dependence(block.to_unit(values[:, slots]))[is_across].max()
                # Tuning is when chains must find their way out of minor modes.
                most = 2 * _MOST_JUMPS if warm_up.is_tuning else _MOST_JUMPS
                jumps.append(JumpStep(block, round(most * strength), 12))
        return StepGroup(jumps)


@dataclass(frozen=True, eq=False)
class RivalJumps(Step[Any]):
    """Becomes moves of the `common` slots with those of the `rivals` that best mimic them."""

    common: Ints
    rivals: list[Ints]

    def learnt(self, warm_up: WarmUp) -> Step[Any]:
        order = ranks(warm_up.values)
        closest = sorted(
            self.rivals, key=lambda slots: -np.abs(order[:, self.common].T @ order[:, slots]).max()
        )
        pairs = (np.append(self.common, slots) for slots in closest[:_RIVALS])
        blocks = (Block.of(warm_up.likelihood.bound, slots) for slots in pairs)
        return StepGroup(
            [MetropolisStep(b.trained(warm_up.values, 8), _RIVAL_STEPS, 8) for b in blocks]
        )
