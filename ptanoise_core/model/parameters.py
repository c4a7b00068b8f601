"""Priors, and the kinds of parameter that components are made of."""

import math
from dataclasses import dataclass

from ..errors import InputError
from .priors import Prior, Uniform


@dataclass(frozen=True)
class Quantity:
    """A kind of parameter.

    Attributes:
        key: its name in model files, and the end of its name in enterprise.
        symbol: its name on plots, with the unit.
        default: its prior unless the model gives one.
        limits: the values that make sense at all.
        start: where a preview begins.
    """

    key: str
    symbol: str
    meaning: str
    default: Uniform
    limits: Uniform
    start: float

    def check(self, prior: Prior, where: str) -> None:
        ends = (prior.low, prior.high) if isinstance(prior, Uniform) else (prior,)
        shown = ", ".join(f"{end:g}" for end in ends)
        shown = f"[{shown}]" if isinstance(prior, Uniform) else shown
        if not all(math.isfinite(end) for end in ends):
            raise InputError(f"{where} = {shown} is not finite.")
        if isinstance(prior, Uniform) and prior.low >= prior.high:
            raise InputError(
                f"{where} = {shown} is an empty prior: the lower bound must be below the upper. "
                "To fix the parameter, give one number."
            )
        if min(ends) < self.limits.low or max(ends) > self.limits.high:
            raise InputError(
                f"{where} = {shown} is impossible: {self.symbol} must lie between "
                f"{self.limits.low:g} and {self.limits.high:g}."
            )


@dataclass(frozen=True)
class Parameter:
    """One parameter of a model of one pulsar. `owner` is its component or backend."""

    name: str
    owner: str
    quantity: Quantity
    prior: Prior
    element: int | None = None

    @property
    def symbol(self) -> str:
        return self.quantity.symbol + ("" if self.element is None else f" #{self.element}")

    @property
    def label(self) -> str:
        return f"{self.owner} {self.symbol}"


def quantity(
    key: str,
    symbol: str,
    meaning: str,
    default: tuple[float, float],
    limits: tuple[float, float],
    start: float,
) -> Quantity:
    return Quantity(key, symbol, meaning, Uniform(*default), Uniform(*limits), start)


def as_density(amplitude: Quantity) -> Quantity:
    """A log amplitude in cm⁻³ instead of seconds: 1 cm⁻³ of solar wind delays by about 1e-7 s."""
    default, limits = (
        Uniform(u.low + 7, u.high + 7) for u in (amplitude.default, amplitude.limits)
    )
    symbol = amplitude.symbol.replace("/s", "/cm⁻³")
    meaning = "Amplitude of the density at 1 AU"
    return Quantity(amplitude.key, symbol, meaning, default, limits, amplitude.start + 7)


EFAC = quantity("efac", "EFAC", "Scales the TOA uncertainties", (0.01, 10), (1e-4, 1e3), 1)
EQUAD = quantity("log10_equad", "log₁₀ EQUAD/s", "Extra noise per TOA", (-8.5, -5), (-100, -1), -7)
ECORR = quantity(
    "log10_ecorr", "log₁₀ ECORR/s", "Noise shared by an epoch's TOAs", (-8.5, -5), (-100, -1), -7
)
INDEX = quantity("idx", "χ", "Delays scale as (1400 MHz / ν)^χ", (0, 7), (-10, 20), 4)
N_EARTH = quantity("n_earth", "n_E/cm⁻³", "Electron density at 1 AU", (0, 30), (-1e3, 1e3), 7)
N_EXCESS = quantity(
    "n_earth",
    "excess n_E/cm⁻³",
    "Electron density at 1 AU, less the unknown one that was removed from the residuals",
    (-30, 30),
    (-1e3, 1e3),
    0,
)
N_439 = quantity(
    "log10_n_439", "log₁₀ n₄.₃₉/cm⁻³", "Density of the r^−4.39 term", (-4, -2), (-20, 3), -3
)
