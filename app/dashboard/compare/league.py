"""The league table and its chart."""

import math
from collections.abc import Callable

import panel as pn

from ptanoise_core.workflows.league import Entry, League

from ...figures.league import league_figure
from ...reporting.descriptions import describe_progress, jeffreys
from ...reporting.markup import box, span, table
from ..fields import small_button
from ..help import explain
from ..plots import Plot
from ..row_picker import RowPicker
from ..theme import html_pane
from ..workspace import Workspace
from .grid import GridLauncher
from .ranked import RankedView


class LeagueView(RankedView):
    def __init__(self, workspace: Workspace, show_results: Callable[[], None]) -> None:
        super().__init__(workspace)
        self._show_results = show_results
        self._rows: list[list[str]] = []
        self._chart = Plot("league", workspace.report)
        headings = ["Run", "Model", "log₁₀ B", "Evidence against", "Probability", "State"]
        self._table = RowPicker(headings=headings, sizing_mode="stretch_width", margin=(4, 10))
        explain(self._table, "Click a row, or press Enter on it, to select its run.")
        self._notes = html_pane(margin=(0, 10))
        self._ranked = pn.Column(
            self._chart,
            self._table,
            self._notes,
            small_button(
                "Open", self._open, "Shows the selected run.", variant="contained", margin=(6, 10)
            ),
            sizing_mode="stretch_width",
        )
        self._empty, self._excluded = html_pane(), html_pane(margin=(10, 10))
        self.layout.objects = [GridLauncher(workspace), self._empty, self._ranked, self._excluded]

    def summarise(self, league: League) -> tuple[League, list[str]]:
        return league, league.notes()

    def draw(self, result: tuple[League, list[str]]) -> None:
        league, notes = result
        self._notes.object = box(" ".join(notes), "muted")
        rows = [_row(entry) for entry in league.entries]
        self._ranked.visible = bool(rows)
        self._empty.object = (
            "" if rows else box("Every model that you run on these data is ranked here.", "empty")
        )
        if rows != self._rows:
            self._rows, ids = rows, [row[0] for row in rows]
            selected = self._table.selected if self._table.selected in ids else next(iter(ids), "")
            self._table.param.update(rows=rows, selected=selected)
            self._chart.show(league_figure(league.entries, {row[0]: row[1] for row in rows}))
        reasons: dict[str, list[str]] = {}
        for run, reason in league.excluded:
            reasons.setdefault(reason, []).append(f"{run.record['title']} ({run.id})")
        listed = []
        for why, runs in reasons.items():
            more = f"; and {len(runs) - 3} more" if len(runs) > 3 else ""
            listed.append(("; ".join(runs[:3]) + more, why))
        heading = span("Not ranked with the model in the builder", "heading")
        self._excluded.object = heading + table(("Runs", "Why"), listed, "words") if listed else ""

    def _open(self) -> None:
        self.workspace.open_run(self._table.selected)
        self._show_results()


def _row(entry: Entry) -> list[str]:
    factor, start = entry.factor, [entry.run.id, entry.run.record["title"]]
    if factor is None or entry.probability is None:
        provisional = (
            f"so far {factor.value / math.log(10):.1f}".replace("-", "−") if factor else ""
        )
        return [*start, provisional, "", "", describe_progress(entry.status)]
    verdict = [str(factor), jeffreys(factor.value)] if factor.value else ["0", "the leader"]
    return [*start, *verdict, f"{entry.probability:.3f}", "converged"]
