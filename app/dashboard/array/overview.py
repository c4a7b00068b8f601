"""The array's pulsars, each with its chosen run."""

from dataclasses import dataclass

import panel as pn
import panel_material_ui as pmui

from ptanoise_core.interop.tables import Table
from ptanoise_core.store.archives import zipped
from ptanoise_core.workflows.array import enterprise_files
from ptanoise_core.workflows.naming import distinct_names

from ...figures.array import describe_red_noise, red_noise, red_shift_chart, sky_chart
from ...reporting.markup import span
from ..controls import Control, flow, menu_button, small_button
from ..downloader import Downloader
from ..help import explain
from ..plots import Figure, side_by_side
from ..run_names import labelled
from ..state import PULSAR_TABS
from ..tables import RowPicker
from ..theme import html_pane
from .launching import Batch, batches
from .roster import CHOSEN, LEFT_OUT, Lineup, Roster, RosterEntry, RosterView

_BY_RULE = "As the rule chooses"
_HEADINGS = ["Pulsar", "Data", "Chosen run", "State", "log₁₀ A", "γ", "Baseline's log₁₀ A", "γ"]


@dataclass(frozen=True)
class ArrayOverview:
    lineup: Lineup
    names: dict[str, str]
    rows: list[list[str]]
    charts: tuple[Figure | None, Figure | None]


class OverviewView(RosterView):
    def __init__(self, roster: Roster) -> None:
        super().__init__(roster)
        report = self.workspace.report
        self._shown: ArrayOverview | None = None
        self._batches: dict[str, Batch] = {}
        hint = "On every pulsar here. Stored runs are reused."
        self._menu = menu_button("Run on all", [], self._launch, hint)
        hint = "Data, models, one noise dictionary and a script that searches them."
        export = Downloader({"Export for enterprise": self._export}, report, hint)
        self._caption = html_pane(margin=(10, 10), css_classes=["caption"])
        self._table = RowPicker("array", report, lambda name: self.state.param.update(member=name))
        pick = pmui.Select(label="Its run", size="small", width=430, margin=(8, 10))
        self._pick = Control(explain(pick, "Overrides the rule for this pulsar."), self._override)
        opener = small_button(
            "Open", self._open, "Shows its chosen run.", variant="contained", margin=4
        )
        self._chosen = flow([pick, opener], align_items="center", visible=False)
        self._plots = [self.plot(name, 200) for name in ("sky", "red-shifts")]
        self.results.objects = [
            pn.Row(self._menu, export, self._caption, sizing_mode="stretch_width", margin=(0, 6)),
            side_by_side(*self._plots),
            self._table,
            self._chosen,
        ]

    def refresh(self) -> None:
        self._batches = batches(self.workspace)
        self._menu.items = [{"label": title} for title in self._batches]
        self._show_member()
        super().refresh()

    def compute(self, subject: tuple) -> ArrayOverview:
        lineup, rows, reds = self.roster.lineup(subject), [], {}
        names = distinct_names(run for member in lineup.members for run in member.others)
        for member in lineup.members:
            run, name = member.run, member.outline.name
            state = "left out" if member.is_left_out else run.status().state if run else "no run"
            reds[name] = (red_noise(member.baseline), red_noise(run))
            cells = (*describe_red_noise(reds[name][1]), *describe_red_noise(reds[name][0]))
            rows.append([name, member.label, names[run.id] if run else "", state, *cells])
        sky = sky_chart([member.outline for member in lineup.members], [row[3] for row in rows])
        return ArrayOverview(lineup, names, rows, (sky if rows else None, red_shift_chart(reds)))

    def draw(self, overview: ArrayOverview) -> None:
        self._shown, lineup = overview, overview.lineup
        self.roster.offer(lineup.titles)
        empty = "No pulsar has a run yet. Choose a folder of pulsars above, and run on all."
        self._caption.object = span(lineup.caption() if lineup.members else empty, "muted")
        self._table.fill(Table(_HEADINGS, overview.rows) if overview.rows else None)
        for plot, chart in zip(self._plots, overview.charts, strict=True):
            plot.show(chart)
        self._show_member()

    def _member(self) -> RosterEntry | None:
        members = self._shown.lineup.members if self._shown else []
        return next((each for each in members if each.outline.name == self.state.member), None)

    def _show_member(self) -> None:
        self._chosen.visible = (member := self._member()) is not None
        self._table.select(self.state.member)
        if member is not None and self._shown is not None:
            pick = self.state.picks.get(self.state.member, _BY_RULE)
            options = {_BY_RULE: _BY_RULE, LEFT_OUT: LEFT_OUT} | labelled(
                member.others, self._shown.names
            )
            gone = {} if pick in options.values() else {f"{pick}, which is gone": pick}
            self._pick.show(options=options | gone, value=pick)

    def _override(self, pick: str) -> None:
        picks = {**self.state.picks, self.state.member: pick}
        self.state.picks = {name: each for name, each in picks.items() if each != _BY_RULE}

    def _open(self) -> None:
        if (member := self._member()) and member.run:
            self.workspace.open_run(member.run.id, PULSAR_TABS[0])

    def _export(self) -> tuple[str, bytes]:
        runs = self.roster.lineup(self.roster.subject()).sets()[CHOSEN]
        return "array.zip", zipped(enterprise_files(runs))

    def _launch(self, title: str) -> None:
        batch = self._batches[title]

        def start(lineup: Lineup, ess: int, seed: int | None) -> str:
            changed: dict[str, list[str]] = {}
            for member in lineup.taking_part:
                changed.setdefault(batch.start(member, ess, seed), []).append(member.outline.name)
            return " ".join(
                f"{', '.join(names)}: {note}" for note, names in changed.items() if note
            )

        self.launch("Starting the runs", start, batch.rule)
