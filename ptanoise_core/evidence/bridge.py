"""ln Z from posterior draws, by bridge sampling (Meng and Wong 1996)."""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy.special import expit

from ..likelihood.state import AnyLikelihood
from ..model.parameters import ParameterSpace
from ..sampling.diagnostics import mean_ess
from ..units import Floats
from .surrogate import Surrogate

MIN_DRAWS = 20
"""Per chain."""


@dataclass(frozen=True)
class Evidence:
    """ln Z with its standard error."""

    value: float
    error: float


@dataclass(frozen=True, eq=False)
class Bridge:
    """A surrogate fitted to the first half of each chain, and ln(L π / q) on the second half."""

    surrogate: Surrogate
    ln_weights: Floats

    @classmethod
    def build(cls, bound: ParameterSpace, draws: Floats, ln_l: Floats) -> Bridge:
        values, half = bound.values(draws), draws.shape[1] // 2
        surrogate = Surrogate.fit(
            bound, np.concatenate(values[:, :half]), np.flatnonzero(bound.is_free)
        )
        ln_ratio = surrogate.ln_ratio(np.concatenate(values[:, half:])).reshape(len(draws), -1)
        return cls(surrogate, ln_l[:, half:] - ln_ratio)

    def weigh_proposals(
        self, likelihood: AnyLikelihood, count: int, rng: np.random.Generator
    ) -> Floats:
        """ln(L π / q) at draws from the surrogate."""
        bound = likelihood.bound
        values = self.surrogate.redraw(np.tile(bound.low, (count, 1)), rng)
        inside, ln_weights = np.isfinite(values).all(axis=1), np.full(count, -np.inf)
        rows = values[inside]
        ln_weights[inside] = likelihood.ln_l_of(rows) - self.surrogate.ln_ratio(rows)
        return ln_weights


def bridge_estimate(posterior: Floats, proposed: Floats) -> Evidence:
    """From ln(L π / q) on posterior chains and on independent proposals.

    The error is that of Frühwirth-Schnatter (2004), with the chains' autocorrelation counted.
    """
    finite = np.append(posterior, proposed[np.isfinite(proposed)])
    ln_odds = np.log(mean_ess(posterior) / len(proposed))

    def terms(ln_z: float) -> tuple[Floats, Floats]:
        return expit(ln_z - posterior - ln_odds), expit(proposed - ln_z + ln_odds)

    def imbalance(ln_z: float) -> float:
        from_posterior, from_proposals = terms(ln_z)
        return float(np.exp(ln_odds) * from_posterior.mean() - from_proposals.mean())

    ln_z = scipy.optimize.brentq(imbalance, finite.min() - 50, finite.max() + 50, xtol=1e-8)
    from_posterior, from_proposals = terms(ln_z)
    variance = sum(
        series.var() / max(series.mean() ** 2 * size, 1e-300)
        for series, size in (
            (from_posterior, mean_ess(from_posterior)),
            (from_proposals, len(proposed)),
        )
    )
    # With less than one draw's worth of overlap the formula sees no scatter, but nothing is known.
    overlap = from_proposals.sum()
    return Evidence(
        float(ln_z), float(np.sqrt(variance if overlap >= 1 else 1 / max(overlap, 1e-4)))
    )
