"""The Reconstruction tab."""

from dataclasses import dataclass

import numpy as np
import panel as pn
import panel_material_ui as pmui

from ptanoise_core.analysis.reconstruction import Reconstruction, reconstruct
from ptanoise_core.analysis.residuals import Residuals, post_fit_residuals
from ptanoise_core.data.timing import prepare_timing
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.registry import WAVEFORMS
from ptanoise_core.model.waveforms import ONSET

from ..reporting.markup import span
from .builder import add_component
from .event_search import EventSearch
from .fields import switch
from .fitted import FitView
from .help import explain
from .plots import ReconstructionPlots
from .theme import html_pane
from .workspace import Workspace

EVENT_WINDOW_DAYS = 30
_NO_EVENT = "Nothing"


@dataclass(frozen=True)
class Scene:
    caption: str
    residuals: Residuals
    bound: BoundModel | None = None
    fit: Reconstruction | None = None
    medians: dict[str, float] | None = None


class ReconstructionView(FitView):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._scene: Scene | None = None
        self._plots = ReconstructionPlots(workspace.report, self._place_event)
        self._caption = html_pane(height=36, margin=(10, 10, 0, 10), css_classes=["caption"])
        self._all_toas = switch("All TOAs", "Instead of their averages over each epoch.")
        self._all_toas.param.watch(
            lambda _: self.draw(self._scene) if self._scene else None, "value"
        )
        events = [_NO_EVENT, *(w.title for w in WAVEFORMS.values() if ONSET in w.quantities)]
        self._click = pmui.Select(
            label="A click adds", options=events, size="small", width=120, margin=6
        )
        explain(self._click, "Then click a plot at the time of the event.")
        search = EventSearch(workspace, self._plots)
        self.layout.objects = [
            pn.Row(
                self._caption,
                self._all_toas,
                self._click,
                search.button,
                sizing_mode="stretch_width",
            ),
            search,
            self._plots,
        ]

    def compute(self, subject: tuple) -> Scene:
        pulsar, fit = subject[0], self.fit(subject)
        if fit is None:
            residuals = post_fit_residuals(pulsar, prepare_timing(pulsar, "keep"))
            return Scene("The file's own residuals, until the model is valid.", residuals)
        curves = reconstruct(fit.bound, fit.draws)
        names = (parameter.name for parameter in fit.bound.parameters)
        medians = dict(zip(names, np.median(fit.draws.values, axis=0).tolist(), strict=True))
        dashed = "; dashed: the injected truth" if pulsar.truth else ""
        caption = f"{fit.caption} Medians with 68% and 95% bands{dashed}."
        return Scene(caption, curves.residuals, fit.bound, curves, medians)

    def draw(self, scene: Scene) -> None:
        self._scene, fit = scene, scene.fit
        self.workspace.known |= scene.medians or {}
        self._caption.object = span(scene.caption, "muted")
        model = scene.bound.model if scene.bound else None
        level = "toas" if self._all_toas.value else "epochs"
        self._plots.show(scene.residuals, fit, model, level)

    def _place_event(self, mjd: float) -> None:
        if self._click.value != _NO_EVENT:
            window = [float(round(mjd) + side * EVENT_WINDOW_DAYS) for side in (-1, 1)]
            title, self._click.value = self._click.value, _NO_EVENT
            add_component(self.workspace, title, t0=window, from_data=["t0"])
