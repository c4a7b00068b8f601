"""From a par file to one that PINT reads as tempo2 reads the original."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...errors import InputError, suggest
from ..pulsar import check_size
from . import keywords
from .delays import Arrivals, has_old_cm_units, path_terms, spin_terms
from .jumps import Jump, read_jumps
from .keywords import PAR_KEYWORDS, USE_FEATHER, Handling, Use, handling_of, is_among
from .orbits import read_orbit
from .par import TEMPO2_CHROMATIC_INDEX, Par, ParValue

_SETTINGS = "EPHEM CLK UNITS ECL PLANET_SHAPIRO CORRECT_TROPOSPHERE SWM FDJUMPLOG"
_ELSEWHERE = f"PSR BINARY TIMEEPH T2CMETHOD DILATEFREQ {keywords.ORBITAL} {keywords.JUMPS}"
_REPEATABLE = f"{keywords.JUMPS} PSR DMOFF _DM _CM CONSTRAIN PHASE TNSHAPELETEVENT"
_BARE = f"{keywords.JUMPS} TEMPO1 NOTRACK {keywords.DMX_WINDOWS}"
_TEMPO2_DEFAULTS = {"UNITS": "TCB", "NE_SW": "4", "CLK": "TT(TAI)"}
_TEMPO2_DEFAULTS |= {"PLANET_SHAPIRO": "Y", "CORRECT_TROPOSPHERE": "Y"}
_TEMPO_MODE = {"UNITS": "TDB", "NE_SW": "9.961", "PLANET_SHAPIRO": "N", "CORRECT_TROPOSPHERE": "N"}
_LONGEST_SERIES = 100


@dataclass(frozen=True)
class TimingModel:
    """`text` is PINT's part, in which `jumps[n]` acts on the TOAs that have the flag -s{n}.

    `par` supplies the delays that PINT lacks, and `harmonics` is that of the orbit.
    """

    text: str
    par: Par
    jumps: tuple[Jump, ...]
    harmonics: int | None
    notes: tuple[str, ...]


def translate(par: Par) -> TimingModel:
    if not par.is_whole:
        raise InputError("This is not a whole par file: it lacks PSR or F0.")
    notes = [*_check_lines(par)]
    orbit, jumps = read_orbit(par), read_jumps(par)
    passed = [key for key in par.last if _is_for_pint(par, key)]
    settings = {key: par.word(key) for key in passed if is_among(key, _SETTINGS)}
    verbatim = [k for k in passed if k not in settings and handling_in(par, k).use is Use.PINT_ONLY]
    numbers = {k: ParValue.of(par.last[k]) for k in passed if k not in (*settings, *verbatim)}
    numbers |= orbit.parameters
    if par.is_from_tempo2:
        notes += _follow_tempo2(par, settings, numbers)
    notes += [*_read_settings(par, settings, numbers), *_number_windows(numbers)]
    _complete_series(par, numbers)
    notes += [*orbit.notes, *_check_added_delays(par)]
    lines = [f"PSR {par.name}"]
    if orbit.model:
        lines.append(f"BINARY {orbit.model}")
    lines += [f"{key} {word}" for key, word in settings.items()]
    lines += [" ".join([key, *_words(key, parameter)]) for key, parameter in numbers.items()]
    lines += [" ".join([key, *par.last[key]]) for key in verbatim]
    lines += [jump.line(f"-s{index}") for index, jump in enumerate(jumps)]
    return TimingModel("\n".join(lines) + "\n", par, jumps, orbit.harmonics, tuple(notes))


def handling_in(par: Par, key: str) -> Handling:
    """Refuses a keyword that is not known."""
    if is_among(key, keywords.SECOND_ORBIT):
        is_pints = "BINARY2" in par.last
        return Handling(Use.PINT_ONLY if is_pints else Use.REFUSED_UNLESS_ZERO, key, USE_FEATHER)
    if is_among(key, keywords.CHROMATIC) and not par.is_from_tempo2:
        return Handling(Use.PINT, key)
    if handling := handling_of(key, PAR_KEYWORDS):
        return handling
    hint = suggest(key, keywords.spellings(PAR_KEYWORDS))
    question = f"{hint} " if hint.endswith("?") else ""
    raise InputError(
        f"The par file {'fits' if par.is_fitted(key) else 'has'} {key[:40]}, which is not a known "
        f"keyword. {question}If it has no effect, put a # before it."
    )


def _is_for_pint(par: Par, key: str) -> bool:
    if key == "TNCHROMIDX":
        # PINT's chromatic delays take their index from this noise line.
        has_series = bool(par.among(keywords.CHROMATIC)) and not par.is_from_tempo2
        return has_series or bool(par.among("CMX_# CMWX*"))
    return handling_in(par, key).use in (Use.PINT, Use.PINT_ONLY) and not is_among(key, _ELSEWHERE)


def _words(key: str, parameter: ParValue) -> list[str]:
    is_constant = is_among(key, f"{keywords.EPOCHS} TNCHROMIDX")
    return [parameter.value] if is_constant else parameter.words


def _check_lines(par: Par) -> Iterator[str]:
    """Refuses every line that is neither applied nor known to change nothing."""
    foreign: dict[str, None] = {}
    overridden: dict[str, None] = {}
    for key, words in par.lines:
        handling = handling_in(par, key)
        if handling.use is Use.REFUSED_UNLESS_ZERO and words and _is_zero(ParValue.of(words)):
            continue
        if handling.use in (Use.REFUSED, Use.REFUSED_UNLESS_ZERO):
            raise InputError(
                f"{key} has an effect in tempo2 that is not supported. {handling.advice}"
            )
        if handling.use in (Use.INERT, Use.NOISE):
            continue
        if not words and not is_among(key, _BARE):
            raise InputError(f"{key} lacks its value.")
        if handling.use is Use.PINT_ONLY and par.is_from_tempo2:
            foreign[re.sub(r"_\d+$", "_", key)] = None
        if words and words != par.last[key] and not is_among(key, _REPEATABLE):
            overridden[key] = None
    if foreign:
        yield f"tempo2 does not know {', '.join(foreign)}, so PINT's meaning was applied."
    if modelled := {re.sub(r"_\d+$", "_", r.key): None for r in par.all_rows if r.is_modelled}:
        yield f"The exported {', '.join(modelled)} were left to the noise model."
    if overridden:
        yield f"The last of several lines counts for {', '.join(overridden)}, as in tempo2."
    if "TNCHROMAMP" in par.last and "TNCHROMIDX" not in par.last:
        yield f"TNChromAmp has no TNChromIdx, so tempo2's {TEMPO2_CHROMATIC_INDEX:g} was assumed."


def _is_zero(parameter: ParValue) -> bool:
    is_zero = re.fullmatch(r"[+-]?[0.]+([ED][+-]?\d+)?", parameter.value.upper())
    return bool(is_zero) and not parameter.is_fitted


def _follow_tempo2(par: Par, settings: dict[str, str], numbers: dict[str, ParValue]) -> list[str]:
    """Spells out tempo2's defaults, and its reading of switches."""
    version = {"TEMPO1": 2, "TEMPO2": 5}.get(par.word("EPHVER")) or par.number("EPHVER") or 5
    assumed = {key: word for key, word in _TEMPO2_DEFAULTS.items() if key not in par.last}
    assumed |= _TEMPO_MODE if version < 5 else {}
    for key, word in assumed.items():
        if key == "NE_SW":
            numbers[key] = ParValue(word, par.is_fitted(key))
        else:
            settings[key] = word
    for key in ("PLANET_SHAPIRO", "CORRECT_TROPOSPHERE"):
        settings[key] = "Y" if settings[key][0] in "1Y" else "N"
    if par.number("SWM"):
        raise InputError(
            f"SWM {par.word('SWM')}, tempo2's two-phase wind, is not supported. {USE_FEATHER}"
        )
    settings["CLK"] = _time_standard(settings["CLK"])
    if pair := [key for key in ("ELONG", "ELAT") if key in numbers]:
        settings.setdefault("ECL", "IERS2003" if version >= 5 else "IERS1992")
        is_fitted = any(numbers[key].is_fitted for key in pair)
        numbers |= {key: numbers[key]._replace(is_fitted=is_fitted) for key in pair}
    if "PEPOCH" in numbers:
        numbers.setdefault("POSEPOCH", numbers["PEPOCH"])
        numbers.setdefault("DMEPOCH", numbers["PEPOCH"])
    listed = ", ".join(f"{key} {word}" for key, word in assumed.items())
    if version < 5:
        return [f"EPHVER {par.word('EPHVER')} makes tempo2 imitate tempo, with {listed}."]
    return [f"tempo2's defaults were assumed: {listed}."] if assumed else []


