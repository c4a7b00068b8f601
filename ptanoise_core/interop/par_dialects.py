"""One program's timing model for the other. What cannot be carried over is named."""

import re

from ..data.partim import keywords
from ..data.partim.jumps import Jump, read_jumps
from ..data.partim.keywords import PAR_KEYWORDS, Use, handling_of, is_among
from ..data.partim.par import Par, ParValue, read_rows
from ..data.partim.pint_model import pint_text
from ..data.partim.translation import translate
from ..data.pulsar import Pulsar
from .par_draft import TimingLines, line
from .par_selectors import Selector, SiteToas

_UNCHANGED = "START FINISH TZRMJD TZRFRQ TZRSITE TRACK"
_TRANSLATED = f"EPHVER TEMPO1 NOTRACK IPM DM_SERIES FDJUMP_SCALE CONSTRAIN {_UNCHANGED}"
_TEMPO2_FLAGS = ("addsat", "radd", "dm", "dmo")
_PINT_DEFAULTS = {"UNITS": "TDB", "NE_SW": "0", "PLANET_SHAPIRO": "N", "CORRECT_TROPOSPHERE": "N"}
_SHAPIRO = "PINT and tempo2 sum other harmonics of this Shapiro delay, so refit the orbit."


def for_tempo2(timing: TimingLines) -> tuple[TimingLines, list[str]]:
    """tempo2 reads the others' files, but has other defaults."""
    par = timing.par
    if par.is_from_tempo2:
        if "NE_SW" not in par.last:
            timing.put("NE_SW", "4")
        return timing, []
    for key, word in (_PINT_DEFAULTS | {"DM_SERIES": "TAYLOR"}).items():
        if key not in par.last:
            timing.put(key, word)
    if "STIG" in par.last:
        timing.put("STIG", *par.last["STIG"])
    # Both have CM, but in other units.
    foreign = [*_used_as(par, Use.PINT_ONLY), *par.among(keywords.CHROMATIC)]
    foreign = [key for key in foreign if not is_among(key, "ECL K96 PHOFF")]
    notes = _left_out(par, foreign, "tempo2")
    for key in foreign:
        timing.drop(key)
    return timing, notes + [_SHAPIRO] * _shapiro_differs(par, par.word("BINARY"))


def for_pint(
    timing: TimingLines, pulsar: Pulsar, is_complete: bool
) -> tuple[TimingLines, list[str]]:
    """`is_complete` says that the pulsar has every TOA of the tim file, with its flags."""
    par = timing.par
    notes: list[str] = []
    jumps = _Jumps(pulsar, read_jumps(par), is_complete)
    if par.is_from_tempo2:
        timing, notes = _from_tempo2(par, jumps)
    else:
        places = [n for n, row in enumerate(timing.rows) if is_among(row.key, keywords.JUMPS)]
        for place, jump in reversed(list(zip(places, jumps.jumps, strict=True))):
            timing.rows[place : place + 1] = read_rows("\n".join(jumps.lines(jump, jump.size)))
        _keep_last_lines(timing)
    if "NE_SW" not in timing.par.last and par.is_from_tempo2:
        timing.put("NE_SW", "0")
    if pulsar.flags and "" in pulsar.flags.get("pn", [""]):
        # tempo2 passes over TRACK -2 without pulse numbers, where PINT fails.
        timing.drop("TRACK")
    if flags := [f"-{flag}" for flag in _TEMPO2_FLAGS if flag in pulsar.flags]:
        notes.append(f"PINT does not apply the tim file's {', '.join(flags)}.")
    if par.is_fitted("START") or par.is_fitted("FINISH"):
        notes.append("PINT keeps the TOAs beyond START and FINISH, which the run left out.")
    return timing, notes + jumps.notes


def _keep_last_lines(timing: TimingLines) -> None:
    """PINT refuses a parameter that is given twice."""
    last = {row.key: n for n, row in enumerate(timing.rows)}
    timing.rows = [
        row
        for n, row in enumerate(timing.rows)
        if not row.key or last[row.key] == n or is_among(row.key, f"{keywords.JUMPS} DMJUMP")
    ]


