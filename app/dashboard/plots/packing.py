"""A layout's small charts, packed into a few elements on one pair of axes.

A browser takes seconds over a Bokeh figure for each; benchmarks/figures.py compares the two.
"""

from collections import defaultdict

import numpy as np

from ptanoise_core.units import Floats

from ...figures import Figure
from ...figures.elements import Element, labels, line, shapes, with_gaps
from ...figures.grid import LINE, TICK_ROOM, Place, arrange
from ...figures.library import hv, options_of
from ...figures.overlays import chart
from ...figures.palette import FAINT, RULE

_FRAME, _TICKS = (RULE, 1, "solid", 1), (FAINT, 1, "solid", 1)


def packed(layout: Figure, width: float) -> Figure:
    """x is in pixels from the left, and y in pixels from the top, negative."""
    places, height = arrange(layout, width)
    fills: dict[tuple, list[Floats]] = defaultdict(list)
    strokes: dict[tuple, list[Floats]] = defaultdict(list)
    for place in places:
        for element in place.chart:
            look, paths = options_of(element), _paths(element, place)
            colour, alpha = look["color"], look.get("alpha", 1)
            if isinstance(element, (hv.Histogram, hv.Polygons)):
                fills[colour, alpha] += paths
            else:
                strokes[colour, look["line_width"], look.get("line_dash", "solid"), alpha] += paths
        (left, right), (bottom, top) = place.limits
        corners = [left, right, right, left, left], [bottom, bottom, top, top, bottom]
        strokes[_FRAME].append(_pixels(place, *corners))
        tip = bottom + 4 / place.height * (top - bottom)
        strokes[_TICKS] += [_pixels(place, [x, x], [bottom, tip]) for x, _ in place.x_ticks]
    parts = [shapes(paths, *look) for look, paths in fills.items()]
    for stroke, paths in strokes.items():
        across, down = with_gaps(paths).T
        parts.append(line(across, down, *stroke))
    size = {"xlim": (0, width), "ylim": (-height, 0), "frame_height": round(height)}
    return chart("", ("", ""), [*parts, *_labels(places)], **size)


def _pixels(place: Place, x: object, y: object) -> Floats:
    (left, right), (bottom, top) = place.limits
    across = np.clip((np.asarray(x) - left) / (right - left), 0, 1)
    down = np.clip((top - np.asarray(y)) / (top - bottom), 0, 1)
    return np.column_stack([place.left + place.width * across, -place.top - place.height * down])


def _paths(element: Element, place: Place) -> list[Floats]:
    x_limits, y_limits = place.limits
    values = element.dimension_values(0)
    if isinstance(element, hv.VLines):
        return [_pixels(place, [x, x], y_limits) for x in values if x_limits[0] <= x <= x_limits[1]]
    if isinstance(element, hv.HLines):
        return [_pixels(place, x_limits, [y, y]) for y in values if y_limits[0] <= y <= y_limits[1]]
    if isinstance(element, hv.Histogram):
        steps = np.pad(element.dimension_values(1).repeat(2), 1)
        return [_pixels(place, element.edges.repeat(2), steps)]
    return [_pixels(place, values, element.dimension_values(1))] if len(values) else []


def _labels(places: list[Place]) -> list[Element]:
    titles, below, beside, upright = [], [], [], []
    for place in places:
        foot, (x_limits, y_limits) = -place.top - place.height, place.limits
        titles.append((place.left, 3 - place.top, place.title))
        below.append((place.left + place.width / 2, foot - TICK_ROOM, place.x_label))
        below += [(_pixels(place, x, y_limits[0])[0, 0], foot - 4, t) for x, t in place.x_ticks]
        beside += [
            (place.left - 4, _pixels(place, x_limits[0], y)[0, 1], t) for y, t in place.y_ticks
        ]
        upright.append((LINE + 2, foot + place.height / 2, place.y_label))
    return [
        labels((row for row in rows if row[2]), *alignment)
        for rows, alignment in (
            (titles, ("left", "bottom")),
            (below, ("center", "top")),
            (beside, ("right", "middle")),
            (upright, ("center", "middle", 90)),
        )
    ]
