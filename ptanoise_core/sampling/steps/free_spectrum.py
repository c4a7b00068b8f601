"""The exact update of a free spectrum, which one pulsar or several may share."""

import numpy as np

from ...likelihood.loops import variance_ln_l
from ...model.parameters import ParameterSpace
from ...units import Floats, Ints
from ..moves import slice_under


def scan_frequencies(
    space: ParameterSpace,
    values: Floats,
    slots: Ints,
    stack: Floats,
    rng: np.random.Generator,
) -> Floats:
    """Draw each free ρ from its 2 × 2 conditionals, given the `stack` of a DiagonalConditional."""
    log10_rho = values[slots]
    covariance = np.linalg.inv(stack[:, :-1, :-1] + np.diag((100.0 ** -(log10_rho + 6)).repeat(2)))
    mean = covariance @ stack[:, :-1, -1:]
    for k in np.flatnonzero(space.is_free[slots]).tolist():
        pair, before = slice(2 * k, 2 * k + 2), 100.0 ** -(log10_rho[k] + 6)
        spread, axes = np.linalg.eigh(covariance[:, pair, pair])
        along = axes.mT @ mean[:, pair]
        precision, power = np.maximum(1 / spread - before, 0), (along[..., 0] / spread) ** 2
        terms = (precision.ravel(), power.ravel(), 0.0)
        log10_rho[k] = slice_under(
            space.parameters[slots[k]].free_prior,
            lambda level, terms=terms: variance_ln_l(level, *terms),  # type: ignore[misc]
            log10_rho[k],
            rng,
        )
        change = 100.0 ** -(log10_rho[k] + 6) - before
        columns = covariance[:, :, pair] @ axes
        gain = columns * (change / (1 + change * spread))[:, None]
        mean -= gain @ along
        covariance -= gain @ columns.mT
    return log10_rho
