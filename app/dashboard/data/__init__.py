"""The Data tab."""

from .overview import DataView

__all__ = ["DataView"]
