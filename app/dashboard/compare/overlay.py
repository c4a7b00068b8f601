"""Posteriors and reconstructions of several runs on top of one another."""

from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from itertools import combinations
from typing import Any

import panel as pn
import panel_material_ui as pmui

from ptanoise_core.analysis.comparison import jensen_shannon
from ptanoise_core.analysis.draws import stored_draws
from ptanoise_core.analysis.reconstruction import Curve, reconstruct
from ptanoise_core.jobs.league import League
from ptanoise_core.jobs.store import RunStore

from ..grid_plots import Sheet, SheetPlot
from ..posterior_sheets import Series, overlay_sheet
from ..posteriors_view import run_series
from ..theme import CHAIN_COLOURS, box, html_pane, span, swatch
from ..time_plots import add_year_axis
from ..workspace import Workspace
from .ranked import RankedView

Drawn = tuple[str, Sheet, dict[str, list[tuple[Curve, str]]]]


class OverlayView(RankedView):
    """Any converged runs of the pulsar can be overlaid, even if they cannot be ranked."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._chosen = pmui.MultiChoice(
            label="Runs", max_items=len(CHAIN_COLOURS), sizing_mode="stretch_width"
        )
        self._chosen.param.watch(self.refresh, "value")
        self._legend, self._sheet = html_pane(), SheetPlot("overlay")
        self._curves = pn.Column(sizing_mode="stretch_width")
        self._plots = pn.Column(
            self._curves,
            self._sheet.pane,
            sizing_mode="stretch_width",
        )
        self._drawn: Drawn | None = None
        self.layout.objects = [self._chosen, self._legend, self._plots]

    def subject(self) -> tuple:
        return *super().subject(), tuple(self._chosen.value or ())

    def summarise(self, league: League) -> tuple[dict[str, str], list[str], Drawn | None]:
        runs = [entry.run for entry in league.settled]
        runs += [run for run, _ in league.excluded if run.status().converged]
        by_id = {run.id: run for run in runs}
        options = {f"{run.record['title']} ({run.id})": run.id for run in runs}
        chosen = [each for each in self._chosen.value or () if each in by_id] or list(by_id)[:2]
        versions = tuple((each, by_id[each].status().rounds) for each in chosen)
        return (
            options,
            chosen,
            _overlay(self.workspace.services.store, versions) if chosen else None,
        )

    def draw(self, result: tuple[dict[str, str], list[str], Drawn | None]) -> None:
        options, chosen, drawn = result
        self._chosen.param.update(options=options, value=chosen, visible=bool(options))
        self._plots.visible = drawn is not None
        if drawn is None:
            self._legend.object = box(
                "Converged runs of this pulsar can be overlaid here.", "empty"
            )
        elif drawn is not self._drawn:
            self._legend.object = drawn[0]
            self._sheet.show(drawn[1])
            self._curves.objects = [_curves_pane(name, curves) for name, curves in drawn[2].items()]
        self._drawn = drawn


@lru_cache(maxsize=4)
def _overlay(store: RunStore, versions: tuple[tuple[str, int], ...]) -> Drawn:
    parameters: dict[str, list[Series]] = defaultdict(list)
    curves: dict[str, list[tuple[Curve, str]]] = defaultdict(list)
    legend = []
    for (run_id, _), colour in zip(versions, CHAIN_COLOURS, strict=False):
        run = store.open(run_id)
        legend.append(swatch(colour) + span(run.record["title"]))
        for name, series in run_series(run, run.status(), run.draws()[0]).items():
            parameters[name].append(replace(series, colour=colour))
        fit = reconstruct(run.bound, stored_draws(run.bound, run.rounds()))
        for curve in (fit.dm, *fit.components):
            if curve is not None and curve.bands is not None and curve.role != "solar":
                curves[curve.name].append((curve, colour))
    groups = []
    for group in parameters.values():
        divergences = [
            jensen_shannon(a.draws.ravel(), b.draws.ravel()) for a, b in combinations(group, 2)
        ]
        groups.append((f"JS {max(divergences):.3f}" if divergences else "", group))
    note = (
        "Medians with 68% bands. JS is the largest Jensen-Shannon divergence between two runs, "
        "from 0 to 0.69; below about 0.005 it is sampling noise."
    )
    return "<br>".join([*legend, span(note, "muted")]), overlay_sheet(groups), curves


def _curves_pane(name: str, curves: list[tuple[Curve, str]]) -> Any:
    # HoloViews takes a second to import, which the first screen need not wait for.
    import holoviews as hv
    import holoviews.plotting.bokeh

    unit = hv.Dimension(name, label="ΔDM (pc cm⁻³)" if name == "DM" else "Delay (µs)")
    layers = []
    for curve, colour in curves:
        assert curve.bands is not None
        band = hv.Area((curve.mjd, curve.bands[1], curve.bands[3]), "MJD", [unit, "upper"])
        layers.append(band.opts(color=colour, alpha=0.22, line_alpha=0, backend="bokeh"))
        median = hv.Curve((curve.mjd, curve.bands[2]), "MJD", unit)
        layers.append(median.opts(color=colour, line_width=1.5, backend="bokeh"))
    style = {
        "responsive": True,
        "height": 220,
        "show_grid": True,
        "title": name,
        "toolbar": "right",
    }
    hooks = [
        lambda plot, _: (
            add_year_axis(plot.state),
            plot.state.update(output_backend="canvas", min_border_left=74),
        )
    ]
    overlay = hv.Overlay(layers).opts(backend="bokeh", hooks=hooks, autohide_toolbar=True, **style)
    return pn.pane.HoloViews(
        overlay, backend="bokeh", linked_axes=False, sizing_mode="stretch_width", height=220
    )
