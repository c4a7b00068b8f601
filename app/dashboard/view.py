"""What the tabs have in common."""

import time
from typing import Any, ClassVar

import panel as pn
from panel.viewable import Viewer

from .background import Latest
from .workspace import Workspace

LIVE_REDRAW_SECONDS = 2.0


class View(Viewer):
    """Computes in the background what the workspace calls for, but only while it is on show.

    A change of subject redraws at once. More draws of the same run redraw at a measured pace.
    """

    title: ClassVar[str]
    watched: ClassVar[tuple[str, ...]]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace, self.is_active = workspace, False
        self.layout = pn.Column(sizing_mode="stretch_width")
        self._latest = Latest(workspace.report)
        self._subject: tuple | None = None
        self._progress: tuple | None = None
        self._requested = 0.0
        workspace.param.watch(self.refresh, list(self.watched))

    def __panel__(self) -> pn.Column:
        return self.layout

    def subject(self) -> tuple:
        """Everything that `compute` depends on, apart from how far a run has come."""
        raise NotImplementedError

    def compute(self, subject: tuple) -> Any:
        raise NotImplementedError

    def draw(self, result: Any) -> None:
        raise NotImplementedError

    def refresh(self, *_: object) -> None:
        if not self.is_active:
            return
        subject, status = self.subject(), self.workspace.status
        progress = status and (status.rounds, status.state)
        is_rested = time.monotonic() - self._requested > LIVE_REDRAW_SECONDS
        is_due = not self._latest.is_busy and (is_rested or not status or status.state != "running")
        if subject != self._subject or (
            progress != self._progress and status and status.rounds and is_due
        ):
            self._subject, self._progress, self._requested = subject, progress, time.monotonic()
            self._latest.submit(lambda: self.compute(subject), self.draw)
