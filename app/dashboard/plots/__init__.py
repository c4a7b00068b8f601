"""Figures on the page, each with its downloads."""

from ...figures import Figure
from .data import DataPlots
from .plot import Plot, side_by_side
from .reconstruction import ReconstructionPlots

__all__ = ["DataPlots", "Figure", "Plot", "ReconstructionPlots", "side_by_side"]
