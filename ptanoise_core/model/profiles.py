"""How a delay depends on the TOA's radio frequency, or on its path past the Sun."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from ..data.pulsar import Pulsar
from ..data.solar import solar_wind_delay
from ..toml_tables import TomlTable
from ..units import REFERENCE_MHZ, Floats, Ints, Mask
from .parameters import ParameterList, Quantity, quantity
from .parts import Part
from .priors import Fixed, Prior, Uniform

INDEX = quantity("idx", "χ", "Delays scale as (1400 MHz / ν)^χ", (0, 7), (-10, 20), 4)

Role = Literal["achromatic", "dm", "chromatic", "system", "event", "solar", "white"]
"""What a component stands for physically."""


class Profile(Part):
    """A table gives it with the key `index`."""

    @property
    def entry(self) -> Any:
        """The value of that key."""
        raise NotImplementedError

    @property
    def role(self) -> Role:
        raise NotImplementedError

    def amplitude(self, in_seconds: Quantity) -> Quantity:
        """What a kernel's amplitude becomes with this profile."""
        return in_seconds

    def bind(self, pulsar: Pulsar, owner: str, parameters: ParameterList) -> BoundProfile:
        raise NotImplementedError


class Chromatic(Profile):
    """(1400 MHz / ν)^χ"""

    index: Prior

    @classmethod
    def of_table(cls, table: TomlTable, default: float) -> Chromatic:
        return cls(INDEX.read(table, "index") if "index" in table else Fixed(default))

    @classmethod
    def fixed(cls, index: float) -> Chromatic:
        return cls(Fixed(float(index)))

    @property
    def entry(self) -> Any:
        return self.index.entry

    @property
    def role(self) -> Role:
        return "achromatic" if self == ACHROMATIC else "dm" if self == DISPERSIVE else "chromatic"

    def bind(self, pulsar: Pulsar, owner: str, parameters: ParameterList) -> BoundProfile:
        ln_ratio = np.log(REFERENCE_MHZ / pulsar.radio_mhz)
        if not self.index.is_free:
            return BoundProfile(np.exp(self.index.low * ln_ratio), self.index.low)
        slot = parameters.add(owner, INDEX, {INDEX.key: self.index})
        return FreeIndexProfile(ln_ratio, slot)


class SolarProfile(Profile):
    """The delay in seconds of a wind of 1 cm⁻³ at 1 AU, so that amplitudes are densities."""

    @property
    def entry(self) -> Any:
        return "solar_wind"

    @property
    def role(self) -> Role:
        return "solar"

    def amplitude(self, in_seconds: Quantity) -> Quantity:
        # 1 cm⁻³ delays by about 1e-7 s.
        ranges = (in_seconds.default, in_seconds.limits)
        default, limits = (Uniform(each.low + 7, each.high + 7) for each in ranges)
        return replace(
            in_seconds,
            symbol=in_seconds.symbol.replace("/s", "/cm⁻³"),
            meaning="Amplitude of the density at 1 AU",
            default=default,
            limits=limits,
            start=in_seconds.start + 7,
        )

    def bind(self, pulsar: Pulsar, owner: str, parameters: ParameterList) -> BoundProfile:
        return BoundProfile(solar_wind_delay(pulsar), 2.0)


ACHROMATIC, DISPERSIVE, SCATTERING = map(Chromatic.fixed, (0, 2, 4))
SOLAR = SolarProfile()


def process_profile(table: TomlTable) -> Profile:
    if isinstance(table.values.get("index"), str):
        table.choice("index", (SOLAR.entry,))
        return SOLAR
    return Chromatic.of_table(table, 0.0)


class BoundProfile:
    """A profile at each TOA. `slots` holds that of its index, if the index is a parameter."""

    slots: Ints = np.zeros(0, dtype=np.intp)

    def __init__(self, factors: Floats, index: float) -> None:
        self._factors, self._index = factors, index

    def restrict(self, selected: Mask) -> None:
        self._factors = self._factors * selected

    def index(self, values: Floats) -> float:
        return self._index

    def __call__(self, values: Floats) -> Floats:
        return self._factors


class FreeIndexProfile(BoundProfile):
    def __init__(self, ln_ratio: Floats, slot: int) -> None:
        self._factors, self._ln_ratio = np.ones(len(ln_ratio)), ln_ratio
        self.slots = np.array([slot])

    def index(self, values: Floats) -> float:
        return float(values[self.slots[0]])

    def __call__(self, values: Floats) -> Floats:
        return self._factors * np.exp(self.index(values) * self._ln_ratio)
