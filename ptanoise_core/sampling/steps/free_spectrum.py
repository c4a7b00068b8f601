"""The exact update of a free spectrum, which one pulsar or several may share."""

import numpy as np

from ...likelihood.loops import variance_ln_l
from ...model.space import ParameterSpace
from ...units import Floats, Ints
from ..moves import slice_draw


def scan_frequencies(
    space: ParameterSpace,
    values: Floats,
    slots: Ints,
    data: tuple[Floats, Floats],
    rng: np.random.Generator,
) -> Floats:
    """Draw each free ρ from its 2 × 2 conditionals.

    `data` holds the data precision and the data vector of each pulsar, stacked.
    """
    own = values[slots]
    covariance = np.linalg.inv(data[0] + np.diag((100.0 ** -(own + 6)).repeat(2)))
    mean = covariance @ data[1][:, :, None]
    for k in np.flatnonzero(space.is_free[slots]).tolist():
        pair, before = slice(2 * k, 2 * k + 2), 100.0 ** -(own[k] + 6)
        spread, axes = np.linalg.eigh(covariance[:, pair, pair])
        along = axes.mT @ mean[:, pair]
        precision, power = np.maximum(1 / spread - before, 0), (along[..., 0] / spread) ** 2
        terms = (precision.ravel(), power.ravel(), 0.0)
        own[k] = slice_draw(
            lambda level, terms=terms: variance_ln_l(level, *terms),  # type: ignore[misc]
            own[k],
            (space.low[slots[k]], space.high[slots[k]]),
            rng,
        )
        change = 100.0 ** -(own[k] + 6) - before
        columns = covariance[:, :, pair] @ axes
        gain = columns * (change / (1 + change * spread))[:, None]
        mean -= gain @ along
        covariance -= gain @ columns.mT
    return own
