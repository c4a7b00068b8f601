"""The pulsar record."""

import copy
import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..units import DAY, MAX_COLUMNS, MAX_TOAS, Floats, Ints, Mask
from .flag_table import FlagTable

PLANETS = ("mercury", "venus", "earth", "mars", "jupiter", "saturn", "uranus", "neptune", "pluto")
"""In the order of enterprise's `planetssb`."""
BODIES = (*PLANETS, "sun")


@dataclass(frozen=True)
class DmxWindow:
    """A fitted DM offset in pc cm⁻³, for TOAs whose site MJD lies in [start, end]."""

    start: float
    end: float
    value: float
    error: float = 0.0


def dmx_windows(entries: Iterable[Mapping[str, Any]]) -> tuple[DmxWindow, ...]:
    """From entries as enterprise stores them. Those without a value are left out."""
    windows = (
        DmxWindow(*(float(entry.get(key) or 0) for key in ("DMXR1", "DMXR2", "DMX", "DMXerr")))
        for entry in entries
        if entry.get("DMX") is not None
    )
    return tuple(sorted((w for w in windows if np.isfinite(w.value)), key=lambda w: w.start))


@dataclass(frozen=True)
class ParSource:
    """The par file that gave the residuals, how many TOAs were read, and the ephemeris used.

    `doubled` has the flags and values, such as "-group UWL_sbD", that a TOA's line gives twice.
    """

    text: str
    n_toas: int
    ephemeris: str = ""
    doubled: tuple[str, ...] = ()


@dataclass(frozen=True)
class Provenance:
    """What was done in reading the data, who took them, and the flag that names the backends.

    `source` is how a command names these data: a file's name and any options. `wind_is_known`
    says that no solar wind was removed from the residuals, other than the pulsar's `applied_wind`.
    """

    notes: tuple[str, ...] = ()
    collaborations: tuple[str, ...] = ()
    backend_flag: str = ""
    source: tuple[str, ...] = ()
    wind_is_known: bool = False
    par: ParSource | None = None


@dataclass(frozen=True, eq=False)
class InjectedSignal:
    """A simulated delay in seconds per TOA, which scales as (1400 MHz / ν)^index."""

    name: str
    index: float
    delay: Floats


@dataclass(frozen=True, eq=False)
class Truth:
    """What went into a simulated pulsar."""

    story: str
    model_text: str
    parameters: Mapping[str, float]
    signals: tuple[InjectedSignal, ...]


_ROWS = (
    "toas",
    "site_toas",
    "residuals",
    "errors",
    "radio_mhz",
    "backends",
    "design",
    "earth",
    "sun",
    "direction",
)


