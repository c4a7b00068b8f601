"""The Runs page."""

from .listing import RunsView

__all__ = ["RunsView"]
