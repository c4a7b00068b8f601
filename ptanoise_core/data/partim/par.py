"""Par files: their lines as tempo2 understands them, and their noise values."""

import math
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Literal, NamedTuple

from ...errors import InputError
from ...units import YEAR
from ..names import tidy_name, usual_name, with_ascii_minus
from .keywords import ALIASES, MODELLED, NOISE_ONLY_OF, PAR_KEYWORDS, Use, handling_of, is_among

Dialect = Literal["pint", "tempo2"]
DIALECTS: dict[Dialect, str] = {"pint": "PINT", "tempo2": "tempo2"}
TAG, LAST_TAG = "# ptanoise:", "end"
_TAGGED = re.compile(r"#\s*ptanoise:\s*(noise|end|\w+\s*=.*)")
_FORMAT = re.compile(r"(?m)^\s*#\s*format:\s*(\w+)")
WHITE_KEYWORDS = {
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


class Row(NamedTuple):
    """A line of the file. `key` is empty for a comment, and `tag` is None outside our blocks."""

    text: str
    key: str
    words: list[str]
    tag: str | None

    @property
    def is_modelled(self) -> bool:
        """A delay that ptanoise fitted as noise, and so leaves to the noise model again."""
        return self.tag is not None and is_among(self.key, MODELLED)


def read_rows(text: str) -> Iterator[Row]:
    """A comment that starts with TAG opens a block of lines, and the next one closes it."""
    tag = None
    for line in with_ascii_minus(text).splitlines():
        if marked := _TAGGED.fullmatch(line.strip()):
            tag = marked[1]
        first, *words = line.partition("#")[0].split() or ["C"]
        key = "" if first.upper() == "C" else first.upper()
        yield Row(line, ALIASES.get(key, key), words, tag)
        tag = None if tag == LAST_TAG else tag


class Par:
    """`lines` are in the file's order, and `last` has the line that counts for each keyword.

    Neither holds the delays that an export wrote for the noise model. `all_rows` has every line.
    """

    def __init__(self, text: str) -> None:
        self.text, self.all_rows = text, list(read_rows(text))
        self.lines: list[tuple[str, list[str]]] = []
        names = {}
        for row in (row for row in self.all_rows if row.key and not row.is_modelled):
            self.lines.append((row.key, row.words))
            if row.key == "TEMPO1":
                self.lines += [(implied, [word]) for implied, word in _TEMPO1.items()]
            if row.key == "PSR" and row.words:
                names[row.text.split()[0].upper()] = row.words[0]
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

    @property
    def is_whole(self) -> bool:
        """Whether it has a timing model, and not only noise lines."""
        return bool(self.name and self.among("F0 P0 P"))

    def is_of(self, pulsar_name: str) -> bool:
        """tempo's files may leave the B or J out of the name."""
        names = (words[0] for key, words in self.lines if key == "PSR" and words)
        return usual_name(pulsar_name).lstrip("BJ") in (usual_name(n).lstrip("BJ") for n in names)

    @property
    def dialect(self) -> Dialect | None:
        """Whose conventions its noise lines follow, if the file shows that without a doubt."""
        formats = set(_FORMAT.findall(self.text.lower()))
        stated: set[Dialect] = {each for each in DIALECTS if each in formats}
        # PINT writes its own conventions even when it is asked for another format.
        if re.search(r"(?m)^\s*#\s*PINT_version", self.text):
            stated.add("pint")
        shown: set[Dialect] = {each for each in DIALECTS if self.among(NOISE_ONLY_OF[each])}
        if self.is_from_tempo2:
            shown.add("tempo2")
        found = stated or shown
        return found.pop() if len(found) == 1 else None

    def noise(self) -> dict[str, float]:
        """Its main noise keywords, under enterprise's names. A pulsar's fingerprint covers them."""
        found: dict[str, float] = {}
        for key, words in self.lines:
            if key in WHITE_KEYWORDS and len(words) > 2 and words[0].startswith("-"):
                found[f"{words[1]}_{WHITE_KEYWORDS[key]}"] = white_value(key, words[2])
            elif key in SPECTRAL_KEYWORDS and words:
                found[SPECTRAL_KEYWORDS[key]] = number(key, words[0])
            elif is_noise(key) and words and not key.startswith(("RN", "TDSW")):
                # No parameter has this name, so it will be listed as unused.
                found[" ".join([key, *words[:-1]])] = number(key, words[-1])
        if "TNCHROMAMP" in self.last:
            found.setdefault("chrom_gp_idx", TEMPO2_CHROMATIC_INDEX)
        for key, value in self.tempo_red_noise().items():
            found.setdefault(f"red_noise_{key}", value)
        if any(row.tag for row in self.all_rows):
            # With counts of modes, an export's pulsar would pass for one of the EPTA's release.
            found = {name: value for name, value in found.items() if "_components" not in name}
        prefix = f"{self.name}_" if self.name else ""
        return {prefix + name: value for name, value in found.items()}

    def tempo_red_noise(self) -> dict[str, float]:
        """RNAMP and RNIDX as log10_A and gamma, if they give a power law."""
        amplitude, index = self.number("RNAMP"), self.number("RNIDX")
        if not amplitude or amplitude < 0 or index is None:
            return {}
        return {"log10_A": math.log10(amplitude / _RNAMP_UNIT), "gamma": -index}


def white_value(key: str, word: str) -> float:
    """The value of a white-noise line, in the units of enterprise's parameter."""
    value = number(key, word)
    is_in_microseconds = WHITE_KEYWORDS[key] in ("log10_t2equad", "log10_ecorr")
    return math.log10(max(value, 1e-14)) - 6 if is_in_microseconds else value


def is_noise(key: str) -> bool:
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
