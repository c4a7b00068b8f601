"""Ticking a grid of models, and launching it."""

from typing import Any

import panel as pn
import panel_material_ui as pmui
from panel.viewable import Viewer

from ptanoise_core.errors import InputError
from ptanoise_core.model.bases import FourierBasis
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.processes import CHROMATIC, DM, RED_NOISE
from ptanoise_core.model.registry import KERNELS
from ptanoise_core.model.variants import Grid
from ptanoise_core.sampling.forecast import batch_seconds

from ...reporting.descriptions import duration
from ...reporting.markup import span
from ..background import Latest
from ..fields import small_button, toggles
from ..theme import html_pane
from ..workspace import Workspace

_OFF = "off"
_PROCESSES = {usual.name: usual.title for usual in (DM, CHROMATIC, RED_NOISE)}


class GridLauncher(Viewer):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self._planning, self._launching = Latest(self._refuse), Latest(workspace.report)
        self._rows = pn.Column(sizing_mode="stretch_width")
        kinds = {"Off": _OFF} | {kernel.title: kind for kind, kernel in KERNELS.items()}
        self._kernels = {
            name: self._axis(f"{title} kernel", kinds) for name, title in _PROCESSES.items()
        }
        self._dts = self._axis("dt (days)", {str(dt): dt for dt in (30, 15, 7, 3, 1)})
        counts = {str(count): count for count in (10, 15, 20, 30, 50, 70, 100, 150)}
        self._modes = {
            name: self._axis(f"{title} modes", counts) for name, title in _PROCESSES.items()
        }
        self._events = self._axis("With and without", {})
        self._launch = small_button(
            "Launch grid",
            self._start,
            "Runs every combination that is not stored yet.",
            variant="contained",
            color="secondary",
            margin=(4, 10),
        )
        hint = "Fixes it at the medians of the run on show, which speeds up further runs."
        self._quick = small_button("Quick: fix white noise", self._fix_white, hint, margin=4)
        self._forecast = html_pane(margin=(9, 6))
        self._view = pn.Column(
            self._rows,
            pn.Row(self._launch, self._forecast, self._quick, sizing_mode="stretch_width"),
            sizing_mode="stretch_width",
        )
        workspace.param.watch(self._plan, ["bound", "ess", "seed"])
        workspace.param.watch(self._offer_quick, "status")
        self._plan()
        self._offer_quick()

    def __panel__(self) -> pn.Column:
        return self._view

    def _axis(self, title: str, options: dict[str, Any]) -> tuple[Any, pn.Row]:
        ticks = toggles(options, "Each ticked choice multiplies the models.", pmui.CheckButtonGroup)
        ticks.param.watch(self._plan, "value")
        label = html_pane(
            span(title, "muted"), width=120, sizing_mode="fixed", margin=(5, 0, 0, 10)
        )
        name = f"grid-{title.lower().split(' (')[0].replace(' ', '-')}"
        row = pn.Row(label, ticks, sizing_mode="stretch_width", max_width=800, css_classes=[name])
        self._rows.append(row)
        return ticks, row

    def _grid(self, bound: BoundModel) -> Grid:
        """Also shows just the axes that can matter."""
        present = {gp.name: gp.kernel.kind for gp in bound.model.gps}
        kernels = {name: list(ticks.value) for name, (ticks, _) in self._kernels.items()}
        for name, (_, row) in self._modes.items():
            kinds = kernels[name] or [present.get(name, _OFF)]
            row.visible = any(
                kind != _OFF and KERNELS[kind].basis is FourierBasis for kind in kinds
            )
        events, (ticks, row) = [event.name for event in bound.model.events], self._events
        row.visible = bool(events)
        if list(ticks.options) != events:
            ticks.param.update(
                options=events, value=[name for name in ticks.value if name in events]
            )
        return Grid(
            {
                name: [None if kind == _OFF else kind for kind in kinds]
                for name, kinds in kernels.items()
            },
            list(self._dts[0].value),
            {name: list(ticks.value) for name, (ticks, row) in self._modes.items() if row.visible},
            list(ticks.value),
        )

    def _plan(self, *_: object) -> None:
        workspace, base = self.workspace, self.workspace.bound
        self._launch.disabled = base is None
        if base is None:
            return
        grid, services, ess = self._grid(base), workspace.services, workspace.ess
        seed = workspace.seed

        def plan() -> str:
            bounds = grid.bind(base)
            stored = services.store.find(bounds, seed)
            needed = [
                bound
                for bound, run in zip(bounds, stored, strict=True)
                if not (run and run.status().converged and run.settings.ess >= ess)
            ]
            time = duration(batch_seconds(needed, ess, services.coordinator.workers))
            count = f"{len(bounds)} {'model' if len(bounds) == 1 else 'models'}"
            text = f"{count}, {len(bounds) - len(needed)} already run." + (
                f" Forecast: about {time}." if needed else ""
            )
            return f"{text} What is not ticked stays as in the builder."

        self._planning.submit(
            plan, lambda text: self._forecast.param.update(object=span(text, "muted"))
        )

    def _refuse(self, error: Exception) -> None:
        self._forecast.object, self._launch.disabled = span(str(error), "muted"), True

    def _start(self) -> None:
        workspace, base = self.workspace, self.workspace.bound
        grid, services, ess, seed = (
            self._grid(base),
            workspace.services,
            workspace.ess,
            workspace.seed,
        )
        self._launching.submit(
            lambda: services.coordinator.ensure(services.store, grid.bind(base), ess, seed),
            lambda _: self._forecast.param.update(
                object=span("Launched. Stored runs are reused.", "muted")
            ),
        )

    def _offer_quick(self, *_: object) -> None:
        status = self.workspace.status
        self._quick.disabled = not (status and status.converged) or bool(
            self.workspace.run.conditions.fixed_white
        )

    def _fix_white(self) -> None:
        try:
            self.workspace.set_noise(self.workspace.run.white_medians())
        except InputError as error:
            self.workspace.report(error)
