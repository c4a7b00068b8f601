"""One browser tab's page."""

from functools import partial
from pathlib import Path
from typing import Any

import panel as pn
import panel_material_ui as pmui
from bokeh.document import Document
from panel.io.state import set_curdoc

from .banner import Banner
from .builder import Builder
from .compare import compare_tab
from .data_view import DataView
from .posteriors_view import PosteriorsView
from .reconstruction_view import ReconstructionView
from .runs_view import RunsView
from .theme import ASSETS, MATERIAL, html_pane, span
from .view import Switcher
from .workspace import Services, Workspace

POLL_MILLISECONDS = 300


class Shell:
    def __init__(self, services: Services) -> None:
        workspace = self.workspace = Workspace(services)
        if asked := pn.state.session_args.get("run"):
            workspace.open_run(asked[0].decode(errors="replace"))
        if workspace.pulsar is None:
            workspace.open_first_readable()

        self._picker = pmui.Select(
            options=list(workspace.sources),
            value=workspace.source,
            searchable=True,
            size="small",
            width=330,
            margin=(6, 20),
            css_classes=["picker"],
            sx={"& fieldset": {"borderColor": "#8fa3b8 !important"}, "& svg": {"color": "white"}},
        )
        self._picker.param.watch(self._pick, "value")
        self._jobs = html_pane(align="center", styles={"text-align": "right", "color": "white"})
        self._views = Switcher(
            {
                "Reconstruction": lambda: ReconstructionView(workspace),
                "Posteriors": lambda: PosteriorsView(workspace),
                "Compare": lambda: compare_tab(workspace, self._show_results),
                "Data": lambda: DataView(workspace),
                "Runs": lambda: RunsView(workspace, self._show_results),
            }
        )
        frames = self._views.frames
        self._tabs = pmui.Tabs(*frames.items(), sizing_mode="stretch_width", color="secondary")
        self._tabs.param.watch(lambda event: self._views.show(list(frames)[event.new]), "active")
        self._views.is_active = True
        self._views.refresh()
        logo = Path(str(ASSETS / "logo.svg"))
        self.page = pmui.Page(
            title="ptanoise",
            logo=logo,
            favicon=logo,
            header=[self._picker, self._jobs],
            sidebar=[Builder(workspace)],
            sidebar_width=372,
            main=[
                pn.Column(Banner(workspace), self._tabs, sizing_mode="stretch_width", margin=(4, 8))
            ],
            theme_config=MATERIAL,
            theme_toggle=False,
            dark_theme=False,
            busy_indicator=None,
        )
        workspace.param.watch(self._show_source, ["source", "sources"])
        workspace.param.watch(self._remember_run, "run")
        # Not Panel's timer, which flips the page's busy flag, and so re-renders it, at every tick.
        if (document := pn.state.curdoc) is not None:
            document.add_periodic_callback(partial(self._poll, document), POLL_MILLISECONDS)

    def _pick(self, event: Any) -> None:
        if event.new != self.workspace.source:
            self.workspace.pick(event.new)

    def _show_source(self, *_: object) -> None:
        self._picker.param.update(options=list(self.workspace.sources), value=self.workspace.source)

    def _remember_run(self, event: Any) -> None:
        """A reload then returns to the run."""
        if pn.state.location is not None:
            pn.state.location.search = f"?run={event.new.id}" if event.new else ""

    def _show_results(self) -> None:
        self._tabs.active = 0

    def _poll(self, document: Document) -> None:
        with set_curdoc(document):
            self.workspace.poll()
            self._views.refresh()
            count = self.workspace.services.coordinator.running
            self._jobs.object = span(
                f"{count} {'job' if count == 1 else 'jobs'} running" if count else ""
            )
