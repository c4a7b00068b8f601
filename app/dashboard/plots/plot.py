"""Any figure on the page, with its legend and its downloads."""

import re
from collections.abc import Callable
from typing import Any

import panel as pn
from bokeh.models import LogAxis, Range1d
from panel.viewable import Viewer

from ptanoise_core.errors import InputError

from ...figures import Figure
from ...figures.library import hv, options_of
from ...figures.overlays import legend_of, title_of
from ...reporting.markup import legend
from ..background import send_separately
from ..downloader import Report, figure_downloader
from ..theme import html_pane
from .live import LiveChart, form_of
from .look import add_year_axis, set_log_ticks, style_figure, style_stacked
from .packing import packed
from .zoom import follow, on_paper, reset

MIN_WIDTH = 400
"""In pixels. Plots side by side wrap rather than become narrower."""
_BARE = {"xaxis": None, "yaxis": None, "toolbar": "disable", "border": 0, "show_grid": False}


class Plot(Viewer):
    """Shows a figure, or a list of charts stacked on one time axis. Without one it is hidden.

    `height` is that of a chart that sets none. `prepare` is given each new Bokeh figure and its
    place in the stack.
    """

    def __init__(
        self,
        name: str,
        report: Report,
        height: int = 230,
        prepare: Callable[[Any, int], object] | None = None,
    ) -> None:
        super().__init__()
        self._name, self._height, self._prepare = name, height, prepare
        self._shown: Figure | list[Figure] | None = None
        self._charts: dict[tuple, tuple[tuple, LiveChart]] = {}
        self._x_ranges: dict[tuple, Range1d] = {}
        self._width = 1000
        self._legend = html_pane(margin=(6, 0, 0, 10))
        self._legend.stylesheets = [*self._legend.stylesheets, ".key { display: inline-block; }"]
        self._stack = pn.Column(sizing_mode="stretch_width", margin=0)
        download = figure_downloader(name, self._render, report)
        self._view = pn.Column(
            pn.Row(self._legend, download, sizing_mode="stretch_width", margin=0),
            self._stack,
            visible=False,
            sizing_mode="stretch_width",
            margin=(2, 4),
            css_classes=[f"plot-{name}"],
        )

    def __panel__(self) -> pn.Column:
        return self._view

    def show(self, figure: Figure | list[Figure] | None) -> None:  # type: ignore[override]
        self._view.visible = bool(figure)
        if figure and figure is not self._shown:
            self._shown = figure
            self._legend.object = legend(legend_of(figure))
            self._draw()

    def reset_zoom(self) -> None:
        for _, live in self._charts.values():
            reset(live.figure.x_range)
            reset(live.figure.y_range)

    def _draw(self) -> None:
        figure: Any = self._shown
        if isinstance(figure, hv.Layout):
            figure = packed(figure, self._width)
        charts = _by_subject(figure if isinstance(figure, list) else [figure])
        self._follow_x(charts)
        before, self._charts = self._charts, {}
        for place, (subject, chart) in enumerate(charts.items()):
            form = (*form_of(chart), place == 0, place == len(charts) - 1)
            old_form, live = before.get(subject, ((), None))
            x_range = self._x_ranges[self._x_key(subject)]
            if live and form == old_form and live.figure.x_range is x_range:
                live.update(chart)
            else:
                ranges = (x_range, live.figure.y_range if live else Range1d())
                live = self._build(chart, ranges, place, len(charts))
            follow(live.figure.y_range, options_of(chart)["ylim"])
            for axis, ends in ((live.figure.below, "xlim"), (live.figure.left, "ylim")):
                if axis and isinstance(axis[0], LogAxis):
                    set_log_ticks(axis[0], options_of(chart)[ends])
            self._charts[subject] = (form, live)
        if self._panes() != self._stack.objects:
            # Of figures that join the page together, BokehJS measures some before they are built.
            send_separately(lambda: self._stack.param.update(objects=self._panes()))

    def _panes(self) -> list[pn.pane.Bokeh]:
        return [live.pane for _, live in self._charts.values()]

    def _x_key(self, subject: tuple) -> tuple:
        return subject[:2] if isinstance(self._shown, list) else subject

    def _follow_x(self, charts: dict[tuple, Figure]) -> None:
        ends: dict[tuple, list[float]] = {}
        for subject, chart in charts.items():
            ends.setdefault(self._x_key(subject), []).extend(options_of(chart)["xlim"])
        self._x_ranges = {key: self._x_ranges.get(key) or Range1d() for key in ends}
        step = -1 if any(options_of(each).get("invert_xaxis") for each in charts.values()) else 1
        for key, values in ends.items():
            low, high = (min(values), max(values))[::step]
            follow(self._x_ranges[key], (low, high))

    def _build(self, chart: Figure, ranges: tuple, place: int, count: int) -> LiveChart:
        options, is_grid = options_of(chart), isinstance(self._shown, hv.Layout)
        height = options.get("frame_height", self._height)
        live = LiveChart(chart, ranges, frame_height=height, **(_BARE if is_grid else {}))
        plot = live.figure
        if isinstance(self._shown, list) and options["xlabel"] == "MJD":
            style_stacked(plot)
            if place == 0:
                add_year_axis(plot)
            if place < count - 1:
                plot.below[0].axis_label = ""
        style_figure(plot)
        plot.tags = [self._name]
        if is_grid:
            plot.outline_line_alpha, plot.grid.visible = 0, False
            plot.on_change("inner_width", self._resize)
        if self._prepare:
            self._prepare(plot, place)
        return live

    def _resize(self, attr: str, old: int, new: int) -> None:
        """A scroll bar that comes or goes is no reason to arrange a grid anew."""
        if new > 200 and not -0.02 < new / self._width - 1 < 0.06:
            self._width = new
            self._draw()

    def _render(self, suffix: str) -> bytes:
        if (figure := self._shown) is None:
            raise InputError("There is no figure yet.")
        return on_paper(figure, suffix, [live.figure for _, live in self._charts.values()])


def _by_subject(charts: list[Figure]) -> dict[tuple, Figure]:
    """A zoom belongs to a chart's axes and to the start of its title, which says what it is of."""
    subjects: dict[tuple, Figure] = {}
    for chart in charts:
        options, topic = options_of(chart), re.split(r"[:,(]", title_of(chart))[0]
        subject = (*(options.get(name) for name in ("xlabel", "logx", "ylabel", "logy")), topic)
        subjects[*subject, sum(each[:-1] == subject for each in subjects)] = chart
    return subjects


def side_by_side(*plots: Plot) -> pn.FlexBox:
    for plot in plots:
        plot.__panel__().styles = {"flex": f"1 1 {MIN_WIDTH}px", "min-width": "0"}
    return pn.FlexBox(*plots, sizing_mode="stretch_width")
