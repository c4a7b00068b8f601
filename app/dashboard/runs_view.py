"""The Runs tab."""

from collections.abc import Callable
from typing import Any

import panel as pn

from ptanoise_core.errors import InputError
from ptanoise_core.model.modelfile import model_to_toml
from ptanoise_core.store.job import Job
from ptanoise_core.store.run import Run

from ..reporting.descriptions import list_entry
from ..reporting.markup import box
from .fields import small_button
from .help import explain
from .row_picker import RowPicker
from .run_actions import RunActions
from .theme import html_pane
from .view import View
from .workspace import Workspace

_COLUMNS = {
    "run": "Run",
    "pulsar": "Pulsar",
    "model": "Model",
    "state": "State",
    "detail": "Progress",
}
RESUME_LABELS = {"converged": "Double the ESS", "unconverged": "Extend"}


class RunsView(View):
    watched = ("run",)

    def __init__(self, workspace: Workspace, show_results: Callable[[], object]) -> None:
        super().__init__(workspace)
        self._show_results, self._selected = show_results, ""
        self._entries: dict[str, dict[str, Any]] = {}
        self._table = RowPicker(
            headings=list(_COLUMNS.values()), sizing_mode="stretch_width", margin=(12, 10, 4, 10)
        )
        self._table.param.watch(self._select, "selected")
        explain(self._table, "Click a row, or press Enter on it, to select its run.")
        style = {"variant": "outlined", "margin": (8, 4)}
        self._open = small_button(
            "Open",
            self._open_run,
            "Shows its model and results.",
            variant="contained",
            margin=(8, 4, 8, 10),
        )
        self._cancel = small_button(
            "Cancel", lambda: self._act(Job.cancel), "Its draws are kept.", **style
        )
        self._resume = small_button(
            "Resume", lambda: self._act(workspace.resume), "Goes on from its last draw.", **style
        )
        self._delete = small_button(
            "Delete", self._delete_run, "Asks once more first.", color="error", **style
        )
        self._actions = RunActions(workspace)
        buttons = (self._open, self._cancel, self._resume, self._delete)
        self._details = html_pane(margin=(4, 10))
        self._chosen = pn.Column(
            pn.Row(*buttons),
            self._actions,
            self._details,
            visible=False,
            sizing_mode="stretch_width",
        )
        self._empty = html_pane(box("No runs yet. Press Run to start one.", "empty"))
        self.layout.objects = [self._empty, self._table, self._chosen]

    def subject(self) -> tuple:
        return self.workspace.store_revision()

    def compute(self, subject: tuple) -> list[dict[str, Any]]:
        services = self.workspace.services
        entries: list[dict[str, Any]] = [
            list_entry(run) | {"is_writable": not run.is_read_only}
            for run in services.store.sampled()
        ]
        return [entry | {"detail": services.discreet(entry["detail"])} for entry in entries]

    def draw(self, entries: list[dict[str, Any]]) -> None:
        self._entries = {entry["run"]: entry for entry in entries}
        current = self.workspace.run.id if self.workspace.run else ""
        candidates = (self._table.selected, current, *self._entries)
        self._empty.visible, self._table.visible = not entries, bool(entries)
        self._table.param.update(
            rows=[[entry[key] for key in _COLUMNS] for entry in entries],
            selected=next((run_id for run_id in candidates if run_id in self._entries), ""),
        )
        self._select()

    def _select(self, *_: object) -> None:
        entry = self._entries.get(self._table.selected)
        self._chosen.visible = entry is not None
        if entry is None:
            return
        state = entry["state"]
        has_model = state != "damaged" and entry["run"] in self.workspace.services.store.ids()
        self._open.disabled = not has_model
        self._cancel.disabled, self._delete.disabled = state != "running", state == "running"
        self._cancel.visible = self._resume.visible = self._delete.visible = entry["is_writable"]
        self._resume.param.update(
            label=RESUME_LABELS.get(state, "Resume"), disabled=state == "running"
        )
        if entry["run"] != self._selected:
            self._selected, self._delete.label = entry["run"], "Delete"
            self._details.object = ""
            if has_model:
                self._act(self._describe)
        self._actions.follow(self._selected if has_model else "")

    def _describe(self, run: Run) -> None:
        versions = ", ".join(f"{name} {number}" for name, number in run.record["versions"].items())
        facts = f"Seed {run.settings.seed}, ESS target {run.settings.ess}. Started with {versions}."
        self._details.object = box(facts, "muted") + box(model_to_toml(run.model), "listing")

    def _act(self, action: Callable[[Any], object]) -> None:
        try:
            action(self.workspace.services.store.open_sampled(self._selected))
        except (InputError, OSError) as error:
            self.workspace.report(error)

    def _open_run(self) -> None:
        self.workspace.open_run(self._selected)
        self._show_results()

    def _delete_run(self) -> None:
        if self._delete.label == "Delete":
            self._delete.label = "Delete its draws for good"
            return
        self._act(self.workspace.services.store.delete)
        if self.workspace.run and self.workspace.run.id == self._selected:
            self.workspace.set_tables(self.workspace.tables)
        self.refresh()
