"""Subsets of a pulsar's TOAs, and how its TOAs are spread."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..units import DAY, MICROSECOND, Mask
from .epochs import group_times
from .pulsar import Pulsar
from .selection import ALL_TOAS, Selection
from .timing import prepare_timing


@dataclass(frozen=True)
class Cut:
    """Keeps the TOAs of `select` within `mjd` and `band` (MHz), less `backends` and `rows`."""

    mjd: Sequence[float] | None = None
    band: Sequence[float] | None = None
    backends: Sequence[str] = ()
    rows: Sequence[int] = ()
    select: Selection = ALL_TOAS

    def kept(self, pulsar: Pulsar) -> Mask:
        mjd, band = (None if limits is None else tuple(limits) for limits in (self.mjd, self.band))
        if any(
            each is not None and not (len(each) == 2 and each[0] < each[1]) for each in (mjd, band)
        ):
            raise InputError("A cut's range is two numbers, the lower first.")
        dropped = Selection(backend=tuple(self.backends)) if len(self.backends) else None
        kept = Selection(mjd=mjd, band=band, exclude=dropped).mask(pulsar) & self.select.mask(
            pulsar
        )
        return kept & ~np.isin(np.arange(pulsar.n_toas), self.rows)

    def __str__(self) -> str:
        parts = ["MJD {:g} to {:g}".format(*self.mjd)] if self.mjd else []
        parts += ["{:g} to {:g} MHz".format(*self.band)] if self.band else []
        parts += [f"without {', '.join(self.backends)}"] if self.backends else []
        parts += [f"without {len(self.rows)} selected TOAs"] if self.rows else []
        return ", ".join(parts if self.select.is_everything else [str(self.select), *parts])

    def apply(self, pulsar: Pulsar) -> Pulsar:
        kept = self.kept(pulsar)
        if kept.all() or not kept.any():
            raise InputError(f"This cut would keep {'all' if kept.any() else 'none'} of the TOAs.")
        note = f"Cut to {kept.sum():,} of {pulsar.n_toas:,} TOAs: {self}."
        provenance = replace(pulsar.provenance, notes=(*pulsar.provenance.notes, note), source=())
        subset = replace(pulsar, provenance=provenance, **pulsar.rows(np.flatnonzero(kept)))
        prepare_timing(subset, "keep")
        return subset


@dataclass(frozen=True)
class Coverage:
    """An observation is a day's TOAs. `cadence_days` is the mean gap between them."""

    n_toas: int
    observations: int
    mjd: tuple[float, float]
    radio_mhz: tuple[float, float]
    cadence_days: float | None
    median_error_us: float

    @classmethod
    def of(cls, pulsar: Pulsar, rows: Mask | slice = slice(None)) -> Coverage:
        mjd, radio = pulsar.toas[rows] / DAY, pulsar.radio_mhz[rows]
        days = mjd[np.unique(group_times(mjd, 0.5), return_index=True)[1]]
        return cls(
            len(mjd),
            len(days),
            (float(mjd.min()), float(mjd.max())),
            (float(radio.min()), float(radio.max())),
            float(np.mean(np.diff(days))) if len(days) > 1 else None,
            float(np.median(pulsar.errors[rows]) / MICROSECOND),
        )
