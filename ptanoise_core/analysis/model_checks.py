"""Are the whitened residuals what the model predicts?

Subtracting a fitted process shrinks the residuals and correlates them. So each is divided by its
own expected scatter, and every statistic is judged against simulations that are fitted alike.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtri, stdtrit

from ..likelihood.pulsar import Likelihood
from ..model.bound import BoundModel
from ..model.parameters import Parameter
from ..units import Floats, Ints
from .marginals import edge_pressed, pulled_out
from .residuals import Points, residuals_at

GRUBBS_LEVEL = 0.05
_ABSORBED = 0.05
"""A residual of which the fit leaves less than this share of the variance says nothing."""
_NULL_LEVELS = (0.025, 0.5, 0.975)


@dataclass(frozen=True)
class Test:
    """`chance` is the probability of a larger statistic under the model, or a bound on it."""

    statistic: float
    chance: float
    is_bound: bool

    @classmethod
    def of(cls, observed_then_simulated: Floats) -> Test:
        observed, total = observed_then_simulated[0], len(observed_then_simulated)
        reached = int(np.sum(observed_then_simulated >= observed))
        return cls(float(observed), reached / total, reached == 1)


@dataclass(frozen=True, eq=False)
class Scatter:
    """The rms of groups of residuals, and the range of 95% of the simulations."""

    places: np.ndarray
    rms: Floats
    expected: Floats


@dataclass(frozen=True, eq=False)
class Whiteness:
    """`quantiles` holds normal quantiles, the residuals', and the range of the simulations'.

    `uncalibrated` is A² of the residuals as they are, which is the EPTA paper's statistic.
    """

    points: Points
    by_backend: Scatter
    by_radio: Scatter
    by_time: Scatter
    quantiles: tuple[Floats, Floats, Floats]
    uncalibrated: float
    anderson_darling: Test
    without_outliers: Test
    outliers: Test


def check_residuals(bound: BoundModel, values: Floats, seed: int = 0) -> dict[str, Whiteness]:
    """For "TOAs", and for "epochs" if some hold several TOAs."""
    state, rng = Likelihood(bound).regular_at(values), np.random.default_rng(seed)
    count = int(np.clip(6e6 / bound.pulsar.n_toas, 40, 200)) - 1
    data = np.column_stack([state.residuals, bound.draw_noise(values, rng, count)])
    mean = state.mean_coefficients(data)
    left = bound.white.whiten(values, data - bound.stochastic(values, mean))
    wobble = state.draw_coefficients(rng, count).T - mean[:, :1]
    taken = bound.white.whiten(values, bound.stochastic(values, wobble))
    places = residuals_at(
        bound.pulsar, bound.epochs, *((whitened[:, 0], whitened[:, 0]) for whitened in left)
    )
    levels = zip(("TOAs", "epochs"), (places.toas, places.epochs), left, taken, strict=True)
    found = {}
    for name, points, whitened, lost in levels:
        # The two variances add up to 1, so their ratio is precise when either is small.
        kept, absorbed = np.mean(whitened[:, 1:] ** 2, axis=1), np.mean(lost**2, axis=1)
        share = kept / (kept + absorbed)
        rows = np.flatnonzero(share > _ABSORBED)
        if len(rows) >= 8 and (name == "TOAs" or len(bound.epochs) < bound.pulsar.n_toas):
            calibrated = whitened[rows] / np.sqrt(share[rows, None])
            found[name] = _whiteness(
                points, rows, calibrated, anderson_darling(np.sort(whitened[:, 0]))
            )
    return found


def _whiteness(points: Points, rows: Ints, series: Floats, uncalibrated: float) -> Whiteness:
    mjd, radio, backend = points.mjd[rows], points.radio_mhz[rows], points.backend[rows]
    ordered = np.sort(series.T)
    trimmed = [without_grubbs_outliers(sample) for sample in ordered]
    ranks = np.geomspace(1, len(rows) / 2, 60).astype(int) - 1
    ranks = np.union1d(ranks, len(rows) - 1 - ranks)
    normal = ndtri((ranks + 0.5) / len(rows))
    return Whiteness(
        Points(mjd, series[:, 0], np.ones(len(rows)), radio, backend),
        _scatter(series, backend, None),
        _scatter(series, radio, _equal_shares(radio, 10)),
        _scatter(series, mjd, _equal_shares(mjd, 14)),
        (normal, ordered[0, ranks], np.quantile(ordered[1:, ranks], _NULL_LEVELS, axis=0)),
        uncalibrated,
        Test.of(np.array([anderson_darling(sample) for sample in ordered])),
        Test.of(np.array([anderson_darling(sample) for sample in trimmed])),
        Test.of(np.array([len(rows) - len(sample) for sample in trimmed])),
    )


def _equal_shares(values: Floats, count: int) -> Ints:
    edges = np.quantile(values, np.linspace(0, 1, min(count, 1 + len(values) // 12) + 1)[1:-1])
    return np.searchsorted(edges, values)


def _scatter(series: Floats, labels: np.ndarray, bins: Ints | None) -> Scatter:
    places, group = np.unique(labels if bins is None else bins, return_inverse=True)
    members = [group == number for number in range(len(places))]
    if bins is not None:
        places = np.array([np.median(labels[rows]) for rows in members])
    rms = np.sqrt([np.mean(series[rows] ** 2, axis=0) for rows in members])
    return Scatter(places, rms[:, 0], np.quantile(rms[:, 1:], _NULL_LEVELS, axis=1))


def anderson_darling(ordered: Floats) -> float:
    """A² of sorted values against the standard normal distribution."""
    weights = (2 * np.arange(len(ordered)) + 1) / len(ordered)
    return float(-len(ordered) - weights @ (log_ndtr(ordered) + log_ndtr(-ordered[::-1])))


def without_grubbs_outliers(ordered: Floats) -> Floats:
    """Drops the most extreme of sorted values for as long as Grubbs's test rejects it."""
    total, squares = ordered.sum(), ordered @ ordered
    while (count := len(ordered)) > 6:
        mean = total / count
        is_top = ordered[-1] - mean > mean - ordered[0]
        extreme, t = ordered[-1 if is_top else 0], stdtrit(count - 2, GRUBBS_LEVEL / (2 * count))
        critical = (count - 1) ** 2 / count * t**2 / (count - 2 + t**2)
        if (extreme - mean) ** 2 * (count - 1) <= critical * (squares - total * mean):
            break
        total, squares = total - extreme, squares - extreme**2
        ordered = ordered[:-1] if is_top else ordered[1:]
    return ordered


def pressed_priors(bound: BoundModel, draws: Floats) -> list[tuple[Parameter, str, float]]:
    """Parameters that press on an edge of their prior, as (parameter, "lower" or "upper", edge).

    An amplitude that reaches its lower edge is merely absent, and a phase or sign has no edge.
    A normal prior's edges are a few standard deviations out, and the data can pull past them.
    """
    found: list[tuple[Parameter, str, float]] = []
    for parameter, chains in zip(bound.free_parameters, np.moveaxis(draws, -1, 0), strict=True):
        prior, quantity = parameter.free_prior, parameter.quantity
        side = None if quantity.is_cyclic else edge_pressed(chains, prior)
        if far := pulled_out(chains, prior):
            found.append((parameter, *far))
        elif side and not (side == "lower" and quantity.is_amplitude):
            found.append((parameter, side, prior.low if side == "lower" else prior.high))
    return found
