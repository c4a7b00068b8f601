"""The time bases on which a Gaussian process is expanded."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from ..data.epochs import Visits
from ..data.pulsar import Pulsar
from ..data.solar import elongation
from ..errors import InputError
from ..toml_tables import TomlTable, is_number
from ..units import DAY, YEAR, Mask
from .columns import (
    BandColumns,
    Columns,
    ConjunctionColumns,
    FourierColumns,
    GridColumns,
    SinusoidColumns,
)
from .parts import Part, Setting, choice, declared, edges, number

ALL_BANDS_MHZ = (0.0, 600.0, 1000.0, 1900.0, 3000.0, 5000.0, math.inf)
MAX_MODES = 3000

_RIVALS = (
    ("modes", "cadence"),
    *((key, "frequencies") for key in ("modes", "span", "cadence", "spacing", "low_modes")),
)
"""Pairs of a Fourier basis's keys that contradict each other."""
_NEED_CADENCE = {"count_over": "all_toas", "spacing": "stretched"}


class Basis(Part):
    """`kind` names it in exports."""

    kind: ClassVar[str]

    @property
    def size_text(self) -> str:
        """Empty if it has no settings."""
        return ""

    @property
    def least_columns(self) -> int:
        """Known before any are built, so that too many are refused quickly."""
        return 0

    def columns(self, pulsar: Pulsar, visits: Visits, selected: Mask) -> Columns:
        raise NotImplementedError


def _span(pulsar: Pulsar, selected: Mask) -> float:
    if (span := float(np.ptp(pulsar.toas[selected]))) < DAY:
        raise InputError("its TOAs span less than a day, too short for a process.")
    return span


def _read_frequencies(table: TomlTable, key: str) -> tuple[float, ...]:
    listed = value if isinstance(value := table.values[key], list | tuple) else [value]
    if len(listed) > MAX_MODES:
        raise InputError(f"{table.where}{key} lists {len(listed):,}; the limit is {MAX_MODES:,}.")
    if not listed or not all(map(is_number, listed)):
        raise table.fault(key, "expected a list of numbers, in Hz.")
    if not all(1e-14 <= each <= 1e-4 for each in listed):
        raise table.fault(key, "they are in Hz, from 1e-14 to 1e-4. Once a year is 3.16881e-8.")
    if not all(a < b for a, b in pairwise(listed)):
        raise table.fault(key, "the numbers must increase.")
    return tuple(map(float, listed))


