"""The solar wind in a par file: its mean, its bins, and PINT's kernels for its changes."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from ..data.flags import WIND_COLUMNS
from ..data.partim.par import Par
from ..data.partim.pint_model import wind_geometry
from ..data.partim.translation import translate
from ..errors import InputError, suggest
from ..model.bases import GridBasis
from ..model.kernels import PERIOD, PERIOD_UNIT, SIGMA, NodeKernel
from ..model.processes import PulsarProcess
from ..model.profiles import SOLAR
from ..model.registry import KERNELS
from ..model.wind import STEEP_POWER, SolarWindDelay
from ..units import DISPERSION, YEAR
from .par_delays import shared_onset, window_lines
from .par_draft import Draft, NoKeywordError, line

WIND_SCALE = 4148.808 / DISPERSION
"""A timing package's density over ours, which has the physical dispersion constant."""
WIND_KEYWORDS = "NE_SW NE_SW# NE_SW_* SWEPOCH SWM SWP SWX* IPM"
_KERNELS = {"RIDGE": "ridge", "SQEXP": "se", "MATERN": "matern", "QUASI_PERIODIC": "qp"}
_KEYWORDS = {
    SIGMA.key: "TDSWLOGSIG",
    "log10_ell": "TDSWLOGELL",
    "log10_gam_p": "TDSWLOGGAMP",
    PERIOD.key: "TDSWLOGP",
}
_SHIFTS = {SIGMA.key: math.log10(WIND_SCALE), PERIOD.key: math.log10(PERIOD_UNIT / YEAR)}
"""PINT's value less ours."""
_PINT_REGULARISER, _PINT_STEP_DAYS, _PINT_NU = 50000.0, 30.0, 1.5
_ALL_TIME = (10000.0, 99999.0)


def write_wind(draft: Draft) -> None:
    if (wind := draft.bound.solar_wind) is None:
        return
    pulsar, timing = draft.bound.pulsar, draft.timing
    is_constant = len(wind.slots) == 1
    title = "the solar wind" if is_constant else "the solar wind's bins or r^-4.39 term"
    if not (pulsar.wind_is_known or timing.rows):
        title = "the solar wind, which is an excess over the par file's unknown NE_SW"
    with draft.writing(title, wind.slots):
        densities = (wind.densities(draft.values) * WIND_SCALE).tolist()
        if not (pulsar.wind_is_known or timing.rows):
            raise NoKeywordError
        if timing.par.word("EPHVER") in ("2", "TEMPO1"):
            raise NoKeywordError("With that EPHVER, tempo2 has a wind of its own.")
        if not is_constant:
            _write_windows(draft, wind, densities)
        if pulsar.wind_is_known:
            _replace_wind(draft, wind, densities[0] if is_constant else 0.0)
        elif is_constant:
            _add_excess(draft, densities[0])


def _replace_wind(draft: Draft, wind: SolarWindDelay, density: float) -> None:
    pulsar, timing = draft.bound.pulsar, draft.timing
    # A wind of zero was not added back, so its column stayed among those that are fitted.
    has_column = any(name.startswith(WIND_COLUMNS) for name in pulsar.design_names)
    flag = ["1"] if has_column and pulsar.applied_wind is None else []
    timing.drop(WIND_KEYWORDS)
    if len(wind.slots) == 1:
        name = draft.bound.parameters[wind.slots[0]].name
        draft.add({"name": name}, line("NE_SW", density, *flag))
    else:
        timing.put("NE_SW", "0", *flag)


def _add_excess(draft: Draft, excess: float) -> None:
    require_plain_wind(draft)
    removed, is_fitted = draft.timing.par.number("NE_SW") or 0, draft.timing.par.is_fitted("NE_SW")
    draft.timing.put("NE_SW", f"{removed + excess:.14g}", str(int(is_fitted)))
    draft.notes.append(f"NE_SW is the par file's {removed:g} plus the fitted excess.")


def require_plain_wind(draft: Draft) -> None:
    """One that falls as r⁻². PINT needs its line for the wind's geometry, even at zero."""
    par = draft.timing.par
    if (par.number("SWM") and par.number("SWP") != 2) or par.number("IPM") == 0:
        raise NoKeywordError("The timing model's wind has another shape.")
    if draft.timing.rows and not draft.keys("NE_SW"):
        draft.timing.put("NE_SW", "0")


