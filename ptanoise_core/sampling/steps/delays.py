"""Updates of events and the solar wind, against the existing factor of the covariance."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...likelihood.pulsar import PulsarState
from ...likelihood.solver import Solver
from ...model.bound import BoundModel
from ...model.priors import FreePrior
from ...units import Floats, Ints
from ..moves import STEPS_PER_PARAMETER, Block, accepts, metropolis, slice_under
from ..onset_search import find_onsets
from .heights import Heights
from .step import BlockStep, Step, WarmUp

_SHAPE_EFFORT = 2
"""Shapes are cheap to try, and an onset has a mode in every gap between observations."""


@dataclass(frozen=True, eq=False, kw_only=True)
class EventStep(BlockStep[PulsarState]):
    """Walks among shapes with the height integrated out, and the waveform taken once per epoch.

    That walk is reversible for the density that it sees, so one test of its end makes it exact.
    """

    event: int
    slots: Ints

    @classmethod
    def for_each(cls, bound: BoundModel) -> list[Self]:
        steps = []
        for number, event in enumerate(bound.events):
            if len(bound.free_among(event.slots)):
                shape = Block.of(bound, event.shape_slots)
                count = STEPS_PER_PARAMETER * len(shape.slots)
                steps.append(cls(shape, count, 8, event=number, slots=event.slots))
        return steps

    @property
    def moved_slots(self) -> Ints:
        return self.slots

    def learnt(self, warm_up: WarmUp) -> Self:
        step = super().learnt(warm_up)
        if not warm_up.is_tuning:
            return step
        state = warm_up.best_state
        modes = find_onsets(state, state.bound.events[self.event], step.block)
        return replace(step, block=step.block.including(modes))

    def update(self, state: PulsarState, rng: np.random.Generator) -> PulsarState:
        event, block, values = state.bound.events[self.event], self.block, state.values.copy()
        heights, times = Heights(state.bound, event), state.bound.epochs.times
        solver = Solver(state, restored=event.delay(values))
        by_index: dict[float, Callable[[Floats], tuple[float, float]]] = {}

        def products(shape: Floats) -> tuple[float, float]:
            values[block.slots] = shape
            if (index := event.profile.index(values)) not in by_index:
                by_index[index] = solver.scaled_products(event.profile(values))
            return by_index[index](event.waveform_at(values, times))

        def ln_density(shape: Floats) -> float:
            return heights.ln_marginal(*products(shape))

        shape = state.values[block.slots]
        before = heights.level(*products(shape), values)
        if len(shape):
            shape = metropolis(block, shape, ln_density, _SHAPE_EFFORT * self.steps, rng)[0]
        after = products(shape)
        values[event.height_slots] = heights.draw(*after, rng)
        proposal = state.moved(event.slots, values[event.slots])
        change = heights.level(*after, values)
        return proposal if accepts(proposal.ln_l - state.ln_l - change + before, rng) else state


class WindStep(Step[PulsarState]):
    """ln L is Gaussian in the densities; they are drawn one at a time within their priors."""

    def __call__(self, state: PulsarState, number: int, rng: np.random.Generator) -> PulsarState:
        bound, wind = state.bound, state.bound.solar_wind
        if wind is None or not len(free := np.flatnonzero(bound.is_free[wind.slots])):
            return state
        slots, densities = wind.slots[free], wind.densities(state.values)[free]
        values, is_logarithmic = state.values[slots], wind.is_logarithmic[free].tolist()
        precision, gradient = Solver(state).products(wind.templates[:, free].toarray())
        priors = [bound.parameters[slot].free_prior for slot in slots]
        for k in list(range(len(free))) * (3 if len(free) > 1 else 1):
            parabola = (gradient[k], precision[k, k])
            values[k] = draw_density(values[k], is_logarithmic[k], parabola, priors[k], rng)
            change = (10 ** values[k] if is_logarithmic[k] else values[k]) - densities[k]
            densities[k] += change
            gradient -= precision[k] * change
        return state.moved(slots, values)


def draw_density(
    start: float,
    is_logarithmic: bool,
    parabola: tuple[float, float],
    prior: FreePrior,
    rng: np.random.Generator,
) -> float:
    """A density, or its log10, given the slope and the curvature of ln L at `start`."""
    start, (slope, curvature) = float(start), map(float, parabola)
    density = 10**start if is_logarithmic else start

    def ln_l(value: float) -> float:
        change = (10**value if is_logarithmic else value) - density
        return change * (slope - change * curvature / 2)

    return slice_under(prior, ln_l, start, rng)
