"""Inputs that each edit one key of the model."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import panel as pn
import panel_material_ui as pmui

from ptanoise_core.errors import InputError
from ptanoise_core.model.parameters import Quantity
from ptanoise_core.model.parts import Setting
from ptanoise_core.model.priors import Uniform
from ptanoise_core.toml_tables import parse_inline_table, toml_value

from .help import explain

_OUTLINED = {"size": "small", "variant": "outlined", "margin": 4}
SELECT_HINT = 'As in a model file: flags = { B = "20CM" }, mjd = [55000, 57000], exclude = { … }.'

Write = Callable[[str, Any], None]
"""Sets a key of a table; None removes it."""


def parse_entry(text: str) -> Any:
    """Nothing, a number, a list of numbers such as "−8 to −5", or else the text as it is."""
    words = [word for word in re.split(r"\s+to\s+|[\s,;\[\]()]+", text.replace("−", "-")) if word]
    try:
        numbers = [float(word) for word in words]
    except ValueError:
        return text.strip()
    return numbers if len(numbers) > 1 else next(iter(numbers), None)


def format_entry(value: Any) -> str:
    if isinstance(value, dict):
        return toml_value(value)
    value = list(value) if isinstance(value, tuple) else value
    if isinstance(value, list):
        is_range = len(value) == 2 and not isinstance(value[0], str)
        return (" to " if is_range else ", ").join(map(format_entry, value))
    return "" if value is None else value if isinstance(value, str) else f"{value:.10g}"


class Field:
    """Shows a key's value, and writes back only what the user changed."""

    def __init__(
        self,
        key: str,
        widget: Any,
        write: Write,
        default: Any = None,
        is_text: bool = False,
    ) -> None:
        self.key, self.widget, self.default = key, widget, default
        self._write, self._is_text, self._shown = write, is_text, widget.value
        widget.param.watch(self._changed, "value")

    def show(self, table: dict[str, Any]) -> None:
        value = table.get(self.key, self.default)
        self._shown = format_entry(value) if self._is_text else value
        self.widget.value = self._shown

    def _changed(self, event: Any) -> None:
        if event.new != self._shown:
            self._shown = event.new
            self._write(self.key, parse_entry(event.new) if self._is_text else event.new)


def text_field(key: str, label: str, hint: str, write: Write, default: Any = None) -> Field:
    widget = pmui.TextInput(label=label, size="small", width=156, margin=(7, 4))
    return Field(key, explain(widget, hint), write, default, is_text=True)


def words_field(key: str, label: str, hint: str, write: Write) -> Field:
    def write_words(key: str, entry: Any) -> None:
        write(key, re.findall(r"\w+", entry.lower()) if isinstance(entry, str) else entry)

    return text_field(key, label, hint, write_words)


def select_field(write: Write) -> Field:
    def write_table(key: str, entry: Any) -> None:
        # What is not a table stays as it was typed, for the model's reader to refuse.
        with suppress(InputError):
            entry = parse_inline_table(entry) if isinstance(entry, str) else entry
        write(key, entry)

    field = text_field("select", "Select TOAs", SELECT_HINT, write_table)
    field.widget.width = 320
    return field


def setting_field(key: str, setting: Setting, write: Write) -> Field:
    return text_field(key, setting.label, setting.meaning, write, setting.default)


def prior_field(quantity: Quantity, write: Write) -> Field:
    hint = f"{quantity.meaning}. One number fixes it; two give a uniform prior."
    return text_field(quantity.key, quantity.symbol, hint, write, quantity.default.entry)


def choice_field(key: str, label: str, hint: str, options: dict[str, Any], write: Write) -> Field:
    widget = pmui.Select(label=label, options=options, size="small", width=156, margin=(7, 4))
    return Field(key, explain(widget, hint), write, next(iter(options.values())))


def toggles(options: dict[str, Any], hint: str, kind: type = pmui.RadioButtonGroup) -> Any:
    """One click to any option, wrapping onto as many lines as they need."""
    button = {
        "flex": "1 1 auto",
        "width": "auto",
        "color": "text.primary",
        "padding": "2px 7px",
        "margin": "0 !important",
        "border": "1px solid #7a859150 !important",
    }
    group = kind(
        options=options,
        size="small",
        sizing_mode="stretch_width",
        margin=(2, 4, 4, 4),
        sx={
            "flexWrap": "wrap",
            "gap": "3px",
            "&& .Mui-selected": {"color": "primary.contrastText"},
            "& .MuiToggleButtonGroup-grouped": button | {"borderRadius": "4px !important"},
        },
    )
    return explain(group, hint)


def mode_buttons(options: list[str] | dict[str, str], hint: str) -> pmui.RadioButtonGroup:
    width = sum(34 + 7 * len(label) for label in options)
    look = {"size": "small", "width": width, "margin": (8, 10), "sx": {"whiteSpace": "nowrap"}}
    return explain(pmui.RadioButtonGroup(options=options, **look), hint)


def switch(label: str, hint: str, width: int = 110, **options: Any) -> pmui.Switch:
    look = {"size": "small", "width": width, "margin": (8, 6), "align": "center"}
    return explain(pmui.Switch(label=label, **look, **options), hint)


def slider(label: str, limits: Uniform, value: float, hint: str) -> pmui.FloatSlider:
    steps = {
        "start": limits.low,
        "end": limits.high,
        "step": min(0.01, (limits.high - limits.low) / 100),
    }
    look = {"format": "0.00", "size": "small", "width": 170, "margin": (2, 14)}
    return explain(pmui.FloatSlider(label=label, value=value, **steps, **look), hint)


def small_button(
    label: str, action: Callable[[], object], hint: str, **options: Any
) -> pmui.Button:
    options = {"variant": "text", "size": "small", "margin": (0, 2), **options}
    return explain(pmui.Button(label=label, on_click=lambda _: action(), **options), hint)


def menu_button(
    label: str, options: Iterable[str], action: Callable[[str], None], hint: str
) -> pmui.MenuButton:
    items = [{"label": option} for option in options]
    button = pmui.MenuButton(
        label=label, items=items, on_click=lambda item: action(item["label"]), **_OUTLINED
    )
    return explain(button, hint)


def flow(widgets: Iterable[Any], **options: Any) -> pn.FlexBox:
    return pn.FlexBox(*widgets, sizing_mode="stretch_width", margin=0, **options)
