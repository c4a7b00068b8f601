"""Where the small charts of a layout go, on screen and on paper. Lengths are in pixels."""

from dataclasses import dataclass, replace
from typing import Any

from . import Figure
from .fitting import Limits, Ticks, round_ticks, text_width, wrap
from .library import hv, options_of
from .overlays import title_of

FONT, LINE = 11, 14
TICK_ROOM = 18
"""From the foot of a chart to its axis label."""
CORNER = "Corner"
"""The group of a layout whose charts share their axes, and so stand close together."""


@dataclass(frozen=True)
class Place:
    """`top` counts downwards. The texts are wrapped, and the ticks chosen, to fit."""

    chart: Figure
    left: float
    top: float
    width: float
    height: float
    limits: tuple[Limits, Limits]
    title: str
    x_label: str
    y_label: str
    x_ticks: Ticks
    y_ticks: Ticks


def arrange(layout: Figure, width: float) -> tuple[list[Place], float]:
    """The charts' places, and the height of them all. A narrow page gets fewer columns."""
    cells, columns, is_corner = layout.values(), layout.shape[1], layout.group == CORNER
    charts = {n: each for n, each in enumerate(cells) if isinstance(each, hv.Overlay)}
    options = {number: options_of(each) for number, each in charts.items()}
    if is_corner:
        gap = 5.0
    else:
        gap, least = 22.0, options[0]["min_width"]
        columns = max(1, int(width // least))
    pitch = min(width / columns, 220) if is_corner else width / columns
    height = options[0].get("frame_height") or min(pitch - gap, 170)
    # In a crowded corner plot, the titles on the diagonal have to do.
    words = (
        word
        for each in options.values()
        for word in each["xlabel"].split() + each["ylabel"].split()
    )
    has_labels = FONT * max(map(text_width, words), default=0) <= 0.88 * pitch - gap
    y_ticks = {n: _y_ticks(each, height) for n, each in options.items()}
    margin = 10 + FONT * max((text_width(t) for n in charts for _, t in y_ticks[n]), default=0)
    if is_corner:
        margin += 2 * LINE + 4 if has_labels else 0
        pitch = min(pitch, (width - margin) / columns)
    across = pitch - gap - (0 if is_corner else margin - 10)

    def place(number: int, top: float) -> Place:
        each, left = options[number], margin + number % columns * pitch
        # Beside a corner plot's diagonal there is nothing for a title to run into.
        room = width - left - 2 if is_corner else across + gap - 10
        return Place(
            *(charts[number], left, top, across, height, (each["xlim"], each["ylim"])),
            title=wrap(title_of(charts[number]), room / FONT, 3 if is_corner else 4),
            x_label=wrap(each["xlabel"], across / FONT) if has_labels else "",
            y_label=wrap(each["ylabel"], height / FONT, 2) if has_labels else "",
            x_ticks=_x_ticks(each, across, gap),
            y_ticks=y_ticks[number],
        )

    places, bottom = list[Place](), 0.0
    for start in range(0, len(cells), columns):
        row = [place(n, 0) for n in range(start, start + columns) if n in charts]
        above = 0 if is_corner and start else 8 + _height([each.title for each in row])
        below = TICK_ROOM if any(each.x_ticks for each in row) else 0
        places += [replace(each, top=bottom + above) for each in row]
        bottom += above + height + below + _height([each.x_label for each in row]) + 5
    return places, bottom


def _height(texts: list[str]) -> int:
    return LINE * max(len(text.splitlines()) for text in texts)


def _y_ticks(options: dict[str, Any], height: float) -> Ticks:
    if options.get("yaxis", "left") is None:
        return []
    low, high = options["ylim"]
    edge = 0.4 * FONT / height * (high - low)
    ticks = round_ticks((low, high), min(4, max(2, height / 26)))
    return [(y, text) for y, text in ticks if low + edge <= y <= high - edge]


def _x_ticks(options: dict[str, Any], width: float, gap: float) -> Ticks:
    """Those that keep clear of each other and of the next chart's; finer ones if none does."""
    (low, high), kept = options["xlim"], list[tuple[float, str]]()
    for count in (max(2, width / 60), 5, 10) if options.get("xaxis", "bottom") else ():
        reached = 1 - gap / 2
        for x, text in round_ticks((low, high), count):
            middle, half = width * (x - low) / (high - low), FONT * text_width(text) / 2
            if middle - half >= reached and middle + half <= width + gap / 2 - 1:
                kept.append((x, text))
                reached = middle + half + 4
        if kept:
            break
    return kept
