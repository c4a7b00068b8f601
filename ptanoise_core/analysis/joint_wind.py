"""The joint posterior of the solar wind that pulsars share, from their separate runs.

Given the rest of a pulsar's model, ln L is Gaussian in all of its densities at once. Its posterior
for them is so a mixture of Gaussians, one to a draw, which keeps the correlation of its bins.
The array's posterior is the product of these mixtures, with the prior counted once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from ..errors import InputError
from ..likelihood.pulsar import Likelihood
from ..likelihood.solver import Solver
from ..model.bound import BoundModel
from ..model.parameters import Parameter, ParameterSpace
from ..model.priors import Normal
from ..model.wind import N_439
from ..sampling.diagnostics import estimate
from ..sampling.moves import slice_draw
from ..sampling.schedule import CHAINS
from ..sampling.steps.delays import draw_density
from ..units import Floats, Ints

POINTS, MIN_ESS, MAX_BINS = 1501, 400, 300
_SWEEPS = (400, 1600, 6400)


class WindSpace(ParameterSpace):
    """Free solar-wind parameters. The r^−4.39 term's is the logarithm of its density."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        if len(parameters) > MAX_BINS:
            raise InputError(f"There are {len(parameters)} wind bins; an array takes {MAX_BINS}.")
        super().__init__(list(parameters))
        # Each draw keeps a matrix, so with very many bins there are fewer draws.
        self.kept_draws = min(400, 10**7 // len(parameters) ** 2)
        self.is_logarithmic = np.array([p.quantity == N_439 for p in parameters])
        self._parabolas = np.transpose([p.free_prior.parabola for p in parameters])

    def prior_along(self, values: Floats, axis: Floats) -> tuple[float, float]:
        """The slope and the curvature of the ln prior at `values`, in this direction."""
        peaks, slopes, curvatures = self._parabolas
        return float((slopes - curvatures * (values - peaks)) @ axis), float(curvatures @ axis**2)

    def densities(self, values: Floats) -> Floats:
        """Of values whose last axis is the parameter."""
        return np.where(self.is_logarithmic, 10 ** np.where(self.is_logarithmic, values, 0), values)


@dataclass(frozen=True, eq=False)
class Gaussians:
    """For each of some draws, ln L = slopes · n − ½ nᵀ precisions n in the densities n.

    `values` are the draws' values of the parameters of `space`.
    """

    space: WindSpace
    values: Floats
    slopes: Floats
    precisions: Floats

    @classmethod
    def of(cls, bound: BoundModel, draws: Floats) -> Gaussians:
        """From rows of a run's draws."""
        wind, likelihood = bound.solar_wind, Likelihood(bound)
        free = np.flatnonzero(bound.is_free[wind.slots]) if wind else np.zeros(0, np.intp)
        if wind is None or not len(free):
            raise InputError(f"The run of {bound.pulsar.name} has no free solar wind.")
        slots, templates = wind.slots[free], wind.templates[:, free].toarray()
        space = WindSpace([bound.parameters[slot] for slot in slots])
        rows = np.linspace(0, len(draws) - 1, min(space.kept_draws, len(draws))).astype(int)
        thinned = bound.values(draws[rows])
        products = [Solver(likelihood.at(values)).products(templates) for values in thinned]
        precisions, gradients = map(np.array, zip(*products, strict=True))
        slopes = gradients + np.matvec(precisions, space.densities(thinned[:, slots]))
        return cls(space, thinned[:, slots], slopes, precisions)

    def ln_l(self, densities: Floats) -> Floats:
        """One value for each draw."""
        pulled = (self.precisions.reshape(-1, len(densities)) @ densities).reshape(
            self.slopes.shape
        )
        return (self.slopes - pulled / 2) @ densities

    def ln_integrals(self) -> Floats:
        """Of each Gaussian over the prior, up to one constant.

        The prior's edges rule out a formula. But each Gaussian comes with one draw of itself, so
        they can be bridged with each other (Meng and Wong 1996).
        """
        ln_l = np.array([self.ln_l(densities) for densities in self.space.densities(self.values)])
        ln_integrals = ln_l.diagonal()
        for _ in range(1000):
            mixture = logsumexp(ln_l - ln_integrals, axis=1, keepdims=True)
            earlier, ln_integrals = ln_integrals, logsumexp(ln_l - mixture, axis=0)
            if np.ptp(ln_integrals - earlier) < 1e-3:
                break
        return ln_integrals

    @cached_property
    def points(self) -> Floats:
        """A grid for each parameter: its whole prior, or under a normal one, around its draws."""
        low, high = self.space.low.copy(), self.space.high.copy()
        for slot, prior in self.space.shaped.items():
            if isinstance(prior, Normal):
                drawn = self.values[:, slot]
                low[slot] = max(drawn.min() - 4 * drawn.std(), prior.low)
                high[slot] = min(drawn.max() + 4 * drawn.std(), prior.high)
        return np.linspace(low, high, POINTS).T

    def ln_marginals(self) -> Floats:
        """Each parameter's at `points`, as the mean of its conditionals, for smooth tails."""
        grids, total = self.space.densities(self.points.T).T, -np.inf
        priors = (parameter.free_prior for parameter in self.space.parameters)
        ln_priors = np.array([p.ln_shape(x) for p, x in zip(priors, self.points, strict=True)])
        drawn = self.space.densities(self.values)
        for densities, slope, precision in zip(drawn, self.slopes, self.precisions, strict=True):
            change, gradient = grids - densities[:, None], slope - precision @ densities
            ln_l = change * (gradient[:, None] - change * precision.diagonal()[:, None] / 2)
            ln_p = ln_l + ln_priors
            total = np.logaddexp(total, ln_p - logsumexp(ln_p, axis=1, keepdims=True))
        return np.asarray(total)


def multiplied(pulsars: Sequence[Gaussians]) -> Gaussians:
    """Draws of the product of the pulsars' posteriors. Parameters are shared by name."""
    product = _Product(pulsars)
    for sweeps in _SWEEPS:
        # A fixed seed, so that the same runs always give the same medians.
        chains = [product.chain(sweeps, np.random.default_rng(chain)) for chain in range(CHAINS)]
        values, members = (np.array(each) for each in zip(*chains, strict=True))
        if all(each.ess >= MIN_ESS and each.rhat < 1.02 for each in estimate(values)):
            values, members = np.concatenate(values), np.concatenate(members)
            rows = np.linspace(0, len(values) - 1, 3 * product.space.kept_draws).astype(int)
            slopes, precisions = map(
                np.array, zip(*map(product.summed, members[rows]), strict=True)
            )
            return Gaussians(product.space, values[rows], slopes, precisions)
    raise InputError(
        "The joint posterior of the solar wind did not converge. Use wider bins, or leave out a "
        "pulsar that contradicts the others."
    )


class _Product:
    """A Gibbs sampler, which alternates between the densities and each pulsar's Gaussian."""

    def __init__(self, pulsars: Sequence[Gaussians]) -> None:
        by_name = {p.name: p for pulsar in pulsars for p in pulsar.space.parameters}
        self.pulsars, self.space = pulsars, WindSpace(list(by_name.values()))
        slots = {name: slot for slot, name in enumerate(by_name)}
        self.slots = [np.array([slots[p.name] for p in each.space.parameters]) for each in pulsars]
        self.blocks = [np.ix_(each, each) for each in self.slots]
        self.ln_integrals = [pulsar.ln_integrals() for pulsar in pulsars]
        # Correlated bins move well only along the axes of their Gaussian.
        linear = np.flatnonzero(~self.space.is_logarithmic)
        precision = self.summed(np.zeros(len(pulsars), np.intp))[1][np.ix_(linear, linear)]
        priors = [self.space.parameters[slot].free_prior for slot in linear]
        confined = np.diag([(p.high - p.low) ** -2.0 + p.parabola[2] for p in priors])
        self.axes = np.zeros((len(linear), len(slots)))
        self.axes[:, linear] = np.linalg.eigh(precision + confined)[1].T

    def summed(self, members: Ints) -> tuple[Floats, Floats]:
        """The slope and precision of the product of one Gaussian from each pulsar."""
        size = len(self.space.low)
        slope, precision = np.zeros(size), np.zeros((size, size))
        for pulsar, slots, block, member in zip(
            self.pulsars, self.slots, self.blocks, members, strict=True
        ):
            slope[slots] += pulsar.slopes[member]
            precision[block] += pulsar.precisions[member]
        return slope, precision

    def chain(self, sweeps: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """The values and each pulsar's Gaussian, less a quarter for warm-up."""
        values, drawn = self.space.draw_prior(rng), []
        members = np.array([rng.integers(len(pulsar.values)) for pulsar in self.pulsars])
        for _ in range(sweeps):
            slope, precision = self.summed(members)
            for slot in range(len(values)):
                values[slot] = self._redrawn(values, slot, slope, precision, rng)
            for axis in self.axes:
                values = values + axis * self._step(values, axis, slope, precision, rng)
            members = self._members(self.space.densities(values), rng)
            drawn.append((values.copy(), members))
        kept_values, kept_members = zip(*drawn[sweeps // 4 :], strict=True)
        return np.array(kept_values), np.array(kept_members)

    def _members(self, densities: Floats, rng: np.random.Generator) -> Ints:
        ln_weights = (
            pulsar.ln_l(densities[slots]) - ln_integrals
            for pulsar, slots, ln_integrals in zip(
                self.pulsars, self.slots, self.ln_integrals, strict=True
            )
        )
        return np.array([np.argmax(each + rng.gumbel(size=len(each))) for each in ln_weights])

    def _redrawn(
        self, values: Floats, slot: int, slope: Floats, precision: Floats, rng: np.random.Generator
    ) -> float:
        space = self.space
        parabola = (slope[slot] - precision[slot] @ space.densities(values), precision[slot, slot])
        prior = space.parameters[slot].free_prior
        return draw_density(values[slot], bool(space.is_logarithmic[slot]), parabola, prior, rng)

    def _step(
        self,
        values: Floats,
        axis: Floats,
        slope: Floats,
        precision: Floats,
        rng: np.random.Generator,
    ) -> float:
        pulled, moving = precision @ axis, axis != 0
        gradient, curvature = self.space.prior_along(values, axis)
        gradient += float(slope @ axis - pulled @ self.space.densities(values))
        curvature += float(pulled @ axis)
        ends = (np.array([self.space.low, self.space.high]) - values)[:, moving] / axis[moving]
        limits = float(ends.min(axis=0).max()), float(ends.max(axis=0).min())
        return slice_draw(lambda step: step * (gradient - step * curvature / 2), 0.0, limits, rng)
