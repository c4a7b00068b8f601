"""The kinds of parameter that components are made of, and a model's vector of them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..toml_tables import TomlTable
from ..units import Floats, Ints
from .priors import PRIOR_FORMS, FreePrior, Normal, Prior, Uniform, prior_of

if TYPE_CHECKING:
    from .processes import Process


@dataclass(frozen=True)
class Quantity:
    """A kind of parameter.

    Attributes:
        key: its name in model files, and the end of its name in enterprise.
        symbol: its name on plots, with the unit.
        default: its prior unless the model gives one.
        limits: the values that make sense at all.
        start: where a preview begins.
        is_amplitude: it is the log of a size, so that its component fades as it falls.
        is_switch: its lower limit turns something off, which Savage-Dickey ratios then test.
        is_white: it belongs to the white noise.
        is_period: it is the log of a period, whose narrow modes the warm-up searches for.
        is_cyclic: the edges of its prior are no bounds, as for a phase or a sign.
        is_from_theory: a fixed value usually needs no data, as γ = 13/3 or a period of a year.
        per_frequency: a process has one for each of its Fourier frequencies.
    """

    key: str
    symbol: str
    meaning: str
    default: Uniform
    limits: Uniform
    start: float
    is_amplitude: bool = False
    is_switch: bool = False
    is_white: bool = False
    is_period: bool = False
    is_cyclic: bool = False
    is_from_theory: bool = False
    per_frequency: bool = False

    @property
    def is_logarithm(self) -> bool:
        return self.key.startswith("log10_")

    def read(self, table: TomlTable, key: str) -> Prior:
        return self.admitted(read_prior(table, key), f"{table.where}{key}")

    def admitted(self, prior: Prior, where: str) -> Prior:
        """The prior as it holds for this quantity. Refuses one that makes no sense for it."""
        self.check(prior := prior.within(self.limits), where)
        return prior

    def check(self, prior: Prior, where: str) -> None:
        if prior.needs_logarithm and not self.is_logarithm:
            raise InputError(
                f"{where} = {prior} is uniform in 10^x, which suits only a logarithm, and "
                f"{self.symbol} is not one. For a uniform prior, write [low, high]."
            )
        if isinstance(prior, Normal):
            self._check_normal(prior, where)
            return
        if not (math.isfinite(prior.low) and math.isfinite(prior.high)):
            raise InputError(f"{where} = {prior} is not finite.")
        if prior.is_free and prior.low >= prior.high:
            raise InputError(
                f"{where} = {prior} is an empty prior: the lower bound must be below the upper. "
                "To fix the parameter, give one number."
            )
        if prior.low < self.limits.low or prior.high > self.limits.high:
            raise self._impossible(prior, where)

    def _check_normal(self, prior: Normal, where: str) -> None:
        if not (math.isfinite(prior.mean) and math.isfinite(prior.sd)):
            raise InputError(f"{where} = {prior} is not finite.")
        if not self.limits.low <= prior.mean <= self.limits.high:
            raise self._impossible(prior, where, "the mean of ")
        # Below this, round-off in the value is no longer small beside the width.
        if prior.sd < (least := 1e-10 * max(1, abs(prior.mean))):
            raise InputError(
                f"{where} = {prior} has no width: the second number is the standard deviation, "
                f"and must be positive (at least {least:.2g}). To fix the parameter, give one "
                "number."
            )

    def _impossible(self, prior: Prior, where: str, what: str = "") -> InputError:
        return InputError(
            f"{where} = {prior} is impossible: {what}{self.symbol} must lie between "
            f"{self.limits.low:g} and {self.limits.high:g}."
        )


def quantity(
    key: str,
    symbol: str,
    meaning: str,
    default: tuple[float, float],
    limits: tuple[float, float],
    start: float,
    **traits: bool,
) -> Quantity:
    """A Quantity whose `default` and `limits` are given as (low, high)."""
    return Quantity(key, symbol, meaning, Uniform(*default), Uniform(*limits), start, **traits)


LOG_AMPLITUDE = {"is_amplitude": True, "is_switch": True}
"""The traits of most amplitudes."""


def read_prior(table: TomlTable, key: str) -> Prior:
    if (prior := prior_of(table.values[key])) is None:
        raise table.fault(key, f"expected a number (fixed) or {PRIOR_FORMS}.")
    return prior


def read_priors(table: TomlTable, quantities: Iterable[Quantity]) -> dict[str, Prior]:
    """Those that the table gives, by key."""
    return {each.key: each.read(table, each.key) for each in quantities if each.key in table}


def prior_entries(priors: Mapping[str, Prior]) -> dict[str, Any]:
    return {key: prior.entry for key, prior in priors.items()}


@dataclass(frozen=True)
class Parameter:
    """`owner` is its component or backend, and `element` numbers a frequency or a bin."""

    name: str
    owner: str
    quantity: Quantity
    prior: Prior
    element: int | None = None

    @property
    def free_prior(self) -> FreePrior:
        assert isinstance(self.prior, FreePrior), f"{self.name} is fixed"
        return self.prior

    @property
    def symbol(self) -> str:
        return self.quantity.symbol + ("" if self.element is None else f" #{self.element}")

    @property
    def label(self) -> str:
        return f"{self.owner} {self.symbol}"


class ParameterList(list[Parameter]):
    """Names parameters as enterprise does, and hands out their slots in the vector of values."""

    def __init__(self, pulsar_name: str = "") -> None:
        super().__init__()
        self.pulsar_name = pulsar_name

    def add(
        self,
        owner: str,
        quantity: Quantity,
        priors: Mapping[str, Prior],
        element: int | None = None,
        name: str | None = None,
    ) -> int:
        name = name or self.name_of(owner, quantity.key)
        name = name if element is None else f"{name}_{element}"
        prior = priors.get(quantity.key, quantity.default).within(quantity.limits)
        self.append(Parameter(name, owner, quantity, prior, element))
        return len(self) - 1

    def name_of(self, owner: str, key: str) -> str:
        return "_".join(filter(None, [self.pulsar_name, owner, key]))


class ParameterSpace:
    """A vector of `values` holds every parameter in order; a `draw` holds only the free ones.

    `low` and `high` are the priors' hard bounds; `shaped` has those that are not flat, by slot.
    """

    processes: Sequence[Process] = ()

    def __init__(self, parameters: Iterable[Parameter]) -> None:
        self.parameters = list(parameters)
        priors = [parameter.prior for parameter in self.parameters]
        self.is_free = np.array([prior.is_free for prior in priors])
        self.low = np.array([prior.low for prior in priors], dtype=float)
        self.high = np.array([prior.high for prior in priors], dtype=float)
        self.shaped = {
            slot: each.free_prior
            for slot, each in enumerate(self.parameters)
            if not each.prior.is_flat
        }

    @property
    def free_parameters(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.prior.is_free]

    @property
    def free_names(self) -> list[str]:
        return [parameter.name for parameter in self.free_parameters]

    def free_among(self, slots: Ints | Sequence[int]) -> Ints:
        slots = np.asarray(slots, dtype=np.intp)
        return slots[self.is_free[slots]]

    def values(self, draws: Floats) -> Floats:
        """Complete draws with the fixed parameters."""
        values = np.broadcast_to(self.low, (*draws.shape[:-1], len(self.low))).copy()
        values[..., self.is_free] = draws
        return values

    def by_name(self, values: Floats) -> dict[str, float]:
        return dict(zip((each.name for each in self.parameters), values.tolist(), strict=True))

    def draw_prior(self, rng: np.random.Generator) -> Floats:
        values = rng.uniform(self.low, self.high)
        for slot, prior in self.shaped.items():
            values[slot] = prior.quantile((values[slot] - prior.low) / (prior.high - prior.low))
        return values

    def ln_prior(self, values: Floats) -> Floats:
        """The normalised density of the free parameters, for `values` along the last axis."""
        total = np.zeros(values.shape[:-1])
        for slot in np.flatnonzero(self.is_free):
            total += self.parameters[slot].free_prior.ln_density(values[..., slot])
        return total

    @property
    def medians(self) -> Floats:
        """Of the priors."""
        medians = (self.low + self.high) / 2
        for slot, prior in self.shaped.items():
            medians[slot] = prior.quantile(0.5)
        return medians

    @property
    def usual(self) -> tuple[Floats, Floats]:
        """`low` and `high`, but with a normal prior's ends at a few standard deviations."""
        low, high = self.low.copy(), self.high.copy()
        for slot, prior in self.shaped.items():
            low[slot], high[slot] = prior.usual.entry
        return low, high
