"""The reconstruction's panels on one time axis."""

from collections.abc import Callable, Sequence
from typing import Any

import panel as pn
from bokeh.events import Tap
from bokeh.layouts import column
from bokeh.models import ColumnDataSource, Range1d
from panel.viewable import Viewer

from ptanoise_core.analysis.reconstruction import Reconstruction
from ptanoise_core.analysis.residuals import Residuals
from ptanoise_core.errors import InputError
from ptanoise_core.model.model import Model

from ...figures.palette import COLOURS, INK
from ...figures.reconstruction import (
    bands_of,
    event_windows,
    point_titles,
    reconstruction_charts,
    time_limits,
)
from ..downloader import Report, figure_downloader
from .look import add_year_axis, style_figure
from .time_panels import BandPanel, PointsPanel
from .zoom import follow, on_paper, reset


class ReconstructionPlots(Viewer):
    """`on_click` is given the MJD of a tap in any panel."""

    def __init__(self, report: Report, on_click: Callable[[float], object]) -> None:
        super().__init__()
        self._on_click, self._time = on_click, Range1d(name="time")
        self._shown: tuple[Residuals, Reconstruction | None, Model | None, str] | None = None
        self._candidates: Sequence[tuple[float, str]] = ()
        self._residuals = PointsPanel(self._time, "residuals", 150, "Residual (µs)", True)
        self._whitened = PointsPanel(self._time, "whitened", 100, "Residual (σ)", False)
        self._dm, self._components = BandPanel(self._time, "dm", 150), list[BandPanel]()
        self._whitened.plot.xaxis.axis_label = "MJD"
        self._windows = ColumnDataSource({"low": [], "high": []})
        self._marks = ColumnDataSource({"mjd": [], "y": [], "text": []}, name="candidates")
        top = self._residuals.plot
        add_year_axis(top)
        shade = {"fill_color": COLOURS["event"], "fill_alpha": 0.2, "line_color": None}
        top.vstrip("low", "high", source=self._windows, **shade)
        top.vspan("mjd", line_color=INK, line_dash="dotted", source=self._marks)
        font = {"text_font_size": "12px", "text_color": INK}
        top.text("mjd", "y", "text", x_offset=4, y_offset=15, source=self._marks, **font)
        plots = [self._finish(each.plot) for each in (self._residuals, self._dm, self._whitened)]
        self._stack = column(*plots, sizing_mode="stretch_width")
        self._view = pn.Column(
            pn.pane.Bokeh(self._stack, sizing_mode="stretch_width", margin=(0, 6)),
            pn.Row(figure_downloader("reconstruction", self._render, report)),
            sizing_mode="stretch_width",
            css_classes=["plot-reconstruction"],
        )

    def __panel__(self) -> pn.Column:
        return self._view

    def show(  # type: ignore[override]
        self, residuals: Residuals, fit: Reconstruction | None, model: Model | None, level: str
    ) -> None:
        """`level` is "epochs" or "toas"."""
        self._shown, titles = (residuals, fit, model, level), point_titles(level)
        self._follow_time(residuals)
        self._residuals.show(getattr(residuals, level), titles[0])
        windows = event_windows(model)
        self._windows.data = {"low": [w[0] for w in windows], "high": [w[1] for w in windows]}
        bands, has_dm = [], False
        if fit is not None and model is not None:
            self._whitened.show(getattr(fit.whitened, level), titles[1])
            bands, has_dm = bands_of(fit, model), fit.dm is not None
        self._whitened.plot.visible = fit is not None and model is not None
        while len(self._components) < len(bands) - has_dm:
            self._components.append(
                BandPanel(self._time, f"component-{len(self._components)}", 100)
            )
            self._finish(self._components[-1].plot)
        panels = [self._dm, *self._components]
        used = dict(zip(panels if has_dm else self._components, bands, strict=False))
        for panel in panels:
            panel.plot.visible = panel in used
            if panel in used:
                panel.show(used[panel])
        stacked = [self._residuals.plot, *(panel.plot for panel in panels), self._whitened.plot]
        if stacked != self._stack.children:
            self._stack.children = stacked

    def mark(self, candidates: Sequence[tuple[float, str]]) -> None:
        """Marks each MJD with its text."""
        self._candidates = candidates
        self._marks.data = {
            "mjd": [mjd for mjd, _ in candidates],
            "y": [self._residuals.plot.y_range.end] * len(candidates),
            "text": [text for _, text in candidates],
        }

    def _finish(self, plot: Any) -> Any:
        style_figure(plot)
        plot.on_event(Tap, lambda event: self._on_click(event.x))
        return plot

    def _follow_time(self, residuals: Residuals) -> None:
        """Other data start without a zoom."""
        limits = time_limits(residuals.toas)
        if limits != (self._time.reset_start, self._time.reset_end):
            for axis in (self._time, *(plot.y_range for plot in self._stack.children)):
                reset(axis)
            follow(self._time, limits)

    def _render(self, suffix: str) -> bytes:
        shown, plots = self._shown, [plot for plot in self._stack.children if plot.visible]
        if shown is None:
            raise InputError("There is no reconstruction yet.")
        return on_paper(reconstruction_charts(*shown, self._candidates), suffix, plots)
