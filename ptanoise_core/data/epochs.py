"""Observing epochs: the sub-band TOAs that one backend recorded at one time."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..units import Floats, Ints
from .pulsar import Pulsar

EPOCH_SECONDS = 1.0
VISIT_SECONDS = 2.0
"""Over this time a process of a month's period changes by 5 parts in a million."""


def group_times(times: Floats, width: float) -> Ints:
    """Number groups in time order. Each opens at the earliest unused time and is `width` long."""
    ordered = np.sort(times)
    following = np.searchsorted(ordered, ordered + width).tolist()
    openings, row = [], 0
    while row < len(ordered):
        openings.append(ordered[row])
        row = max(following[row], row + 1)
    return np.searchsorted(openings, times, side="right") - 1


@dataclass(frozen=True, eq=False)
class Epochs:
    """Epoch e holds rows `bounds[e]` to `bounds[e + 1]` of a pulsar."""

    bounds: Ints
    backend: Ints
    times: Floats

    @classmethod
    def of(cls, pulsar: Pulsar) -> Epochs:
        starts = [
            first
            + np.unique(group_times(pulsar.toas[first:last], EPOCH_SECONDS), return_index=True)[1]
            for first, last in pairwise(pulsar.backend_bounds)
        ]
        bounds = np.append(np.concatenate(starts), pulsar.n_toas)
        backend = np.repeat(np.arange(len(starts)), [len(rows) for rows in starts])
        middle = (pulsar.toas[bounds[:-1]] + pulsar.toas[bounds[1:] - 1]) / 2
        return cls(bounds, backend, middle)

    def __len__(self) -> int:
        return len(self.times)

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.bounds)

    @cached_property
    def of_toa(self) -> Ints:
        return self.spread(np.arange(len(self)))

    def spread(self, per_epoch: np.ndarray) -> np.ndarray:
        """Repeat each epoch's row for its TOAs."""
        return np.repeat(per_epoch, self.sizes, axis=0)

    def total(self, per_toa: np.ndarray) -> np.ndarray:
        """Sum rows within each epoch."""
        return np.add.reduceat(per_toa, self.bounds[:-1], axis=0)


@dataclass(frozen=True, eq=False)
class Visits:
    """Epochs of one or more backends at one time, at which bases are evaluated once."""

    epochs: Epochs
    of_epoch: Ints
    times: Floats

    @classmethod
    def of(cls, pulsar: Pulsar, epochs: Epochs, linked: Ints) -> Visits:
        """Epochs with the same number in `linked` make one visit, if they are simultaneous."""
        opens, closes = pulsar.toas[epochs.bounds[:-1]], pulsar.toas[epochs.bounds[1:] - 1]
        first, last = extremes(linked, opens)[0], extremes(linked, closes)[1]
        leader = np.unique(linked, return_index=True)[1][linked]
        is_brief = (last - first)[linked] < VISIT_SECONDS
        leaders = np.where(is_brief, leader, np.arange(len(epochs)))
        of_epoch = np.unique(leaders, return_inverse=True)[1]
        middle = (extremes(of_epoch, opens)[0] + extremes(of_epoch, closes)[1]) / 2
        return cls(epochs, of_epoch, middle)

    @classmethod
    def apart(cls, epochs: Epochs) -> Visits:
        return cls(epochs, np.arange(len(epochs)), epochs.times)

    def __len__(self) -> int:
        return len(self.times)

    @cached_property
    def of_toa(self) -> Ints:
        return self.epochs.spread(self.of_epoch)

    def spread(self, per_visit: np.ndarray) -> np.ndarray:
        """Repeat each visit's row for its TOAs."""
        return per_visit[self.of_toa]

    def total(self, per_toa: np.ndarray) -> Floats:
        return np.bincount(self.of_toa, per_toa)


def extremes(group: Ints, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest value in each group. Groups are numbered without gaps."""
    order = np.argsort(group, kind="stable")
    starts = np.flatnonzero(np.diff(group[order], prepend=-1))
    return np.minimum.reduceat(values[order], starts), np.maximum.reduceat(values[order], starts)
