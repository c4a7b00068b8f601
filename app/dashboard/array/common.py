"""The common red process, and its correlations."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ptanoise_core.errors import InputError
from ptanoise_core.interop.tables import Table
from ptanoise_core.model.array import Common
from ptanoise_core.store.array_run import ArrayRun
from ptanoise_core.workflows import array, array_results

from ...figures import array as figures
from ...figures.leakage import GRAVITATIONAL_GAMMA
from ...reporting.descriptions import describe_progress
from ...reporting.markup import box, progress_bar
from ..controls import flow, mode_buttons, small_button, whole_number
from ..plots import Figure
from ..tables import TablePane
from ..theme import html_pane
from .roster import Lineup, Roster, RosterView

OPENED = "Stored"
_SHAPES: dict[str, dict[str, Any]] = {
    "Free γ": {},
    "γ = 13/3": {"gamma": GRAVITATIONAL_GAMMA},
    "Free spectrum": {"free_spectrum": True},
}


def _process(subject: tuple) -> Common:
    return Common(subject[-2], **_SHAPES[subject[-1]])


@dataclass(frozen=True)
class Shown:
    lineup: Lineup | None
    text: str
    charts: dict[str, Figure | None] = field(default_factory=dict)
    table: Table | None = None


class ArrayRunView(RosterView):
    """Shows the common run that was opened, or else those of the chosen set and the baseline."""

    def __init__(self, roster: Roster, charts: tuple[str, ...]) -> None:
        super().__init__(roster)
        report = self.workspace.report
        self._asked: set[str] = set()
        self._text, self._table = html_pane(css_classes=["caption"]), TablePane(charts[0], report)
        self._plots = {name: self.plot(name, 210) for name in charts}
        self.results.objects = [self._text, self._table, *self._plots.values()]

    def subject(self) -> tuple:
        state = self.state
        return *super().subject(), state.array_run, state.seed, state.common_modes, state.common

    def stored(self, subject: tuple) -> tuple[Lineup | None, dict[str, ArrayRun]]:
        store, (opened, seed) = self.services.store, subject[-4:-2]
        if opened:
            if not isinstance(run := store.open_sampled(opened), ArrayRun):
                raise InputError(f"The run {opened} is of one pulsar.")
            run.check_whole()
            return None, {OPENED: run}
        lineup = self.roster.lineup(subject)
        found = {
            label: array.find_array(store, runs, _process(subject), seed)
            for label, runs in lineup.sets().items()
        }
        return lineup, {label: run for label, run in found.items() if run}

    def derived(
        self, runs: dict[str, ArrayRun], read: Callable, compute: Callable
    ) -> dict[str, Any]:
        """What is stored of the converged runs. The rest is computed, and then shown."""
        workspace, found = self.workspace, {label: read(run) for label, run in runs.items()}

        def work(run: ArrayRun) -> None:
            with workspace.busy(f"Computing the {compute.__name__} on Dask"):
                compute(run, self.services.workers())

        for label, run in runs.items():
            key = f"{run.id} {run.status().rounds}"
            if found[label] is None and key not in self._asked:
                self._asked.add(key)
                workspace.in_background(partial(work, run), keeps_messages=True)
        return {label: each for label, each in found.items() if each}

    def draw(self, shown: Shown) -> None:
        self.roster.offer(shown.lineup.titles if shown.lineup else None)
        self._text.object = shown.text
        self._table.fill(shown.table)
        for name, plot in self._plots.items():
            plot.show(shown.charts.get(name))


def _kind(run: ArrayRun) -> str:
    """A plot's axes cannot change between linear and logarithmic."""
    return "posterior" if run.model.common.kernel.is_power_law else "spectrum"


def _caption(lineup: Lineup | None, runs: dict[str, ArrayRun]) -> str:
    if lineup is not None:
        return lineup.caption()
    run = runs[OPENED]
    return f"{run.title} (run {run.id}): {', '.join(each.name for each in run.model.pulsars)}."


class CommonView(ArrayRunView):
    def __init__(self, roster: Roster) -> None:
        super().__init__(roster, ("common-posterior", "common-spectrum", "dropout"))
        hint = "For the chosen runs, and for the baseline if every pulsar has one."
        start = small_button("Sample", self._sample, hint, variant="contained", color="secondary")
        shape, modes = (
            mode_buttons(self.state, "common"),
            whole_number(self.workspace, "common_modes", 130),
        )
        self.controls.objects = [flow([shape, modes, start], align_items="center")]

    def refresh(self) -> None:
        self.controls.visible = not self.state.array_run
        super().refresh()

    def _sample(self) -> None:
        services, process = self.services, _process(self.subject())

        def start(lineup: Lineup, ess: int, seed: int | None) -> None:
            self.state.require_valid("common_modes")
            for runs in lineup.sets().values():
                if (run := array.find_array(services.store, runs, process, seed)) is None:
                    services.coordinator.check_room(services.store)
                    run = array.create_array(services.store, runs, process, seed, ess)
                is_done = run.status().converged and run.settings.ess >= ess
                if not (is_done or run.is_claimed()):
                    services.coordinator.launch(run, max(ess, run.settings.ess))

        self.launch("Reducing each pulsar to a matrix", start)

    def compute(self, subject: tuple) -> Shown:
        lineup, runs = self.stored(subject)
        statuses = {label: run.status() for label, run in runs.items()}
        text = box(_caption(lineup, runs) + ("" if runs else " Press Sample."), "muted")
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
        found = self.derived(settled, array_results.stored_significance, array_results.significance)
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
    def __init__(self, roster: Roster) -> None:
        super().__init__(roster, ("correlations", "hd-posterior", "hd-spectrum"))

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
        found = self.derived(settled, array_results.stored_correlations, array_results.correlations)
        text = box(f"{first.title}. Error bars treat the pairs as independent.", "muted")
        if not found:
            return Shown(lineup, text)
        charts: dict[str, Figure | None] = {"correlations": figures.correlation_chart(found)}
        label = next(iter(settled))
        if label in found and (resampled := found[label].resampled()) is not None:
            sets = {"Hellings-Downs": resampled, "Uncorrelated": figures.common_draws(first)}
            charts[f"hd-{_kind(first)}"] = figures.posterior_chart(f"{label} runs", first, sets)
        return Shown(lineup, text, charts, figures.correlation_table(first, found))
