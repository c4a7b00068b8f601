"""The shapes that the event search tries."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ..model.waveforms import Annual, Cusp, Dip, Gaussian, Step, Waveform
from ..units import DAY, Floats

LOG10_DAYS = (0.5, 1.0, 1.5, 2.0, 2.5)
EVERY_KIND = (Dip, Cusp, Annual, Gaussian, Step)


@dataclass(frozen=True, eq=False)
class Template:
    """A waveform at the values of its quantities."""

    waveform: Waveform
    values: Floats

    def shape(self, times: Floats) -> Floats:
        return self.waveform.shape(times, self.values)

    @property
    def mjd(self) -> float | None:
        onset, quantities = self.waveform.onset, self.waveform.quantities
        return float(self.values[quantities.index(onset)]) if onset else None

    @property
    def days(self) -> float | None:
        """Its longest time scale."""
        pairs = zip(self.waveform.quantities, self.values.tolist(), strict=True)
        return max((10**value for each, value in pairs if each.is_logarithm), default=None)


def template_bank(times: Floats, kinds: Collection[type[Waveform]]) -> list[Template]:
    """For observations at `times`, in seconds."""
    mjd = times / DAY
    # Any t0 in a gap gives a sudden event the same shape, so one to a gap is enough.
    gaps = (mjd[:-1] + mjd[1:]) / 2
    grids: dict[Waveform, list[list[float]]] = {
        Dip(): [[t0, tau] for t0 in (mjd[0] - 1, *gaps) for tau in LOG10_DAYS],
        Cusp(): [
            *([t0, tau, tau] for t0 in mjd for tau in LOG10_DAYS[1:]),
            *([t0, tau, 0] for t0 in mjd for tau in LOG10_DAYS[2::2]),
        ],
        Annual(): [[number * np.pi / 12] for number in range(12)],
        Gaussian(): [[t0, sigma] for t0 in mjd for sigma in LOG10_DAYS],
        Step(): [[t0] for t0 in gaps],
    }
    return [
        Template(waveform, np.array(values))
        for waveform, grid in grids.items()
        if type(waveform) in kinds
        for values in grid
    ]
