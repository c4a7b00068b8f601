"""The user's actions that take more than setting a parameter of the state."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import panel as pn
import param
from panel.viewable import Viewer

from ptanoise_core.errors import InputError
from ptanoise_core.interop.noise_dictionary import entries_for
from ptanoise_core.model.bound import BoundModel, leniently_bound
from ptanoise_core.model.model import Model
from ptanoise_core.store.run import Run

from ..preset_fitting import carried
from ..server.data_sets import DataSet
from .context import PageContext
from .editing import Draft
from .state import UNCUT, WHOLE_NUMBERS, PageState


class Workspace(PageContext):
    def launch[Result](
        self,
        start: Callable[[int, int | None], Result],
        then: Callable[[Result], object] | None = None,
    ) -> None:
        """`start` gets the ESS target and the seed. It must reuse what is stored or running."""
        ess, seed = self.state.ess, self.state.seed

        def work() -> Result:
            self.state.require_valid("ess", "seed")
            with self.services.site.launching(self.services.store):
                return start(ess, seed)

        self.in_background(work, then)

    def start_run(self) -> None:
        self.when_settled(self._start_run)

    def _start_run(self) -> None:
        bound, match, services = self.valid_bound(), self.subject.match, self.services

        def start(ess: int, seed: int | None) -> tuple[Run, bool]:
            options: dict[str, Any] = {"queued": False, "noise_dictionary": match and asdict(match)}
            (run,) = services.coordinator.ensure(services.store, [bound], ess, seed, **options)
            return run, run.status().converged

        def show(started: tuple[Run, bool]) -> None:
            if self.bound and (self.bound.pulsar, self.bound.model) == (bound.pulsar, bound.model):
                self.state.param.update(run=started[0].id, hand_values=None)
            if started[1]:
                self.notice = "This model has been run. To repeat it, give another seed."

        self.launch(start, show)

    def run_variants(
        self, choose: Callable[[BoundModel], Sequence[Model]], opens: bool = False
    ) -> None:
        """Run models derived from the builder's. `opens` shows the first."""
        coordinator, store = self.services.coordinator, self.services.store

        def launch(base: BoundModel) -> None:
            def start(ess: int, seed: int | None) -> list[Run]:
                bounds = [leniently_bound(base.pulsar, model)[0] for model in choose(base)]
                return coordinator.ensure(store, bounds, ess, seed)

            self.launch(start, lambda runs: self.open_run(runs[0].id) if opens else None)

        self.when_settled(lambda: launch(self.valid_bound()))

    def open_run(self, run_id: str, path: str = "", **changes: Any) -> None:
        """With its data and its model, on the tab at `path` if one is given."""
        if run_id != self.state.run:
            changes |= self._unedited() | {"run": run_id, "model": None, "hand_values": None}
            changes |= {"noise": None, "shelved": {}, **UNCUT}
        self.state.go_to(path or self.state.tab, **changes)

    def pick(self, label: str, notice: str = "", **changes: Any) -> None:
        """Load a pulsar, or without a label the first.

        An edited model stays. So does the choice of a preset, as the pulsar's own version, among
        data that open on the same one.
        """
        ephemeris: str = changes.get("ephemeris", self.state.ephemeris)

        def load() -> DataSet:
            with self.busy(f"Reading {label}") as progress:
                sets = self.data_sets
                data = sets.read(label, ephemeris, progress) if label else sets.first_readable()[0]
            _ = data.presets
            return data

        def show(data: DataSet) -> None:
            state, last = self.state, self.subject.data
            values: dict[str, Any] = {
                "pulsar": data.label,
                "data": data.fingerprint,
                "run": "",
                "hand_values": None,
            }
            notes = [notice]
            if state.preset or state.model is None:
                is_alike = last is None or next(iter(last.presets)) == next(iter(data.presets))
                preset = state.preset if is_alike and not data.pulsar.truth else ""
                values |= {"model": None, "preset": preset, "shelved": {}}
            elif last is not None:
                moved = carried(state.model, last.pulsar, data.pulsar)
                values["model"], notes = moved.model, [notice, moved.note]
            if state.noise is not None and last and last.pulsar.name != data.pulsar.name:
                values["noise"] = None
                notes.append(f"The noise dictionary of {last.pulsar.name} is no longer used.")
            self._picked = data
            state.param.update(values | UNCUT | changes)
            if last is None:  # The state may have named these very data while they were missing.
                self._resolve_afresh()
            self.notice = " ".join(filter(None, [*notes, self.notice]))

        self._picking.submit(load, show)

    def pick_file(self, path: Path, notice: str = "") -> None:
        """One that has just been added."""

        def find() -> str:
            self.data_sets.rescan()
            return next(k for k, source in self.data_sets.sources.items() if source.path == path)

        self.in_background(find, lambda label: self.pick(label, notice))

    def use_noise(self, noise: Mapping[str, Any]) -> None:
        def use() -> None:
            bound = self.bound or BoundModel(self.pulsar, Model(dmx="keep"))
            self.state.param.update(noise=entries_for(bound, noise), run="")

        self.when_settled(use)

    def set_model(self, model: Model, preset: str = "") -> None:
        changes = {"model": model, "preset": preset, "run": "", "shelved": {}}
        self.state.param.update(self._unedited() | changes)

    def edit(self, change: Callable[[Draft], object]) -> None:
        state = self.state
        if state.model is None:  # It is about to be replaced by a run's or a preset.
            return
        try:
            change(draft := Draft(state.model, state.shelved))
        except InputError as error:
            self.report(error)
            return
        if draft.model is not state.model:
            state.param.update(model=draft.model, shelved=draft.shelved, preset="", run="")

    def _unedited(self) -> dict[str, Any]:
        """Without the entries that wait to join the model."""
        return {"typed": {k: text for k, text in self.state.typed.items() if k in WHOLE_NUMBERS}}


class Component(Viewer):
    """A part of the page. Its methods can depend on parameters of both, as "state.tab"."""

    workspace = param.Parameter[Workspace]()
    state = param.Parameter[PageState]()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace=workspace, state=workspace.state)
        self.services = workspace.services
        self.view: Any = pn.Column(sizing_mode="stretch_width")

    def __panel__(self) -> Any:
        return self.view
