"""The columns of time bases, evaluated once per visit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ..data.epochs import Visits, group_times
from ..data.pulsar import Pulsar, check_size
from ..errors import InputError
from ..units import YEAR, Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class Piece:
    """Basis columns that share a selection of TOAs. `matrix` has one row per visit."""

    selected: Mask
    matrix: Floats | csr_array

    @property
    def size(self) -> int:
        return int(self.matrix.shape[1])


@dataclass(frozen=True, eq=False)
class Lags:
    """The distinct separations between nodes, in seconds and MHz.

    Nodes i and j are separated by entry `lookup[i, j]`. Entry 0 is a node's lag to itself.
    """

    time: Floats
    radio: Floats
    lookup: Ints

    @classmethod
    def in_time(cls, time: Floats) -> Lags:
        return cls(time, 0 * time, np.zeros(0, np.intp))


class Columns:
    """A basis on one pulsar's TOAs. One with nodes has them `step` seconds apart."""

    pieces: tuple[Piece, ...]
    step: float

    @property
    def size(self) -> int:
        return sum(piece.size for piece in self.pieces)

    @property
    def lags(self) -> Lags:
        raise TypeError(f"{type(self).__name__} has no nodes.")


class FrequencySet:
    """Increasing frequencies in Hz. Each stands for the band down to the one before, or to zero."""

    def __init__(self, frequencies: Floats) -> None:
        self.frequencies, self.widths = frequencies, np.diff(frequencies, prepend=0)

    @property
    def size(self) -> int:
        return 2 * len(self.frequencies)


class Frequencies(FrequencySet):
    """k / span for k = 1 … modes."""

    def __init__(self, modes: int, span: float) -> None:
        super().__init__(np.arange(1, modes + 1) / span)
        self.span = span


class SinusoidColumns(Columns, FrequencySet):
    """The sine and then the cosine at each of any frequencies."""

    def __init__(self, visits: Visits, selected: Mask, frequencies: Floats) -> None:
        super().__init__(frequencies)
        phases = 2 * np.pi * (np.outer(visits.times, frequencies) % 1)
        self.pieces = (Piece(selected, _sines_and_cosines(phases)),)

    @property
    def span(self) -> float:
        """A plug-in's spectrum may ask for it."""
        raise InputError(
            "This spectrum needs frequencies k / span. Remove spacing, low_modes and frequencies, "
            "or let its plug-in use basis.widths in place of 1 / basis.span."
        )


class FourierColumns(Columns, Frequencies):
    """The same at k / span, where the product of two columns is again a sum of harmonics."""

    def __init__(self, visits: Visits, selected: Mask, modes: int, span: float) -> None:
        super().__init__(modes, span)
        self.angles = 2 * np.pi * (visits.times / span % 1)
        self.pieces = (Piece(selected, harmonics(self.angles, np.arange(1, modes + 1))),)


def harmonics(angles: Floats, multiples: Ints) -> Floats:
    """For each angle, the sine and then the cosine of each multiple."""
    return _sines_and_cosines(np.outer(angles, multiples))


def _sines_and_cosines(phases: Floats) -> Floats:
    return np.stack([np.sin(phases), np.cos(phases)], axis=2).reshape(len(phases), -1)


class GridColumns(Columns):
    def __init__(self, pulsar: Pulsar, visits: Visits, selected: Mask, step: float) -> None:
        self.step = step
        rows = np.flatnonzero(visits.total(selected.astype(int)))
        position = np.maximum(visits.times[rows] - pulsar.toas[selected].min(), 0) / step
        left = np.floor(position).astype(np.intp)
        weights = np.concatenate([1 - (position - left), position - left])
        used = weights > 0
        self.nodes, columns = np.unique(np.concatenate([left, left + 1])[used], return_inverse=True)
        check_size(0, len(self.nodes))
        entries = (weights[used], (np.tile(rows, 2)[used], columns))
        self.pieces = (Piece(selected, csr_array(entries, shape=(len(visits), len(self.nodes)))),)

    @cached_property
    def lags(self) -> Lags:
        steps = np.abs(self.nodes[:, None] - self.nodes)
        occurs = np.bincount(steps.ravel()) > 0
        time = np.flatnonzero(occurs).astype(float) * self.step
        return Lags(time, np.zeros_like(time), (np.cumsum(occurs) - 1)[steps])


class ConjunctionColumns(Columns):
    def __init__(self, visits: Visits, selected: Mask, conjunctions: Floats) -> None:
        self.step, self.conjunctions = YEAR, conjunctions
        triangles = np.maximum(1 - np.abs(visits.times[:, None] - conjunctions) / YEAR, 0)
        self.pieces = (Piece(selected, triangles),)


class BandColumns(Columns):
    def __init__(
        self, pulsar: Pulsar, visits: Visits, selected: Mask, step: float, edges: tuple[float, ...]
    ) -> None:
        self.step = step
        band = np.searchsorted(edges, pulsar.radio_mhz, side="right")
        pieces, times, radio = [], [], []
        for number in range(1, len(edges)):
            for rows, bins in _uncut_bins(pulsar, visits, selected & (band == number), step):
                counts = np.bincount(bins)
                times.append(np.bincount(bins, pulsar.toas[rows]) / counts)
                radio.append(np.bincount(bins, pulsar.radio_mhz[rows]) / counts)
                touched, first = np.unique(visits.of_toa[rows], return_index=True)
                entries = (np.ones(len(touched)), (touched, bins[first]))
                pieces.append(Piece(rows, csr_array(entries, shape=(len(visits), len(counts)))))
        if not pieces:
            raise InputError(
                f"No TOA lies between the rf_edges {edges[0]:g} and {edges[-1]:g} MHz."
            )
        self.pieces = tuple(pieces)
        check_size(0, self.size)
        self.times, self.radio_mhz = np.concatenate(times), np.concatenate(radio)

    @cached_property
    def lags(self) -> Lags:
        i, j = np.triu_indices(self.size, 1)
        lookup = np.zeros((self.size, self.size), dtype=np.intp)
        lookup[i, j] = lookup[j, i] = np.arange(1, len(i) + 1)
        time, radio = (np.append(0, np.abs(x[i] - x[j])) for x in (self.times, self.radio_mhz))
        return Lags(time, radio, lookup)


def _uncut_bins(pulsar: Pulsar, visits: Visits, rows: Mask, step: float) -> list[tuple[Mask, Ints]]:
    """Split `rows` into sets within which each visit lies in one bin; number the bins of each."""
    if not rows.any():
        return []
    bins = group_times(pulsar.toas[rows], step)
    of_visit = np.zeros(len(visits), np.intp)
    of_visit[visits.of_toa[rows]] = bins
    if (of_visit[visits.of_toa[rows]] == bins).all():
        return [(rows, bins)]
    odd = rows.copy()
    odd[rows] = bins % 2 == 1
    return [(rows & ~odd, bins[bins % 2 == 0] // 2), (odd, bins[bins % 2 == 1] // 2)]
