"""Ranges that follow the data until the user zooms, and downloads that show the same."""

from collections.abc import Sequence
from typing import Any

from bokeh.models import Range1d

from ...figures import Figure
from ...figures.fitting import Limits


def window(axis: Range1d) -> Limits:
    return axis.start, axis.end


def reset(axis: Range1d) -> None:
    if axis.reset_start is not None:
        axis.update(start=axis.reset_start, end=axis.reset_end)


def follow(axis: Range1d, limits: Limits) -> None:
    """A zoom stays unless the data have left it. The reset tool leads to the new limits."""
    is_zoomed = axis.reset_start is not None and window(axis) != (axis.reset_start, axis.reset_end)
    has_data = min(window(axis)) < max(limits) and max(window(axis)) > min(limits)
    if not (is_zoomed and has_data):
        axis.update(start=limits[0], end=limits[1])
    axis.update(reset_start=limits[0], reset_end=limits[1])


def on_paper(figure: Figure | Sequence[Figure], suffix: str, plots: Sequence[Any]) -> bytes:
    """Each chart has the ranges of the Bokeh figure that shows it."""
    # Matplotlib takes half a second to import, which the page need not wait for.
    from ...figures.paper import render

    return render(figure, suffix, windows=[(window(p.x_range), window(p.y_range)) for p in plots])
