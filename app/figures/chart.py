"""One pair of axes, and what is drawn on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ptanoise_core.units import Floats

from .palette import FAINT

Limits = tuple[float, float]


class Line(NamedTuple):
    """A NaN breaks it."""

    x: Floats
    y: Floats
    colour: str
    width: float
    dash: str
    alpha: float


class Area(NamedTuple):
    x: Floats
    y: Floats
    colour: str
    alpha: float


class Dots(NamedTuple):
    x: Floats
    y: Floats
    colour: str
    size: float
    marker: str
    names: Sequence[str]


class Rule(NamedTuple):
    """A labelled line across the whole chart."""

    at: float
    text: str
    is_vertical: bool
    colour: str


@dataclass
class Chart:
    """Limits that are not given follow the data. `x_names` stand at x = 0, 1, and so on."""

    title: str
    x_label: str
    y_label: str
    log_x: bool = False
    log_y: bool = False
    x_limits: Limits | None = None
    y_limits: Limits | None = None
    x_names: Sequence[str] = ()
    lines: list[Line] = field(default_factory=list)
    areas: list[Area] = field(default_factory=list)
    dots: list[Dots] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    legend: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The colour and dash of each label."""

    def line(
        self, x: Any, y: Any, colour: str, width: float = 1.6, dash: str = "solid", alpha: float = 1
    ) -> None:
        x, y = _arrays(x, y)
        self.lines.append(Line(x, y, colour, width, dash, alpha))

    def area(self, x: Any, y: Any, colour: str, alpha: float) -> None:
        x, y = _arrays(x, y)
        self.areas.append(Area(x, y, colour, alpha))

    def band(self, x: Any, low: Any, high: Any, colour: str, alpha: float) -> None:
        x, low, high = _arrays(x, low, high)
        self.area(np.append(x, x[::-1]), np.append(low, high[::-1]), colour, alpha)

    def credible(self, x: Any, bands: Floats, colour: str) -> None:
        """`bands` holds the 2.5, 16, 50, 84 and 97.5% quantiles."""
        self.band(x, bands[0], bands[4], colour, 0.16)
        self.band(x, bands[1], bands[3], colour, 0.3)
        self.line(x, bands[2], colour)

    def points(
        self,
        x: Any,
        y: Any,
        colour: str,
        size: float = 7,
        marker: str = "circle",
        names: Sequence[str] = (),
    ) -> None:
        x, y = _arrays(x, y)
        self.dots.append(Dots(x, y, colour, size, marker, names))

    def bars(self, x: Any, low: Any, high: Any, colour: str, width: float = 1.4) -> None:
        x, low, high = _arrays(x, low, high)
        gap = np.full(len(x), np.nan)
        self.line(np.ravel([x, x, gap], "F"), np.ravel([low, high, gap], "F"), colour, width)

    def rule(
        self, at: float, text: str = "", is_vertical: bool = True, colour: str = FAINT
    ) -> None:
        self.rules.append(Rule(at, text, is_vertical, colour))

    def name(self, label: str, colour: str, dash: str = "solid") -> None:
        self.legend[label] = (colour, dash)

    def limits(self) -> tuple[Limits, Limits]:
        shapes: list[Any] = [*self.lines, *self.areas, *self.dots]
        xs = [*(each.x for each in shapes), [r.at for r in self.rules if r.is_vertical]]
        ys = [*(each.y for each in shapes), [r.at for r in self.rules if not r.is_vertical]]
        named = (-0.6, len(self.x_names) - 0.4) if len(self.x_names) else None
        x = self.x_limits or named or _span(np.concatenate(xs), self.log_x, 0.03)
        return x, self.y_limits or _span(np.concatenate(ys), self.log_y, 0.07)


def _arrays(*columns: Any) -> tuple[Floats, ...]:
    return np.broadcast_arrays(*(np.atleast_1d(np.asarray(each, float)) for each in columns))


def _span(values: Floats, is_log: bool, room: float) -> Limits:
    values = np.log10(values[values > 0]) if is_log else values
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    margin = room * (high - low) or 0.5
    ends = np.array([low - margin, high + margin])
    return tuple((10**ends if is_log else ends).tolist())
