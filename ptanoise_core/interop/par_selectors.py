"""How a par file's lines select TOAs, and the search for lines that select given ones."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..data.flags import BACKEND_FLAGS, repeat_name
from ..data.partim.par import Dialect, Row, number
from ..data.pulsar import Pulsar
from ..data.selection import MAX_FLAG_VALUES
from ..errors import InputError
from ..units import DAY, Floats, Ints, Mask

FREQ, MJD = "FREQ", "MJD"
_ORBITAL_DOPPLER, _DIURNAL_DOPPLER = 1.03e-4, 2e-6
_SITE_TIME_DAYS = 1e-7
_PINT_COLUMNS = ("mjd", "freq", "tel", "name", "error", "obs")
"""PINT takes a flag of such a name for one of its own columns."""


class Selector(NamedTuple):
    """A flag with its dash and its value, or FREQ or MJD with a range at the telescope."""

    kind: str
    value: str = ""
    limits: tuple[float, float] = (0, 0)

    def __str__(self) -> str:
        return f"{self.kind} {self.value or ' '.join(f'{edge:.14g}' for edge in self.limits)}"

    @property
    def flag(self) -> str:
        return self.kind[1:] if self.kind.startswith("-") else ""

    @property
    def label(self) -> str:
        """Stands for it in a parameter's name."""
        return self.value or "{}_{:g}_{:g}".format(self.kind.lower(), *self.limits)

    def joins(self, other: Selector) -> bool:
        """Whether one `select` can hold both."""
        return bool(self.flag) and self.flag == other.flag


def read_selector(row: Row, n_values: int = 1) -> tuple[Selector, list[str]]:
    """The selector that a line begins with, and the words that follow it."""
    line, (first, *rest) = " ".join(row.text.split())[:60], row.words or [""]
    size = 1 if first.startswith("-") else 2
    if size == 2 and first.upper() not in (FREQ, MJD):
        raise InputError(f"'{line}' must select its TOAs by a flag, FREQ or MJD.")
    if len(rest) < size + n_values:
        raise InputError(f"'{line}' lacks a value.")
    if size == 1:
        return Selector(first, rest[0]), rest[1:]
    low, high = sorted(number(row.key, word) for word in rest[:2])
    return Selector(first.upper(), limits=(low, high)), rest[2:]


