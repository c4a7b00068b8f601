"""Exporting a run, and checking it with enterprise."""

import panel as pn
import panel_material_ui as pmui
from panel.viewable import Viewer

from ptanoise_core.interop.export import export_archive, missing_enterprise
from ptanoise_core.store.archives import zipped
from ptanoise_core.store.run import Run
from ptanoise_core.workflows.enterprise_check import Check, check_with_enterprise
from ptanoise_core.workflows.exports import EXPORTS, Export

from ..reporting.descriptions import describe_check
from ..reporting.markup import span
from .background import Latest
from .downloader import Downloader
from .fields import flow, small_button
from .help import explain
from .theme import html_pane
from .workspace import Workspace

_SCRIPT = Export("Script for enterprise", "enterprise.zip", lambda run: export_archive(run.bound))
_EXPORTS = {each.title: each for each in (*EXPORTS.values(), _SCRIPT)}


class RunActions(Viewer):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._services, self._run_id = workspace.services, ""
        self._checking = Latest(lambda error: self._say(str(error)))
        self._check = small_button(
            "Check with enterprise",
            self._start,
            "Compares both likelihoods at 20 posterior draws.",
            variant="outlined",
            margin=4,
        )
        self._kind = pmui.Select(
            label="Export", options=list(_EXPORTS), size="small", width=290, margin=(6, 4, 6, 10)
        )
        explain(self._kind, "Results are exported only from converged runs.")
        download = Downloader({"Download": self._export}, workspace.report, "The chosen export.")
        report = Downloader({"Report": self._report}, workspace.report, "One offline HTML file.")
        hint = "Any user of this server who has the link can then read the run and its data."
        self._share = small_button(
            "Share by link", self._toggle_share, hint, variant="outlined", margin=4
        )
        self._link = html_pane(margin=(0, 10), css_classes=["share-link"])
        self._result = html_pane(margin=(0, 10))
        self._view = pn.Column(
            flow([self._kind, download, report, self._check, self._share], align_items="center"),
            self._link,
            self._result,
            sizing_mode="stretch_width",
        )

    def __panel__(self) -> pn.Column:
        return self._view

    def follow(self, run_id: str) -> None:
        self._view.visible = bool(run_id)
        if run_id != self._run_id:
            self._run_id = run_id
            self._checking.cancel()
            self._show_link()
            self._say(missing_enterprise() or "")

    def _shareable(self) -> Run | None:
        services = self._services
        if services.site.mode == "token" or self._run_id not in services.store.ids():
            return None
        return None if (run := services.store.open(self._run_id)).is_read_only else run

    def _toggle_share(self) -> None:
        if (run := self._shareable()) is not None:
            shares = self._services.site.shares
            shares.withdraw(run) if shares.secret_of(run) else shares.share(run)
        self._show_link()

    def _show_link(self) -> None:
        run = self._shareable()
        secret = run and self._services.site.shares.secret_of(run)
        self._share.param.update(
            visible=bool(run), label="Stop sharing" if secret else "Share by link"
        )
        link = f'<a href="?share={secret}" style="color:#3b8fc4">Its read-only link</a>'
        hint = span("Copy it from the link’s menu.", "muted")
        self._link.object = f"{link} {hint}" if secret else ""

    def _say(self, text: str, is_busy: bool = False) -> None:
        self._result.object = span(text, "muted")
        self._check.disabled = is_busy or bool(missing_enterprise())

    def _start(self) -> None:
        services, run_id = self._services, self._run_id

        def check() -> Check:
            return check_with_enterprise(services.store.open(run_id), services.workers())

        self._say("Evaluating both likelihoods at posterior draws…", is_busy=True)
        self._checking.submit(check, lambda found: self._say(describe_check(found)))

    def _report(self) -> tuple[str, str]:
        from ..reporting.report import report

        run = self._services.store.open(self._run_id)
        return f"{run.record['pulsar']}-report.html", report([run])

    def _export(self) -> tuple[str, bytes]:
        run, export = self._services.store.open(self._run_id), _EXPORTS[self._kind.value]
        content = export.write(run)
        name = f"{run.record['pulsar']}-{export.suffix}"
        return name, zipped(content) if isinstance(content, dict) else content
