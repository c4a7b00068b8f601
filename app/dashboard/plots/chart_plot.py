"""A chart as a Bokeh figure. It is built once; updates only replace its data."""

from functools import partial
from typing import Any

import numpy as np
import panel as pn
from bokeh.models import ColumnDataSource, FixedTicker, HoverTool, LogAxis, LogTicker, Range1d
from bokeh.plotting import figure

from ...figures.chart import Chart
from ...figures.palette import INK, RULE
from ...reporting.markup import legend
from ..background import send_separately
from ..downloader import Report, figure_downloader
from ..theme import FONT, html_pane
from .time_plots import refill, set_limits, style_figure

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_COLUMNS = {
    "areas": ("xs", "ys", "colour", "alpha"),
    "lines": ("xs", "ys", "colour", "width", "dash", "alpha"),
    "dots": ("x", "y", "colour", "size", "marker", "name"),
    "upright": ("x", "y", "text"),
    "level": ("x", "y", "text"),
}


class ChartPlot:
    """Every chart that it shows must have the same kinds of axis. Without one it is hidden."""

    def __init__(self, name: str, report: Report, height: int = 230) -> None:
        self._name, self._height, self._charts = name, height, list[Chart]()
        self._figure: Any = None
        self._limits: tuple = ()
        self._sources = {
            layer: ColumnDataSource({key: [] for key in keys}, name=f"{name}-{layer}")
            for layer, keys in _COLUMNS.items()
        }
        self._legend = html_pane(margin=(6, 0, 0, 10))
        download = figure_downloader(name, lambda: self._charts, report)
        self._slot = pn.Column(sizing_mode="stretch_width", margin=0)
        self.pane = pn.Column(
            pn.Row(self._legend, download, sizing_mode="stretch_width", margin=(0, 0, -6, 0)),
            self._slot,
            visible=False,
            sizing_mode="stretch_width",
            margin=(2, 4),
        )

    def show(self, chart: Chart | None) -> None:
        self.pane.visible = chart is not None
        if chart is None:
            return
        self._charts, limits = [chart], chart.limits()
        for layer, rows in _rows(chart, *limits).items():
            columns = list(zip(*rows, strict=True)) or [()] * len(_COLUMNS[layer])
            refill(
                self._sources[layer], dict(zip(_COLUMNS[layer], map(list, columns), strict=True))
            )
        is_new = self._figure is None
        plot = self._figure = self._figure or self._build(chart)
        plot.title.text = _plain(chart.title)
        plot.xaxis.axis_label, plot.yaxis.axis_label = chart.x_label, chart.y_label
        if len(chart.x_names):
            plot.xaxis.ticker.ticks = list(range(len(chart.x_names)))
            plot.xaxis.major_label_overrides = dict(enumerate(map(_plain, chart.x_names)))
            is_crowded = sum(map(len, chart.x_names)) > 45
            plot.xaxis.major_label_orientation = 0.5 if is_crowded else 0.0
        if limits != self._limits:
            self._limits = limits
            set_limits(plot.x_range, *limits[0])
            set_limits(plot.y_range, *limits[1])
            for axis, ends in zip((plot.below[0], plot.left[0]), limits, strict=True):
                if isinstance(axis, LogAxis):
                    _set_log_ticks(axis, *ends)
        self._legend.object = legend(chart.legend)
        if is_new:
            # Of figures that join the page together, BokehJS measures some before they are built.
            send_separately(
                partial(
                    self._slot.append, pn.pane.Bokeh(plot, sizing_mode="stretch_width", margin=0)
                )
            )

    def _build(self, chart: Chart) -> figure:
        plot = figure(
            title="",
            x_range=Range1d(),
            y_range=Range1d(),
            x_axis_type="log" if chart.log_x else "linear",
            y_axis_type="log" if chart.log_y else "linear",
            frame_height=self._height,
            sizing_mode="stretch_width",
            tools="box_zoom,reset",
            toolbar_inner=True,
            outline_line_color=RULE,
        )
        style_figure(plot)
        if len(chart.x_names):
            plot.xaxis.ticker = FixedTicker(ticks=[])
        areas, lines, dots, upright, level = self._sources.values()
        plot.patches("xs", "ys", color="colour", alpha="alpha", line_color=None, source=areas)
        stroke = {"line_width": "width", "line_dash": "dash", "alpha": "alpha"}
        plot.multi_line("xs", "ys", color="colour", source=lines, **stroke)
        marks = plot.scatter(
            "x", "y", size="size", marker="marker", color="colour", line_color=None, source=dots
        )
        tips = [("", "@name"), ("x", "@x"), ("y", "@y")]
        plot.add_tools(HoverTool(renderers=[marks], tooltips=tips, limit=2, visible=False))
        font = {"text_font": {"value": FONT}, "text_font_size": "11px", "text_color": INK}
        font |= {"text_align": "right", "text_baseline": "bottom"}
        plot.text("x", "y", "text", angle=np.pi / 2, y_offset=4, source=upright, **font)
        plot.text("x", "y", "text", x_offset=-18, source=level, **font)
        return plot


def _tick_label(digit: int, power: int) -> str:
    if abs(power) < 4:
        return f"{digit * 10.0**power:g}"
    decade = f"10{str(power).translate(_RAISED)}"
    return f"{digit}×{decade}" if digit > 1 else decade


def _set_log_ticks(axis: LogAxis, low: float, high: float) -> None:
    """Within two decades Bokeh's own ticks are evenly spaced, and so crowd at the upper end."""
    decades = range(int(np.floor(np.log10(low))), int(np.ceil(np.log10(high))) + 1)
    labels = {
        float(f"{digit}e{power}"): _tick_label(digit, power)
        for power in (decades if high / low < 100 else ())
        for digit in (1, 2, 5)
    }
    if labels != axis.major_label_overrides:
        ticker = FixedTicker(ticks=list(labels)) if labels else LogTicker()
        axis.update(ticker=ticker, major_label_overrides=labels)


def _plain(text: str) -> str:
    """Bokeh would read what lies between double dollar signs, or \\[ and \\], as mathematics."""
    return text.replace("$", "$\u200b").replace("\\", "\\\u200b")


def _rows(chart: Chart, x_limits: tuple, y_limits: tuple) -> dict[str, list[tuple]]:
    rows: dict[str, list[tuple]] = {layer: [] for layer in _COLUMNS}
    rows["areas"] += chart.areas
    rows["lines"] += chart.lines
    for xs, ys, colour, size, marker, names in chart.dots:
        labelled = zip(xs.tolist(), ys.tolist(), names or [""] * len(xs), strict=True)
        rows["dots"] += [(x, y, colour, size, marker, name) for x, y, name in labelled]
    for at, text, is_vertical, colour in chart.rules:
        x, y = ([at, at], list(y_limits)) if is_vertical else (list(x_limits), [at, at])
        rows["lines"].append((np.array(x), np.array(y), colour, 1.2, "dotted", 1))
        rows["upright" if is_vertical else "level"].append((x[1], y[1], text))
    return rows
