"""One browser tab's page."""

from functools import partial
from pathlib import Path
from typing import Any

import panel as pn
import panel_material_ui as pmui
from bokeh.document import Document
from panel.io.state import set_curdoc

from ..reporting.descriptions import plural
from ..reporting.markup import span
from ..server.site import Services
from . import links
from .array import array_tab
from .banner import Banner
from .builder import Builder
from .checks_view import ModelChecksView
from .compare import compare_tab
from .data_view import DataView
from .help import HelpBubble, explain
from .leakage_view import LeakageView
from .posteriors_view import PosteriorsView
from .reconstruction_view import ReconstructionView
from .runs_view import RunsView
from .spectra_view import spectra_tab
from .theme import ASSETS, MATERIAL, html_pane
from .view import Switcher
from .workspace import Workspace

POLL_MILLISECONDS = 300


def _account(services: Services) -> list[Any]:
    link = f'{span(services.user)} · <a href="logout" style="color:inherit">Log out</a>'
    texts = {"token": "", "demo": span("Demo", "chip warning")}
    text = texts.get(services.site.mode, link)
    styles = {"color": "white", "white-space": "nowrap"}
    return [html_pane(text, align="center", sizing_mode=None, styles=styles)] if text else []


class Shell:
    def __init__(self, services: Services) -> None:
        workspace = self.workspace = Workspace(services)
        asked = {key: v[0].decode(errors="replace") for key, v in pn.state.session_args.items()}
        links.follow(workspace, asked)

        self._picker = pmui.Select(
            options=list(workspace.sources),
            value=workspace.source,
            searchable=True,
            size="small",
            width=330,
            margin=(6, 20),
            css_classes=["picker"],
            sx={
                "& .MuiSelect-select": {"color": "white"},
                "& fieldset": {"borderColor": "#8fa3b8 !important"},
                "& svg": {"color": "white"},
            },
        )
        self._picker.param.watch(self._pick, "value")
        self._jobs = html_pane(align="center", styles={"text-align": "right", "color": "white"})
        self._views = Switcher(
            {
                "Reconstruction": lambda: ReconstructionView(workspace),
                "Spectra": lambda: spectra_tab(workspace),
                "Posteriors": lambda: PosteriorsView(workspace),
                "Model checks": lambda: ModelChecksView(workspace),
                "Compare": lambda: compare_tab(workspace, self._show_results),
                "Leakage": lambda: LeakageView(workspace),
                "Array": lambda: array_tab(workspace, self._show_results),
                "Data": lambda: DataView(workspace),
                "Runs": lambda: RunsView(workspace, self._show_results),
            }
        )
        frames = self._views.frames
        self._tabs = pmui.Tabs(
            *frames.items(),
            sizing_mode="stretch_width",
            color="secondary",
            sx={"& .MuiTab-root": {"minWidth": 64}},
        )
        explain(self._tabs, "The arrow keys move between tabs, and Enter opens one.")
        explain(self._picker, "The pulsar. Add your own in the Data tab.")
        self._tabs.param.watch(lambda event: self._views.show(list(frames)[event.new]), "active")
        self._views.choose = lambda title: setattr(self._tabs, "active", list(frames).index(title))
        self._views.go_to(asked.get("tab", ""))
        self._views.is_active = True
        self._views.refresh()
        logo = Path(str(ASSETS / "logo.svg"))
        self.page = pmui.Page(
            title="ptanoise",
            logo=logo,
            favicon=logo,
            header=[self._picker, self._jobs, *_account(services), HelpBubble(margin=0)],
            sidebar=[Builder(workspace)],
            sidebar_width=372,
            main=[
                pn.Column(Banner(workspace), self._tabs, sizing_mode="stretch_width", margin=(4, 8))
            ],
            theme_config=MATERIAL,
            sx={"& .MuiAppBar-root": {"background": "#16324f", "color": "white"}},
            busy_indicator=None,
        )
        workspace.param.watch(self._show_source, ["source", "sources"])
        self._remembered: tuple = ()
        # Not Panel's timer, which flips the page's busy flag, and so re-renders it, at every tick.
        if (document := pn.state.curdoc) is not None:
            document.add_periodic_callback(partial(self._poll, document), POLL_MILLISECONDS)

    def _pick(self, event: Any) -> None:
        if event.new != self.workspace.source:
            self.workspace.pick(event.new)

    def _show_source(self, *_: object) -> None:
        self._picker.param.update(options=list(self.workspace.sources), value=self.workspace.source)

    def _remember(self) -> None:
        """A reload or a shared link then returns to this view."""
        # A loading page reports its own address, which would overwrite ours.
        workspace, location = self.workspace, pn.state.location if pn.state.loaded else None
        state = (workspace.source, workspace.run, workspace.bound, self._views.path)
        if location is not None and state != self._remembered and not workspace.is_loading:
            self._remembered, location.search = state, links.query(workspace, state[-1])

    def _show_results(self) -> None:
        self._tabs.active = 0

    def _poll(self, document: Document) -> None:
        with set_curdoc(document):
            self.workspace.poll()
            self._views.refresh()
            self._remember()
            count = self.workspace.services.running
            self._jobs.object = span(f"{plural(count, 'job')} running" if count else "")
