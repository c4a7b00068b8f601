"""The run that is selected in the list: opening, naming and deleting it."""

from functools import partial

import panel_material_ui as pmui

from ptanoise_core.errors import InputError
from ptanoise_core.model.modelfile import model_to_toml
from ptanoise_core.store.array_run import ArrayRun
from ptanoise_core.store.run import Run
from ptanoise_core.store.sampled import MAX_NAME, Sampled

from ...reporting.markup import box
from ..controls import Control, flow, small_button
from ..help import explain
from ..messages import Question
from ..run_buttons import RunButtons
from ..state import ARRAY, PULSAR_TABS
from ..theme import html_pane
from ..workspace import Component, Workspace
from .exporting import Exporting


class ChosenRun(Component):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._run: Sampled | None = None
        self._title = ""
        self._open = small_button(
            "Open", self._open_run, "Shows its results.", variant="contained", margin=(4, 4, 4, 10)
        )
        self._buttons, self._exporting = RunButtons(workspace), Exporting(workspace)
        self._delete = small_button(
            "Delete", self._ask, "Asks first.", color="error", variant="outlined", margin=4
        )
        look = {"size": "small", "width": 320, "margin": (8, 10), "max_length": MAX_NAME}
        name = explain(pmui.TextInput(label="Its name", **look), "Empty: its model's title.")
        self._name, self._details = Control(name, self._rename), html_pane(margin=(4, 10))
        self.view.objects = [
            flow([self._open, self._buttons, self._delete, name], align_items="center"),
            self._exporting,
            self._details,
        ]
        self.view.visible = False

    def follow(self, run: Sampled | None, title: str) -> None:
        self._run, self._title, self.view.visible = run, title, run is not None
        if run is None:
            return
        status = run.status()
        is_whole, is_own = status.state != "damaged", not run.is_read_only
        self._open.disabled = not is_whole
        self._buttons.follow(run, status)
        self._delete.param.update(visible=is_own, disabled=status.state == "running")
        self._name.show(value=run.name, visible=is_own)
        self._exporting.follow(run if is_whole and isinstance(run, Run) else None)
        self._details.object = _details(run) if is_whole else ""

    def _open_run(self) -> None:
        if isinstance(self._run, ArrayRun):
            self.state.go_to(f"{ARRAY}/Common process", array_run=self._run.id)
        elif self._run is not None:
            self.workspace.open_run(self._run.id, PULSAR_TABS[0])

    def _rename(self, name: str) -> None:
        if self._run is not None:
            self.workspace.in_background(partial(self._run.rename, name))

    def _ask(self) -> None:
        if (run := self._run) is None:
            return
        workspace, store = self.workspace, self.services.store

        def delete() -> None:
            if run.folder.exists():
                store.delete(run)

        def show(_: None) -> None:
            kept = {
                name: "" for name in ("run", "array_run") if getattr(self.state, name) == run.id
            }
            self.state.param.update(kept, chosen_run="")
            workspace.notice = f"Deleted the run {run.id}."

        text = f"The run {run.id}, “{self._title}”, and its draws are deleted for good."
        action = partial(workspace.in_background, delete, show)
        workspace.question = Question("Delete this run?", text, "Delete it", action)


def _details(run: Sampled) -> str:
    try:
        versions = ", ".join(f"{name} {number}" for name, number in run.record["versions"].items())
        facts = f"Seed {run.settings.seed}, ESS target {run.settings.ess}. Started with {versions}."
        if isinstance(run, ArrayRun):
            listing = "\n".join(f"{each.name}: run {each.run}" for each in run.model.pulsars)
        else:
            assert isinstance(run, Run)
            listing = model_to_toml(run.model)
    except InputError:
        return ""
    return box(facts, "muted") + box(listing, "listing")
