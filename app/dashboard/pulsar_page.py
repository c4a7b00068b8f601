"""One pulsar's page: its banner and its tabs."""

import panel as pn
import panel_material_ui as pmui

from ..reporting.markup import box
from .banner import Banner
from .builder import Builder
from .checks_view import ModelChecksView
from .compare import compare_tab
from .controls import Control
from .data import DataView
from .help import explain
from .leakage_view import LeakageView
from .posteriors_view import PosteriorsView
from .reconstruction_view import ReconstructionView
from .spectra_view import spectra_tab
from .state import PULSAR_TABS
from .theme import html_pane
from .view import Switcher
from .welcome import Guide
from .workspace import Component, Workspace

_VIEWS = (
    ReconstructionView,
    spectra_tab,
    PosteriorsView,
    ModelChecksView,
    compare_tab,
    LeakageView,
    DataView,
)


class PulsarPage(Component):
    """If its data are lost it says why, and lets go of the views that held them."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._lack = html_pane(margin=(0, 10), css_classes=["no-data"])
        self._body = pn.Column(sizing_mode="stretch_width")
        self.view.objects = [self._lack, self._body]
        self._head: list[Component] = []
        self._builder: Builder | None = None
        self._views: Switcher | None = None
        tabs = pmui.Tabs(
            sizing_mode="stretch_width", color="secondary", sx={"& .MuiTab-root": {"minWidth": 64}}
        )
        explain(tabs, "The arrow keys move between tabs, and Enter opens one.")
        self._tabs = Control(tabs, lambda number: self.state.go_to(PULSAR_TABS[number]), "active")

    @property
    def last_tab(self) -> str:
        return PULSAR_TABS[self._tabs.widget.active]

    @property
    def sidebar(self) -> list:
        return [self._builder.view] if self._builder and self._body.visible else []

    def refresh(self) -> None:
        subject = self.workspace.subject
        if subject.data is None:
            fault = self.workspace.worded(subject.problem)
            self._lack.object = box(fault and f"{fault} Pick a pulsar above.", "message bad")
            self._body.visible = False
            if fault and self._views is not None:
                self._views, self._body.objects = None, []
            return
        self._lack.object, self._body.visible = "", True
        if self._views is None:
            self._build()
        assert self._views is not None
        self._tabs.show(active=PULSAR_TABS.index(self.state.tab))
        self._views.refresh()

    def _build(self) -> None:
        workspace = self.workspace
        self._builder = self._builder or Builder(workspace)
        self._head = self._head or [Guide(workspace), Banner(workspace)]
        self._views = Switcher(workspace, "tab", dict(zip(PULSAR_TABS, _VIEWS, strict=True)))
        frames = [(title, explain(frame, "")) for title, frame in self._views.frames.items()]
        self._tabs.widget[:] = frames
        self._body.objects = [*self._head, self._tabs.widget]