class FourierBasis(Basis):
    """sin, then cos, of 2π f t for each frequency: k / span for k = 1 … modes, unless changed.

    `modes` is None where `cadence` or `frequencies` takes its place.
    """

    kind = "fourier"
    modes: int | None = number(30, "Modes", "The number of Fourier frequencies.", 1, MAX_MODES)
    span: float | None = number(
        None,
        "Span (days)",
        "The lowest frequency is 1 / span. Empty: that of the selected TOAs.",
        1,
        1e6,
    )
    cadence: float | None = number(
        None, "Cadence (days)", "In place of modes: int(span / cadence) frequencies.", 0.1, 1e5
    )
    count_over: str = choice(
        ("span", "all_toas"),
        "Count over",
        "What the cadence divides: this process's span, or that of all the pulsar's TOAs.",
        is_optional=True,
    )
    spacing: str = choice(
        ("linear", "log", "stretched"),
        "Spacing",
        "Of N frequencies from 1 / span. linear and log end at N / span; stretched is linear and "
        "ends at 1 / cadence.",
        is_optional=True,
    )
    low_modes: int = number(
        0, "Low modes", "Further frequencies below 1 / span, each half the next.", 0, 10, True
    )
    frequencies: tuple[float, ...] | None = declared(
        Setting(
            None,
            "Frequencies (Hz)",
            "An increasing list, in place of the other settings of the frequencies.",
            _read_frequencies,
        )
    )

    def __post_init__(self) -> None:
        if self.cadence or self.frequencies:
            object.__setattr__(self, "modes", None)

    @classmethod
    def read(cls, table: TomlTable) -> Self:
        basis = super().read(table)
        given = {key for key in cls.settings() if key in table}
        # An optional key at its default says nothing, and so contradicts nothing.
        given &= {"modes", *basis.table()}
        for key, rival in _RIVALS:
            if {key, rival} <= given:
                raise InputError(
                    f"{table.where}'{key}' and '{rival}' both set the frequencies. Give one."
                )
        for key, value in _NEED_CADENCE.items():
            if getattr(basis, key) == value and not basis.cadence:
                raise table.fault(key, "this needs 'cadence' in place of 'modes'.")
        return basis

    @classmethod
    def changed(cls, table: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
        given = {key for key, value in changes.items() if value is not None}
        displaced = {old for pair in _RIVALS for new, old in (pair, pair[::-1]) if new in given}
        kept = {key: value for key, value in table.items() if key not in displaced}
        if (kept | dict(changes)).get("cadence") is None:
            kept = {k: v for k, v in kept.items() if (k, v) not in _NEED_CADENCE.items()}
        return kept | dict(changes)

    @property
    def size_text(self) -> str:
        if self.frequencies:
            return f"{len(self.frequencies)} listed modes"
        spacing = "" if self.spacing == "linear" else f"{self.spacing} "
        size = f"{spacing}modes to {self.cadence:g} d" if self.cadence else ""
        low = f" + {self.low_modes} low" if self.low_modes else ""
        return (size or f"{self.modes} {spacing}modes") + low

    @property
    def least_columns(self) -> int:
        return 2 * (len(self.frequencies or ()) or (self.modes or 1) + self.low_modes)

    def count(self, pulsar: Pulsar, selected: Mask) -> int:
        """The number of frequencies on these TOAs, without the low modes."""
        if not self.cadence:
            return self.modes or len(self.frequencies or ())
        span = pulsar.span if self.count_over == "all_toas" else self.span_seconds(pulsar, selected)
        if not 1 <= (count := int(span / (self.cadence * DAY))) <= MAX_MODES:
            raise InputError(
                f"cadence = {self.cadence:g} gives {count:,} frequencies over {span / DAY:,.0f} "
                f"days; it must give from 1 to {MAX_MODES:,}."
            )
        return count

    def columns(self, pulsar: Pulsar, visits: Visits, selected: Mask) -> Columns:
        if self.frequencies:
            return SinusoidColumns(visits, selected, np.array(self.frequencies))
        span, count = self.span_seconds(pulsar, selected), self.count(pulsar, selected)
        if self.spacing == "linear" and not self.low_modes:
            return FourierColumns(visits, selected, count, span)
        is_stretched = self.spacing == "stretched"
        highest = span / (self.cadence * DAY) if self.cadence and is_stretched else count
        if highest <= 1 < count:
            raise InputError(f"cadence = {self.cadence:g} is no shorter than the process's span.")
        multiples = (np.geomspace if self.spacing == "log" else np.linspace)(1, highest, count)
        low = 2.0 ** np.arange(-self.low_modes, 0)
        return SinusoidColumns(visits, selected, np.append(low, multiples) / span)

    def span_seconds(self, pulsar: Pulsar, selected: Mask) -> float:
        return self.span * DAY if self.span else _span(pulsar, selected)


class AnnualBasis(Basis):
    """sin, then cos, of 2π t / yr."""

    kind = "annual"

    def columns(self, pulsar: Pulsar, visits: Visits, selected: Mask) -> Columns:
        columns = SinusoidColumns(visits, selected, np.array([1 / YEAR]))
        # A line is as wide as the data can resolve. Only its plotted spectrum depends on that.
        columns.widths = np.array([1 / _span(pulsar, selected)])
        return columns


class ConjunctionBasis(Basis):
    """max(0, 1 − |t − t_c| / yr) for each solar conjunction t_c between the first and last TOA.

    As in enterprise_extensions, conjunctions lie whole years from the TOA nearest to the Sun.
    """

    kind = "conjunction"

    def columns(self, pulsar: Pulsar, visits: Visits, selected: Mask) -> Columns:
        toas, reach = pulsar.toas[selected], math.ceil(_span(pulsar, selected) / YEAR)
        times = toas[elongation(pulsar)[selected].argmin()] + YEAR * np.arange(-reach, reach + 1)
        if not len(times := times[(times > toas.min()) & (times < toas.max())]):
            raise InputError("no solar conjunction lies between its first and its last TOA.")
        return ConjunctionColumns(visits, selected, times)


class NodeBasis(Basis):
    """Values at nodes in time."""

    dt: float = number(15.0, "dt (days)", "The spacing of the nodes.", 0.1, 3650)

    @property
    def size_text(self) -> str:
        return f"dt {self.dt:g}"


class GridBasis(NodeBasis):
    """Linear interpolation between nodes dt apart, from the first selected TOA on.

    Nodes that no TOA touches are dropped.
    """

    kind = "grid"

    def columns(self, pulsar: Pulsar, visits: Visits, selected: Mask) -> Columns:
        _span(pulsar, selected)
        return GridColumns(pulsar, visits, selected, self.dt * DAY)


class BandBasis(NodeBasis):
    """One column per bin of time and radio band.

    In each band a bin opens at the earliest unused TOA and is dt long. Its node lies at the mean
    time and radio frequency of its TOAs.
    """

    kind = "bands"
    rf_edges: tuple[float, ...] = edges(
        ALL_BANDS_MHZ, "Band edges (MHz)", "TOAs outside the edges are left out of this process."
    )

    def columns(self, pulsar: Pulsar, visits: Visits, selected: Mask) -> Columns:
        _span(pulsar, selected)
        return BandColumns(pulsar, visits, selected, self.dt * DAY, self.rf_edges)
