"""The solar wind's mean density."""

from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack

from ..data.pulsar import Pulsar, check_size
from ..data.solar import solar_wind_delay
from ..errors import InputError
from ..toml_tables import TomlTable
from ..units import DAY, MICROSECOND, Floats, Ints, Mask
from . import parts
from .parameters import ParameterList, Quantity, prior_entries, quantity, read_priors
from .priors import Prior

ORIGIN_MJD, WIND_BIN_DAYS = 53215.0, 188.76
"""Where the NANOGrav paper's bins begin, and their width."""
TYPICAL_DENSITY = 6.9
"""In cm⁻³ at 1 AU. The NANOGrav paper's selection starts from it."""
STEEP_POWER = 4.39
UNKNOWN_WIND = "The file does not say what solar wind was removed from its residuals"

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


def density_quantity(pulsar: Pulsar) -> Quantity:
    return N_EARTH if pulsar.wind_is_known else N_EXCESS


def is_wind_parameter(name: str) -> bool:
    return name.startswith((N_EARTH.key, N_439.key))


class SolarWind(parts.Part):
    """n_earth (r/AU)⁻², one density or one to a bin, and perhaps a term in r^−4.39."""

    edges: tuple[float, ...] | None = parts.edges(None, "Bin edges (MJD)", "In place of a width.")
    bin_days: float | None = parts.number(
        None, "Bin width (days)", "Bins count from MJD 53215, so that pulsars share them.", 1, 1e5
    )
    priors: Mapping[str, Prior] = field(default_factory=dict)

    @classmethod
    def read(cls, table: TomlTable) -> SolarWind:
        table.allow(*cls.settings(), N_EARTH.key, N_439.key)
        if "edges" in table and "bin_days" in table:
            raise InputError("[solar_wind] gives both edges and bin_days; remove one of them.")
        return replace(super().read(table), priors=read_priors(table, (N_EARTH, N_439)))

    def table(self) -> dict[str, Any]:
        return super().table() | prior_entries(self.priors)

    @property
    def is_binned(self) -> bool:
        return self.edges is not None or self.bin_days is not None

    @property
    def has_steep_term(self) -> bool:
        return N_439.key in self.priors

    @property
    def fixed_density(self) -> float | None:
        """In cm⁻³, if its table fixes it."""
        prior = self.priors.get(N_EARTH.key, N_EARTH.default)
        return None if prior.is_free else prior.low

    def stating_prior(self, usual: Quantity) -> SolarWind:
        """With the default prior of `usual` written out, unless it has its own."""
        return replace(self, priors={N_EARTH.key: usual.default, **self.priors})

    def bins(self, pulsar: Pulsar) -> Ints:
        """The number of each TOA's bin."""
        mjd = pulsar.toas / DAY
        if self.bin_days is not None:
            return np.floor((mjd - ORIGIN_MJD) / self.bin_days).astype(np.intp)
        if self.edges is None:
            return np.zeros(pulsar.n_toas, dtype=np.intp)
        if mjd.min() < self.edges[0] or mjd.max() >= self.edges[-1]:
            raise InputError(
                f"[solar_wind] edges cover MJD {self.edges[0]:g} to {self.edges[-1]:g}, but the "
                f"TOAs of {pulsar.name} run from {mjd.min():.2f} to {mjd.max():.2f}."
            )
        return np.searchsorted(self.edges, mjd, side="right") - 1

    def bin_mjd(self, number: int) -> tuple[float, float]:
        if self.edges is not None:
            return self.edges[number], self.edges[number + 1]
        assert self.bin_days is not None
        start = ORIGIN_MJD + number * self.bin_days
        return start, start + self.bin_days


class SolarWindDelay:
    """The wind on one pulsar's TOAs, in µs: `templates @ densities(values)`.

    Its parameters carry no pulsar name, because pulsars share the Sun.
    """

    name = "solar_wind"

    def __init__(self, spec: SolarWind, pulsar: Pulsar, parameters: ParameterList) -> None:
        delay, density = solar_wind_delay(pulsar) / MICROSECOND, density_quantity(pulsar)
        bins, self.column_of_toa = np.unique(spec.bins(pulsar), return_inverse=True)
        elements = bins.tolist() if spec.is_binned else [None]
        slots = [parameters.add(self.name, density, spec.priors, n, density.key) for n in elements]
        check_size(0, len(slots))
        self.templates = csr_array((delay, (np.arange(pulsar.n_toas), self.column_of_toa)))
        if spec.has_steep_term:
            slots.append(parameters.add(self.name, N_439, spec.priors, name=N_439.key))
            steep = solar_wind_delay(pulsar, STEEP_POWER)[:, None] / MICROSECOND
            self.templates = hstack([self.templates, csr_array(steep)], format="csr")
        self.slots: Ints = np.array(slots)
        self.is_logarithmic: Mask = np.arange(len(slots)) >= len(bins)

    def densities(self, values: Floats) -> Floats:
        densities = values[self.slots]
        densities[self.is_logarithmic] = 10 ** densities[self.is_logarithmic]
        return densities

    def delay(self, values: Floats) -> Floats:
        return self.templates @ self.densities(values)
