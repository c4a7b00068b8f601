"""The array's pulsars, each with its chosen run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import panel as pn
import panel_material_ui as pmui

from ptanoise_core.interop.tables import Table
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.store.archives import zipped
from ptanoise_core.workflows.array import NEWEST, SELECTED, enterprise_files
from ptanoise_core.workflows.leakage import standard_model
from ptanoise_core.workflows.protocols import launch_selection, obtain_selection

from ...figures.array import describe_red_noise, red_noise, red_shift_chart, sky_chart
from ...presets import model_for
from ...reporting.markup import span
from ..downloader import Downloader
from ..fields import flow, menu_button, small_button
from ..help import explain
from ..plots import Figure, Plot, side_by_side
from ..row_picker import RowPicker
from ..tables import table_downloader
from ..theme import html_pane
from .roster import CHOSEN, LEFT_OUT, Lineup, Roster, RosterEntry, RosterView

_BY_RULE = "As the rule chooses"
_HEADINGS = ["Pulsar", "Chosen run", "State", "log₁₀ A", "γ", "Baseline's log₁₀ A", "γ"]
_BUILDER, _STANDARD = "The builder's model", "The standard DMX model"
_PROTOCOLS = {"NANOGrav's selection, quick": "nanograv", "EPTA's selection, quick": "epta"}


@dataclass(frozen=True)
class ArrayOverview:
    lineup: Lineup
    rows: list[list[str]]
    charts: tuple[Figure | None, Figure | None]


class OverviewView(RosterView):
    def __init__(self, roster: Roster, show_results: Callable[[], None]) -> None:
        super().__init__(roster)
        report, self._show_results = self.workspace.report, show_results
        self._members: dict[str, RosterEntry] = {}
        hint = "On every pulsar here. Stored runs are reused."
        launch = menu_button("Run on all", [_BUILDER, _STANDARD, *_PROTOCOLS], self._launch, hint)
        hint = "Data, models, one noise dictionary and a script that searches them."
        export = Downloader({"Export for enterprise": self._export}, report, hint)
        self._caption = html_pane(margin=(10, 10), css_classes=["caption"])
        self._table = RowPicker(headings=_HEADINGS, sizing_mode="stretch_width", margin=(4, 10))
        explain(self._table, "Select a pulsar to choose its run.").param.watch(
            self._offer, "selected"
        )
        self._pick = pmui.Select(label="Its run", size="small", width=430, margin=(8, 10))
        explain(self._pick, "Overrides the rule for this pulsar.").param.watch(
            self._picked, "value"
        )
        opener = small_button(
            "Open", self._open, "Shows its chosen run.", variant="contained", margin=4
        )
        download = table_downloader("array", lambda: Table(_HEADINGS, self._table.rows), report)
        self._chosen = flow([self._pick, opener, download], align_items="center")
        self._plots = [Plot(name, report, 200) for name in ("sky", "red-shifts")]
        self.layout.objects = [
            pn.Row(launch, export, self._caption, sizing_mode="stretch_width", margin=(0, 6)),
            side_by_side(*self._plots),
            self._table,
            self._chosen,
        ]

    def compute(self, subject: tuple) -> ArrayOverview:
        lineup, rows, reds = self.roster.lineup(subject), [], {}
        for member in lineup.members:
            run, name = member.run, member.outline.name
            state = "left out" if member.is_left_out else run.status().state if run else "no run"
            reds[name] = (red_noise(member.baseline), red_noise(run))
            cells = (*describe_red_noise(reds[name][1]), *describe_red_noise(reds[name][0]))
            rows.append([name, run.record["title"] if run else "", state, *cells])
        sky = sky_chart([member.outline for member in lineup.members], [row[2] for row in rows])
        return ArrayOverview(lineup, rows, (sky if rows else None, red_shift_chart(reds)))

    def draw(self, overview: ArrayOverview) -> None:
        lineup = overview.lineup
        self.roster.offer(lineup.titles)
        self._members = {member.outline.name: member for member in lineup.members}
        empty = "No pulsar has a run yet. Choose a folder of pulsars above, and run on all."
        self._caption.object = span(lineup.caption() if lineup.members else empty, "muted")
        selected = self._table.selected if self._table.selected in self._members else ""
        self._table.param.update(rows=overview.rows, selected=selected, visible=bool(overview.rows))
        for plot, chart in zip(self._plots, overview.charts, strict=True):
            plot.show(chart)
        self._offer()

    def _offer(self, *_: object) -> None:
        member = self._members.get(self._table.selected)
        self._chosen.visible = bool(self._members)
        runs = (
            {f"{run.record['title']} ({run.id})": run.id for run in member.others} if member else {}
        )
        options = {_BY_RULE: _BY_RULE, LEFT_OUT: LEFT_OUT, **runs}
        value = self.roster.picked.get(self._table.selected, _BY_RULE)
        value = value if value in options.values() else _BY_RULE
        self._pick.param.update(options=options, value=value, disabled=member is None)

    def _picked(self, event: Any) -> None:
        if event.new == _BY_RULE:
            self.roster.picked.pop(self._table.selected, None)
        else:
            self.roster.picked[self._table.selected] = event.new

    def _open(self) -> None:
        if (member := self._members.get(self._table.selected)) and member.run:
            self.workspace.open_run(member.run.id)
            self._show_results()

    def _export(self) -> tuple[str, bytes]:
        runs = self.roster.lineup(self.roster.subject()).sets()[CHOSEN]
        return "array.zip", zipped(enterprise_files(runs))

    def _launch(self, choice: str) -> None:
        workspace, services = self.workspace, self.workspace.services
        store, coordinator, ess, seed = (
            services.store,
            services.coordinator,
            workspace.ess,
            workspace.seed,
        )

        changed: dict[str, list[str]] = {}

        def launch(lineup: Lineup) -> None:
            for pulsar in (member.load() for member in lineup.taking_part):
                if choice in _PROTOCOLS:
                    selection = obtain_selection(store, pulsar, _PROTOCOLS[choice], True, seed)
                    if selection.status().state not in ("running", "converged"):
                        launch_selection(selection, store, coordinator)
                else:
                    carried = model_for(pulsar, workspace.valid_bound())
                    changed.setdefault(carried.note, []).append(pulsar.name)
                    bound = BoundModel(pulsar, carried.model)
                    chosen = bound if choice == _BUILDER else standard_model(bound)
                    coordinator.ensure(store, [chosen], ess, seed)

        label = workspace.bound.model.label if workspace.bound else ""
        rule = {_BUILDER: label or NEWEST, _STANDARD: self.roster.rule.value}.get(choice, SELECTED)

        def follow() -> None:
            self.roster.follow(rule)
            notes = (f"{', '.join(names)}: {note}" for note, names in changed.items() if note)
            workspace.notice = " ".join(notes)

        self.act("Starting the runs", launch, follow)
