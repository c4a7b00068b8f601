"""Figures as HoloViews objects, drawn by Bokeh on screen and by Matplotlib on paper."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from holoviews import Layout, Overlay

type Figure = Overlay | Layout
"""One chart, or a grid of small ones."""
