"""The solar wind that pulsars share: each one's posterior for each bin, and their product."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from ..errors import InputError
from ..inference.likelihood import Likelihood, Solver
from ..model.bound import BoundModel
from ..model.parameters import N_439, Parameter, Uniform
from ..model.spec import SOLAR_WIND_ORIGIN_MJD, SolarWind
from ..units import Floats

_POINTS, _DRAWS = 1501, 200


@dataclass(frozen=True, eq=False)
class Density:
    """ln of a posterior density, up to a constant, at evenly spaced points of the prior."""

    parameter: Parameter
    points: Floats
    ln_density: Floats

    @property
    def density(self) -> Floats:
        return np.exp(self.ln_density - logsumexp(self.ln_density)) / np.diff(self.points[:2])

    def quantiles(self, *levels: float) -> list[float]:
        cumulative = np.cumsum(self.density) - self.density / 2
        return np.interp(levels, cumulative / self.density.sum(), self.points).tolist()


def wind_densities(bound: BoundModel, draws: Floats) -> dict[str, Density]:
    """For each free solar-wind parameter, from rows of draws.

    Given all else ln L is Gaussian in a density. Averaging those Gaussians gives tails that are
    smooth, which a product of many posteriors depends on.
    """
    wind, likelihood = bound.solar_wind, Likelihood(bound)
    free = np.flatnonzero(bound.is_free[wind.slots]) if wind else np.zeros(0, np.intp)
    if wind is None or not len(free):
        raise InputError(f"The run of {bound.pulsar.name} has no free solar wind.")
    slots, templates = wind.slots[free], wind.templates[:, free].toarray()
    points = np.linspace(bound.low[slots], bound.high[slots], _POINTS).T
    densities = np.where(wind.is_logarithmic[free, None], 10 ** points.clip(max=9), points)
    total = np.full(points.shape, -np.inf)
    for values in bound.values(draws[:: max(1, len(draws) // _DRAWS)]):
        precision, gradient = Solver(likelihood.at(values)).products(templates)
        change = densities - wind.densities(values)[free, None]
        ln_l = change * (gradient[:, None] - change * precision.diagonal()[:, None] / 2)
        total = np.logaddexp(total, ln_l - logsumexp(ln_l, axis=1, keepdims=True))
    own = (bound.parameters[slot] for slot in slots)
    return {p.name: Density(p, x, y) for p, x, y in zip(own, points, total, strict=True)}


@dataclass(frozen=True, eq=False)
class SharedDensity:
    """One parameter: each pulsar's posterior by name, and their product. `mjd` bounds its bin."""

    each: dict[str, Density]
    product: Density
    mjd: tuple[float, float] | None


def share(wind: SolarWind, pulsars: Mapping[str, dict[str, Density]]) -> dict[str, SharedDensity]:
    """Priors are uniform, so the product of the posteriors is the joint posterior."""
    found: dict[str, dict[str, Density]] = {}
    for pulsar, densities in pulsars.items():
        for name, density in densities.items():
            found.setdefault(name, {})[pulsar] = density
    shared = {name: _product(wind, each) for name, each in found.items()}
    return dict(sorted(shared.items(), key=lambda pair: (pair[0] == N_439.key, pair[1].mjd or ())))


def _product(wind: SolarWind, each: dict[str, Density]) -> SharedDensity:
    (first_name, first), *others = each.items()
    for name, other in others:
        if other.parameter.prior != first.parameter.prior:
            raise InputError(
                f"{first_name} and {name} have different priors on {first.parameter.name}."
            )
    assert isinstance(first.parameter.prior, Uniform)
    total = np.sum([own.ln_density for own in each.values()], axis=0)
    product = Density(first.parameter, first.points, total)
    return SharedDensity(each, product, _bin(wind, first.parameter.element))


def _bin(wind: SolarWind, number: int | None) -> tuple[float, float] | None:
    if number is None:
        return None
    if wind.edges is not None:
        return wind.edges[number], wind.edges[number + 1]
    start = SOLAR_WIND_ORIGIN_MJD + number * (wind.bin_days or 0)
    return start, start + (wind.bin_days or 0)


def common_bins(winds: Sequence[tuple[str, SolarWind | None]]) -> SolarWind:
    """The binning that all the named winds share."""
    if lacking := [name for name, wind in winds if wind is None]:
        raise InputError(f"The run of {lacking[0]} has no solar wind.")
    (first_name, first), *others = [(name, wind) for name, wind in winds if wind is not None]
    for name, other in others:
        if (other.edges, other.bin_days) != (first.edges, first.bin_days):
            raise InputError(
                f"The runs of {first_name} and {name} have different solar-wind bin edges. Run "
                "both with the same edges or bin_days."
            )
        if (N_439.key in other.priors) != (N_439.key in first.priors):
            raise InputError(f"Only one of {first_name} and {name} has the r^-4.39 term.")
    return first
