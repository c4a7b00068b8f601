"""A noise model as plain values, independent of any pulsar."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from ..data.timing import DmxChoice
from .kernels import KERNELS, Kernel
from .parameters import Quantity, as_density
from .priors import Prior
from .waveforms import HEIGHT, WAVEFORMS, Waveform

SOLAR_WIND_ORIGIN_MJD = 53215.0
WIND_BIN_DAYS = 188.76
"""The NANOGrav paper's."""
TYPICAL_DENSITY = 6.9
"""In cm⁻³ at 1 AU. The NANOGrav paper's selection starts from it."""
ALL_BANDS_MHZ = (0.0, 600.0, 1000.0, 1900.0, 3000.0, 5000.0, math.inf)

_SHORT_NAMES = {"red_noise": "Red noise", "dm_gp": "DM", "chrom_gp": "Chromatic"}

Role = Literal["achromatic", "dm", "chromatic", "system", "event", "solar", "white"]
"""What a component stands for physically."""


def role_of_index(index: object) -> Role:
    if index == "solar_wind":
        return "solar"
    return "achromatic" if index == 0 else "dm" if index == 2 else "chromatic"


@dataclass(frozen=True)
class White:
    """EFAC, EQUAD and ECORR for each backend.

    The variance of a TOA is EFAC² (σ² + EQUAD²) for "t2", and EFAC² σ² + EQUAD² for "tn". ECORR
    applies to epochs of two or more TOAs.
    """

    equad: Literal["t2", "tn", "none"] = "t2"
    ecorr: bool = True
    priors: Mapping[str, Prior] = field(default_factory=dict)


@dataclass(frozen=True)
class GP:
    """A time basis × a chromatic profile × a selection of TOAs, with a prior on its coefficients.

    `dt` and `span` are in days, `band` and `rf_edges` in MHz.
    """

    name: str
    kind: str
    index: Prior | Literal["solar_wind"] = 0.0
    dt: float = 15.0
    modes: int = 30
    span: float | None = None
    backend: str | None = None
    band: tuple[float, ...] | None = None
    rf_edges: tuple[float, ...] = ALL_BANDS_MHZ
    regulariser: float = 500.0
    priors: Mapping[str, Prior] = field(default_factory=dict)

    @property
    def kernel(self) -> Kernel:
        return KERNELS[self.kind]

    @property
    def title(self) -> str:
        """With the size of the basis, unless that is the usual one."""
        is_fourier = self.kernel.basis == "fourier"
        size = f", {self.modes} modes" * (self.modes != GP.modes) if is_fourier else ""
        size += f", dt {self.dt:g}" * (not is_fourier and self.dt != GP.dt)
        return f"{_SHORT_NAMES.get(self.name, self.name)} ({self.kernel.title}{size})"

    @property
    def role(self) -> Role:
        is_local = self.backend is not None or self.band is not None
        return "system" if is_local else role_of_index(self.index)

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        """The kernel's parameters. With the solar-wind profile its amplitude is a density."""
        amplitude, *others = self.kernel.quantities
        return (as_density(amplitude) if self.index == "solar_wind" else amplitude, *others)


@dataclass(frozen=True)
class Event:
    """A waveform × a chromatic profile.

    `from_data` names those of t0, index and sign that were chosen by looking at the same data.
    """

    name: str
    kind: str
    index: Prior = 2.0
    sign: Literal[-1, 1, "free"] = -1
    priors: Mapping[str, Prior] = field(default_factory=dict)
    from_data: tuple[str, ...] = ()

    @property
    def waveform(self) -> Waveform:
        return WAVEFORMS[self.kind]

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        return (HEIGHT, *self.waveform.quantities)


@dataclass(frozen=True)
class SolarWind:
    """One density, or one for each bin between `edges` (MJD) or of `bin_days`."""

    edges: tuple[float, ...] | None = None
    bin_days: float | None = None
    priors: Mapping[str, Prior] = field(default_factory=dict)


@dataclass(frozen=True)
class Model:
    """A noise model. Build one with `read_model`, `parse_model` or `model_from_dict`."""

    label: str = ""
    dmx: DmxChoice = "replace"
    dm_terms: int = 3
    white: White = White()
    gps: tuple[GP, ...] = ()
    events: tuple[Event, ...] = ()
    solar_wind: SolarWind | None = None
    fixed: Mapping[str, float] = field(default_factory=dict)

    def fixing(self, values: Mapping[str, float]) -> Model:
        return replace(self, fixed={**self.fixed, **values})

    @property
    def names(self) -> list[str]:
        return [*(gp.name for gp in self.gps), *(event.name for event in self.events)]

    def role_of(self, owner: str) -> Role:
        """The role of a component by name; anything else is a backend's white noise."""
        roles: dict[str, Role] = {gp.name: gp.role for gp in self.gps}
        roles |= {event.name: "event" for event in self.events}
        return "solar" if owner == "solar_wind" else roles.get(owner, "white")

    @property
    def title(self) -> str:
        """The label, or else a summary of the components."""
        parts = [gp.title for gp in self.gps]
        parts += [event.name for event in self.events]
        if (wind := self.solar_wind) is not None:
            is_fixed = isinstance(wind.priors.get("n_earth"), float) or "n_earth" in self.fixed
            is_binned = wind.edges is not None or wind.bin_days is not None
            parts.append("wind bins" if is_binned else "fixed wind" if is_fixed else "free wind")
        parts += ["DMX"] * (self.dmx != "replace")
        return self.label or " + ".join(parts) or "White noise only"
