"""Convergence diagnostics, from ArviZ."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..units import Floats

MIN_DRAWS = 50
"""Per chain. Shorter chains cannot estimate their own autocorrelation."""


@dataclass(frozen=True)
class Estimate:
    """A parameter's median and 68% interval, bulk ESS and rank-normalised split R-hat."""

    median: float
    q16: float
    q84: float
    ess: float
    rhat: float


def _arviz() -> Any:
    # It takes a second to import, which neither a worker nor the first plot should wait for.
    from arviz_stats.base import array_stats

    return array_stats


def rhat_limit(ess_target: float) -> float:
    """At an ESS of 400 even a stationary parameter fails 1.01 a third of the time."""
    return max(1.01, 1 + 8 / ess_target)


def estimate(chains: Floats) -> list[Estimate]:
    """Summarise an array of (chain, draw, parameter)."""
    if chains.shape[2] == 0:
        return []
    by_parameter = np.moveaxis(chains, 2, 0)
    q16, median, q84 = np.quantile(by_parameter, [0.16, 0.5, 0.84], axis=(1, 2))
    ess = rhat = np.full(len(median), np.nan)
    if chains.shape[1] >= 4:
        with np.errstate(all="ignore"):
            ess, rhat = _arviz().ess(by_parameter), _arviz().rhat(by_parameter)
    # A parameter that never moved in some chain has no diagnostics, and must not pass.
    stuck = ~np.isfinite(ess + rhat) | (np.ptp(by_parameter, axis=2) == 0).any(axis=1)
    ess, rhat = np.where(stuck, 0, ess), np.where(stuck, 99, np.minimum(rhat, 99))
    return [Estimate(*map(float, row)) for row in zip(median, q16, q84, ess, rhat, strict=True)]


def mean_ess(series: Floats) -> float:
    """The effective size of (chain, draw) for estimating its mean; never more than its size."""
    if np.ptp(series) == 0:
        return float(series.size)
    return min(float(_arviz().ess(series.astype(float), method="mean")), float(series.size))


def progress(estimates: list[Estimate], draws_per_chain: int, ess_target: float) -> float:
    """The share of the needed draws that a run has; 1 exactly when it has converged.

    R-hat − 1 falls as 1 / draws, which puts it on the same scale as ESS.
    """
    excess = rhat_limit(ess_target) - 1
    shares = [min(e.ess / ess_target, excess / max(e.rhat - 1, 1e-9)) for e in estimates]
    return min(1.0, draws_per_chain / MIN_DRAWS, *shares)
