"""The reconstruction's panels in plain Bokeh. Each is built once; updates only replace its data.

Through HoloViews a change of kernel often takes over a second; benchmarks/figures.py compares them.
"""

import numpy as np
from bokeh.models import ColorBar, ColumnDataSource, HoverTool, LogColorMapper, Range1d
from bokeh.plotting import figure

from ptanoise_core.analysis.residuals import Points

from ...figures.fitting import padded, plain
from ...figures.overlays import fitted_title
from ...figures.palette import COLOURS, INK
from ...figures.reconstruction import POINT_TIPS, RADIO_COLOURS, Band, dot_size, radio_limits
from .look import style_stacked
from .zoom import follow, reset

_QUANTILES = ("q025", "q16", "median", "q84", "q975")


def _time_figure(time: Range1d, height: int) -> figure:
    plot = figure(
        title="",
        x_range=time,
        y_range=Range1d(),
        frame_height=height,
        sizing_mode="stretch_width",
        tools="xpan,box_zoom,reset",
        active_drag="box_zoom",
        tags=["reconstruction"],
    )
    style_stacked(plot)
    return plot


class PointsPanel:
    """Residuals coloured by radio frequency."""

    def __init__(self, time: Range1d, name: str, height: int, unit: str, has_errors: bool) -> None:
        plot = self.plot = _time_figure(time, height)
        plot.yaxis.axis_label = unit
        self._shown: Points | None = None
        columns = ("mjd", "value", "low", "high", "radio", "backend")
        source = self._source = ColumnDataSource({key: [] for key in columns}, name=f"{name}-data")
        self._colours = LogColorMapper(palette=RADIO_COLOURS, low=400, high=2000)
        colour = {"field": "radio", "transform": self._colours}
        if has_errors:
            plot.segment("mjd", "low", "mjd", "high", color=colour, alpha=0.35, source=source)
        self._dots = plot.scatter(
            "mjd", "value", fill_color=colour, line_color=None, alpha=0.85, source=source
        )
        plot.add_tools(HoverTool(renderers=[self._dots], tooltips=POINT_TIPS))
        plot.add_layout(ColorBar(color_mapper=self._colours), "right")

    def show(self, points: Points, title: str) -> None:
        self.plot.title.text = title
        if points is self._shown:
            return
        value, error = np.float32(points.value), np.float32(points.error)
        values = {"value": value, "low": value - error, "high": value + error}
        if self._shown is not None and _same_places(self._shown, points):
            self._source.data.update(values)
        else:
            places = {"mjd": points.mjd, "radio": np.float32(points.radio_mhz)}
            self._source.data = {**places, "backend": points.backend.tolist(), **values}
        self._shown = points
        self._colours.low, self._colours.high = radio_limits(points)
        self._dots.glyph.size = dot_size(points)
        follow(self.plot.y_range, (-points.extent, points.extent))


def _same_places(one: Points, other: Points) -> bool:
    places = ("mjd", "radio_mhz", "backend")
    return all(np.array_equal(getattr(one, name), getattr(other, name)) for name in places)


class BandPanel:
    """A median with 68% and 95% bands, the injected truth, and points to compare with."""

    def __init__(self, time: Range1d, name: str, height: int) -> None:
        plot = self.plot = _time_figure(time, height)
        self._curve_name = ""
        columns = ("mjd", *_QUANTILES, "truth")
        source = self._source = ColumnDataSource({key: [] for key in columns}, name=f"{name}-data")
        self._marks = ColumnDataSource({"mjd": [], "value": []})
        plot.scatter(
            "mjd", "value", size=4, color=INK, alpha=0.55, line_color=None, source=self._marks
        )
        self._bands = [
            plot.varea("mjd", low, high, alpha=alpha, source=source)
            for low, high, alpha in (("q025", "q975", 0.16), ("q16", "q84", 0.3))
        ]
        self._median = plot.line("mjd", "median", line_width=1.6, source=source)
        plot.line("mjd", "truth", color=INK, line_dash=[4, 3], line_width=1.2, source=source)
        tips = [("MJD", "@mjd{0.0}"), ("Median", "@median"), ("68%", "@q16 to @q84")]
        plot.add_tools(HoverTool(renderers=[self._median], tooltips=tips))

    def show(self, band: Band) -> None:
        curve, blank = band.curve, np.full(len(band.curve.mjd), np.nan)
        quantiles = [blank] * 5 if curve.bands is None else curve.bands
        rows = np.array([*quantiles, blank if curve.truth is None else curve.truth], np.float32)
        self._source.data = {
            "mjd": curve.mjd,
            **dict(zip((*_QUANTILES, "truth"), rows, strict=True)),
        }
        self._marks.data = dict(zip(("mjd", "value"), map(np.asarray, band.marks), strict=True))
        self._median.glyph.line_color = COLOURS[curve.role]
        for each in self._bands:
            each.glyph.fill_color = COLOURS[curve.role]
        self.plot.title.text, self.plot.yaxis.axis_label = (
            fitted_title(band.title),
            plain(band.unit),
        )
        if curve.name != self._curve_name:
            self._curve_name = curve.name
            reset(self.plot.y_range)
        follow(self.plot.y_range, padded(np.append(rows, band.marks[1]), False, 0.07))
