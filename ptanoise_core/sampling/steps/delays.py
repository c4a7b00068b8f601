"""Updates of events and the solar wind, against the existing factor of the covariance."""

from collections.abc import Callable

import numpy as np

from ...likelihood.pulsar import LikelihoodState, Solver
from ...model.components import EventDelay, SolarWindDelay
from ...units import Floats
from ..moves import Block, accepts, metropolis, slice_draw
from .heights import Heights

_SHAPE_EFFORT = 2
"""Shapes are cheap to try, and an onset has a mode in every gap between observations."""


def update_event(
    state: LikelihoodState, event: EventDelay, block: Block, rng: np.random.Generator
) -> LikelihoodState:
    """Walk among shapes with the height integrated out, and the waveform taken once per epoch.

    That walk is reversible for its own density, so one test of its end makes the step exact.
    """
    values, heights = state.values.copy(), Heights(state.bound, event)
    solver, times = Solver(state, restored=event.delay(values)), state.bound.epochs.times
    by_index: dict[float, Callable[[Floats], tuple[float, float]]] = {}

    def products(own_values: Floats) -> tuple[float, float]:
        values[block.slots] = own_values
        if (index := event.profile.index(values)) not in by_index:
            by_index[index] = solver.scaled_products(event.profile(values))
        return by_index[index](event.waveform_at(values, times))

    shape = state.values[block.slots]
    before = heights.level(*products(shape), values)
    if len(shape):
        steps = _SHAPE_EFFORT * block.steps
        shape = metropolis(block, shape, lambda x: heights.ln_marginal(*products(x)), steps, rng)[0]
    after = products(shape)
    values[event.height_slots] = heights.draw(*after, rng)
    proposal, change = state.moved(event.slots, values[event.slots]), heights.level(*after, values)
    return proposal if accepts(proposal.ln_l - state.ln_l - change + before, rng) else state


def update_solar_wind(
    state: LikelihoodState, wind: SolarWindDelay, rng: np.random.Generator
) -> LikelihoodState:
    """ln L is Gaussian in the densities; draw them one at a time within their priors."""
    bound = state.bound
    free = np.flatnonzero(bound.is_free[wind.slots])
    slots, densities = wind.slots[free], wind.densities(state.values)[free]
    own = state.values[slots]
    precision, gradient = Solver(state).products(wind.templates[:, free].toarray())
    for k in list(range(len(free))) * (3 if len(free) > 1 else 1):
        terms = (float(densities[k]), float(gradient[k]), float(precision[k, k]))
        is_logarithmic = bool(wind.is_logarithmic[free[k]])

        def ln_density(value: float, terms: tuple = terms, is_log: bool = is_logarithmic) -> float:
            density, slope, curvature = terms
            change = (10**value if is_log else value) - density
            return change * (slope - change * curvature / 2)

        own[k] = slice_draw(ln_density, own[k], (bound.low[slots[k]], bound.high[slots[k]]), rng)
        change = (10 ** own[k] if is_logarithmic else own[k]) - densities[k]
        densities[k] += change
        gradient -= precision[k] * change
    return state.moved(slots, own)
