"""tempo2's delays that PINT lacks, or defines in another way.

Each is a sum of terms, and each term is a value times a shape. The shape of a fitted term is its
column in the design matrix.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import eval_hermite

from ...errors import InputError
from ...units import DISPERSION, REFERENCE_MHZ, Floats
from .keywords import CHROMATIC, USE_FEATHER
from .par import Par

_YEAR_DAYS = 365.25
_MAX_SHAPELETS = 20
_LAST_CM = 9
_LARGEST_CM_SECONDS = 0.01


@dataclass(frozen=True, eq=False)
class Arrivals:
    """`mjd` and `radio_mhz` are barycentric. `flagged_dm` is what a TOA's flags add to the DM."""

    site_mjd: Floats
    mjd: Floats
    radio_mhz: Floats
    flagged_dm: Floats

    @property
    def unit_dm(self) -> Floats:
        return DISPERSION / self.radio_mhz**2

    @property
    def ratio(self) -> Floats:
        return self.radio_mhz / REFERENCE_MHZ


class Delay(NamedTuple):
    """`value` × `shape` is a delay in seconds."""

    name: str
    value: float
    is_fitted: bool
    shape: Floats


def path_terms(par: Par, at: Arrivals) -> list[Delay]:
    """Delays on the way from the pulsar, which must be removed before its orbit is computed."""
    return [
        Delay("-dm", 1, False, at.flagged_dm * at.unit_dm),
        *_dm_model(par, at),
        *_annual_dm(par, at),
        *_chromatic_series(par, at),
        *_chromatic_windows(par, at),
        *_shapelets(par, at, index=2),
    ]


def spin_terms(par: Par, at: Arrivals) -> list[Delay]:
    """Delays that tempo2 adds to the phase at the end."""
    return [*_shapelets(par, at, index=0), *_events(par, at), *_waves(par, at), *_ifunc(par, at)]


def total(terms: list[Delay], size: int) -> Floats:
    return sum((term.value * term.shape for term in terms), np.zeros(size))


def has_old_cm_units(par: Par) -> bool:
    """tempo2 changed CM from DM-like units to seconds, and a file does not say which it has.

    At an index of 4 the two differ by 10⁹, so the size tells.
    """
    return any(abs(par.number(key) or 0) > _LARGEST_CM_SECONDS for key in par.among(CHROMATIC))


def _term(par: Par, key: str, shape: Floats) -> Delay:
    return Delay(key, par.number(key) or 0, par.is_fitted(key), shape)


def _dm_years(par: Par, at: Arrivals, by: str) -> Floats:
    return (at.site_mjd - (par.number("DMEPOCH") or par.required("PEPOCH", by))) / _YEAR_DAYS


def _nodes(name: str, rows: list[list[float]], mjd: Floats) -> Iterator[tuple[str, float, Floats]]:
    """Straight lines between rows of MJD and value, held level beyond the first and last."""
    nodes = [row[0] for row in rows]
    if nodes != sorted(set(nodes)):
        raise InputError(f"The {name} lines must be in order of MJD, with no MJD twice.")
    for index, row in enumerate(rows):
        yield f"{name}{index + 1}", row[1], np.interp(mjd, nodes, np.arange(len(rows)) == index)


def _dm_model(par: Par, at: Arrivals) -> Iterator[Delay]:
    if "DMMODEL" not in par.last:
        return
    is_fitted = par.is_fitted("DMMODEL")
    if par.word("DMMODEL") != "DM":
        excess = par.required("DMMODEL", "DMOFF") - (par.number("DM") or 0)
        yield Delay("DMMODEL", excess, False, at.unit_dm)
    for name, value, shape in _nodes("DMOFF", par.rows("DMOFF _DM", 2), at.site_mjd):
        yield Delay(name, value, is_fitted, shape * at.unit_dm)
    # tempo2 fits an achromatic offset beside each DM offset, but never removes it. In
    # barycentric time, a slope in these repeats F0's column exactly, and is dropped.
    for name, _, shape in _nodes("CMOFF", par.rows("DMOFF _CM", 2), at.mjd):
        yield Delay(name, 0, is_fitted, shape)


def _annual_dm(par: Par, at: Arrivals) -> Iterator[Delay]:
    for key, wave in (("DM_S1YR", np.sin), ("DM_C1YR", np.cos)):
        if key in par.last:
            yield _term(par, key, wave(2 * np.pi * _dm_years(par, at, key)) * at.unit_dm)


def _chromatic_index(par: Par, by: str) -> float:
    if not (index := par.number("TNCHROMIDX")):
        raise InputError(f"tempo2 does not apply {by} without TNChromIdx. Add it, or remove {by}.")
    return index


