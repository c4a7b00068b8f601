"""The sidebar: presets, the cards of the model, and Run."""

from functools import partial
from typing import Any

import panel as pn
import panel_material_ui as pmui
from panel.viewable import Viewer

from ptanoise_core.model.modelfile import model_to_toml, parse_model
from ptanoise_core.model.processes import USUAL_PROCESSES, WIND_PROCESS
from ptanoise_core.model.profiles import SOLAR
from ptanoise_core.model.registry import KERNELS, WAVEFORMS
from ptanoise_core.model.variants import unused_name
from ptanoise_core.sampling.forecast import forecast_seconds

from ..presets import PRIOR_SETS
from ..reporting.descriptions import duration
from ..reporting.markup import span
from .cards import (
    Card,
    EventCard,
    ListedCard,
    ProcessCard,
    SolarWindCard,
    TimingCard,
    WhiteCard,
    white_quantities,
)
from .downloader import Downloader
from .fields import flow, menu_button
from .help import explain
from .run_settings import RunSettings
from .theme import html_pane
from .uploader import upload_button
from .workspace import Workspace

CUSTOM = "Custom"


class Builder(Viewer):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self._processes: dict[str, ListedCard] = {
            name: ProcessCard(workspace, usual.title, {"name": name, "index": usual.profile.entry})
            for name, usual in USUAL_PROCESSES.items()
        }
        self._events: dict[str, ListedCard] = {}
        self._others = [SolarWindCard(workspace), WhiteCard(workspace), TimingCard(workspace)]
        self._cards = pn.Column(sizing_mode="stretch_width")
        self._preset = pmui.Select(
            label="Preset", size="small", sizing_mode="stretch_width", margin=(8, 4)
        )
        self._preset.param.watch(self._choose_preset, "value")
        self._summary = html_pane(height=36, margin=(8, 4, 0, 8))
        self._run = pmui.Button(
            label="Run",
            icon="play_arrow",
            color="secondary",
            width=104,
            margin=(8, 4),
            on_click=lambda _: workspace.start_run(),
        )
        explain(self._run, "Samples this model until it has converged.")
        explain(self._preset, "Replaces the model by a general or a published one.")
        self._view = pn.Column(
            pn.Row(self._run, self._summary, sizing_mode="stretch_width"),
            self._preset,
            self._cards,
            flow(self._actions()),
            RunSettings(workspace),
            sizing_mode="stretch_width",
            margin=(0, 4),
        )
        workspace.param.watch(self._show_model, ["tables", "pulsar", "presets"])
        workspace.param.watch(self._show_size, ["bound", "ess"])
        self._show_model()
        self._show_size()

    def __panel__(self) -> pn.Column:
        return self._view

    def _actions(self) -> list[Any]:
        additions = ["Process", "System noise", "Band noise", "Solar-wind process"]
        additions += [waveform.title for waveform in WAVEFORMS.values()]
        add = menu_button(
            "Add", additions, partial(add_component, self.workspace), "A further process or event."
        )
        priors = menu_button(
            "Prior set",
            PRIOR_SETS,
            self._choose_priors,
            "Either paper's white-noise and amplitude priors.",
        )
        report = self.workspace.report
        load = upload_button("Load", ".toml", self._load, report, "Open a model file.")
        save = Downloader({"Save": self._model_file}, report, "Download the model file.")
        return [add, priors, save] if self.workspace.services.is_demo else [add, priors, load, save]

    def _load(self, content: bytes, name: str) -> None:
        self.workspace.set_model(parse_model(content))

    def _model_file(self) -> tuple[str, str]:
        return "model.toml", model_to_toml(self.workspace.valid_bound().model)

    def _choose_priors(self, paper: str) -> None:
        self.workspace.edit(lambda tables: _apply_priors(tables, PRIOR_SETS[paper]))

    def _choose_preset(self, event: Any) -> None:
        preset = self.workspace.presets.get(event.new)
        if preset and event.new != self.workspace.tables.get("label"):
            self.workspace.set_model(preset.model, preset.note)

    def _show_model(self, *_: object) -> None:
        workspace, tables = self.workspace, self.workspace.tables
        label = tables.get("label")
        options = list(dict.fromkeys([*workspace.presets, label or CUSTOM]))
        self._preset.param.update(options=options, value=label or CUSTOM)
        processes = dict.fromkeys(
            [*USUAL_PROCESSES, *(table["name"] for table in tables.get("gp", []))]
        )
        for name in processes.keys() - self._processes.keys():
            self._processes[name] = ProcessCard(workspace, name, {"name": name})
        events = [table["name"] for table in tables.get("event", [])]
        for name in set(events) - self._events.keys():
            self._events[name] = EventCard(workspace, name, {"name": name})
        cards: list[Card] = [self._processes[name] for name in processes]
        cards += [*(self._events[name] for name in events), *self._others]
        for card in cards:
            card.refresh()
        if (views := [card.__panel__() for card in cards]) != self._cards.objects:
            self._cards.objects = views

    def _show_size(self, *_: object) -> None:
        bound = self.workspace.bound
        self._run.disabled = bound is None
        if bound is None:
            self._summary.object = span("The model is not valid yet.", "muted")
            return
        workers = self.workspace.services.coordinator.workers
        forecast = duration(forecast_seconds(bound, self.workspace.ess, workers))
        size = f"{bound.n_columns:,} basis columns, {len(bound.free_names)} free parameters"
        self._summary.object = (
            f"{span(size, 'muted')}<br>{span(f'Forecast: about {forecast}', 'muted')}"
        )


def add_component(workspace: Workspace, title: str, **settings: Any) -> None:
    """Add a process, or an event by its waveform's title, under a name that is still free."""
    processes = {
        "Process": {"name": "gp", "kind": "se", "index": 2.0},
        "System noise": {
            "name": "system",
            "kind": "powerlaw",
            "backend": workspace.pulsar.backend_names[0],
        },
        "Band noise": {"name": "band", "kind": "powerlaw", "band": [1000.0, 2000.0]},
        "Solar-wind process": {"name": WIND_PROCESS.name, "kind": "se", "index": SOLAR.entry},
    }
    events = {w.title: {"name": w.default_name, "kind": kind} for kind, w in WAVEFORMS.items()}
    table = {**(processes | events)[title], **settings}

    def change(tables: dict[str, Any]) -> None:
        taken = [each["name"] for each in (*tables.get("gp", []), *tables.get("event", []))]
        named = table | {"name": unused_name(table["name"], taken)}
        tables.setdefault("gp" if title in processes else "event", []).append(named)

    workspace.edit(change)


def _apply_priors(tables: dict[str, Any], priors: dict[str, Any]) -> None:
    """Give every free parameter that the set covers its prior. Fixed ones stay fixed."""
    white = tables.setdefault("white", {})
    owners = [(white, white_quantities(white))]
    owners += [
        (gp, KERNELS[gp["kind"]].quantities)
        for gp in tables.get("gp", [])
        if gp.get("index") != SOLAR.entry
    ]
    for table, quantities in owners:
        for key in (quantity.key for quantity in quantities if quantity.key in priors):
            if not isinstance(table.get(key), float):
                table[key] = list(priors[key])
