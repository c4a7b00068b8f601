"""The league table and its chart."""

import math
from collections.abc import Callable

import panel as pn

from ptanoise_core.model.priors import Uniform
from ptanoise_core.workflows.league import Entry, League

from ...figures.palette import COLOURS, FAINT
from ...figures.sheet import Cell, Sheet, share
from ...reporting.descriptions import JEFFREYS, describe_progress, jeffreys
from ...reporting.markup import box, span, table
from ..fields import small_button
from ..grid_plots import SheetPlot
from ..help import explain
from ..row_picker import RowPicker
from ..theme import html_pane
from ..workspace import Workspace
from .grid import GridLauncher
from .ranked import RankedView

_SHADES = ("#7a90a800", "#7a90a814", "#7a90a828", "#7a90a840", "#7a90a858")
_CHARTED, _ROW = 30, 24


class LeagueView(RankedView):
    def __init__(self, workspace: Workspace, show_results: Callable[[], None]) -> None:
        super().__init__(workspace)
        self._show_results = show_results
        self._rows: list[list[str]] = []
        self._chart = SheetPlot("league", workspace.report)
        headings = ["Run", "Model", "log₁₀ B", "Evidence against", "Probability", "State"]
        self._table = RowPicker(headings=headings, sizing_mode="stretch_width", margin=(4, 10))
        explain(self._table, "Click a row, or press Enter on it, to select its run.")
        self._notes = html_pane(margin=(0, 10))
        self._ranked = pn.Column(
            self._chart.pane,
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
            self._chart.show(_chart([entry for entry in league.entries if entry.factor][:_CHARTED]))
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


def _chart(entries: list[Entry]) -> Sheet:
    count = max(len(entries), 1)
    values = [entry.factor.value / math.log(10) for entry in entries if entry.factor]
    shown = Uniform(max(-4.0, min([-2.6, *values]) - 0.2), max([0.25, *values]) + 0.1)
    sheet = Sheet(count * _ROW + 66)
    cell, reached = Cell(sheet, 0.46, 0.53, 24, count * _ROW), 0.0
    for (reach, grade), shade in zip(JEFFREYS, _SHADES, strict=True):
        left, right = share(shown, max(-reach, shown.low)), share(shown, -reached)
        cell.rectangle((left, right), (0, 1), shade)
        sheet.add("x ticks", cell.x((left + right) / 2), 8, grade)
        reached = reach
    for number, (entry, value) in enumerate(zip(entries, values, strict=True)):
        assert entry.factor is not None
        y, error = 1 - (number + 0.5) / count, entry.factor.error / math.log(10)
        colour = COLOURS["dm"] if entry.status.converged else COLOURS["white"]
        title = entry.run.record["title"]
        title = title if len(title) < 76 else f"{title[:74]}…"
        if not entry.status.converged:
            title += " (not converged)"
        sheet.add("row names", cell.left - 0.008, cell.y(y), title)
        if value < shown.low:
            sheet.add("headings", cell.x(0.005), cell.y(y) + 7, f"← {value:.1f}".replace("-", "−"))
            continue
        x = share(shown, value)
        cell.line(
            [max(share(shown, value - error), 0), min(share(shown, value + error), 1)],
            [y, y],
            colour,
            2,
        )
        cell.line([x, x], [y - 0.25 / count, y + 0.25 / count], colour, 4)
    cell.line([share(shown, 0)] * 2, [0, 1], FAINT, dash="dotted")
    cell.x_ticks(shown, 7)
    sheet.add("x names", cell.x(0.5), cell.y(0) + 20, "log₁₀ B against the leader")
    return sheet
