"""The Compare tab."""

from collections.abc import Callable
from typing import Any

import panel_material_ui as pmui

from ..view import Switcher
from ..workspace import Workspace
from .averages import AveragesView
from .checks import ChecksView
from .league import LeagueView
from .overlay import OverlayView
from .selection import SelectionView


def compare_tab(workspace: Workspace, show_results: Callable[[], None]) -> Switcher:
    views = Switcher(
        {
            "League": lambda: LeagueView(workspace, show_results),
            "Overlay": lambda: OverlayView(workspace),
            "Averages": lambda: AveragesView(workspace),
            "Checks": lambda: ChecksView(workspace),
            "Automatic selection": lambda: SelectionView(workspace, show_results),
        }
    )
    mode = pmui.RadioButtonGroup(
        options=list(views.frames), size="small", width=680, margin=(8, 10)
    )

    def switch(event: Any) -> None:
        for title, frame in views.frames.items():
            frame.visible = title == event.new
        views.show(event.new)

    mode.param.watch(switch, "value")
    views.layout.objects = [mode, *views.frames.values()]
    return views
