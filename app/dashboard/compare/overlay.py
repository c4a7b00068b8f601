"""Posteriors and reconstructions of several runs on top of one another."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

import panel as pn
import panel_material_ui as pmui

from ptanoise_core.analysis.draws import completed_draws, stored_draws
from ptanoise_core.analysis.reconstruction import reconstruct
from ptanoise_core.errors import InputError
from ptanoise_core.interop.chains import chain_values, read_chain
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.store.store import RunStore
from ptanoise_core.workflows.league import League

from ...figures.overlay import Layer, overlay_figures
from ...figures.palette import CHAIN_COLOURS
from ...figures.posteriors import Series, run_series
from ...reporting.markup import box, span, swatch
from ..help import explain
from ..plots import Figure, Plot
from ..theme import html_pane
from ..workspace import Workspace
from .ranked import RankedView

Drawn = tuple[str, Figure | None, list[Figure]]


class OverlayView(RankedView):
    """Any converged runs of the pulsar can be overlaid, even if they cannot be ranked."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._chosen = pmui.MultiChoice(
            label="Runs and chains", max_items=len(CHAIN_COLOURS), sizing_mode="stretch_width"
        )
        self._chosen.param.watch(self.refresh, "value")
        self._legend, self._marginals = html_pane(), Plot("overlay", workspace.report)
        self._curves = Plot("curves", workspace.report, 170)
        self._plots = pn.Column(self._curves, self._marginals, sizing_mode="stretch_width")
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
            self._marginals.show(drawn[1])
            self._curves.show(drawn[2])
        self._drawn = drawn


@lru_cache(maxsize=8)
def _run_layer(store: RunStore, run_id: str, rounds: int) -> Layer:
    run = store.open(run_id)
    fit = reconstruct(run.bound, stored_draws(run.bound, run.rounds()))
    title = run.record["title"]
    return Layer(title, run_series(run, run.status(), run.draws()[0]), fit, title)


@lru_cache(maxsize=4)
def _chain_layer(label: str, path: Path, bound: BoundModel, dm_amplitude: str | None) -> Layer:
    """The chain is read as a fit of the builder's model."""
    try:
        chain = read_chain(path).on(bound, dm_amplitude)
    except InputError as error:
        title = f"Chain {label} cannot be shown with the builder's model. {error}"
        return Layer(title, {}, None, f"Chain {label}")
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
    title = f"Chain {label}, with the builder's model. {' '.join(notes)}"
    return Layer(title, parameters, fit, f"Chain {label}")


@lru_cache(maxsize=4)
def _overlay(layers: tuple[Layer, ...]) -> Drawn:
    coloured = zip(layers, CHAIN_COLOURS, strict=False)
    legend = [swatch(colour) + span(layer.title) for layer, colour in coloured]
    note = (
        "Medians with 68% bands. JS is the largest Jensen-Shannon divergence between two runs, "
        "from 0 to 0.69; below about 0.005 it is sampling noise."
    )
    return "<br>".join([*legend, span(note, "muted")]), *overlay_figures(layers)
