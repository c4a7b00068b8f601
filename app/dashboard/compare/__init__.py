"""The Compare tab."""

from ..view import SubViews
from ..workspace import Workspace
from .averages import AveragesView
from .checks import ChecksView
from .league import LeagueView
from .overlay import OverlayView
from .selection import SelectionView


def compare_tab(workspace: Workspace) -> SubViews:
    views = (LeagueView, OverlayView, AveragesView, ChecksView, SelectionView)
    titles = workspace.state.param.compare.objects
    return SubViews(workspace, "compare", dict(zip(titles, views, strict=True)))
