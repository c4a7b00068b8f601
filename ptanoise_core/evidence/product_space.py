"""Product-space sampling: one chain that switches between models (Carlin and Chib 1995)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..likelihood.pulsar import Likelihood
from ..model.bound import BoundModel
from ..sampling.diagnostics import mean_ess
from ..sampling.moves import accepts
from ..sampling.steps.step import Step, sweep
from ..sampling.sweeps import steps_for
from ..units import Floats, Ints
from .odds import BayesFactor, ln_share
from .surrogate import Surrogate

SWITCHES = 6
"""Attempts to change model after each sweep."""


@dataclass(frozen=True, eq=False)
class Submodel:
    """One model. A switch keeps its `shared` slots and draws the rest from `pseudo_prior`."""

    steps: list[Step]
    pseudo_prior: Surrogate
    shared: Ints

    @classmethod
    def of(cls, likelihood: Likelihood, draws: Floats, shared_names: Sequence[str]) -> Submodel:
        bound = likelihood.bound
        shared = np.array([bound.slot(name) for name in shared_names], dtype=np.intp)
        unshared = np.setdiff1d(np.flatnonzero(bound.is_free), shared)
        pseudo_prior = Surrogate.fit(bound, bound.values(draws), unshared)
        return cls(steps_for(likelihood, draws), pseudo_prior, shared)


def shared_names(bounds: Sequence[BoundModel], draws: Sequence[Floats]) -> list[str]:
    """The white-noise parameters on whose prior and posterior all models agree."""
    names = []
    for parameter in bounds[0].free_parameters:
        if parameter.quantity.is_white and all(parameter in b.free_parameters for b in bounds):
            columns = [
                d[:, b.free_names.index(parameter.name)] for b, d in zip(bounds, draws, strict=True)
            ]
            if np.ptp([column.mean() for column in columns]) < 0.25 * min(map(np.std, columns)):
                names.append(parameter.name)
    return names


def advance_switching(
    likelihoods: Sequence[Likelihood],
    submodels: Sequence[Submodel],
    ln_weights: Floats,
    start: tuple[int, Floats],
    stream: tuple[int, ...],
    sweeps: int,
) -> tuple[tuple[int, Floats], Ints]:
    """Continue from (model, values). Returns where it ends, and the model after each attempt."""
    rng, (active, values) = np.random.default_rng(stream), start
    state, visits = likelihoods[active].at(values), []

    def height(model: int, ln_l: float, values: Floats) -> float:
        return float(
            ln_weights[model] + ln_l - submodels[model].pseudo_prior.ln_ratio(values[None])[0]
        )

    for number in range(sweeps):
        state = sweep(state, submodels[active].steps, number, rng)
        current = height(active, state.ln_l, state.values)
        for _ in range(SWITCHES):
            other = (active + int(rng.integers(1, len(submodels)))) % len(submodels)
            values = likelihoods[other].bound.low.copy()
            values[submodels[other].shared] = state.values[submodels[active].shared]
            values = submodels[other].pseudo_prior.redraw(values[None], rng)[0]
            if np.isfinite(values).all():
                proposal = likelihoods[other].at(values)
                proposed = height(other, proposal.ln_l, values)
                if accepts(proposed - current, rng):
                    active, state, current = other, proposal, proposed
            visits.append(active)
    return (active, state.values), np.array(visits)


def retuned(ln_weights: Floats, visits: Ints) -> Floats:
    """Weights under which every model would be visited about equally."""
    return ln_weights - np.log(np.bincount(visits.ravel(), minlength=len(ln_weights)) + 0.5)


def bayes_factors(visits: Ints, ln_weights: Floats) -> tuple[int, list[BayesFactor]]:
    """The most probable model that was well visited, and each model against it.

    `visits` is (chain, attempt). The weights are divided out.
    """
    # Attempts within a sweep are far from independent, which a stuck chain could not reveal.
    shares = [ln_share(visits[:, ::SWITCHES] == model) for model in range(len(ln_weights))]
    counted = [model for model, share in enumerate(shares) if share.relation == "="]
    counted = counted or [int(np.bincount(visits.ravel()).argmax())]
    best = max(counted, key=lambda model: np.log(np.mean(visits == model)) - ln_weights[model])
    reference, factors = visits == best, []
    for model, share in enumerate(shares):
        offset = ln_weights[best] - ln_weights[model] - np.log(reference.mean())
        if share.relation != "=" and model != best:
            factors.append(share.shifted(float(offset)))
            continue
        visited = visits == model
        contrast = visited / visited.mean() - reference / reference.mean()
        error = np.sqrt(contrast.var() / mean_ess(contrast))
        factors.append(BayesFactor(float(np.log(visited.mean()) + offset), float(error)))
    return best, factors