def _from_tempo2(par: Par, jumps: _Jumps) -> tuple[TimingLines, list[str]]:
    model, lines = translate(par), []
    for row in read_rows(pint_text(model)):
        numbered = is_among(row.key, keywords.JUMPS) and re.fullmatch(r"-s(\d+)", row.words[0])
        if numbered:
            lines += jumps.lines(model.jumps[int(numbered[1])], ParValue.of(row.words[2:]))
        elif not is_among(row.key, _UNCHANGED):
            lines.append(row.text)
    lines += [line(key, *par.last[key]) for key in par.among(_UNCHANGED)]
    foreign = [key for key in _used_as(par, Use.OURS) if not is_among(key, _TRANSLATED)]
    notes = ["The timing model was converted from tempo2's conventions to PINT's, in TDB."]
    notes += _left_out(par, foreign + par.among("SATJUMP"), "PINT")
    timing = TimingLines("\n".join(lines))
    return timing, notes + [_SHAPIRO] * _shapiro_differs(par, timing.par.word("BINARY"))


def _used_as(par: Par, use: Use) -> list[str]:
    handled = ((key, handling_of(key, PAR_KEYWORDS)) for key in par.last)
    return [key for key, handling in handled if handling and handling.use is use]


def _left_out(par: Par, keys: list[str], program: str) -> list[str]:
    active = (key for key in keys if par.is_fitted(key) or par.word(key).strip("0."))
    stems = dict.fromkeys(re.sub(r"_?\d+$", "", key) for key in active)
    if not stems:
        return []
    return [
        f"The timing model's {', '.join(stems)} could not be carried over to {program}, whose "
        "residuals will therefore differ from those fitted."
    ]


def _shapiro_differs(par: Par, binary: str) -> bool:
    harmonics = par.number("NHARM") or par.number("NHARMS") or 0
    return binary == "ELL1H" and (harmonics < 7 if "H4" in par.last else "STIG" in par.last)


class _Jumps:
    """PINT sees only the last value of a repeated flag, so some jumps need other selectors."""

    def __init__(self, pulsar: Pulsar, jumps: tuple[Jump, ...], is_complete: bool) -> None:
        self.jumps, self.is_complete = jumps, is_complete
        self.meant, self.seen = SiteToas(pulsar, "tempo2"), SiteToas(pulsar, "pint")
        self.notes: list[str] = []
        self._used = {" ".join(jump.selector) for jump in jumps}

    def lines(self, jump: Jump, size: ParValue) -> list[str]:
        key, selectors = "JUMP" if jump.key == "SATJUMP" else jump.key, [" ".join(jump.selector)]
        if jump.selector[0].startswith("-"):
            selector = Selector(jump.selector[0], jump.selector[1])
            meant = self.meant.mask(selector)
            if not meant.any():
                # PINT cannot fit a jump without TOAs.
                size = size._replace(is_fitted=size.is_fitted and not self.is_complete)
            elif (meant != self.seen.mask(selector)).any():
                selectors = self._others(jump, selector) or selectors
        elif jump.selector[0] == "NAME" and jump.from_tempo2:
            self.notes.append(f"PINT takes {jump} for a TOA's whole name, not a part of it.")
        return [line(key, selector, *size.words) for selector in selectors]

    def _others(self, jump: Jump, selector: Selector) -> list[str]:
        found = self.seen.cover(self.meant.mask(selector), lambda s: str(s) not in self._used)
        if len(found) == 1 or (found and not jump.size.is_fitted):
            self._used |= set(map(str, found))
            self.notes.append(f"{jump} is now {' and '.join(map(str, found))}, which PINT can see.")
            return list(map(str, found))
        self.notes.append(
            f"PINT misses some TOAs of {jump}, since it sees only the last of a repeated flag. "
            "Give them a flag of their own."
        )
        return []
