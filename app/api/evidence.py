"""The Python interface to Bayes factors, the event search and automatic selection."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ptanoise_core.analysis import event_search
from ptanoise_core.analysis.marginals import interval
from ptanoise_core.errors import InputError
from ptanoise_core.evidence.odds import BayesFactor
from ptanoise_core.evidence.savage_dickey import narrowed
from ptanoise_core.evidence.savage_dickey import savage_dickey as savage_dickey_factors
from ptanoise_core.model.priors import LinearExp, Uniform
from ptanoise_core.model.variants import Grid
from ptanoise_core.store.model_selection import ModelSelection
from ptanoise_core.store.records import DEFAULT_ESS
from ptanoise_core.store.run import Run
from ptanoise_core.store.store import RunStore
from ptanoise_core.workflows.league import League

from ..reporting.descriptions import describe_decision
from .inputs import Location, ModelLike, NoiseLike, PulsarLike, bind, load_pulsar, tell
from .runs import open_run
from .workers import WorkersLike, cluster, run_all


def plain_factor(factor: BayesFactor | None) -> dict[str, Any] | None:
    if factor is None:
        return None
    value, error = factor.value / math.log(10), factor.error / math.log(10)
    return {"log10": value, "error": error, "relation": factor.relation, "text": str(factor)}


def plain_interval(values: Sequence[float]) -> dict[str, float]:
    return dict(zip(("median", "q16", "q84"), values, strict=True))


def compare(
    runs: Sequence[Run | str],
    *,
    product_space: bool = False,
    home: Location | None = None,
    workers: WorkersLike = None,
) -> dict[str, Any]:
    """Rank runs of one pulsar by their evidence.

    Args:
        product_space: Also estimate each Bayes factor by product-space sampling.

    Returns:
        What `ptanoise compare --json` prints: the "league", best first, and the "inclusion" of
        each component and the "averaged_red_noise" over the converged runs.
    """
    league = League.of_exactly([open_run(run, home) for run in runs])
    names = league.names()
    entries = [
        {
            "run": entry.run.id,
            "model": names[entry.run.id],
            "converged": entry.status.converged,
            "ln_evidence": entry.status.evidence and asdict(entry.status.evidence),
            "ln_charge": entry.run.ln_charge,
            "bayes_factor": plain_factor(entry.factor),
            "probability": entry.probability,
        }
        for entry in league.entries
    ]
    if product_space:
        from ptanoise_core.workflows.product_space import product_space as sample_jointly

        with cluster(workers) as coordinator:
            factors = sample_jointly([entry.run for entry in league.entries], coordinator)
        for entry, factor in zip(entries, factors, strict=True):
            entry["product_space"] = plain_factor(factor)
    red = league.averaged_red_noise()
    averaged = (
        {}
        if red is None
        else dict(zip(("red_noise_log10_A", "red_noise_gamma"), red.T, strict=True))
    )
    return {
        "league": entries,
        "inclusion": {
            name: {"probability": probability, "prior": prior}
            for name, (probability, prior) in league.inclusion().items()
        },
        "notes": league.notes(),
        "averaged_red_noise": {name: plain_interval(interval(x)) for name, x in averaged.items()},
    }


def run_grid(
    pulsar: PulsarLike,
    model: ModelLike,
    grid: Grid,
    *,
    fix: NoiseLike | None = None,
    ess: int = DEFAULT_ESS,
    seed: int | None = None,
    home: Location | None = None,
    workers: WorkersLike = None,
    progress: bool = True,
) -> list[Run]:
    """A run of every variant of `model`. Stored runs are reused; with a seed, only of that seed.

    Args:
        grid: The kernels, dts (days), numbers of modes and optional events to vary.
    """
    bounds = grid.bind(bind(pulsar, model, fix)[0])
    with cluster(workers) as coordinator:
        return run_all(coordinator, RunStore(home), bounds, ess, seed, progress)


def savage_dickey(run: Run | str, home: Location | None = None) -> dict[str, dict[str, Any]]:
    """By parameter, the Bayes factor of the model against itself with that parameter switched off.

    Returns:
        For each its "log10", "error", "relation" and "text". If "log10" is None, "text" says why.
    """
    run = open_run(run, home)
    return {
        each.parameter: plain_factor(each.factor)
        or {"log10": None, "text": f"Not applicable: {each.reason}"}
        for each in savage_dickey_factors(run.bound, run.converged_draws())
    }


def narrow_prior(
    run: Run | str,
    parameter: str,
    low: float,
    high: float,
    home: Location | None = None,
    *,
    linexp: bool = False,
) -> dict[str, Any] | None:
    """By how much the run's Bayes factor against any other model changes with a narrower prior.

    Args:
        parameter: A free parameter's name.
        low: The new uniform prior's lower end, in the parameter's units and within the old prior.
        high: Its upper end.
        linexp: Make the new prior uniform in 10^x instead. The old one may have any shape.

    Returns:
        The factor's "log10", "error", "relation" and "text".
    """
    run, prior = open_run(run, home), LinearExp(low, high) if linexp else Uniform(low, high)
    return plain_factor(narrowed(run.bound, run.converged_draws(), parameter, prior))


def search_events(run: Run | str, home: Location | None = None) -> list[event_search.Candidate]:
    """Dips, cusps and annual terms that the run's model leaves in the residuals, loudest first."""
    run = open_run(run, home)
    run.converged_draws()
    return event_search.search_events(run.bound, run.best_values())


def select(
    pulsar: PulsarLike,
    protocol: str = "nanograv",
    *,
    quick: bool = False,
    seed: int | None = None,
    home: Location | None = None,
    workers: WorkersLike = None,
    progress: bool = True,
) -> ModelSelection:
    """Choose a noise model by a collaboration's procedure. Calling it again resumes.

    Args:
        protocol: "nanograv" or "epta".
        quick: Fix the white noise during the search.

    Returns:
        The stored selection, with its `model` and `summary()`.
    """
    from ptanoise_core.workflows.protocols import launch_selection, obtain_selection

    store, shown = RunStore(home), 0
    with cluster(workers) as coordinator:
        selection = obtain_selection(store, load_pulsar(pulsar), protocol, quick, seed)
        if selection.status().state != "converged":
            launch_selection(selection, store, coordinator)
        finished = False
        while not finished:
            finished, status = coordinator.wait(selection, 0.25), selection.status()
            for decision in status.decisions[shown:] if progress else []:
                text = f"{decision.question}: {decision.outcome}\n    {describe_decision(decision)}"
                tell([f"{selection.record['pulsar']}  {text}"])
            shown = len(status.decisions)
    if status.state in ("failed", "damaged"):
        raise InputError(f"The selection {selection.id} failed. {status.message}")
    return selection
