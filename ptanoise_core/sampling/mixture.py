"""A Gaussian mixture fitted to draws, as a source of proposals."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri, softmax

from ..likelihood.loops import compiled
from ..units import Floats


@dataclass(frozen=True, eq=False)
class Mode:
    """A Gaussian in z with covariance root rootᵀ."""

    mean: Floats
    root: Floats
    ln_mass: float


@dataclass(frozen=True, eq=False)
class Mixture:
    """A density on the unit cube: Gaussians in z = Φ⁻¹(u), where a flat one is a standard normal.

    The flat density is itself a component, so that no region is out of reach.
    """

    weights: Floats
    means: Floats
    roots: Floats
    inverse_roots: Floats
    ln_scales: Floats

    @classmethod
    def fit(
        cls,
        units: Floats,
        max_components: int,
        narrow: tuple[int, ...] = (),
        is_tight: bool = False,
    ) -> Mixture:
        """Wide enough to jump with, or if `is_tight` as close to the draws' density as can be.

        The `narrow` coordinates have sharp modes, so components are told apart by those first.
        """
        # Imported here: it takes a second, and only the end of a warm-up stage needs it.
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        normal = to_normal(units)
        count, size = normal.shape
        centre, scale = normal.mean(axis=0), normal.std(axis=0) + 1e-9
        scale[list(narrow)] /= 6
        standard = (normal - centre) / scale
        most = int(np.clip(count // (6 * size + 10), 1, max_components))
        trials = sorted({min(n, most) for n in (1, 2, 4, 8)}) if is_tight else [most]
        fitted, best = None, np.inf
        for components in trials:
            trial = GaussianMixture(components, reg_covar=1e-6, n_init=2 - is_tight, random_state=0)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                score = trial.fit(standard).bic(standard)
            if fitted is not None and score > best:
                break
            fitted, best = trial, score
        assert fitted is not None
        inflation, prior_share = (1.02, 0.003) if is_tight else (1.1, 0.05)
        # Components with few draws are widened, and lose their chance correlations.
        members = (fitted.weights_ * count)[:, None, None]
        variances = fitted.covariances_ * np.eye(size)
        covariances = (members * fitted.covariances_ + 2 * size * variances) / (members + size)
        roots = inflation * scale[:, None] * np.linalg.cholesky(covariances)
        weights = np.append((1 - prior_share) * fitted.weights_, prior_share)
        roots = np.concatenate([roots, [np.eye(size)]])
        means = np.vstack([centre + scale * fitted.means_, np.zeros(size)])
        return cls._of(weights, means, roots)

    def including(self, modes: list[Mode]) -> Mixture:
        """With half of the weight on `modes`, shared out so that minor ones are tried too."""
        shares = softmax([mode.ln_mass / 2 for mode in modes])
        return self._of(
            np.append(self.weights, shares) / 2,
            np.vstack([self.means, *(mode.mean for mode in modes)]),
            np.concatenate([self.roots, [mode.root for mode in modes]]),
        )

    @classmethod
    def _of(cls, weights: Floats, means: Floats, roots: Floats) -> Mixture:
        # Beside a loud event, a minor mode's weight underflows to zero.
        with np.errstate(divide="ignore"):
            ln_weights = np.log(weights)
        ln_scales = ln_weights - np.log(np.einsum("kii->ki", roots)).sum(axis=1)
        return cls(weights, means, roots, np.linalg.inv(roots), ln_scales)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        chosen = rng.choice(len(self.weights), count, p=self.weights)
        standard = rng.standard_normal((count, self.means.shape[1]))
        return ndtr(self.means[chosen] + np.einsum("nij,nj->ni", self.roots[chosen], standard))

    def ln_density(self, units: Floats) -> Floats:
        """At each row."""
        normal = to_normal(units)
        standard = np.einsum("kij,nkj->nki", self.inverse_roots, normal[:, None] - self.means)
        parts = self.ln_scales - np.sum(standard**2, axis=2) / 2
        return logsumexp(parts, axis=1) + np.sum(normal**2, axis=1) / 2

    def propose(
        self, unit: Floats, memory: Floats, is_local: bool, rng: np.random.Generator
    ) -> tuple[Floats, float]:
        """A move that is reversible for the mixture, and the log of its Hastings factor.

        The point keeps a share `memory` of each standardised coordinate as it passes from its own
        component to a random one, or stays in its own if `is_local`.
        """
        parts = (self.weights, self.means, self.roots, self.inverse_roots, self.ln_scales)
        dice = (rng.random(), -1.0 if is_local else rng.random(), rng.standard_normal(len(unit)))
        normal, ln_hastings = _propose(to_normal(unit), memory, *dice, *parts)
        return ndtr(normal), ln_hastings


@compiled
def _propose(
    normal: Floats,
    memory: Floats,
    from_where: float,
    to_where: float,
    fresh: Floats,
    weights: Floats,
    means: Floats,
    roots: Floats,
    inverse_roots: Floats,
    ln_scales: Floats,
) -> tuple[Floats, float]:
    standardised, cumulative, before = _decompose(normal, means, inverse_roots, ln_scales)
    source = np.searchsorted(cumulative[:-1], from_where * cumulative[-1])
    target = source if to_where < 0 else np.searchsorted(weights[:-1].cumsum(), to_where)
    moved = means[target].copy()
    for j in range(len(moved)):
        along = memory[j] * standardised[source, j] + np.sqrt(1 - memory[j] ** 2) * fresh[j]
        for i in range(len(moved)):
            moved[i] += roots[target, i, j] * along
    return moved, before - _decompose(moved, means, inverse_roots, ln_scales)[2]


@compiled
def _decompose(
    normal: Floats, means: Floats, inverse_roots: Floats, ln_scales: Floats
) -> tuple[Floats, Floats, float]:
    """Coordinates in each component, their cumulative shares, and ln(density in the unit cube)."""
    standardised, ln_parts = np.zeros(means.shape), ln_scales.copy()
    for k in range(len(means)):
        for i in range(len(normal)):
            for j in range(len(normal)):
                standardised[k, i] += inverse_roots[k, i, j] * (normal[j] - means[k, j])
            ln_parts[k] -= standardised[k, i] ** 2 / 2
    peak = ln_parts.max()
    cumulative = np.exp(ln_parts - peak).cumsum()
    return standardised, cumulative, peak + np.log(cumulative[-1]) + (normal**2).sum() / 2


def to_normal(units: Floats) -> Floats:
    return ndtri(np.minimum(np.maximum(units, 1e-15), 1 - 1e-15))
