"""The Posteriors tab."""

from html import escape

import numpy as np
import panel as pn
import panel_material_ui as pmui

from ptanoise_core.inference.diagnostics import rhat_limit
from ptanoise_core.inference.schedule import joined
from ptanoise_core.jobs.records import Status
from ptanoise_core.jobs.run import Run
from ptanoise_core.model.parameters import Uniform

from ..wording import decimals
from .grid_plots import Sheet, SheetPlot
from .posterior_sheets import Series, corner_sheet, marginals_sheet, traces_sheet
from .theme import COLOURS, box, dot, html_pane, span
from .view import View
from .workspace import Workspace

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
        self._mode = pmui.RadioButtonGroup(options=list(_GUIDES), size="small", margin=(8, 10))
        self._whole_prior = pmui.Switch(
            label="Whole prior", size="small", width=130, margin=(12, 6)
        )
        self._chosen = pmui.MultiChoice(
            label="Parameters", max_items=MAX_CHOSEN, visible=False, sizing_mode="stretch_width"
        )
        self._caption = html_pane(margin=(16, 10, 0, 10), css_classes=["caption"])
        self._text, self._sheet = html_pane(), SheetPlot("posterior")
        self._plot = self._sheet.pane
        self._controls = pn.Row(
            self._mode, self._whole_prior, self._caption, sizing_mode="stretch_width"
        )
        self.layout.objects = [self._controls, self._chosen, self._text, self._plot]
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
            ordered = sorted(run.bound.free_parameters, key=lambda p: _is_white(run, p.owner))
            modelled = [p for p in ordered if not _is_white(run, p.owner)] or ordered
            self._chosen.param.update(options=options, value=[p.name for p in modelled[:8]])

    def compute(self, subject: tuple) -> tuple[str, Sheet | str]:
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
            return caption, _table(run, status)
        if mode == "Marginals":
            return caption, marginals_sheet(list(parameters.values()), whole_prior)
        picked = [parameters[name] for name in chosen if name in parameters]
        if mode == "Corner":
            return caption, corner_sheet(picked)
        everywhere = Uniform(ln_l.min() - 10, ln_l.max() + 10)
        return caption, traces_sheet([Series("", "ln L", "", ln_l, everywhere), *picked])

    def draw(self, result: tuple[str, Sheet | str]) -> None:
        caption, content = result
        self._controls.visible = bool(caption)
        self._caption.object = span(caption, "muted")
        self._whole_prior.visible = self._mode.value == "Marginals"
        self._chosen.visible = bool(caption) and self._mode.value in ("Corner", "Traces")
        self._plot.visible = isinstance(content, Sheet)
        self._text.object = "" if isinstance(content, Sheet) else content
        if isinstance(content, Sheet):
            self._sheet.show(content)


def _is_white(run: Run, owner: str) -> bool:
    return run.model.role_of(owner) == "white"


def run_series(run: Run, status: Status, draws: np.ndarray) -> dict[str, Series]:
    truth = run.pulsar.truth.parameters if run.pulsar.truth else {}
    numbered = sorted(
        enumerate(run.bound.free_parameters), key=lambda n: _is_white(run, n[1].owner)
    )
    return {
        each.name: Series(
            each.owner,
            each.symbol,
            COLOURS[run.model.role_of(each.owner)],
            draws[:, :, number],
            each.prior,  # type: ignore[arg-type]
            truth.get(each.name),
            status.estimates.get(each.name) if status.converged else None,
        )
        for number, each in numbered
    }


def _table(run: Run, status: Status) -> str:
    if not status.estimates:
        return box("The table appears once warm-up is over.", "empty")
    truth, target = run.pulsar.truth, run.settings.ess
    median = "Median" if status.converged else "Median so far"
    heads = [
        "Parameter",
        median,
        "16%",
        "84%",
        *["Injected"] * bool(truth),
        "Prior",
        "ESS",
        "R-hat",
    ]
    rows = ["".join(f"<th>{head}</th>" for head in heads)]
    for parameter in sorted(run.bound.free_parameters, key=lambda p: _is_white(run, p.owner)):
        assert isinstance(parameter.prior, Uniform)
        found = status.estimates[parameter.name]
        numbers = [found.median, found.q16, found.q84]
        numbers += [truth.parameters.get(parameter.name, np.nan)] if truth else []
        digits = decimals(found.q16, found.q84)
        cells = [(f"{value:.{digits}f}".replace("nan", ""), False) for value in numbers]
        cells.append((f"{parameter.prior.low:g} to {parameter.prior.high:g}", False))
        cells.append((f"{found.ess:.0f}", found.ess < target))
        cells.append((f"{found.rhat:.3f}", found.rhat > rhat_limit(target)))
        name = f"<td>{dot(run.model.role_of(parameter.owner))}{escape(parameter.name)}</td>"
        values = (
            f'<td class="{"failing" * fails}">{text.replace("-", "−")}</td>'
            for text, fails in cells
        )
        rows.append(name + "".join(values))
    return f'<table class="numbers"><tr>{"</tr><tr>".join(rows)}</tr></table>'
