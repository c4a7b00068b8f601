"""Other ways to a Bayes factor, and its dependence on the priors."""

from typing import Any

import panel as pn
import panel_material_ui as pmui

from ptanoise_core.errors import InputError
from ptanoise_core.evidence.savage_dickey import narrowed, savage_dickey
from ptanoise_core.model.priors import Uniform
from ptanoise_core.workflows.league import Entry, League
from ptanoise_core.workflows.product_space import MAX_MODELS, product_space

from ...reporting.markup import box, span, table
from ..background import Latest
from ..fields import format_entry, parse_entry, small_button
from ..help import explain
from ..theme import html_pane
from ..workspace import Workspace
from .ranked import RankedView


class ChecksView(RankedView):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._entries: dict[str, Entry] = {}
        self._nesting, self._narrowing, self._switching = (Latest(self._fail) for _ in range(3))
        box_style = {"size": "small", "margin": (10, 10)}
        self._run = pmui.Select(
            label="Run", sizing_mode="stretch_width", max_width=760, **box_style
        )
        self._run.param.watch(self._examine, "value")
        self._parameter = pmui.Select(label="Parameter", width=260, **box_style)
        self._parameter.param.watch(self._show_prior, "value")
        self._prior = pmui.TextInput(label="Narrower prior", width=180, **box_style)
        explain(self._run, "The run whose draws are examined.")
        explain(self._parameter, "The parameter whose prior is narrowed.")
        explain(self._prior, "A range inside the run's own prior, such as 1 to 3.")
        self._prior.param.watch(self._narrow, "value")
        self._shift, self._nested, self._switched = (
            html_pane(margin=(18, 10)),
            html_pane(),
            html_pane(),
        )
        self._switch = small_button(
            "Sample the product space",
            self._sample,
            "Samples all these models in one chain.",
            variant="outlined",
            margin=(6, 10),
        )
        self._body = pn.Column(
            self._run,
            _heading("Prior sensitivity", "By reweighting the run's draws."),
            pn.Row(self._parameter, self._prior, self._shift, sizing_mode="stretch_width"),
            _heading(
                "Savage-Dickey ratios", "The run's model against itself with one part switched off."
            ),
            self._nested,
            _heading(
                "Product space", f"An independent check of the league's first {MAX_MODELS} models."
            ),
            html_pane(span("Not in this demo.", "muted"))
            if workspace.services.is_demo
            else self._switch,
            self._switched,
            sizing_mode="stretch_width",
        )
        self._empty = html_pane(box("Checks need a converged run in the league.", "empty"))
        self.layout.objects = [self._empty, self._body]

    def draw(self, league: League) -> None:
        if set(self._entries) != {entry.run.id for entry in league.settled}:
            self._switched.object = ""
        self._entries = {entry.run.id: entry for entry in league.settled}
        self._body.visible, self._empty.visible = bool(self._entries), not self._entries
        self._switch.disabled = len(self._entries) < 2 or self._switching.is_busy
        options = {
            f"{entry.run.record['title']} ({key})": key for key, entry in self._entries.items()
        }
        value = (
            self._run.value if self._run.value in self._entries else next(iter(self._entries), None)
        )
        if options != self._run.options:
            self._run.param.update(options=options, value=value)

    def _fail(self, error: Exception) -> None:
        self._switched.object = ""
        self.workspace.report(error)

    def _examine(self, *_: object) -> None:
        if (entry := self._entries.get(self._run.value)) is None:
            return
        run, self._nested.object = entry.run, span("Counting…", "muted")

        def show(nested: list) -> None:
            rows = [
                (each.parameter, str(each.factor or f"Not applicable: {each.reason}"))
                for each in nested
            ]
            self._nested.object = table(
                ("Switched off through", "log₁₀ B for having it"), rows, "words"
            )
            free = sorted(
                run.bound.free_parameters, key=lambda p: run.model.role_of(p.owner) == "white"
            )
            self._parameter.param.update(
                options={p.label: p for p in free}, value=next(iter(free), None)
            )
            self._show_prior()

        self._nesting.submit(lambda: savage_dickey(run.bound, run.converged_draws()), show)

    def _show_prior(self, *_: object) -> None:
        if (parameter := self._parameter.value) is not None:
            self._prior.value = format_entry([parameter.prior.low, parameter.prior.high])
            self._narrow()

    def _narrow(self, *_: object) -> None:
        entry, parameter = self._entries.get(self._run.value), self._parameter.value
        bounds: Any = parse_entry(self._prior.value)
        if entry is None or parameter is None:
            return

        def reweigh() -> str:
            if not isinstance(bounds, list) or len(bounds) != 2:
                return "Give two numbers, low to high."
            try:
                shift = narrowed(
                    entry.run.bound, entry.run.converged_draws(), parameter.name, Uniform(*bounds)
                )
            except InputError as error:
                return str(error)
            assert entry.factor is not None
            moved = shift.shifted(entry.factor.value, entry.factor.error)
            return f"log₁₀ B changes by {shift}, to {moved} against the present leader."

        self._narrowing.submit(reweigh, lambda text: setattr(self._shift, "object", span(text)))

    def _sample(self) -> None:
        entries, services = list(self._entries.values())[:MAX_MODELS], self.workspace.services
        runs = [entry.run for entry in entries]
        self._switch.disabled, self._switched.object = True, span("Sampling…", "muted")

        def show(factors: list) -> None:
            rows = [
                (e.run.record["title"], str(e.factor), str(f))
                for e, f in zip(entries, factors, strict=True)
            ]
            headings = ("Model", "log₁₀ B, bridge sampling", "log₁₀ B, product space")
            self._switch.disabled, self._switched.object = False, table(headings, rows)

        self._switching.submit(
            lambda: product_space(runs, services.coordinator, home=services.store.home), show
        )


def _heading(title: str, remark: str) -> pn.pane.HTML:
    return html_pane(f"{span(title, 'heading')} {span(remark, 'muted')}", margin=(14, 10, 2, 10))
