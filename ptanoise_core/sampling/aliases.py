"""Periods that an interpolation grid cannot tell apart: 1/p′ = |1/p + m/dt| for whole m."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from ..likelihood.loops import compiled
from ..model.columns import GridColumns
from ..model.kernels import PERIOD, PERIOD_UNIT
from ..model.parameters import ParameterSpace
from ..model.priors import LN_10, FreePrior
from ..units import Floats

_NEGLIGIBLE = 1e-12
"""A normal prior with less than this below two grid steps does not count as reaching there."""


@dataclass(frozen=True)
class Aliases:
    """A free period whose prior reaches below two grid steps.

    The likelihood depends only on the frequency folded into [0, ½] cycles per step. Moves work on
    that, which turns a comb of narrow modes into one, and `redraw` then picks the alias.
    """

    slot: int
    step: float
    prior: FreePrior
    lowest: float
    highest: float

    @classmethod
    def of(cls, bound: ParameterSpace) -> list[Aliases]:
        found = []
        for process in bound.processes:
            if process.kernel.has_aliases and isinstance(process.basis, GridColumns):
                slot = int(process.slots[process.kernel.quantities.index(PERIOD)])
                if bound.is_free[slot]:
                    step, prior = (
                        process.basis.step / PERIOD_UNIT,
                        bound.parameters[slot].free_prior,
                    )
                    band = (step / 10 ** bound.high[slot], step / 10 ** bound.low[slot])
                    found.append(cls(slot, step, prior, *band))
        return [aliases for aliases in found if aliases._are_in_reach]

    @property
    def _are_in_reach(self) -> bool:
        two_steps = min(math.log10(2 * self.step), self.prior.high)
        return self.highest > 0.5 and self.prior.cdf(two_steps) > _NEGLIGIBLE

    @cached_property
    def _knee(self) -> float:
        """The unit coordinate is logarithmic in folded frequency above this, and linear below."""
        return min(self.step / 10**self.prior.usual.high, 0.5)

    def to_unit(self, log10_period: Floats) -> Floats:
        folded = np.abs((self.step / 10**log10_period + 0.5) % 1 - 0.5)
        return np.log1p(folded / self._knee) / math.log1p(0.5 / self._knee)

    def _unfold(self, unit: float) -> tuple[float, Floats, float, float]:
        return _unfold(unit, self._knee, self.step, self.lowest, self.highest)

    def from_unit(self, unit: float) -> float:
        return math.log10(self._unfold(unit)[2])

    def ln_prior(self, unit: float) -> float:
        """The density of the unit coordinate. Uniform in log p weights each alias by p."""
        folded, periods, _, total = self._unfold(unit)
        if not total:
            return -math.inf
        stretch = (folded + self._knee) * math.log1p(0.5 / self._knee)
        if self.prior.is_flat:
            return math.log(total / self.step * stretch / math.log(self.highest / self.lowest))
        ln_total = float(np.logaddexp.reduce(self._ln_weights(periods)))
        return ln_total + self.prior.ln_peak + math.log(stretch / self.step / LN_10)

    def _ln_weights(self, periods: Floats) -> Floats:
        return np.log(periods) + self.prior.ln_shape(np.log10(periods))

    def redraw(self, log10_period: Floats, rng: np.random.Generator) -> Floats:
        periods = self._unfold(self.to_unit(log10_period).item())[1]
        if not len(periods):
            return log10_period
        return np.log10(rng.choice(periods, 1, p=softmax(self._ln_weights(periods))))


@compiled
def _unfold(
    unit: float, knee: float, step: float, lowest: float, highest: float
) -> tuple[float, Floats, float, float]:
    """The folded frequency, and the periods in the prior that have it: all, longest and sum."""
    folded, reach = knee * math.expm1(unit * math.log1p(0.5 / knee)), math.ceil(highest)
    cycles = np.abs(folded + np.arange(-reach, reach + 1))
    periods = step / cycles[(cycles > lowest) & (cycles < highest)]
    return folded, periods, periods.max() if len(periods) else 0.0, periods.sum()
