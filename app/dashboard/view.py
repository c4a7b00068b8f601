"""What the tabs have in common."""

import time
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import panel as pn

from .background import Latest
from .workspace import Workspace

LIVE_REDRAW_SECONDS = 3.0


class View:
    """Computes in the background what the workspace calls for, but only while it is on show.

    A change of subject redraws at once. More draws of the same run redraw at a measured pace.
    """

    watched: ClassVar[tuple[str, ...]]

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.is_active = workspace, False
        self.layout = pn.Column(sizing_mode="stretch_width")
        self._latest = Latest(workspace.report)
        self._subject: tuple | None = None
        self._progress: tuple | None = None
        self._requested = 0.0
        workspace.param.watch(self.refresh, list(self.watched))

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


class Switcher:
    """Shows one of several views in its own frame. Each is built when it is first opened."""

    def __init__(self, makers: Mapping[str, Callable[[], "View | Switcher"]]) -> None:
        self._makers, self._shown, self.is_active = makers, next(iter(makers)), False
        self.frames = {title: pn.Column(sizing_mode="stretch_width") for title in makers}
        self._views: dict[str, View | Switcher] = {}
        self.layout = pn.Column(sizing_mode="stretch_width")

    def show(self, title: str) -> None:
        self._shown = title
        self.refresh()

    def refresh(self) -> None:
        if self.is_active and self._shown not in self._views:
            self._views[self._shown] = self._makers[self._shown]()
            self.frames[self._shown].objects = [self._views[self._shown].layout]
        for title, view in self._views.items():
            view.is_active = self.is_active and title == self._shown
            view.refresh()