@dataclass(frozen=True, eq=False)
class Pulsar:
    """Timing residuals with their linearised timing model.

    Rows are put in one canonical order, by backend and then time, so the order that they came in
    never matters.

    Attributes:
        toas, site_toas: barycentric and observatory arrival times, in seconds since MJD 0.
        residuals, errors: in seconds.
        radio_mhz: barycentric radio frequencies.
        design: the timing model's design matrix, with `design_names` if the file has them.
        earth, sun: barycentric equatorial positions in light-seconds, NaN where unknown.
        direction: equatorial unit vector to the pulsar at each TOA.
        dmx: the DMX delays that have already been removed from the residuals.
        noise: the noise dictionary that came with the data.
        applied_wind: the solar-wind delay in seconds that has already been removed, if known.
        flags: by name without its dash, each TOA's text, which is empty where it lacks the flag.
        planets: like `earth`, the positions of those other `PLANETS` that are known.
        velocities: of those `BODIES` for which they are known, in light-seconds per second.
    """

    name: str
    toas: Floats
    site_toas: Floats
    residuals: Floats
    errors: Floats
    radio_mhz: Floats
    backends: NDArray[np.str_]
    design: Floats
    earth: Floats
    sun: Floats
    direction: Floats
    design_names: tuple[str, ...] = ()
    dmx: tuple[DmxWindow, ...] = ()
    noise: Mapping[str, float] = field(default_factory=dict)
    truth: Truth | None = None
    applied_wind: Floats | None = None
    flags: Mapping[str, np.ndarray] = field(default_factory=dict)
    planets: Mapping[str, Floats] = field(default_factory=dict)
    velocities: Mapping[str, Floats] = field(default_factory=dict)
    provenance: Provenance = Provenance()

    def __post_init__(self) -> None:
        check_size(len(self.toas), self.design.shape[1])
        object.__setattr__(self, "flags", FlagTable.of(self.flags))
        if self.truth is not None:
            # No par file describes simulated residuals.
            object.__setattr__(self, "provenance", replace(self.provenance, par=None))
        self._check_shapes()
        self._check_values()
        order = np.lexsort((self.residuals, self.errors, self.radio_mhz, self.toas, self.backends))
        for name, value in self.rows(order).items():
            object.__setattr__(self, name, value)

    def rows(self, chosen: Ints) -> dict[str, Any]:
        """The fields that have a row for each TOA, reduced to the chosen rows."""
        names = _ROWS if self.applied_wind is None else (*_ROWS, "applied_wind")
        fields: dict[str, Any] = {n: np.ascontiguousarray(getattr(self, n)[chosen]) for n in names}
        fields["flags"] = FlagTable.of(self.flags).rows(chosen)
        fields["planets"] = _known(self.planets, chosen)
        fields["velocities"] = _known(self.velocities, chosen)
        if self.truth is not None:
            signals = tuple(replace(s, delay=s.delay[chosen]) for s in self.truth.signals)
            fields["truth"] = replace(self.truth, signals=signals)
        return fields

    def _check_shapes(self) -> None:
        columns = [getattr(self, name) for name in _ROWS]
        columns += [*self.planets.values(), *self.velocities.values()]
        columns += FlagTable.of(self.flags).columns.values()
        if any(len(column) != len(self.toas) for column in columns):
            raise InputError("The columns are of different lengths.")
        for name in self.planets:
            if name not in PLANETS or name == "earth":
                raise InputError(f"'{name}' is not one of the other planets.")
        for name in self.velocities.keys() - BODIES:
            raise InputError(f"'{name}' is neither a planet nor the Sun.")

    def _check_values(self) -> None:
        faults = {
            "an arrival time that is not a number": ~np.isfinite(self.toas + self.site_toas),
            "an arrival time before MJD 30000; times must be in seconds": self.toas < 3e4 * DAY,
            "a residual that is not a number": ~np.isfinite(self.residuals),
            "an uncertainty that is not a positive number": ~_positive(self.errors),
            "a radio frequency that is not a positive, finite number": ~_positive(self.radio_mhz),
            "a design-matrix entry that is not a number": ~np.isfinite(self.design).all(axis=1),
        }
        for fault, rows in faults.items():
            if rows.any():
                raise InputError(
                    f"{rows.sum()} of {len(rows)} TOAs have {fault} "
                    f"(the first is row {rows.argmax() + 1})."
                )
        if len(self.toas) < 2 or self.span == 0:
            raise InputError("A pulsar needs TOAs at two or more times.")

    def sourced(self, *source: str) -> Pulsar:
        return self.with_provenance(source=source)

    def with_provenance(self, **changes: Any) -> Pulsar:
        other = copy.copy(self)
        object.__setattr__(other, "provenance", replace(self.provenance, **changes))
        return other

    @property
    def wind_is_known(self) -> bool:
        """If not, a solar-wind density is an excess over one that the file does not state."""
        return self.provenance.wind_is_known

    def __repr__(self) -> str:
        return f"<Pulsar {self.name}: {self.n_toas} TOAs>"

    @property
    def n_toas(self) -> int:
        return len(self.toas)

    @property
    def span(self) -> float:
        """Seconds from the first TOA to the last."""
        return float(np.ptp(self.toas))

    @cached_property
    def backend_names(self) -> tuple[str, ...]:
        return tuple(np.unique(self.backends).tolist())

    @cached_property
    def backend_bounds(self) -> Ints:
        """Backend b holds rows `backend_bounds[b]` to `backend_bounds[b + 1]`."""
        return np.append(np.searchsorted(self.backends, self.backend_names), self.n_toas)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all but the provenance, flags, planets and velocities. Runs go by it."""
        labels = (self.name, self.design_names, self.dmx, dict(self.noise), self.backends.tolist())
        digest = hashlib.sha256(repr(labels).encode())
        for name in _ROWS:
            if name != "backends":
                digest.update(getattr(self, name))
        if self.applied_wind is not None:
            digest.update(self.applied_wind)
        if self.truth is not None:
            digest.update(repr((self.truth.story, dict(self.truth.parameters))).encode())
        return digest.hexdigest()[:24]

    @cached_property
    def full_fingerprint(self) -> str:
        """The fingerprint, followed by a digest of any flags, planets and velocities."""
        if not (self.flags or self.planets or self.velocities):
            return self.fingerprint
        digest = hashlib.sha256(repr((list(self.planets), list(self.velocities))).encode())
        for vectors in (*self.planets.values(), *self.velocities.values()):
            digest.update(vectors)
        for part in FlagTable.of(self.flags).digested():
            digest.update(part)
        return f"{self.fingerprint}-{digest.hexdigest()[:16]}"

    def in_window(self, window: DmxWindow) -> Mask:
        mjd = self.site_toas / DAY
        return (mjd >= window.start) & (mjd <= window.end)


def check_size(n_toas: int, n_columns: int) -> None:
    if n_toas > MAX_TOAS:
        raise InputError(f"There are {n_toas:,} TOAs or more; the limit is {MAX_TOAS:,}.")
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"This needs {n_columns:,} basis columns; the limit is {MAX_COLUMNS:,}. "
            "Use wider time steps or fewer modes."
        )


def _known(vectors: Mapping[str, Floats], chosen: Ints) -> dict[str, Floats]:
    """The chosen rows of the bodies that have a number in any of them."""
    rows = ((body, vectors[body][chosen]) for body in BODIES if body in vectors)
    return {body: np.ascontiguousarray(xyz, float) for body, xyz in rows if not np.isnan(xyz).all()}


def state_fields(states: Mapping[str, Floats]) -> dict[str, Any]:
    """A pulsar's fields, from a position and a velocity (TOAs × 6) for each of the `BODIES`."""
    positions = {body: state[:, :3] for body, state in states.items()}
    return {
        "earth": positions.pop("earth"),
        "sun": positions.pop("sun"),
        "planets": positions,
        "velocities": {body: state[:, 3:] for body, state in states.items()},
    }


def _positive(values: Floats) -> Mask:
    return np.isfinite(values) & (values > 0)
