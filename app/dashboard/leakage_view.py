"""The Leakage tab."""

from dataclasses import dataclass, field, replace
from functools import partial

import panel as pn

from ptanoise_core.interop.tables import Table
from ptanoise_core.model.bases import NodeBasis
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.model import Model
from ptanoise_core.store.run import Run
from ptanoise_core.workflows.leakage import Leakage, ladder, ladder_readings, standard_model
from ptanoise_core.workflows.naming import distinct_names

from ..figures import leakage as figures
from ..reporting.descriptions import describe_progress
from ..reporting.findings import Finding, findings
from ..reporting.markup import box
from .controls import Choice, flow, small_button
from .plots import Figure, side_by_side
from .run_names import labelled
from .tables import TablePane
from .theme import html_pane
from .view import View
from .workspace import Workspace

_STANDARD = "The standard DMX model"
_CHARTS = ("shifts", "red-noise", "ladder", "absorbed-radio", "absorbed-sun")
_TABLES = ("shifts", "ladder", "trades", "leftovers")


@dataclass(frozen=True)
class Leaks:
    caption: str
    baselines: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    charts: dict[str, Figure | None] = field(default_factory=dict)
    tables: dict[str, Table | None] = field(default_factory=dict)


class LeakageView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        hint = "Runs this model and the standard one with DMX, unless they are stored."
        look = {"margin": (6, 4), "align": "center"}
        start = small_button("Run beside DMX", self._run_both, hint, variant="contained", **look)
        hint = "Runs this model with dt = 15, 3 and 1 days."
        self._climb = small_button(
            "Run the dt ladder", self._run_ladder, hint, variant="outlined", **look
        )
        self._baseline = Choice(self.state, "baseline", width=380)
        self._baseline.offer({_STANDARD: ""})
        self._caption = html_pane(css_classes=["caption"])
        self._findings = pn.Column(sizing_mode="stretch_width", css_classes=["findings"])
        self._shown: list[Finding] = []
        plots = self._plots = {n: self.plot(f"leak-{n}", 200) for n in _CHARTS}
        tables = self._tables = {name: TablePane(name, workspace.report) for name in _TABLES}
        tools = [self._baseline.widget, start, self._climb]
        self.controls.objects = [flow(tools, align_items="center")]
        self.results.objects = [
            self._caption,
            self._findings,
            side_by_side(plots["shifts"], plots["red-noise"]),
            tables["shifts"],
            plots["ladder"],
            tables["ladder"],
            side_by_side(plots["absorbed-radio"], plots["absorbed-sun"]),
            tables["leftovers"],
            tables["trades"],
        ]

    def _run_both(self) -> None:
        self.state.baseline = ""
        self.workspace.run_variants(
            lambda bound: [bound.model, standard_model(bound).model], opens=True
        )

    def _run_ladder(self) -> None:
        self.workspace.run_variants(lambda bound: [each.model for each in ladder(bound).values()])

    def subject(self) -> tuple:
        return self.workspace.bound, self.workspace.run, self.state.baseline

    def progress(self) -> tuple:
        return self.workspace.store_progress()

    def compute(self, subject: tuple) -> Leaks:
        (bound, run, chosen), store = subject, self.services.store
        if bound is None:
            return Leaks(box("Leakage is shown once the model suits the data.", "empty"))
        stored, standard = store.find([bound, standard_model(bound)])
        run = run or stored
        runs = store.runs_of(bound.pulsar.name)
        others = {each.id: each for each in runs if _has_draws(each)}
        others.pop(run.id if run else "", None)
        options = labelled(others.values(), distinct_names(runs))
        baseline = others.get(chosen, standard)
        if run is None or not _has_draws(run):
            text = "The first draws are on their way." if run else _INVITATION
            return Leaks(box(text, "empty"), options)
        caption = f"This run: {_state(run)}. Baseline: {_state(baseline)}."
        return self._leaks(bound, run, baseline if _has_draws(baseline) else None, caption, options)

    def _leaks(
        self, bound: BoundModel, run: Run, baseline: Run | None, caption: str, options: dict
    ) -> Leaks:
        leakage = Leakage.of(run, baseline)
        rungs = ladder_readings(self.services.store, bound, baseline)
        if not leakage.is_converged:
            caption += " Not converged: the figures are provisional, and nothing is concluded."
        shifts, absorbed = (
            figures.shift_chart(leakage.shifts),
            figures.absorbed_charts(leakage.absorbed),
        )
        charts = (shifts, figures.red_noise_chart(leakage), figures.ladder_chart(rungs), *absorbed)
        tables = (
            figures.shift_table(leakage) if leakage.is_converged else None,
            figures.ladder_table(rungs) if len(rungs) > 2 else None,
            figures.trade_table(leakage.trades),
            figures.leftover_table(leakage),
        )
        named = (dict(zip(_CHARTS, charts, strict=False)), dict(zip(_TABLES, tables, strict=True)))
        return Leaks(box(caption, "muted"), options, findings(leakage), *named)

    def draw(self, leaks: Leaks) -> None:
        self._baseline.offer({_STANDARD: "", **leaks.baselines})
        bound = self.workspace.bound
        gps = bound.model.gps if bound else ()
        self._climb.disabled = not any(isinstance(gp.basis, NodeBasis) for gp in gps)
        self._caption.object = leaks.caption
        if leaks.findings != self._shown:
            self._shown = leaks.findings
            self._findings.objects = [self._row(finding) for finding in leaks.findings]
        for name, plot in self._plots.items():
            plot.show(leaks.charts.get(name))
        for name, pane in self._tables.items():
            table = leaks.tables.get(name)
            pane.fill(table if table and table.rows else None)

    def _row(self, finding: Finding) -> pn.Row:
        tone = "warning" if finding.is_alert else "neutral"
        row = pn.Row(html_pane(box(finding.text, f"message {tone}")), sizing_mode="stretch_width")
        if finding.next is not None:
            start, hint = partial(self._try, finding.next), "Runs that model, and shows it here."
            row.append(
                small_button(finding.action, start, hint, variant="outlined", align="center")
            )
        return row

    def _try(self, model: Model) -> None:
        self.workspace.run_variants(lambda bound: [model], opens=True)


_INVITATION = "Press “Run beside DMX” to see where the noise goes when this model replaces DMX."


def _state(run: Run | None) -> str:
    """Without ln Z, which does not compare between DMX and other models."""
    return describe_progress(replace(run.status(), evidence=None)) if run else "not run yet"


def _has_draws(run: Run | None) -> bool:
    return run is not None and run.status().rounds > 0