def _time_standard(stated: str) -> str:
    if stated == "UTC(BIPM)":
        return "TT(TAI)"
    if not re.fullmatch(r"UNCORR|TT\((TAI|BIPM(\d{4})?)\)", stated):
        raise InputError(f"CLK {stated} is not supported. Use TT(TAI), or one like TT(BIPM2023).")
    return stated


def _read_settings(
    par: Par, settings: dict[str, str], numbers: dict[str, ParValue]
) -> Iterator[str]:
    if settings.get("UNITS") in ("TCB", "SI"):
        settings["UNITS"] = "TCB"
        yield "The model was converted from TCB to TDB."
    elif "UNITS" not in settings:
        yield "The par file states no UNITS, and was read as TDB."
    if par.word("T2CMETHOD") == "TEMPO":
        yield "The Earth's orientation follows IAU 2000, in place of T2CMETHOD TEMPO."
    if par.number("IPM") == 0:
        numbers.pop("NE_SW", None)
        yield "IPM 0 turns the solar wind off."
    elif "NE_SW" not in numbers and not par.among("SWX*"):
        yield "The par file is not tempo2's and has no NE_SW, so no solar wind was removed."
    if "FDJUMP_SCALE" in par.last:
        settings["FDJUMPLOG"] = "N" if par.word("FDJUMP_SCALE") == "LINEAR" else "Y"
    if not par.among("FDJUMP# FD#JUMP"):
        settings.pop("FDJUMPLOG", None)


