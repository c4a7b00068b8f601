"""Checking a run with enterprise, and exporting it."""

import io

import panel as pn
from panel.viewable import Viewer

from ptanoise_core.interop.export import export_archive, missing_enterprise
from ptanoise_core.jobs.checks import Check, check_with_enterprise

from ..wording import describe_check
from .background import Latest
from .fields import download_button, small_button
from .theme import html_pane, span
from .workspace import Workspace


class EnterpriseActions(Viewer):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._services, self._run_id = workspace.services, ""
        self._checking = Latest(lambda error: self._say(str(error)))
        self._check = small_button(
            "Check with enterprise", self._start, variant="outlined", margin=(4, 4, 4, 10)
        )
        export = download_button("Export for enterprise", "enterprise-export.zip", self._export)
        self._result = html_pane(margin=(10, 10))
        self._view = pn.Row(self._check, export, self._result, sizing_mode="stretch_width")

    def __panel__(self) -> pn.Row:
        return self._view

    def follow(self, run_id: str) -> None:
        self._view.visible = bool(run_id)
        if run_id != self._run_id:
            self._run_id = run_id
            self._checking.cancel()
            self._say(missing_enterprise() or "")

    def _say(self, text: str, is_busy: bool = False) -> None:
        self._result.object = span(text, "muted")
        self._check.disabled = is_busy or bool(missing_enterprise())

    def _start(self) -> None:
        services, run_id = self._services, self._run_id

        def check() -> Check:
            return check_with_enterprise(services.store.open(run_id), services.coordinator.client)

        self._say("Evaluating both likelihoods at posterior draws…", is_busy=True)
        self._checking.submit(check, lambda found: self._say(describe_check(found)))

    def _export(self) -> io.BytesIO:
        return io.BytesIO(export_archive(self._services.store.open(self._run_id).bound))
