"""Automatic selection: start it, watch it decide, and take its model."""

from dataclasses import dataclass

from ptanoise_core.interop.tables import Table
from ptanoise_core.model.modelfile import model_to_toml
from ptanoise_core.store.model_selection import ModelSelection, SelectionStatus
from ptanoise_core.workflows.protocols import (
    find_selection,
    flaw_of,
    launch_selection,
    obtain_selection,
)

from ...reporting.descriptions import describe_decision
from ...reporting.markup import box, progress_bar, span
from ..controls import flow, mode_buttons, small_button, switch
from ..downloader import Downloader
from ..state import PULSAR_TABS
from ..tables import TablePane
from ..theme import html_pane
from ..view import View
from ..workspace import Workspace

_ACTIONS = {"new": "Start", "converged": "Repeat"}
_ABOUT = {
    "nanograv": "DM and chromatic kernels, events, kernels again, dt, solar wind, then pruning.",
    "epta": "Mode counts, processes, a free index, events, then system and band noise.",
}


@dataclass(frozen=True)
class SelectionReport:
    selection: ModelSelection
    status: SelectionStatus
    progress: float
    flaw: str


class SelectionView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._report: SelectionReport | None = None
        style = {"variant": "contained", "margin": (10, 4)}
        hint = "It can be stopped, and resumed later."
        self._start = small_button("Start", self._launch, hint, color="secondary", **style)
        self._stop = small_button("Stop", self._cancel, "Its decisions are kept.", **style)
        self._open = small_button(
            "Open the final run", self._open_run, "Shows the chosen model's fit.", **style
        )
        self._save = Downloader({"Save the model": self._model_file}, workspace.report, "As TOML.")
        self._state = html_pane(margin=(6, 10))
        self._decisions = TablePane("decisions", workspace.report, "words")
        settings = [mode_buttons(self.state, "protocol"), switch(self.state, "quick")]
        actions = [self._start, self._stop, self._open, self._save]
        self.controls.objects = [flow([*settings, *actions], align_items="center")]
        self.results.objects = [self._state, self._decisions]

    def subject(self) -> tuple:
        state, store = self.state, self.services.store
        return store, self.workspace.pulsar, state.protocol.lower(), state.quick, state.seed

    def progress(self) -> tuple:
        return self.workspace.store_revision(), self.services.running

    def compute(self, subject: tuple) -> SelectionReport | None:
        selection, store = find_selection(*subject), self.services.store
        if selection is None:
            return None
        status, known = selection.status(), store.ids()
        shares = [store.open(run).status().progress for run in status.pending if run in known]
        flaw = flaw_of(selection, store, subject[-1])
        return SelectionReport(selection, status, sum(shares) / max(len(shares), 1), flaw)

    def draw(self, report: SelectionReport | None) -> None:
        self._report, state = report, report.status.state if report else "new"
        self._start.label = _ACTIONS.get(state, "Resume")
        self._start.visible = state not in ("running", "converged") or bool(report and report.flaw)
        self._stop.visible = state == "running"
        self._open.visible = self._save.visible = state == "converged"
        if report is None:
            self._state.object = span(_ABOUT[self.state.protocol.lower()], "muted")
            self._decisions.fill(None)
            return
        status = report.status
        if state == "converged":
            self._state.object = (
                span("Chosen", "chip good")
                + span(report.selection.model.title)
                + box(report.flaw, "message bad")
            )
        elif state == "running":
            waiting = (
                f"{status.question}: {len(status.pending)} runs" if status.pending else "Deciding"
            )
            self._state.object = (
                span("Running", "chip busy") + span(waiting) + progress_bar(report.progress)
            )
        else:
            self._state.object = (
                span("Stopped", "chip warning") + span(state) + box(status.message, "muted")
            )
        rows = [(each.question, each.outcome, describe_decision(each)) for each in status.decisions]
        self._decisions.fill(Table(("Question", "Decision", "Why"), rows) if rows else None)

    def _launch(self) -> None:
        services, settings = self.services, self.subject()

        def start(*_: object) -> None:
            if (selection := obtain_selection(*settings)).status().state not in (
                "running",
                "converged",
            ):
                launch_selection(selection, services.store, services.coordinator)

        self.workspace.launch(start)

    def _cancel(self) -> None:
        if self._report is not None:
            self.workspace.in_background(self._report.selection.cancel)

    def _open_run(self) -> None:
        if self._report and self._report.status.final_run:
            self.workspace.open_run(self._report.status.final_run, PULSAR_TABS[0])

    def _model_file(self) -> tuple[str, str]:
        assert self._report is not None
        return "model.toml", model_to_toml(self._report.selection.model)
