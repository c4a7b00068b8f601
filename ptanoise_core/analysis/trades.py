"""Which parts of a model can stand in for each other."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..data.solar import elongation, missing_geometry
from ..likelihood.pulsar import Likelihood
from ..model.bound import BoundModel
from ..model.ecorr import ECORR
from ..sampling.dependence import ranks, standardised
from ..units import Floats
from .draws import JointDraws

ECORR_OWNER = "ECORR"


@dataclass(frozen=True)
class Trade:
    """`delays` correlates two reconstructions over the draws; −1 means only their sum is known.

    `strongest` is the largest rank correlation between their parameters, which `between` names.
    """

    one: str
    other: str
    delays: float
    strongest: float
    between: str


@dataclass(frozen=True, eq=False)
class Absorbed:
    """The posterior mean of what ECORR takes from each epoch, in µs. Angles are in degrees."""

    delay: Floats
    radio_mhz: Floats
    elongation: Floats | None


def trades(bound: BoundModel, draws: JointDraws) -> tuple[list[Trade], Absorbed | None]:
    """The strongest trade comes first."""
    epochs, pulsar = bound.epochs, bound.pulsar
    weights = pulsar.errors**-2 / epochs.spread(epochs.total(pulsar.errors**-2))
    series = _epoch_delays(bound, draws.thinned(160), weights)
    absorbed = None
    if ECORR_OWNER in series:
        rows, has = epochs.bounds[:-1], epochs.total(bound.white.blocks.shares.sum(axis=1)) > 0
        angles = None if missing_geometry(pulsar) else np.degrees(elongation(pulsar))[rows][has]
        radio = epochs.total(pulsar.radio_mhz * weights)[has]
        absorbed = Absorbed(series[ECORR_OWNER].mean(axis=1)[has], radio, angles)

    # Every slow process trades with the timing model, which is of no interest here.
    scale = np.sqrt(epochs.total(pulsar.errors**-2))[:, None]
    vectors, sizes, _ = np.linalg.svd(
        scale * epochs.total(bound.timing.basis * weights[:, None]), full_matrices=False
    )
    timing = vectors[:, sizes > 1e-6 * sizes[0]]
    for name, delays in series.items():
        wobble = scale * (delays - delays.mean(axis=1, keepdims=True))
        series[name] = (wobble - timing @ (timing.T @ wobble)).ravel()
    order = standardised(ranks(draws.values))
    found = []
    for one, other in combinations(
        (name for name, delays in series.items() if delays.std() > 1e-6), 2
    ):
        correlation = float(np.corrcoef(series[one], series[other])[0, 1])
        found.append(Trade(one, other, correlation, *_strongest(bound, order, one, other)))
    return sorted(found, key=lambda trade: trade.delays), absorbed


def _epoch_delays(bound: BoundModel, draws: JointDraws, weights: Floats) -> dict[str, Floats]:
    """Each component's weighted mean over each epoch, as (epoch, draw)."""
    epochs, residuals, rng = bound.epochs, Likelihood(bound).residuals, np.random.default_rng(0)
    series: dict[str, list[Floats]] = {}
    for values, coefficients in zip(draws.values, draws.coefficients.astype(float), strict=True):
        delays = {each.name: each.delay(values, coefficients) for each in bound.processes}
        delays |= {each.name: each.delay(values) for each in bound.delays}
        timing = bound.timing_basis(values) @ coefficients[: bound.n_timing]
        left = residuals - sum(delays.values(), timing)
        means = {name: epochs.total(delay * weights) for name, delay in delays.items()}
        if bound.white.ecorrs:
            means[ECORR_OWNER] = epochs.total(bound.white.shared_part(values, left, rng) * weights)
        for name, mean in means.items():
            series.setdefault(name, []).append(mean)
    return {name: np.transpose(means) for name, means in series.items()}


def _strongest(bound: BoundModel, order: Floats, one: str, other: str) -> tuple[float, str]:
    owners = np.array([ECORR_OWNER if p.quantity == ECORR else p.owner for p in bound.parameters])
    first, second = (np.flatnonzero((owners == name) & bound.is_free) for name in (one, other))
    if not len(first) or not len(second):
        return 0.0, ""
    matrix = order[:, first].T @ order[:, second] / len(order)
    i, j = np.unravel_index(np.abs(matrix).argmax(), matrix.shape)
    pair = (bound.parameters[first[i]].label, bound.parameters[second[j]].label)
    return float(matrix[i, j]), " and ".join(pair)
