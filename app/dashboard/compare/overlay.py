"""Posteriors and reconstructions of several runs on top of one another."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import combinations
from pathlib import Path
from typing import Any

import panel as pn
import panel_material_ui as pmui

from ptanoise_core.analysis.draws import completed_draws, stored_draws
from ptanoise_core.analysis.marginals import jensen_shannon
from ptanoise_core.analysis.reconstruction import Curve, Reconstruction, reconstruct
from ptanoise_core.errors import InputError
from ptanoise_core.interop.chains import chain_values, read_chain
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.store.store import RunStore
from ptanoise_core.workflows.league import League

from ...figures.chart import Chart
from ...figures.palette import CHAIN_COLOURS
from ...figures.posteriors import Series, overlay_sheet, run_series
from ...figures.sheet import Sheet
from ...reporting.markup import box, span, swatch
from ..downloader import figure_downloader
from ..grid_plots import SheetPlot
from ..help import explain
from ..theme import html_pane
from ..time_plots import add_year_axis, style_figure
from ..workspace import Workspace
from .ranked import RankedView

Drawn = tuple[str, Sheet, list[Chart]]


class OverlayView(RankedView):
    """Any converged runs of the pulsar can be overlaid, even if they cannot be ranked."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._chosen = pmui.MultiChoice(
            label="Runs and chains", max_items=len(CHAIN_COLOURS), sizing_mode="stretch_width"
        )
        self._chosen.param.watch(self.refresh, "value")
        self._legend, self._sheet = html_pane(), SheetPlot("overlay", workspace.report)
        self._curves = pn.Column(sizing_mode="stretch_width")
        download = figure_downloader(
            "curves", lambda: self._drawn[2] if self._drawn else [], workspace.report
        )
        self._download = pn.Row(download)
        self._plots = pn.Column(
            self._curves, self._download, self._sheet.pane, sizing_mode="stretch_width"
        )
        explain(self._chosen, "Up to four, each in its own colour.")
        self._drawn: Drawn | None = None
        self.layout.objects = [self._chosen, self._legend, self._plots]

    def subject(self) -> tuple:
        return *super().subject(), tuple(self._chosen.value or ()), self.workspace.dm_amplitude

    def summarise(self, league: League) -> tuple[dict[str, str], list[str], Drawn | None]:
        workspace = self.workspace
        runs = [entry.run for entry in league.settled]
        runs += [run for run, _ in league.excluded if run.status().converged]
        options = {f"{run.record['title']} ({run.id})": run.id for run in runs}
        layers: dict[str, Callable[[], Layer]] = {
            run.id: partial(_run_layer, workspace.services.store, run.id, run.status().rounds)
            for run in runs
        }
        for label, source in workspace.services.catalog.chains().items() if workspace.bound else ():
            options[f"Chain {label}"] = f"Chain {label}"
            given = (label, source.path, workspace.bound, workspace.dm_amplitude)
            layers[f"Chain {label}"] = partial(_chain_layer, *given)
        chosen = [each for each in self._chosen.value or () if each in layers]
        chosen = chosen or [run.id for run in runs[:2]]
        return options, chosen, _overlay(tuple(layers[key]() for key in chosen)) if chosen else None

    def draw(self, result: tuple[dict[str, str], list[str], Drawn | None]) -> None:
        options, chosen, drawn = result
        self._chosen.param.update(options=options, value=chosen, visible=bool(options))
        self._plots.visible = drawn is not None
        if drawn is None:
            self._legend.object = box(
                "Converged runs of this pulsar, and other samplers' chains, can be overlaid here.",
                "empty",
            )
        elif drawn is not self._drawn:
            self._legend.object = drawn[0]
            self._sheet.show(drawn[1])
            self._curves.objects = list(map(_holoviews_pane, drawn[2]))
            self._download.visible = bool(drawn[2])
        self._drawn = drawn


@dataclass(frozen=True, eq=False)
class Layer:
    title: str
    parameters: dict[str, Series]
    fit: Reconstruction | None


