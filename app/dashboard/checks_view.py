"""The Model checks tab."""

from collections.abc import Sequence
from dataclasses import dataclass

import panel as pn

from ptanoise_core.analysis.model_checks import Whiteness, check_residuals, pressed_priors
from ptanoise_core.interop.tables import Table

from ..figures.checks import check_charts, check_table, describe_pressed
from ..reporting.markup import box, span
from .controls import mode_buttons
from .fitted import Fit
from .plots import Figure, side_by_side
from .tables import TablePane
from .theme import html_pane
from .view import FitView
from .workspace import Workspace

_GUIDE = (
    "Each residual is divided by the scatter that the fit leaves it. Grey ranges, and the chance p "
    "of a larger Anderson-Darling A², come from simulations that are fitted alike."
)


@dataclass(frozen=True)
class Checked:
    caption: str
    pressed: str = ""
    table: Table | None = None
    charts: Sequence[Figure | None] = (None,) * 5


class ModelChecksView(FitView):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._level = mode_buttons(self.state, "level")
        self._caption = html_pane(margin=(8, 10), css_classes=["caption"])
        self._pressed, self._table = html_pane(), TablePane("checks", workspace.report)
        names = ("residuals", "quantiles", "time", "radio", "backend")
        self._plots = [self.plot(f"check-{name}", 170) for name in names]
        self._last: tuple[Fit, dict[str, Whiteness]] | None = None
        self.controls.objects = [pn.Row(self._level, self._caption, sizing_mode="stretch_width")]
        self.results.objects = [
            self._pressed,
            self._table,
            side_by_side(*self._plots[:2]),
            side_by_side(*self._plots[2:4]),
            self._plots[4],
        ]

    def subject(self) -> tuple:
        return *super().subject(), self.state.level

    def compute(self, subject: tuple) -> Checked:
        if (fit := self.fit(subject)) is None:
            return Checked("The checks appear once the model suits the data.")
        if self._last is None or self._last[0] is not fit:
            self._last = (fit, check_residuals(fit.bound, fit.typical))
        if not (levels := self._last[1]):
            return Checked(f"{fit.caption} The fit leaves too few residuals to check.")
        pressed = ""
        if fit.run is not None and fit.is_converged:
            found = pressed_priors(fit.bound, fit.run.draws()[0])
            pressed = box(describe_pressed(found), "message warning" if found else "prose")
        table = check_table(levels, fit.is_converged or subject[1].by_hand is not None)
        named = (each for name, each in levels.items() if name.lower() == subject[-1].lower())
        charts = check_charts(next(named, next(iter(levels.values()))))
        return Checked(f"{fit.caption} {_GUIDE}", pressed, table, charts)

    def draw(self, checked: Checked) -> None:
        self._caption.object, self._pressed.object = span(checked.caption, "muted"), checked.pressed
        self._level.visible = checked.table is not None and len(checked.table.rows) > 1
        self._table.fill(checked.table)
        for plot, chart in zip(self._plots, checked.charts, strict=True):
            plot.show(chart)
