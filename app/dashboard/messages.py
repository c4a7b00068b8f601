"""What the page says about the user's last step, and what it asks before a step for good."""

from collections.abc import Callable
from dataclasses import dataclass

import panel as pn
import panel_material_ui as pmui
import param

from ..reporting.markup import box, progress_bar
from .controls import small_button
from .theme import html_pane
from .workspace import Component, Workspace


class Messages(Component):
    """They stay in sight while the page scrolls."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._text = html_pane(css_classes=["message-pane"], margin=(4, 0, 4, 10))
        self._dismiss = small_button(
            "Dismiss",
            lambda: workspace.param.update(error="", notice=""),
            "Hides this message.",
            align="center",
        )
        styles = {"position": "sticky", "top": "0", "z-index": "20"}
        styles["background"] = "var(--mui-palette-background-paper)"
        self.view = pn.Row(self._text, self._dismiss, sizing_mode="stretch_width", styles=styles)
        self._show()

    @param.depends("workspace.error", "workspace.notice", "workspace.activity", watch=True)
    def _show(self) -> None:
        error, notice = self.workspace.error, self.workspace.worded(self.workspace.notice)
        busy = "".join(
            box(f"{text}…", "message neutral") + progress_bar(share)
            for text, share in self.workspace.activity
        )
        self._text.object = box(error, "message bad") + (busy or box(notice, "message neutral"))
        self._dismiss.visible, self.view.visible = bool(error or notice), bool(self._text.object)


@dataclass(frozen=True, eq=False)
class Question:
    """`text` names the very thing that `action` was made for."""

    title: str
    text: str
    answer: str
    action: Callable[[], object]


class Confirmation(Component):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._text = html_pane(width=420, sizing_mode="fixed")
        self._yes = small_button(
            "",
            self._confirm,
            "This cannot be undone.",
            variant="contained",
            color="error",
            margin=8,
        )
        no = small_button("Keep it", self._close, "Changes nothing.", margin=8)
        self.view = pmui.Dialog(self._text, actions=[no, self._yes], margin=0)
        self.view.param.watch(self._closed, "open")

    @param.depends("workspace.question", watch=True)
    def _show(self) -> None:
        if (question := self.workspace.question) is not None:
            self._text.object, self._yes.label = box(question.text, "prose"), question.answer
            self.view.title = question.title
        self.view.open = question is not None

    def _closed(self, event: param.parameterized.Event) -> None:
        if not event.new:
            self._close()

    def _close(self) -> None:
        self.workspace.question = None

    def _confirm(self) -> None:
        question, self.workspace.question = self.workspace.question, None
        if question is not None:
            question.action()
