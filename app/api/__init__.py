"""The Python interface. The command line and the dashboard are built on the same functions."""

import math
import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from ptanoise_core.analysis import reconstruction
from ptanoise_core.analysis.draws import stored_draws
from ptanoise_core.data.cuts import Coverage
from ptanoise_core.data.formats.feather import encode_feather
from ptanoise_core.data.formats.paths import CONVERTED_SUFFIXES, is_par, read_converted
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.data.solar import missing_geometry
from ptanoise_core.data.timing import dmx_columns, weighted_rms
from ptanoise_core.errors import InputError, suggest
from ptanoise_core.interop import export
from ptanoise_core.interop.noise_dictionary import DM_AMPLITUDE, Match, match_noise, read_noise
from ptanoise_core.jobs.conversion import Corrections, Reader
from ptanoise_core.jobs.options import Cluster
from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.model import simulate as simulation
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.demo import STORIES, demo_pulsar
from ptanoise_core.model.model import Model
from ptanoise_core.model.modelfile import model_from_dict, read_model
from ptanoise_core.model.wind import wind_notes
from ptanoise_core.store.records import DEFAULT_ESS
from ptanoise_core.store.run import Run
from ptanoise_core.store.sampled import Sampled
from ptanoise_core.store.store import RunStore
from ptanoise_core.units import MICROSECOND, YEAR

from ..presets import (
    Preset,
    UnfittedPreset,
    fitted_preset,
    named_preset,
    preset_name,
    preset_names,
    unfitted,
)
from ..reporting.descriptions import describe_match, describe_progress, printable

if TYPE_CHECKING:
    from ptanoise_core.jobs.coordinator import Coordinator
    from ptanoise_core.workflows.enterprise_check import Check

Location = Path | str
PulsarLike = Pulsar | Location
ModelLike = Model | Mapping[str, Any] | Location
WorkersLike = int | Cluster | None
NoiseLike = Mapping[str, Any] | Location


def load_pulsar(
    source: PulsarLike,
    *,
    tim: Location | None = None,
    clock: Location | None = None,
    ephem: str | None = None,
    offline: bool = False,
    home: Location | None = None,
    workers: WorkersLike = None,
    progress: bool = True,
) -> Pulsar:
    """A feather, HDF5 or par file, or a demo pulsar by name. The options are for par files."""
    if isinstance(source, Pulsar):
        return source
    path = Path(source).expanduser()
    if not path.exists():
        if str(source).lower() in STORIES:
            return demo_pulsar(str(source).lower())
        raise InputError(f"There is no file {source}. The demo pulsars are {', '.join(STORIES)}.")
    if not is_par(path) and (tim is None or path.suffix.lower() in CONVERTED_SUFFIXES):
        return read_converted(path)
    corrections = Corrections(Path(clock).expanduser() if clock else None, ephem, offline)
    with ExitStack() as stack:
        bar = cache(lambda: stack.enter_context(progress_bar(progress, "Barycentring with PINT")))
        store = RunStore(home)
        reader = Reader(
            store,
            lambda: stack.enter_context(cluster(workers)).workers_for(store.home),
            corrections,
        )
        tim = Path(tim).expanduser() if tim else None
        return reader.read(path, tim, progress=lambda share: bar().update(share - bar().n))


def progress_bar(is_shown: bool, text: str = "") -> tqdm:
    layout = "{percentage:3.0f}%|{bar:20}| {desc}"
    return tqdm(desc=text, total=1.0, bar_format=layout, disable=not is_shown)


def load_model(source: ModelLike, pulsar: PulsarLike | None = None) -> Model:
    """A model file, its tables as a dictionary, or a preset's name. A file of that name wins.

    A preset is fitted to `pulsar`, or else to the one that it is used with. Others never change.
    """
    if isinstance(source, Mapping):
        return model_from_dict(source)
    if isinstance(source, UnfittedPreset) and pulsar is not None:
        return _announced(loaded := load_pulsar(pulsar), fitted_preset(loaded, source))
    if isinstance(source, Model):
        return source
    path = Path(source).expanduser()
    if not path.is_file() and (name := preset_name(str(source))):
        if pulsar is None:
            return unfitted(name)
        return _announced(loaded := load_pulsar(pulsar), named_preset(loaded, name))
    if not path.exists() and path.name == str(source) and not path.suffix:
        hint = suggest(str(source), preset_names())
        raise InputError(f"There is no model file or preset '{source}'. {hint}")
    return read_model(path)


def _announced(pulsar: Pulsar, preset: Preset) -> Model:
    if preset.note:
        tell([f"{pulsar.name}: {preset.note}"])
    return preset.model


def tell(lines: Iterable[str]) -> None:
    """What was changed or left out goes to standard error, like progress."""
    for line in lines:
        print(printable(line), file=sys.stderr)


def bind(
    pulsar: PulsarLike, model: ModelLike, fix: NoiseLike | None = None
) -> tuple[BoundModel, dict[str, Any] | None]:
    """Lay a model onto a pulsar. Also tells, and returns, what was used of the dictionary `fix`."""
    pulsar = load_pulsar(pulsar)
    bound = BoundModel(pulsar, load_model(model, pulsar))
    tell(f"{pulsar.name}: {note}" for note in wind_notes(pulsar, bound.model))
    if fix is None:
        return bound, None
    match = _match(bound, fix)
    return BoundModel(pulsar, bound.model.fixing(match.used)), asdict(match)


