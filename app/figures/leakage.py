"""Two runs' white and red noise side by side, and what trades against what."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ptanoise_core.analysis.marginals import plot_range
from ptanoise_core.analysis.trades import Absorbed, Trade
from ptanoise_core.interop.tables import Table
from ptanoise_core.model.ecorr import ECORR
from ptanoise_core.model.priors import Prior, Uniform
from ptanoise_core.model.white import EFAC, EQUAD
from ptanoise_core.units import Floats
from ptanoise_core.workflows.leakage import Leakage, Reading, Shift

from ..reporting.descriptions import format_interval, minus
from . import Figure
from .elements import band, bars, dots, line, with_gaps
from .fitting import plain, wrap
from .overlays import Part, chart, named_rows
from .palette import CHAIN_COLOURS, COLOURS, FAINT, nth_colour
from .posteriors import filled, region_outlines

_KINDS = {EFAC: "EFAC", EQUAD: "EQUAD", ECORR: "ECORR"}
GRAVITATIONAL_GAMMA = 13 / 3
GAMMA_MARK = {GRAVITATIONAL_GAMMA: "γ = 13/3"}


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


def shift_chart(shifts: Mapping[str, Shift]) -> Figure | None:
    white = [shift for shift in shifts.values() if _kind(shift)]
    backends = list(dict.fromkeys(shift.after.parameter.owner for shift in white))
    if not backends:
        return None
    parts: list[Part] = [band([-1, 1], -len(backends), 1, FAINT, 0.15)]
    for number, (kind, colour) in enumerate(zip(_KINDS.values(), CHAIN_COLOURS, strict=False)):
        of_kind = [shift for shift in white if _kind(shift) == kind and shift.sigmas is not None]
        names = [shift.after.parameter.owner for shift in of_kind]
        rows = [0.18 * (1 - number) - backends.index(name) for name in names]
        parts.append((kind, dots([each.sigmas for each in of_kind], rows, colour, 9, names=names)))
    title = "White noise against the baseline"
    return chart(title, ("Shift (σ)", ""), parts, **named_rows(backends))


def _ecorrs(rungs: Mapping[str, Mapping[str, Reading]]) -> dict[str, Reading]:
    readings = (pair for rung in rungs.values() for pair in rung.items())
    return {name: each for name, each in readings if each.parameter.quantity == ECORR}


def ladder_chart(rungs: Mapping[str, Mapping[str, Reading]]) -> Figure | None:
    """`rungs` holds the readings of each run, by its name on the axis."""
    ecorrs, parts = _ecorrs(rungs), list[Part]()
    for number, (name, first) in enumerate(ecorrs.items()):
        offset, colour = 0.5 * ((number + 0.5) / len(ecorrs) - 0.5), nth_colour(number)
        placed = [(x + offset, rung[name]) for x, rung in enumerate(rungs.values()) if name in rung]
        found = [(x, *each.interval) for x, each in placed if each.upper_limit is None]
        limits = [(x, each.upper_limit) for x, each in placed if each.upper_limit is not None]
        (x, low, median, high), owner = np.reshape(found, (-1, 4)).T, first.parameter.owner
        at, upper = np.reshape(limits, (-1, 2)).T
        parts += [
            bars(x, low, high, colour),
            (owner, dots(x, median, colour, names=[owner] * len(x))),
            dots(at, upper, colour, 11, "inverted_triangle", [owner] * len(at)),
        ]
    if not parts:
        return None
    ticks = [(x, plain(wrap(name, 36 / len(rungs)))) for x, name in enumerate(rungs)]
    title, ends = "ECORR; triangles are 95% limits", (-0.6, len(rungs) - 0.4)
    return chart(title, ("", "log₁₀ ECORR/s"), parts, xticks=ticks, xlim=ends)


def ladder_table(rungs: Mapping[str, Mapping[str, Reading]]) -> Table:
    rows = [
        [each.parameter.owner, *(describe_reading(r[n]) if n in r else "" for r in rungs.values())]
        for n, each in _ecorrs(rungs).items()
    ]
    return Table(["log₁₀ ECORR/s", *rungs], rows)


class PowerLaw(NamedTuple):
    """One posterior. Its draws and its priors are those of log10 A, and then of γ."""

    label: str
    colour: str
    draws: Sequence[Floats]
    priors: Sequence[Prior]


def power_law_chart(title: str, posteriors: Sequence[PowerLaw]) -> Figure:
    """68% and 95% regions, which end flat only at the edge of a prior."""
    parts: list[Part] = []
    for label, colour, (amplitude, gamma), priors in posteriors:
        amplitudes, gammas = (Uniform(each.low, each.high) for each in priors)
        shown = (plot_range(gamma, gammas), plot_range(amplitude, amplitudes))
        wide, narrow = region_outlines(gamma, amplitude, shown)
        x, y = with_gaps(ring for polygon in (*wide, *narrow) for ring in polygon).T
        parts += [filled(wide, colour, 0.15), filled(narrow, colour, 0.3)]
        parts.append((label, line(x, y, colour, 1)))
    return chart(title, ("γ", "log₁₀ A"), parts, GAMMA_MARK)


def red_noise_chart(leakage: Leakage) -> Figure | None:
    if leakage.red_shifts is None:
        return None
    sides = (
        ("Baseline", COLOURS["white"], [shift.before for shift in leakage.red_shifts]),
        ("This run", COLOURS["achromatic"], [shift.after for shift in leakage.red_shifts]),
    )
    posteriors = [
        PowerLaw(label, colour, [r.draws for r in readings], [r.parameter.prior for r in readings])
        for label, colour, readings in sides
    ]
    return power_law_chart("Red noise", posteriors)


def absorbed_charts(absorbed: Absorbed | None) -> list[Figure]:
    charts = []
    axes = {"radio frequency": "MHz", "solar elongation": "Elongation (°)"}
    for values, (title, label) in zip(
        (absorbed.radio_mhz, absorbed.elongation) if absorbed else (), axes.items(), strict=False
    ):
        if absorbed and values is not None:
            delays = dots(values, absorbed.delay, COLOURS["white"], 4)
            charts.append(chart(f"What ECORR absorbs, by {title}", (label, "Delay (µs)"), [delays]))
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
