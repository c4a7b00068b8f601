"""Whitened residuals against what the model predicts of them."""

from collections.abc import Mapping

import numpy as np

from ptanoise_core.analysis.model_checks import Scatter, Test, Whiteness
from ptanoise_core.interop.tables import Table
from ptanoise_core.model.parameters import Parameter
from ptanoise_core.units import Floats

from . import Figure
from .elements import Element, band, bars, dots, level_bars, line, rules
from .overlays import chart, named_rows
from .palette import COLOURS, FAINT, INK
from .reconstruction import points_chart

_POOR = 0.02
_EXPECTED = f"{FAINT}55"
_MAX_POINTS = 4000


def _scatter_dots(found: Scatter, x: Floats, y: Floats) -> list[Element]:
    is_outside = (found.rms < found.expected[0]) | (found.rms > found.expected[2])
    return [
        dots(x[~is_outside], y[~is_outside], COLOURS["dm"]),
        dots(x[is_outside], y[is_outside], COLOURS["achromatic"], marker="square"),
    ]


def _scatter_chart(found: Scatter, title: str, x_label: str) -> Figure:
    expected = bars(found.places, found.expected[0], found.expected[2], _EXPECTED, 9)
    parts = [expected, rules(1, is_upright=False), *_scatter_dots(found, found.places, found.rms)]
    return chart(title, (x_label, "rms (σ)"), parts)


def _backend_chart(found: Scatter) -> Figure:
    rows = -np.arange(len(found.places), dtype=float)
    expected = level_bars(found.expected[0], found.expected[2], rows, _EXPECTED, 9)
    parts = [expected, rules(1), *_scatter_dots(found, found.rms, rows)]
    return chart("By backend", ("rms (σ)", ""), parts, **named_rows(found.places.tolist()))


def check_charts(found: Whiteness) -> list[Figure]:
    normal, observed, (low, _, high) = found.quantiles
    quantiles = [
        band(normal, low, high, FAINT, 0.3),
        line(normal, normal, INK, 1, "dashed"),
        dots(normal, observed, COLOURS["dm"], 4),
    ]
    step = int(np.ceil(len(found.points.mjd) / _MAX_POINTS))
    rows = np.union1d(
        np.arange(0, len(found.points.mjd), step), np.abs(found.points.value).argsort()[-300:]
    )
    drawn = type(found.points)(*(values[rows] for values in vars(found.points).values()))
    title = "Whitened residuals, thinned" if step > 1 else "Whitened residuals"
    return [
        points_chart(drawn, title, "Residual (σ)"),
        chart("Q-Q plot", ("Normal quantile (σ)", "Residual (σ)"), quantiles),
        _scatter_chart(found.by_time, "By time", "MJD"),
        _scatter_chart(found.by_radio, "By radio frequency", "MHz"),
        _backend_chart(found.by_backend),
    ]


def _chance(test: Test) -> str:
    return f"≤ {test.chance:.3f}" if test.is_bound else f"{test.chance:.2f}"


def check_table(levels: Mapping[str, Whiteness], is_final: bool = True) -> Table:
    rows = []
    for name, found in levels.items():
        whole, trimmed, outliers = found.anderson_darling, found.without_outliers, found.outliers
        verdict = "as the model predicts"
        if min(whole.chance, outliers.chance) < _POOR or whole.is_bound or outliers.is_bound:
            is_poor = trimmed.chance < _POOR or trimmed.is_bound
            verdict = "not as the model predicts" if is_poor else "as predicted, but for outliers"
        rows.append(
            [
                f"{len(found.points.mjd):,} {name}",
                *(f"{whole.statistic:.2f}", _chance(whole), f"{outliers.statistic:.0f}"),
                *(f"{trimmed.statistic:.2f}", _chance(trimmed), f"{found.uncalibrated:.2f}"),
                verdict if is_final else "none until converged",
            ]
        )
    headings = ["Residuals", "A²", "p", "Outliers", "A² without", "p", "A² uncalibrated", "Verdict"]
    return Table(headings, rows)


def describe_pressed(pressed: list[tuple[Parameter, str, float]]) -> str:
    if not pressed:
        return "No posterior presses on an edge of its prior."
    listed = (
        f"{p.label} ({side} edge, {f'{edge:g}'.replace('-', '−')})" for p, side, edge in pressed
    )
    return f"These press on an edge of their prior, and so depend on it: {'; '.join(listed)}."
