"""Par files: their noise values, and a timing model that PINT reads as tempo2 would."""

import math
import re
from dataclasses import dataclass

from ..errors import InputError
from ..units import YEAR
from .names import tidy_name, with_ascii_minus
from .tim import Toa

_NOISE = re.compile(r"TN\w+|(T2|DM)?(EFAC|EQUAD)|ECORR|RNAMP|RNIDX")
_SELECTING = re.compile(r"JUMP|FD\d*JUMP\w*")
_DMX_PART = re.compile(r"DMX(?:R1|R2|F1|F2|EP)?_(\d+)")
_WORDS = {"UNITS", "EPHEM", "CLK", "CLOCK", "BINARY", "ECL", "TIMEEPH", "T2CMETHOD"}
_BINARY_SPELLINGS = {"ELL1K": "ELL1k", "BT_PIECEWISE": "BT_piecewise"}
# They describe the last fit, and PINT's readers of some are fussy.
_UNUSED = {"EPHVER", "TRES", "NTOA", "CHI2", "CHI2R", "NITS", "MODE", "INFO", "START", "FINISH"}
_UNUSED |= {"TZRMJD", "TZRFRQ", "TZRSITE"}
_WHITE = {
    **dict.fromkeys(("EFAC", "T2EFAC", "TNEF"), "efac"),
    **dict.fromkeys(("EQUAD", "T2EQUAD"), "log10_t2equad"),
    **dict.fromkeys(("ECORR", "TNECORR"), "log10_ecorr"),
    "TNEQ": "log10_tnequad",
}
SPECTRAL_KEYWORDS = {
    "TNREDAMP": "red_noise_log10_A",
    "TNREDGAM": "red_noise_gamma",
    # PINT and tempo2 read this one in different units, so it keeps its own name.
    "TNDMAMP": "TNDMAmp",
    "TNDMGAM": "dm_gp_gamma",
    "TNCHROMAMP": "chrom_gp_log10_A",
    "TNCHROMGAM": "chrom_gp_gamma",
    "TNCHROMIDX": "chrom_gp_idx",
    "TNREDC": "red_components",
    "TNDMC": "dm_gp_components",
    "TNCHROMC": "chrom_components",
}
_RNAMP_UNIT = YEAR * 1e6 / (2 * math.pi * math.sqrt(3))


@dataclass(frozen=True)
class Selector:
    """A flag and its value, or with the flag "name" a part of the TOA's name."""

    flag: str
    value: str

    def selects(self, toa: Toa) -> bool:
        return self.value in toa.name if self.flag == "name" else self.pair in toa.flags

    def selects_in_any_case(self, toa: Toa) -> bool:
        wanted = (self.flag.lower(), self.value.lower())
        return any((key.lower(), value.lower()) == wanted for key, value in toa.flags)

    @property
    def pair(self) -> tuple[str, str]:
        return self.flag, self.value


@dataclass(frozen=True)
class TimingModel:
    """In `text`, the jump of `selectors[n]` acts on the TOAs that have the flag -s{n}."""

    text: str
    selectors: tuple[Selector, ...]
    notes: tuple[str, ...]


class Par:
    def __init__(self, text: str) -> None:
        rows = (line.partition("#")[0].split() for line in with_ascii_minus(text).splitlines())
        self.lines = [(row[0].upper(), row[1:]) for row in rows if row and row[0].upper() != "C"]
        self._first = {key: words[0] for key, words in reversed(self.lines) if words}

    def word(self, *keys: str) -> str:
        return next((self._first[key] for key in keys if key in self._first), "")

    def number(self, key: str) -> float | None:
        return _number(key, self._first[key]) if key in self._first else None

    @property
    def name(self) -> str:
        return tidy_name(self.word("PSRJ", "PSR", "PSRB"))

    @property
    def is_from_tempo2(self) -> bool:
        """tempo2 writes EPHVER 5, and in its tempo mode a lower number."""
        return "EPHVER" in self._first

    def timing_model(self) -> TimingModel:
        if not self.name or not self.word("F0", "P0"):
            raise InputError("This is not a whole par file: it lacks PSR or F0.")
        valued = {key for key, words in self.lines if words}
        windows = {part[1] for key, _ in self.lines if (part := _DMX_PART.fullmatch(key))}
        empty = {number for number in windows if f"DMX_{number}" not in valued}
        lines, selectors = [], []
        for key, words in self.lines:
            part = _DMX_PART.fullmatch(key)
            if key in _UNUSED or _NOISE.fullmatch(key) or (part and part[1] in empty):
                continue
            if key in _WORDS and words:
                words = [_BINARY_SPELLINGS.get(words[0].upper(), words[0].upper())]
            if _SELECTING.fullmatch(key) and len(words) > 2 and _is_flag(words[0]):
                flag = words[0][1:] if words[0][0] == "-" else "name"
                selectors.append(Selector(flag, words[1]))
                words = [f"-s{len(selectors) - 1}", "1", *words[2:]]
            lines.append(" ".join([key, *words]))
        notes = [f"{len(empty)} DMX windows have no value, and were left out."] * bool(empty)
        units = self.word("UNITS").upper()
        if not units and (self.number("EPHVER") or 0) >= 5:
            lines.append("UNITS TCB")
            notes.append("EPHVER 5 without UNITS means TCB; the model was converted to TDB.")
        elif units == "TCB":
            notes.append("The model was converted from TCB to TDB.")
        elif not units:
            notes.append("The par file states no UNITS, and was read as TDB.")
        return TimingModel("\n".join(lines) + "\n", tuple(selectors), tuple(notes))

    def noise(self) -> dict[str, float]:
        """Its noise keywords, under enterprise's names."""
        found: dict[str, float] = {}
        for key, words in self.lines:
            if key in _WHITE and len(words) > 2 and words[0].startswith("-"):
                value = _number(key, words[2])
                if _WHITE[key] in ("log10_t2equad", "log10_ecorr"):
                    value = math.log10(max(value, 1e-14)) - 6
                found[f"{words[1]}_{_WHITE[key]}"] = value
            elif key in SPECTRAL_KEYWORDS and words:
                found[SPECTRAL_KEYWORDS[key]] = _number(key, words[0])
            elif _NOISE.fullmatch(key) and words and not key.startswith("RN"):
                # No parameter has this name, so it will be listed as unused.
                found[" ".join([key, *words[:-1]])] = _number(key, words[-1])
        amplitude, index = self.number("RNAMP"), self.number("RNIDX")
        if amplitude and amplitude > 0 and index is not None:
            found.setdefault("red_noise_log10_A", math.log10(amplitude / _RNAMP_UNIT))
            found.setdefault("red_noise_gamma", -index)
        prefix = f"{self.name}_" if self.name else ""
        return {prefix + name: value for name, value in found.items()}


def _is_flag(word: str) -> bool:
    return word.startswith("-") or word.upper() == "NAME"


def _number(key: str, text: str) -> float:
    try:
        value = float(text.upper().replace("D", "E"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{key} is '{text[:40]}', which is not a finite number.")
    return value
