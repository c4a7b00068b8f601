"""The reconstruction's panels on one time axis."""

from collections.abc import Callable, Sequence
from typing import Any

import panel as pn
from bokeh.events import Tap
from bokeh.layouts import column
from bokeh.models import BoxAnnotation, ColumnDataSource, Range1d
from panel.viewable import Viewer

from ptanoise_core.analysis.reconstruction import Reconstruction
from ptanoise_core.analysis.residuals import Residuals
from ptanoise_core.errors import InputError
from ptanoise_core.model.model import Model

from ...figures import Figure
from ...figures.palette import COLOURS, INK
from ...figures.reconstruction import dm_title, reconstruction_charts, titled_curves
from ..downloader import Report, figure_downloader
from .time_plots import BandPanel, PointsPanel, add_year_axis, set_limits


class ReconstructionPlots(Viewer):
    """`on_click` is given the MJD of a tap in any panel."""

    def __init__(self, report: Report, on_click: Callable[[float], object]) -> None:
        super().__init__()
        self._on_click = on_click
        self._shown: tuple[Reconstruction, Model, str] | None = None
        self._time, self._span = Range1d(name="time"), (0.0, 0.0)
        self._residuals = PointsPanel(self._time, "residuals", 150, has_errors=True)
        self._whitened = PointsPanel(self._time, "whitened", 100, has_errors=False)
        self._dm = BandPanel(self._time, "dm", 150)
        self._panels: list[BandPanel] = []
        self._windows: list[BoxAnnotation] = []
        add_year_axis(self._residuals.plot)
        self._whitened.plot.xaxis.axis_label = "MJD"
        for panel in (self._residuals, self._dm, self._whitened):
            panel.plot.on_event(Tap, self._tap)
        self._stack = column(
            self._residuals.plot, self._dm.plot, self._whitened.plot, sizing_mode="stretch_width"
        )
        plot = self._residuals.plot
        self._marks = ColumnDataSource({"mjd": [], "y": [], "text": []}, name="candidates")
        plot.vspan("mjd", line_color=INK, line_dash="dotted", source=self._marks)
        plot.text(
            "mjd", "y", "text", x_offset=4, y_offset=15, text_font_size="12px", source=self._marks
        )
        self._view = pn.Column(
            pn.pane.Bokeh(self._stack, sizing_mode="stretch_width", margin=(0, 6)),
            pn.Row(figure_downloader("reconstruction", self._charts, report)),
            sizing_mode="stretch_width",
        )

    def __panel__(self) -> pn.Column:
        return self._view

    def mark(self, candidates: Sequence[tuple[float, str]]) -> None:
        """Marks each MJD with its text."""
        self._marks.data = {
            "mjd": [mjd for mjd, _ in candidates],
            "y": [self._residuals.plot.y_range.end] * len(candidates),
            "text": [text for _, text in candidates],
        }

    def show(  # type: ignore[override]
        self, residuals: Residuals, fit: Reconstruction | None, model: Model | None, level: str
    ) -> None:
        """`level` is "epochs" or "toas"."""
        self._shown = (fit, model, level) if fit and model else None
        how = "all TOAs" if level == "toas" else "epoch averages"
        self._show_span(residuals)
        self._residuals.show(
            getattr(residuals, level), f"Post-fit residuals ({how})", "Residual (µs)"
        )
        self._whitened.plot.visible = fit is not None
        self._dm.plot.visible = fit is not None and fit.dm is not None
        curves = []
        if fit is not None and model is not None:
            self._whitened.show(
                getattr(fit.whitened, level), f"Whitened residuals ({how})", "Residual (σ)"
            )
            if fit.dm is not None:
                self._dm.show(fit.dm, *dm_title(fit), fit.dmx)
            curves = titled_curves(fit, model)
        while len(self._panels) < len(curves):
            self._panels.append(BandPanel(self._time, f"component-{len(self._panels)}", 100))
            self._panels[-1].plot.on_event(Tap, self._tap)
        for number, panel in enumerate(self._panels):
            panel.plot.visible = number < len(curves)
            if number < len(curves):
                panel.show(*curves[number])
        bands = [panel.plot for panel in (self._dm, *self._panels)]
        stacked = [self._residuals.plot, *bands, self._whitened.plot]
        if stacked != self._stack.children:
            self._stack.children = stacked
        self._show_windows(model)

    def _show_span(self, residuals: Residuals) -> None:
        first, last = float(residuals.toas.mjd.min()), float(residuals.toas.mjd.max())
        if (first, last) != self._span:
            self._span, room = (first, last), 0.015 * (last - first)
            set_limits(self._time, first - room, last + room)

    def _show_windows(self, model: Model | None) -> None:
        windows = [event.window for event in model.events if event.window] if model else []
        while len(self._windows) < len(windows):
            self._windows.append(
                BoxAnnotation(fill_color=COLOURS["event"], fill_alpha=0.2, line_alpha=0)
            )
            self._residuals.plot.add_layout(self._windows[-1])
        for number, shade in enumerate(self._windows):
            shade.visible = number < len(windows)
            if number < len(windows):
                shade.update(left=windows[number].low, right=windows[number].high)

    def _tap(self, event: Any) -> None:
        self._on_click(event.x)

    def _charts(self) -> list[Figure]:
        if self._shown is None:
            raise InputError("There is no reconstruction yet.")
        return reconstruction_charts(*self._shown)
