"""Residuals and reconstructions against time."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from bokeh.palettes import Viridis256

from ptanoise_core.analysis.reconstruction import Curve, Reconstruction
from ptanoise_core.analysis.residuals import Points, Residuals
from ptanoise_core.model.model import Model
from ptanoise_core.model.profiles import ACHROMATIC

from . import Figure
from .elements import ARRAYS, Element, credible, dots, labels, line, rules
from .fitting import Limits
from .library import hv, styled
from .overlays import chart
from .palette import COLOURS, INK

RADIO_COLOURS = list(Viridis256[30:236])
POINT_TIPS = [
    ("MJD", "@mjd{0.00}"),
    ("Value", "@value{0.000}"),
    ("MHz", "@radio{0}"),
    ("Backend", "@backend"),
]


class Band(NamedTuple):
    """A panel of the reconstruction. `marks` are the MJDs and values of points to compare with."""

    curve: Curve
    title: str
    unit: str
    height: int = 100
    marks: tuple[Any, Any] = ((), ())


def bands_of(fit: Reconstruction, model: Model) -> list[Band]:
    """The DM, if the model has any, comes first."""
    kinds, bands = {gp.name: gp.kernel.title for gp in model.gps}, []
    achromatic = {part.name for part in model.components if part.profile == ACHROMATIC}
    achromatic |= {curve.name for curve in fit.components if curve.role == "achromatic"}
    if fit.dm is not None:
        points = "; points: released DMX" if len(fit.dmx[0]) else ""
        bands.append(Band(fit.dm, f"DM, mean removed{points}", "ΔDM (pc cm⁻³)", 150, fit.dmx))
    for curve in fit.components:
        parts = [
            kinds.get(curve.name),
            None if curve.name in achromatic else "at 1400 MHz",
            curve.note,
        ]
        bands.append(Band(curve, f"{curve.name}: {', '.join(filter(None, parts))}", "Delay (µs)"))
    if fit.density is not None and fit.elongation is not None:
        bands.append(Band(fit.density, "Solar-wind density at 1 AU", f"{fit.density.name} (cm⁻³)"))
        bands.append(Band(fit.elongation, "Solar elongation", "Angle (°)"))
    return bands


def point_titles(level: str) -> tuple[str, str]:
    """Of the residuals before and after the fit. `level` is "epochs" or "toas"."""
    how = "all TOAs" if level == "toas" else "epoch averages"
    return f"Post-fit residuals ({how})", f"Whitened residuals ({how})"


def event_windows(model: Model | None) -> list[Limits]:
    return [(e.window.low, e.window.high) for e in model.events if e.window] if model else []


def radio_limits(points: Points) -> Limits:
    return 0.97 * float(points.radio_mhz.min()), 1.03 * float(points.radio_mhz.max())


def dot_size(points: Points) -> float:
    return 5 if len(points.mjd) < 2500 else 2.5


def time_limits(points: Points) -> Limits:
    first, last = float(points.mjd.min()), float(points.mjd.max())
    room = 0.015 * (last - first) or 1
    return first - room, last + room


def band_chart(band: Band, **options: Any) -> Figure:
    curve, parts = band.curve, [dots(*band.marks, INK, 3)]
    if curve.bands is not None:
        parts += credible(curve.mjd, curve.bands, COLOURS[curve.role])
    if curve.truth is not None:
        parts.append(line(curve.mjd, curve.truth, INK, 1.2, "dashed"))
    return chart(band.title, ("MJD", band.unit), parts, frame_height=band.height, **options)


@lru_cache(maxsize=4)
def point_elements(points: Points, has_errors: bool) -> tuple[Element, ...]:
    """Coloured by radio frequency. An element that is drawn again is not sent again."""
    mjd, backend = points.mjd, points.backend.astype(object)
    value, error, radio = (np.float32(a) for a in (points.value, points.error, points.radio_mhz))
    look: dict[str, Any] = {
        "color": "radio",
        "cmap": RADIO_COLOURS,
        "clim": radio_limits(points),
        "logz": True,
    }
    scatter = styled(
        hv.Scatter((mjd, value, radio, backend), "mjd", ["value", "radio", "backend"], **ARRAYS),
        **look,
        size=dot_size(points),
        alpha=0.85,
        line_width=0,
        colorbar=True,
        hover_tooltips=POINT_TIPS,
    )
    if not has_errors:
        return (scatter,)
    errors = hv.Segments((mjd, value - error, mjd, value + error, radio), vdims="radio", **ARRAYS)
    return styled(errors, **look, alpha=0.35, line_width=1), scatter


def points_chart(points: Points, title: str, unit: str, **options: Any) -> Figure:
    limits = (-points.extent, points.extent)
    return chart(title, ("MJD", unit), point_elements(points, False), ylim=limits, **options)


def reconstruction_charts(
    residuals: Residuals,
    fit: Reconstruction | None,
    model: Model | None,
    level: str = "epochs",
    candidates: Sequence[tuple[float, str]] = (),
) -> list[Figure]:
    """Each of the `candidates` for an event is an MJD with a text."""
    before, titles, time = (
        getattr(residuals, level),
        point_titles(level),
        time_limits(residuals.toas),
    )
    limits = (-before.extent, before.extent)
    shades = hv.Rectangles(
        [(low, limits[0], high, limits[1]) for low, high in event_windows(model)]
    )
    numbers = ((mjd, 0.97 * limits[1], f" {text}") for mjd, text in candidates)
    parts = [
        styled(shades, color=COLOURS["event"], alpha=0.2, line_width=0),
        *point_elements(before, True),
        rules([mjd for mjd, _ in candidates]),
        labels(numbers, "left", "top"),
    ]
    axes = ("MJD", "Residual (µs)")
    charts = [chart(titles[0], axes, parts, xlim=time, ylim=limits, frame_height=150)]
    if fit is not None and model is not None:
        charts += [band_chart(band, xlim=time) for band in bands_of(fit, model)]
        after = getattr(fit.whitened, level)
        charts.append(points_chart(after, titles[1], "Residual (σ)", xlim=time, frame_height=100))
    return charts
