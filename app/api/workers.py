"""Starting Dask workers, and waiting for what they do."""

from typing import TYPE_CHECKING

from tqdm import tqdm

from ptanoise_core.errors import InputError
from ptanoise_core.jobs.options import Cluster
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.store.run import Run
from ptanoise_core.store.sampled import Sampled
from ptanoise_core.store.store import RunStore

from ..reporting.descriptions import describe_progress

if TYPE_CHECKING:
    from ptanoise_core.jobs.coordinator import Coordinator


WorkersLike = int | Cluster | None


def cluster(workers: WorkersLike) -> Coordinator:
    # Dask takes a second to import, which functions that do not sample need not pay.
    from ptanoise_core.jobs.coordinator import Coordinator

    return Coordinator(workers)


def progress_bar(is_shown: bool, text: str = "") -> tqdm:
    layout = "{percentage:3.0f}%|{bar:20}| {desc}"
    return tqdm(desc=text, total=1.0, bar_format=layout, disable=not is_shown)


def follow(coordinator: Coordinator, run: Sampled, progress: bool) -> None:
    """Wait for a run, showing how it does."""
    with progress_bar(progress) as bar:
        finished, shown = False, None
        while not finished:
            finished, status = coordinator.wait(run, 0.25), run.status()
            if status != shown:
                bar.n, shown = status.progress, status
                bar.set_description_str(f"{run.id}: {describe_progress(status)}")
    if status.state in ("failed", "damaged"):
        raise InputError(f"Run {run.id} failed. {status.message}")


def run_all(
    coordinator: Coordinator,
    store: RunStore,
    bounds: list[BoundModel],
    ess: int,
    seed: int | None,
    progress: bool,
) -> list[Run]:
    """Stored runs are reused; with a seed, only those of that seed."""
    return wait_for(coordinator, coordinator.ensure(store, bounds, ess, seed), progress)


def wait_for(coordinator: Coordinator, started: list[Run], progress: bool) -> list[Run]:
    for each in tqdm(started, unit="run", disable=not progress):
        coordinator.wait(each)
    return started
