"""What follows from a converged common process. Each is computed on Dask once, and then kept."""

import io
import math
from dataclasses import dataclass

import numpy as np

from ..analysis.dropout import PowerLawGrid, PulsarEvidence, dropout_factors, pulsar_evidence
from ..analysis.hellings_downs import OptimalStatistic, Reweighted, pair_statistics, separations
from ..errors import read_json
from ..evidence.bridge import Evidence
from ..evidence.odds import BayesFactor
from ..files import write_atomically, write_json
from ..jobs import tasks
from ..jobs.fairness import Workers
from ..store.array_run import ArrayRun
from ..store.problems import ArrayProblem
from ..units import Floats

_REWEIGHTED_PER_CHAIN = 250


@dataclass(frozen=True)
class Significance:
    """The common process against none, and each pulsar's dropout factor.

    Both need each pulsar's red noise to have few parameters, and the second needs a power law.
    """

    factor: BayesFactor | None
    dropout: dict[str, BayesFactor]


def stored_significance(run: ArrayRun) -> Significance | None:
    path = run.folder / f"significance-{run.status().rounds}.json"
    if not path.exists():
        return None
    factor, dropout = map(read_json(path).get, ("factor", "dropout"))
    each = {name: BayesFactor(**stored) for name, stored in dropout.items()}
    return Significance(factor and BayesFactor(**factor), each)


def significance(run: ArrayRun, workers: Workers) -> Significance:
    if stored := stored_significance(run):
        return stored
    model, values, status = run.model, np.concatenate(run.converged_draws()), run.status()
    values = model.values(values[:: max(1, len(values) // 1500)])
    grid = PowerLawGrid.of(model, values) if model.common.kernel.is_power_law else None
    submit = workers.submit
    shared = (submit(tasks.hold, run.problem()), submit(np.asarray, values), grid)
    found = workers.gather([submit(_pulsar_evidence, *shared, n) for n in range(len(model.reds))])
    factor, dropout = None, {}
    if status.evidence and all(each.null for each in found):
        errors = (each.null.error for each in found)
        null = Evidence(sum(each.null.value for each in found), math.hypot(*errors))
        factor = BayesFactor.between(status.evidence, null)
        if grid is not None:
            dropout = dict(zip(model.pulsar_names, dropout_factors(found, grid)[1], strict=True))
    plain = {"factor": factor and vars(factor), "dropout": {k: vars(v) for k, v in dropout.items()}}
    write_json(run.folder / f"significance-{status.rounds}.json", plain)
    return Significance(factor, dropout)


def _pulsar_evidence(
    problem: ArrayProblem, values: Floats, grid: PowerLawGrid | None, pulsar: int
) -> PulsarEvidence:
    """The pulsar's own run shows where its red noise lies without the common process."""
    red, guides = problem.likelihood.bound.reds[pulsar], [values]
    if red is not None:
        alone = problem.stored("red", pulsar)
        guides.append(np.tile(values[0], (len(alone), 1)))
        guides[1][:, red.slots] = alone
    return pulsar_evidence(problem.likelihood, pulsar, guides, grid)


@dataclass(frozen=True, eq=False)
class Correlations:
    """`common` holds the common process's values at the draws that were used, as rows."""

    reweighted: Reweighted
    statistic: OptimalStatistic
    common: Floats
    ln_weights: Floats

    def resampled(self) -> Floats | None:
        """Rows of `common` as the Hellings-Downs posterior has them."""
        if self.reweighted.ln_factor is None:
            return None
        cumulative = np.exp(self.ln_weights - self.ln_weights.max()).cumsum()
        levels = (np.arange(4000) + 0.5) / 4000 * cumulative[-1]
        return self.common[np.searchsorted(cumulative, levels)]

    def amplitudes_squared(self) -> Floats:
        """The optimal statistic's Â² at each draw of a power law, for that draw's γ."""
        return self.statistic.power * 100.0 ** self.common[:, 0]


def stored_correlations(run: ArrayRun) -> Correlations | None:
    path = run.folder / f"correlations-{run.status().rounds}.npz"
    if not path.exists():
        return None
    with np.load(path, allow_pickle=False) as stored:
        statistic = OptimalStatistic(stored["power"], stored["snr"], stored["binned"])
        gains = stored["ln_weights"]
        return Correlations(Reweighted.of(gains), statistic, stored["common"], gains.ravel())


def correlations(run: ArrayRun, workers: Workers) -> Correlations:
    if stored := stored_correlations(run):
        return stored
    model, draws, rounds = run.model, run.converged_draws(), run.status().rounds
    separations(model)
    kept = np.unique(np.linspace(0, draws.shape[1] - 1, _REWEIGHTED_PER_CHAIN).astype(int))
    rows, submit = np.concatenate(model.values(draws[:, kept])), workers.submit
    problem = submit(tasks.hold, run.problem())
    batches = workers.gather([submit(_pairs, problem, part) for part in np.array_split(rows, 24)])
    gains, estimates, precisions = map(np.concatenate, zip(*batches, strict=True))
    content = io.BytesIO()
    arrays: dict = {
        "ln_weights": gains.reshape(len(draws), -1),
        "common": rows[:, model.common.slots],
    }
    np.savez(content, **arrays, **vars(OptimalStatistic.of(model, estimates, precisions)))
    write_atomically(run.folder / f"correlations-{rounds}.npz", content.getvalue())
    return correlations(run, workers)


def _pairs(problem: ArrayProblem, rows: Floats) -> tuple[Floats, Floats, Floats]:
    return pair_statistics(problem.likelihood, rows)
