"""What the parts of a model have in common: they are immutable, and own their model-file keys."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self, dataclass_transform

from ..toml_tables import TomlTable
from .parameters import Quantity


@dataclass(frozen=True)
class Setting:
    """A key whose value is not sampled. `label` and `meaning` describe it in the builder.

    Attributes:
        options: the values that it takes, if they are few.
        is_optional: its default turns a feature off, and is not written to model files.
    """

    default: Any
    label: str
    meaning: str
    read: Callable[[TomlTable, str], Any]
    options: tuple[Any, ...] = ()
    is_optional: bool = False


def number(
    default: Any, label: str, meaning: str, low: float, high: float, is_optional: bool = False
) -> Any:
    """Declares a field of a part as a key that takes a number; a whole one if its default is."""

    def read(table: TomlTable, key: str) -> Any:
        return table.number(key, low, high, whole=isinstance(default, int))

    return declared(Setting(default, label, meaning, read, is_optional=is_optional))


def choice(options: tuple[Any, ...], label: str, meaning: str, is_optional: bool = False) -> Any:
    """Declares a field of a part as a key that takes one of `options`, by default the first."""

    def read(table: TomlTable, key: str) -> Any:
        return table.choice(key, options)

    return declared(Setting(options[0], label, meaning, read, options, is_optional))


def edges(default: tuple[float, ...] | None, label: str, meaning: str) -> Any:
    """Declares a field of a part as a key that takes increasing numbers."""
    return declared(Setting(default, label, meaning, TomlTable.edges))


def declared(setting: Setting) -> Any:
    """Declares a field of a part as any other key."""
    return field(default=setting.default, metadata={Setting: setting})


@dataclass_transform(frozen_default=True)
class Part:
    """Every subclass is a frozen dataclass."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)

    @classmethod
    def settings(cls) -> dict[str, Setting]:
        """By key."""
        keys = (each for each in fields(cls) if Setting in each.metadata)  # type: ignore[arg-type]
        return {each.name: each.metadata[Setting] for each in keys}

    @classmethod
    def read(cls, table: TomlTable) -> Self:
        settings = cls.settings().items()
        return cls(**{key: each.read(table, key) for key, each in settings if key in table})

    @classmethod
    def changed(cls, table: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
        """The table with these changes, and without the settings that they contradict."""
        return {**table, **changes}

    def table(self) -> dict[str, Any]:
        """Defaults are written out, so that a file keeps its meaning if one of them changes."""
        table = {}
        for key, setting in self.settings().items():
            value = getattr(self, key)
            if value is not None and not (setting.is_optional and value == setting.default):
                table[key] = list(value) if isinstance(value, tuple) else value
        return table


class Kind(Part):
    """A part that a table chooses with its key `kind`: a kernel or a waveform.

    Attributes:
        kind, title: its name in model files, and in the builder.
        quantities: its parameters, in the order in which its methods get their values.
        enterprise_name: the function of enterprise, enterprise_extensions or enterprise_formulas
            that computes the same, with arguments named like the quantities' keys. It is never
            inherited.
    """

    kind: ClassVar[str]
    title: ClassVar[str]
    quantities: ClassVar[tuple[Quantity, ...]]
    enterprise_name: ClassVar[str | None] = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.enterprise_name = vars(cls).get("enterprise_name")
