"""Other ways to a Bayes factor, and its dependence on the priors."""

from dataclasses import dataclass, field

import panel as pn

from ptanoise_core.errors import InputError
from ptanoise_core.evidence.savage_dickey import narrowed, savage_dickey
from ptanoise_core.interop.tables import Table
from ptanoise_core.model.parameters import Parameter
from ptanoise_core.model.priors import Uniform
from ptanoise_core.workflows.league import Entry, League
from ptanoise_core.workflows.product_space import MAX_MODELS, product_space

from ...reporting.markup import box, span
from ..background import Latest
from ..controls import Choice, flow, mark, small_button, text_box
from ..entries import format_entry, parse_range
from ..run_names import labelled
from ..tables import TablePane
from ..theme import html_pane
from ..workspace import Workspace
from .ranked import RankedView


@dataclass(frozen=True)
class Examination:
    """`fault` is that of the narrower prior."""

    entries: list[Entry] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    nested: Table | None = None
    parameters: list[Parameter] = field(default_factory=list)
    shift: str = ""
    fault: str = ""


class ChecksView(RankedView):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._shown, self._switching = Examination(), Latest(workspace.report)
        self._counted: tuple[tuple, Table] | None = None
        self._run = Choice(self.state, "examined", sizing_mode="stretch_width", max_width=760)
        self._parameter = Choice(self.state, "narrowed", width=260)
        self._prior, self._shift = text_box(self.state, "narrower", 220), html_pane()
        self._nested = TablePane("savage-dickey", workspace.report, "words")
        self._switched = TablePane("product-space", workspace.report)
        self._switch = small_button(
            "Sample the product space",
            self._sample,
            "Samples all these models in one chain.",
            variant="outlined",
            margin=(6, 10),
        )
        self._body = pn.Column(
            self._run.widget,
            _heading("Prior sensitivity", "By reweighting the run's draws."),
            flow([self._parameter.widget, self._prior]),
            self._shift,
            _heading(
                "Savage-Dickey ratios", "The model against itself with one part switched off."
            ),
            self._nested,
            _heading("Product space", f"A second method, for the first {MAX_MODELS} models."),
            html_pane(span("Not in this demo.", "muted"))
            if self.services.is_demo
            else self._switch,
            self._switched,
            sizing_mode="stretch_width",
            visible=False,
        )
        self._empty = html_pane(box("Checks need a converged run in the league.", "empty"))
        self.results.objects = [self._empty, self._body]

    def subject(self) -> tuple:
        return *super().subject(), self.state.examined, self.state.narrowed, self.state.narrower

    def summarise(self, league: League, names: dict[str, str], subject: tuple) -> Examination:
        (_, run_id, name, typed), entries = subject, league.settled
        if not entries:
            return Examination()
        entry = next((each for each in entries if each.run.id == run_id), entries[0])
        run, nested = entry.run, self._savage_dickey(entry)
        free = sorted(
            run.bound.free_parameters, key=lambda p: run.model.role_of(p.owner) == "white"
        )
        parameter = next((each for each in free if each.name == name), next(iter(free), None))
        try:
            shift = _shift(entry, parameter, typed) if parameter else ""
        except InputError as error:
            return Examination(entries, names, nested, free, fault=str(error))
        return Examination(entries, names, nested, free, shift)

    def _savage_dickey(self, entry: Entry) -> Table:
        run, key = entry.run, (entry.run.id, entry.status.rounds)
        if self._counted is None or self._counted[0] != key:
            rows = [
                (each.parameter, str(each.factor or f"Not applicable: {each.reason}"))
                for each in savage_dickey(run.bound, run.converged_draws())
            ]
            self._counted = (key, Table(("Switched off through", "log₁₀ B for having it"), rows))
        return self._counted[1]

    def draw(self, shown: Examination) -> None:
        runs = [entry.run for entry in shown.entries]
        if [run.id for run in runs] != [entry.run.id for entry in self._shown.entries]:
            self._switching.cancel()
            self._switched.fill(None)
        self._shown, self._body.visible, self._empty.visible = shown, bool(runs), not runs
        self._run.offer(labelled(runs, shown.names))
        self._parameter.offer({each.label: each.name for each in shown.parameters})
        mark(self._prior, shown.fault)
        self._shift.object = span(shown.shift)
        self._nested.fill(shown.nested)

    def refresh(self) -> None:
        super().refresh()
        self._switch.disabled = len(self._shown.entries) < 2 or self._switching.is_busy

    def _sample(self) -> None:
        entries, names, services = (
            self._shown.entries[:MAX_MODELS],
            self._shown.names,
            self.services,
        )

        def sample() -> Table:
            with self.workspace.busy("Sampling the product space"):
                runs = [entry.run for entry in entries]
                factors = product_space(runs, services.coordinator, home=services.store.home)
            rows = [
                (names[entry.run.id], str(entry.factor), str(factor))
                for entry, factor in zip(entries, factors, strict=True)
            ]
            return Table(("Model", "log₁₀ B, bridge sampling", "log₁₀ B, product space"), rows)

        if not self._switching.is_busy:
            self._switching.submit(sample, self._switched.fill)


def _shift(entry: Entry, parameter: Parameter, typed: str) -> str:
    if (limits := parse_range(typed)) is None:
        if not (prior := parameter.free_prior).is_flat:
            return f"The run's own prior is {prior.description}. Type a range for a uniform one."
        return f"The run's own prior is {format_entry(prior.entry)}. Type a range inside it."
    shift = narrowed(entry.run.bound, entry.run.converged_draws(), parameter.name, Uniform(*limits))
    assert entry.factor is not None
    moved = shift.shifted(entry.factor.value, entry.factor.error)
    return f"log₁₀ B changes by {shift}, to {moved} against the present leader."


def _heading(title: str, remark: str) -> pn.pane.HTML:
    return html_pane(f"{span(title, 'heading')} {span(remark, 'muted')}", margin=(14, 10, 2, 10))
