"""Cutting TOAs: by range, backend and selection, and by boxes dragged over the residuals."""

from collections.abc import Callable, Sequence
from itertools import batched
from typing import Any

import numpy as np

from ptanoise_core.analysis.residuals import Points
from ptanoise_core.data.cuts import Cut
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.data.selection import ALL_TOAS, Selection
from ptanoise_core.errors import InputError
from ptanoise_core.toml_tables import TomlTable
from ptanoise_core.units import Mask

from ...reporting.markup import span
from ..controls import Choice, flow, mark, small_button, text_box
from ..entries import field_fault, parse_range, parse_selection
from ..state import UNCUT
from ..theme import html_pane
from ..workspace import Component, Workspace

type Box = tuple[float, float, float, float]


def rows_inside(boxes: Sequence[Box], points: Points) -> list[int]:
    """Of all TOAs, whether they are drawn or not."""
    inside = np.zeros(len(points.mjd), dtype=bool)
    for first, last, low, high in boxes:
        is_during = (points.mjd >= first) & (points.mjd <= last)
        inside |= is_during & (points.value >= low) & (points.value <= high)
    return np.flatnonzero(inside).tolist()


class Cutter(Component):
    """`show` is given the boxes, and which TOAs the whole cut drops."""

    def __init__(self, workspace: Workspace, show: Callable[[list[Box], Mask], object]) -> None:
        super().__init__(workspace)
        self._show, self._shown = show, list[Any]()
        self._data: tuple[Pulsar, Points] | None = None
        self._cut: Cut | None = None
        widths = {"cut_mjd": 170, "cut_band": 170, "cut_select": 260}
        self._fields = {name: text_box(self.state, name, width) for name, width in widths.items()}
        self._backends = Choice(self.state, "cut_backends", width=260, margin=(8, 4))
        hint = "The original data stay as they are."
        self._apply = small_button("Cut", self._store, hint, variant="contained", margin=(12, 6))
        self._clear = small_button(
            "Clear", lambda: self.state.param.update(UNCUT), "Keeps every TOA.", margin=(12, 2)
        )
        guide = "Drag over the residuals to drop every TOA in the box, drawn or not."
        controls = [*self._fields.values(), self._backends.widget, self._apply, self._clear]
        if not self.services.is_demo:
            self.view.objects = [
                flow(controls, css_classes=["cut-controls"]),
                html_pane(span(guide, "muted")),
            ]

    def follow(self, pulsar: Pulsar, points: Points) -> None:
        """`points` are the residuals that are plotted."""
        self._data, self._shown = (pulsar, points), []
        self._backends.offer(pulsar.backend_names)
        self.refresh()

    def add_box(self, box: Box) -> None:
        if not self.services.is_demo:
            self.state.cut_boxes = [*self.state.cut_boxes, *(round(edge, 4) for edge in box)]

    def refresh(self) -> None:
        asked = [getattr(self.state, name) for name in UNCUT]
        if self._data is None or asked == self._shown:
            return
        (pulsar, points), self._shown = self._data, asked
        boxes: list[Any] = [
            box for box in batched(self.state.cut_boxes, 4, strict=False) if len(box) == 4
        ]
        typed = {name: self._read(name, pulsar) for name in self._fields}
        cut = Cut(
            typed["cut_mjd"],
            typed["cut_band"],
            self._backends.value,
            rows_inside(boxes, points),
            typed["cut_select"] or ALL_TOAS,
        )
        dropped = ~cut.kept(pulsar)
        is_valid = not any(field.error_state for field in self._fields.values())
        self._cut = cut if is_valid and dropped.any() else None
        label = (
            f"New data set without {dropped.sum():,} TOAs" if self._cut else "Nothing is cut yet"
        )
        self._apply.param.update(label=label, disabled=self._cut is None)
        self._clear.visible = asked != list(UNCUT.values())
        self._show(boxes, dropped)

    def _read(self, name: str, pulsar: Pulsar) -> Any:
        """None if the field is empty, or has been marked."""
        value: Any = None
        text, fault = getattr(self.state, name), ""
        try:
            if name != "cut_select":
                value = parse_range(text)
            elif conditions := parse_selection(text):
                (selection := Selection.read(TomlTable(conditions, ""))).mask(pulsar)
                value = selection
        except InputError as error:
            fault = field_fault(name, error)
        mark(self._fields[name], fault)
        return value

    def _store(self) -> None:
        workspace, cut, library = self.workspace, self._cut, self.services.catalog.library
        if cut is None or self._data is None or (pulsar := self._data[0]) is not workspace.pulsar:
            return

        def store() -> Any:
            with self.services.site.launching(self.services.store):
                return library.add_pulsar(cut.apply(pulsar), "cut")

        notice = "This is a new data set; the original is unchanged."
        workspace.in_background(store, lambda path: workspace.pick_file(path, notice))
