"""The Data tab's panels, on which boxes are dragged."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from bokeh.events import SelectionGeometry
from bokeh.models import BoxSelectTool
from panel.viewable import Viewer

from ptanoise_core.analysis.reconstruction import Curve
from ptanoise_core.analysis.residuals import Points
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.units import Mask

from ...figures import Figure
from ...figures.data import Box, coverage_chart, cut_chart, drawn_rows
from ...figures.reconstruction import Band, band_chart
from ..downloader import Report
from .plot import Plot


class DataPlots(Viewer):
    """`on_box` is given each box that is dragged over the residuals."""

    def __init__(self, report: Report, on_box: Callable[[Box], object]) -> None:
        super().__init__()
        self._on_box, self._plot = on_box, Plot("data", report, prepare=self._add_selector)
        self._pulsar: Pulsar | None = None
        self._others: list[Figure] = []

    def __panel__(self) -> Any:
        return self._plot.__panel__()

    def show(self, pulsar: Pulsar, points: Points, elongation: Curve | None) -> None:  # type: ignore[override]
        """`points` are the post-fit residuals of all TOAs. Earlier marks go."""
        if pulsar is not self._pulsar:
            self._plot.reset_zoom()
        self._pulsar, self._rows = pulsar, drawn_rows(points)
        self._drawn = Points(*(values[self._rows] for values in vars(points).values()))
        self._others = [coverage_chart(pulsar)]
        if elongation is not None:
            self._others.insert(
                0, band_chart(Band(elongation, "Solar elongation", "Angle (°)", 90))
            )
        self.mark([], np.zeros(pulsar.n_toas, dtype=bool))

    def mark(self, boxes: Sequence[Box], dropped: Mask) -> None:
        """Draws the boxes, and greys the points that are `dropped`, a mask of all TOAs."""
        if self._pulsar is not None:
            is_thinned = len(self._rows) < self._pulsar.n_toas
            cut = cut_chart(self._drawn, is_thinned, boxes, dropped[self._rows])
            self._plot.show([cut, *self._others])

    def _add_selector(self, plot: Any, place: int) -> None:
        if place == 0:
            # It selects no points, as those that are drawn may be only some of those in the box.
            selector = BoxSelectTool(renderers=[])
            plot.add_tools(selector)
            plot.toolbar.update(active_drag=selector, autohide=False)
            plot.on_event(SelectionGeometry, self._select)

    def _select(self, event: Any) -> None:
        x0, x1, y0, y1 = corners = [event.geometry.get(key) for key in ("x0", "x1", "y0", "y1")]
        if event.final and all(isinstance(c, int | float) and math.isfinite(c) for c in corners):
            self._on_box((min(x0, x1), max(x0, x1), min(y0, y1), max(y0, y1)))
