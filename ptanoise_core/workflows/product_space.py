"""Product-space sampling over the models of finished runs, on Dask."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..evidence.odds import BayesFactor
from ..evidence.product_space import (
    Submodel,
    advance_switching,
    bayes_factors,
    retuned,
    shared_names,
)
from ..jobs.coordinator import Coordinator
from ..jobs.tasks import hold
from ..sampling.schedule import CHAINS
from ..store.problems import PulsarProblem
from ..store.run import Run
from ..units import Floats, Ints
from .league import League

MAX_MODELS = 12
_SEGMENT = 15
_TUNING_ROUNDS = 3


def product_space(
    runs: Sequence[Run],
    coordinator: Coordinator,
    sweeps: int = 150,
    seed: int = 0,
    home: Path | None = None,
) -> list[BayesFactor]:
    """Each run's model against the most probable, from how long four chains stay in each.

    The runs supply pseudo-priors and first weights. Neither can bias the result, which so checks
    their evidences. The work counts as that of the store at `home`.
    """
    if not 2 <= len(runs) <= MAX_MODELS:
        raise InputError(f"Product-space sampling takes 2 to {MAX_MODELS} runs, not {len(runs)}.")
    League.of_exactly(runs)
    draws = [np.concatenate(run.converged_draws()) for run in runs]
    shared = shared_names([run.bound for run in runs], draws)
    workers = coordinator.workers_for(home or runs[0].home)
    submit = workers.submit
    problems = [submit(hold, run.problem()) for run in runs]
    submodels = [submit(_submodel, *pair, shared) for pair in zip(problems, draws, strict=True)]
    ln_weights = np.array([-run.summary()["ln_evidence"]["value"] for run in runs])
    starts = [chain % len(runs) for chain in range(CHAINS)]
    states = [(k, runs[k].bound.values(draws[k][-1 - chain])) for chain, k in enumerate(starts)]
    kept = []
    for number in range(_TUNING_ROUNDS + -(-sweeps // _SEGMENT)):
        futures = [
            submit(_advance, problems, submodels, ln_weights, state, (seed, number, chain))
            for chain, state in enumerate(states)
        ]
        results = workers.gather(futures, coordinator.should_stop)
        states, visits = [state for state, _ in results], np.array([each for _, each in results])
        if number < _TUNING_ROUNDS:
            ln_weights = retuned(ln_weights, visits)
        else:
            kept.append(visits)
    # A charge divides out like a weight.
    charges = [run.ln_charge for run in runs]
    return bayes_factors(np.concatenate(kept, axis=1), ln_weights + charges)[1]


def _submodel(problem: PulsarProblem, draws: Floats, shared: list[str]) -> Submodel:
    return Submodel.of(problem.likelihood, draws, shared)


def _advance(
    problems: list[PulsarProblem],
    submodels: list[Submodel],
    ln_weights: Floats,
    state: tuple,
    stream: tuple,
) -> tuple[tuple, Ints]:
    likelihoods = [problem.likelihood for problem in problems]
    return advance_switching(likelihoods, submodels, ln_weights, state, stream, _SEGMENT)