def _number_windows(numbers: dict[str, ParValue]) -> Iterator[str]:
    """Gives DMX windows the four digits that PINT expects, and drops those without a value."""
    windows: dict[int, dict[str, ParValue]] = {}
    for key in [key for key in numbers if is_among(key, keywords.DMX_WINDOWS)]:
        stem, _, digits = key.partition("_")
        windows.setdefault(int(digits), {})[stem] = numbers.pop(key)
    valued = {index: parts for index, parts in windows.items() if "DMX" in parts}
    for index, parts in valued.items():
        if len(parts) < 3:
            raise InputError(f"DMX_{index:04d} needs DMXR1_{index:04d} and DMXR2_{index:04d}.")
        numbers |= {f"{stem}_{index:04d}": part for stem, part in parts.items()}
    if empty := len(windows) - len(valued):
        yield f"{empty} DMX windows have no value, and were left out."


def _complete_series(par: Par, numbers: dict[str, ParValue]) -> None:
    """PINT needs every lower term of a series, and takes DM's for a Taylor series."""
    for stem in ("F", "DM", "FD", "FB"):
        orders = {key: int(key[len(stem) :]) for key in numbers if is_among(key, f"{stem}#")}
        for key, order in orders.items():
            if order > _LONGEST_SERIES:
                raise InputError(f"{key} is beyond the last term, {stem}{_LONGEST_SERIES}.")
            if stem == "DM" and par.word("DM_SERIES").startswith("P"):
                numbers[key] = numbers[key].times(key, math.factorial(order))
        for order in range(1, max(orders.values(), default=0)):
            numbers.setdefault(f"{stem}{order}", ParValue("0"))


def _check_added_delays(par: Par) -> Iterator[str]:
    """Tries them on no TOAs, so that a faulty line is named before any work is done."""
    check_size(0, sum(handling_in(par, key).use is Use.OURS for key, _ in par.lines))
    nowhere = Arrivals(*np.empty((4, 0)))
    terms = [*path_terms(par, nowhere), *spin_terms(par, nowhere)]
    if "DMMODEL" in par.last and par.among("DMX_#"):
        raise InputError("tempo2 ignores DMX beside DMMODEL. Remove one or the other.")
    for words in (words for key, words in par.lines if key == "CONSTRAIN"):
        target = words[0].upper().partition("_")[0]
        owner = {"DMMODEL": "DMMODEL", "IFUNC": "SIFUNC"}.get(target)
        if owner is None or par.is_fitted(owner):
            raise InputError(
                f"CONSTRAIN {words[0]} is not supported, since the timing model has a flat prior. "
                "Remove it to leave those parameters free."
            )
    stems = {
        re.sub(r"[\d_]*(_SIN|_COS)?$", "", term.name): None for term in terms[1:] if term.value
    }
    if stems:
        yield f"The delays of {', '.join(stems)} were removed, so a noise model sees what is left."
    if par.is_from_tempo2 and has_old_cm_units(par):
        yield "CM is too large to be in seconds, so it was read in older tempo2's DM-like units."
    if par.among("DMOFF _DM _CM") and "DMMODEL" not in par.last:
        yield "DMOFF has no effect without DMMODEL, as in tempo2."
