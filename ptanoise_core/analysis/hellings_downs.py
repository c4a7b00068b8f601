"""Correlations between pulsars, from draws of the uncorrelated common process."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax, xlogy

from ..errors import InputError
from ..likelihood.array import ArrayLikelihood, correlated
from ..likelihood.conditional import integrated
from ..model.array import ArrayModel
from ..sampling.diagnostics import mean_ess
from ..units import Floats

MIN_ESS = 50
"""With fewer effective draws left, reweighting gives no result."""
_BINS = 8


def hellings_downs(angles: Floats) -> Floats:
    """For two distinct pulsars."""
    x = (1 - np.cos(angles)) / 2
    return 1.5 * xlogy(x, x) - x / 4 + 0.5


def separations(model: ArrayModel) -> Floats:
    """In radians, between every two pulsars."""
    if len(model.directions) < 2:
        raise InputError("Correlations need two or more pulsars.")
    if (unknown := np.isnan(model.directions).any(axis=1)).any():
        raise InputError(f"The file of {model.pulsar_names[unknown.argmax()]} holds no position.")
    return np.arccos(np.clip(model.directions @ model.directions.T, -1, 1))


def pair_statistics(likelihood: ArrayLikelihood, rows: Floats) -> tuple[Floats, Floats, Floats]:
    """For each row of values: ln L with correlations less ln L without, and for each pair of
    pulsars the estimate of its correlation and that estimate's inverse variance."""
    common, overlap = likelihood.bound.common, hellings_downs(separations(likelihood.bound))
    np.fill_diagonal(overlap, 1)
    pairs, found = np.triu_indices(len(overlap), 1), []
    for values in rows:
        stack, variances = likelihood.at(values).stack, common.entries(values[common.slots])
        scale = np.append(np.sqrt(variances), 1)
        scaled = (scale[:, None] * stack * scale)[:, :-1]
        # Fᵀ P⁻¹ [F r], with P all of a pulsar's noise, in units of the common spectrum.
        filtered = np.linalg.solve(np.eye(len(variances)) + scaled[:, :, :-1], scaled)
        signal, response = filtered[:, :, -1], filtered[:, :, :-1].reshape(len(stack), -1)
        weights = (response @ response.T)[pairs]
        gain = correlated(stack, variances, overlap) - integrated(stack, variances)
        found.append((gain, (signal @ signal.T)[pairs] / weights, weights))
    gains, correlations, precisions = map(np.array, zip(*found, strict=True))
    return gains, correlations, precisions


@dataclass(frozen=True)
class Reweighted:
    """ln B of Hellings-Downs against the uncorrelated process; None if `ess` is too low."""

    ess: float
    ln_factor: float | None
    error: float | None

    @classmethod
    def of(cls, ln_weights: Floats) -> Reweighted:
        """From (chain, draw)."""
        weights = softmax(ln_weights) * ln_weights.size
        independent = mean_ess(weights)
        ess = float(independent / np.mean(weights**2))
        if ess < MIN_ESS:
            return cls(ess, None, None)
        ln_mean = float(logsumexp(ln_weights)) - math.log(weights.size)
        return cls(ess, ln_mean, float(weights.std() / math.sqrt(independent)))


@dataclass(frozen=True, eq=False)
class OptimalStatistic:
    """One value for each draw of the noise. `power` is relative to that draw's common spectrum.

    `binned` holds each bin's mean angle in degrees, its correlation and its error, averaged over
    the draws. Errors treat the pairs as independent, as they are when nothing is correlated.
    """

    power: Floats
    snr: Floats
    binned: Floats

    @classmethod
    def of(cls, model: ArrayModel, correlations: Floats, precisions: Floats) -> OptimalStatistic:
        angles = separations(model)[np.triu_indices(len(model.directions), 1)]
        expected = hellings_downs(angles)
        information = precisions @ expected**2
        power = (correlations * precisions) @ expected / information
        # A draw with next to no common power would otherwise swamp the average.
        weights, totals = precisions.mean(axis=0), (correlations * precisions).mean(axis=0)
        bins = np.array_split(np.argsort(angles), min(_BINS, len(angles)))
        binned = [
            (
                np.degrees(angles[pairs] @ weights[pairs] / total),
                totals[pairs].sum() / total,
                total**-0.5,
            )
            for pairs in bins
            if (total := weights[pairs].sum()) > 0
        ]
        return cls(power, power * np.sqrt(information), np.array(binned))
