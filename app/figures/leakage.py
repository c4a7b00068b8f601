"""Two runs' white and red noise side by side, and what trades against what."""

from collections.abc import Mapping, Sequence

import numpy as np

from ptanoise_core.analysis.marginals import credible_regions, plot_range
from ptanoise_core.analysis.trades import Absorbed, Trade
from ptanoise_core.interop.tables import Table
from ptanoise_core.model.priors import Uniform
from ptanoise_core.model.white import ECORR, EFAC, EQUAD
from ptanoise_core.units import Floats
from ptanoise_core.workflows.leakage import Leakage, Reading, Shift

from ..reporting.descriptions import format_interval, minus
from .chart import Chart
from .palette import CHAIN_COLOURS, COLOURS, FAINT, nth_colour

_KINDS = {EFAC: "EFAC", EQUAD: "EQUAD", ECORR: "ECORR"}
GRAVITATIONAL_GAMMA = 13 / 3


def _kind(shift: Shift) -> str | None:
    return _KINDS.get(shift.after.parameter.quantity)


def describe_reading(reading: Reading) -> str:
    if reading.upper_limit is not None:
        return minus(f"< {reading.upper_limit:.2f} (95%)")
    low, median, high = reading.interval
    return format_interval(median, low, high)


def shift_table(leakage: Leakage) -> Table:
    """The white noise and the red noise's amplitude and slope."""
    rows, shifts, red = [], leakage.shifts, leakage.run.model.red_noise
    for shift in shifts.values():
        parameter = shift.after.parameter
        amplitude = shifts.get(parameter.name.replace("_gamma", "_log10_A"), shift)
        if _kind(shift) or (red and parameter.owner == red.name and parameter.element is None):
            cells = [
                # A slope means nothing where its process is not detected.
                ""
                if shown is not judge and judge.is_significant is False
                else describe_reading(shown)
                for shown, judge in (
                    (shift.before, amplitude.before),
                    (shift.after, amplitude.after),
                )
            ]
            moved = None if amplitude.sigmas is None else shift.sigmas
            sigmas = "" if moved is None else minus(f"{moved:+.1f}")
            rows.append([parameter.owner, parameter.symbol, *cells, sigmas, shift.change])
    return Table(
        ["Backend", "Parameter", "Baseline", "This run", "Shift (σ)", "Significance"], rows
    )


def shift_chart(shifts: Mapping[str, Shift]) -> Chart | None:
    white = [shift for shift in shifts.values() if _kind(shift)]
    backends = list(dict.fromkeys(shift.after.parameter.owner for shift in white))
    if not backends:
        return None
    chart = Chart("White noise against the baseline", "", "Shift (σ)", x_names=backends)
    chart.band([-1, len(backends)], -1, 1, FAINT, 0.15)
    for number, (kind, colour) in enumerate(zip(_KINDS.values(), CHAIN_COLOURS, strict=False)):
        of_kind = [shift for shift in white if _kind(shift) == kind and shift.sigmas is not None]
        places = [backends.index(s.after.parameter.owner) + 0.18 * (number - 1) for s in of_kind]
        chart.points(places, [shift.sigmas for shift in of_kind], colour, 9)
        chart.name(kind, colour)
    return chart


def add_reading(chart: Chart, x: float, reading: Reading, colour: str) -> None:
    if reading.upper_limit is not None:
        chart.points(x, reading.upper_limit, colour, 11, "inverted_triangle")
    else:
        low, median, high = reading.interval
        chart.bars(x, low, high, colour)
        chart.points(x, median, colour)


def _ecorrs(rungs: Mapping[str, Mapping[str, Reading]]) -> dict[str, Reading]:
    readings = (pair for rung in rungs.values() for pair in rung.items())
    return {name: each for name, each in readings if each.parameter.quantity == ECORR}


