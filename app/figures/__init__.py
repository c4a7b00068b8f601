"""Figures as plain data, which the dashboard draws with Bokeh and `paper` with Matplotlib."""

from typing import Any

type Figure = Any
"""What the functions of this package return, to be shown or rendered as it is."""
