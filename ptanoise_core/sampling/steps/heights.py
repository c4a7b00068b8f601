"""An event's height, integrated out, so that its shape can move along any ridge or change sign.

Given the shape, ln L = h × overlap − h² × norm / 2. A staircase that lies just above it can be
summed and drawn from exactly; a Metropolis test afterwards removes the difference.
"""

import numpy as np
import scipy

from ...likelihood.loops import compiled
from ...model.events import EventDelay
from ...model.parameters import ParameterSpace
from ...model.priors import LN_10, FreePrior, Normal
from ...units import MICROSECOND, Floats

_OFFSETS = 2 * np.sinh(np.linspace(-3.7, 3.7, 121))
"""The stairs' edges, in standard deviations from the best height."""

Staircase = tuple[Floats, Floats, Floats, float]
"""By sign: edges in log10 s, each stair's level and probability; and the log of their total."""


class Heights:
    """Under a prior that is not flat, the stairs lie above ln L plus the prior's `ln_shape`."""

    def __init__(self, space: ParameterSpace, event: EventDelay) -> None:
        self._event, (amplitude, *sign) = event, event.height_slots
        self._limits = (space.low[amplitude], space.high[amplitude])
        self._shaped = space.shaped.get(amplitude)
        self._fixed, self._sign_prior = space.low[sign], None
        self._signs, self._ln_odds = np.array([np.sign(event.height(space.low))]), np.zeros(1)
        if sign and space.is_free[sign[0]]:
            self._sign_prior = prior = space.parameters[sign[0]].free_prior
            sides = {each: _side(prior, each) for each in (-1.0, 1.0)}
            masses = {each: prior.ln_mass(a, b) for each, (a, b) in sides.items() if a < b}
            self._signs, ln_masses = np.array([*masses]), np.array([*masses.values()])
            self._ln_odds = ln_masses - ln_masses.max()

    def _staircase(self, norm: float, overlap: float) -> Staircase:
        given = (max(norm, 1e-300), overlap, self._signs, self._ln_odds, *self._limits)
        if self._shaped is None:
            return _staircase(*given)
        return _shaped_staircase(*given, self._shaped.parabola)

    def ln_marginal(self, norm: float, overlap: float) -> float:
        return self._staircase(norm, overlap)[3]

    def level(self, norm: float, overlap: float, values: Floats) -> float:
        """What stands in for ln L at the height in `values`."""
        edges, levels, _, _ = self._staircase(norm, overlap)
        side = np.abs(self._signs - np.sign(self._event.height(values))).argmin()
        amplitude = values[self._event.height_slots[0]]
        level = levels[side, np.searchsorted(edges[side, 1:-1], amplitude)] - self._ln_odds[side]
        return level if self._shaped is None else level - self._shaped.ln_shape(amplitude)

    def draw(self, norm: float, overlap: float, rng: np.random.Generator) -> Floats:
        """Values for the event's `height_slots`."""
        edges, _, masses, _ = self._staircase(norm, overlap)
        side, stair = divmod(rng.choice(masses.size, p=masses.ravel()), masses.shape[1])
        prior = self._sign_prior
        sign = self._fixed if prior is None else _draw_sign(prior, self._signs[side], rng)
        return np.append(rng.uniform(*edges[side, stair : stair + 2]), sign)


def _side(prior: FreePrior, sign: float) -> tuple[float, float]:
    """The part of a sign's prior that gives this sign."""
    zero = min(max(0.0, prior.low), prior.high)
    return (zero, prior.high) if sign > 0 else (prior.low, zero)


def _draw_sign(prior: FreePrior, sign: float, rng: np.random.Generator) -> float:
    low, high = _side(prior, sign)
    if isinstance(prior, Normal):
        ends = (np.array([low, high]) - prior.mean) / prior.sd
        return float(scipy.stats.truncnorm.ppf(rng.random(), *ends, prior.mean, prior.sd))
    inner, outer = (low, high) if sign > 0 else (high, low)
    return inner + (outer - inner) * (1 - rng.random())