class SiteToas:
    """A pulsar's TOAs as PINT or tempo2 selects them: by what is in the tim file."""

    def __init__(self, pulsar: Pulsar, dialect: Dialect | None) -> None:
        self.pulsar, self.dialect = pulsar, dialect
        self._masks: dict[Selector, Mask] = {}

    @cached_property
    def flag_names(self) -> list[str]:
        """Those that a line can name, with the likeliest first."""
        flags, usual = self.pulsar.flags, self.pulsar.provenance.backend_flag
        listed = dict.fromkeys([usual, *(key for key in BACKEND_FLAGS if key in flags), *flags])
        names = list(filter(is_word, listed))
        if self.dialect != "pint":
            return names
        # PINT puts the names in lower case, so that one flag may hide another.
        lowered = [*_PINT_COLUMNS, *(name.lower() for name in names)]
        return [name for name in names if lowered.count(name.lower()) == 1]

    def spelt(self, flag: str) -> str:
        """As the tim file has it. To PINT, the case of a flag's name does not matter."""
        alike = (name for name in self.flag_names if name.lower() == flag.lower())
        return next(alike, flag) if self.dialect == "pint" else flag

    def columns(self, flag: str) -> list[np.ndarray]:
        """PINT sees only the last value of a repeated flag."""
        pulsar, flag = self.pulsar, self.spelt(flag)
        if flag not in pulsar.flags:
            return [pulsar.backends] if flag == pulsar.provenance.backend_flag else []
        places = range(1, 2 if self.dialect == "pint" else len(pulsar.flags) + 1)
        names = (repeat_name(flag, place) for place in places)
        return [pulsar.flags[name] for name in names if name in pulsar.flags]

    def counts_twice(self, selector: Selector) -> bool:
        """tempo2 applies an EFAC or EQUAD once for each time that a TOA has the flag."""
        source = self.pulsar.provenance.par
        return self.dialect == "tempo2" and source is not None and str(selector) in source.doubled

    def at_site(self, kind: str) -> tuple[Floats, Floats]:
        """Each TOA's MHz or MJD at the telescope, and how far that may be off."""
        pulsar = self.pulsar
        if kind == MJD:
            return pulsar.site_toas / DAY, np.full(pulsar.n_toas, _SITE_TIME_DAYS)
        approach = np.sum(pulsar.velocities.get("earth", np.nan) * pulsar.direction, axis=1)
        if not np.isfinite(approach).all():
            return pulsar.radio_mhz, pulsar.radio_mhz * _ORBITAL_DOPPLER
        return pulsar.radio_mhz / (1 - approach), pulsar.radio_mhz * _DIURNAL_DOPPLER

    def mask(self, selector: Selector) -> Mask:
        if selector not in self._masks:
            self._masks[selector] = self._mask(selector)
        return self._masks[selector]

    def _mask(self, selector: Selector) -> Mask:
        if selector.flag:
            found = [column == selector.value for column in self.columns(selector.flag)]
            return np.any([np.zeros(self.pulsar.n_toas, bool), *found], axis=0)
        (values, doubt), (low, high) = self.at_site(selector.kind), selector.limits
        if (np.minimum(np.abs(values - low), np.abs(values - high)) <= doubt).any():
            raise InputError(
                f"Some TOAs lie too near an edge of {selector} to tell their side. Move that edge."
            )
        return (values > low) & (values < high)

    def range_of(self, kind: str, mask: Mask) -> Selector | None:
        """The range that holds just these TOAs, if there is one."""
        values, doubt = self.at_site(kind)
        limits = enclosing(values - doubt, values + doubt, mask, 99999 if kind == MJD else 999999)
        return limits and Selector(kind, limits=limits)

    def inside(self, mask: Mask) -> Iterator[list[Selector]]:
        """For each flag and each kind of range, the selectors that take only TOAs of `mask`."""
        for flag in self.flag_names:
            columns = np.array(self.columns(flag))
            if len(values := np.unique(columns[:, mask])) <= MAX_FLAG_VALUES:
                values = values[~np.isin(values, np.unique(columns[:, ~mask]))].tolist()
                yield [Selector(f"-{flag}", value) for value in values if is_word(value)]
        for kind in (FREQ, MJD):
            yield [found] if (found := self.range_of(kind, mask)) else []

    def named(self, value: str, mask: Mask, flag: str = "") -> list[Selector]:
        """The flag, by preference this one, whose `value` selects just these TOAs; or none."""
        flags = sorted(self.flag_names, key=lambda name: name != flag) if is_word(value) else []
        selectors = (Selector(f"-{name}", value) for name in flags)
        return next(([each] for each in selectors if (self.mask(each) == mask).all()), [])

    def cover(
        self, mask: Mask, suits: Callable[[Selector], bool], wanted: Mask | None = None
    ) -> list[Selector]:
        """The fewest suitable selectors that share out these TOAs, or at least the `wanted` ones.

        One flag is preferred to a mixture. The list is empty if there are none.
        """
        wanted = mask if wanted is None else wanted
        groups = [[each for each in group if suits(each)] for group in self.inside(mask)]
        groups = [[each for each in group if wanted[self.mask(each)].any()] for group in groups]
        covers = [found for group in groups if (found := self._greedy(group, wanted))]
        mixed = [each for group in groups for each in group]
        return min(covers, key=len) if covers else self._greedy(mixed, wanted)

    def _greedy(self, selectors: list[Selector], wanted: Mask) -> list[Selector]:
        chosen, covered = [], np.zeros(len(wanted), bool)
        for selector in sorted(selectors, key=lambda each: -self.mask(each).sum()):
            if not covered[self.mask(selector)].any():
                chosen.append(selector)
                covered |= self.mask(selector)
        return chosen if covered[wanted].all() else []

    def rows_mask(self, rows: Ints) -> Mask:
        return np.isin(np.arange(self.pulsar.n_toas), rows)


def is_word(text: str) -> bool:
    """Whether a par file can hold it as one word."""
    return text.split() == [text] and text.isprintable() and "#" not in text


def enclosing(lower: Floats, upper: Floats, mask: Mask, end: float) -> tuple[float, float] | None:
    """Round limits around just the TOAs of `mask`, each of which lies between two values."""
    first, last = lower[mask].min(), upper[mask].max()
    below, above = upper[~mask] < first, lower[~mask] > last
    if not (below | above).all():
        return None
    return (
        between(upper[~mask][below].max(), first) if below.any() else 0,
        between(last, lower[~mask][above].min()) if above.any() else end,
    )


def between(low: float, high: float) -> float:
    """A number with few digits, well inside the gap."""
    middle = float(low + high) / 2
    rounded = (round(middle, digits) for digits in range(-2, 12))
    return next((each for each in rounded if abs(each - middle) < (high - low) / 4), middle)
