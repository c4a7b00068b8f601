"""HoloViews elements in the look that all figures share."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ptanoise_core.units import Floats

from .library import hv, styled
from .palette import INK

type Element = Any

ARRAYS = {"datatype": ["dictionary"]}
"""HoloViews would otherwise build a data frame for each element, which takes far longer."""


def _columns(*columns: Any) -> tuple[Floats, ...]:
    arrays = np.broadcast_arrays(*(np.atleast_1d(np.asarray(each, float)) for each in columns))
    return tuple(each.copy() for each in arrays)


def with_gaps(paths: Iterable[Floats]) -> Floats:
    """Rows of (x, y) with NaN between the paths.

    As a single shape they stay clear of a fault in BokehJS, which fails on shapes that are gone if
    the page's layout changes just as they become fewer.
    """
    gap = np.full((1, 2), np.nan)
    return np.concatenate([part for path in paths for part in (gap, path)] or [gap])[1:]


def line(
    x: Any, y: Any, colour: str, width: float = 1.6, dash: str = "solid", alpha: float = 1
) -> Element:
    curve = hv.Curve(_columns(x, y), **ARRAYS)
    return styled(curve, color=colour, line_width=width, line_dash=dash, alpha=alpha)


def band(x: Any, low: Any, high: Any, colour: str, alpha: float) -> Element:
    area = hv.Area(_columns(x, low, high), vdims=["y", "y2"], **ARRAYS)
    return styled(area, color=colour, alpha=alpha, line_width=0)


def credible(x: Floats, bands: Floats, colour: str) -> list[Element]:
    """Two bands and the median, from the 2.5, 16, 50, 84 and 97.5% quantiles."""
    data = (x, bands[2], bands[1], bands[3])
    median = hv.Curve(data, "x", ["y", "q16", "q84"], **ARRAYS)
    tips = [("At", "@x"), ("Median", "@y"), ("68%", "@q16 to @q84")]
    return [
        band(x, bands[0], bands[4], colour, 0.16),
        band(x, bands[1], bands[3], colour, 0.3),
        styled(median, color=colour, line_width=1.6, hover_tooltips=tips),
    ]


def shapes(outlines: Iterable[Floats], colour: str, alpha: float) -> Element:
    """Each outline has rows of (x, y)."""
    x, y = with_gaps(outlines).T
    polygons = hv.Polygons([{"x": x, "y": y}] if len(x) else [])
    return styled(polygons, color=colour, alpha=alpha, line_width=0)


def dots(
    x: Any, y: Any, colour: str, size: float = 7, marker: str = "circle", names: Sequence[str] = ()
) -> Element:
    x, y = _columns(x, y)
    named = np.array(names if len(names) else [""] * len(x), object)
    scatter = hv.Scatter((x, y, named), "x", ["y", "name"], **ARRAYS)
    tips = [("", "@name"), ("x", "@x"), ("y", "@y")]
    return styled(
        scatter, color=colour, size=size, marker=marker, line_width=0, hover_tooltips=tips
    )


def bars(x: Any, low: Any, high: Any, colour: str, width: float = 1.4) -> Element:
    """Upright intervals."""
    segments = hv.Segments(_columns(x, low, x, high), **ARRAYS)
    return styled(segments, color=colour, line_width=width)


def level_bars(low: Any, high: Any, y: Any, colour: str, width: float = 1.4) -> Element:
    segments = hv.Segments(_columns(low, y, high, y), **ARRAYS)
    return styled(segments, color=colour, line_width=width)


def rules(at: Any, is_upright: bool = True, dash: str = "dotted", colour: str = INK) -> Element:
    """Lines across the whole chart."""
    lines = (hv.VLines if is_upright else hv.HLines)(_columns(at), **ARRAYS)
    return styled(lines, color=colour, line_width=1.2, line_dash=dash)


def labels(
    rows: Iterable[tuple[float, float, str]], align: str, baseline: str, angle: float = 0
) -> Element:
    """Of rows of x, y and text."""
    x, y, texts = list(zip(*rows, strict=True)) or [(), (), ()]
    element = hv.Labels((*_columns(x, y), np.array(texts, object)), vdims="text", **ARRAYS)
    look: dict[str, Any] = {"text_color": INK, "text_font_size": "11px", "angle": angle}
    return styled(element, text_align=align, text_baseline=baseline, **look)
