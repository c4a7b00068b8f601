"""Priors of single parameters."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import erf, erfinv, log_ndtr

from ..toml_tables import is_number, toml_value
from ..units import Floats

LN_10 = math.log(10)


class FreePrior:
    """A density between the hard bounds `low` and `high`, whose logarithm is a parabola.

    Methods take a number or an array.
    """

    low: float
    high: float
    is_free: ClassVar[bool] = True
    is_flat: ClassVar[bool] = False
    needs_logarithm: ClassVar[bool] = False

    @property
    def entry(self) -> Any:
        """How a model file writes it."""
        raise NotImplementedError

    @property
    def description(self) -> str:
        """For tables."""
        raise NotImplementedError

    @property
    def enterprise_class(self) -> tuple[str, dict[str, float]]:
        """The name of the equal Parameter in enterprise, and its arguments."""
        return type(self).__name__, {"pmin": float(self.low), "pmax": float(self.high)}

    @property
    def in_enterprise(self) -> str:
        """As enterprise prints it."""
        name, arguments = self.enterprise_class
        return f"{name}({', '.join(f'{key}={value}' for key, value in arguments.items())})"

    @property
    def exported(self) -> Any:
        """For an exported script: [low, high], or enterprise's class with its arguments."""
        return self.entry if self.is_flat else dict([self.enterprise_class])

    @property
    def parabola(self) -> tuple[float, float, float]:
        """Where the density peaks, and the slope and the curvature of its logarithm there."""
        raise NotImplementedError

    @property
    def ln_peak(self) -> float:
        raise NotImplementedError

    def cdf(self, value: Any) -> Any:
        """The probability below `value`, which must lie within the bounds."""
        raise NotImplementedError

    def quantile(self, share: Any) -> Any:
        raise NotImplementedError

    def ln_mass(self, low: float, high: float) -> float:
        """ln of the probability of a range within the bounds."""
        return math.log(self.cdf(high) - self.cdf(low))

    @property
    def usual(self) -> Uniform:
        """The range for a slider or a plot of the whole prior."""
        return Uniform(self.low, self.high)

    def within(self, limits: Uniform) -> Self:
        """As it holds for a quantity with these limits."""
        return self

    def ln_shape(self, value: Any) -> Any:
        """ln of the density over its peak, within the bounds. It is cheap on a plain float."""
        peak, slope, curvature = self.parabola
        return (value - peak) * (slope - (value - peak) * curvature / 2)

    def ln_density(self, value: Any) -> Floats:
        """Normalised, and −∞ outside the bounds."""
        is_inside = (value >= self.low) & (value <= self.high)
        return np.where(is_inside, self.ln_peak + self.ln_shape(value), -np.inf)

    def __str__(self) -> str:
        return toml_value(self.entry)


@dataclass(frozen=True)
class Uniform(FreePrior):
    low: float
    high: float
    is_flat: ClassVar[bool] = True

    @property
    def entry(self) -> list[float]:
        return [self.low, self.high]

    @property
    def description(self) -> str:
        return f"{self.low:g} to {self.high:g}"

    @property
    def parabola(self) -> tuple[float, float, float]:
        return self.low, 0.0, 0.0

    @property
    def ln_peak(self) -> float:
        return -math.log(self.high - self.low)

    def cdf(self, value: Any) -> Any:
        return (value - self.low) / (self.high - self.low)

    def quantile(self, share: Any) -> Any:
        return self.low + (self.high - self.low) * share

    def __str__(self) -> str:
        return f"[{self.low:g}, {self.high:g}]"


@dataclass(frozen=True)
class LinearExp(FreePrior):
    """Uniform in 10^x, as for an upper limit on an amplitude: enterprise's LinearExp."""

    low: float
    high: float
    needs_logarithm: ClassVar[bool] = True

    @property
    def entry(self) -> dict[str, list[float]]:
        return {"linexp": [self.low, self.high]}

    @property
    def description(self) -> str:
        return f"linexp, {self.low:g} to {self.high:g}"

    @property
    def parabola(self) -> tuple[float, float, float]:
        return self.high, LN_10, 0.0

    @property
    def _range(self) -> float:
        """Of 10^x, in units of 10^high."""
        return -math.expm1(LN_10 * (self.low - self.high))

    @property
    def ln_peak(self) -> float:
        return math.log(LN_10 / self._range)

    def cdf(self, value: Any) -> Any:
        return 10.0 ** (value - self.high) * -np.expm1(LN_10 * (self.low - value)) / self._range

    def quantile(self, share: Any) -> Any:
        value = self.high + np.log10(10.0 ** (self.low - self.high) + share * self._range)
        return np.clip(value, self.low, self.high)


