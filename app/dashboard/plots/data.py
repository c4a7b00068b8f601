"""The Data tab's panels, on which boxes are dragged."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import panel as pn
from bokeh.events import SelectionGeometry
from bokeh.models import BoxSelectTool, ColumnDataSource, Range1d
from panel.viewable import Viewer

from ptanoise_core.analysis.reconstruction import Curve
from ptanoise_core.analysis.residuals import Points
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.units import Mask

from ...figures import Figure
from ...figures.palette import FAINT
from ...figures.reconstruction import points_chart
from ..downloader import Report, figure_downloader
from .time_plots import BandPanel, PointsPanel, SpansPanel, add_year_axis, set_limits

type Box = tuple[float, float, float, float]
"""The lowest and highest MJD, and the lowest and highest residual in µs."""
MAX_DRAWN_TOAS = 5000


class DataPlots(Viewer):
    """`on_box` is given each box that is dragged over the residuals."""

    def __init__(self, report: Report, on_box: Callable[[Box], object]) -> None:
        super().__init__()
        self._on_box, self._time = on_box, Range1d()
        self._residuals = PointsPanel(self._time, "cut", 190, has_errors=True)
        plot = self._residuals.plot
        self._boxes = ColumnDataSource({key: [] for key in ("left", "right", "bottom", "top")})
        self._dropped = ColumnDataSource({"mjd": [], "value": []})
        plot.scatter("mjd", "value", size=6, color=FAINT, source=self._dropped)
        plot.quad("left", "right", "top", "bottom", color=FAINT, alpha=0.2, source=self._boxes)
        selector = BoxSelectTool(renderers=[])
        plot.add_tools(selector)
        plot.toolbar.update(active_drag=selector, autohide=False)
        plot.on_event(SelectionGeometry, self._select)
        add_year_axis(self._residuals.plot)
        self._coverage = SpansPanel(self._time, "coverage", 130)
        self._elongation = BandPanel(self._time, "elongation", 90)
        self._coverage.plot.xaxis.axis_label = "MJD"
        plots = (plot, self._elongation.plot, self._coverage.plot)
        self._view = pn.Column(
            *(pn.pane.Bokeh(each, sizing_mode="stretch_width", margin=(0, 6)) for each in plots),
            pn.Row(figure_downloader("data", self._charts, report)),
            sizing_mode="stretch_width",
        )

    def __panel__(self) -> pn.Column:
        return self._view

    def show(self, pulsar: Pulsar, points: Points, elongation: Curve | None) -> None:  # type: ignore[override]
        """`points` are the post-fit residuals of all TOAs."""
        self._rows = _drawn_rows(points)
        self._drawn = Points(*(values[self._rows] for values in vars(points).values()))
        first, last = points.mjd.min(), points.mjd.max()
        set_limits(self._time, first - 0.015 * (last - first), last + 0.015 * (last - first))
        is_thinned = len(self._rows) < pulsar.n_toas
        which = "the worst outliers and a sample of the rest" if is_thinned else "all TOAs"
        title = f"Post-fit residuals ({which})"
        self._residuals.show(self._drawn, title, "Residual (µs)", is_whole=True)
        self._coverage.show(pulsar)
        self._elongation.plot.visible = elongation is not None
        if elongation is not None:
            self._elongation.show(elongation, "Solar elongation", "Angle (°)")

    def mark(self, boxes: Sequence[Box], dropped: Mask) -> None:
        """Draws the boxes, and greys the points that are `dropped`, a mask of all TOAs."""
        self._boxes.data = dict(zip(self._boxes.data, np.reshape(boxes, (-1, 4)).T, strict=True))
        grey = dropped[self._rows]
        self._dropped.data = {"mjd": self._drawn.mjd[grey], "value": self._drawn.value[grey]}

    def _select(self, event: Any) -> None:
        x0, x1, y0, y1 = corners = [event.geometry[key] for key in ("x0", "x1", "y0", "y1")]
        if event.final and all(map(math.isfinite, corners)):
            self._on_box((min(x0, x1), max(x0, x1), min(y0, y1), max(y0, y1)))

    def _charts(self) -> list[Figure]:
        return [points_chart(self._drawn, "Post-fit residuals", "Residual (µs)", has_errors=True)]


def _drawn_rows(points: Points) -> np.ndarray:
    """More points would slow every redraw of the page."""
    size, third = np.abs(points.value), MAX_DRAWN_TOAS // 3
    if len(size) <= MAX_DRAWN_TOAS:
        return np.arange(len(size))
    worst = [np.argsort(measure)[-third:] for measure in (size, size / points.error)]
    return np.unique([*worst, np.linspace(0, len(size) - 1, third).astype(int)])