def ladder_chart(rungs: Mapping[str, Mapping[str, Reading]]) -> Chart | None:
    """`rungs` holds the readings of each run, by its name on the axis."""
    chart = Chart("ECORR; triangles are 95% limits", "", "log₁₀ ECORR/s", x_names=list(rungs))
    names = list(_ecorrs(rungs))
    for number, name in enumerate(names):
        for place, rung in enumerate(rungs.values()):
            if name in rung:
                offset = 0.5 * ((number + 0.5) / len(names) - 0.5)
                add_reading(chart, place + offset, rung[name], nth_colour(number))
                chart.name(rung[name].parameter.owner, nth_colour(number))
    return chart if names else None


def ladder_table(rungs: Mapping[str, Mapping[str, Reading]]) -> Table:
    rows = [
        [each.parameter.owner, *(describe_reading(r[n]) if n in r else "" for r in rungs.values())]
        for n, each in _ecorrs(rungs).items()
    ]
    return Table(["log₁₀ ECORR/s", *rungs], rows)


def power_law_chart(title: str, posteriors: Sequence[tuple[str, Floats, Floats, str]]) -> Chart:
    """68% and 95% regions, from each posterior's label, γ, log10 A and colour."""
    chart = Chart(title, "γ", "log₁₀ A")
    for label, gamma, amplitude, colour in posteriors:
        reach = (Uniform(min(gamma.min(), 0), max(gamma.max(), 7)), Uniform(amplitude.min(), -5))
        shown = (plot_range(gamma, reach[0]), plot_range(amplitude, reach[1]))
        low, high = np.transpose([(each.low, each.high) for each in shown])
        for polygons, alpha in zip(
            credible_regions(gamma, amplitude, shown), (0.15, 0.3), strict=True
        ):
            for outline, *_ in polygons:
                x, y = (low + outline * (high - low)).T
                chart.area(x, y, colour, alpha)
                chart.line(x, y, colour, 1)
        chart.name(label, colour)
    chart.rule(GRAVITATIONAL_GAMMA, "γ = 13/3")
    return chart


def red_noise_chart(leakage: Leakage) -> Chart | None:
    if leakage.red_shifts is None:
        return None
    amplitude, gamma = leakage.red_shifts
    posteriors = [
        ("Baseline", gamma.before.draws, amplitude.before.draws, COLOURS["white"]),
        ("This run", gamma.after.draws, amplitude.after.draws, COLOURS["achromatic"]),
    ]
    return power_law_chart("Red noise", posteriors)


def absorbed_charts(absorbed: Absorbed | None) -> list[Chart]:
    charts = []
    axes = {"radio frequency": "MHz", "solar elongation": "Elongation (°)"}
    for values, (title, label) in zip(
        (absorbed.radio_mhz, absorbed.elongation) if absorbed else (), axes.items(), strict=False
    ):
        if absorbed and values is not None:
            charts.append(Chart(f"What ECORR absorbs, by {title}", label, "Delay (µs)"))
            charts[-1].points(values, absorbed.delay, COLOURS["white"], 4)
    return charts


def trade_table(trades: Sequence[Trade]) -> Table:
    rows = [
        [
            f"{trade.one} and {trade.other}",
            minus(f"{trade.delays:+.2f}"),
            minus(f"{trade.strongest:+.2f}") if trade.between else "",
            trade.between,
        ]
        for trade in trades
    ]
    return Table(["Correlation of", "Reconstructions", "Parameters", "Most correlated pair"], rows)


def leftover_table(leakage: Leakage) -> Table:
    titles = {"dm": "ν⁻²", "scattering": "ν⁻⁴", "sun": "the solar wind"}
    rows = [
        [
            titles[each.profile],
            f"{each.gain:.1f}",
            "" if each.ecorr_left is None else f"{each.ecorr_left:.0%}",
        ]
        for each in leakage.leftovers
    ]
    return Table(["Extra noise that scales as", "Gain in ln L", "ECORR² that remains"], rows)
