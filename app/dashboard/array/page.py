"""The array's page: which pulsars and runs make it, and its views."""

from ..controls import small_button, whole_number
from ..view import SubViews
from ..workspace import Component, Workspace
from .common import CommonView, CorrelationsView
from .overview import OverviewView
from .roster import Roster
from .wind import WindView


class ArrayPage(Component):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        roster = self._roster = Roster(workspace)
        kinds = (OverviewView, WindView, CommonView, CorrelationsView)
        titles = self.state.param.array.objects
        self._of_common_runs = titles[2:]
        makers = {
            t: lambda _, kind=kind: kind(roster) for t, kind in zip(titles, kinds, strict=True)
        }
        self._views = SubViews(workspace, "array", makers)
        for name in ("ess", "seed"):
            roster.view.append(whole_number(workspace, name, 110))
        self._leave = small_button(
            "Leave this stored run",
            lambda: self.state.param.update(array_run=""),
            "Shows the common process of the runs that you choose.",
            variant="outlined",
            margin=(14, 10, 4, 10),
        )
        self.view.objects = [roster, self._leave, self._views]

    def refresh(self) -> None:
        is_opened = bool(self.state.array_run) and self.state.array in self._of_common_runs
        self._roster.view.visible, self._leave.visible = not is_opened, is_opened
        self._roster.offer()
        self._views.refresh()
