"""Ticking a grid of models, and launching it."""

from functools import partial
from typing import Any

import panel as pn
import panel_material_ui as pmui

from ptanoise_core.model.bases import FourierBasis
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.processes import CHROMATIC, DM, RED_NOISE
from ptanoise_core.model.registry import KERNELS
from ptanoise_core.model.variants import Grid
from ptanoise_core.sampling.forecast import batch_seconds

from ...reporting.descriptions import duration, plural
from ...reporting.markup import span
from ..controls import Control, small_button, toggles
from ..editing import OFF, kernel_options
from ..theme import html_pane
from ..view import View
from ..workspace import Workspace

_PROCESSES = {usual.name: usual.title for usual in (DM, CHROMATIC, RED_NOISE)}
_DT, _EVENTS = "dt (days)", "With and without"
_DTS, _MODES = (30, 15, 7, 3, 1), (10, 15, 20, 30, 50, 70, 100, 150)


class GridLauncher(View):
    """Its axes go by their titles. Those that cannot matter to the model are hidden."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        titles = [f"{title} kernel" for title in _PROCESSES.values()]
        titles += [_DT, *(f"{title} modes" for title in _PROCESSES.values()), _EVENTS]
        self._axes = {title: self._axis(title) for title in titles}
        launch = small_button(
            "Launch grid",
            self._launch,
            "Runs every combination that is not stored yet.",
            variant="contained",
            color="secondary",
            margin=(4, 10),
        )
        hint = "Fixes it at the medians of the run on show, which speeds up further runs."
        self._quick = small_button("Quick: fix white noise", self._fix_white, hint, margin=4)
        self._forecast = html_pane(margin=(9, 6))
        self.controls.objects = [row for _, row in self._axes.values()]
        self.results.objects = [
            pn.Row(launch, self._forecast, self._quick, sizing_mode="stretch_width")
        ]

    def _axis(self, title: str) -> tuple[Control, pn.Row]:
        ticks = toggles({}, "Each ticked choice multiplies the models.", pmui.CheckButtonGroup)
        label = html_pane(
            span(title, "muted"), width=120, sizing_mode="fixed", margin=(5, 0, 0, 10)
        )
        name = f"grid-{title.lower().split(' (')[0].replace(' ', '-')}"
        row = pn.Row(label, ticks, sizing_mode="stretch_width", max_width=800, css_classes=[name])
        return Control(ticks, partial(self._tick, title)), row

    def _tick(self, title: str, ticked: list) -> None:
        self.state.grid = {k: v for k, v in {**self.state.grid, title: ticked}.items() if v}

    def _options(self, bound: BoundModel) -> dict[str, dict[str, Any]]:
        """Of each axis that can matter."""
        options: dict[str, dict[str, Any]] = {_DT: {str(dt): dt for dt in _DTS}}
        for name, title in _PROCESSES.items():
            own = bound.model.gp(name)
            kinds = options[f"{title} kernel"] = kernel_options(own and own.profile.entry)
            tried = self._ticked(f"{title} kernel", kinds) or [own.kernel.kind if own else OFF]
            if any(kind != OFF and KERNELS[kind].basis is FourierBasis for kind in tried):
                options[f"{title} modes"] = {str(count): count for count in _MODES}
        events = {event.name: event.name for event in bound.model.events}
        return options | ({_EVENTS: events} if events else {})

    def _ticked(self, title: str, options: dict[str, Any]) -> list:
        return [each for each in options.values() if each in self.state.grid.get(title, ())]

    def _grid(self, bound: BoundModel) -> Grid:
        ticked = {title: self._ticked(title, each) for title, each in self._options(bound).items()}
        kernels = {
            name: [None if kind == OFF else kind for kind in ticked[f"{title} kernel"]]
            for name, title in _PROCESSES.items()
        }
        modes = {name: ticked.get(f"{title} modes", []) for name, title in _PROCESSES.items()}
        return Grid(kernels, ticked[_DT], modes, ticked.get(_EVENTS, []))

    def refresh(self) -> None:
        bound, run, status = self.workspace.bound, self.workspace.run, self.workspace.status
        self.view.visible = bound is not None
        if bound is None:
            return
        if self.subject() != self._subject:
            options = self._options(bound)
            for title, (ticks, row) in self._axes.items():
                row.visible, offered = title in options, options.get(title, {})
                ticks.show(options=offered, value=self._ticked(title, offered))
        self._quick.disabled = not (run and status.converged) or bool(
            run.record["footing"]["fixed_white"]
        )
        super().refresh()

    def subject(self) -> tuple:
        bound = self.workspace.bound
        return bound, bound and self._grid(bound), self.state.ess, self.state.seed

    def progress(self) -> tuple:
        return self.workspace.store_progress()

    def compute(self, subject: tuple) -> str:
        base, grid, ess, seed = subject
        bounds = grid.bind(base)
        needed = [
            bound
            for bound, run in zip(bounds, self.services.store.find(bounds, seed), strict=True)
            if not (run and run.status().converged and run.settings.ess >= ess)
        ]
        time = duration(batch_seconds(needed, ess, self.services.coordinator.workers))
        text = f"{plural(len(bounds), 'model')}, {len(bounds) - len(needed)} already run."
        forecast = f" Forecast: about {time}." if needed else ""
        return f"{text}{forecast} What is not ticked stays as in the builder."

    def draw(self, text: str) -> None:
        self._forecast.object = span(text, "muted")

    def _launch(self) -> None:
        self.workspace.run_variants(lambda base: self._grid(base).models(base.model))

    def _fix_white(self) -> None:
        if (run := self.workspace.run) is not None:
            self.workspace.in_background(run.white_medians, self.workspace.use_noise)
