"""The Posteriors tab."""

from html import escape

import panel as pn
import panel_material_ui as pmui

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
from .fields import mode_buttons, switch
from .help import explain
from .plots import Figure, Plot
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
    watched = ("run", "status")

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._mode = mode_buttons(list(_GUIDES), "How the posterior is shown.")
        self._whole_prior = switch("Whole prior", "Widens each plot to its prior.", width=130)
        self._chosen = pmui.MultiChoice(
            label="Parameters", max_items=MAX_CHOSEN, visible=False, sizing_mode="stretch_width"
        )
        explain(self._chosen, f"Up to {MAX_CHOSEN} parameters to plot.")
        self._table = TablePane("posterior", workspace.report)
        self._caption = html_pane(margin=(16, 10, 0, 10), css_classes=["caption"])
        self._text, self._plot = html_pane(), Plot("posterior", workspace.report)
        self._controls = pn.Row(
            self._mode, self._whole_prior, self._caption, sizing_mode="stretch_width"
        )
        self.layout.objects = [self._controls, self._chosen, self._text, self._table, self._plot]
        for widget in (self._mode, self._whole_prior, self._chosen):
            widget.param.watch(self.refresh, "value")

    def subject(self) -> tuple:
        workspace = self.workspace
        run = workspace.run if workspace.status and workspace.status.rounds else None
        if run is not None:
            self._offer_parameters(run)
        return run, self._mode.value, self._whole_prior.value, tuple(self._chosen.value or ())

    def _offer_parameters(self, run: Run) -> None:
        options = {parameter.label: parameter.name for parameter in run.bound.free_parameters}
        if options != self._chosen.options:
            ordered = sorted(run.bound.free_parameters, key=lambda p: is_white(run, p.owner))
            modelled = [p for p in ordered if not is_white(run, p.owner)] or ordered
            self._chosen.param.update(options=options, value=[p.name for p in modelled[:8]])

    def compute(self, subject: tuple) -> tuple[str, Content]:
        run, mode, whole_prior, chosen = subject
        if run is None:
            waiting = (
                "The first draws are on their way."
                if self.workspace.run
                else "Press Run to sample this model."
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
        self._controls.visible = bool(caption)
        self._caption.object = span(caption, "muted")
        self._whole_prior.visible = self._mode.value == "Marginals"
        self._chosen.visible = bool(caption) and self._mode.value in ("Corner", "Traces")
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
