"""A Gaussian mixture fitted to draws, as a source of proposals."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from ..units import Floats

_PRIOR_SHARE = 0.05
_INFLATION = 1.1


@dataclass(frozen=True, eq=False)
class Mixture:
    """A density on the unit cube: Gaussians in z = Φ⁻¹(u), where the prior is a standard normal.

    The prior itself is the last component, so that no region is out of reach.
    """

    weights: Floats
    means: Floats
    roots: Floats
    inverse_roots: Floats
    ln_scales: Floats

    @classmethod
    def fit(cls, units: Floats, max_components: int, seed: int = 0) -> "Mixture":
        # Imported here: it takes a second, and only the end of a warm-up stage needs it.
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        normal = _to_normal(units)
        count, size = normal.shape
        centre, scale = normal.mean(axis=0), normal.std(axis=0) + 1e-9
        components = int(np.clip(count // (6 * size + 10), 1, max_components))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = GaussianMixture(components, reg_covar=1e-6, n_init=2, random_state=seed).fit(
                (normal - centre) / scale
            )
        # Components with few draws are widened, and lose their chance correlations.
        members = (fitted.weights_ * count)[:, None, None]
        own = fitted.covariances_ * np.eye(size)
        covariances = (members * fitted.covariances_ + 2 * size * own) / (members + size)
        roots = _INFLATION * scale[:, None] * np.linalg.cholesky(covariances)
        weights = np.append((1 - _PRIOR_SHARE) * fitted.weights_, _PRIOR_SHARE)
        roots = np.concatenate([roots, [np.eye(size)]])
        means = np.vstack([centre + scale * fitted.means_, np.zeros(size)])
        ln_scales = np.log(weights) - np.log(np.einsum("kii->ki", roots)).sum(axis=1)
        return cls(weights, means, roots, np.linalg.inv(roots), ln_scales)

    def propose(
        self, unit: Floats, memory: Floats, is_local: bool, rng: np.random.Generator
    ) -> tuple[Floats, float]:
        """A move that is reversible for the mixture, and the log of its Hastings factor.

        The point keeps a share `memory` of each standardised coordinate as it passes from its own
        component to a random one, or stays in its own if `is_local`.
        """
        standardised, cumulative, before = self._decompose(_to_normal(unit))
        source = np.searchsorted(cumulative, rng.random() * cumulative[-1])
        target = np.searchsorted(self.weights[:-1].cumsum(), rng.random())
        target = source if is_local else target
        fresh = np.sqrt(1 - memory**2) * rng.standard_normal(len(unit))
        normal = self.means[target] + self.roots[target] @ (memory * standardised[source] + fresh)
        return ndtr(normal), before - self._decompose(normal)[2]

    def _decompose(self, normal: Floats) -> tuple[Floats, Floats, float]:
        """Coordinates in each component, their cumulative shares, and ln(density / prior)."""
        standardised = np.einsum("kij,kj->ki", self.inverse_roots, normal - self.means)
        ln_parts = self.ln_scales - 0.5 * np.einsum("ki,ki->k", standardised, standardised)
        peak = ln_parts.max()
        cumulative = np.exp(ln_parts - peak).cumsum()
        return standardised, cumulative, float(peak + np.log(cumulative[-1]) + normal @ normal / 2)


def _to_normal(units: Floats) -> Floats:
    return ndtri(np.minimum(np.maximum(units, 1e-15), 1 - 1e-15))
