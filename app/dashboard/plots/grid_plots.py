"""A sheet of small plots as one Bokeh figure."""

import panel as pn
from bokeh.models import ColumnDataSource, Range1d
from bokeh.plotting import figure

from ...figures.sheet import LAYERS, TEXT_STYLES, Sheet
from ..downloader import Report, figure_downloader
from ..theme import FONT
from .time_plots import refill


class SheetPlot:
    def __init__(self, name: str, report: Report) -> None:
        self._plot = pn.pane.Bokeh(sizing_mode="stretch_width", margin=(0, 10))
        self._name, self._sheet = name, Sheet(1)
        download = figure_downloader(name, lambda: self._sheet, report)
        self.pane = pn.Column(self._plot, pn.Row(download), sizing_mode="stretch_width")
        self._sources: dict[str, ColumnDataSource] = {}

    def show(self, sheet: Sheet) -> None:
        self._sheet = sheet
        data = {
            layer: {key: sheet.layers[layer][key] for key in keys} for layer, keys in LAYERS.items()
        }
        if self._plot.object is not None and self._plot.object.height == sheet.height:
            for layer, source in self._sources.items():
                refill(source, data[layer])
            return
        for source in self._sources.values():
            source.name = None
        # Resizing a figure while its data change makes BokehJS paint half-updated shapes.
        self._sources = {
            layer: ColumnDataSource(data[layer], name=f"{self._name}-{layer}") for layer in data
        }
        self._plot.object = _figure(self._sources, sheet.height)


def _figure(sources: dict[str, ColumnDataSource], height: int) -> figure:
    plot = figure(
        x_range=Range1d(0, 1),
        y_range=Range1d(height, 0),
        sizing_mode="stretch_width",
        height=height,
        toolbar_location=None,
        tools="",
        min_border=0,
        outline_line_color=None,
        x_axis_type=None,
        y_axis_type=None,
    )
    bars, regions, lines, *_ = sources.values()
    plot.quad("left", "right", "top", "bottom", color="colour", line_width=0.5, source=bars)
    plot.multi_polygons(
        "xs", "ys", fill_color="colour", fill_alpha="alpha", line_color=None, source=regions
    )
    plot.multi_line("xs", "ys", color="colour", line_width="width", line_dash="dash", source=lines)
    for style, (align, baseline, colour, angle) in TEXT_STYLES.items():
        look = {"text_align": align, "text_baseline": baseline, "text_color": colour}
        font = {"text_font": {"value": FONT}, "text_font_size": "11.5px"}
        plot.text("x", "y", "text", angle=angle, source=sources[style], **look, **font)
    return plot
