"""The sidebar, in which a model is built."""

from .sidebar import Builder

__all__ = ["Builder"]
