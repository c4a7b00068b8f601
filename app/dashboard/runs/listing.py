"""The list of runs, with its search and filters."""

from dataclasses import dataclass

from ptanoise_core.interop.tables import Table
from ptanoise_core.store.run import Run
from ptanoise_core.store.sampled import Sampled
from ptanoise_core.workflows.naming import distinct_names

from ...reporting.descriptions import list_entry, plural
from ...reporting.markup import box, span
from ..controls import Choice, flow, text_box
from ..tables import RowPicker
from ..theme import html_pane
from ..view import View
from ..workspace import Workspace
from .chosen import ChosenRun

_HEADINGS = ("Run", "Pulsar", "Name", "State", "Progress")
_MOST_ROWS = 500


@dataclass(frozen=True)
class Row:
    """`words` are what the search looks through."""

    run: Sampled
    pulsar: str
    name: str
    state: str
    progress: str
    words: str

    @property
    def cells(self) -> list[str]:
        return [self.run.id, self.pulsar, self.name, self.state, self.progress]


class RunsView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._rows: list[Row] | None = None
        self._shown: tuple = ()
        self._pulsar = Choice(self.state, "only_pulsar", width=200, margin=(8, 4))
        self._state = Choice(self.state, "only_state", width=160, margin=(8, 4))
        self._count, self._empty = html_pane(margin=(16, 10), sizing_mode=None), html_pane()
        self._table = RowPicker(
            "runs", workspace.report, lambda run: self.state.param.update(chosen_run=run)
        )
        self._chosen = ChosenRun(workspace)
        search = text_box(self.state, "search", 280)
        search.margin = (8, 4, 8, 10)
        self.controls.objects = [
            flow([search, self._pulsar.widget, self._state.widget, self._count])
        ]
        self.results.objects = [self._empty, self._table, self._chosen]

    def subject(self) -> tuple:
        return ()

    def progress(self) -> tuple:
        return self.workspace.store_revision()

    def compute(self, subject: tuple) -> list[Row]:
        runs, rows = self.services.store.sampled(), []
        names = distinct_names(run for run in runs if isinstance(run, Run))
        for run in runs:
            entry = list_entry(run)
            name = names.get(run.id) or entry["name"] or entry["model"]
            state = entry["state"].replace("unconverged", "not converged")
            words = f"{run.id} {entry['pulsar']} {name} {entry['model']}"
            progress = self.workspace.worded(entry["detail"])
            rows.append(Row(run, entry["pulsar"], name, state, progress, _searchable(words)))
        return rows

    def draw(self, rows: list[Row]) -> None:
        self._rows, state = rows, self.state
        for choice, found in (
            (self._pulsar, {state.only_pulsar, *(row.pulsar for row in rows)}),
            (self._state, {state.only_state, *(row.state for row in rows)}),
        ):
            choice.offer({"All": ""} | {f"{each} ": each for each in sorted(found) if each})
        self._shown = ()
        self._filter()

    def refresh(self) -> None:
        super().refresh()
        self._filter()

    def _filter(self) -> None:
        state = self.state
        selected = state.chosen_run or state.run
        asked = (state.search, state.only_pulsar, state.only_state, selected)
        if self._rows is None or asked == self._shown:
            return
        self._shown, words = asked, _searchable(state.search).split()
        rows = [
            row
            for row in self._rows
            if state.only_pulsar in ("", row.pulsar)
            and state.only_state in ("", row.state)
            and all(word in row.words for word in words)
        ]
        listed = f", the newest {_MOST_ROWS} listed" if len(rows) > _MOST_ROWS else ""
        self._count.object = span(
            f"{len(rows)} of {plural(len(self._rows), 'run')}{listed}", "muted"
        )
        lack = "No run matches." if self._rows else "No runs yet. Press Run on a pulsar's page."
        self._empty.object = "" if rows else box(lack, "empty")
        self._table.fill(
            Table(_HEADINGS, [row.cells for row in rows[:_MOST_ROWS]]) if rows else None
        )
        chosen = next((row for row in rows if row.run.id == selected), None)
        self._table.select(chosen.run.id if chosen else "")
        self._chosen.follow(chosen.run if chosen else None, chosen.name if chosen else "")


def _searchable(text: str) -> str:
    return text.replace("−", "-").casefold()
