"""Posteriors and reconstructions of several runs on top of one another."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from ptanoise_core.analysis.marginals import jensen_shannon
from ptanoise_core.analysis.reconstruction import Curve, Reconstruction

from . import Figure
from .chart import Chart
from .palette import CHAIN_COLOURS
from .posteriors import Series, overlay_sheet


@dataclass(frozen=True, eq=False)
class Layer:
    """`title` describes it in full, and `label` names it in legends."""

    title: str
    parameters: dict[str, Series]
    fit: Reconstruction | None
    label: str


def overlay_figures(layers: Sequence[Layer]) -> tuple[Figure | None, list[Figure]]:
    """The marginals, and the curves of each component. The layers take CHAIN_COLOURS in turn."""
    parameters: dict[str, list[Series]] = defaultdict(list)
    curves: dict[str, list[tuple[Curve, str]]] = defaultdict(list)
    for layer, colour in zip(layers, CHAIN_COLOURS, strict=False):
        for name, series in layer.parameters.items():
            parameters[name].append(replace(series, colour=colour))
        for curve in (layer.fit.dm, *layer.fit.components) if layer.fit else ():
            if curve is not None and curve.bands is not None and curve.role != "solar":
                curves[curve.name].append((curve, colour))
    groups = []
    for group in parameters.values():
        divergences = [
            jensen_shannon(a.draws.ravel(), b.draws.ravel()) for a, b in combinations(group, 2)
        ]
        groups.append((f"JS {max(divergences):.3f}" if divergences else "", group))
    charts = [_curves_chart(name, coloured) for name, coloured in curves.items()]
    return overlay_sheet(groups) if groups else None, charts


def _curves_chart(name: str, curves: list[tuple[Curve, str]]) -> Chart:
    chart = Chart(name, "MJD", "ΔDM (pc cm⁻³)" if name == "DM" else "Delay (µs)")
    for curve, colour in curves:
        assert curve.bands is not None
        chart.band(curve.mjd, curve.bands[1], curve.bands[3], colour, 0.22)
        chart.line(curve.mjd, curve.bands[2], colour)
    return chart
