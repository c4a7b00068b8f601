"""The strip above a pulsar's tabs: what is on show, and how its run is doing."""

import panel as pn
import param

from ptanoise_core.units import YEAR

from ..reporting.descriptions import describe_progress
from ..reporting.markup import box, progress_bar, span
from .controls import small_button
from .editing import TIMING
from .entries import model_fault
from .hand_set import HandSet
from .run_buttons import RunButtons
from .theme import html_pane
from .workspace import Component, Workspace

_TONES = {"running": "busy", "converged": "good", "failed": "bad", "damaged": "bad"}


class Banner(Component):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._about = html_pane(margin=(6, 10, 0, 10), css_classes=["about"])
        self._state = html_pane(min_height=34, margin=(6, 10, 0, 10), css_classes=["run-state"])
        self._buttons = RunButtons(workspace)
        self._notes = html_pane(css_classes=["model-notes"])
        self._keep = small_button(
            "Keep DMX",
            lambda: workspace.edit(lambda draft: draft.write(f"{TIMING}/dmx", "keep")),
            "Uses the file's DMX as it is.",
            variant="contained",
            margin=(6, 10),
        )
        hand_set = HandSet(workspace)
        self.view.objects = [
            pn.Row(self._about, hand_set.switch.widget, sizing_mode="stretch_width"),
            pn.Row(self._state, self._buttons, sizing_mode="stretch_width"),
            pn.Row(self._notes, self._keep, sizing_mode="stretch_width"),
            hand_set,
        ]
        self._show()

    @param.depends("workspace.subject", "workspace.status", "workspace.actions_done", watch=True)
    def _show(self) -> None:
        workspace, subject, status = self.workspace, self.workspace.subject, self.workspace.status
        if subject.data is None:
            return
        pulsar, run = subject.data.pulsar, subject.run
        facts = f"{pulsar.n_toas:,} TOAs over {pulsar.span / YEAR:.1f} years."
        self._about.object = (
            span(pulsar.name, "name")
            + (span("Simulated", "chip warning") if pulsar.truth else "")
            + span(f"{facts} {pulsar.truth.story if pulsar.truth else ''}", "muted")
        )
        if run is None:
            title = subject.bound.model.title if subject.bound else ""
            self._state.object = span("Preview", "chip neutral") + span(title)
        else:
            word = status.state.replace("unconverged", "not converged").capitalize()
            self._state.object = (
                span(word, f"chip {_TONES.get(status.state, 'warning')}")
                + span(f"{run.title}: {describe_progress(status)} ")
                + span(f"(run {run.id}{', read-only' if run.is_read_only else ''})", "muted")
                + (progress_bar(status.progress) if status.state == "running" else "")
            )
        self._buttons.follow(run, status)
        notes = workspace.worded((status and status.message) or " ".join(subject.notes))
        problem = workspace.worded(model_fault(subject.problem))
        self._notes.object = box(problem, "message bad") or box(notes, "message neutral")
        self._keep.visible = subject.needs_dmx_kept
