"""What one browser tab is looking at. Views watch it; they never talk to each other."""

import copy
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import panel as pn
import param

from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.data.timing import NoDmxValuesError
from ptanoise_core.errors import InputError
from ptanoise_core.interop.noise_dictionary import match_noise
from ptanoise_core.jobs.conversion import Progress, Reader
from ptanoise_core.model.bound import BoundModel, leniently_bound
from ptanoise_core.model.model import Model, wind_notes
from ptanoise_core.model.modelfile import model_from_dict, model_to_dict
from ptanoise_core.model.variants import unused_name
from ptanoise_core.store.records import DEFAULT_ESS
from ptanoise_core.store.run import Run
from ptanoise_core.store.sampled import Sampled

from ..presets import misplaced_wind, presets_for
from ..server.catalog import Source
from ..server.site import Services
from .background import Latest


class Workspace(param.Parameterized):
    sources = param.Dict(doc="The pulsars on offer, by label.")
    source = param.String(doc="The label of the loaded pulsar.")
    pulsar = param.Parameter()
    presets = param.Dict(default={})
    tables = param.Dict(default={}, doc="The model as the builder has it, valid or not.")
    noise = param.Dict(default=None, doc="A noise dictionary that fixes parameters.")
    bound = param.Parameter(doc="The model on the pulsar; None while the model is invalid.")
    fixed = param.Dict(default=None, doc="What was used of the noise dictionary.")
    hand_values = param.Dict(default=None, doc="Values by name, in hand-set mode.")
    run = param.Parameter(doc="The run on show; None for a preview.")
    status = param.Parameter()
    error = param.String()
    notice = param.String()
    activity = param.List(doc="What is going on in the background, as (text, share done).")
    dm_amplitude = param.Parameter(doc="The convention of uploaded DM amplitudes, if stated.")
    offers_keep_dmx = param.Boolean()
    ess = param.Integer(DEFAULT_ESS)
    seed = param.Integer(default=None)

    def __init__(self, services: Services) -> None:
        super().__init__(sources=services.catalog.pulsars())
        self.services, self.ephemeris = services, services.site.corrections.ephemeris
        self._document = pn.state.curdoc
        self._tasks: dict[object, tuple[str, float]] = {}
        self.known: dict[str, float] = {}
        """The values last drawn, by name. Previews start from them."""
        self._binding, self._loading = Latest(self._reject_model), Latest(self._reject_pulsar)

    def report(self, error: Exception) -> None:
        self.error = self.services.discreet(str(error))

    @property
    def is_loading(self) -> bool:
        return self._binding.is_busy or self._loading.is_busy

    def in_background(self, work: Callable[[], Any], then: Callable[[Any], object]) -> None:
        """Unlike a view's computation, it is never superseded. Any thread may call this."""
        Latest(self.report, self._document).submit(work, then)

    def valid_bound(self) -> BoundModel:
        if self.bound is None:
            raise InputError(f"The model is not valid yet. {self.error}")
        return self.bound

    @contextmanager
    def busy(self, text: str) -> Iterator[Progress]:
        """Shows background work in the banner. Any thread may use it."""
        key = object()
        self._tasks[key] = (text, 0.0)
        try:
            yield lambda share: self._tasks.update({key: (text, share)})
        finally:
            del self._tasks[key]

    def rescan(self) -> None:
        """Pulsars that exist only in this tab stay on offer, as does the one on show."""
        kept = {k: v for k, v in self.sources.items() if v.path is None or k == self.source}
        self.sources = self.services.catalog.pulsars() | kept

    def open_first_readable(self) -> None:
        failures = []
        for label in [label for label, source in self.sources.items() if source.is_quick]:
            self.pick(label)
            if self.pulsar is not None:
                break
            failures.append(self.error)
        self.error = " ".join([*failures[:3], self.error]).strip()

    def read(self, label: str) -> Pulsar:
        services, source = self.services, self.sources[label]
        corrections = replace(services.site.corrections, ephemeris=self.ephemeris)
        # Everyone shares the conversions of the server's own files.
        cache = services.store if source.root else services.site.store
        reader = Reader(cache, services.workers, corrections)
        task = f"Reading {label}" if source.is_quick else f"Reading {label} with PINT"
        with self.busy(task) as progress:
            return source.load(reader, progress)

    def pick_file(self, path: Path, notice: str = "") -> None:
        self.pick(next(k for k, source in self.sources.items() if source.path == path), notice)

    def pick(self, label: str, notice: str = "") -> None:
        """Load a pulsar. An edited model stays; a preset gives way to the pulsar's own."""

        def load() -> tuple[Pulsar, dict]:
            pulsar = self.read(label)
            return pulsar, presets_for(pulsar)

        def show(loaded: tuple[Pulsar, dict]) -> None:
            pulsar, presets = loaded
            label_now = self.tables.get("label")
            is_edited = bool(self.tables) and label_now not in self.presets
            keeps_label = label_now in presets and pulsar.truth is None
            preset = presets[label_now] if keeps_label else next(iter(presets.values()))
            self.known, wind_note = {}, ""
            if is_edited and self.pulsar is not None:
                wind_note = misplaced_wind(self.pulsar, pulsar, self.tables.get("solar_wind", {}))
            with param.parameterized.batch_call_watchers(self):
                self.param.update(source=label, pulsar=pulsar, presets=presets, noise=None)
                self.param.update(bound=None, hand_values=None)
                said = " ".join([notice, *pulsar.provenance.notes])
                if is_edited:
                    left = ("fixed", "solar_wind") if wind_note else ("fixed",)
                    tables = {key: each for key, each in self.tables.items() if key not in left}
                    self.set_tables(tables, f"{said} {wind_note}")
                else:
                    self.set_model(preset.model, f"{said} {preset.note}")

        self._loading.submit(load, show)

    def add_pulsar(self, pulsar: Pulsar, label: str) -> str:
        """Offer a pulsar in this tab's picker."""
        label = unused_name(label, self.sources)
        self.sources = {**self.sources, label: Source(make=lambda: pulsar)}
        return label

    def set_model(self, model: Model, notice: str = "") -> None:
        self.set_tables(model_to_dict(model), notice)

    def edit(self, change: Callable[[dict[str, Any]], object]) -> None:
        """Change a copy of the tables. The label goes, since it named the model as it was."""
        tables = copy.deepcopy(self.tables)
        change(tables)
        if tables != self.tables:
            tables.pop("label", None)
            self.set_tables(tables)

    def set_noise(self, noise: dict[str, Any] | None) -> None:
        self.noise = noise
        self.set_tables(self.tables)

    def set_tables(self, tables: dict[str, Any], notice: str = "") -> None:
        self.param.update(tables=tables, run=None, status=None)
        pulsar, noise, quota = self.pulsar, self.noise, self.services.store.quota

        def bind() -> tuple[BoundModel, dict[str, Any] | None, str]:
            # Switching a component off must not be blocked by its fixed values.
            bound, absent = leniently_bound(pulsar, model_from_dict(tables))
            if quota:
                quota.check_size(bound.n_columns)
            notes = [f"Fixed, but not in this model: {', '.join(absent)}."] if absent else []
            fixed = None
            if noise is not None:
                fixed = asdict(match_noise(bound, noise))
                bound = BoundModel(pulsar, bound.model.fixing(fixed["used"]))
            return bound, fixed, " ".join([*notes, *wind_notes(pulsar, bound.model)])

        def show(result: tuple[BoundModel, dict[str, Any] | None, str]) -> None:
            bound, fixed, notes = result
            with suppress(InputError):
                self.known = match_noise(bound, pulsar.noise).used | self.known
            self.param.update(
                bound=bound,
                fixed=fixed,
                error="",
                notice=f"{notice} {notes}".strip(),
                offers_keep_dmx=False,
            )

        self._binding.submit(bind, show)

    def start_run(self) -> None:
        """Run the model as it stands, even if its preview is still on the way."""
        if self.is_loading:
            self._when_bound(self.start_run)
        elif self.bound is not None:
            try:
                self.services.coordinator.check_room(self.services.store)
                run = self.services.store.create(self.bound, self.seed, self.ess, None, self.fixed)
                self.services.coordinator.launch(run)
            except (InputError, OSError) as error:
                return self.report(error)
            self.param.update(run=run, status=run.status(), hand_values=None, error="")
        return None

    def launch(self, choose: Callable[[BoundModel], Sequence[Model]], opens: bool = False) -> None:
        """Run models derived from the builder's, reusing stored runs. `opens` shows the first."""
        services, bound, ess, seed = self.services, self.bound, self.ess, self.seed
        if bound is None:
            self.error = self.error or "The model is not valid yet."
            return

        def start() -> list[Run]:
            bounds = [leniently_bound(bound.pulsar, model)[0] for model in choose(bound)]
            return services.coordinator.ensure(services.store, bounds, ess, seed)

        self.in_background(start, lambda runs: self.open_run(runs[0].id) if opens else None)

    def _when_bound(self, action: Callable[[], None]) -> None:
        def once(*_: object) -> None:
            self.param.unwatch(watcher)
            action()

        watcher = self.param.watch(once, ["bound", "error"], onlychanged=False)

    def resume(self, run: Sampled) -> None:
        """Go on with a stopped run; a converged one is taken to twice its ESS target."""
        try:
            ess = 2 * run.settings.ess if run.status().converged else None
            self.services.coordinator.launch(run, ess)
        except (InputError, OSError) as error:
            self.report(error)
        self.poll()

    def cancel(self, run: Sampled) -> None:
        try:
            run.cancel()
        except (InputError, OSError) as error:
            self.report(error)

    def open_run(self, run_id: str) -> None:
        def load() -> tuple[Run, dict]:
            run = self.services.store.open(run_id)
            return run, presets_for(run.bound.pulsar)

        def show(loaded: tuple[Run, dict]) -> None:
            run, presets = loaded
            is_loaded = self.pulsar is not None and run.is_of(self.pulsar)
            self._binding.cancel()
            self.param.update(
                source=self.source
                if is_loaded
                else self.add_pulsar(run.pulsar, f"{run.pulsar.name} (stored)"),
                # A stored copy may lack the flags that the loaded one has.
                pulsar=self.pulsar if is_loaded else run.pulsar,
                presets=presets,
                tables=model_to_dict(run.model),
                noise=None,
                bound=run.bound,
                fixed=None,
                hand_values=None,
                run=run,
                status=run.status(),
                error="",
                notice=" ".join(wind_notes(run.pulsar, run.model)),
                offers_keep_dmx=False,
            )

        self._loading.submit(load, show)

    def store_revision(self) -> tuple:
        """A run whose process dies reports nothing, so this also changes every few seconds."""
        return self.services.store.revision(), time.monotonic() // 5

    def store_progress(self) -> tuple:
        """For views that draw on any run of the store."""
        return self.services.store.revision(), "running" if self.services.running else ""

    def poll(self) -> None:
        self.activity = list(self._tasks.copy().values())
        if (
            self.run is not None
            and self.run.is_read_only
            and self.run.id not in self.services.store.ids()
        ):
            self.set_tables(self.tables, "That run is no longer shared.")
        if self.run is not None and (status := self.run.status()) != self.status:
            self.status = status

    def _reject_model(self, error: Exception) -> None:
        offers = isinstance(error, NoDmxValuesError)
        self.param.update(bound=None, error=str(error), notice="", offers_keep_dmx=offers)

    def _reject_pulsar(self, error: Exception) -> None:
        self.report(error)
        self.param.trigger("source")
