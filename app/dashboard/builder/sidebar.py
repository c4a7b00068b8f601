"""The sidebar: presets, the cards of the model, and Run."""

from pathlib import Path

import panel as pn
import panel_material_ui as pmui
import param

from ptanoise_core.data.formats.paths import is_par
from ptanoise_core.errors import InputError, decode_text
from ptanoise_core.interop.par_model import model_of_par
from ptanoise_core.model.modelfile import model_to_toml, parse_model
from ptanoise_core.model.processes import USUAL_PROCESSES
from ptanoise_core.sampling.forecast import forecast_seconds

from ...presets import PRIOR_SETS
from ...reporting.descriptions import duration
from ...reporting.markup import span
from ..controls import Control, flow, menu_button
from ..downloader import Downloader
from ..editing import additions
from ..help import explain
from ..theme import html_pane
from ..uploader import upload_button
from ..workspace import Component, Workspace
from .card import Card
from .cards import EventCard, ProcessCard, SolarWindCard, TimingCard, WhiteCard
from .layers import LayersCard
from .run_settings import RunSettings

CUSTOM = "Custom"
_MOST_FULL_CARDS = 6
"""With more processes and events, all but the usual processes are compact."""


class Builder(Component):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._listed: dict[tuple[type, str], Card] = {}
        self._wind, self._white = SolarWindCard(workspace), WhiteCard(workspace)
        self._layers, self._timing = LayersCard(workspace), TimingCard(workspace)
        self._cards = pn.Column(sizing_mode="stretch_width")
        look = {"size": "small", "sizing_mode": "stretch_width", "margin": (8, 4)}
        self._preset = Control(pmui.Select(label="Preset", **look), self._choose_preset)
        self._summary = html_pane(height=36, margin=(8, 4, 0, 8))
        self._run = pmui.Button(
            label="Run",
            icon="play_arrow",
            color="secondary",
            width=104,
            margin=(8, 4),
            on_click=lambda _: workspace.start_run(),
        )
        explain(self._run, "Samples this model until it has converged, unless that has been done.")
        explain(self._preset.widget, "Replaces the model by a general or a published one.")
        self.view = pn.Column(
            pn.Row(self._run, self._summary, sizing_mode="stretch_width"),
            self._preset.widget,
            self._cards,
            flow(self._actions()),
            RunSettings(workspace),
            sizing_mode="stretch_width",
            margin=(0, 4),
        )
        self._show_model()
        self._show_size()

    def _actions(self) -> list[pn.viewable.Viewable]:
        workspace, report = self.workspace, self.workspace.report
        add = menu_button("Add", additions(), self._add, "A further process, ECORR layer or event.")
        priors = menu_button(
            "Prior set",
            PRIOR_SETS,
            lambda paper: workspace.edit(lambda draft: draft.apply_priors(PRIOR_SETS[paper])),
            "Either paper's white-noise and amplitude priors.",
        )
        hint = "Open a model file, or the noise lines of a par file."
        load = upload_button("Load", ".toml,.par", self._load, report, hint)
        save = Downloader({"Save": self._model_file}, report, "Download the model file.")
        return [add, priors, save] if self.services.is_demo else [add, priors, load, save]

    def _add(self, title: str) -> None:
        workspace, state, before = self.workspace, self.state, self.state.model
        workspace.edit(lambda draft: draft.add(title, workspace.pulsar))
        if before and state.model and len(state.model.ecorrs) > len(before.ecorrs):
            # A new layer is of little use until it has been given its TOAs.
            with state.amending():
                unfolded = sorted({*state.unfolded, self._layers.title})
                state.param.update(layer=state.model.ecorrs[-1].name, unfolded=unfolded)

    def _load(self, content: bytes, name: str) -> None:
        try:
            if is_par(Path(name)):
                model, notes = model_of_par(decode_text(content, name), self.workspace.pulsar)
            else:
                model, notes = parse_model(content), []
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        self.workspace.set_model(model)
        self.workspace.notice = " ".join(notes)

    def _model_file(self) -> tuple[str, str]:
        return "model.toml", model_to_toml(self.workspace.settled_bound().model)

    def _choose_preset(self, label: str) -> None:
        data = self.workspace.subject.data
        for name, preset in data.presets.items() if data else ():
            if preset.model.label == label:
                self.workspace.set_model(preset.model, name)

    @param.depends(
        "workspace.subject",
        "workspace.error",
        "state.model",
        "state.preset",
        "state.unfolded",
        "state.shelved",
        "state.layer",
        watch=True,
    )
    def _show_model(self) -> None:
        data, model = self.workspace.subject.data, self.state.model
        if data is None or model is None:
            return
        labels = [preset.model.label for preset in data.presets.values()]
        is_preset = self.state.preset in data.presets
        own = f"{CUSTOM}: {model.label}" if model.label else CUSTOM
        shown = data.presets[self.state.preset].model.label if is_preset else own
        self._preset.show(options=list(dict.fromkeys([*labels, shown])), value=shown)
        processes = dict.fromkeys([*USUAL_PROCESSES, *(gp.name for gp in model.gps)])
        cards = [self._card(ProcessCard, name) for name in processes]
        cards += [self._card(EventCard, event.name) for event in model.events]
        for card in cards[len(USUAL_PROCESSES) :]:
            card.is_compact = len(cards) > _MOST_FULL_CARDS
        layers = [self._layers] if self._layers.table() else []
        cards += [self._wind, self._white, *layers, self._timing]
        for card in cards:
            card.refresh()
        if (views := [card.view for card in cards]) != self._cards.objects:
            self._cards.objects = views

    def _card(self, kind: type[ProcessCard | EventCard], name: str) -> Card:
        if (kind, name) not in self._listed:
            self._listed[kind, name] = kind(self.workspace, name)
        return self._listed[kind, name]

    @param.depends("workspace.subject", "state.ess", watch=True)
    def _show_size(self) -> None:
        workspace, bound = self.workspace, self.workspace.bound
        is_marked = bool(workspace.subject.faults or {"ess", "seed"} & self.state.faults().keys())
        self._run.disabled = bound is None or is_marked
        if bound is None or is_marked:
            reason = (
                "Correct the marked field." if is_marked else "The model does not suit the data."
            )
            self._summary.object = span(reason, "fault")
            return
        forecast = duration(
            forecast_seconds(bound, self.state.ess, self.services.coordinator.workers)
        )
        size = f"{bound.n_columns:,} basis columns, {len(bound.free_names)} free parameters"
        self._summary.object = (
            f"{span(size, 'muted')}<br>{span(f'Forecast: about {forecast}', 'muted')}"
        )
