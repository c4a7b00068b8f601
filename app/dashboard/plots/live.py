"""A HoloViews overlay on the page, which later overlays of the same form update in place."""

from typing import Any

import panel as pn
from bokeh.models import BoxZoomTool, Range1d, SaveTool, WheelZoomTool

from ...figures import Figure
from ...figures.library import hv, options_of, renderer

_SETTINGS = {
    "responsive": True,
    "show_grid": True,
    "show_legend": False,
    "toolbar": "right",
    # With none of its own, an overlay leaves the active tool alone when it is updated.
    "default_tools": [],
}


def form_of(chart: Figure) -> tuple:
    """What HoloViews cannot change in a figure that it has drawn."""
    options = options_of(chart)
    fixed = ("xlabel", "ylabel", "logx", "logy", "xticks", "frame_height")
    return tuple(chart.keys()), *(options.get(name) for name in fixed)


class LiveChart:
    """The ranges are the caller's, so that a zoom outlasts both updates and the chart itself."""

    def __init__(self, chart: Figure, ranges: tuple[Range1d, Range1d], **settings: Any) -> None:
        self._pipe = hv.streams.Pipe(chart)
        charts = hv.DynamicMap(lambda data: data, streams=[self._pipe], cache_size=1)
        # The shared renderer would keep its last plot, and give the page its own theme.
        plot = renderer("bokeh").instance(theme=None).get_plot(charts, **_SETTINGS | settings)
        # Otherwise the document and the registry of streams keep every plot that has been shown.
        plot.document = self._pipe.source = None
        self._plot, self.figure = plot, plot.state
        self.figure.x_range, self.figure.y_range = ranges
        tools = [
            each for each in self.figure.tools if not isinstance(each, (SaveTool, WheelZoomTool))
        ]
        drag = next((each for each in tools if isinstance(each, BoxZoomTool)), None)
        self.figure.toolbar.update(tools=tools, active_drag=drag)
        self.pane = pn.pane.Bokeh(self.figure, sizing_mode="stretch_width", margin=0)

    def update(self, chart: Figure) -> None:
        if chart is not self._pipe.data:
            self._pipe.send(chart)
