"""What the builder's cards have in common."""

from functools import partial
from typing import Any

import panel as pn
import panel_material_ui as pmui

from ptanoise_core.model.parameters import Parameter
from ptanoise_core.model.profiles import Role

from ...reporting.markup import dot, span
from ..controls import Control, flow, small_button, toggles
from ..editing import Draft, Tables
from ..state import PageState
from ..theme import html_pane
from ..workspace import Workspace
from .fields import Fields


def fold(state: PageState, name: str) -> None:
    state.unfolded = sorted({*state.unfolded} ^ {name})


class Card(Fields):
    """A heading, a row of toggles, and the details behind a button.

    While it `is_compact`, the toggles are behind that button too.
    """

    hint: str
    buttons: type = pmui.RadioButtonGroup
    is_compact = False

    def __init__(
        self, workspace: Workspace, card: str, title: str, options: dict[str, Any]
    ) -> None:
        super().__init__(workspace, card)
        self.title = title
        self.switch = Control(
            toggles(options, self.hint, self.buttons),
            lambda value: workspace.edit(lambda draft: self.toggle(draft, value)),
        )
        self._heading = html_pane(margin=(6, 6, 0, 6), min_height=22, styles={"min-width": "0"})
        hint = "Its basis, selection and priors."
        self._more = small_button("Settings", partial(fold, self.state, title), hint, margin=0)
        self._top = pn.Row(self._heading, self._more, sizing_mode="stretch_width")
        self._details = flow([], visible=False)
        self._remark = html_pane(margin=(0, 6, 4, 6))
        self.view = pn.Column(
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

    def options(self, table: Tables | None) -> dict[str, Any]:
        """Its toggles, by label."""
        return dict(self.switch.widget.options)

    def describe(self, table: Tables) -> tuple[Role, str]:
        raise NotImplementedError

    def fields(self, table: Tables) -> list[Any]:
        raise NotImplementedError

    def owns(self, parameter: Parameter) -> bool:
        return False

    def remark(self, is_open: bool) -> str:
        """Its fields do not show a prior or a value that is given by name."""
        if not is_open or (bound := self.workspace.bound) is None:
            return ""
        slots = {name: bound.slot(name) for name in (*self.model.priors, *self.model.fixed)}
        own = [
            n for n, slot in slots.items() if slot is not None and self.owns(bound.parameters[slot])
        ]
        more = f" and {len(own) - 3} more" if len(own) > 3 else ""
        return (
            f"Set by name, which outranks these fields: {', '.join(own[:3])}{more}." if own else ""
        )

    def refresh(self) -> None:
        table = self.table()
        role, summary = self.describe(table or {})
        words = (span(self.title, "heading"), span(summary, "muted"))
        self._heading.object = dot(role) + ("<br>" if self.is_compact else " ").join(words)
        self.switch.show(options=self.options(table), value=self.switched(table))
        is_open = table is not None and (self.has_fault() or self.title in self.state.unfolded)
        self._more.param.update(disabled=table is None, label="Hide" if is_open else "Settings")
        self._details.visible = is_open
        if is_open and (widgets := self.fields(table or {})) != self._details.objects:
            self._details.objects = widgets
        self._remark.object = span(remark := self.remark(is_open), "muted")
        # Hidden widgets would be built by the browser all the same.
        rows: list[Any] = [self._top]
        rows += [self.switch.widget, self._details] if is_open or not self.is_compact else []
        rows += [self._remark] if remark else []
        if rows != self.view.objects:
            self.view.objects = rows
