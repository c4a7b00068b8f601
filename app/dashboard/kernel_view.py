"""A quasi-periodic kernel to play with."""

from functools import partial

import numpy as np

from ptanoise_core.analysis.spectra import qp_portrait
from ptanoise_core.model.bases import NodeBasis
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.kernels import QuasiPeriodic, QuasiPeriodicRF
from ptanoise_core.model.processes import PulsarProcess

from ..figures.spectra import portrait_charts
from .controls import flow, slider, small_button
from .fitted import FitSource
from .plots import Figure, side_by_side
from .view import View
from .workspace import Workspace

_QUANTITIES = QuasiPeriodic.quantities
_STARTS = (-6.5, 2.6, 0.3, -0.4)


def _periodic(bound: BoundModel | None) -> PulsarProcess | None:
    processes = bound.processes if bound else []
    return next((p for p in processes if type(p.kernel) in (QuasiPeriodic, QuasiPeriodicRF)), None)


class KernelView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._sliders = [
            slider(each.symbol, each.default, each.meaning, partial(self._move, each.key))
            for each in _QUANTITIES
        ]
        self._values: tuple[float, ...] = ()
        hint = "Moves the sliders to the model's QP process in the fit on show."
        self._take = small_button("Take the fit's values", self._take_values, hint, margin=10)
        sizes = {"kernel": 190, "kernel-spectrum": 190, "kernel-path": 130}
        self._plots = [self.plot(name, size) for name, size in sizes.items()]
        tools = [*(each.widget for each in self._sliders), self._take]
        self.controls.objects = [flow(tools, align_items="center")]
        self.results.objects = [side_by_side(*self._plots[:2]), self._plots[2]]

    def _move(self, key: str, value: float) -> None:
        self.state.kernel = {**self.state.kernel, key: value}

    def _take_values(self) -> None:
        def medians(source: FitSource, process: PulsarProcess) -> dict[str, float]:
            values = np.median(
                self.workspace.fits.of(source).draws.values[:, process.slots], axis=0
            )
            return {
                each.key: round(v, 3) for each, v in zip(_QUANTITIES, values.tolist(), strict=False)
            }

        if (source := self.workspace.fit_source()) and (process := _periodic(source.bound)):
            self.workspace.in_background(
                partial(medians, source, process),
                lambda found: self.state.param.update(kernel=found),
            )

    def refresh(self) -> None:
        values = tuple(
            float(
                np.clip(self.state.kernel.get(each.key, start), each.default.low, each.default.high)
            )
            for each, start in zip(_QUANTITIES, _STARTS, strict=True)
        )
        # Only on a change, or a slider would be pulled back while it is dragged.
        for control, value in (
            zip(self._sliders, values, strict=True) if values != self._values else ()
        ):
            control.show(value=value)
        self._values, self._take.visible = values, _periodic(self.workspace.bound) is not None
        super().refresh()

    def subject(self) -> tuple:
        process = _periodic(self.workspace.bound)
        basis = process.spec.basis if process else NodeBasis()
        return self._values, basis, self.workspace.pulsar.span

    def progress(self) -> None:
        return None

    def compute(self, subject: tuple) -> list[Figure]:
        values, basis, span_seconds = subject
        return portrait_charts(qp_portrait(np.array(values), basis.dt, span_seconds), basis.dt)

    def draw(self, charts: list[Figure]) -> None:
        for plot, chart in zip(self._plots, charts, strict=True):
            plot.show(chart)
