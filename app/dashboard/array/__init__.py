"""The Array tab."""

from collections.abc import Callable

from ..view import Switcher, View
from ..workspace import Workspace
from .common import CommonControls, CommonView, CorrelationsView
from .overview import OverviewView
from .roster import Roster
from .wind import WindView


def array_tab(workspace: Workspace, show_results: Callable[[], None]) -> Switcher:
    roster, controls = Roster(workspace), CommonControls()
    makers: dict[str, Callable[[], View]] = {
        "Overview": lambda: OverviewView(roster, show_results),
        "Solar wind": lambda: WindView(roster),
        "Common process": lambda: CommonView(roster, controls),
        "Hellings-Downs": lambda: CorrelationsView(roster, controls),
    }
    views = Switcher.with_buttons(makers, "What to do with the array's runs.")
    views.frame.insert(0, roster.controls)
    return views