@compiled
def _staircase(
    norm: float, overlap: float, signs: Floats, ln_odds: Floats, low: float, high: float
) -> Staircase:
    """For a flat prior, or a fixed height. `ln_odds` are the prior's, of the `signs`."""
    count = len(_OFFSETS) + 1
    least, most = 10**low / MICROSECOND, 10**high / MICROSECOND
    edges, levels = np.empty((len(signs), count + 1)), np.empty((len(signs), count))
    widths = np.empty_like(levels)
    for side in range(len(signs)):
        slope, curvature = signs[side] * overlap, signs[side] ** 2 * norm
        best = min(max(slope / norm, least), most)
        width = 1 / (np.sqrt(norm) + abs(slope - norm * best))
        below, edges[side, 0] = least, low
        for k in range(count):
            above = most if k == count - 1 else min(max(best + width * _OFFSETS[k], least), most)
            edge = high if above == most else low if above == least else np.log10(above) - 6
            edges[side, k + 1] = min(max(edge, edges[side, k]), high)
            height = min(max(best, below), above)
            levels[side, k] = height * (slope - height * curvature / 2) + ln_odds[side]
            widths[side, k] = edges[side, k + 1] - edges[side, k] + (low == high)
            below = above
    return _weighed(edges, levels, widths)


@compiled
def _shaped_staircase(
    norm: float,
    overlap: float,
    signs: Floats,
    ln_odds: Floats,
    low: float,
    high: float,
    prior: tuple[float, float, float],
) -> Staircase:
    """The data and the prior can each make a peak, and stairs descend from both.

    As every peak is an edge, the higher end of a stair is the highest point on it.
    """
    count = 2 * len(_OFFSETS) + 1
    edges, levels = np.empty((len(signs), count + 1)), np.empty((len(signs), count))
    widths = np.empty_like(levels)
    for side in range(len(signs)):
        terms = (signs[side] * overlap, signs[side] ** 2 * norm, prior)
        bend, unbend = _convex_part(terms, low, high)
        inner = _merged(_about_peak(terms, low, bend), _about_peak(terms, unbend, high))
        below, edges[side, 0] = _ln_posterior(low, terms)[0], low
        for k in range(count):
            edges[side, k + 1] = high if k == count - 1 else min(max(inner[k], low), high)
            above = _ln_posterior(edges[side, k + 1], terms)[0]
            levels[side, k] = max(below, above) + ln_odds[side]
            widths[side, k], below = edges[side, k + 1] - edges[side, k], above
    return _weighed(edges, levels, widths)


@compiled
def _merged(one: Floats, other: Floats) -> Floats:
    """Of two sorted arrays. A sort would take seconds to compile."""
    merged, i, j = np.empty(len(one) + len(other)), 0, 0
    for k in range(len(merged)):
        if j == len(other) or (i < len(one) and one[i] < other[j]):
            merged[k], i = one[i], i + 1
        else:
            merged[k], j = other[j], j + 1
    return merged


@compiled
def _ln_posterior(log10_seconds: float, terms: tuple) -> tuple[float, float, float]:
    """Its value, and its first two derivatives."""
    overlap, norm, (peak, slope, curvature) = terms
    height, offset = 10**log10_seconds / MICROSECOND, log10_seconds - peak
    linear, square = overlap * height, norm * height**2
    return (
        linear - square / 2 + offset * (slope - offset * curvature / 2),
        LN_10 * (linear - square) + slope - offset * curvature,
        LN_10**2 * (linear - 2 * square) - curvature,
    )


@compiled
def _convex_part(terms: tuple, low: float, high: float) -> tuple[float, float]:
    """Where the second derivative, a quadratic in the height, is positive; else (high, high)."""
    overlap, norm, (_, _, curvature) = terms
    constant = curvature / LN_10**2
    discriminant = overlap**2 - 8 * norm * constant
    if overlap <= 0 or discriminant <= 0:
        return high, high
    total = overlap + np.sqrt(discriminant)
    first = np.log10(2 * constant / total * MICROSECOND)
    second = np.log10(total / (4 * norm) * MICROSECOND)
    return min(max(first, low), high), min(max(second, low), high)


@compiled
def _about_peak(terms: tuple, low: float, high: float) -> Floats:
    """Edges around the highest point of a concave stretch."""
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if _ln_posterior(middle, terms)[1] > 0 else (low, middle)
    _, slope, curvature = _ln_posterior(low, terms)
    return low + _OFFSETS / (np.sqrt(abs(curvature)) + abs(slope) + 1)


@compiled
def _weighed(edges: Floats, levels: Floats, widths: Floats) -> Staircase:
    peak = levels.max()
    masses = widths * np.exp(levels - peak)
    return edges, levels, masses / masses.sum(), peak + np.log(masses.sum())
