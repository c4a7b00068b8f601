"""Densities of one and two parameters, for plotting."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import scipy
from contourpy import contour_generator

from ..model.priors import FreePrior, Normal, Uniform
from ..units import Floats

FAR_SDS = 3
"""A median this far from the mean of a normal prior presses on it."""


@dataclass(frozen=True, eq=False)
class Histogram:
    """A histogram that integrates to 1, and the prior's density at `prior_points`."""

    edges: Floats
    density: Floats
    prior_points: Floats
    prior_density: Floats


def interval(samples: Floats) -> list[float]:
    """The median, and the 16% and 84% quantiles."""
    return np.quantile(samples, [0.5, 0.16, 0.84]).tolist()


def plot_range(samples: Floats, prior: FreePrior, include: float | None = None) -> Uniform:
    """The part of the prior that holds the posterior, with some room around it."""
    low, high = np.quantile(samples, [0.002, 0.998])
    if include is not None and prior.low <= include <= prior.high:
        low, high = min(low, include), max(high, include)
    room = 0.25 * (high - low) or 1e-3 * (prior.usual.high - prior.usual.low)
    return Uniform(float(max(low - room, prior.low)), float(min(high + room, prior.high)))


def marginal(samples: Floats, prior: FreePrior, shown: Uniform) -> Histogram:
    bins = int(np.clip(np.sqrt(samples.size), 12, 40))
    counts, edges = np.histogram(samples, bins, (shown.low, shown.high))
    points = np.linspace(shown.low, shown.high, 2 if prior.is_flat else 120)
    density = counts / samples.size / np.diff(edges)
    return Histogram(edges, density, points, np.exp(prior.ln_density(points)))


def edge_pressed(samples: Floats, prior: FreePrior) -> Literal["lower", "upper"] | None:
    """The edge of the prior at which the posterior is still high, unless it is just the prior."""
    step = 0.4 * samples.std()
    if not (step > 0 and prior.cdf(samples).std() < 0.85 / np.sqrt(12)):
        return None
    peak = np.bincount(((samples.ravel() - samples.min()) / step).astype(int)).max()
    lower, upper = ((depth < step).sum() for depth in (samples - prior.low, prior.high - samples))
    return None if max(lower, upper) < 0.5 * peak else "lower" if lower > upper else "upper"


def pulled_out(samples: Floats, prior: FreePrior) -> tuple[str, float] | None:
    """The side of a normal prior, and the value on it, beyond which the data hold the median."""
    if not isinstance(prior, Normal):
        return None
    offset, reach = float(np.median(samples)) - prior.mean, FAR_SDS * prior.sd
    if abs(offset) <= reach:
        return None
    return ("lower", prior.mean - reach) if offset < 0 else ("upper", prior.mean + reach)


def credible_regions(
    x: Floats, y: Floats, shown: tuple[Uniform, Uniform], masses: tuple[float, ...] = (0.95, 0.68)
) -> list[list[list[Floats]]]:
    """For each mass, the polygons (an outline and its holes) of the densest region that holds it.

    Coordinates run from 0 to 1 across the ranges `shown`.
    """
    bins = int(np.clip(x.size ** (1 / 3) * 3, 16, 48))
    counts = np.histogram2d(y.ravel(), x.ravel(), bins, [(u.low, u.high) for u in shown[::-1]])[0]
    density = scipy.ndimage.gaussian_filter(counts, 1.5, mode="reflect")
    ordered = np.sort(density.ravel())[::-1]
    enclosed = np.cumsum(ordered) / x.size
    grid = np.concatenate([[0], (np.arange(bins) + 0.5) / bins, [1]])
    contours = contour_generator(grid, grid, np.pad(density, 1, mode="edge"))
    regions = []
    for mass in masses:
        level = ordered[min(np.searchsorted(enclosed, mass), len(ordered) - 1)]
        filled: Any = contours.filled(level, np.inf)
        regions.append([np.split(p, o[1:-1]) for p, o in zip(*filled, strict=True)])
    return regions


def jensen_shannon(one: Floats, other: Floats) -> float:
    """The divergence of two marginals in nats, from 0 to ln 2, between smoothed histograms."""
    edges = np.histogram_bin_edges(np.append(one, other), 200)
    width = np.sqrt((one.var() + other.var()) / 2) * min(one.size, other.size) ** -0.2
    smoothing = max(0.7 * width / (edges[1] - edges[0]), 0.5)
    densities = (
        scipy.ndimage.gaussian_filter1d(1.0 * np.histogram(x, edges)[0], smoothing)
        for x in (one, other)
    )
    return float(np.nan_to_num(scipy.spatial.distance.jensenshannon(*densities)) ** 2)
