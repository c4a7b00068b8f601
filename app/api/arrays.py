"""The Python interface to arrays of pulsars."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ptanoise_core.analysis.wind import SharedDensity
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.errors import InputError
from ptanoise_core.model.array import Common
from ptanoise_core.model.bound import BoundModel, leniently_bound
from ptanoise_core.model.model import wind_notes
from ptanoise_core.store.array_run import ArrayRun
from ptanoise_core.store.records import DEFAULT_ESS
from ptanoise_core.store.run import Run
from ptanoise_core.store.store import RunStore
from ptanoise_core.workflows import array

from ..presets import RELEASED
from .inputs import Location, ModelLike, PulsarLike, load_model, load_pulsar, tell
from .runs import open_run
from .workers import WorkersLike, cluster, follow, run_all
from .writing import write_files

if TYPE_CHECKING:
    from ptanoise_core.workflows.array_results import Correlations, Significance


def _opened(runs: Sequence[Run | str], home: Location | None) -> list[Run]:
    opened = [open_run(run, home) for run in runs]
    array.check_combinable(opened)
    return opened


def run_array(
    pulsars: Sequence[PulsarLike],
    model: ModelLike | None = None,
    *,
    ess: int = DEFAULT_ESS,
    seed: int | None = None,
    home: Location | None = None,
    workers: WorkersLike = None,
    progress: bool = True,
) -> list[Run]:
    """A run of the model on each pulsar. Stored runs are reused; with a seed, only of that seed.

    Args:
        pulsars: Each is anything that a `pulsar` may be.
        model: A file is used as it is, and a preset is fitted to each pulsar. The default is the
            model that was released with the data.
    """
    bounds = _bound_to_each(map(load_pulsar, pulsars), RELEASED if model is None else model)
    with cluster(workers) as coordinator:
        return run_all(coordinator, RunStore(home), bounds, ess, seed, progress)


def _bound_to_each(pulsars: Iterable[Pulsar], model: ModelLike) -> list[BoundModel]:
    """One file may fix the values of many pulsars, but each entry must apply to one of them."""
    bounds, absences = [], []
    for pulsar in pulsars:
        loaded = load_model(model, pulsar)
        try:
            bound, absent = leniently_bound(pulsar, loaded)
        except InputError as error:
            raise InputError(f"{pulsar.name}: {error}") from error
        tell(f"{pulsar.name}: {note}" for note in wind_notes(pulsar, loaded))
        bounds.append(bound)
        absences.append(set(absent))
    if absences and (unused := sorted(set.intersection(*absences))):
        raise InputError(f"[fixed] names no parameter of these pulsars: {', '.join(unused)}.")
    return bounds


def solar_wind(runs: Sequence[Run | str], home: Location | None = None) -> dict[str, SharedDensity]:
    """For each solar-wind parameter, every pulsar's posterior and the array's, in cm⁻³."""
    return array.shared_wind(_opened(runs, home))


def fix_wind(
    runs: Sequence[Run | str],
    *,
    home: Location | None = None,
    workers: WorkersLike = None,
    progress: bool = True,
) -> list[Run]:
    """A new run of each model, with the solar wind fixed at the array's medians."""
    opened = _opened(runs, home)
    store, settings = RunStore(opened[0].home), opened[0].settings
    bounds = array.with_fixed_wind(opened)
    with cluster(workers) as coordinator:
        return run_all(coordinator, store, bounds, settings.ess, settings.seed, progress)


@dataclass(frozen=True)
class CommonResult:
    """The last two are None if the run has not converged, or `correlations` if not asked for."""

    run: ArrayRun
    significance: Significance | None
    correlations: Correlations | None


def common(
    runs: Sequence[Run | str],
    *,
    modes: int = Common.modes,
    gamma: float | None = None,
    free_spectrum: bool = False,
    hellings_downs: bool = False,
    ess: int = DEFAULT_ESS,
    seed: int | None = None,
    max_sweeps: int | None = None,
    home: Location | None = None,
    workers: WorkersLike = None,
    progress: bool = True,
) -> CommonResult:
    """Sample a red process that the runs' pulsars share. A stored run of the same is reused.

    Args:
        modes: The number of frequencies, in steps of one over the array's span.
        gamma: Fixes the power law's γ, which is otherwise free.
        free_spectrum: One amplitude a frequency, in place of the power law.
        hellings_downs: Add Hellings-Downs reweighting and the optimal statistic.

    Returns:
        The `run` and, once it has converged, its `significance` and `correlations`.
    """
    from ptanoise_core.workflows import array_results

    process, opened = Common(modes, gamma, free_spectrum), _opened(runs, home)
    if hellings_downs and len(opened) < 2:
        raise InputError("Correlations need two or more pulsars.")
    store = RunStore(opened[0].home)
    run = array.find_array(store, opened, process, seed)
    if run is None:
        run = array.create_array(store, opened, process, seed, ess, max_sweeps)
    with cluster(workers) as coordinator:
        if not run.status().converged or run.settings.ess < ess:
            coordinator.launch(run, ess, max_sweeps)
            follow(coordinator, run, progress)
        if not run.status().converged:
            return CommonResult(run, None, None)
        pool = coordinator.workers_for(store.home)
        correlations = array_results.correlations(run, pool) if hellings_downs else None
        return CommonResult(run, array_results.significance(run, pool), correlations)


def export_array(runs: Sequence[Run | str], path: Location, home: Location | None = None) -> None:
    """Write data, models, one noise dictionary and search.py, as a folder or a zip file."""
    write_files(path, array.enterprise_files(_opened(runs, home)))