def _match(bound: BoundModel, fix: NoiseLike) -> Match:
    match = match_noise(bound, load_noise(fix))
    tell(describe_match(asdict(match)))
    return match


def load_noise(source: NoiseLike, dm_amplitude: str | None = None) -> dict[str, Any]:
    """From JSON, a list, a par or a feather file. `dm_amplitude`: "enterprise" or "temponest"."""
    noise = dict(source) if isinstance(source, Mapping) else read_noise(Path(source).expanduser())
    return noise | ({DM_AMPLITUDE: dm_amplitude} if dm_amplitude else {})


def info(pulsar: PulsarLike) -> dict[str, Any]:
    pulsar = load_pulsar(pulsar)
    return {
        "name": pulsar.name,
        "n_toas": pulsar.n_toas,
        "backends": list(pulsar.backend_names),
        "wrms_us": weighted_rms(pulsar) / MICROSECOND,
        "span_years": pulsar.span / YEAR,
        "radio_mhz": [float(pulsar.radio_mhz.min()), float(pulsar.radio_mhz.max())],
        "timing_columns": pulsar.design.shape[1],
        "dmx_columns": int(dmx_columns(pulsar).sum()),
        "dmx_values": len(pulsar.dmx),
        "sun_positions": missing_geometry(pulsar) is None,
        "removed_wind_is_known": pulsar.wind_is_known,
        "simulated": pulsar.truth is not None,
        "cadence_days": Coverage.of(pulsar).cadence_days,
        "notes": list(pulsar.provenance.notes),
    }


def loglike(
    pulsar: PulsarLike,
    model: ModelLike,
    points: Iterable[Mapping[str, float]],
    fix: NoiseLike | None = None,
) -> list[float]:
    """ln L at each point, a dictionary of the free parameters."""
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
    """Sample until every parameter has converged or the budget is spent; see `Run.summary`."""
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
    """Continue a run from its last committed draw. One that spent its budget gets it doubled."""
    run = run if isinstance(run, Sampled) else RunStore(home).open_sampled(run)
    if run.status().converged and ess is None:
        return run
    with cluster(workers) as coordinator:
        coordinator.launch(run, ess, max_sweeps)
        follow(coordinator, run, progress)
    return run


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


def cluster(workers: WorkersLike) -> Coordinator:
    # Dask takes a second to import, which functions that do not sample need not pay.
    from ptanoise_core.jobs.coordinator import Coordinator

    return Coordinator(workers)


def open_run(run: Run | str, home: Location | None = None) -> Run:
    return run if isinstance(run, Run) else RunStore(home).open(run)


def runs(home: Location | None = None) -> list[Run]:
    """The stored runs, newest first."""
    return RunStore(home).runs()


def simulate(
    pulsar: PulsarLike, model: ModelLike, *, fix: NoiseLike | None = None, seed: int = 0
) -> Pulsar:
    """A new pulsar on the same TOAs, with its truth attached.

    Parameters that neither the model nor `fix` fixes are drawn from their priors.
    """
    # Only its TOAs are used, so the wind that was removed from its residuals does not matter.
    bound = bind(load_pulsar(pulsar).with_provenance(wind_is_known=True), model)[0]
    values = {} if fix is None else _match(bound, fix).used
    return simulation.simulate(bound.pulsar, bound.model, seed, values)


def save_pulsar(pulsar: Pulsar, path: Location) -> None:
    """As a feather file that ptanoise and enterprise read. An existing file is never replaced."""
    write_new(path, encode_feather(pulsar))


def to_enterprise(pulsar: PulsarLike, model: ModelLike, fix: NoiseLike | None = None) -> Any:
    """An enterprise PTA with the same likelihood, priors and parameter names."""
    return export.to_pta(bind(pulsar, model, fix)[0])


def export_script(
    pulsar: PulsarLike, model: ModelLike, path: Location, fix: NoiseLike | None = None
) -> None:
    """Write a zip file whose sample.py samples the model with enterprise and PTMCMCSampler."""
    write_new(path, export.export_archive(bind(pulsar, model, fix)[0]))


def write_new(path: Location, content: bytes) -> None:
    """A file that could not be finished is removed, or it would block the next attempt."""
    target = Path(path).expanduser()
    try:
        with ExitStack() as undo:
            with target.open("xb") as file:
                undo.callback(target.unlink)
                file.write(content)
            undo.pop_all()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def check_with_enterprise(run: Run | str, home: Location | None = None) -> Check:
    """Compare both likelihoods at posterior draws of a run."""
    from ptanoise_core.workflows import enterprise_check as checks

    run = open_run(run, home)
    with cluster(1) as coordinator:
        return checks.check_with_enterprise(run, coordinator.workers_for(run.home))


def reconstruct(run: Run | str, home: Location | None = None) -> reconstruction.Reconstruction:
    """Each component of a run against time, with credible bands."""
    run = open_run(run, home)
    run.draws()
    return reconstruction.reconstruct(run.bound, stored_draws(run.bound, run.rounds()))
