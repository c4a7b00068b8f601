"""The Spectra tab."""

from dataclasses import dataclass

import numpy as np
import panel as pn

from ptanoise_core.analysis.reconstruction import LEVELS
from ptanoise_core.analysis.spectra import (
    ProcessSpectrum,
    process_spectra,
    structure_function,
    white_level,
)
from ptanoise_core.interop.tables import Table
from ptanoise_core.model.model import Model
from ptanoise_core.model.processes import GP
from ptanoise_core.model.spectra import FreeSpectrum, PowerLaw, Spectrum
from ptanoise_core.model.variants import with_process

from ..figures.spectra import basis_chart, spectra_chart, structure_chart
from ..reporting.markup import span
from .controls import small_button, whole_number
from .fitted import Fit
from .kernel_view import KernelView
from .plots import Figure, side_by_side
from .tables import TableDownload
from .theme import html_pane
from .view import FitView, SubViews
from .workspace import Workspace


def spectra_tab(workspace: Workspace) -> SubViews:
    return SubViews(workspace, "spectra", {"Processes": SpectraView, "QP kernel": KernelView})


@dataclass(frozen=True)
class Spectra:
    caption: str
    charts: tuple[Figure | None, ...] = (None, None, None)
    table: Table | None = None


class SpectraView(FitView):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        hint = "Runs the model with each power law freed, and draws its violins here."
        self._free = small_button("Run a free spectrum", self._run_free, hint, variant="outlined")
        self._free.align = "center"
        self._caption = html_pane(margin=(8, 10), css_classes=["caption"])
        sizes = {"spectra": 290, "structure": 200, "basis": 200}
        self._plots = [self.plot(name, size) for name, size in sizes.items()]
        self._numbers = TableDownload("spectra", workspace.report)
        radio = whole_number(workspace, "radio_mhz", 170)
        self.controls.objects = [
            pn.Row(radio, self._free, self._caption, sizing_mode="stretch_width")
        ]
        self.results.objects = [self._plots[0], self._numbers, side_by_side(*self._plots[1:])]

    def subject(self) -> tuple:
        return *super().subject(), self.state.radio_mhz

    def progress(self) -> tuple:
        return self.workspace.store_progress()

    def compute(self, subject: tuple) -> Spectra:
        if (fit := self.fit(subject)) is None:
            return Spectra("The spectra appear once the model suits the data.")
        bound, radio = fit.bound, subject[-1]
        (others, remark), own = (
            self._counterparts(fit, radio),
            process_spectra(bound, fit.draws.values, radio),
        )
        charts = (
            spectra_chart(
                [*others, *own], white_level(bound, fit.typical), bound.pulsar.span, radio
            ),
            structure_chart(structure_function(bound, fit.draws)),
            basis_chart(bound.pulsar, sorted(bound.model.time_steps)),
        )
        bands = " Medians with 68% and 95% bands." if fit.run is not None else ""
        table = _table({fit.caption: own, remark: others}, radio) if own else None
        return Spectra(f"{fit.caption}{bands} {remark}", charts, table)

    def _counterparts(self, fit: Fit, radio: float) -> tuple[list[ProcessSpectrum], str]:
        """From the newest run of these data that has a process as a free spectrum and we not, or
        the other way round."""
        ours = {gp.name: gp for gp in fit.bound.model.gps if isinstance(gp.kernel, Spectrum)}

        def pairs_with(gp: GP) -> bool:
            if (twin := ours.get(gp.name)) is None or twin.profile != gp.profile:
                return False
            return twin.kernel.is_free_spectrum != gp.kernel.is_free_spectrum

        for run in self.services.store.runs_on(fit.bound.pulsar) if ours else ():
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
        self._numbers.fill(spectra.table)

    def _run_free(self) -> None:
        self.workspace.run_variants(lambda bound: [_freed(bound.model)])


def _table(by_origin: dict[str, list[ProcessSpectrum]], radio_mhz: float) -> Table:
    rows = [
        [each.spec.title, frequency, *levels, origin]
        for origin, spectra in by_origin.items()
        for each in spectra
        for frequency, levels in zip(
            each.frequencies.tolist(),
            np.quantile(each.draws, LEVELS, axis=0).T.tolist(),
            strict=True,
        )
    ]
    first, *others = (f"{100 * level:g}%" for level in LEVELS)
    unit = f"PSD at {radio_mhz:g} MHz (s²/Hz), {first}"
    return Table(["Process", "Frequency (Hz)", unit, *others, "From"], rows)


def _freed(model: Model) -> Model:
    for gp in model.gps:
        if isinstance(gp.kernel, PowerLaw) and gp.role != "system":
            model = with_process(model, gp.name, FreeSpectrum.kind)
    return model
