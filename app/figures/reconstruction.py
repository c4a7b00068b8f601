"""A reconstruction against time."""

import numpy as np
from bokeh.palettes import Viridis256

from ptanoise_core.analysis.reconstruction import Curve, Reconstruction
from ptanoise_core.analysis.residuals import Points
from ptanoise_core.model.model import Model

from .chart import Chart
from .palette import COLOURS, INK

_RADIO_BINS = 5


def titled_curves(fit: Reconstruction, model: Model) -> list[tuple[Curve, str, str]]:
    """Every curve but the DM, with its title and unit."""
    kinds, curves = {gp.name: gp.kernel.title for gp in model.gps}, []
    for curve in fit.components:
        parts = [
            kinds.get(curve.name),
            None if curve.role == "achromatic" else "at 1400 MHz",
            curve.note,
        ]
        curves.append((curve, f"{curve.name}: {', '.join(filter(None, parts))}", "Delay (µs)"))
    if fit.density is not None and fit.elongation is not None:
        curves.append((fit.density, "Solar-wind density at 1 AU", f"{fit.density.name} (cm⁻³)"))
        curves.append((fit.elongation, "Solar elongation", "Angle (°)"))
    return curves


def dm_title(fit: Reconstruction) -> tuple[str, str]:
    points = "; points: released DMX" if len(fit.dmx[0]) else ""
    return f"DM, mean removed{points}", "ΔDM (pc cm⁻³)"


def curve_chart(curve: Curve, title: str, unit: str) -> Chart:
    chart = Chart(title, "MJD", unit)
    if curve.bands is not None:
        chart.credible(curve.mjd, curve.bands, COLOURS[curve.role])
    if curve.truth is not None:
        chart.line(curve.mjd, curve.truth, INK, 1.2, "dashed")
    return chart


def points_chart(points: Points, title: str, unit: str, has_errors: bool = False) -> Chart:
    """Coloured by radio frequency."""
    chart = Chart(title, "MJD", unit, y_limits=(-points.extent, points.extent))
    logs = np.log(points.radio_mhz)
    bins = np.floor((logs - logs.min()) / (np.ptp(logs) + 1e-9) * _RADIO_BINS).astype(int)
    for number in np.unique(bins):
        in_bin, colour = bins == number, Viridis256[30 + number * 195 // (_RADIO_BINS - 1)]
        mjd, value, error, radio = (
            each[in_bin] for each in (points.mjd, points.value, points.error, points.radio_mhz)
        )
        if has_errors:
            chart.bars(mjd, value - error, value + error, colour, 0.5)
        chart.points(mjd, value, colour, 4 if len(bins) < 2500 else 2)
        ends = dict.fromkeys(f"{end:.0f}" for end in (radio.min(), radio.max()))
        chart.name(f"{' to '.join(ends)} MHz", colour)
    return chart


def reconstruction_charts(fit: Reconstruction, model: Model, level: str = "epochs") -> list[Chart]:
    before, after = getattr(fit.residuals, level), getattr(fit.whitened, level)
    charts = [points_chart(before, "Post-fit residuals", "Residual (µs)", has_errors=True)]
    if fit.dm is not None:
        charts.append(curve_chart(fit.dm, *dm_title(fit)))
        charts[-1].points(*fit.dmx, INK, 3)
    charts += [curve_chart(*each) for each in titled_curves(fit, model)]
    charts.append(points_chart(after, "Whitened residuals", "Residual (σ)"))
    charts[-1].legend.clear()
    return charts
