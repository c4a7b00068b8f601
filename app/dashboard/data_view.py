"""The Data tab: what the pulsar's TOAs cover, and cuts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import panel_material_ui as pmui

from ptanoise_core.analysis.reconstruction import Curve, daily_rows, elongation_curve
from ptanoise_core.analysis.residuals import Points, post_fit_residuals
from ptanoise_core.data.cuts import Coverage, Cut
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.data.selection import Selection
from ptanoise_core.data.solar import missing_geometry
from ptanoise_core.data.timing import prepare_timing, weighted_rms
from ptanoise_core.errors import InputError
from ptanoise_core.interop.tables import Table
from ptanoise_core.units import MICROSECOND, YEAR

from ..reporting.markup import box
from .background import Latest
from .data_actions import DataActions
from .fields import SELECT_HINT, flow, parse_entry, small_button
from .help import explain
from .plots import DataPlots
from .tables import TablePane
from .theme import html_pane
from .view import View
from .workspace import Workspace


@dataclass(frozen=True)
class Overview:
    pulsar: Pulsar
    facts: str
    backends: Table
    points: Points
    elongation: Curve | None


class DataView(View):
    watched = ("pulsar",)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._overview: Overview | None = None
        self._cutting = Latest(workspace.report)
        self._facts, self._backends = (
            html_pane(margin=(6, 10)),
            TablePane("backends", workspace.report),
        )
        self._plots = DataPlots(workspace.report, self._add_box)
        self._boxes: list[tuple[float, float, float, float]] = []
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
        self.layout.objects = [
            *(
                [self._facts]
                if workspace.services.is_demo
                else [DataActions(workspace), self._facts, cuts]
            ),
            self._plots,
            self._backends,
        ]

    def subject(self) -> tuple:
        return (self.workspace.pulsar,)

    def compute(self, subject: tuple) -> Overview:
        (pulsar,) = subject
        points = post_fit_residuals(pulsar, prepare_timing(pulsar, "keep")).toas
        days = daily_rows(pulsar, np.ones(pulsar.n_toas, dtype=bool))
        curve = None if missing_geometry(pulsar) else elongation_curve(pulsar, days)
        return Overview(pulsar, _facts(pulsar, curve), _backend_table(pulsar), points, curve)

    def draw(self, overview: Overview) -> None:
        self._overview, pulsar = overview, overview.pulsar
        self._facts.object = overview.facts
        self._backends.fill(overview.backends)
        self._boxes = []
        self._plots.show(pulsar, overview.points, overview.elongation)
        self._mjd.value = self._band.value = self._select.value = ""
        self._dropped.param.update(options=list(pulsar.backend_names), value=[])
        self._count()

    def _add_box(self, box: tuple[float, float, float, float]) -> None:
        self._boxes.append(box)
        self._count()

    def _cut(self) -> Cut:
        assert self._overview is not None
        mjd, band = (_range(widget) for widget in (self._mjd, self._band))
        x, y = self._overview.points.mjd, self._overview.points.value
        inside = [(a <= x) & (x <= b) & (c <= y) & (y <= d) for a, b, c, d in self._boxes]
        rows = np.flatnonzero(np.any(inside, axis=0))
        select = Selection.given(self._select.value)
        return Cut(mjd, band, tuple(self._dropped.value or ()), rows.tolist(), select)

    def _count(self, *_: object) -> None:
        if self._overview is None:
            return
        try:
            mask = ~self._cut().kept(self._overview.pulsar)
            self._plots.mark(self._boxes, mask)
            dropped = int(mask.sum())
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
