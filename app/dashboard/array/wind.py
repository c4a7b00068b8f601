"""The solar wind that the array's pulsars share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import panel as pn

from ptanoise_core.analysis.wind import SharedDensity
from ptanoise_core.errors import InputError
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.wind import N_439
from ptanoise_core.store.run import Run
from ptanoise_core.workflows import array

from ...figures.array import density_chart, wind_caveats, wind_chart, wind_table
from ...reporting.markup import box
from ..controls import Choice, flow, small_button
from ..plots import side_by_side
from ..tables import TablePane
from ..theme import html_pane
from .roster import CHOSEN, Lineup, Roster, RosterView


@dataclass(frozen=True)
class Wind:
    lineup: Lineup
    message: str
    shared: dict[str, SharedDensity]


class WindView(RosterView):
    def __init__(self, roster: Roster) -> None:
        super().__init__(roster)
        report, look = self.workspace.report, {"variant": "outlined", "margin": 4}
        hint = "Runs each chosen model with six-month bins and the r^−4.39 term."
        free = small_button("Run all with wind bins", self._free, hint, **look)
        hint = "The last step of the NANOGrav protocol."
        self._fix = small_button("Fix the medians and rerun", self._fix_medians, hint, **look)
        self._bin = Choice(self.state, "wind_bin", width=150)
        self._message, self._table = html_pane(css_classes=["caption"]), TablePane("wind", report)
        self._plots = [self.plot(f"wind-{name}", 190) for name in ("time", "bin", "steep")]
        self.controls.objects = [flow([free, self._fix, self._bin.widget], align_items="center")]
        self.results.objects = [
            self._message,
            self._plots[0],
            side_by_side(*self._plots[1:]),
            pn.Row(self._table),
        ]

    def subject(self) -> tuple:
        return *super().subject(), self.state.wind_bin

    def compute(self, subject: tuple) -> Wind:
        lineup = self.roster.lineup(subject)
        runs = lineup.sets()[CHOSEN]
        if runs and all(
            r.record["title"] == array.FIXED_WIND and r.status().converged for r in runs
        ):
            weak = {run.record["pulsar"]: array.unfavoured(run) for run in runs}
            listed = "; ".join(
                f"{name}: {', '.join(parts)}" for name, parts in weak.items() if parts
            )
            verdict = (
                f"B is now under 10 for {listed}." if listed else "Every part is still needed."
            )
            return Wind(
                lineup, box(f"The wind is fixed in all runs. {verdict}", "message neutral"), {}
            )
        try:
            shared = array.shared_wind(runs)
            caption = " ".join([lineup.caption(), *wind_caveats(shared)])
            return Wind(lineup, box(caption, "muted"), shared)
        except InputError as error:
            running = sum(run.status().state == "running" for run in runs)
            text = f"{running} of {len(runs)} runs are still going." if running else str(error)
            return Wind(lineup, box(text, "message neutral"), {})

    def draw(self, wind: Wind) -> None:
        self.roster.offer(wind.lineup.titles)
        shared = wind.shared
        self._message.object, self._fix.disabled = wind.message, not shared
        bins = [name for name in shared if name != N_439.key]
        fullest = max(bins, key=lambda name: len(shared[name].each), default=None)
        self._bin.offer(bins, fullest)
        self._bin.widget.visible = len(bins) > 1
        self._plots[0].show(wind_chart(shared))
        self._plots[2].show(density_chart(shared.get(N_439.key)))
        self._table.fill(wind_table(shared) if shared else None)
        self._plots[1].show(density_chart(shared.get(self._bin.value)))

    def _rerun(self, title: str, change: Callable[[Sequence[Run]], list[BoundModel]]) -> None:
        services = self.services

        def start(lineup: Lineup, ess: int, seed: int | None) -> None:
            services.coordinator.ensure(services.store, change(lineup.sets()[CHOSEN]), ess, seed)

        self.launch("Starting the runs", start, title)

    def _free(self) -> None:
        self._rerun(array.FREE_WIND, lambda runs: [array.with_free_wind(run) for run in runs])

    def _fix_medians(self) -> None:
        self._rerun(array.FIXED_WIND, array.with_fixed_wind)
