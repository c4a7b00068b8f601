"""Automatic selection: start it, watch it decide, and take its model."""

from collections.abc import Callable
from dataclasses import dataclass

import panel as pn

from ptanoise_core.errors import InputError
from ptanoise_core.model.modelfile import model_to_toml
from ptanoise_core.store.model_selection import ModelSelection, SelectionStatus
from ptanoise_core.workflows.protocols import (
    find_selection,
    flaw_of,
    launch_selection,
    obtain_selection,
)

from ...reporting.descriptions import describe_decision
from ...reporting.markup import box, progress_bar, span, table
from ..downloader import Downloader
from ..fields import mode_buttons, small_button, switch
from ..theme import html_pane
from ..view import View
from ..workspace import Workspace

_ACTIONS = {"new": "Start", "running": "Stop", "converged": "Repeat"}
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
    watched = ("pulsar", "seed")

    def __init__(self, workspace: Workspace, show_results: Callable[[], None]) -> None:
        super().__init__(workspace)
        self._show_results = show_results
        self._report: SelectionReport | None = None
        protocols = {"NANOGrav": "nanograv", "EPTA": "epta"}
        self._protocol = mode_buttons(protocols, "Whose paper's procedure to follow.")
        hint = "Fixes the white noise from one flexible fit during the search."
        self._quick = switch("Quick", hint, value=True)
        for widget in (self._protocol, self._quick):
            widget.param.watch(self.refresh, "value")
        style = {"variant": "contained", "margin": (10, 4)}
        self._action = small_button(
            "Start", self._act, "It can be stopped, and resumed later.", color="secondary", **style
        )
        self._open = small_button(
            "Open the final run", self._open_run, "Shows the chosen model's fit.", **style
        )
        self._save = Downloader({"Save the model": self._model_file}, workspace.report, "As TOML.")
        self._state, self._decisions = html_pane(margin=(6, 10)), html_pane()
        controls = pn.Row(self._protocol, self._quick, self._action, self._open, self._save)
        self.layout.objects = [controls, self._state, self._decisions]

    def _settings(self) -> tuple:
        workspace = self.workspace
        return (
            workspace.services.store,
            workspace.pulsar,
            self._protocol.value,
            self._quick.value,
            workspace.seed,
        )

    def subject(self) -> tuple:
        return (
            self._settings(),
            self.workspace.store_revision(),
            self.workspace.services.running,
        )

    def compute(self, subject: tuple) -> SelectionReport | None:
        selection, store = find_selection(*subject[0]), self.workspace.services.store
        if selection is None:
            return None
        status, known = selection.status(), store.ids()
        shares = [store.open(run).status().progress for run in status.pending if run in known]
        flaw = flaw_of(selection, store, self.workspace.seed)
        return SelectionReport(selection, status, sum(shares) / max(len(shares), 1), flaw)

    def draw(self, report: SelectionReport | None) -> None:
        self._report, state = report, report.status.state if report else "new"
        self._action.label = _ACTIONS.get(state, "Resume")
        self._action.visible = state != "converged" or bool(report and report.flaw)
        self._open.visible = self._save.visible = state == "converged"
        if report is None:
            self._state.object, self._decisions.object = (
                span(_ABOUT[self._protocol.value], "muted"),
                "",
            )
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
        self._decisions.object = (
            table(("Question", "Decision", "Why"), rows, "words") if rows else ""
        )

    def _act(self) -> None:
        services = self.workspace.services
        try:
            selection = obtain_selection(*self._settings())
            if selection.status().state == "running":
                selection.cancel()
            else:
                launch_selection(selection, services.store, services.coordinator)
        except (InputError, OSError) as error:
            self.workspace.report(error)
        self.refresh()

    def _open_run(self) -> None:
        if self._report and self._report.status.final_run:
            self.workspace.open_run(self._report.status.final_run)
            self._show_results()

    def _model_file(self) -> tuple[str, str]:
        assert self._report is not None
        return "model.toml", model_to_toml(self._report.selection.model)
