"""One browser tab: the header, and the page that its state names."""

from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import panel as pn
import panel_material_ui as pmui
from bokeh.document import Document
from panel.io.state import set_curdoc

from ..reporting.descriptions import plural
from ..reporting.markup import span
from ..server.site import Services
from .address import Address
from .array import ArrayPage
from .connection import Connection, SingleClicks
from .controls import Control, small_button
from .help import HelpBubble, explain
from .messages import Confirmation, Messages
from .pulsar_page import PulsarPage
from .runs import RunsView
from .state import ARRAY, PULSAR_TABS, RUNS, WELCOME
from .theme import ASSETS, MATERIAL, html_pane
from .view import Shown
from .welcome import WelcomeView
from .workspace import Component, Workspace

POLL_MILLISECONDS = 300
PULSAR = "Pulsar"
_PAGES: dict[str, tuple[Any, str]] = {
    WELCOME: (WelcomeView, "What this is, and three guided examples."),
    PULSAR: (PulsarPage, "One pulsar's data, model and results."),
    ARRAY: (ArrayPage, "The solar wind and the common process of many pulsars."),
    RUNS: (RunsView, "Every stored run."),
}
_LINK = {"color": "white", "minWidth": 0, "padding": "4px 9px", "fontSize": 13}
_PICKER = {
    "& .MuiSelect-select": {"color": "white"},
    "& fieldset": {"borderColor": "#8fa3b8 !important"},
    "& svg": {"color": "white"},
}


def _account(services: Services) -> list[Any]:
    link = f'{span(services.user)} · <a href="logout" style="color:inherit">Log out</a>'
    texts = {"token": "", "demo": span("Demo", "chip warning")}
    text = texts.get(services.site.mode, link)
    styles = {"color": "white", "white-space": "nowrap"}
    return [html_pane(text, align="center", sizing_mode=None, styles=styles)] if text else []


class Shell(Component):
    def __init__(self, services: Services) -> None:
        asked = {key: v[-1].decode(errors="replace") for key, v in pn.state.session_args.items()}
        super().__init__(workspace := Workspace(services, urlencode(asked)))
        self._pages: dict[str, Shown] = {}
        self._main = pn.Column(Messages(workspace), sizing_mode="stretch_width", margin=(4, 8))
        self._links = {
            title: small_button(title, partial(self._open, title), hint, margin=0, sx=_LINK)
            for title, (_, hint) in _PAGES.items()
        }
        look = {
            "size": "small",
            "sizing_mode": "stretch_width",
            "max_width": 380,
            "margin": (6, 10),
        }
        picker = pmui.Select(searchable=True, css_classes=["picker"], sx=_PICKER, **look)
        self._picker = Control(
            explain(picker, "The pulsar. Add your own in the Data tab."), self._pick
        )
        self._jobs = html_pane(align="center", styles={"text-align": "right", "color": "white"})
        self._connection = Connection(margin=0)
        self._address = Address(self.state, workspace.restore, lambda: workspace.is_loading)
        logo = Path(str(ASSETS / "logo.svg"))
        self.page = self.view = pmui.Page(
            title="ptanoise",
            logo=logo,
            favicon=logo,
            header=self._header(),
            sidebar_width=372,
            main=[self._main, Confirmation(workspace)],
            theme_config=MATERIAL,
            dark_theme=self.state.theme == "dark",
            sx={"& .MuiAppBar-root": {"background": "#16324f", "color": "white"}},
            busy_indicator=None,
        )
        self._theme = Control(self.page, self._choose_theme, "dark_theme")
        self.state.param.watch(self._show, list(self.state.param), precedence=1)
        workspace.param.watch(self._show, ["subject", "status", "actions_done"], precedence=1)
        self._show()
        # Not Panel's timer, which flips the page's busy flag, and so re-renders it, at every tick.
        if (document := pn.state.curdoc) is not None:
            document.add_periodic_callback(partial(self._poll, document), POLL_MILLISECONDS)

    def _header(self) -> list[Any]:
        manual = pmui.Button(
            label="Manual",
            href="manual/",
            target="_blank",
            variant="text",
            size="small",
            margin=0,
            sx=_LINK,
        )
        links = [*self._links.values(), explain(manual, "Opens in another tab.")]
        return [
            pn.Row(*links, align="center", margin=(0, 0, 0, 12), css_classes=["navigation"]),
            self._picker.widget,
            self._jobs,
            *_account(self.services),
            self._address,
            self._connection,
            SingleClicks(margin=0),
            HelpBubble(margin=0),
        ]

    def _open(self, title: str) -> None:
        page, state = self._pages.get(title), self.state
        if title == PULSAR:
            state.go_to(page.last_tab if isinstance(page, PulsarPage) else PULSAR_TABS[0])
        else:
            state.go_to(title, **{"chosen_run": state.run} if title == RUNS and state.run else {})

    def _pick(self, label: str) -> None:
        moves: dict[str, Any] = {"tab": PULSAR_TABS[0]} if self.state.tab == WELCOME else {}
        self.workspace.pick(label, **moves)

    def _choose_theme(self, is_dark: bool) -> None:
        self.state.theme = "dark" if is_dark else "default"

    def _show(self, *_: object) -> None:
        title = PULSAR if self.state.tab in PULSAR_TABS else self.state.tab
        if is_new := title not in self._pages:
            self._pages[title] = _PAGES[title][0](self.workspace)
        (page := self._pages[title]).refresh()
        for each, link in self._links.items():
            link.sx = _LINK | {"background": "#ffffff2e" if each == title else "none"}
            if each in self._pages:
                self._pages[each].view.visible = each == title
        if is_new:
            self._main.append(page.view)
        if (sidebar := page.sidebar if isinstance(page, PulsarPage) else []) != self.page.sidebar:
            self.page.sidebar = sidebar
        self._theme.show(dark_theme=self.state.theme == "dark")
        self._show_picker(title in (PULSAR, WELCOME))
        self._address.refresh()

    def _show_picker(self, is_visible: bool) -> None:
        """It shows a choice while that loads, and goes back if it cannot be loaded."""
        workspace, data = self.workspace, self.workspace.subject.data
        self._picker.widget.visible = is_visible
        if not workspace.is_loading:
            label = data.label if data else "Pick a pulsar"
            options = workspace.labels if label in workspace.labels else [label, *workspace.labels]
            self._picker.show(options=options, value=label)

    def _poll(self, document: Document) -> None:
        with set_curdoc(document):
            self.workspace.poll()
            self._show()
            self._connection.beat()
            count = self.services.running
            self._jobs.object = span(f"{plural(count, 'job')} running" if count else "")
