"""Priors of single parameters."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Uniform:
    low: float
    high: float


Prior = float | Uniform
"""A number fixes a parameter."""
