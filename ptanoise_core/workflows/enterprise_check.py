"""An independent check of a run's likelihood, as a Dask job."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..errors import InputError
from ..interop.export import missing_enterprise, to_pta
from ..store.problems import PulsarProblem
from ..store.run import Run
from ..units import Floats

if TYPE_CHECKING:
    from ..jobs.fairness import Workers

TOLERANCE = 1e-3


@dataclass(frozen=True)
class Check:
    """`largest_difference` is the most that the two disagree on Δ ln L between any two draws."""

    draws: int
    largest_difference: float

    @property
    def agrees(self) -> bool:
        return self.largest_difference < TOLERANCE


def check_with_enterprise(run: Run, workers: Workers, count: int = 20) -> Check:
    if reason := missing_enterprise():
        raise InputError(reason)
    if not (chains := run.chains()):
        raise InputError(f"Run {run.id} has no free parameters, so there is nothing to compare.")
    draws = np.array([chain.ravel() for chain in chains.values()]).T
    chosen = draws[np.unique(np.linspace(0, len(draws) - 1, count).astype(int))]
    differences = workers.result(workers.submit(_differences, run.problem(), chosen))
    return Check(len(chosen), float(np.ptp(differences)))


def _differences(problem: PulsarProblem, draws: Floats) -> list[float]:
    likelihood = problem.likelihood
    pta, names = to_pta(likelihood.bound), likelihood.bound.free_names
    points = [dict(zip(names, draw.tolist(), strict=True)) for draw in draws]
    return [likelihood(point) - pta.get_lnlikelihood(point) for point in points]