def _chromatic_series(par: Par, at: Arrivals) -> Iterator[Delay]:
    for key in par.among(CHROMATIC) if par.is_from_tempo2 else ():
        if not (par.number(key) or par.is_fitted(key)):
            continue
        order, index = int(key[2:] or 0), _chromatic_index(par, key)
        if order > _LAST_CM:
            raise InputError(f"{key} is beyond tempo2's last term, CM{_LAST_CM}.")
        power = _dm_years(par, at, key) ** order
        if has_old_cm_units(par):
            term = _term(par, key, power * DISPERSION * at.radio_mhz**-index)
            # Those versions left the constant term out of the delay.
            yield term if order else term._replace(value=0)
        else:
            divisor = 1 if par.word("DM_SERIES").startswith("P") else math.factorial(order)
            yield _term(par, key, power / divisor * at.ratio**-index)


def _chromatic_windows(par: Par, at: Arrivals) -> Iterator[Delay]:
    for key in par.among("CHROMX_#"):
        start, end = (par.required(key.replace("_", edge), key) for edge in ("R1_", "R2_"))
        inside = (start < at.site_mjd) & (at.site_mjd < end)
        yield _term(par, key, inside * at.ratio ** -_chromatic_index(par, key))


def _shapelets(par: Par, at: Arrivals, index: int) -> Iterator[Delay]:
    """A line has the count, MJD, width in days and index, the coefficients, and a fit flag."""
    for event, (count, mjd, width, stated_index, *rest) in enumerate(
        par.rows("TNSHAPELETEVENT", 4), 1
    ):
        if stated_index not in (0, 2) or width <= 0 or count not in range(_MAX_SHAPELETS + 1):
            raise InputError(
                f"TNShapeletEvent needs up to {_MAX_SHAPELETS} terms, an MJD, a positive width, "
                "and an index of 0 or 2."
            )
        if stated_index != index:
            continue
        size, lag = int(count), (at.mjd - mjd) / width
        envelope = np.exp(-(lag**2) / 2) * (at.unit_dm if index else 1)
        for order, value in enumerate([*rest, *[0.0] * size][:size]):
            norm = math.sqrt(math.sqrt(2 * math.pi) * 2**order) * math.factorial(order)
            shape = eval_hermite(order, lag / math.sqrt(2)) / norm * envelope
            yield Delay(f"SHAPELET{event}_{order}", value, rest[size:][:1] == [1], shape)


def _events(par: Par, at: Arrivals) -> Iterator[Delay]:
    """Exponential and Gaussian events. A positive amplitude makes pulses early."""
    for key in par.among("EXPPH_# GAUSAMP_#"):
        stem, number = key[:3] if key.startswith("EXP") else "GAUS", key.partition("_")[2]
        names = [f"{stem}{part}_{number}" for part in ("EP", "TAU" if stem == "EXP" else "SIG")]
        names.append(f"{stem}INDEX_{number}")
        epoch, width = (par.required(name, key) for name in names[:2])
        if width <= 0:
            raise InputError(f"{names[1]} must be positive.")
        lag, index = (at.mjd - epoch) / width, par.number(names[2])
        if stem == "EXP":
            profile, slope = np.exp(-np.abs(lag)) * (lag > 0), np.ones_like(lag)
            index = -2 if index is None else index
        else:
            profile, slope = np.exp(-(lag**2) / 2), lag
        event = _term(par, key, -profile * at.ratio ** (index or 0))
        yield event
        # The other parameters are not linear, so each has a column and no delay of its own.
        factors = (slope / width, slope * lag / width, np.log(at.ratio))
        for name, factor in zip(names, factors, strict=True):
            yield Delay(name, 0, par.is_fitted(name), event.value * event.shape * factor)


def _waves(par: Par, at: Arrivals) -> Iterator[Delay]:
    for key in par.among("WAVE#"):
        if not (fundamental := par.required("WAVE_OM", key)):
            raise InputError("WAVE_OM is 0. Give the value that tempo2 writes after a fit.")
        epoch = par.number("WAVEEPOCH") or par.required("PEPOCH", key)
        angle = int(key[4:]) * fundamental * (at.mjd - epoch)
        sine, cosine, *_ = par.rows(key, 2)[-1]
        yield Delay(f"{key}_SIN", sine, par.is_fitted("WAVE_OM"), -np.sin(angle))
        yield Delay(f"{key}_COS", cosine, par.is_fitted("WAVE_OM"), -np.cos(angle))


def _ifunc(par: Par, at: Arrivals) -> Iterator[Delay]:
    if not (rows := par.rows("IFUNC#", 2)):
        return
    if par.required("SIFUNC", "IFUNC") != 2:
        raise InputError(f"Only SIFUNC 2, linear interpolation, is supported. {USE_FEATHER}")
    for name, value, shape in _nodes("IFUNC", rows, at.site_mjd):
        yield Delay(name, value, par.is_fitted("SIFUNC"), -shape)
