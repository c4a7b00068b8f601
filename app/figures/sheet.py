"""Many small plots on one pair of axes, which a browser redraws far faster than a grid of them."""

from collections import defaultdict
from typing import Any

import numpy as np

from ptanoise_core.model.priors import Uniform

from .palette import FAINT, INK, RULE

# Alignment, baseline, colour and angle. Each style has a glyph of its own, because BokehJS fails
# when a source with styles in its columns shrinks.
TEXT_STYLES = {
    "x ticks": ("center", "top", FAINT, 0),
    "y ticks": ("right", "middle", FAINT, 0),
    "row names": ("right", "middle", INK, 0),
    "x names": ("center", "top", INK, 0),
    "y names": ("center", "middle", INK, np.pi / 2),
    "headings": ("left", "bottom", INK, 0),
    "overlines": ("left", "bottom", FAINT, 0),
}
LAYERS = {
    "bars": ("left", "right", "bottom", "top", "colour"),
    "regions": ("xs", "ys", "colour", "alpha"),
    "lines": ("xs", "ys", "colour", "width", "dash"),
    **dict.fromkeys(TEXT_STYLES, ("x", "y", "text")),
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
        self.layers: dict[str, dict[str, list]] = {name: defaultdict(list) for name in LAYERS}

    def add(self, layer: str, *values: Any) -> None:
        for key, value in zip(LAYERS[layer], values, strict=True):
            self.layers[layer][key].append(value)

    def rows(self, layer: str) -> list[tuple]:
        return list(zip(*self.layers[layer].values(), strict=True))


class Cell:
    """A rectangle of a sheet, with its own coordinates from 0 to 1 and y upwards."""

    def __init__(self, sheet: Sheet, left: float, width: float, top: float, height: float) -> None:
        self.sheet, self.left, self.width, self.top, self.height = sheet, left, width, top, height
        self.line([0, 1, 1, 0, 0], [0, 0, 1, 1, 0], RULE)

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

    def rectangle(self, x: tuple[float, float], y: tuple[float, float], colour: str) -> None:
        self.sheet.add("bars", *self.x(x), *self.y(y), colour)

    def region(self, polygons: list, colour: str, alpha: float) -> None:
        xs = [[self.x(ring[:, 0]).tolist() for ring in polygon] for polygon in polygons]
        ys = [[self.y(ring[:, 1]).tolist() for ring in polygon] for polygon in polygons]
        if xs:
            self.sheet.add("regions", xs, ys, colour, alpha)

    def heading(self, text: str, overline: str = "") -> None:
        self.sheet.add("headings", self.left, self.top - 4, text)
        self.sheet.add("overlines", self.left, self.top - 18, overline)

    def x_ticks(self, shown: Uniform, count: int = 4) -> None:
        for position, text in nice_ticks(shown, count):
            self.line([position] * 2, [0, 4 / self.height], FAINT)
            if 0.04 < position < 0.96 or count > 3:
                self.sheet.add("x ticks", self.x(position), self.y(0) + 4, text)

    def y_ticks(self, shown: Uniform, count: int = 3) -> None:
        for position, text in nice_ticks(shown, count):
            self.sheet.add("y ticks", self.left - 0.004, self.y(position), text)
