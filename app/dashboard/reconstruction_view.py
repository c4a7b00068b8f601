"""The Reconstruction tab."""

from dataclasses import dataclass

import panel as pn

from ptanoise_core.analysis.reconstruction import Reconstruction, reconstruct
from ptanoise_core.analysis.residuals import Residuals, post_fit_residuals
from ptanoise_core.data.timing import prepare_timing
from ptanoise_core.model.model import Model
from ptanoise_core.model.registry import WAVEFORMS

from ..reporting.markup import span
from .controls import Choice, switch
from .event_search import EventSearch
from .plots import ReconstructionPlots
from .theme import html_pane
from .view import FitView
from .workspace import Workspace

EVENT_WINDOW_DAYS = 30


@dataclass(frozen=True)
class Scene:
    caption: str
    level: str
    residuals: Residuals
    fit: Reconstruction | None = None
    model: Model | None = None


class ReconstructionView(FitView):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._plots = ReconstructionPlots(workspace.report, self._place_event)
        self._caption = html_pane(min_height=36, margin=(10, 10, 0, 10), css_classes=["caption"])
        self._click = Choice(self.state, "click_adds", width=120, margin=6)
        events = (w.title for w in WAVEFORMS.values() if w.onset)
        self._click.offer({"Nothing": ""} | {title: title for title in events})
        self._search = EventSearch(workspace, self._plots)
        tools = (switch(self.state, "all_toas"), self._click.widget, self._search.button)
        self.controls.objects = [
            pn.Row(self._caption, *tools, sizing_mode="stretch_width"),
            self._search,
        ]
        self.results.objects = [self._plots]

    def subject(self) -> tuple:
        return *super().subject(), "toas" if self.state.all_toas else "epochs"

    def refresh(self) -> None:
        self._search.refresh()
        super().refresh()

    def compute(self, subject: tuple) -> Scene:
        (pulsar, _, level), fit = subject, self.fit(subject)
        if fit is None:
            residuals = post_fit_residuals(pulsar, prepare_timing(pulsar, "keep"))
            return Scene("The file's own residuals, until the model suits them.", level, residuals)
        curves = reconstruct(fit.bound, fit.draws)
        dashed = "; dashed: the injected truth" if pulsar.truth else ""
        caption = f"{fit.caption} Medians with 68% and 95% bands{dashed}."
        return Scene(caption, level, curves.residuals, curves, fit.bound.model)

    def draw(self, scene: Scene) -> None:
        self._caption.object = span(scene.caption, "muted")
        self._plots.show(scene.residuals, scene.fit, scene.model, scene.level)

    def _place_event(self, mjd: float) -> None:
        if title := self._click.value:
            window = [float(round(mjd) + side * EVENT_WINDOW_DAYS) for side in (-1, 1)]
            pulsar, self.state.click_adds = self.workspace.pulsar, ""
            self.workspace.edit(lambda draft: draft.add(title, pulsar, t0=window, from_data=["t0"]))
