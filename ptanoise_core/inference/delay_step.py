"""Updates of events and the solar wind, against the existing factor of the covariance."""

import numpy as np

from ..model.components import EventDelay, SolarWindDelay
from ..units import Floats
from .likelihood import Point, Solver
from .moves import Block, metropolis, slice_draw


def update_event(
    point: Point, event: EventDelay, block: Block, steps: int, rng: np.random.Generator
) -> Point:
    """ln L is quadratic in the event's height, so only a new shape costs a pass over the TOAs."""
    values = point.values.copy()
    solver = Solver(point, restored=event.delay(values))
    known: dict[bytes, tuple[float, float]] = {}

    def ln_density(own_values: Floats) -> float:
        values[block.slots] = own_values
        key = values[event.shape_slots].tobytes()
        if key not in known:
            square, cross = solver.products(event.shape(values)[:, None])
            known[key] = (square.item(), cross.item())
        height, (norm, overlap) = event.height(values), known[key]
        return height * overlap - height**2 * norm / 2

    end, _ = metropolis(block, point.values[block.slots], ln_density, steps, rng)
    return point.moved(block.slots, end)


def update_solar_wind(point: Point, wind: SolarWindDelay, rng: np.random.Generator) -> Point:
    """ln L is Gaussian in the densities; draw them one at a time within their priors."""
    bound = point.bound
    free = np.flatnonzero(bound.is_free[wind.slots])
    slots, densities = wind.slots[free], wind.densities(point.values)[free]
    own = point.values[slots]
    precision, gradient = Solver(point).products(wind.templates[:, free].toarray())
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
    return point.moved(slots, own)
