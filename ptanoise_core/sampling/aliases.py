"""Periods that an interpolation grid cannot tell apart: 1/p′ = |1/p + m/dt| for whole m."""

import math
from dataclasses import dataclass

import numpy as np

from ..likelihood.loops import compiled
from ..model.columns import GridColumns
from ..model.kernels import PERIOD, PERIOD_UNIT
from ..model.parameters import ParameterSpace
from ..units import Floats


@dataclass(frozen=True)
class Aliases:
    """A free period whose prior reaches below two grid steps.

    The likelihood depends only on the frequency folded into [0, ½] cycles per step. Moves work on
    that, which turns a comb of narrow modes into one, and `redraw` then picks the alias.
    """

    slot: int
    step: float
    lowest: float
    highest: float

    @classmethod
    def of(cls, bound: ParameterSpace) -> list[Aliases]:
        found = []
        for process in bound.processes:
            if process.kernel.has_aliases and isinstance(process.basis, GridColumns):
                slot = int(process.slots[process.kernel.quantities.index(PERIOD)])
                step, low, high = (
                    process.basis.step / PERIOD_UNIT,
                    bound.low[slot],
                    bound.high[slot],
                )
                if bound.is_free[slot]:
                    found.append(cls(slot, step, step / 10**high, step / 10**low))
        return [aliases for aliases in found if aliases.highest > 0.5]

    @property
    def _knee(self) -> float:
        """The unit coordinate is logarithmic in folded frequency above this, and linear below."""
        return min(self.lowest, 0.5)

    def to_unit(self, log10_period: Floats) -> Floats:
        folded = np.abs((self.step / 10**log10_period + 0.5) % 1 - 0.5)
        return np.log1p(folded / self._knee) / math.log1p(0.5 / self._knee)

    def _unfold(self, unit: float) -> tuple[float, Floats, float, float]:
        return _unfold(unit, self._knee, self.step, self.lowest, self.highest)

    def from_unit(self, unit: float) -> float:
        return math.log10(self._unfold(unit)[2])

    def ln_prior(self, unit: float) -> float:
        """The density of the unit coordinate. Uniform in log p weights each alias by p."""
        folded, _, _, total = self._unfold(unit)
        stretch = (folded + self._knee) * math.log1p(0.5 / self._knee)
        density = total / self.step * stretch / math.log(self.highest / self.lowest)
        return math.log(density) if total else -math.inf

    def redraw(self, log10_period: Floats, rng: np.random.Generator) -> Floats:
        periods = self._unfold(self.to_unit(log10_period).item())[1]
        return (
            np.log10(rng.choice(periods, 1, p=periods / periods.sum()))
            if len(periods)
            else log10_period
        )


@compiled
def _unfold(
    unit: float, knee: float, step: float, lowest: float, highest: float
) -> tuple[float, Floats, float, float]:
    """The folded frequency, and the periods in the prior that have it: all, longest and sum."""
    folded, reach = knee * math.expm1(unit * math.log1p(0.5 / knee)), math.ceil(highest)
    cycles = np.abs(folded + np.arange(-reach, reach + 1))
    periods = step / cycles[(cycles > lowest) & (cycles < highest)]
    return folded, periods, periods.max() if len(periods) else 0.0, periods.sum()
