"""The fields of one of the model's tables. Each is made only once it is asked for."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import panel_material_ui as pmui

from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.data.selection import BY_BACKEND, Selection, split_by
from ptanoise_core.errors import InputError
from ptanoise_core.model.model import Model
from ptanoise_core.model.modelfile import model_to_dict
from ptanoise_core.model.parameters import Quantity
from ptanoise_core.model.parts import Part
from ptanoise_core.toml_tables import TomlTable

from ..controls import Control, Entry
from ..editing import Tables, table_of
from ..entries import SELECT_EXAMPLE, format_entry, format_setting
from ..help import explain
from ..workspace import Component, Workspace

FIELD: dict[str, Any] = {"size": "small", "width": 156, "margin": (7, 4)}
WIDE: dict[str, Any] = FIELD | {"width": 320}
_MOST_VALUES = 60


class Fields(Component):
    """`card` names its table."""

    def __init__(self, workspace: Workspace, card: str) -> None:
        super().__init__(workspace)
        self.card = card
        self._entries: dict[tuple, Entry] = {}
        self._choices: dict[str, Control] = {}
        self._splits: tuple[tuple, dict[str, str]] = ((), {})

    @property
    def model(self) -> Model:
        """There is one whenever the builder is refreshed."""
        assert self.state.model is not None
        return self.state.model

    def table(self) -> Tables | None:
        model = self.state.model
        return table_of(model_to_dict(model), self.card) if model else None

    def has_fault(self) -> bool:
        faulty = self.workspace.subject.faults
        return any("/" in name and name.rpartition("/")[0] == self.card for name in faulty)

    def entry(
        self,
        key: str,
        label: str,
        hint: str,
        default: Any = None,
        written: Callable[[Any], str] = format_entry,
        **look: Any,
    ) -> Any:
        def text() -> str:
            return written((self.table() or {}).get(key, default))

        if (known := (key, label, repr(default))) not in self._entries:
            widget = explain(pmui.TextInput(label=label, **FIELD | look), hint)
            self._entries[known] = Entry(self.workspace, f"{self.card}/{key}", widget, text)
        return self._entries[known].view

    def choice(
        self, key: str, label: str, hint: str, options: dict[str, Any], default: Any = None
    ) -> Any:
        def write(value: Any) -> None:
            self.workspace.edit(lambda draft: draft.write(f"{self.card}/{key}", value))

        if key not in self._choices:
            self._choices[key] = Control(explain(pmui.Select(label=label, **FIELD), hint), write)
        self._choices[key].show(options=options, value=(self.table() or {}).get(key, default))
        return self._choices[key].widget

    def priors(self, quantities: Iterable[Quantity]) -> list[Any]:
        return [
            self.entry(each.key, each.symbol, f"{each.meaning}. {rule(each)}", each.default.entry)
            for each in quantities
        ]

    def settings(self, part: type[Part]) -> list[Any]:
        """One with a few values offers those that go with the others, if that leaves a choice."""
        table, widgets = self.table() or {}, []
        for key, each in part.settings().items():
            default = each.default if each.is_optional else None
            options = {format_entry(o): o for o in each.options if _admits(part, table, key, o)}
            if not each.options:
                widgets.append(self.entry(key, each.label, each.meaning, default, format_setting))
            elif len(options) > 1:
                widgets.append(self.choice(key, each.label, each.meaning, options, default))
        return widgets

    def selection(self, table: Tables) -> list[Any]:
        names = [*self.workspace.pulsar.backend_names, *filter(None, [table.get("backend")])]
        backends = {"All": None} | {f"{name} ": name for name in names}
        return [
            self.choice("backend", "Backend", "Limits it to one backend.", backends),
            self.entry("band", "Band (MHz)", "Low to high. Empty: every radio frequency."),
            self.entry("select", "Select TOAs", f"Such as {SELECT_EXAMPLE}.", **WIDE),
        ]

    def splits(self, selection: Selection, chosen: str | None) -> dict[str, str]:
        """By label, what the selected TOAs can be split by. A model file may choose any flag."""
        pulsar = self.workspace.pulsar
        if self._splits[0] != (asked := (pulsar, selection)):
            self._splits = asked, naming_flags(pulsar, selection)
        options = {"Backend": BY_BACKEND} | self._splits[1]
        return (
            options | {f"-{chosen}": chosen}
            if chosen and chosen not in options.values()
            else options
        )


def rule(quantity: Quantity) -> str:
    """How to type its prior."""
    linexp = ", linexp low to high" if quantity.is_logarithm else ""
    return f"One number fixes it. Priors: low to high{linexp}, or normal mean ± sd."


def _admits(part: type[Part], table: Tables, key: str, value: Any) -> bool:
    try:
        part.read(TomlTable(part.changed(table, {key: value}), ""))
    except InputError:
        return False
    return True


def naming_flags(pulsar: Pulsar, selection: Selection) -> dict[str, str]:
    """By label, the flags that sort all these TOAs into a few named groups, as -snr does not."""
    flags = {}
    for flag in sorted(pulsar.flags, key=str.lower):
        with suppress(InputError):
            values = split_by(pulsar, flag, selection.mask(pulsar), "")
            are_names = not all(re.fullmatch(r"[-+.\deE]+", value) for value in values)
            if 1 < len(values) <= _MOST_VALUES and are_names:
                flags[f"-{flag} ({len(values)} values)"] = flag
    return flags
