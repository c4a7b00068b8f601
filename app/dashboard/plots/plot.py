"""Any figure on the page."""

from typing import Any

import panel as pn
from panel.viewable import Viewer

from ...figures import Figure
from ...figures.chart import Chart
from ...figures.sheet import Sheet
from ..downloader import Report, figure_downloader
from .chart_plot import ChartPlot
from .grid_plots import SheetPlot
from .time_plots import add_year_axis, style_figure


class Plot(Viewer):
    """Shows a figure, or a list of them stacked. Without one it is hidden."""

    def __init__(self, name: str, report: Report, height: int = 230) -> None:
        super().__init__()
        self._chart, self._sheet = ChartPlot(name, report, height), SheetPlot(name, report)
        self._shown: Any = None
        self._download = pn.Row(figure_downloader(name, lambda: self._shown, report))
        self._view = pn.Column(sizing_mode="stretch_width", visible=False)

    def __panel__(self) -> pn.Column:
        return self._view

    def show(self, figure: Figure | list[Figure] | None) -> None:  # type: ignore[override]
        self._view.visible = bool(figure)
        if not figure or figure is self._shown:
            return
        self._shown = figure
        if isinstance(figure, list):
            self._view.objects = [*map(_holoviews_pane, figure), self._download]
            return
        plot: Any = self._sheet if isinstance(figure, Sheet) else self._chart
        plot.show(figure)
        if self._view.objects != [plot.pane]:
            self._view.objects = [plot.pane]


def side_by_side(*plots: Plot) -> pn.Row:
    return pn.Row(*plots, sizing_mode="stretch_width")


def _holoviews_pane(chart: Chart) -> Any:
    # HoloViews takes a second to import, which the first screen need not wait for.
    import holoviews as hv
    import holoviews.plotting.bokeh

    axes = [chart.x_label, hv.Dimension(chart.title, label=chart.y_label)]
    bands = [
        hv.Polygons([(x, y)], axes).opts(color=colour, alpha=alpha, line_alpha=0, backend="bokeh")
        for x, y, colour, alpha in chart.areas
    ]
    medians = [
        hv.Curve((line.x, line.y), *axes).opts(color=line.colour, line_width=1.5, backend="bokeh")
        for line in chart.lines
    ]

    def finish(plot: Any, element: Any) -> None:
        add_year_axis(plot.state)
        style_figure(plot.state)
        plot.state.yaxis.formatter.use_scientific = False
        plot.state.update(output_backend="canvas", min_border_left=74)

    look = {"responsive": True, "height": 220, "show_grid": True, "title": chart.title}
    overlay = hv.Overlay([*bands, *medians]).opts(backend="bokeh", hooks=[finish], **look)
    return pn.pane.HoloViews(
        overlay, backend="bokeh", linked_axes=False, sizing_mode="stretch_width", height=220
    )
