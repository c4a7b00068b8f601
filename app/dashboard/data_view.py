"""The Data tab: what the pulsar's TOAs cover, and cuts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import panel as pn
import panel_material_ui as pmui
from bokeh.models import BoxSelectTool, Range1d

from ptanoise_core.analysis.reconstruction import Curve, daily_rows, elongation_curve
from ptanoise_core.analysis.residuals import Points, post_fit_residuals
from ptanoise_core.data.cuts import Coverage, Cut
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.data.selection import Selection
from ptanoise_core.data.solar import missing_geometry
from ptanoise_core.data.timing import prepare_timing, weighted_rms
from ptanoise_core.errors import InputError
from ptanoise_core.interop.tables import Table
from ptanoise_core.units import DAY, MICROSECOND, YEAR

from ..reporting.markup import box
from .background import Latest
from .data_actions import DataActions
from .fields import SELECT_HINT, flow, parse_entry, small_button
from .help import explain
from .tables import TablePane
from .theme import html_pane
from .time_plots import BandPanel, PointsPanel, SpansPanel, add_year_axis, set_limits
from .view import View
from .workspace import Workspace

MAX_DRAWN_TOAS = 5000


@dataclass(frozen=True)
class Overview:
    """`rows` are the pulsar's rows of the `points` that are drawn."""

    pulsar: Pulsar
    facts: str
    backends: Table
    points: Points
    rows: np.ndarray
    elongation: Curve | None


class DataView(View):
    watched = ("pulsar",)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._overview: Overview | None = None
        self._cutting, self._time = Latest(workspace.report), Range1d()
        self._facts, self._backends = (
            html_pane(margin=(6, 10)),
            TablePane("backends", workspace.report),
        )
        self._residuals = PointsPanel(self._time, "cut", 190, has_errors=True)
        selector = BoxSelectTool(mode="append", renderers=[self._residuals.dots])
        self._residuals.plot.add_tools(selector)
        self._residuals.plot.toolbar.update(active_drag=selector, autohide=False)
        self._residuals.source.selected.on_change("indices", lambda attr, old, new: self._count())
        add_year_axis(self._residuals.plot)
        self._coverage = SpansPanel(self._time, "coverage", 130)
        self._elongation = BandPanel(self._time, "elongation", 90)
        self._coverage.plot.xaxis.axis_label = "MJD"
        look = {"size": "small", "width": 170, "margin": (8, 4)}
        self._mjd = pmui.TextInput(label="Keep MJD", **look)
        self._band = pmui.TextInput(label="Keep MHz", **look)
        self._dropped = pmui.MultiChoice(label="Drop backends", width=260, margin=(8, 4))
        self._select = pmui.TextInput(label="Keep selection", **look | {"width": 260})
        for widget, hint in (
            (self._mjd, "A range, such as 55000 to 58000."),
            (self._band, "A range, such as 700 to 2000."),
            (self._dropped, "Their TOAs are left out."),
            (self._select, SELECT_HINT),
        ):
            explain(widget, hint).param.watch(self._count, "value")
        self._apply = small_button(
            "Cut",
            self._make_cut,
            "The original data stay as they are.",
            variant="contained",
            margin=(12, 6),
        )
        cuts = flow(
            [self._mjd, self._band, self._dropped, self._select, self._apply],
            css_classes=["cut-controls"],
        )
        plots = (self._residuals.plot, self._elongation.plot, self._coverage.plot)
        self.layout.objects = [
            *(
                [self._facts]
                if workspace.services.is_demo
                else [DataActions(workspace), self._facts, cuts]
            ),
            *(pn.pane.Bokeh(plot, sizing_mode="stretch_width", margin=(0, 6)) for plot in plots),
            self._backends,
        ]

    def subject(self) -> tuple:
        return (self.workspace.pulsar,)

    def compute(self, subject: tuple) -> Overview:
        (pulsar,) = subject
        points = post_fit_residuals(pulsar, prepare_timing(pulsar, "keep")).toas
        rows, days = _drawn_rows(points), daily_rows(pulsar, np.ones(pulsar.n_toas, dtype=bool))
        curve = None if missing_geometry(pulsar) else elongation_curve(pulsar, days)
        drawn = Points(*(values[rows] for values in vars(points).values()))
        return Overview(pulsar, _facts(pulsar, curve), _backend_table(pulsar), drawn, rows, curve)

    def draw(self, overview: Overview) -> None:
        self._overview, pulsar = overview, overview.pulsar
        self._facts.object = overview.facts
        self._backends.fill(overview.backends)
        self._residuals.source.selected.indices = []
        self._mjd.value = self._band.value = self._select.value = ""
        self._dropped.param.update(options=list(pulsar.backend_names), value=[])
        first, last = pulsar.toas.min() / DAY, pulsar.toas.max() / DAY
        set_limits(self._time, first - 0.015 * (last - first), last + 0.015 * (last - first))
        is_thinned = len(overview.rows) < pulsar.n_toas
        which = "the worst outliers and a sample of the rest" if is_thinned else "all TOAs"
        title = f"Post-fit residuals ({which}). Drag over outliers to select them; Esc clears."
        self._residuals.show(overview.points, title, "Residual (µs)", is_whole=True)
        self._coverage.show(pulsar)
        self._elongation.plot.visible = overview.elongation is not None
        if overview.elongation is not None:
            self._elongation.show(overview.elongation, "Solar elongation", "Angle (°)")
        self._count()

    def _cut(self) -> Cut:
        assert self._overview is not None
        mjd, band = (_range(widget) for widget in (self._mjd, self._band))
        rows = self._overview.rows[list(self._residuals.source.selected.indices)]
        select = Selection.given(self._select.value)
        return Cut(mjd, band, tuple(self._dropped.value or ()), rows.tolist(), select)

    def _count(self, *_: object) -> None:
        if self._overview is None:
            return
        try:
            dropped = int((~self._cut().kept(self._overview.pulsar)).sum())
        except InputError as error:
            self.workspace.report(error)
            dropped = 0
        label = f"New data set without {dropped:,} TOAs" if dropped else "Nothing is cut yet"
        self._apply.param.update(label=label, disabled=not dropped)

    def _make_cut(self) -> None:
        assert self._overview is not None
        workspace, pulsar, cut = self.workspace, self._overview.pulsar, self._cut()

        def store() -> Path:
            return workspace.services.catalog.library.add_pulsar(cut.apply(pulsar), "cut")

        def show(path: Path) -> None:
            workspace.rescan()
            workspace.pick_file(path, "This is a new data set; the original is unchanged.")

        self._cutting.submit(store, show)


def _range(widget: Any) -> list[float] | None:
    value = parse_entry(widget.value)
    if value is not None and not isinstance(value, list):
        raise InputError(f"{widget.label}: give two numbers, such as 1000 to 2000.")
    return value


def _drawn_rows(points: Points) -> np.ndarray:
    """More points would slow every redraw of the page."""
    size, third = np.abs(points.value), MAX_DRAWN_TOAS // 3
    if len(size) <= MAX_DRAWN_TOAS:
        return np.arange(len(size))
    worst = [np.argsort(measure)[-third:] for measure in (size, size / points.error)]
    return np.unique([*worst, np.linspace(0, len(size) - 1, third).astype(int)])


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
