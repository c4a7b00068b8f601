"""Widgets in the page's style. Those that are given a parameter's name derive from the state."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import panel as pn
import panel_material_ui as pmui
import param

from ptanoise_core.model.priors import Uniform

from .help import explain
from .state import PageState
from .workspace import Component, Workspace

_OUTLINED = {"size": "small", "variant": "outlined", "margin": 4}


def tied(kind: Any, state: PageState, name: str, **look: Any) -> Any:
    parameter = state.param[name]
    return explain(kind.from_param(parameter, description="", **look), parameter.doc or "")


def mode_buttons(state: PageState, name: str) -> pmui.RadioButtonGroup:
    width = sum(34 + 7 * len(label) for label in state.param[name].objects)
    look = {"size": "small", "width": width, "margin": (8, 10), "sx": {"whiteSpace": "nowrap"}}
    return tied(pmui.RadioButtonGroup, state, name, label="", **look)


def switch(state: PageState, name: str, width: int = 110) -> pmui.Switch:
    return tied(pmui.Switch, state, name, size="small", width=width, margin=(8, 6), align="center")


def text_box(state: PageState, name: str, width: int = 170) -> pmui.TextInput:
    return tied(pmui.TextInput, state, name, size="small", width=width, margin=(8, 4))


def mark(widget: Any, fault: str) -> None:
    widget.param.update(error_state=bool(fault), helper_text=fault)


class Control:
    """A widget that shows something which follows from the state, and reports the user's changes.

    It is for what `tied` cannot do: a value inside a parameter, or options that come and go.
    """

    def __init__(self, widget: Any, change: Callable[[Any], object], event: str = "value") -> None:
        self.widget, self._change, self._is_showing = widget, change, False
        widget.param.watch(self._changed, event)

    def show(self, **values: Any) -> None:
        self._is_showing = True
        try:
            self.widget.param.update(values)
        finally:
            self._is_showing = False

    def _changed(self, event: Any) -> None:
        if not self._is_showing:
            self._change(event.new)


class Choice:
    """A list of options, by label, for a parameter of the state that holds one or several.

    A choice also `resets` the parameters that only made sense with the last.
    """

    def __init__(
        self, state: PageState, name: str, resets: Iterable[str] = (), **look: Any
    ) -> None:
        self._resets = {each: state.param[each].default for each in resets}
        self._state, self._name, parameter = state, name, state.param[name]
        self._is_several = isinstance(parameter, param.List)
        kind = pmui.MultiChoice if self._is_several else partial(pmui.Select, size="small")
        self.widget = kind(label=parameter.label, **{"margin": (8, 10), **look})
        self._control = Control(explain(self.widget, parameter.doc or ""), self._choose)
        self._options: Mapping[str, str] = {}
        self._default: Any = ""
        state.param.watch(self._show, name)

    def offer(self, options: Mapping[str, str] | Iterable[str], default: Any = None) -> None:
        """The `default`, or else the first, stands in while the state names none of them."""
        self._options = options if isinstance(options, Mapping) else {o: o for o in options}
        first = [] if self._is_several else next(iter(self._options.values()), "")
        self._default = first if default is None else default
        self._show()

    @property
    def value(self) -> Any:
        wanted, offered = getattr(self._state, self._name), self._options.values()
        if self._is_several:
            return [each for each in wanted if each in offered] or self._default
        return wanted if wanted in offered else self._default

    def _show(self, *_: object) -> None:
        labels = {value: label for label, value in self._options.items()}
        shown = [labels[v] for v in self.value] if self._is_several else labels.get(self.value)
        self._control.show(options=list(self._options), value=shown)

    def _choose(self, chosen: Any) -> None:
        options = self._options
        value = [options[each] for each in chosen] if self._is_several else options.get(chosen, "")
        self._state.param.update(self._resets | {self._name: value})
        self._show()


class Entry(Component):
    """A text field that keeps what was typed, with its fault, until that is valid."""

    def __init__(
        self, workspace: Workspace, field: str, widget: Any, valid_text: Callable[[], str]
    ) -> None:
        super().__init__(workspace)
        self.view, self._field, self._valid_text = widget, field, valid_text
        self._control = Control(widget, lambda text: self.state.enter(field, text))
        self.refresh()

    @param.depends("workspace.subject", "state.typed", "state.model", watch=True)
    def refresh(self, *_: object) -> None:
        typed = self.state.typed.get(self._field)
        self._control.show(value=self._valid_text() if typed is None else typed)
        fault = "" if typed is None else self.workspace.faults().get(self._field, "")
        mark(self.view, self.workspace.worded(fault))


def whole_number(workspace: Workspace, name: str, width: int = 160) -> Entry:
    state, parameter = workspace.state, workspace.state.param[name]
    widget = pmui.TextInput(label=parameter.label, size="small", width=width, margin=(8, 4))

    def text() -> str:
        return "" if (value := getattr(state, name)) is None else str(value)

    entry = Entry(workspace, name, explain(widget, parameter.doc or ""), text)
    state.param.watch(entry.refresh, name)
    return entry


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


def slider(label: str, limits: Uniform, hint: str, move: Callable[[float], object]) -> Control:
    """It reports when it is let go of."""
    step = min(0.01, (limits.high - limits.low) / 100)
    steps = {"start": limits.low, "end": limits.high, "value": limits.low, "step": step}
    look = {"format": "0.00", "size": "small", "width": 170, "margin": (2, 14)}
    widget = explain(pmui.FloatSlider(label=label, **steps, **look), hint)
    return Control(widget, move, "value_throttled")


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
