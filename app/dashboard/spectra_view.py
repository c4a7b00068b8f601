"""The Spectra tab."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import panel as pn
import panel_material_ui as pmui

from ptanoise_core.analysis.spectra import (
    ProcessSpectrum,
    process_spectra,
    qp_portrait,
    structure_function,
    white_level,
)
from ptanoise_core.errors import InputError
from ptanoise_core.model.bases import NodeBasis
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.kernels import QuasiPeriodic, QuasiPeriodicRF
from ptanoise_core.model.model import Model
from ptanoise_core.model.processes import GP
from ptanoise_core.model.spectra import FreeSpectrum, PowerLaw, Spectrum
from ptanoise_core.model.variants import with_process
from ptanoise_core.units import REFERENCE_MHZ

from ..figures.spectra import basis_chart, portrait_charts, spectra_chart, structure_chart
from ..reporting.markup import span
from .fields import flow, slider, small_button
from .fitted import Fit, FitView
from .help import explain
from .plots import Figure, Plot, side_by_side
from .theme import html_pane
from .view import Switcher, View
from .workspace import Workspace


def spectra_tab(workspace: Workspace) -> Switcher:
    views = {
        "Processes": lambda: SpectraView(workspace),
        "QP kernel": lambda: KernelView(workspace),
    }
    return Switcher.with_buttons(views, "The model's spectra, or a QP kernel to play with.")


@dataclass(frozen=True)
class Spectra:
    caption: str
    charts: tuple[Figure | None, ...] = (None, None, None)


class SpectraView(FitView):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._radio = pmui.IntInput(
            label="Radio frequency (MHz)",
            value=round(REFERENCE_MHZ),
            step=100,
            size="small",
            width=170,
        )
        explain(self._radio, "Chromatic spectra are scaled to it.").param.watch(
            self.refresh, "value"
        )
        hint = "Runs the model with each power law freed, and draws its violins here."
        self._free = small_button("Run a free spectrum", self._run_free, hint, variant="outlined")
        self._free.align = "center"
        self._caption = html_pane(margin=(8, 10), css_classes=["caption"])
        sizes = {"spectra": 290, "structure": 200, "basis": 200}
        self._plots = [Plot(name, workspace.report, size) for name, size in sizes.items()]
        self.layout.objects = [
            pn.Row(self._radio, self._free, self._caption, sizing_mode="stretch_width"),
            self._plots[0],
            side_by_side(*self._plots[1:]),
        ]

    def subject(self) -> tuple:
        return *super().subject(), self._radio.value

    def progress(self) -> tuple:
        return self.workspace.store_progress()

    def compute(self, subject: tuple) -> Spectra:
        radio = subject[-1]
        if not radio or not 10 <= radio <= 1e5:
            raise InputError("Give a radio frequency from 10 to 100,000 MHz.")
        if (fit := self.fit(subject)) is None:
            return Spectra("The spectra appear once the model is valid.")
        bound, (others, remark) = fit.bound, self._counterparts(fit, radio)
        spectra = [*others, *process_spectra(bound, fit.draws.values, radio)]
        charts = (
            spectra_chart(spectra, white_level(bound, fit.typical), bound.pulsar.span, radio),
            structure_chart(structure_function(bound, fit.draws)),
            basis_chart(bound.pulsar, sorted(bound.model.time_steps)),
        )
        bands = " Medians with 68% and 95% bands." if fit.run is not None else ""
        return Spectra(f"{fit.caption}{bands} {remark}", charts)

    def _counterparts(self, fit: Fit, radio: float) -> tuple[list[ProcessSpectrum], str]:
        """From the newest run of these data that has a process as a free spectrum and we not, or
        the other way round."""
        ours = {gp.name: gp for gp in fit.bound.model.gps if isinstance(gp.kernel, Spectrum)}

        def pairs_with(gp: GP) -> bool:
            if (twin := ours.get(gp.name)) is None or twin.profile != gp.profile:
                return False
            return twin.kernel.is_free_spectrum != gp.kernel.is_free_spectrum

        for run in self.workspace.services.store.runs_on(fit.bound.pulsar) if ours else ():
            if (status := run.status()).sweeps and any(map(pairs_with, run.model.gps)):
                values = run.bound.values(np.concatenate(run.draws()[0]))
                found = [s for s in process_spectra(run.bound, values, radio) if pairs_with(s.spec)]
                return found, f"With run {run.id}{'' if status.converged else ', not converged'}."
        return [], ""

    def draw(self, spectra: Spectra) -> None:
        bound = self.workspace.bound
        self._caption.object = span(spectra.caption, "muted")
        self._free.visible = bound is not None and _freed(bound.model).gps != bound.model.gps
        for plot, chart in zip(self._plots, spectra.charts, strict=True):
            plot.show(chart)

    def _run_free(self) -> None:
        self.workspace.launch(lambda bound: [_freed(bound.model)])


def _freed(model: Model) -> Model:
    for gp in model.gps:
        if isinstance(gp.kernel, PowerLaw) and gp.role != "system":
            model = with_process(model, gp.name, FreeSpectrum.kind)
    return model


class KernelView(View):
    watched = ("bound",)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        starts = (-6.5, 2.6, 0.3, -0.4)
        self._sliders = [
            slider(each.symbol, each.default, start, each.meaning)
            for each, start in zip(QuasiPeriodic.quantities, starts, strict=True)
        ]
        for each in self._sliders:
            each.param.watch(self.refresh, "value")
        hint = "Moves the sliders to the model's QP process as it was last drawn."
        self._take = small_button("Take the fit's values", self._take_values, hint, margin=10)
        sizes = {"kernel": 190, "kernel-spectrum": 190, "kernel-path": 130}
        self._plots = [Plot(name, workspace.report, size) for name, size in sizes.items()]
        self.layout.objects = [
            flow([*self._sliders, self._take], align_items="center"),
            side_by_side(*self._plots[:2]),
            self._plots[2],
        ]

    def _periodic(self) -> Any:
        bound: BoundModel | None = self.workspace.bound
        processes = bound.processes if bound else []
        return next(
            (each for each in processes if type(each.kernel) in (QuasiPeriodic, QuasiPeriodicRF)),
            None,
        )

    def _take_values(self) -> None:
        values = self.workspace.bound.starting_values(self.workspace.known)[self._periodic().slots]
        for each, value in zip(self._sliders, values.tolist(), strict=False):
            each.value = min(max(value, each.start), each.end)

    def subject(self) -> tuple:
        process = self._periodic()
        self._take.visible = process is not None
        values = tuple(each.value for each in self._sliders)
        return (
            values,
            process.spec.basis.dt if process else NodeBasis.dt,
            self.workspace.pulsar.span,
        )

    def compute(self, subject: tuple) -> list[Figure]:
        values, dt, span_seconds = subject
        return portrait_charts(qp_portrait(np.array(values, float), dt, span_seconds), dt)

    def draw(self, charts: list[Figure]) -> None:
        for plot, chart in zip(self._plots, charts, strict=True):
            plot.show(chart)
