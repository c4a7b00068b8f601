"""Events as a par file's timing keywords have them. `par_delays` writes what this reads."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..data.partim.par import Par, number
from ..errors import InputError
from ..units import DAY, DISPERSION, REFERENCE_MHZ, YEAR

YEAR_DAYS = YEAR / DAY
PINT_ONSET_DAYS = 1e-3


class ParEvent(NamedTuple):
    """Its table for a model file, and its parameters' values by key."""

    table: dict[str, Any]
    values: dict[str, float]


def dm_like_unit(index: float) -> float:
    """The delay in seconds at 1400 MHz of one unit of DM, or of PINT's chromatic measure."""
    return DISPERSION / REFERENCE_MHZ**index


def dip_excess(tau: float, onset: float) -> float:
    """PINT smooths a dip's onset over `onset` days, and scales it up by this to keep its depth."""
    return (tau / onset) ** (onset / tau) * (tau / (tau - onset)) ** (1 - onset / tau)


def read_transients(lines: Par, whole: Par) -> list[ParEvent]:
    """The dips and Gaussian events among some `lines` of the `whole` file."""
    found = (*_pint_dips(lines, whole), *_pint_gaussians(lines, whole), *_tempo2_events(lines))
    return [event for event in found if event]


def read_others(lines: Par, whole: Par) -> list[ParEvent]:
    """Annual terms and steps. Only in an export's blocks do their keywords stand for those."""
    return [event for event in (*_annual_terms(lines, whole), *_steps(lines, whole)) if event]


def _signed(kind: str, height: float, index: float, **values: float) -> ParEvent | None:
    if not height:
        return None
    table = {"kind": kind, "index": index + 0.0, "sign": 1 if height > 0 else -1}
    return ParEvent(table, {"log10_Amp": math.log10(abs(height)), **values})


def _positive(lines: Par, key: str, by: str) -> float:
    if (value := lines.required(key, by)) <= 0:
        raise InputError(f"{key} must be positive.")
    return value


def _reference_ratio(whole: Par, key: str) -> float:
    return REFERENCE_MHZ / _positive(whole, key, key) if key in whole.last else 1


def _pint_dips(lines: Par, whole: Par) -> Iterator[ParEvent | None]:
    for key in lines.among("EXPDIPAMP_#"):
        t0, power = (lines.required(key.replace("AMP", part), key) for part in ("EP", "IDX"))
        tau = _positive(lines, key.replace("AMP", "TAU"), key)
        if not 0 < (onset := whole.number("EXPDIPEPS") or PINT_ONSET_DAYS) < tau:
            raise InputError("EXPDIPEPS must be positive, and shorter than every EXPDIPTAU.")
        scale = dip_excess(tau, onset) * _reference_ratio(whole, "EXPDIPFREF") ** power
        height = -lines.required(key, key) * scale
        yield _signed("dip", height, -power, t0=t0, log10_tau=math.log10(tau))


def _pint_gaussians(lines: Par, whole: Par) -> Iterator[ParEvent | None]:
    for key in lines.among("CHROMGAUSS_LOGAMP_#"):
        size, epoch, width, index, sign = (
            lines.required(key.replace("LOGAMP", part), key)
            for part in ("LOGAMP", "EPOCH", "LOGSIG", "CHROMIDX", "SIGN")
        )
        height = sign * 10**size * _reference_ratio(whole, "CHROMGAUSS_FREF") ** -index
        yield _signed("gaussian", height, index, epoch=epoch, log10_sigma=width)


def _tempo2_events(lines: Par) -> Iterator[ParEvent | None]:
    for key in lines.among("EXPPH_#"):
        t0, power = lines.required(key.replace("PH", "EP"), key), key.replace("PH", "INDEX")
        tau = math.log10(_positive(lines, key.replace("PH", "TAU"), key))
        index = -lines.required(power, key) if power in lines.last else 2
        yield _signed("dip", -lines.required(key, key), index, t0=t0, log10_tau=tau)
    for key in lines.among("GAUSAMP_#"):
        epoch = lines.required(key.replace("AMP", "EP"), key)
        width = math.log10(_positive(lines, key.replace("AMP", "SIG"), key))
        index = -(lines.number(key.replace("AMP", "INDEX")) or 0)
        yield _signed("gaussian", -lines.required(key, key), index, epoch=epoch, log10_sigma=width)


def _annual(sine: float, cosine: float, epoch: float, index: float) -> ParEvent | None:
    if not (height := math.hypot(sine, cosine)):
        return None
    phase = (math.atan2(cosine, sine) - math.tau * epoch / YEAR_DAYS) % math.tau
    values = {"log10_Amp": math.log10(height), "phase": phase}
    return ParEvent({"kind": "annual", "index": index}, values)


def _check_annual(key: str, turns_per_day: float) -> None:
    if not math.isclose(turns_per_day * YEAR_DAYS, 1, rel_tol=1e-9):
        raise InputError(f"{key} is no longer once a year, as an annual term's must be.")


def _annual_terms(lines: Par, whole: Par) -> Iterator[ParEvent | None]:
    for key in lines.among("WXFREQ_# DMWXFREQ_# CMWXFREQ_#"):
        stem = key.partition("FREQ")[0]
        _check_annual(key, lines.required(key, key))
        index = whole.required("TNCHROMIDX", key) if stem == "CMWX" else 2 * (stem == "DMWX")
        unit = 1 if stem == "WX" else dm_like_unit(index)
        sine, cosine = (lines.required(key.replace("FREQ", p), key) for p in ("SIN", "COS"))
        yield _annual(sine * unit, cosine * unit, lines.required(f"{stem}EPOCH", key), index)
    if lines.among("DM_S1YR DM_C1YR"):
        sine, cosine = ((lines.number(k) or 0) * dm_like_unit(2) for k in ("DM_S1YR", "DM_C1YR"))
        epoch = whole.number("DMEPOCH") or whole.required("PEPOCH", "DM_S1YR")
        yield _annual(sine, cosine, epoch, 2)
    for sine, cosine, *_ in lines.rows("WAVE1", 2):
        _check_annual("WAVE_OM", lines.required("WAVE_OM", "WAVE1") / math.tau)
        yield _annual(-sine, -cosine, lines.required("WAVEEPOCH", "WAVE1"), 0)


def _steps(lines: Par, whole: Par) -> Iterator[ParEvent | None]:
    for key in lines.among("DMX_# CMX_# CHROMX_#"):
        index = 2 if key.startswith("DMX") else whole.required("TNCHROMIDX", key)
        unit = 1 if key.startswith("CHROMX") else dm_like_unit(index)
        t0 = lines.required(key.replace("_", "R1_"), key)
        yield _signed("step", lines.required(key, key) * unit, index, t0=t0)
    for words in (words for key, words in lines.lines if key == "JUMP"):
        if len(words) < 4 or words[0].upper() != "MJD":
            raise InputError(f"'JUMP {' '.join(words)}' is no step. Move it above the noise model.")
        yield _signed("step", -number("JUMP", words[3]), 0, t0=number("JUMP", words[1]))
