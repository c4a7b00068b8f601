"""Posteriors and reconstructions of several runs on top of one another."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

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
from ..controls import Choice
from ..plots import Figure
from ..run_names import labelled
from ..theme import html_pane
from ..workspace import Workspace
from .ranked import RankedView

Drawn = tuple[str, Figure | None, list[Figure]]
_EMPTY = "Converged runs of this pulsar, and other samplers' chains, can be overlaid here."


class OverlayView(RankedView):
    """Any converged runs of the pulsar can be overlaid, even if they cannot be ranked."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._chosen = Choice(
            self.state, "overlaid", max_items=len(CHAIN_COLOURS), sizing_mode="stretch_width"
        )
        self._legend, self._marginals = html_pane(), self.plot("overlay")
        self._curves = self.plot("curves", 170)
        self._drawn: Drawn | None = None
        self.controls.objects = [self._chosen.widget]
        self.results.objects = [self._legend, self._curves, self._marginals]

    def subject(self) -> tuple:
        return *super().subject(), tuple(self.state.overlaid), self.state.dm_amplitude or None

    def summarise(
        self, league: League, names: dict[str, str], subject: tuple
    ) -> tuple[dict[str, str], list[str], Drawn | None]:
        (bound, wanted, dm_amplitude), store = subject, self.services.store
        runs = [entry.run for entry in league.settled]
        runs += [run for run, _ in league.excluded if run.status().converged]
        options = labelled(runs, names)
        layers: dict[str, Callable[[], Layer]] = {
            run.id: partial(_run_layer, store, run.id, run.status().rounds, names[run.id])
            for run in runs
        }
        for label, source in self.services.catalog.chains().items() if bound else ():
            options[f"Chain {label}"] = label
            assert source.path is not None
            layers[label] = partial(_chain_as_it_is, label, source.path, bound, dm_amplitude)
        usual = [run.id for run in runs[:2]]
        chosen = [each for each in wanted if each in layers][: len(CHAIN_COLOURS)] or usual
        return options, usual, _overlay(tuple(layers[key]() for key in chosen)) if chosen else None

    def draw(self, result: tuple[dict[str, str], list[str], Drawn | None]) -> None:
        options, usual, drawn = result
        self._chosen.offer(options, usual)
        self.controls.visible = bool(options)
        if drawn is None or drawn is not self._drawn:
            self._legend.object, marginals, curves = drawn or (box(_EMPTY, "empty"), None, None)
            self._marginals.show(marginals)
            self._curves.show(curves)
        self._drawn = drawn


@lru_cache(maxsize=8)
def _run_layer(store: RunStore, run_id: str, rounds: int, title: str) -> Layer:
    run = store.open(run_id)
    fit = reconstruct(run.bound, stored_draws(run.bound, run.rounds()))
    return Layer(title, run_series(run, run.status(), run.draws()[0]), fit, title)


def _chain_as_it_is(label: str, path: Path, bound: BoundModel, dm_amplitude: str | None) -> Layer:
    """A sampler may still be writing to it."""
    written = max(file.stat().st_mtime_ns for file in (path, *path.glob("*")))
    return _chain_layer(label, path, written, bound, dm_amplitude)


@lru_cache(maxsize=4)
def _chain_layer(
    label: str, path: Path, written: int, bound: BoundModel, dm_amplitude: str | None
) -> Layer:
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
