"""Bokeh panels on a shared time axis. Each is built once; updates only replace its data."""

from datetime import date

import numpy as np
from bokeh.models import (
    BasicTickFormatter,
    ColorBar,
    ColumnDataSource,
    FixedTicker,
    HoverTool,
    LinearAxis,
    LogColorMapper,
    NumeralTickFormatter,
    Range1d,
)
from bokeh.palettes import Viridis256
from bokeh.plotting import figure

from ptanoise_core.analysis.reconstruction import Curve
from ptanoise_core.analysis.residuals import Points
from ptanoise_core.data.epochs import Epochs
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.units import DAY, Floats

from ...figures.palette import COLOURS, INK, RULE, nth_colour
from ..theme import FONT

_MJD_ZERO = date(1858, 11, 17).toordinal()
_YEARS = {date(year, 1, 1).toordinal() - _MJD_ZERO: str(year) for year in range(1960, 2100)}


def time_figure(time: Range1d, name: str, height: int) -> figure:
    plot = figure(
        name=name,
        title="",
        x_range=time,
        frame_height=height,
        sizing_mode="stretch_width",
        tools="xpan,box_zoom,reset",
        active_drag="box_zoom",
        min_border_left=74,
        min_border_right=86,
        outline_line_color=RULE,
        toolbar_location="right",
        toolbar_inner=True,
        y_axis_label="",
    )
    style_figure(plot)
    plot.xaxis.formatter = NumeralTickFormatter(format="0[.]00")
    plot.yaxis.formatter = BasicTickFormatter(use_scientific=False)
    plot.yaxis.ticker.desired_num_ticks = 4
    return plot


def style_figure(plot: figure) -> None:
    plot.toolbar.logo, plot.toolbar.autohide = None, True
    plot.title.update(text_font=FONT, text_font_size="13px", standoff=3)
    plot.grid.grid_line_color = "#7a859120"
    _style_axes(plot)


def _style_axes(plot: figure) -> None:
    for axis in plot.axis:
        axis.update(
            axis_label_text_font_style="normal",
            axis_label_text_font_size="12px",
            axis_line_color=None,
            minor_tick_line_color=None,
            major_tick_line_color=RULE,
        )


def add_year_axis(plot: figure) -> LinearAxis:
    axis = LinearAxis(ticker=FixedTicker(ticks=list(_YEARS)), major_label_overrides=_YEARS)
    plot.above = [axis]
    _style_axes(plot)
    return axis


def _single(values: Floats) -> np.ndarray:
    return np.asarray(values, dtype=np.float32)


class PointsPanel:
    """Residuals coloured by radio frequency."""

    def __init__(self, time: Range1d, name: str, height: int, has_errors: bool) -> None:
        self.plot, self._shown = time_figure(time, name, height), None
        self.plot.y_range = Range1d()
        columns = ("mjd", "value", "low", "high", "radio", "backend")
        self.source = ColumnDataSource({key: [] for key in columns}, name=f"{name}-data")
        self._colours = LogColorMapper(palette=Viridis256[30:236], low=400, high=2000)
        colour = {"field": "radio", "transform": self._colours}
        if has_errors:
            self.plot.segment(
                "mjd", "low", "mjd", "high", color=colour, alpha=0.35, source=self.source
            )
        self.dots = self.plot.scatter(
            "mjd", "value", fill_color=colour, line_color=None, alpha=0.85, source=self.source
        )
        tips = [
            ("MJD", "@mjd{0.00}"),
            ("Value", "@value{0.000}"),
            ("MHz", "@radio{0}"),
            ("Backend", "@backend"),
        ]
        self.plot.add_tools(HoverTool(renderers=[self.dots], tooltips=tips, limit=3, visible=False))
        bar = ColorBar(
            color_mapper=self._colours,
            title="MHz",
            width=9,
            padding=4,
            title_text_font_style="normal",
            ticker=FixedTicker(ticks=[100, 200, 350, 500, 800, 1400, 2500, 4000]),
            formatter=NumeralTickFormatter(format="0"),
        )
        self.plot.add_layout(bar, "right")

    def show(self, points: Points, title: str, unit: str, is_whole: bool = False) -> None:
        self.plot.title.text, self.plot.yaxis.axis_label = title, unit
        if points is self._shown:
            return
        values = {
            "value": _single(points.value),
            "low": _single(points.value - points.error),
            "high": _single(points.value + points.error),
        }
        if self._shown is not None and np.array_equal(self._shown.mjd, points.mjd):
            self.source.data.update(values)
        else:
            places = {"mjd": points.mjd, "radio": _single(points.radio_mhz)}
            self.source.data = {**places, "backend": points.backend.tolist(), **values}
        self._shown = points  # type: ignore[assignment]
        self._colours.update(low=0.97 * points.radio_mhz.min(), high=1.03 * points.radio_mhz.max())
        self.dots.glyph.size = 5 if len(points.mjd) < 2500 else 2.5
        extent = 1.05 * float(np.abs(points.value).max()) if is_whole else 0
        set_limits(self.plot.y_range, -(extent := max(extent, points.extent)), extent)


