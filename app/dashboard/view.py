"""What the tabs have in common."""

import time
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import panel as pn

from ..reporting.markup import box
from .background import Latest
from .fields import mode_buttons
from .help import explain
from .theme import html_pane
from .workspace import Workspace

LIVE_REDRAW_SECONDS = 3.0
_BUSY_SECONDS = 0.8
_REST_FACTOR = 4
"""A live view rests this many times as long as it worked, to leave the processor to the run."""


class View:
    """Computes in the background what the workspace calls for, but only while it is on show.

    A change of subject redraws at once. More draws of the same run redraw at a measured pace.
    """

    watched: ClassVar[tuple[str, ...]]

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.is_active = workspace, False
        self.layout = pn.Column(sizing_mode="stretch_width")
        self._note = html_pane(margin=(0, 10), css_classes=["view-note"])
        self.frame = pn.Column(self._note, self.layout, sizing_mode="stretch_width")
        self._latest = Latest(self._fail)
        self._subject: tuple | None = None
        self._progress: tuple | None = None
        self._requested, self._rest, self._is_stale = 0.0, LIVE_REDRAW_SECONDS, False
        if self.watched:
            workspace.param.watch(self.refresh, list(self.watched))

    def subject(self) -> tuple:
        """Everything that `compute` depends on, apart from how far a run has come."""
        raise NotImplementedError

    def progress(self) -> tuple | None:
        """How far the runs on show have come; None before their first draws."""
        status = self.workspace.status
        return (status.rounds, status.state) if status and status.rounds else None

    def compute(self, subject: tuple) -> Any:
        raise NotImplementedError

    def draw(self, result: Any) -> None:
        raise NotImplementedError

    def refresh(self, *_: object) -> None:
        if not self.is_active:
            return
        subject, progress, waited = self.subject(), self.progress(), self._waited()
        is_rested = waited > self._rest or "running" not in (progress or ())
        is_due = progress and progress != self._progress and is_rested and not self._latest.is_busy
        if subject != self._subject or is_due:
            self._is_stale |= subject != self._subject
            self._subject, self._progress, self._requested = subject, progress, time.monotonic()
            self._latest.submit(lambda: self.compute(subject), self._show)
        elif self._is_stale and self._latest.is_busy and waited > _BUSY_SECONDS:
            self._note.object = box("Computing…", "working")

    def _waited(self) -> float:
        return time.monotonic() - self._requested

    def _show(self, result: Any) -> None:
        self._rest = max(LIVE_REDRAW_SECONDS, min((1 + _REST_FACTOR) * self._waited(), 20))
        self._note.object, self._is_stale, self.layout.styles = "", False, {}
        self.draw(result)

    def _fail(self, error: Exception) -> None:
        """What is left on show belongs to an earlier subject, so it fades."""
        self._note.object, self.layout.styles = (
            box(self.workspace.services.discreet(str(error)), "message bad"),
            {"opacity": "0.45"},
        )


class Switcher:
    """Shows one of several views in its own frame. Each is built when it is first opened."""

    def __init__(self, makers: Mapping[str, Callable[[], View | Switcher]]) -> None:
        self._makers, self.shown, self.is_active = makers, next(iter(makers)), False
        self.frames = {
            title: explain(pn.Column(sizing_mode="stretch_width"), "") for title in makers
        }
        self._views: dict[str, View | Switcher] = {}
        self.frame = pn.Column(sizing_mode="stretch_width")
        self.choose: Callable[[str], object] = self.show
        """Moves the control that shows a view."""

    @classmethod
    def with_buttons(cls, makers: Mapping[str, Callable[[], View]], hint: str) -> Switcher:
        views, buttons = cls(makers), mode_buttons(list(makers), hint)

        def switch(event: Any) -> None:
            for title, frame in views.frames.items():
                frame.visible = title == event.new
            views.show(event.new)

        buttons.param.watch(switch, "value")
        views.frame.objects = [buttons, *views.frames.values()]
        views.choose = lambda title: setattr(buttons, "value", title)
        return views

    @property
    def path(self) -> str:
        """The titles of the view on show, such as Compare/Overlay."""
        inner = self._views.get(self.shown)
        return f"{self.shown}/{inner.path}" if isinstance(inner, Switcher) else self.shown

    def go_to(self, path: str) -> None:
        title, _, rest = path.partition("/")
        if title in self._makers:
            self.choose(title)
            if isinstance(inner := self._view(), Switcher):
                inner.go_to(rest)

    def show(self, title: str) -> None:
        self.shown = title
        self.refresh()

    def _view(self) -> View | Switcher:
        if self.shown not in self._views:
            self._views[self.shown] = self._makers[self.shown]()
            self.frames[self.shown].objects = [self._views[self.shown].frame]
        return self._views[self.shown]

    def refresh(self) -> None:
        if self.is_active:
            self._view()
        for title, view in self._views.items():
            view.is_active = self.is_active and title == self.shown
            view.refresh()
