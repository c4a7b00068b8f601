"""Figures for print, drawn by HoloViews' Matplotlib backend: PNG, SVG and PDF, black on white."""

import io
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Page
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullFormatter

from . import Figure
from .elements import Element
from .fitting import Limits, log_label, log_ticks, text_width, wrap
from .grid import FONT, Place, arrange
from .library import hv, options_of, renderer, styled
from .overlays import legend_of, title_of
from .palette import FAINT, INK, RADIO_TICKS

type Window = tuple[Limits, Limits]
"""The parts of a chart's x and y axes that are shown."""

WIDTH_INCHES = 7.1
"""That of two columns in the AAS journals and MNRAS."""
_POINTS_PER_PIXEL = 0.6
_PIXELS_PER_INCH = 72 / _POINTS_PER_PIXEL
_SMALL = FONT * _POINTS_PER_PIXEL
_STYLE: dict = {
    "font.size": 8,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.major.pad": 5.5,
    "pdf.fonttype": 42,
    "svg.hashsalt": "ptanoise",
    "text.parse_math": False,
    "text.usetex": False,
}
_MARKERS = {"circle": "o", "inverted_triangle": "v", "square": "s"}
_INKS = {INK: "black", FAINT: "#555555"}
_FROM_BOKEH: dict[str, tuple[str, Any]] = {
    **{name: (name, lambda value: value) for name in ("alpha", "clim", "cmap", "logz")},
    "angle": ("rotation", float),
    "color": ("color", lambda colour: _INKS.get(colour, colour)),
    "line_dash": ("linestyle", str),
    "line_width": ("linewidth", lambda width: _POINTS_PER_PIXEL * width),
    "marker": ("marker", _MARKERS.get),
    "size": ("s", lambda size: (_POINTS_PER_PIXEL * size) ** 2),
    "text_align": ("horizontalalignment", str),
    "text_baseline": ("verticalalignment", lambda place: place.replace("middle", "center")),
    "text_color": ("color", _INKS.get),
    "text_font_size": ("size", lambda _: _SMALL),
}
_drawing = threading.Lock()


def render(
    figure: Figure | Sequence[Figure], suffix: str, columns: int = 1, windows: Sequence[Window] = ()
) -> bytes:
    with drawn(figure, columns, windows) as page:
        file = io.BytesIO()
        page.savefig(file, format=suffix, dpi=300 if suffix == "png" else 200)
    return file.getvalue()


@contextmanager
def drawn(
    figure: Figure | Sequence[Figure], columns: int = 1, windows: Sequence[Window] = ()
) -> Iterator[Page]:
    """Charts are stacked, and share their x axis if they have one label. Each has a window or none.

    Matplotlib's settings are global, and HoloViews would leave a notebook's pyplot switched off.
    """
    with _drawing, pyplot.ioff(), mpl.rc_context(_STYLE):
        page = Page((WIDTH_INCHES, 1))
        above = _add_legend(page, legend_of(figure))
        if isinstance(figure, hv.Layout):
            _add_grid(page, figure, above)
        else:
            charts = figure if isinstance(figure, Sequence) else [figure]
            _add_charts(page, charts, columns, windows, above)
        yield page


