"""Exporting a run, sharing it, and checking it with enterprise."""

from collections.abc import Callable
from pathlib import Path

import param

from ptanoise_core.data.partim.par import Par
from ptanoise_core.errors import decode_text, naming
from ptanoise_core.interop.export import export_archive, missing_enterprise
from ptanoise_core.interop.par_lines import check_timing_model
from ptanoise_core.store.archives import zipped
from ptanoise_core.store.run import Run
from ptanoise_core.workflows.enterprise_check import Check, check_with_enterprise
from ptanoise_core.workflows.exports import EXPORTS, Export, run_as_par

from ...reporting.descriptions import describe_check
from ...reporting.markup import span
from ..background import Latest
from ..controls import Choice, flow, small_button
from ..downloader import Downloader
from ..theme import html_pane
from ..uploader import upload_button
from ..workspace import Component, Workspace

_SCRIPT = Export("Script for enterprise", "enterprise.zip", lambda run: export_archive(run.bound))
_EXPORTS = {each.title: each for each in (*EXPORTS.values(), _SCRIPT)}


class Exporting(Component):
    """The run is opened anew for each action, since its owner may have stopped sharing it."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._run_id, look = "", {"variant": "outlined", "margin": 4}
        self._checking = Latest(lambda error: self._say(workspace.worded(str(error))))
        hint = "Compares both likelihoods at 20 posterior draws."
        self._check = small_button("Check with enterprise", self._start, hint, **look)
        self._kind = Choice(self.state, "export", width=290, margin=(6, 4, 6, 10))
        self._kind.offer(list(_EXPORTS))
        download = Downloader({"Download": self._export}, workspace.report, "The chosen export.")
        report = Downloader({"Report": self._report}, workspace.report, "One offline HTML file.")
        self._par: str | None = None
        hint = "For a par export of data that hold no par file: the one that gave the residuals."
        self._load_par = upload_button("Par file…", ".par", self._take_par, workspace.report, hint)
        shares = self.services.site.shares
        self._share = small_button(
            "Share by link",
            lambda: self._change_sharing(shares.share),
            "Any user of this server who has the link can then read and copy the run and its data.",
            **look,
        )
        self._withdraw = small_button(
            "Stop sharing",
            lambda: self._change_sharing(shares.withdraw),
            "Its link stops working, on pages that are open too.",
            **look,
        )
        self._link = html_pane(margin=(0, 10), css_classes=["share-link"])
        self._result = html_pane(margin=(0, 10))
        tools = [self._kind.widget, self._load_par, download, report, self._check]
        tools += [self._share, self._withdraw]
        self.view.objects = [flow(tools, align_items="center"), self._link, self._result]

    def follow(self, run: Run | None) -> None:
        self.view.visible = run is not None
        if run is None:
            return
        if run.id != self._run_id:
            self._run_id, self._par = run.id, None
            self._checking.cancel()
            self._say(missing_enterprise() or "")
        self._offer_par()
        is_shareable = self.services.site.mode != "token" and not run.is_read_only
        secret = self.services.site.shares.secret_of(run) if is_shareable else None
        self._share.visible, self._withdraw.visible = is_shareable and not secret, bool(secret)
        link = f'<a href="?share={secret}" style="color:#3b8fc4">Its read-only link</a>'
        hint = span("Copy it from the link’s menu.", "muted")
        self._link.object = f"{link} {hint}" if secret else ""

    @param.depends("state.export", watch=True)
    def _offer_par(self) -> None:
        is_par = bool(_EXPORTS[self._kind.value].dialect)
        self._load_par.visible = is_par and not self.services.is_demo

    def _take_par(self, content: bytes, name: str) -> None:
        text = decode_text(content, name)
        with naming(Path(name)):
            check_timing_model(Par(text), self._opened().record["pulsar"])
        self._par = text
        self._say(f"Par exports of this run will have the timing model of {name}.")

    def _opened(self) -> Run:
        return self.services.store.open(self._run_id)

    def _change_sharing(self, change: Callable[[Run], object]) -> None:
        run_id = self._run_id
        self.workspace.in_background(lambda: change(self.services.store.open(run_id)))

    def _say(self, text: str, is_busy: bool = False) -> None:
        self._result.object = span(text, "muted")
        self._check.disabled = is_busy or bool(missing_enterprise())

    def _start(self) -> None:
        def check() -> Check:
            return check_with_enterprise(self._opened(), self.services.workers())

        self._say("Evaluating both likelihoods at posterior draws…", is_busy=True)
        self._checking.submit(check, lambda found: self._say(describe_check(found)))

    def _report(self) -> tuple[str, str]:
        from ...reporting.report import report

        run = self._opened()
        return f"{run.record['pulsar']}-report.html", report([run])

    def _export(self) -> tuple[str, bytes]:
        run, export = self._opened(), _EXPORTS[self._kind.value]
        name = f"{run.record['pulsar']}-{export.suffix}"
        if export.dialect:
            return name, run_as_par(run, export.dialect, self._par).text.encode()
        content = export.write(run)
        return name, zipped(content) if isinstance(content, dict) else content