def _write_windows(draft: Draft, wind: SolarWindDelay, densities: list[float]) -> None:
    """SWX is zero at opposition, so a DMX window supplies the rest."""
    if not draft.is_for_pint or not draft.timing.rows:
        raise NoKeywordError("They need PINT's SWX, and the timing model's position.")
    pulsar, spec = draft.bound.pulsar, draft.bound.model.solar_wind
    assert spec is not None
    starts = [spec.bin_mjd(n)[0] for n in np.unique(spec.bins(pulsar))[1:]]
    edges = [_ALL_TIME[0], *(shared_onset(draft, start) for start in starts), _ALL_TIME[1]]
    windows = [(limits, 2.0) for limits in pairwise(edges)]
    windows += [(_ALL_TIME, STEEP_POWER)] if spec.has_steep_term else []
    try:
        geometry = wind_geometry(translate(draft.timing.par), {power for _, power in windows})
    except InputError as error:
        raise NoKeywordError(str(error)) from error
    first = 1 if pulsar.wind_is_known else draft.next_number("SWXDM_#")
    for n, (slot, density, (limits, power)) in enumerate(
        zip(wind.slots, densities, windows, strict=True), first
    ):
        conjunction, opposition = geometry[power]
        unit = conjunction - opposition
        numbers = {"DM": density * unit, "P": power, "R1": limits[0], "R2": limits[1]}
        lines = [line(f"SWX{key}_{n:04d}", float(value)) for key, value in numbers.items()]
        name = draft.bound.parameters[slot].name
        tag = {"name": name, "swxdm_of_unit_density": unit * WIND_SCALE}
        draft.add(tag, *lines, *window_lines(draft, "DMX", density * opposition, limits))


def wind_kernel_lines(draft: Draft, process: PulsarProcess, tag: dict[str, Any]) -> list[str]:
    """PINT's time-domain process. What it cannot hold of the kernel is added to `tag`."""
    kernel, basis = process.kernel, process.spec.basis
    names = (name for name, kind in _KERNELS.items() if type(kernel) is KERNELS.get(kind))
    if (name := next(names, None)) is None:
        raise NoKeywordError
    assert isinstance(kernel, NodeKernel)
    assert isinstance(basis, GridBasis)
    require_plain_wind(draft)
    lines = [line("TDSWKERNEL", name), line("TDSWDT", basis.dt)]
    for quantity, value in zip(kernel.quantities, draft.values[process.slots], strict=True):
        lines.append(line(_KEYWORDS[quantity.key], value + _SHIFTS.get(quantity.key, 0)))
    if (nu := kernel.table().get("nu")) is not None:
        lines.append(line("TDSWNU", nu))
    if kernel.regulariser != _PINT_REGULARISER and not kernel.is_diagonal:
        tag["regulariser"] = kernel.regulariser
        draft.notes.append(
            f"{process.name} was fitted with regulariser = {kernel.regulariser:g}, for which there "
            f"is no keyword. PINT's is {_PINT_REGULARISER:g}."
        )
    return lines


def read_wind_kernel(par: Par) -> tuple[dict[str, Any], dict[str, float]]:
    """The table of PINT's time-domain process, and its values."""
    if (kind := _KERNELS.get(name := par.word("TDSWKERNEL") or "RIDGE")) is None:
        raise InputError(f"TDSWKERNEL {name[:40]} is not known. {suggest(name, _KERNELS)}")
    known = {*_KEYWORDS.values(), "TDSWKERNEL", "TDSWDT", "TDSWNU", "TDSWINTERP_KIND"}
    others = [key for key in par.among("TDSW*") if key not in known]
    if others or par.word("TDSWINTERP_KIND") not in ("", "LINEAR", "SLINEAR"):
        key = others[0] if others else "TDSWINTERP_KIND"
        raise InputError(f"{key}: the wind's nodes must be TDSWDT apart, with straight lines.")
    kernel = KERNELS[kind]
    table = {"kind": kind, "index": SOLAR.entry, "dt": par.number("TDSWDT") or _PINT_STEP_DAYS}
    table["regulariser"] = _PINT_REGULARISER
    if "nu" in kernel.settings():
        table["nu"] = par.number("TDSWNU") or _PINT_NU
    keys = [quantity.key for quantity in kernel.quantities]
    by = f"TDSWKERNEL {name}"
    return table, {key: par.required(_KEYWORDS[key], by) - _SHIFTS.get(key, 0) for key in keys}
