"""Residuals as an analyst looks at them: per TOA and averaged over epochs."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..data.epochs import Epochs
from ..data.pulsar import Pulsar
from ..data.timing import Timing
from ..model.bound import BoundModel
from ..units import DAY, MICROSECOND, Floats
from .draws import PREVIEW_DRAWS, JointDraws


@dataclass(frozen=True, eq=False)
class Points:
    mjd: Floats
    value: Floats
    error: Floats
    radio_mhz: Floats
    backend: np.ndarray

    @property
    def extent(self) -> float:
        """A plot range about zero that holds every point but wild ones of huge uncertainty."""
        size = np.abs(self.value)
        return float(1.08 * size[self.error < 10 * np.median(self.error)].max()) or 1.0


@dataclass(frozen=True, eq=False)
class Residuals:
    toas: Points
    epochs: Points


@lru_cache(maxsize=8)
def post_fit_residuals(pulsar: Pulsar, timing: Timing) -> Residuals:
    """In µs with raw errors, after a least-squares fit of the timing model alone."""
    epochs, errors = Epochs.of(pulsar), pulsar.errors / MICROSECOND
    values = timing.post_fit(pulsar.errors) / MICROSECOND
    weight = epochs.total(errors**-2)
    averages = epochs.total(values * errors**-2) / weight
    return residuals_at(pulsar, epochs, (values, errors), (averages, weight**-0.5))


def whitened_residuals(bound: BoundModel, draws: JointDraws) -> Residuals:
    """What the posterior-mean fit leaves, in units of the median white noise, ECORR included."""
    epochs, values = bound.epochs, np.median(draws.values, axis=0)
    noise = _left_by_mean_fit(bound, draws.thinned(PREVIEW_DRAWS))
    per_toa, per_epoch = (level[:, 0] for level in bound.white.whiten(values, noise[:, None]))
    return residuals_at(
        bound.pulsar, epochs, (per_toa, np.ones_like(per_toa)), (per_epoch, np.ones_like(per_epoch))
    )


def _left_by_mean_fit(bound: BoundModel, draws: JointDraws) -> Floats:
    timing = bound.timing
    residuals = (timing.residuals - timing.basis @ timing.offset) / MICROSECOND
    distinct, group = np.unique(draws.values, axis=0, return_inverse=True)
    shares = np.bincount(group) / len(group)
    fit = sum(
        share * bound.deterministic(values) for share, values in zip(shares, distinct, strict=True)
    )
    if not any(len(process.profile.slots) for process in bound.processes):
        return (
            residuals - fit - bound.stochastic(distinct[0], draws.coefficients.mean(0, dtype=float))
        )
    for number, values in enumerate(distinct):
        mean = draws.coefficients[group == number].mean(axis=0, dtype=float)
        fit = fit + shares[number] * bound.stochastic(values, mean)
    return residuals - fit


def residuals_at(
    pulsar: Pulsar, epochs: Epochs, per_toa: tuple[Floats, Floats], per_epoch: tuple[Floats, Floats]
) -> Residuals:
    radio = epochs.total(pulsar.radio_mhz) / epochs.sizes
    return Residuals(
        Points(pulsar.toas / DAY, *per_toa, pulsar.radio_mhz, pulsar.backends),
        Points(epochs.times / DAY, *per_epoch, radio, pulsar.backends[epochs.bounds[:-1]]),
    )
