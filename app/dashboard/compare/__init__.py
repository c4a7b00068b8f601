"""The Compare tab."""

from collections.abc import Callable

from ..view import Switcher, View
from ..workspace import Workspace
from .averages import AveragesView
from .checks import ChecksView
from .league import LeagueView
from .overlay import OverlayView
from .selection import SelectionView


def compare_tab(workspace: Workspace, show_results: Callable[[], None]) -> Switcher:
    views: dict[str, Callable[[], View]] = {
        "League": lambda: LeagueView(workspace, show_results),
        "Overlay": lambda: OverlayView(workspace),
        "Averages": lambda: AveragesView(workspace),
        "Checks": lambda: ChecksView(workspace),
        "Automatic selection": lambda: SelectionView(workspace, show_results),
    }
    return Switcher.with_buttons(views, "Ways to compare the models of this pulsar.")