@dataclass(frozen=True)
class Normal(FreePrior):
    """Cut off only at its quantity's limits, and normalised between them."""

    mean: float
    sd: float
    low: float = -math.inf
    high: float = math.inf

    @property
    def entry(self) -> dict[str, list[float]]:
        return {"normal": [self.mean, self.sd]}

    @property
    def description(self) -> str:
        return f"normal, {self.mean:g} ± {self.sd:g}"

    @property
    def enterprise_class(self) -> tuple[str, dict[str, float]]:
        # Its Normal would also draw impossible values, such as a negative EFAC.
        return "TruncNormal", {"mu": self.mean, "sigma": self.sd} | super().enterprise_class[1]

    @property
    def parabola(self) -> tuple[float, float, float]:
        return self.mean, 0.0, self.sd**-2

    def _erf(self, value: Any) -> Any:
        return erf((value - self.mean) / (math.sqrt(2) * self.sd))

    @cached_property
    def kept(self) -> float:
        """The share of the whole normal distribution that lies within the bounds."""
        return float(self._erf(self.high) - self._erf(self.low)) / 2

    @property
    def ln_peak(self) -> float:
        return -math.log(math.sqrt(2 * math.pi) * self.sd * self.kept)

    def cdf(self, value: Any) -> Any:
        return (self._erf(value) - self._erf(self.low)) / (2 * self.kept)

    def quantile(self, share: Any) -> Any:
        standard = erfinv(np.clip(self._erf(self.low) + 2 * self.kept * share, -1, 1))
        return np.clip(self.mean + math.sqrt(2) * self.sd * standard, self.low, self.high)

    def ln_mass(self, low: float, high: float) -> float:
        # Mirrored into the lower tail, where the probabilities keep their digits however far out.
        ends = (np.array([low, high]) - self.mean) / self.sd
        below, above = log_ndtr(-ends[::-1] if ends.sum() > 0 else ends)
        return float(above + np.log(-np.expm1(below - above) / self.kept))

    @property
    def usual(self) -> Uniform:
        reach = 4 * self.sd
        return Uniform(max(self.mean - reach, self.low), min(self.mean + reach, self.high))

    def within(self, limits: Uniform) -> Self:
        return replace(self, low=float(limits.low), high=float(limits.high))


@dataclass(frozen=True)
class Fixed:
    value: float
    is_free: ClassVar[bool] = False
    is_flat: ClassVar[bool] = True
    needs_logarithm: ClassVar[bool] = False

    @property
    def entry(self) -> float:
        return self.value

    low = high = exported = entry

    def within(self, limits: Uniform) -> Self:
        return self

    def __str__(self) -> str:
        return f"{self.value:g}"


type Prior = FreePrior | Fixed

NAMED_PRIORS: dict[str, type[Normal | LinearExp]] = {"normal": Normal, "linexp": LinearExp}
PRIOR_FORMS = "[low, high] (uniform), { normal = [mean, sd] } or { linexp = [low, high] }"


def prior_of(entry: Any) -> Prior | None:
    """The prior that a model file's entry stands for, if it stands for one.

    A normal prior has no bounds until its quantity has `admitted` it.
    """
    if is_number(entry):
        return Fixed(float(entry))
    kind: type[Uniform | Normal | LinearExp] = Uniform
    if isinstance(entry, dict) and len(entry) == 1 and entry.keys() <= NAMED_PRIORS.keys():
        ((key, entry),) = entry.items()
        kind = NAMED_PRIORS[key]
    if isinstance(entry, list | tuple) and len(entry) == 2 and all(map(is_number, entry)):
        return kind(float(entry[0]), float(entry[1]))
    return None
