"""One model on one pulsar: its likelihood, simulations and runs."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from ptanoise_core.analysis import reconstruction
from ptanoise_core.analysis.draws import stored_draws
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.errors import InputError
from ptanoise_core.jobs.options import Cluster
from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.model import simulate as simulation
from ptanoise_core.store.records import DEFAULT_ESS
from ptanoise_core.store.run import Run
from ptanoise_core.store.sampled import Sampled
from ptanoise_core.store.store import RunStore

from .inputs import Location, ModelLike, NoiseLike, PulsarLike, bind, load_pulsar, match_fixed
from .workers import WorkersLike, cluster, follow


def loglike(
    pulsar: PulsarLike,
    model: ModelLike,
    points: Iterable[Mapping[str, float]],
    fix: NoiseLike | None = None,
) -> list[float]:
    """ln L at each point.

    Args:
        points: Dictionaries with a value for every free parameter, by name.
    """
    likelihood, results = Likelihood(bind(pulsar, model, fix)[0]), []
    for number, point in enumerate(points, 1):
        if not isinstance(point, Mapping):
            raise InputError("The points must be a list of {parameter: value} objects.")
        try:
            results.append(likelihood(point))
        except InputError as error:
            raise InputError(f"Point {number}: {error}") from error
        if not math.isfinite(results[-1]):
            raise InputError(f"Point {number}: ln L is lost to round-off. Lower an amplitude.")
    return results


def simulate(
    pulsar: PulsarLike, model: ModelLike, *, fix: NoiseLike | None = None, seed: int = 0
) -> Pulsar:
    """A new pulsar on the same TOAs, with its `truth` attached.

    Parameters that neither the model nor `fix` fixes are drawn from their priors.
    """
    # Only its TOAs are used, so the wind that was removed from its residuals does not matter.
    bound = bind(load_pulsar(pulsar).with_provenance(wind_is_known=True), model)[0]
    values = {} if fix is None else match_fixed(bound, fix).used
    return simulation.simulate(bound.pulsar, bound.model, seed, values)


def run(
    pulsar: PulsarLike,
    model: ModelLike,
    *,
    fix: NoiseLike | None = None,
    ess: int = DEFAULT_ESS,
    seed: int | None = None,
    max_sweeps: int | None = None,
    home: Location | None = None,
    workers: WorkersLike = None,
    progress: bool = True,
) -> Run:
    """Sample until every parameter has converged or the budget is spent.

    Returns:
        The stored run. Check its `summary()["converged"]`.
    """
    bound, fixed = bind(pulsar, model, fix)
    workers = workers if isinstance(workers, Cluster) else Cluster(workers)
    created = RunStore(home).create(bound, seed, ess, max_sweeps, fixed)
    return resume(created, workers=workers, progress=progress)


def resume(
    run: Sampled | str,
    *,
    ess: int | None = None,
    max_sweeps: int | None = None,
    home: Location | None = None,
    workers: WorkersLike = None,
    progress: bool = True,
) -> Any:
    """Continue a run from its last committed draw, and return it.

    Args:
        ess: A new target, which can extend a converged run.
        max_sweeps: A new budget. By default one that was spent is doubled.
    """
    run = run if isinstance(run, Sampled) else RunStore(home).open_sampled(run)
    if run.status().converged and ess is None:
        return run
    with cluster(workers) as coordinator:
        coordinator.launch(run, ess, max_sweeps)
        follow(coordinator, run, progress)
    return run


def open_run(run: Run | str, home: Location | None = None) -> Run:
    """The stored run of that id."""
    return run if isinstance(run, Run) else RunStore(home).open(run)


def runs(home: Location | None = None) -> list[Run]:
    """The stored runs, newest first."""
    return RunStore(home).runs()


def reconstruct(run: Run | str, home: Location | None = None) -> reconstruction.Reconstruction:
    """Each component of a run against time.

    Returns:
        Curves whose `bands` are the 2.5, 16, 50, 84 and 97.5% quantiles: `components` in µs at
        1400 MHz, `dm` in pc cm⁻³, and the solar wind's `density` in cm⁻³.
    """
    run = open_run(run, home)
    run.draws()
    return reconstruction.reconstruct(run.bound, stored_draws(run.bound, run.rounds()))
