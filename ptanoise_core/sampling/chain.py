"""Chains of sweeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..likelihood.state import AnyLikelihood
from ..units import Floats, Ints
from .steps.step import Step, sweep

KEPT_COEFFICIENTS = 25
"""At most this many draws of a segment keep their coefficients."""


@dataclass(frozen=True, eq=False)
class Segment:
    """Consecutive draws of one chain. `coefficients` belong to the draws at `kept_rows`."""

    draws: Floats
    ln_l: Floats
    coefficients: np.ndarray
    kept_rows: Ints


def start_from_prior(likelihood: AnyLikelihood, rng: np.random.Generator) -> Any:
    """A state with a finite ln L. Amplitudes are lowered until it has one."""
    bound = likelihood.bound
    is_lowered = np.array(
        [p.quantity.is_amplitude and not p.quantity.is_white for p in bound.parameters]
    )
    for share in 1 - 0.9 ** np.arange(100):
        values = bound.draw_prior(rng)
        values[is_lowered] -= share * (values - bound.low)[is_lowered]
        if np.isfinite((state := likelihood.at(values)).ln_l):
            return state
    raise InputError(
        "The likelihood is lost to round-off wherever this prior was tried: a process is so much "
        "stronger than the white noise that it cannot be told from the timing model. Lower its "
        "amplitude or slope."
    )


def advance(
    likelihood: AnyLikelihood,
    steps: Sequence[Step],
    start: Floats | None,
    stream: tuple[int, ...],
    sweeps: int,
) -> Segment:
    """Continue a chain from the draw `start`, or begin one from the prior.

    The result depends only on the arguments: `stream` seeds all of its randomness.
    """
    bound, rng = likelihood.bound, np.random.default_rng(stream)
    state = (
        start_from_prior(likelihood, rng) if start is None else likelihood.at(bound.values(start))
    )
    kept_rows = np.arange(sweeps)[:: -int(np.ceil(sweeps / KEPT_COEFFICIENTS))][::-1]
    draws, ln_l, kept, first = [], [], [], int(rng.integers(6))
    for row in range(sweeps):
        state = sweep(state, steps, first + row, rng)
        draws.append(state.values[bound.is_free])
        ln_l.append(state.ln_l)
        if row in kept_rows:
            kept.append(state.coefficients)
    return Segment(np.array(draws), np.array(ln_l), np.array(kept, dtype=np.float32), kept_rows)
