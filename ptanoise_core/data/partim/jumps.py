"""The par file's jumps, and the TOAs that each selects."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from ...errors import InputError
from .keywords import JUMPS, USE_FEATHER, is_among
from .par import Par, ParValue, exact
from .tim import Toa

_RANGES = ("MJD", "FREQ")


@dataclass(frozen=True)
class Jump:
    """`selector` is a flag and its value, NAME or TEL and a word, or MJD or FREQ and a range."""

    key: str
    selector: tuple[str, ...]
    size: ParValue
    from_tempo2: bool

    def __str__(self) -> str:
        return " ".join([self.key, *self.selector])

    @property
    def site_offset(self) -> float:
        """The seconds that it adds to arrival times at the telescope."""
        return float(exact(self.key, self.size.value)) if self.key == "SATJUMP" else 0.0

    def line(self, flag: str) -> str:
        """For PINT, which finds the TOAs by `flag`, since it loses repeated flags and names."""
        key, size, selector = self.key, self.size, [flag, "1"]
        if key == "SATJUMP":
            key, size = "JUMP", size._replace(value="0")
        if self.selector[0] == "TEL":
            # Only PINT knows a telescope's aliases. tempo2 moves all the other telescopes.
            selector, size = [*self.selector], size.times(key, -1 if self.from_tempo2 else 1)
        return " ".join([key, *selector, *size.words[:2]])

    def rows(self, toas: Sequence[Toa]) -> list[int]:
        kind, *wanted = self.selector
        if kind in _RANGES:
            low, high = (exact(str(self), word) for word in wanted)
            values = (t.site_mjd if kind == "MJD" else Decimal(repr(t.radio_mhz)) for t in toas)
            is_closed = not self.from_tempo2
            chosen = [low <= value < high or (is_closed and value == high) for value in values]
        elif kind == "NAME":
            chosen = [wanted[0] in toa.name for toa in toas]
        else:
            chosen = [kind != "TEL" and (kind[1:], wanted[0]) in toa.flags for toa in toas]
        return [row for row, is_chosen in enumerate(chosen) if is_chosen]

    def rows_in_any_case(self, toas: Sequence[Toa]) -> list[int]:
        wanted = (self.selector[0].lower(), self.selector[1].lower())
        return [
            row
            for row, toa in enumerate(toas)
            if any((f"-{key.lower()}", value.lower()) == wanted for key, value in toa.flags)
        ]


def read_jumps(par: Par) -> tuple[Jump, ...]:
    from_tempo2 = par.is_from_tempo2
    lines = ((key, words) for key, words in par.lines if is_among(key, JUMPS))
    return tuple(_jump(key, words, from_tempo2) for key, words in lines)


def _jump(key: str, words: list[str], from_tempo2: bool) -> Jump:
    first = words[0] if words else ""
    kind = first if first.startswith("-") else first.upper()
    length = 3 if kind in _RANGES else 2
    line = " ".join([key, *words])[:60]
    if kind == "SCALED" or (kind == "TEL" and from_tempo2 and key != "JUMP"):
        raise InputError(f"{key} {kind} is not supported. {USE_FEATHER}")
    if len(words) < length or not (kind.startswith("-") or kind in ("NAME", "TEL", *_RANGES)):
        raise InputError(f"'{line}' selects no TOAs. Give it a flag, MJD, FREQ, NAME or TEL.")
    # Without a value, tempo2 starts from zero and fits.
    size = ParValue.of(words[length:] or ["0", "1"])
    if words[length + 1 :][:1] == ["2"]:
        size = size._replace(is_fitted=False)
    size = ParValue(str(exact(f"'{line}'", size.value)), size.is_fitted)
    return Jump(key, (kind, *words[1:length]), size, from_tempo2)