class SpansPanel:
    """The radio frequencies that each observation covers, with one colour to a backend."""

    def __init__(self, time: Range1d, name: str, height: int) -> None:
        plot = self.plot = time_figure(time, name, height)
        plot.title.text, plot.yaxis.axis_label = "Frequency coverage", "MHz"
        columns = ("mjd", "low", "high", "backend", "colour")
        self.source = ColumnDataSource({key: [] for key in columns}, name=f"{name}-data")
        look = {"color": "colour", "line_width": 2.5, "line_cap": "round", "alpha": 0.8}
        spans = plot.segment("mjd", "low", "mjd", "high", source=self.source, **look)
        tips = [("Backend", "@backend"), ("MJD", "@mjd{0.0}"), ("MHz", "@low{0} to @high{0}")]
        plot.add_tools(HoverTool(renderers=[spans], tooltips=tips, limit=3, visible=False))

    def show(self, pulsar: Pulsar) -> None:
        epochs = Epochs.of(pulsar)
        low, high = (
            f.reduceat(pulsar.radio_mhz, epochs.bounds[:-1]) for f in (np.minimum, np.maximum)
        )
        self.source.data = {
            "mjd": epochs.times / DAY,
            "low": _single(low),
            "high": _single(high + 1),
            "backend": [pulsar.backend_names[number] for number in epochs.backend],
            "colour": [nth_colour(n) for n in epochs.backend],
        }


def refill(source: ColumnDataSource, columns: dict[str, list]) -> None:
    """A source of shapes keeps its length, with empty shapes at its end if need be.

    BokehJS indexes new data a moment after taking them. Should the layout change in that moment,
    it paints the old index, and fails on shapes that are gone.
    """
    if "xs" in columns and (spare := len(source.data["xs"]) - len(columns["xs"])) > 0:
        last: dict = {
            key: [] if key in ("xs", "ys") else old[-1] for key, old in source.data.items()
        }
        columns = {key: [*values, *[last[key]] * spare] for key, values in columns.items()}
    source.data = dict(columns)


def set_limits(axis: Range1d, low: float, high: float) -> None:
    axis.update(start=low, end=high, reset_start=low, reset_end=high)


class BandPanel:
    """A median with 68% and 95% bands, the injected truth, and reference points."""

    def __init__(self, time: Range1d, name: str, height: int) -> None:
        plot = self.plot = time_figure(time, name, height)
        columns = ("mjd", "q025", "q16", "median", "q84", "q975", "truth")
        self.source = ColumnDataSource({key: [] for key in columns}, name=f"{name}-data")
        self.marks = ColumnDataSource({"mjd": [], "value": []}, name=f"{name}-marks")
        plot.scatter(
            "mjd", "value", size=4, color=INK, alpha=0.55, line_color=None, source=self.marks
        )
        self._bands = [
            plot.varea("mjd", low, high, alpha=alpha, source=self.source)
            for low, high, alpha in (("q025", "q975", 0.16), ("q16", "q84", 0.3))
        ]
        self._median = plot.line("mjd", "median", line_width=1.6, source=self.source)
        plot.line("mjd", "truth", color=INK, line_dash=[4, 3], line_width=1.2, source=self.source)
        tips = [("MJD", "@mjd{0.0}"), ("Median", "@median"), ("68%", "@q16 to @q84")]
        plot.add_tools(HoverTool(renderers=[self._median], tooltips=tips, visible=False, limit=1))

    def show(
        self, curve: Curve, title: str, unit: str, marks: tuple[Floats, Floats] | None = None
    ) -> None:
        blank = np.full(len(curve.mjd), np.nan)
        bands = [blank] * 5 if curve.bands is None else curve.bands
        series = (*bands, blank if curve.truth is None else curve.truth)
        names = ("q025", "q16", "median", "q84", "q975", "truth")
        self.source.data = {"mjd": curve.mjd, **dict(zip(names, map(_single, series), strict=True))}
        self.marks.data = dict(zip(("mjd", "value"), marks or ([], []), strict=True))
        self._median.glyph.line_color = COLOURS[curve.role]
        for band in self._bands:
            band.glyph.fill_color = COLOURS[curve.role]
        self.plot.title.text, self.plot.yaxis.axis_label = title, unit
