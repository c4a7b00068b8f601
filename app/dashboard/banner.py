"""The strip above the tabs: what is on show, how its run is doing, and what went wrong."""

import panel as pn
from panel.viewable import Viewer

from ptanoise_core.units import YEAR

from ..reporting.descriptions import describe_progress
from ..reporting.markup import box, progress_bar, span
from .fields import small_button
from .hand_set import HandSet
from .runs_view import RESUME_LABELS
from .theme import html_pane
from .workspace import Workspace

_TONES = {"running": "busy", "converged": "good", "failed": "bad", "damaged": "bad"}


class Banner(Viewer):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self._about = html_pane(margin=(6, 10, 0, 10))
        self._state = html_pane(height=34, margin=(6, 10, 0, 10), css_classes=["run-state"])
        self._action = small_button(
            "Cancel",
            self._act,
            "Stops or continues this run. No draw is lost.",
            variant="outlined",
            margin=(2, 10, 0, 0),
        )
        self._message = html_pane(css_classes=["message-pane"])
        keep_dmx = lambda: workspace.edit(lambda tables: tables.update(dmx="keep"))  # noqa: E731
        self._keep = small_button(
            "Keep DMX",
            keep_dmx,
            "Uses the file's DMX as it is.",
            variant="contained",
            margin=(6, 10),
        )
        hand_set = HandSet(workspace)
        hand_set.switch.margin = (2, 6)
        self._view = pn.Column(
            pn.Row(self._about, hand_set.switch, sizing_mode="stretch_width"),
            pn.Row(self._state, self._action, sizing_mode="stretch_width"),
            pn.Row(self._message, self._keep, sizing_mode="stretch_width"),
            hand_set,
            sizing_mode="stretch_width",
        )
        watched = ["pulsar", "bound", "status", "error", "notice", "offers_keep_dmx", "activity"]
        workspace.param.watch(self._show, watched)
        self._show()

    def __panel__(self) -> pn.Column:
        return self._view

    def _act(self) -> None:
        run, status = self.workspace.run, self.workspace.status
        if run is not None:
            (self.workspace.cancel if status.state == "running" else self.workspace.resume)(run)

    def _show(self, *_: object) -> None:
        workspace, pulsar, status = self.workspace, self.workspace.pulsar, self.workspace.status
        facts = f"{pulsar.n_toas:,} TOAs over {pulsar.span / YEAR:.1f} years."
        self._about.object = (
            f'<span style="font-size:19px;margin-right:10px">{span(pulsar.name)}</span>'
            + (span("Simulated", "chip warning") if pulsar.truth else "")
            + span(f"{facts} {pulsar.truth.story if pulsar.truth else ''}", "muted")
        )
        if status is None:
            title = workspace.bound.model.title if workspace.bound else ""
            self._state.object = span("Preview", "chip neutral") + span(title)
        else:
            word = status.state.replace("unconverged", "not converged").capitalize()
            access = ", read-only" if workspace.run.is_read_only else ""
            self._state.object = (
                span(word, f"chip {_TONES.get(status.state, 'warning')}")
                + span(f"{workspace.run.record['title']}: {describe_progress(status)} ")
                + span(f"(run {workspace.run.id}{access})", "muted")
                + (progress_bar(status.progress) if status.state == "running" else "")
            )
            labels = {"running": "Cancel", **RESUME_LABELS}
            self._action.label = labels.get(status.state, "Resume")
        self._action.visible = status is not None and not workspace.run.is_read_only
        error, notice = (
            workspace.error,
            workspace.services.discreet((status and status.message) or workspace.notice),
        )
        busy = "".join(
            box(f"{text}…", "message neutral") + progress_bar(share)
            for text, share in workspace.activity
        )
        self._message.object = busy or box(error, "message bad") or box(notice, "message neutral")
        self._keep.visible = workspace.offers_keep_dmx
