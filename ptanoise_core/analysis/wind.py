"""The solar wind that pulsars share: each one's posterior for each bin, and the array's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import logsumexp

from ..data.pulsar import Provenance
from ..errors import InputError
from ..model.parameters import Parameter
from ..model.wind import N_439, N_EXCESS, SolarWind
from ..units import Floats
from .joint_wind import Gaussians, multiplied


@dataclass(frozen=True, eq=False)
class Density:
    """ln of a posterior density, up to a constant, at evenly spaced points."""

    parameter: Parameter
    points: Floats
    ln_density: Floats

    @property
    def density(self) -> Floats:
        return np.exp(self.ln_density - logsumexp(self.ln_density)) / np.diff(self.points[:2])

    def quantiles(self, *levels: float) -> list[float]:
        cumulative = np.cumsum(self.density) - self.density / 2
        return np.interp(levels, cumulative / self.density.sum(), self.points).tolist()


def _marginals(gaussians: Gaussians) -> dict[str, Density]:
    space = gaussians.space
    rows = zip(space.parameters, gaussians.points, gaussians.ln_marginals(), strict=True)
    return {parameter.name: Density(parameter, x, ln_y) for parameter, x, ln_y in rows}


@dataclass(frozen=True, eq=False)
class SharedDensity:
    """One parameter: its posterior from each pulsar by name, and from all. `mjd` bounds its bin.

    `product` is its marginal in the product of the pulsars' posteriors for all bins at once.
    """

    each: dict[str, Density]
    product: Density
    mjd: tuple[float, float] | None

    @property
    def is_excess(self) -> bool:
        return self.product.parameter.quantity == N_EXCESS


def share(wind: SolarWind, pulsars: Mapping[str, Gaussians]) -> dict[str, SharedDensity]:
    found: dict[str, dict[str, Density]] = {}
    for pulsar, gaussians in pulsars.items():
        for name, density in _marginals(gaussians).items():
            found.setdefault(name, {})[pulsar] = density
    for name, each in found.items():
        (first_name, first), *others = each.items()
        for other_name, other in others:
            if other.parameter.prior != first.parameter.prior:
                raise InputError(f"{first_name} and {other_name} have different priors on {name}.")
    shared = {}
    for name, joint in _marginals(multiplied(list(pulsars.values()))).items():
        number = joint.parameter.element
        mjd = None if number is None else wind.bin_mjd(number)
        shared[name] = SharedDensity(found[name], joint, mjd)
    return dict(sorted(shared.items(), key=lambda pair: (pair[0] == N_439.key, pair[1].mjd or ())))


def check_one_meaning(pulsars: Mapping[str, Provenance]) -> None:
    """Densities can be combined, and so can excesses over one wind."""
    excesses = {name: each for name, each in pulsars.items() if not each.wind_is_known}
    if densities := [name for name in pulsars if excesses and name not in excesses]:
        raise InputError(
            f"The solar wind is a density for {', '.join(densities)}, but for "
            f"{', '.join(excesses)} an excess over a removed wind that the file does not state. "
            "Combine each group alone, or read the second from par and tim files."
        )
    takers = {
        name: {*each.collaborations} for name, each in excesses.items() if each.collaborations
    }
    for one, other in combinations(takers, 2):
        if not takers[one] & takers[other]:
            raise InputError(
                f"The solar winds of {one} and {other} are excesses over what different "
                "collaborations removed. Combine each release alone, or read par and tim files."
            )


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
        if other.has_steep_term != first.has_steep_term:
            raise InputError(f"Only one of {first_name} and {name} has the r^-4.39 term.")
    return first
