"""The Model checks tab."""

from dataclasses import dataclass

import panel as pn

from ptanoise_core.analysis.model_checks import Whiteness, check_residuals, pressed_priors

from ..figures.checks import check_charts, check_table, describe_pressed
from ..reporting.markup import box, span
from .fields import mode_buttons
from .fitted import FitView
from .plots import Plot, side_by_side
from .tables import TablePane
from .theme import html_pane
from .workspace import Workspace

_GUIDE = (
    "Each residual is divided by the scatter that the fit leaves it. Grey ranges, and the chance p "
    "of a larger Anderson-Darling A², come from simulations that are fitted alike."
)


@dataclass(frozen=True)
class Checked:
    caption: str
    levels: dict[str, Whiteness]
    pressed: str = ""
    is_final: bool = False


class ModelChecksView(FitView):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._checked: Checked | None = None
        self._level = mode_buttons({"Epochs": "epochs", "TOAs": "TOAs"}, "Which residuals to plot.")
        self._level.param.watch(
            lambda _: self.draw(self._checked) if self._checked else None, "value"
        )
        self._caption = html_pane(margin=(8, 10), css_classes=["caption"])
        self._pressed, self._table = html_pane(), TablePane("checks", workspace.report)
        names = ("residuals", "quantiles", "time", "radio", "backend")
        self._plots = [Plot(f"check-{name}", workspace.report, 170) for name in names]
        self.layout.objects = [
            pn.Row(self._level, self._caption, sizing_mode="stretch_width"),
            self._pressed,
            self._table,
            side_by_side(*self._plots[:2]),
            side_by_side(*self._plots[2:4]),
            self._plots[4],
        ]

    def compute(self, subject: tuple) -> Checked:
        if (fit := self.fit(subject)) is None:
            return Checked("The checks appear once the model is valid.", {})
        levels, pressed = check_residuals(fit.bound, fit.typical), ""
        if fit.run is not None and fit.run.status().converged:
            found = pressed_priors(fit.bound, fit.run.draws()[0])
            pressed = box(describe_pressed(found), "message warning" if found else "prose")
        guide = _GUIDE if levels else "The fit leaves too few residuals to check."
        return Checked(
            f"{fit.caption} {guide}", levels, pressed, bool(pressed) or subject[3] is not None
        )

    def draw(self, checked: Checked) -> None:
        self._checked, levels = checked, checked.levels
        self._caption.object, self._pressed.object = span(checked.caption, "muted"), checked.pressed
        self._level.visible = len(levels) > 1
        self._table.fill(check_table(levels, checked.is_final) if levels else None)
        found = levels.get(self._level.value) or next(iter(levels.values()), None)
        for plot, chart in zip(
            self._plots, check_charts(found) if found else [None] * 5, strict=True
        ):
            plot.show(chart)
