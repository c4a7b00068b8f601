"""Par files: their lines as tempo2 understands them, and their noise values."""

import math
from decimal import Decimal
from typing import NamedTuple

from ...errors import InputError
from ...units import YEAR
from ..names import tidy_name, with_ascii_minus
from .keywords import ALIASES, PAR_KEYWORDS, Use, handling_of, is_among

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
TEMPO2_CHROMATIC_INDEX = 0.0
"""tempo2's TNChromIdx where the line is missing. PINT's is 4."""
_TEMPO1 = {"UNITS": "TDB", "PLANET_SHAPIRO": "N", "CORRECT_TROPOSPHERE": "N", "T2CMETHOD": "TEMPO"}


class ParValue(NamedTuple):
    """`value` and `error` stay text for their digits."""

    value: str
    is_fitted: bool = False
    error: str = ""

    @classmethod
    def of(cls, words: list[str]) -> ParValue:
        """A lone second word is the fit flag if it looks like one, and otherwise the error."""
        value, flag, error = [*words, "", ""][:3]
        if not error and flag.upper() not in ("0", "1", "2", "Y", "N", "T", "F"):
            flag, error = "0", flag
        return cls(value, flag.upper() in ("1", "2", "Y", "T"), error)

    @property
    def words(self) -> list[str]:
        """With the flag spelt out, since PINT fits some parameters that have none."""
        return [self.value, str(int(self.is_fitted)), *self.error.split()]

    def times(self, key: str, factor: Decimal | int) -> ParValue:
        value, error = (text and str(exact(key, text) * factor) for text in self[::2])
        return ParValue(value, self.is_fitted, error)

    def is_idle(self, key: str) -> bool:
        return not self.is_fitted and number(key, self.value) == 0


class Par:
    """`lines` are in the file's order, and `last` has the line that counts for each keyword."""

    def __init__(self, text: str) -> None:
        rows = (line.partition("#")[0].split() for line in with_ascii_minus(text).splitlines())
        self.lines: list[tuple[str, list[str]]] = []
        names = {}
        for row in rows:
            key = row[0].upper() if row else "C"
            if key != "C":
                self.lines.append((ALIASES.get(key, key), row[1:]))
            if key == "TEMPO1":
                self.lines += [(implied, [word]) for implied, word in _TEMPO1.items()]
            if key in ("PSRJ", "PSR", "PSRB") and row[1:]:
                names[key] = row[1]
        self.name = tidy_name(names.get("PSRJ") or names.get("PSR") or names.get("PSRB", ""))
        self.last = {key: words for key, words in self.lines if words}

    def word(self, key: str) -> str:
        """In capitals, and empty without such a line."""
        return self.last.get(key, [""])[0].upper()

    def number(self, key: str) -> float | None:
        return number(key, self.last[key][0]) if key in self.last else None

    def required(self, key: str, by: str) -> float:
        if (value := self.number(key)) is None:
            raise InputError(f"{by} needs {key}, which the par file lacks.")
        return value

    def is_fitted(self, key: str) -> bool:
        return key in self.last and ParValue.of(self.last[key]).is_fitted

    def among(self, names: str) -> list[str]:
        return [key for key in self.last if is_among(key, names)]

    def rows(self, names: str, size: int) -> list[list[float]]:
        """The numbers of every line with one of these names. Each must have `size` or more."""
        lines = [(key, words) for key, words in self.lines if is_among(key, names)]
        if short := [key for key, words in lines if len(words) < size]:
            raise InputError(f"{short[0]} needs {size} numbers.")
        return [[number(key, word) for word in words] for key, words in lines]

    @property
    def is_from_tempo2(self) -> bool:
        """tempo2 always writes EPHVER, and neither tempo nor PINT works with the others."""
        has_mark = any(key in ("EPHVER", "TEMPO1") for key, _ in self.lines)
        return has_mark or self.word("UNITS") in ("TCB", "SI") or self.word("BINARY") == "T2"

    def noise(self) -> dict[str, float]:
        """Its noise keywords, under enterprise's names."""
        found: dict[str, float] = {}
        for key, words in self.lines:
            if key in _WHITE and len(words) > 2 and words[0].startswith("-"):
                value = number(key, words[2])
                if _WHITE[key] in ("log10_t2equad", "log10_ecorr"):
                    value = math.log10(max(value, 1e-14)) - 6
                found[f"{words[1]}_{_WHITE[key]}"] = value
            elif key in SPECTRAL_KEYWORDS and words:
                found[SPECTRAL_KEYWORDS[key]] = number(key, words[0])
            elif _is_noise(key) and words and not key.startswith(("RN", "TDSW")):
                # No parameter has this name, so it will be listed as unused.
                found[" ".join([key, *words[:-1]])] = number(key, words[-1])
        if "TNCHROMAMP" in self.last:
            found.setdefault("chrom_gp_idx", TEMPO2_CHROMATIC_INDEX)
        amplitude, index = self.number("RNAMP"), self.number("RNIDX")
        if amplitude and amplitude > 0 and index is not None:
            found.setdefault("red_noise_log10_A", math.log10(amplitude / _RNAMP_UNIT))
            found.setdefault("red_noise_gamma", -index)
        prefix = f"{self.name}_" if self.name else ""
        return {prefix + name: value for name, value in found.items()}


def _is_noise(key: str) -> bool:
    handling = handling_of(key, PAR_KEYWORDS)
    return handling.use is Use.NOISE if handling else key.startswith("TN")


def number(what: str, text: str) -> float:
    """Fortran's D may stand for the E."""
    try:
        value = float(text.upper().replace("D", "E"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{what} is '{text[:40]}', which is not a finite number.")
    return value


def exact(what: str, text: str) -> Decimal:
    number(what, text)
    return Decimal(text.upper().replace("D", "E"))
