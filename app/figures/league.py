"""The league's Bayes factors on Jeffreys's scale."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ptanoise_core.workflows.league import Entry

from ..reporting.descriptions import JEFFREYS, minus
from . import Figure
from .elements import band, dots, labels, level_bars, rules
from .overlays import chart, named_rows
from .palette import COLOURS

_SHADE = "#7a90a8"
_CHARTED = 30
_HEADER_PIXELS = 32


def league_figure(entries: Sequence[Entry], names: Mapping[str, str]) -> Figure | None:
    """The best of the entries that have a Bayes factor. `names` are by run id."""
    ranked = [(entry, entry.factor) for entry in entries if entry.factor][:_CHARTED]
    if not ranked:
        return None
    value, error = np.transpose([(each.value, each.error) for _, each in ranked]) / math.log(10)
    is_settled = np.array([entry.status.converged for entry, _ in ranked])
    titles = [
        names[entry.run.id] + ("" if entry.status.converged else " (not converged)")
        for entry, _ in ranked
    ]
    low, high = max(-4.0, min(-2.6, value.min()) - 0.2), max(0.25, value.max()) + 0.1
    options, rows = named_rows(titles), -np.arange(len(ranked), dtype=float)
    header = _HEADER_PIXELS * len(ranked) / options["frame_height"]
    bottom, top = options["ylim"][0], options["ylim"][1] + header
    options |= {"ylim": (bottom, top), "frame_height": options["frame_height"] + _HEADER_PIXELS}

    parts, grades, right = [rules(0)], [], 0.0
    for number, (reach, grade) in enumerate(JEFFREYS):
        left = max(-reach, low)
        parts.append(band([left, right], bottom, top, _SHADE, 0.085 * number))
        # On two lines, as the grades are wider than their bands.
        grades.append(((left + right) / 2, top - header * (0.3, 0.75)[number % 2], grade))
        right = left
    for is_chosen, colour in ((is_settled, COLOURS["dm"]), (~is_settled, COLOURS["white"])):
        shown = np.flatnonzero(is_chosen & (value >= low))
        ends = (value - error)[shown], (value + error)[shown]
        parts.append(level_bars(*ends, rows[shown], colour))
        parts.append(dots(value[shown], rows[shown], colour, 9, names=[titles[n] for n in shown]))
    beyond = [(low, y, minus(f" ← {x:.1f}")) for x, y in zip(value, rows, strict=True) if x < low]
    parts += [labels(grades, "center", "middle"), labels(beyond, "left", "middle")]
    return chart("", ("log₁₀ B against the leader", ""), parts, xlim=(low, high), **options)
