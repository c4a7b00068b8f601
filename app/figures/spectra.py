"""Spectra, the DM structure function, basis sizes and the QP kernel."""

from collections.abc import Sequence

import numpy as np
import scipy

from ptanoise_core.analysis.reconstruction import LEVELS
from ptanoise_core.analysis.spectra import KernelPortrait, ProcessSpectrum, basis_sizes
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.units import DAY, YEAR, Floats

from .chart import Chart
from .palette import COLOURS, FAINT, INK

_FREQUENCY, _PSD = "Frequency (Hz)", "PSD (s²/Hz)"
_LINES = 25


def add_violins(chart: Chart, frequencies: Floats, draws: Floats, colour: str) -> None:
    """`draws` is (draw, frequency), on a chart with two logarithmic axes."""
    for number, (frequency, levels) in enumerate(
        zip(frequencies, np.log10(draws.T), strict=True), 1
    ):
        counts, edges = np.histogram(levels, 30)
        density = np.pad(scipy.ndimage.gaussian_filter1d(1.0 * counts, 1.0), 1)
        width = min(0.42 / number, 0.13) * density / density.max()
        levels = 10 ** np.concatenate([edges[:1], (edges[:-1] + edges[1:]) / 2, edges[-1:]])
        outline = frequency * np.append(1 + width, 1 - width[::-1])
        chart.area(outline, np.append(levels, levels[::-1]), colour, 0.4)


def spectra_chart(
    spectra: Sequence[ProcessSpectrum], white: float, span: float, radio_mhz: float
) -> Chart:
    """Where a process also has a free spectrum, its other spectrum is shown as single draws."""
    chart = Chart(f"One-sided spectra at {radio_mhz:g} MHz", _FREQUENCY, _PSD, True, True)
    free = {each.spec.name for each in spectra if each.spec.kernel.is_free_spectrum}
    peak = white
    for each in spectra:
        colour, bands = COLOURS[each.spec.role], np.quantile(each.draws, LEVELS, axis=0)
        if each.spec.kernel.is_free_spectrum and len(each.draws) > 10:
            add_violins(chart, each.frequencies, each.draws, colour)
        elif each.spec.name in free:
            for row in each.draws[:: max(1, len(each.draws) // _LINES)]:
                chart.line(each.frequencies, row, colour, 1, alpha=0.45)
        else:
            chart.credible(each.frequencies, bands, colour)
        peak = max(peak, bands[3].max())
        aliased = f"; {each.aliased:.0%} of its periods are aliases" if each.aliased > 0.005 else ""
        chart.name(each.spec.title + aliased, colour)
    for nyquist in {each.nyquist for each in spectra if each.nyquist}:
        chart.rule(nyquist, f"Nyquist, dt {1 / (2 * nyquist * DAY):g} d")
    chart.rule(1 / span, "1/T")
    chart.rule(1 / YEAR, "1/yr")
    chart.rule(white, "white noise", is_vertical=False, colour=INK)
    chart.y_limits = (white / 3e3, 30 * peak)
    return chart


def structure_chart(found: tuple[Floats, Floats] | None) -> Chart | None:
    if found is None:
        return None
    (lags, bands), middle = found, len(found[0]) // 2
    chart = Chart("DM structure function", "Lag (days)", "D (pc² cm⁻⁶)", True, True)
    chart.credible(lags, bands, COLOURS["dm"])
    chart.line(lags, bands[2, middle] * (lags / lags[middle]) ** (5 / 3), INK, 1.2, "dashed")
    chart.name("Posterior", COLOURS["dm"])
    chart.name("Kolmogorov slope, 5/3", INK, "dashed")
    return chart


def basis_chart(pulsar: Pulsar, steps: Sequence[float]) -> Chart:
    days = np.geomspace(1, 60, 19)
    sizes = basis_sizes(pulsar, days)
    chart = Chart("Basis size against dt", "dt (days)", "Columns", True, True)
    for label, counts, colour, dash in (
        ("Time grid", sizes["grid"], COLOURS["dm"], "solid"),
        ("Time × band", sizes["bands"], COLOURS["chromatic"], "solid"),
        ("Fourier to 1/2dt", sizes["fourier"], COLOURS["achromatic"], "solid"),
        ("Fourier to 2/dt, as in the paper", 4 * sizes["fourier"], FAINT, "dashed"),
    ):
        chart.line(days, counts, colour, dash=dash)
        chart.name(label, colour, dash)
    for dt in set(steps):
        chart.rule(dt, "this model")
    return chart


def portrait_charts(portrait: KernelPortrait, dt: float) -> list[Chart]:
    colour, peak = COLOURS["dm"], portrait.psd.max()
    kernel = Chart("Kernel", "Lag (days)", "Covariance (µs²)")
    kernel.line(portrait.lags, portrait.covariance, colour)
    alias = f": p is an alias of {portrait.alias_days:.4g} d" if portrait.alias_days else ""
    spectrum = Chart(f"Spectrum{alias}", _FREQUENCY, _PSD, True, True)
    spectrum.y_limits = (peak / 1e8, 30 * peak)
    nyquist, beyond = 1 / (2 * dt * DAY), portrait.frequencies[-1]
    spectrum.band([nyquist, beyond], *spectrum.y_limits, FAINT, 0.15)
    spectrum.line(portrait.frequencies, portrait.psd.clip(peak / 1e9), colour)
    spectrum.points(portrait.harmonics, 12 * peak, INK, 5, "inverted_triangle")
    spectrum.rule(nyquist, "Nyquist; aliases beyond")
    path = Chart(f"A sample path, dt {dt:g} d", "Time (days)", "Delay (µs)")
    path.line(portrait.nodes, portrait.path, colour)
    return [kernel, spectrum, path]
