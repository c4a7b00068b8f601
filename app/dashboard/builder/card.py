"""What the builder's cards have in common. Their fields are made only once they are asked for."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import panel as pn
import panel_material_ui as pmui

from ptanoise_core.model.model import Model
from ptanoise_core.model.modelfile import model_to_dict
from ptanoise_core.model.parameters import Quantity
from ptanoise_core.model.parts import Part
from ptanoise_core.model.profiles import Role

from ...reporting.markup import dot, span
from ..controls import Control, Entry, flow, small_button, toggles
from ..editing import Draft, Tables, table_of
from ..entries import SELECT_EXAMPLE, format_entry
from ..help import explain
from ..state import PageState
from ..theme import html_pane
from ..workspace import Component, Workspace

_FIELD = {"size": "small", "width": 156, "margin": (7, 4)}


def fold(state: PageState, name: str) -> None:
    state.unfolded = sorted({*state.unfolded} ^ {name})


class Card(Component):
    """A heading, a row of toggles, and the details behind a button. `card` names its table."""

    hint: str

    def __init__(
        self, workspace: Workspace, card: str, title: str, options: dict[str, Any]
    ) -> None:
        super().__init__(workspace)
        self.card, self.title = card, title
        self.switch = Control(
            toggles(options, self.hint),
            lambda value: workspace.edit(lambda draft: self.toggle(draft, value)),
        )
        self._heading = html_pane(margin=(6, 6, 0, 6), height=22)
        hint = "Its basis, selection and priors."
        self._more = small_button("Settings", partial(fold, self.state, title), hint, margin=0)
        self._details = flow([], visible=False)
        self._entries: dict[tuple, Entry] = {}
        self._choices: dict[str, Control] = {}
        self.view = pn.Column(
            pn.Row(self._heading, self._more, sizing_mode="stretch_width"),
            self.switch.widget,
            self._details,
            sizing_mode="stretch_width",
            margin=(0, 4, 6, 4),
            styles={"border": "1px solid #7a859140", "border-radius": "8px", "padding": "2px 3px"},
            css_classes=[f"card-{title.lower().replace(' ', '-')}"] if title.isascii() else [],
        )

    def toggle(self, draft: Draft, value: Any) -> None:
        raise NotImplementedError

    def switched(self, table: Tables | None) -> Any:
        """Which of its toggles is on."""
        raise NotImplementedError

    def describe(self, table: Tables) -> tuple[Role, str]:
        raise NotImplementedError

    def fields(self, table: Tables) -> list[Any]:
        raise NotImplementedError

    @property
    def model(self) -> Model:
        """There is one whenever the card is refreshed."""
        assert self.state.model is not None
        return self.state.model

    def table(self) -> Tables | None:
        model = self.state.model
        return table_of(model_to_dict(model), self.card) if model else None

    def refresh(self) -> None:
        table, faulty = self.table(), self.workspace.subject.faults
        role, summary = self.describe(table or {})
        self._heading.object = f"{dot(role)}{span(self.title, 'heading')} {span(summary, 'muted')}"
        self.switch.show(value=self.switched(table))
        has_fault = any("/" in name and name.rpartition("/")[0] == self.card for name in faulty)
        is_open = table is not None and (has_fault or self.title in self.state.unfolded)
        self._more.param.update(disabled=table is None, label="Hide" if is_open else "Settings")
        self._details.visible = is_open
        if is_open and (widgets := self.fields(table or {})) != self._details.objects:
            self._details.objects = widgets

    def entry(self, key: str, label: str, hint: str, default: Any = None, **look: Any) -> Any:
        def text() -> str:
            return format_entry((self.table() or {}).get(key, default))

        if (known := (key, label, repr(default))) not in self._entries:
            widget = explain(pmui.TextInput(label=label, **_FIELD | look), hint)
            self._entries[known] = Entry(self.workspace, f"{self.card}/{key}", widget, text)
        return self._entries[known].view

    def choice(self, key: str, label: str, hint: str, options: dict[str, Any]) -> Any:
        def write(value: Any) -> None:
            self.workspace.edit(lambda draft: draft.write(f"{self.card}/{key}", value))

        if key not in self._choices:
            self._choices[key] = Control(explain(pmui.Select(label=label, **_FIELD), hint), write)
        self._choices[key].show(options=options, value=(self.table() or {}).get(key))
        return self._choices[key].widget

    def priors(self, quantities: Iterable[Quantity]) -> list[Any]:
        rule = "One number fixes it; two give a uniform prior."
        return [
            self.entry(each.key, each.symbol, f"{each.meaning}. {rule}", each.default.entry)
            for each in quantities
        ]

    def settings(self, part: type[Part]) -> list[Any]:
        listed = part.settings().items()
        return [self.entry(key, each.label, each.meaning, each.default) for key, each in listed]

    def selection(self, table: Tables) -> list[Any]:
        names = [*self.workspace.pulsar.backend_names, *filter(None, [table.get("backend")])]
        backends = {"All": None} | {f"{name} ": name for name in names}
        return [
            self.choice("backend", "Backend", "Limits it to one backend.", backends),
            self.entry("band", "Band (MHz)", "Low to high. Empty: every radio frequency."),
            self.entry("select", "Select TOAs", f"Such as {SELECT_EXAMPLE}.", width=320),
        ]
