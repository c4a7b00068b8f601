"""Figures for print: PNG, SVG and PDF, black on white."""

import io
import threading
from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from .chart import Chart
from .palette import FAINT, INK
from .sheet import TEXT_STYLES, Sheet

WIDTH_INCHES = 7.1
"""That of two columns in the AAS journals and MNRAS."""
_STYLE: dict = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "pdf.fonttype": 42,
    "svg.hashsalt": "ptanoise",
}
_MARKERS = {"circle": "o", "inverted_triangle": "v", "square": "s"}
_POINTS_PER_PIXEL = 0.6
_drawing = threading.Lock()


def render(content: Sequence[Chart] | Sheet, suffix: str, columns: int = 1) -> bytes:
    """Charts are stacked, and share their x axis if they have one label."""
    with _drawing, mpl.rc_context(_STYLE):
        figure = _sheet(content) if isinstance(content, Sheet) else _charts(content, columns)
        file = io.BytesIO()
        figure.savefig(file, format=suffix, dpi=300 if suffix == "png" else 200)
    return file.getvalue()


def _text(text: str) -> str:
    """Matplotlib would read what lies between dollar signs as mathematics."""
    return text.replace("$", r"\$")


def _ink(colour: str) -> str:
    return {INK: "black", FAINT: "#555555"}.get(colour, colour)


def _charts(charts: Sequence[Chart], columns: int) -> Figure:
    rows = -(-len(charts) // columns)
    is_shared = len(charts) > 1 and columns == 1 and len({each.x_label for each in charts}) == 1
    height = 0.4 + rows * (1.35 if is_shared else 2.2 if columns > 1 else 3.0)
    figure = Figure((WIDTH_INCHES, height), layout="constrained")
    grid = figure.subplots(rows, columns, sharex=is_shared, squeeze=False).ravel()
    for axes, chart in zip(grid, charts, strict=False):
        _draw(axes, chart)
        if is_shared:
            axes.label_outer()
    for axes in grid[len(charts) :]:
        axes.set_visible(False)
    return figure


def _draw(axes: Axes, chart: Chart) -> None:
    (x_limits, y_limits), scale = chart.limits(), _POINTS_PER_PIXEL
    axes.set(xscale="log" if chart.log_x else "linear", yscale="log" if chart.log_y else "linear")
    for area in chart.areas:
        axes.fill(area.x, area.y, facecolor=_ink(area.colour), alpha=area.alpha, linewidth=0)
    for x, y, colour, width, dash, alpha in chart.lines:
        axes.plot(
            x, y, color=_ink(colour), lw=scale * width, ls=dash, alpha=alpha if alpha < 1 else None
        )
    for x, y, colour, size, marker, _ in chart.dots:
        look = {"marker": _MARKERS[marker], "linewidths": 0, "rasterized": len(x) > 2000}
        axes.scatter(x, y, (scale * size) ** 2, _ink(colour), zorder=3, **look)  # type: ignore[arg-type]
    for at, text, is_vertical, colour in chart.rules:
        line = (axes.axvline if is_vertical else axes.axhline)(
            at, color=_ink(colour), lw=0.6, ls=":"
        )
        place = (at, 0.98) if is_vertical else (0.995, at)
        turn = {"rotation": 90, "va": "top"} if is_vertical else {"va": "bottom"}
        axes.text(*place, _text(text), transform=line.get_transform(), ha="right", size=6.5, **turn)
    axes.set(xlim=x_limits, ylim=y_limits, title=_text(chart.title))
    axes.set(xlabel=_text(chart.x_label), ylabel=_text(chart.y_label))
    if len(chart.x_names):
        names = list(map(_text, chart.x_names))
        axes.set_xticks(range(len(names)), names, rotation=30, ha="right", size=6.5)
    if chart.legend:
        keys = [axes.plot([], [], color=_ink(c), ls=dash)[0] for c, dash in chart.legend.values()]
        labels = [f"\u200b{_text(label)}" for label in chart.legend]  # It hides "_name" otherwise.
        axes.legend(keys, labels, fontsize=6.5, frameon=False, ncols=1 + len(keys) // 5)


def _sheet(sheet: Sheet) -> Figure:
    figure = Figure((WIDTH_INCHES, sheet.height * _POINTS_PER_PIXEL / 72))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(sheet.height, 0))
    axes.set_axis_off()
    if bars := sheet.rows("bars"):
        corners = [[(a, c), (b, c), (b, d), (a, d)] for a, b, c, d, _ in bars]
        colours = [bar[4] for bar in bars]
        axes.add_collection(PolyCollection(corners, color=colours, linewidths=0.2))
    for xs, ys, colour, alpha in sheet.rows("regions"):
        rings = (ring for x, y in zip(xs, ys, strict=True) for ring in zip(x, y, strict=True))
        outline = Path.make_compound_path(*(Path(np.transpose(r), closed=True) for r in rings))
        axes.add_patch(PathPatch(outline, facecolor=colour, alpha=alpha, linewidth=0))
    if lines := sheet.rows("lines"):
        xs, ys, inks, widths, dashes = zip(*lines, strict=True)
        look = {"colors": list(map(_ink, inks)), "linestyles": list(dashes)}
        paths = [np.transpose(pair) for pair in zip(xs, ys, strict=True)]
        axes.add_collection(LineCollection(paths, linewidths=np.multiply(widths, 0.55), **look))  # type: ignore[arg-type]
    for style, (align, baseline, colour, angle) in TEXT_STYLES.items():
        upright = baseline.replace("middle", "center")
        font = {"size": 5.7, "color": _ink(colour), "rotation": np.degrees(angle)}
        for x, y, text in sheet.rows(style):
            axes.text(x, y, _text(text), ha=align, va=upright, **font)
    return figure
