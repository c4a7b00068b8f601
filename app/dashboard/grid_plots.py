"""Many small plots drawn in one Bokeh figure, which a browser redraws far faster than a grid."""

from collections import defaultdict
from typing import Any

import numpy as np
from bokeh.models import ColumnDataSource, Range1d
from bokeh.plotting import figure

from ptanoise_core.model.parameters import Uniform

from .theme import FAINT, FONT, INK

_LAYERS = {
    "bars": ("left", "right", "bottom", "top", "colour"),
    "regions": ("xs", "ys", "colour", "alpha"),
    "lines": ("xs", "ys", "colour", "width", "dash"),
    "labels": ("x", "y", "text", "align", "baseline", "colour", "size", "angle"),
}


def nice_ticks(shown: Uniform, count: int) -> list[tuple[float, str]]:
    """Round values, as (position from 0 to 1, label)."""
    rough = (shown.high - shown.low) / count
    decade = 10 ** np.floor(np.log10(rough))
    step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= 0.7 * rough)
    ticks = np.arange(np.ceil(shown.low / step), np.floor(shown.high / step) + 1) * step
    digits = max(0, -int(np.floor(np.log10(step) + 1e-9)))
    return [(share(shown, t), f"{t + 0.0:.{digits}f}".replace("-", "−")) for t in ticks]


def share(shown: Uniform, value: Any) -> Any:
    return (value - shown.low) / (shown.high - shown.low)


class Sheet:
    """Shapes gathered for one redraw. x runs from 0 to 1 across the sheet, y in pixels down it."""

    def __init__(self, height: int) -> None:
        self.height = height
        self.layers: dict[str, dict[str, list]] = {name: defaultdict(list) for name in _LAYERS}
        # BokehJS looks at the first label's font, even if there is none.
        self.label(0, 0, "")

    def add(self, layer: str, *values: Any) -> None:
        for key, value in zip(_LAYERS[layer], values, strict=True):
            self.layers[layer][key].append(value)

    def label(
        self, x: float, y: float, text: str, anchor: str = "center top", **style: Any
    ) -> None:
        look = (style.get("colour", FAINT), f"{style.get('size', 10)}px", style.get("angle", 0))
        self.add("labels", x, y, text, *anchor.split(), *look)


class Cell:
    """A rectangle of a sheet, with its own coordinates from 0 to 1 and y upwards."""

    def __init__(self, sheet: Sheet, left: float, width: float, top: float, height: float) -> None:
        self.sheet, self.left, self.width, self.top, self.height = sheet, left, width, top, height
        self.line([0, 1, 1, 0, 0], [0, 0, 1, 1, 0], "#c9d0d8")

    def x(self, x: Any) -> Any:
        return np.float32(self.left + self.width * np.asarray(x))

    def y(self, y: Any) -> Any:
        return np.float32(self.top + self.height * (1 - np.asarray(y)))

    def line(self, x: Any, y: Any, colour: str, width: float = 1, dash: str = "solid") -> None:
        self.sheet.add("lines", self.x(x).tolist(), self.y(y).tolist(), colour, width, dash)

    def bars(self, edges: Any, heights: Any, colour: str) -> None:
        for left, right, top in zip(
            self.x(edges[:-1]), self.x(edges[1:]), self.y(heights), strict=True
        ):
            self.sheet.add("bars", left, right, self.y(0), top, colour)

    def region(self, polygons: list, colour: str, alpha: float) -> None:
        xs = [[self.x(ring[:, 0]).tolist() for ring in polygon] for polygon in polygons]
        ys = [[self.y(ring[:, 1]).tolist() for ring in polygon] for polygon in polygons]
        if xs:
            self.sheet.add("regions", xs, ys, colour, alpha)

    def heading(self, text: str, rise: float = 4, colour: str = INK, size: int = 12) -> None:
        self.sheet.label(self.left, self.top - rise, text, "left bottom", colour=colour, size=size)

    def x_ticks(self, shown: Uniform, count: int = 4) -> None:
        for position, text in nice_ticks(shown, count):
            self.line([position] * 2, [0, 4 / self.height], FAINT)
            if 0.04 < position < 0.96 or count > 3:
                self.sheet.label(self.x(position), self.y(0) + 4, text)

    def y_ticks(self, shown: Uniform, count: int = 3) -> None:
        for position, text in nice_ticks(shown, count):
            self.sheet.label(self.left - 0.004, self.y(position), text, "right middle")


class SheetPlot:
    def __init__(self, name: str) -> None:
        self.plot = figure(
            name=name,
            x_range=Range1d(0, 1),
            y_range=Range1d(1, 0),
            sizing_mode="stretch_width",
            height=300,
            tools="save",
            min_border=0,
            outline_line_color=None,
            x_axis_type=None,
            y_axis_type=None,
        )
        self.plot.toolbar.logo, self.plot.toolbar.autohide = None, True
        self.sources = {
            layer: ColumnDataSource({key: [] for key in keys}, name=f"{name}-{layer}")
            for layer, keys in _LAYERS.items()
        }
        self.show(Sheet(300))
        bars, regions, lines, labels = self.sources.values()
        self.plot.quad(
            "left", "right", "top", "bottom", color="colour", line_width=0.5, source=bars
        )
        self.plot.multi_polygons(
            "xs", "ys", fill_color="colour", fill_alpha="alpha", line_color=None, source=regions
        )
        self.plot.multi_line(
            "xs", "ys", color="colour", line_width="width", line_dash="dash", source=lines
        )
        self.plot.text(
            "x",
            "y",
            "text",
            angle="angle",
            text_align="align",
            text_baseline="baseline",
            text_color="colour",
            text_font_size="size",
            text_font={"value": FONT},
            source=labels,
        )

    def show(self, sheet: Sheet) -> None:
        self.plot.height = self.plot.y_range.start = sheet.height
        for layer, keys in _LAYERS.items():
            self.sources[layer].data = {key: sheet.layers[layer][key] for key in keys}
