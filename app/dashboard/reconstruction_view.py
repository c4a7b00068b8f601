"""The Reconstruction tab."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import panel as pn
import panel_material_ui as pmui
from bokeh.events import Tap
from bokeh.layouts import column
from bokeh.models import BoxAnnotation, Range1d

from ptanoise_core.analysis.reconstruction import Reconstruction, reconstruct
from ptanoise_core.analysis.residuals import Residuals, post_fit_residuals
from ptanoise_core.data.timing import prepare_timing
from ptanoise_core.errors import InputError
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.registry import WAVEFORMS
from ptanoise_core.model.waveforms import ONSET

from ..figures.chart import Chart
from ..figures.palette import COLOURS
from ..figures.reconstruction import dm_title, reconstruction_charts, titled_curves
from ..reporting.markup import span
from .builder import add_component
from .downloader import figure_downloader
from .event_search import EventSearch
from .fields import switch
from .fitted import FitView
from .help import explain
from .theme import html_pane
from .time_plots import BandPanel, PointsPanel, add_year_axis, set_limits
from .workspace import Workspace

EVENT_WINDOW_DAYS = 30
_NO_EVENT = "Nothing"


@dataclass(frozen=True)
class Scene:
    caption: str
    residuals: Residuals
    bound: BoundModel | None = None
    fit: Reconstruction | None = None
    medians: dict[str, float] | None = None


class ReconstructionView(FitView):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._scene: Scene | None = None
        self._time, self._span = Range1d(name="time"), (0.0, 0.0)
        self._residuals = PointsPanel(self._time, "residuals", 150, has_errors=True)
        self._whitened = PointsPanel(self._time, "whitened", 100, has_errors=False)
        self._dm = BandPanel(self._time, "dm", 150)
        self._panels: list[BandPanel] = []
        self._windows: list[BoxAnnotation] = []
        add_year_axis(self._residuals.plot)
        self._whitened.plot.xaxis.axis_label = "MJD"
        for panel in (self._residuals, self._dm, self._whitened):
            panel.plot.on_event(Tap, self._place_event)
        self._stack = column(
            self._residuals.plot, self._dm.plot, self._whitened.plot, sizing_mode="stretch_width"
        )
        self._caption = html_pane(height=36, margin=(10, 10, 0, 10), css_classes=["caption"])
        self._all_toas = switch("All TOAs", "Instead of their averages over each epoch.")
        self._all_toas.param.watch(
            lambda _: self.draw(self._scene) if self._scene else None, "value"
        )
        events = [_NO_EVENT, *(w.title for w in WAVEFORMS.values() if ONSET in w.quantities)]
        self._click = pmui.Select(
            label="A click adds", options=events, size="small", width=120, margin=6
        )
        explain(self._click, "Then click a plot at the time of the event.")
        search = EventSearch(workspace, self._residuals.plot)
        self.layout.objects = [
            pn.Row(
                self._caption,
                self._all_toas,
                self._click,
                search.button,
                sizing_mode="stretch_width",
            ),
            search,
            pn.pane.Bokeh(self._stack, sizing_mode="stretch_width", margin=(0, 6)),
            pn.Row(figure_downloader("reconstruction", self._charts, workspace.report)),
        ]

    def compute(self, subject: tuple) -> Scene:
        pulsar, fit = subject[0], self.fit(subject)
        if fit is None:
            residuals = post_fit_residuals(pulsar, prepare_timing(pulsar, "keep"))
            return Scene("The file's own residuals, until the model is valid.", residuals)
        curves = reconstruct(fit.bound, fit.draws)
        names = (parameter.name for parameter in fit.bound.parameters)
        medians = dict(zip(names, np.median(fit.draws.values, axis=0).tolist(), strict=True))
        dashed = "; dashed: the injected truth" if pulsar.truth else ""
        caption = f"{fit.caption} Medians with 68% and 95% bands{dashed}."
        return Scene(caption, curves.residuals, fit.bound, curves, medians)

    def _charts(self) -> list[Chart]:
        scene = self._scene
        if scene is None or scene.fit is None or scene.bound is None:
            raise InputError("There is no reconstruction yet.")
        level = "toas" if self._all_toas.value else "epochs"
        return reconstruction_charts(scene.fit, scene.bound.model, level)

    def draw(self, scene: Scene) -> None:
        self._scene, fit = scene, scene.fit
        self.workspace.known |= scene.medians or {}
        self._caption.object = span(scene.caption, "muted")
        points, how = ("toas", "all TOAs") if self._all_toas.value else ("epochs", "epoch averages")
        self._show_span(scene.residuals)
        self._residuals.show(
            getattr(scene.residuals, points), f"Post-fit residuals ({how})", "Residual (µs)"
        )
        self._whitened.plot.visible = fit is not None
        self._dm.plot.visible = fit is not None and fit.dm is not None
        curves = []
        if fit is not None and scene.bound is not None:
            self._whitened.show(
                getattr(fit.whitened, points), f"Whitened residuals ({how})", "Residual (σ)"
            )
            if fit.dm is not None:
                self._dm.show(fit.dm, *dm_title(fit), fit.dmx)
            curves = titled_curves(fit, scene.bound.model)
        while len(self._panels) < len(curves):
            self._panels.append(BandPanel(self._time, f"component-{len(self._panels)}", 100))
            self._panels[-1].plot.on_event(Tap, self._place_event)
        for number, panel in enumerate(self._panels):
            panel.plot.visible = number < len(curves)
            if number < len(curves):
                panel.show(*curves[number])
        bands = [panel.plot for panel in (self._dm, *self._panels)]
        stacked = [self._residuals.plot, *bands, self._whitened.plot]
        if stacked != self._stack.children:
            self._stack.children = stacked
        self._show_windows(scene.bound)

    def _show_span(self, residuals: Residuals) -> None:
        first, last = float(residuals.toas.mjd.min()), float(residuals.toas.mjd.max())
        if (first, last) != self._span:
            self._span, room = (first, last), 0.015 * (last - first)
            set_limits(self._time, first - room, last + room)

    def _show_windows(self, bound: BoundModel | None) -> None:
        windows = [event.window for event in bound.model.events if event.window] if bound else []
        while len(self._windows) < len(windows):
            self._windows.append(
                BoxAnnotation(fill_color=COLOURS["event"], fill_alpha=0.2, line_alpha=0)
            )
            self._residuals.plot.add_layout(self._windows[-1])
        for number, shade in enumerate(self._windows):
            shade.visible = number < len(windows)
            if number < len(windows):
                shade.update(left=windows[number].low, right=windows[number].high)

    def _place_event(self, event: Any) -> None:
        if self._click.value != _NO_EVENT:
            window = [float(round(event.x) + side * EVENT_WINDOW_DAYS) for side in (-1, 1)]
            title, self._click.value = self._click.value, _NO_EVENT
            add_component(self.workspace, title, t0=window, from_data=["t0"])
