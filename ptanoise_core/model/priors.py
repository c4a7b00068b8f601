"""Priors of single parameters."""

from dataclasses import dataclass
from typing import Any, ClassVar

from ..toml_tables import is_number


@dataclass(frozen=True)
class Uniform:
    low: float
    high: float
    is_free: ClassVar[bool] = True

    @property
    def entry(self) -> list[float]:
        """How a model file writes it."""
        return [self.low, self.high]

    def __str__(self) -> str:
        return f"[{self.low:g}, {self.high:g}]"


@dataclass(frozen=True)
class Fixed:
    value: float
    is_free: ClassVar[bool] = False

    @property
    def entry(self) -> float:
        return self.value

    low = high = entry

    def __str__(self) -> str:
        return f"{self.value:g}"


type Prior = Uniform | Fixed


def prior_of(entry: Any) -> Prior | None:
    """The prior that a model file's entry stands for, if it stands for one."""
    if is_number(entry):
        return Fixed(float(entry))
    if isinstance(entry, list | tuple) and len(entry) == 2 and all(map(is_number, entry)):
        return Uniform(float(entry[0]), float(entry[1]))
    return None
