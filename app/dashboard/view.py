"""What the tabs have in common."""

import time
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import panel as pn

from ..reporting.markup import box
from .background import Latest
from .controls import mode_buttons
from .fitted import Fit
from .plots import Plot
from .theme import html_pane
from .workspace import Component, Workspace

LIVE_REDRAW_SECONDS = 3.0
_BUSY_SECONDS = 0.8
_REST_FACTOR = 4
"""A live view rests this many times as long as it worked, to leave the processor to the run."""


class Shown(Protocol):
    """It is refreshed only while it is on show."""

    view: Any

    def refresh(self) -> None: ...


class View(Component):
    """Computes in the background what the page's state calls for.

    A change of subject redraws at once. More draws of the same run redraw at a measured pace.
    A failure takes the place of the `results`, and leaves the `controls`.
    """

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.controls, self.results = (pn.Column(sizing_mode="stretch_width") for _ in range(2))
        self._note = html_pane(margin=(0, 10), css_classes=["view-note"])
        self.view.objects = [self.controls, self._note, self.results]
        self._latest = Latest(self._fail)
        self._zoomable: list[Plot] = []
        self._data_drawn = ""
        self._subject: tuple | None = None
        self._progress: tuple | None = None
        self._requested, self._rest, self._is_stale = 0.0, LIVE_REDRAW_SECONDS, False

    def plot(self, name: str, height: int = 230) -> Plot:
        """One whose zoom lasts as long as the data set."""
        self._zoomable.append(plot := Plot(name, self.workspace.report, height))
        return plot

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

    def refresh(self) -> None:
        subject, progress, waited = self.subject(), self.progress(), self._waited()
        is_rested = waited > self._rest or "running" not in (progress or ())
        is_due = progress and progress != self._progress and is_rested and not self._latest.is_busy
        if subject != self._subject or is_due:
            self._is_stale |= subject != self._subject
            self._subject, self._progress, self._requested = subject, progress, time.monotonic()
            self._latest.submit(lambda: self.compute(subject), self._show)
        elif self._is_stale and self._latest.is_busy and waited > _BUSY_SECONDS:
            self._note.object, self.results.styles = (
                box("Computing…", "working"),
                {"opacity": "0.4"},
            )

    def _waited(self) -> float:
        return time.monotonic() - self._requested

    def _show(self, result: Any) -> None:
        self._rest = max(LIVE_REDRAW_SECONDS, min((1 + _REST_FACTOR) * self._waited(), 20))
        self._note.object, self._is_stale = "", False
        # A browser keeps a style that is merely left out.
        self.results.param.update(visible=True, styles=self.results.styles and {"opacity": "1"})
        self.draw(result)
        if self._data_drawn != self.state.data:
            self._data_drawn = self.state.data
            for plot in self._zoomable:
                plot.reset_zoom()

    def _fail(self, error: Exception) -> None:
        self._note.object = box(self.workspace.worded(str(error)), "message bad")
        self.results.visible = False


class Switcher(Component):
    """Shows the view that a parameter of the state names. Each is built when it is first opened."""

    def __init__(
        self, workspace: Workspace, name: str, makers: Mapping[str, Callable[[Workspace], Shown]]
    ) -> None:
        super().__init__(workspace)
        self._name, self._makers, self._views = name, makers, dict[str, Shown]()
        self.frames = {title: pn.Column(sizing_mode="stretch_width") for title in makers}

    def refresh(self) -> None:
        if (title := getattr(self.state, self._name)) not in self._views:
            self._views[title] = self._makers[title](self.workspace)
            self.frames[title].objects = [self._views[title].view]
        self._views[title].refresh()


class SubViews(Switcher):
    """With a row of buttons."""

    def __init__(
        self, workspace: Workspace, name: str, makers: Mapping[str, Callable[[Workspace], Shown]]
    ) -> None:
        super().__init__(workspace, name, makers)
        for title, frame in self.frames.items():
            frame.visible = self.state.param[name].rx() == title
        self.view.objects = [mode_buttons(self.state, name), *self.frames.values()]


class FitView(View):
    """Its subject starts with the pulsar and the source of the fit on show."""

    def subject(self) -> tuple:
        return self.workspace.pulsar, self.workspace.fit_source()

    def fit(self, subject: tuple) -> Fit | None:
        return subject[1] and self.workspace.fits.of(subject[1])
