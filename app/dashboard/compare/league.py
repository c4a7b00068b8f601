"""The league table and its chart."""

import math
from dataclasses import dataclass

import panel as pn

from ptanoise_core.interop.tables import Table
from ptanoise_core.workflows.league import Entry, League

from ...figures.league import league_figure
from ...reporting.descriptions import describe_progress, jeffreys, minus
from ...reporting.markup import box, span, table
from ..controls import small_button
from ..plots import Figure
from ..state import PULSAR_TABS
from ..tables import RowPicker
from ..theme import html_pane
from ..workspace import Workspace
from .grid import GridLauncher
from .ranked import RankedView

_HEADINGS = ("Run", "Model", "log₁₀ B", "Evidence against", "Probability", "State")


@dataclass(frozen=True)
class Ranking:
    rows: list[list[str]]
    figure: Figure | None
    notes: list[str]
    excluded: str


class LeagueView(RankedView):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._ranking = Ranking([], None, [], "")
        self._grid, self._chart = GridLauncher(workspace), self.plot("league")
        self._table = RowPicker(
            "league", workspace.report, lambda run: self.state.param.update(chosen_run=run)
        )
        self._notes = html_pane(margin=(0, 10))
        opener = small_button(
            "Open", self._open, "Shows the selected run.", variant="contained", margin=(6, 10)
        )
        self._ranked = pn.Column(
            self._chart, self._table, self._notes, opener, sizing_mode="stretch_width"
        )
        self._empty, self._excluded = html_pane(), html_pane(margin=(10, 10))
        self.controls.objects = [self._grid]
        self.results.objects = [self._empty, self._ranked, self._excluded]

    def refresh(self) -> None:
        self._grid.refresh()
        self._table.select(self._selected())
        super().refresh()

    def summarise(self, league: League, names: dict[str, str], subject: tuple) -> Ranking:
        rows, last = [_row(entry, names) for entry in league.entries], self._ranking
        figure = last.figure if rows == last.rows else league_figure(league.entries, names)
        return Ranking(rows, figure, league.notes(), _excluded(league, names))

    def draw(self, ranking: Ranking) -> None:
        self._ranking, self._ranked.visible = ranking, bool(ranking.rows)
        invitation = box("Every model that you run on these data is ranked here.", "empty")
        self._empty.object = "" if ranking.rows else invitation
        self._table.fill(Table(_HEADINGS, ranking.rows))
        self._table.select(self._selected())
        self._chart.show(ranking.figure)
        self._notes.object = box(" ".join(ranking.notes), "muted")
        self._excluded.object = ranking.excluded

    def _selected(self) -> str:
        ids = [row[0] for row in self._ranking.rows]
        return self.state.chosen_run if self.state.chosen_run in ids else next(iter(ids), "")

    def _open(self) -> None:
        if run := self._selected():
            self.workspace.open_run(run, PULSAR_TABS[0])


def _row(entry: Entry, names: dict[str, str]) -> list[str]:
    factor, start = entry.factor, [entry.run.id, names[entry.run.id]]
    if factor is None or entry.probability is None:
        provisional = minus(f"so far {factor.value / math.log(10):.1f}") if factor else ""
        return [*start, provisional, "", "", describe_progress(entry.status)]
    verdict = [str(factor), jeffreys(factor.value)] if factor.value else ["0", "the leader"]
    return [*start, *verdict, f"{entry.probability:.3f}", "converged"]


def _excluded(league: League, names: dict[str, str]) -> str:
    reasons: dict[str, list[str]] = {}
    for run, reason in league.excluded:
        reasons.setdefault(reason, []).append(f"{names[run.id]} ({run.id})")
    listed = [
        ("; ".join(runs[:3]) + (f"; and {len(runs) - 3} more" if len(runs) > 3 else ""), why)
        for why, runs in reasons.items()
    ]
    heading = span("Not ranked with the model in the builder", "heading")
    return heading + table(("Runs", "Why"), listed, "words") if listed else ""
