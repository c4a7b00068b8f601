"""The league's Bayes factors on Jeffreys's scale."""

import math
from collections.abc import Mapping, Sequence

from ptanoise_core.model.priors import Uniform
from ptanoise_core.workflows.league import Entry

from ..reporting.descriptions import JEFFREYS
from . import Figure
from .palette import COLOURS, FAINT
from .sheet import Cell, Sheet, share

_SHADES = ("#7a90a800", "#7a90a814", "#7a90a828", "#7a90a840", "#7a90a858")
_CHARTED, _ROW = 30, 24


def league_figure(entries: Sequence[Entry], names: Mapping[str, str]) -> Figure | None:
    """The best of the entries that have a Bayes factor. `names` are by run id."""
    if not (entries := [entry for entry in entries if entry.factor][:_CHARTED]):
        return None
    count = max(len(entries), 1)
    values = [entry.factor.value / math.log(10) for entry in entries if entry.factor]
    shown = Uniform(max(-4.0, min([-2.6, *values]) - 0.2), max([0.25, *values]) + 0.1)
    sheet = Sheet(count * _ROW + 66)
    cell, reached = Cell(sheet, 0.46, 0.53, 24, count * _ROW), 0.0
    for (reach, grade), shade in zip(JEFFREYS, _SHADES, strict=True):
        left, right = share(shown, max(-reach, shown.low)), share(shown, -reached)
        cell.rectangle((left, right), (0, 1), shade)
        sheet.add("x ticks", cell.x((left + right) / 2), 8, grade)
        reached = reach
    for number, (entry, value) in enumerate(zip(entries, values, strict=True)):
        assert entry.factor is not None
        y, error = 1 - (number + 0.5) / count, entry.factor.error / math.log(10)
        colour = COLOURS["dm"] if entry.status.converged else COLOURS["white"]
        title = names[entry.run.id]
        title = title if len(title) < 76 else f"…{title[-74:]}"
        if not entry.status.converged:
            title += " (not converged)"
        sheet.add("row names", cell.left - 0.008, cell.y(y), title)
        if value < shown.low:
            sheet.add("headings", cell.x(0.005), cell.y(y) + 7, f"← {value:.1f}".replace("-", "−"))
            continue
        x = share(shown, value)
        cell.line(
            [max(share(shown, value - error), 0), min(share(shown, value + error), 1)],
            [y, y],
            colour,
            2,
        )
        cell.line([x, x], [y - 0.25 / count, y + 0.25 / count], colour, 4)
    cell.line([share(shown, 0)] * 2, [0, 1], FAINT, dash="dotted")
    cell.x_ticks(shown, 7)
    sheet.add("x names", cell.x(0.5), cell.y(0) + 20, "log₁₀ B against the leader")
    return sheet
