"""The common red process, and its correlations."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import panel_material_ui as pmui

from ptanoise_core.errors import InputError
from ptanoise_core.interop.tables import Table
from ptanoise_core.model.array import Common
from ptanoise_core.store.array_run import ArrayRun
from ptanoise_core.workflows import array, array_results

from ...figures import array as figures
from ...figures.leakage import GRAVITATIONAL_GAMMA
from ...reporting.descriptions import describe_progress
from ...reporting.markup import box, progress_bar
from ..fields import flow, mode_buttons, small_button
from ..help import explain
from ..plots import Figure, Plot
from ..tables import TablePane
from ..theme import html_pane
from .roster import CHOSEN, Lineup, Roster, RosterView

_SHAPES: dict[str, dict[str, Any]] = {
    "Free γ": {},
    "γ = 13/3": {"gamma": GRAVITATIONAL_GAMMA},
    "Free spectrum": {"free_spectrum": True},
}


class CommonControls:
    def __init__(self) -> None:
        self.shape = mode_buttons(list(_SHAPES), "The common process's spectrum.")
        self.modes = pmui.IntInput(label="Frequencies", value=Common.modes, size="small", width=130)
        explain(self.modes, "On the span of the whole array.")

    def subject(self) -> tuple:
        return self.modes.value, self.shape.value


def _process(subject: tuple) -> Common:
    return Common(subject[-2], **_SHAPES[subject[-1]])


@dataclass(frozen=True)
class Shown:
    lineup: Lineup
    text: str
    charts: dict[str, Figure | None] = field(default_factory=dict)
    table: Table | None = None


class ArrayRunView(RosterView):
    """Shows the stored common runs of the chosen set and of the baseline."""

    def __init__(self, roster: Roster, controls: CommonControls, charts: tuple[str, ...]) -> None:
        super().__init__(roster)
        self.controls, report = controls, self.workspace.report
        self._asked: set[str] = set()
        self._answers = 0
        self._text, self._table = html_pane(css_classes=["caption"]), TablePane(charts[0], report)
        self._plots = {name: Plot(name, report, 210) for name in charts}
        self.layout.objects = [self._text, self._table, *self._plots.values()]

    def subject(self) -> tuple:
        return *super().subject(), self._answers, *self.controls.subject()

    def stored(self, subject: tuple) -> tuple[Lineup, dict[str, ArrayRun]]:
        lineup, store = self.roster.lineup(subject), self.workspace.services.store
        process, seed = _process(subject), self.workspace.seed
        found = {
            label: array.find_array(store, runs, process, seed)
            for label, runs in lineup.sets().items()
        }
        return lineup, {label: run for label, run in found.items() if run}

    def results(
        self, runs: dict[str, ArrayRun], read: Callable, compute: Callable
    ) -> dict[str, Any]:
        """What is stored of the converged runs. The rest is computed, and then shown."""
        workspace, found = self.workspace, {label: read(run) for label, run in runs.items()}

        def work(run: ArrayRun) -> None:
            with workspace.busy(f"Computing the {compute.__name__} on Dask"):
                try:
                    compute(run, workspace.services.workers())
                finally:
                    self._answers += 1

        for label, run in runs.items():
            key = f"{run.id} {run.status().rounds}"
            if found[label] is None and key not in self._asked:
                self._asked.add(key)
                workspace.in_background(lambda run=run: work(run), lambda _: None)  # type: ignore[misc]
        return {label: each for label, each in found.items() if each}

    def draw(self, shown: Shown) -> None:
        self.roster.offer(shown.lineup.titles)
        self._text.object = shown.text
        self._table.fill(shown.table)
        for name, plot in self._plots.items():
            plot.show(shown.charts.get(name))


def _kind(run: ArrayRun) -> str:
    """A plot's axes cannot change between linear and logarithmic."""
    return "posterior" if run.model.common.kernel.is_power_law else "spectrum"


class CommonView(ArrayRunView):
    def __init__(self, roster: Roster, controls: CommonControls) -> None:
        super().__init__(roster, controls, ("common-posterior", "common-spectrum", "dropout"))
        hint = "For the chosen runs, and for the baseline if every pulsar has one."
        start = small_button("Sample", self._sample, hint, variant="contained", color="secondary")
        self.layout.insert(0, flow([controls.shape, controls.modes, start], align_items="center"))

    def _sample(self) -> None:
        workspace, services, subject = self.workspace, self.workspace.services, self.subject()

        def launch(lineup: Lineup) -> None:
            process, store = _process(subject), services.store
            for runs in lineup.sets().values():
                run = array.find_array(store, runs, process, workspace.seed)
                services.coordinator.check_room(store)
                run = run or array.create_array(store, runs, process, workspace.seed, workspace.ess)
                if run.status().state != "converged" and not run.is_claimed():
                    services.coordinator.launch(run)

        self.act(
            "Reducing each pulsar to a matrix", launch, lambda: workspace.param.update(error="")
        )

    def compute(self, subject: tuple) -> Shown:
        lineup, runs = self.stored(subject)
        statuses = {label: run.status() for label, run in runs.items()}
        text = box(lineup.caption() if runs else f"{lineup.caption()} Press Sample.", "muted")
        for label, status in statuses.items():
            text += box(f"{label}: {describe_progress(status)}. {status.message}", "prose")
            if status.state == "running":
                text += progress_bar(status.progress)
        drawn = {
            label: figures.common_draws(run)
            for label, run in runs.items()
            if statuses[label].rounds
        }
        if not drawn:
            return Shown(lineup, text)
        settled = {label: run for label, run in runs.items() if statuses[label].converged}
        found = self.results(settled, array_results.stored_significance, array_results.significance)
        first, title = next(iter(runs.values())), "The common process"
        if len(settled) < len(runs):
            title += ", not converged"
        charts = {
            f"common-{_kind(first)}": figures.posterior_chart(title, first, drawn),
            "dropout": figures.dropout_chart(found),
        }
        return Shown(
            lineup, text, charts, figures.common_table(settled, found) if settled else None
        )


class CorrelationsView(ArrayRunView):
    def __init__(self, roster: Roster, controls: CommonControls) -> None:
        super().__init__(roster, controls, ("correlations", "hd-posterior", "hd-spectrum"))

    def compute(self, subject: tuple) -> Shown:
        lineup, runs = self.stored(subject)
        settled = {label: run for label, run in runs.items() if run.status().converged}
        if not settled:
            return Shown(
                lineup, box("Sample the common process first; this reweights it.", "empty")
            )
        first = next(iter(settled.values()))
        if len(first.model.reds) < 2:
            raise InputError("Correlations need two or more pulsars.")
        found = self.results(settled, array_results.stored_correlations, array_results.correlations)
        text = box(f"{first.record['title']}. Error bars treat the pairs as independent.", "muted")
        if not found:
            return Shown(lineup, text)
        charts: dict[str, Figure | None] = {"correlations": figures.correlation_chart(found)}
        if CHOSEN in found and (resampled := found[CHOSEN].resampled()) is not None:
            sets = {"Hellings-Downs": resampled, "Uncorrelated": figures.common_draws(first)}
            charts[f"hd-{_kind(first)}"] = figures.posterior_chart("The chosen runs", first, sets)
        return Shown(lineup, text, charts, figures.correlation_table(first, found))
