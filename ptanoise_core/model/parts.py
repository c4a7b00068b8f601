"""What the parts of a model have in common: they are immutable, and own their model-file keys."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self, dataclass_transform

from ..toml_tables import TomlTable
from .parameters import Quantity


@dataclass(frozen=True)
class Setting:
    """A key whose value is not sampled. `label` and `meaning` describe it in the builder."""

    default: Any
    label: str
    meaning: str
    read: Callable[[TomlTable, str], Any]


def number(default: Any, label: str, meaning: str, low: float, high: float) -> Any:
    """Declares a field of a part as a key that takes a number; a whole one if its default is."""
    is_whole = isinstance(default, int)
    return _declared(
        Setting(default, label, meaning, lambda table, key: table.number(key, low, high, is_whole))
    )


def edges(default: tuple[float, ...] | None, label: str, meaning: str) -> Any:
    """Declares a field of a part as a key that takes increasing numbers."""
    return _declared(Setting(default, label, meaning, TomlTable.edges))


def _declared(setting: Setting) -> Any:
    return field(default=setting.default, metadata={Setting: setting})


@dataclass_transform(frozen_default=True)
class Part:
    """Every subclass is a frozen dataclass."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)

    @classmethod
    def settings(cls) -> dict[str, Setting]:
        """By key."""
        declared = (each for each in fields(cls) if Setting in each.metadata)  # type: ignore[arg-type]
        return {each.name: each.metadata[Setting] for each in declared}

    @classmethod
    def read(cls, table: TomlTable) -> Self:
        settings = cls.settings().items()
        return cls(**{key: each.read(table, key) for key, each in settings if key in table})

    def table(self) -> dict[str, Any]:
        """Every setting is written out, so that a file keeps its meaning if a default changes."""
        values = ((key, getattr(self, key)) for key in self.settings())
        return {k: list(v) if isinstance(v, tuple) else v for k, v in values if v is not None}


class Kind(Part):
    """A part that a table chooses with its key `kind`: a kernel or a waveform.

    Attributes:
        kind, title: its name in model files, and in the builder.
        quantities: its parameters, in the order in which its methods get their values.
        enterprise_name: the function of enterprise or enterprise_extensions that computes the
            same, with arguments named like the quantities' keys. It is never inherited.
    """

    kind: ClassVar[str]
    title: ClassVar[str]
    quantities: ClassVar[tuple[Quantity, ...]]
    enterprise_name: ClassVar[str | None] = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.enterprise_name = vars(cls).get("enterprise_name")
