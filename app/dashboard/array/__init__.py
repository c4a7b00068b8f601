"""The Array page."""

from .page import ArrayPage

__all__ = ["ArrayPage"]
