"""Spectra, the DM structure function, basis sizes and the QP kernel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

from ptanoise_core.analysis.reconstruction import LEVELS
from ptanoise_core.analysis.spectra import KernelPortrait, ProcessSpectrum, basis_sizes
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.units import DAY, YEAR, Floats

from . import Figure
from .elements import Element, band, credible, dots, line, rules, shapes, with_gaps
from .overlays import Part, chart
from .palette import COLOURS, FAINT, INK, distinct_colours

_SPECTRUM = ("Frequency (Hz)", "PSD (s²/Hz)")
LOG_LOG: dict[str, Any] = {"logx": True, "logy": True}
_LINES = 25


def violins(frequencies: Floats, draws: Floats, colour: str) -> Element:
    """`draws` is (draw, frequency), for a chart with two logarithmic axes."""
    outlines = []
    gaps = np.diff(frequencies, prepend=0)
    for frequency, gap, levels in zip(frequencies, gaps, np.log10(draws.T), strict=True):
        counts, edges = np.histogram(levels, 30)
        density = np.pad(scipy.ndimage.gaussian_filter1d(1.0 * counts, 1.0), 1)
        width = min(0.42 * gap / frequency, 0.13) * density / density.max()
        levels = 10 ** np.concatenate([edges[:1], (edges[:-1] + edges[1:]) / 2, edges[-1:]])
        outline = frequency * np.append(1 + width, 1 - width[::-1])
        outlines.append(np.column_stack([outline, np.append(levels, levels[::-1])]))
    return shapes(outlines, colour, 0.4)


def spectra_chart(
    spectra: Sequence[ProcessSpectrum], white: float, span: float, radio_mhz: float
) -> Figure:
    """Where a process also has a free spectrum, its other spectrum is shown as single draws."""
    free = {each.spec.name for each in spectra if each.spec.kernel.is_free_spectrum}
    colours = distinct_colours({each.spec.name: each.spec.role for each in spectra})
    parts, peak = list[Part](), white
    for each in spectra:
        colour, bands = colours[each.spec.name], np.quantile(each.draws, LEVELS, axis=0)
        is_line = len(each.frequencies) == 1
        if (each.spec.kernel.is_free_spectrum or is_line) and len(each.draws) > 10:
            drawn = [violins(each.frequencies, each.draws, colour)]
        elif is_line:
            drawn = [dots(each.frequencies, bands[2], colour, 8)]
        elif each.spec.name in free:
            rows = each.draws[:: max(1, len(each.draws) // _LINES)]
            x, y = with_gaps(np.column_stack([each.frequencies, row]) for row in rows).T
            drawn = [line(x, y, colour, 1, alpha=0.45)]
        else:
            drawn = credible(each.frequencies, bands, colour)
        peak = max(peak, bands[3].max())
        aliased = f"; {each.aliased:.0%} of its periods are aliases" if each.aliased > 0.005 else ""
        parts += [*drawn[:-1], (each.spec.title + aliased, drawn[-1])]
    marked = {
        s.nyquist: f"Nyquist, dt {1 / (2 * s.nyquist * DAY):g} d" for s in spectra if s.nyquist
    }
    marked |= {1 / span: "1/T", 1 / YEAR: "1/yr"}
    parts.append(("White noise", rules(white, is_upright=False, dash="dashed")))
    limits = {"ylim": (white / 3e3, 30 * peak), **LOG_LOG}
    return chart(f"One-sided spectra at {radio_mhz:g} MHz", _SPECTRUM, parts, marked, **limits)


def structure_chart(found: tuple[Floats, Floats] | None) -> Figure | None:
    if found is None:
        return None
    (lags, bands), middle = found, len(found[0]) // 2
    *shades, median = credible(lags, bands, COLOURS["dm"])
    slope = line(lags, bands[2, middle] * (lags / lags[middle]) ** (5 / 3), INK, 1.2, "dashed")
    parts = [*shades, ("Posterior", median), ("Kolmogorov slope, 5/3", slope)]
    return chart("DM structure function", ("Lag (days)", "D (pc² cm⁻⁶)"), parts, **LOG_LOG)


def basis_chart(pulsar: Pulsar, steps: Sequence[float]) -> Figure:
    days = np.geomspace(1, 60, 19)
    sizes = basis_sizes(pulsar, days)
    parts = [
        ("Time grid", line(days, sizes["grid"], COLOURS["dm"])),
        ("Time × band", line(days, sizes["bands"], COLOURS["chromatic"])),
        ("Fourier to 1/2dt", line(days, sizes["fourier"], COLOURS["achromatic"])),
        (
            "Fourier to 2/dt, as in the paper",
            line(days, 4 * sizes["fourier"], FAINT, dash="dashed"),
        ),
    ]
    marked = dict.fromkeys(steps, "this model")
    return chart("Basis size against dt", ("dt (days)", "Columns"), parts, marked, **LOG_LOG)


def portrait_charts(portrait: KernelPortrait, dt: float) -> list[Figure]:
    colour, peak = COLOURS["dm"], portrait.psd.max()
    alias = f": p is an alias of {portrait.alias_days:.4g} d" if portrait.alias_days else ""
    nyquist, limits = 1 / (2 * dt * DAY), (peak / 1e8, 30 * peak)
    spectrum = [
        band([nyquist, portrait.frequencies[-1]], *limits, FAINT, 0.15),
        line(portrait.frequencies, portrait.psd.clip(peak / 1e9), colour),
        dots(portrait.harmonics, 12 * peak, INK, 5, "inverted_triangle"),
    ]
    marked = {nyquist: "Nyquist; aliases beyond"}
    kernel = line(portrait.lags, portrait.covariance, colour)
    path = line(portrait.nodes, portrait.path, colour)
    return [
        chart("Kernel", ("Lag (days)", "Covariance (µs²)"), [kernel]),
        chart(f"Spectrum{alias}", _SPECTRUM, spectrum, marked, ylim=limits, **LOG_LOG),
        chart(f"A sample path, dt {dt:g} d", ("Time (days)", "Delay (µs)"), [path]),
    ]
