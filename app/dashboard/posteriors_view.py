"""The Posteriors tab."""

from html import escape

import panel as pn

from ptanoise_core.interop.tables import Table
from ptanoise_core.model.priors import Uniform
from ptanoise_core.sampling.diagnostics import rhat_limit
from ptanoise_core.sampling.schedule import joined
from ptanoise_core.store.records import Status
from ptanoise_core.store.run import Run

from ..figures.posteriors import (
    Series,
    corner_figure,
    estimate_table,
    is_white,
    marginals_figure,
    run_series,
    traces_figure,
)
from ..reporting.markup import box, dot, span
from .controls import Choice, mode_buttons, switch
from .plots import Figure
from .tables import TablePane
from .theme import html_pane
from .view import View
from .workspace import Workspace

type Content = Figure | tuple[Table, str] | str
MAX_CHOSEN = 10
_GUIDES = {
    "Marginals": "Dotted: the prior. A heavy side is an edge of the prior.",
    "Corner": "68% and 95% credible regions.",
    "Traces": "One colour for each chain.",
    "Table": "Bulk ESS and rank-normalised R-hat.",
}


class PosteriorsView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._whole_prior = switch(self.state, "whole_prior", width=130)
        self._chosen = Choice(
            self.state, "parameters", max_items=MAX_CHOSEN, sizing_mode="stretch_width"
        )
        self._offered: Run | None = None
        self._table = TablePane("posterior", workspace.report)
        self._caption = html_pane(margin=(16, 10, 0, 10), css_classes=["caption"])
        self._text, self._plot = html_pane(), self.plot("posterior")
        modes = mode_buttons(self.state, "posteriors")
        self.controls.objects = [
            pn.Row(modes, self._whole_prior, self._caption, sizing_mode="stretch_width"),
            self._chosen.widget,
        ]
        self.results.objects = [self._text, self._table, self._plot]

    def refresh(self) -> None:
        mode, run = self.state.posteriors, self.workspace.run
        if run is not None and run is not self._offered:
            free = sorted(run.bound.free_parameters, key=lambda p: is_white(run, p.owner))
            modelled = [each for each in free if not is_white(run, each.owner)] or free
            self._chosen.offer({p.label: p.name for p in free}, [p.name for p in modelled[:8]])
        self._offered, self.controls.visible = run, run is not None
        self._whole_prior.visible = mode == "Marginals"
        self._chosen.widget.visible = mode in ("Corner", "Traces")
        super().refresh()

    def subject(self) -> tuple:
        state, status = self.state, self.workspace.status
        chosen = tuple(self._chosen.value[:MAX_CHOSEN])
        has_draws = bool(status and status.rounds)
        return self.workspace.run, has_draws, state.posteriors, state.whole_prior, chosen

    def compute(self, subject: tuple) -> tuple[str, Content]:
        run, has_draws, mode, whole_prior, chosen = subject
        if not has_draws:
            waiting = (
                "The first draws are on their way." if run else "Press Run to sample this model."
            )
            return "", box(waiting, "empty")
        status = run.status()
        rounds = run.rounds()[: status.rounds or None]
        draws, ln_l = joined(rounds)
        state = "Converged." if status.converged else "Not converged."
        state = state if rounds[-1].stage == "sampling" else "Warm-up draws, not converged."
        dashed = " Dashed: the injected truth." if run.pulsar.truth and mode != "Table" else ""
        caption, parameters = f"{state} {_GUIDES[mode]}{dashed}", run_series(run, status, draws)
        if not parameters:
            return caption, box("This model has no free parameters.", "empty")
        if mode == "Table":
            if not status.estimates:
                return caption, box("The table appears once warm-up is over.", "empty")
            return caption, (table := estimate_table(run, status), _marked(table, run, status))
        if mode == "Marginals":
            return caption, marginals_figure(list(parameters.values()), whole_prior)
        picked = [parameters[name] for name in chosen if name in parameters]
        if mode == "Corner":
            return caption, corner_figure(picked)
        everywhere = Uniform(ln_l.min() - 10, ln_l.max() + 10)
        return caption, traces_figure([Series("", "ln L", "", ln_l, everywhere), *picked])

    def draw(self, result: tuple[str, Content]) -> None:
        caption, content = result
        self._caption.object = span(caption, "muted")
        self._text.object = content if isinstance(content, str) else ""
        self._table.fill(*content) if isinstance(content, tuple) else self._table.fill(None)
        self._plot.show(None if isinstance(content, (str, tuple)) else content)


def _marked(content: Table, run: Run, status: Status) -> str:
    """With each component's colour, and the diagnostics that fall short in red."""
    owners = {parameter.name: parameter.owner for parameter in run.bound.free_parameters}
    rows, target = ["".join(f"<th>{head}</th>" for head in content.headings)], run.settings.ess
    for name, *cells in content.rows:
        found = status.estimates[str(name)]
        fails = [False] * (len(cells) - 2) + [found.ess < target, found.rhat > rhat_limit(target)]
        first = f"<td>{dot(run.model.role_of(owners[str(name)]))}{escape(str(name))}</td>"
        classes = ("failing" if is_failing else "" for is_failing in fails)
        rest = map('<td class="{}">{}</td>'.format, classes, cells, strict=True)
        rows.append(first + "".join(rest))
    return f'<table class="numbers"><tr>{"</tr><tr>".join(rows)}</tr></table>'