def _add_legend(page: Page, legend: dict[str, tuple[str, str]]) -> float:
    """Above everything, where it hides no data. Returns its height in inches."""
    if not legend:
        return 0
    room = 72 * WIDTH_INCHES / _SMALL - 2
    texts = [wrap(text, room - 5) for text in legend]
    keys = [Line2D([], [], color=_INKS.get(c, c), ls=dash) for c, dash in legend.values()]
    columns = max(1, int(room // (max(map(text_width, texts)) + 4.5)))
    added = page.legend(
        keys, texts, loc="upper left", ncols=columns, fontsize=_SMALL, frameon=False
    )
    return added.get_window_extent().height / page.dpi + 0.06


def _translated(element: Element) -> Element:
    rules = ((_FROM_BOKEH.get(name), value) for name, value in options_of(element).items())
    options = {rule[0]: rule[1](value) for rule, value in rules if rule}
    if isinstance(element, (hv.Area, hv.Histogram, hv.Polygons, hv.Rectangles)):
        options["facecolor"] = options["edgecolor"] = options["color"]
    return styled(element.clone(), "matplotlib", **options)


def _plot(axes: Axes, chart: Figure, window: Window) -> None:
    """Labels must wait until all is plotted: HoloViews' rules relabel the page's first axes."""
    options = options_of(chart)
    kept: dict[str, Any] = {
        name: options[name] for name in ("logx", "logy", "invert_xaxis") if name in options
    }
    kept |= {"xlim": tuple(sorted(window[0])), "ylim": window[1]}
    overlay = hv.Overlay([_translated(element) for element in chart if len(element)])
    if len(overlay):
        bare = {"show_legend": False, "show_title": False, "sublabel_format": ""}
        renderer("matplotlib").instance().get_plot(
            overlay, fig=axes.figure, axis=axes, **kept, **bare
        )
    axes.set_aspect("auto")
    axes.spines[:].set_visible(True)
    (left, right), (bottom, top) = sorted(window[0]), window[1]
    for text in axes.texts:
        x, y = text.get_position()
        text.set(rotation_mode="anchor", in_layout=False)
        text.set_visible(left <= x <= right and bottom <= y <= top)
    for collection in axes.collections:
        count = max(len(collection.get_paths()), np.shape(collection.get_offsets())[0])
        collection.set_rasterized(count > 2000)


def _add_grid(page: Page, layout: Figure, above: float) -> None:
    width, shift = WIDTH_INCHES * _PIXELS_PER_INCH, above * _PIXELS_PER_INCH
    places, height = arrange(layout, width)
    height += shift
    page.set_figheight(height / _PIXELS_PER_INCH)
    for place in places:
        bottom = 1 - (shift + place.top + place.height) / height
        box = (place.left / width, bottom, place.width / width, place.height / height)
        _plot(page.add_axes(box), place.chart, place.limits)
    for axes, place in zip(page.axes, places, strict=True):
        _label_cell(axes, place)


def _label_cell(axes: Axes, place: Place) -> None:
    # With a height given, Matplotlib does not measure every label to place the title.
    axes.set_title(place.title, loc="left", size=_SMALL, pad=3, y=1)
    axes.tick_params(labelsize=_SMALL, length=2, pad=2)
    for axis, label, ticks in (
        (axes.xaxis, place.x_label, place.x_ticks),
        (axes.yaxis, place.y_label, place.y_ticks),
    ):
        axis.set_ticks([at for at, _ in ticks], [text for _, text in ticks])
        axis.set_label_text(label, size=_SMALL)
        axis.labelpad = 2


def _add_charts(
    page: Page, charts: Sequence[Figure], columns: int, windows: Sequence[Window], above: float
) -> None:
    options, rows = list(map(options_of, charts)), -(-len(charts) // columns)
    is_shared = len(charts) > 1 and columns == 1 and len({o["xlabel"] for o in options}) == 1
    least = 1.35 if is_shared else 2.2 if columns > 1 else 3.0
    needed = [
        max(1.5, 0.75 + each["frame_height"] / _PIXELS_PER_INCH) if "yticks" in each else least
        for each in options
    ]
    heights = [max(needed[row * columns : (row + 1) * columns]) for row in range(rows)]
    page.set_figheight(above + 0.3 + sum(heights))
    page.set_layout_engine("constrained", rect=(0, 0, 1, 1 - above / page.get_figheight()))
    cells = page.add_gridspec(rows, columns, height_ratios=heights)
    if not windows:
        ends = [end for each in options for end in each["xlim"]]
        windows = [((min(ends), max(ends)) if is_shared else o["xlim"], o["ylim"]) for o in options]
    for number, (chart, window) in enumerate(zip(charts, windows, strict=True)):
        _plot(page.add_subplot(cells[number]), chart, window)
    for axes, chart, window in zip(page.axes, charts, windows, strict=True):
        _label(axes, chart, window)
        if is_shared:
            axes.label_outer()


def _label(axes: Axes, chart: Figure, window: Window) -> None:
    options = options_of(chart)
    axes.set_title(title_of(chart), loc="left", size=8.5)
    for name, axis, limits in zip("xy", (axes.xaxis, axes.yaxis), window, strict=True):
        axis.set_label_text(options[f"{name}label"])
        ticks = options.get(f"{name}ticks", [])
        if options.get(f"log{name}"):
            axis.set_major_formatter(FuncFormatter(lambda value, _: log_label(value)))
            axis.set_minor_formatter(NullFormatter())
            ticks = log_ticks(limits)
        if f"{name}ticks" in options or ticks:
            shown = [(at, text) for at, text in ticks if min(limits) <= at <= max(limits)]
            axis.set_ticks([at for at, _ in shown], [text for _, text in shown])
        if f"{name}ticks" in options:
            axis.set_tick_params(labelsize=_SMALL)
    if any(options_of(element).get("colorbar") for element in chart):
        # HoloViews' own colour bar keeps its place when the layout moves the axes.
        coloured = next(each for each in axes.collections if each.get_array() is not None)
        bar = axes.figure.colorbar(coloured, axes.inset_axes((1.01, 0, 0.015, 1)), label="MHz")
        low, high = coloured.get_clim()
        shown_mhz = [tick for tick in RADIO_TICKS if low <= tick <= high] or [round(low / 0.97)]
        bar.set_ticks(shown_mhz, labels=list(map(str, shown_mhz)), size=_SMALL)
        bar.minorticks_off()
