"""The time bases on which a Gaussian process is expanded."""

import math
from typing import ClassVar

import numpy as np

from ..data.epochs import Epochs
from ..data.pulsar import Pulsar
from ..errors import InputError
from ..units import DAY, Mask
from .columns import BandColumns, Columns, FourierColumns, GridColumns
from .parts import Part, edges, number

ALL_BANDS_MHZ = (0.0, 600.0, 1000.0, 1900.0, 3000.0, 5000.0, math.inf)


class Basis(Part):
    """`kind` names it in exports."""

    kind: ClassVar[str]

    @property
    def size_text(self) -> str:
        raise NotImplementedError

    @property
    def least_columns(self) -> int:
        """Known before any are built, so that too many are refused quickly."""
        return 0

    def columns(self, pulsar: Pulsar, epochs: Epochs, selected: Mask) -> Columns:
        raise NotImplementedError


def _span(pulsar: Pulsar, selected: Mask) -> float:
    if (span := float(np.ptp(pulsar.toas[selected]))) < DAY:
        raise InputError("its TOAs span less than a day, too short for a process.")
    return span


class FourierBasis(Basis):
    """sin, then cos, of 2π k t / span for k = 1 … modes."""

    kind = "fourier"
    modes: int = number(30, "Modes", "The number of Fourier frequencies.", 1, 3000)
    span: float | None = number(
        None,
        "Span (days)",
        "The lowest frequency is 1 / span. Empty: that of the selected TOAs.",
        1,
        1e6,
    )

    @property
    def size_text(self) -> str:
        return f"{self.modes} modes"

    @property
    def least_columns(self) -> int:
        return 2 * self.modes

    def columns(self, pulsar: Pulsar, epochs: Epochs, selected: Mask) -> Columns:
        span = self.span * DAY if self.span else _span(pulsar, selected)
        return FourierColumns(epochs, selected, self.modes, span)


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

    def columns(self, pulsar: Pulsar, epochs: Epochs, selected: Mask) -> Columns:
        _span(pulsar, selected)
        return GridColumns(pulsar, epochs, selected, self.dt * DAY)


class BandBasis(NodeBasis):
    """One column per bin of time and radio band.

    In each band a bin opens at the earliest unused TOA and is dt long. Its node lies at the mean
    time and radio frequency of its TOAs.
    """

    kind = "bands"
    rf_edges: tuple[float, ...] = edges(
        ALL_BANDS_MHZ, "Band edges (MHz)", "TOAs outside the edges are left out of this process."
    )

    def columns(self, pulsar: Pulsar, epochs: Epochs, selected: Mask) -> Columns:
        _span(pulsar, selected)
        return BandColumns(pulsar, epochs, selected, self.dt * DAY, self.rf_edges)
