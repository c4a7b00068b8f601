"""What Bokeh's figures need beyond HoloViews' options."""

from datetime import date

from bokeh.models import (
    ColorBar,
    FixedTicker,
    HoverTool,
    LinearAxis,
    LogAxis,
    LogTicker,
    NoOverlap,
    NumeralTickFormatter,
    Text,
)
from bokeh.plotting import figure

from ...figures.fitting import Limits, log_ticks
from ...figures.palette import RADIO_TICKS, RULE
from ..theme import FONT

_MJD_ZERO = date(1858, 11, 17).toordinal()
_YEARS = {date(year, 1, 1).toordinal() - _MJD_ZERO: str(year) for year in range(1960, 2100)}


def style_figure(plot: figure) -> None:
    plot.update(output_backend="canvas", outline_line_color=RULE, toolbar_inner=True)
    plot.toolbar.update(logo=None, autohide=True)
    plot.title.update(text_font=FONT, text_font_size="13px", standoff=3)
    plot.grid.grid_line_color = "#7a859120"
    for axis in plot.axis:
        axis.update(
            axis_label_text_font_style="normal",
            axis_label_text_font_size="12px",
            axis_line_color=None,
            minor_tick_line_color=None,
            major_tick_line_color=RULE,
        )
    for axis in plot.xaxis:
        axis.major_label_policy = NoOverlap(min_distance=8)
    for axis in (each for each in plot.yaxis if isinstance(each, LogAxis)):
        axis.major_label_policy = NoOverlap(min_distance=2)
    for tool in plot.tools:
        if isinstance(tool, HoverTool):
            tool.update(limit=3, visible=False)
    for glyph in (each.glyph for each in plot.renderers if isinstance(each.glyph, Text)):
        glyph.text_font = {"value": FONT}
    for bar in (each for each in plot.right if isinstance(each, ColorBar)):
        bar.update(title="MHz", width=9, padding=4, title_text_font_style="normal")
        bar.update(
            ticker=FixedTicker(ticks=RADIO_TICKS), formatter=NumeralTickFormatter(format="0")
        )
        bar.update(bar_line_color=None, major_tick_line_color=None)


def style_stacked(plot: figure) -> None:
    """The borders are wide enough to keep panels in line with each other."""
    plot.update(min_border_left=74, min_border_right=86, min_border_top=8, min_border_bottom=8)
    plot.below[0].formatter = NumeralTickFormatter(format="0[.]00")
    plot.left[0].formatter.use_scientific = False
    plot.left[0].ticker.desired_num_ticks = 4


def add_year_axis(plot: figure) -> None:
    plot.above = [LinearAxis(ticker=FixedTicker(ticks=list(_YEARS)), major_label_overrides=_YEARS)]


def set_log_ticks(axis: LogAxis, limits: Limits) -> None:
    labels = dict(log_ticks(limits))
    if labels != axis.major_label_overrides:
        ticker = FixedTicker(ticks=list(labels)) if labels else LogTicker()
        axis.update(ticker=ticker, major_label_overrides=labels)
