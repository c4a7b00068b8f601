"""Posteriors and reconstructions of several runs on top of one another."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from ptanoise_core.analysis.marginals import jensen_shannon
from ptanoise_core.analysis.reconstruction import Reconstruction

from . import Figure
from .elements import band, line
from .overlays import Part, chart
from .palette import CHAIN_COLOURS
from .posteriors import Series, outlines_figure


@dataclass(frozen=True, eq=False)
class Layer:
    """`title` describes it in full, and `label` names it in legends."""

    title: str
    parameters: dict[str, Series]
    fit: Reconstruction | None
    label: str


def overlay_figures(layers: Sequence[Layer]) -> tuple[Figure | None, list[Figure]]:
    """The marginals, and the curves of each component. The layers take CHAIN_COLOURS in turn."""
    parameters: dict[str, dict[str, Series]] = defaultdict(dict)
    curves: dict[str, list[Part]] = defaultdict(list)
    for label, layer, colour in zip(_distinct(layers), layers, CHAIN_COLOURS, strict=False):
        for name, series in layer.parameters.items():
            parameters[name][label] = replace(series, colour=colour)
        for curve in (layer.fit.dm, *layer.fit.components) if layer.fit else ():
            if curve is not None and curve.bands is not None and curve.role != "solar":
                curves[curve.name] += [
                    band(curve.mjd, curve.bands[1], curve.bands[3], colour, 0.22),
                    (label, line(curve.mjd, curve.bands[2], colour)),
                ]
    groups = []
    for group in parameters.values():
        pairs = combinations((series.draws.ravel() for series in group.values()), 2)
        divergences = [jensen_shannon(one, other) for one, other in pairs]
        groups.append((f"JS\xa0{max(divergences):.3f}" if divergences else "", group))
    charts = [
        chart(name, ("MJD", "ΔDM (pc cm⁻³)" if name == "DM" else "Delay (µs)"), parts)
        for name, parts in curves.items()
    ]
    return outlines_figure(groups) if groups else None, charts


def _distinct(layers: Sequence[Layer]) -> list[str]:
    labels = [layer.label for layer in layers]
    return [
        f"{label} ({number})" if labels.count(label) > 1 else label
        for number, label in enumerate(labels, 1)
    ]
