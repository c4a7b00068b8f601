"""Parameters with their coefficients: from a run, from a quick preview or set by hand."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..likelihood.pulsar import Likelihood
from ..model.bound import BoundModel
from ..sampling.chain import start_from_prior
from ..sampling.forecast import sweep_seconds
from ..sampling.schedule import Round, sampled
from ..sampling.steps.step import sweep
from ..sampling.sweeps import steps_for
from ..units import Floats

PREVIEW_DRAWS = 160
SETTLING_SWEEPS = 6


@dataclass(frozen=True, eq=False)
class JointDraws:
    """One draw to a row: every parameter's value, and the coefficients that belong to them."""

    values: Floats
    coefficients: Floats

    def thinned(self, count: int) -> JointDraws:
        rows = np.unique(np.linspace(0, len(self.values) - 1, count).astype(int))
        return JointDraws(self.values[rows], self.coefficients[rows])


def stored_draws(bound: BoundModel, rounds: Sequence[Round]) -> JointDraws:
    """The sampled draws, or during warm-up the latest ones."""
    used = sampled(rounds) or rounds[-1:]
    # The earliest draws of all are still the prior's.
    skip = len(used[0].kept_rows) // 2 if len(rounds) == 1 else 0
    draws = np.concatenate([np.concatenate(r.draws[:, r.kept_rows[skip:]]) for r in used])
    coefficients = np.concatenate([np.concatenate(r.coefficients[:, skip:]) for r in used])
    return JointDraws(bound.values(draws), coefficients)


def preview_draws(
    bound: BoundModel, known: Mapping[str, float], seconds: float = 0.25, max_sweeps: int = 30
) -> JointDraws:
    """A few sweeps, warm-started from the `known` values. Not converged, and never a result."""
    deadline, rng = time.monotonic() + seconds, np.random.default_rng(0)
    likelihood = Likelihood(bound)
    steps = steps_for(likelihood)
    state = likelihood.at(bound.starting_values(known))
    if not np.isfinite(state.ln_l):
        state = start_from_prior(likelihood, rng)
    states = [state]
    # Where even one sweep would keep the user waiting, the starting values have to do.
    sweeps = max_sweeps if sweep_seconds(bound) < 4 * seconds else 0
    # Compiling, or a busy machine, must not use up the sweeps that leave the starting values.
    least = np.clip(seconds // sweep_seconds(bound), 1, SETTLING_SWEEPS)
    while len(states) <= sweeps and (len(states) <= least or time.monotonic() < deadline):
        state = sweep(state, steps, len(states), rng)
        states.append(state)
    recent = states[len(states) // 2 :][-4:]
    each = PREVIEW_DRAWS // len(recent)
    return JointDraws(
        np.repeat([state.values for state in recent], each, axis=0),
        np.concatenate([state.draw_coefficients(rng, each) for state in recent]),
    )


def completed_draws(bound: BoundModel, values: Floats) -> JointDraws:
    """Coefficients for another sampler's draws of the parameters."""
    likelihood, rng = Likelihood(bound), np.random.default_rng(0)
    values = values[np.unique(np.linspace(0, len(values) - 1, PREVIEW_DRAWS).astype(int))]
    try:
        drawn = [likelihood.at(row).draw_coefficients(rng, 3) for row in values]
    except np.linalg.LinAlgError as error:
        raise InputError("At some of these draws the likelihood is lost to round-off.") from error
    return JointDraws(values.repeat(3, axis=0), np.concatenate(drawn))


def conditional_draws(bound: BoundModel, values: Floats) -> tuple[JointDraws, float]:
    """Coefficients given hand-set values, and ln L there."""
    state = Likelihood(bound).regular_at(values)
    coefficients = state.draw_coefficients(np.random.default_rng(0), PREVIEW_DRAWS)
    return JointDraws(np.tile(values, (PREVIEW_DRAWS, 1)), coefficients), state.ln_l
