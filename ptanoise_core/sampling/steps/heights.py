"""An event's height, integrated out, so that its shape can move along any ridge or change sign.

Given the shape, ln L = h × overlap − h² × norm / 2. A staircase that lies just above it can be
summed and drawn from exactly; a Metropolis test afterwards removes the difference.
"""

import numpy as np

from ...likelihood.loops import compiled
from ...model.events import EventDelay
from ...model.parameters import ParameterSpace
from ...units import MICROSECOND, Floats

_OFFSETS = 2 * np.sinh(np.linspace(-3.7, 3.7, 121))
"""The stairs' edges, in standard deviations from the best height."""


class Heights:
    def __init__(self, space: ParameterSpace, event: EventDelay) -> None:
        self._event, (amplitude, *sign) = event, event.height_slots
        self._limits = (space.low[amplitude], space.high[amplitude])
        self._is_sign_free = bool(sign and space.is_free[sign[0]])
        fixed = np.sign(event.height(space.low))
        self._signs, self._fixed = (
            np.array([-1.0, 1.0] if self._is_sign_free else [fixed]),
            space.low[sign],
        )

    def _staircase(self, norm: float, overlap: float) -> tuple[Floats, Floats, Floats, float]:
        return _staircase(norm, overlap, self._signs, *self._limits)

    def ln_marginal(self, norm: float, overlap: float) -> float:
        return self._staircase(norm, overlap)[3]

    def level(self, norm: float, overlap: float, values: Floats) -> float:
        """What stands in for ln L at the height in `values`."""
        edges, levels, _, _ = self._staircase(norm, overlap)
        side = np.abs(self._signs - np.sign(self._event.height(values))).argmin()
        return levels[side, np.searchsorted(edges[side, 1:-1], values[self._event.height_slots[0]])]

    def draw(self, norm: float, overlap: float, rng: np.random.Generator) -> Floats:
        """Values for the event's `height_slots`."""
        edges, _, masses, _ = self._staircase(norm, overlap)
        side, stair = divmod(rng.choice(masses.size, p=masses.ravel()), masses.shape[1])
        sign = self._signs[side] * (1 - rng.random()) if self._is_sign_free else self._fixed
        return np.append(rng.uniform(*edges[side, stair : stair + 2]), sign)


@compiled
def _staircase(
    norm: float, overlap: float, signs: Floats, low: float, high: float
) -> tuple[Floats, Floats, Floats, float]:
    """By sign: edges in log10 s, each stair's ln L and probability; and the log of their total."""
    norm, count = max(norm, 1e-300), len(_OFFSETS) + 1
    least, most = 10**low / MICROSECOND, 10**high / MICROSECOND
    edges, levels = np.empty((len(signs), count + 1)), np.empty((len(signs), count))
    masses = np.empty_like(levels)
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
            levels[side, k] = height * (slope - height * curvature / 2)
            masses[side, k] = edges[side, k + 1] - edges[side, k] + (low == high)
            below = above
    peak = levels.max()
    masses *= np.exp(levels - peak)
    return edges, levels, masses / masses.sum(), peak + np.log(masses.sum())
