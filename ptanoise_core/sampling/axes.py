"""The unit coordinate in which a parameter moves, and its prior's density in that coordinate.

It is linear between the bounds, unless the prior is normal. Then it is linear within about two
standard deviations and logarithmic beyond: steps scale with the prior's width, yet stay useful
where the data pull far out, which the prior's own quantiles would squeeze into nothing.

An axis is a row of plain numbers, so that compiled walks can use it.
"""

import math

import numpy as np

from ..likelihood.loops import compiled
from ..model.priors import FreePrior
from ..units import Floats

AXIS_SIZE = 9
_LINEAR_SDS = 2


def axis_of(prior: FreePrior) -> Floats:
    peak, slope, curvature = prior.parabola
    stretch = _LINEAR_SDS / math.sqrt(curvature) if curvature else 0.0
    ends = np.array([prior.low, prior.high], dtype=float)
    start, stop = np.arcsinh((ends - peak) / stretch) if stretch else ends
    ln_scale = 0.0 if prior.is_flat else prior.ln_peak + math.log(stop - start)
    return np.array([start, stop - start, stretch, peak, slope, curvature, ln_scale, *ends])


@compiled
def unit_at(axis: Floats, value: float) -> float:
    start, extent, stretch, peak = axis[0], axis[1], axis[2], axis[3]
    if not stretch:
        return (value - start) / extent
    return min(max((math.asinh((value - peak) / stretch) - start) / extent, 0.0), 1.0)


@compiled
def value_at(axis: Floats, unit: float) -> float:
    along, stretch, peak, low, high = axis[0] + axis[1] * unit, axis[2], axis[3], axis[7], axis[8]
    return min(max(peak + stretch * math.sinh(along), low), high) if stretch else along


@compiled
def ln_prior_at(axis: Floats, unit: float) -> float:
    """The normalised density of the unit coordinate: 0 for a flat prior, −∞ outside [0, 1]."""
    if not 0 <= unit <= 1:
        return -math.inf
    stretch, slope, curvature, ln_scale = axis[2], axis[4], axis[5], axis[6]
    offset = value_at(axis, unit) - axis[3]
    ln_density = ln_scale + offset * (slope - offset * curvature / 2)
    return ln_density + math.log(math.hypot(stretch, offset)) if stretch else ln_density


@compiled
def units_at(axis: Floats, values: Floats) -> Floats:
    return np.array([unit_at(axis, value) for value in values])


@compiled
def values_at(axis: Floats, units: Floats) -> Floats:
    return np.array([value_at(axis, unit) for unit in units])
