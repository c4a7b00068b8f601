"""What a pulsar's TOAs cover."""

from dataclasses import dataclass

import numpy as np

from ptanoise_core.analysis.reconstruction import Curve, daily_rows, elongation_curve
from ptanoise_core.analysis.residuals import Points, post_fit_residuals
from ptanoise_core.data.cuts import Coverage
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.data.solar import missing_geometry
from ptanoise_core.data.timing import prepare_timing, weighted_rms
from ptanoise_core.interop.tables import Table
from ptanoise_core.units import MICROSECOND, YEAR

from ...reporting.markup import box
from ..plots import DataPlots
from ..tables import TablePane
from ..theme import html_pane
from ..view import View
from ..workspace import Workspace
from .cutting import Cutter
from .files import Files


@dataclass(frozen=True)
class Overview:
    pulsar: Pulsar
    facts: str
    backends: Table
    points: Points
    elongation: Curve | None


class DataView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._facts, self._files = html_pane(margin=(6, 10)), Files(workspace)
        self._backends = TablePane("backends", workspace.report)
        self._cutter = Cutter(workspace, lambda boxes, dropped: self._plots.mark(boxes, dropped))
        self._plots: DataPlots = DataPlots(workspace.report, self._cutter.add_box)
        self.controls.objects = [self._files]
        self.results.objects = [self._facts, self._cutter, self._plots, self._backends]

    def refresh(self) -> None:
        super().refresh()
        self._files.refresh()
        self._cutter.refresh()

    def subject(self) -> tuple:
        return (self.workspace.pulsar,)

    def progress(self) -> None:
        return None

    def compute(self, subject: tuple) -> Overview:
        (pulsar,) = subject
        points = post_fit_residuals(pulsar, prepare_timing(pulsar, "keep")).toas
        days = daily_rows(pulsar, np.ones(pulsar.n_toas, dtype=bool))
        curve = None if missing_geometry(pulsar) else elongation_curve(pulsar, days)
        return Overview(pulsar, _facts(pulsar, curve), _backend_table(pulsar), points, curve)

    def draw(self, overview: Overview) -> None:
        self._facts.object = overview.facts
        self._backends.fill(overview.backends)
        self._plots.show(overview.pulsar, overview.points, overview.elongation)
        self._cutter.follow(overview.pulsar, overview.points)


def _facts(pulsar: Pulsar, elongation: Curve | None) -> str:
    whole = Coverage.of(pulsar)
    text = (
        f"{pulsar.span / YEAR:.1f} years from MJD {whole.mjd[0]:.0f} to {whole.mjd[1]:.0f}: "
        f"{whole.observations:,} observations, one in {whole.cadence_days or 0:.1f} days, "
        f"at {whole.radio_mhz[0]:.0f} to {whole.radio_mhz[1]:.0f} MHz. "
        f"Weighted rms {weighted_rms(pulsar) / MICROSECOND:.3f} µs."
    )
    if elongation is not None and elongation.bands is not None:
        text += f" Observed down to {elongation.bands.min():.1f}° from the Sun."
    return box(text, "prose") + box(" ".join(pulsar.provenance.notes), "muted")


def _backend_table(pulsar: Pulsar) -> Table:
    rows = []
    for name in pulsar.backend_names:
        coverage = Coverage.of(pulsar, pulsar.backends == name)
        ranges = ("{:.0f} to {:.0f}".format(*pair) for pair in (coverage.mjd, coverage.radio_mhz))
        cadence = f"{coverage.cadence_days:.1f}" if coverage.cadence_days else ""
        counts = (str(coverage.n_toas), str(coverage.observations))
        rows.append([name, *counts, *ranges, cadence, f"{coverage.median_error_us:.2f}"])
    headings = ["Backend", "TOAs", "Observations", "MJD", "MHz", "Cadence (d)", "Median σ (µs)"]
    return Table(headings, rows)