@lru_cache(maxsize=8)
def _run_layer(store: RunStore, run_id: str, rounds: int) -> Layer:
    run = store.open(run_id)
    fit = reconstruct(run.bound, stored_draws(run.bound, run.rounds()))
    return Layer(run.record["title"], run_series(run, run.status(), run.draws()[0]), fit)


@lru_cache(maxsize=4)
def _chain_layer(label: str, path: Path, bound: BoundModel, dm_amplitude: str | None) -> Layer:
    """The chain is read as a fit of the builder's model."""
    try:
        chain = read_chain(path).on(bound, dm_amplitude)
    except InputError as error:
        return Layer(f"Chain {label} cannot be shown with the builder's model. {error}", {}, None)
    parameters = {
        p.name: Series(p.owner, p.symbol, "", chain.draws[p.name][None], p.quantity.limits)
        for p in bound.parameters
        if p.name in chain.draws
    }
    notes, fit = [note for note in chain.notes if "its EFAC" not in note], None
    try:
        fit = reconstruct(bound, completed_draws(bound, chain_values(bound, chain)))
    except InputError as error:
        notes.append(f"It is not reconstructed. {error}")
    return Layer(f"Chain {label}, with the builder's model. {' '.join(notes)}", parameters, fit)


@lru_cache(maxsize=4)
def _overlay(layers: tuple[Layer, ...]) -> Drawn:
    parameters: dict[str, list[Series]] = defaultdict(list)
    curves: dict[str, list[tuple[Curve, str]]] = defaultdict(list)
    legend = []
    for layer, colour in zip(layers, CHAIN_COLOURS, strict=False):
        legend.append(swatch(colour) + span(layer.title))
        for name, series in layer.parameters.items():
            parameters[name].append(replace(series, colour=colour))
        for curve in (layer.fit.dm, *layer.fit.components) if layer.fit else ():
            if curve is not None and curve.bands is not None and curve.role != "solar":
                curves[curve.name].append((curve, colour))
    groups = []
    for group in parameters.values():
        divergences = [
            jensen_shannon(a.draws.ravel(), b.draws.ravel()) for a, b in combinations(group, 2)
        ]
        groups.append((f"JS {max(divergences):.3f}" if divergences else "", group))
    charts = [_curves_chart(name, coloured) for name, coloured in curves.items()]
    note = (
        "Medians with 68% bands. JS is the largest Jensen-Shannon divergence between two runs, "
        "from 0 to 0.69; below about 0.005 it is sampling noise."
    )
    return "<br>".join([*legend, span(note, "muted")]), overlay_sheet(groups), charts


def _curves_chart(name: str, curves: list[tuple[Curve, str]]) -> Chart:
    chart = Chart(name, "MJD", "ΔDM (pc cm⁻³)" if name == "DM" else "Delay (µs)")
    for curve, colour in curves:
        assert curve.bands is not None
        chart.band(curve.mjd, curve.bands[1], curve.bands[3], colour, 0.22)
        chart.line(curve.mjd, curve.bands[2], colour)
    return chart


def _holoviews_pane(chart: Chart) -> Any:
    # HoloViews takes a second to import, which the first screen need not wait for.
    import holoviews as hv
    import holoviews.plotting.bokeh

    axes = [chart.x_label, hv.Dimension(chart.title, label=chart.y_label)]
    bands = [
        hv.Polygons([(x, y)], axes).opts(color=colour, alpha=alpha, line_alpha=0, backend="bokeh")
        for x, y, colour, alpha in chart.areas
    ]
    medians = [
        hv.Curve((line.x, line.y), *axes).opts(color=line.colour, line_width=1.5, backend="bokeh")
        for line in chart.lines
    ]

    def finish(plot: Any, element: Any) -> None:
        add_year_axis(plot.state)
        style_figure(plot.state)
        plot.state.yaxis.formatter.use_scientific = False
        plot.state.update(output_backend="canvas", min_border_left=74)

    look = {"responsive": True, "height": 220, "show_grid": True, "title": chart.title}
    overlay = hv.Overlay([*bands, *medians]).opts(backend="bokeh", hooks=[finish], **look)
    return pn.pane.HoloViews(
        overlay, backend="bokeh", linked_axes=False, sizing_mode="stretch_width", height=220
    )
