"""The sky, the shared solar wind, the common process and its correlations."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ptanoise_core.analysis.hellings_downs import MIN_ESS, hellings_downs
from ptanoise_core.analysis.marginals import interval, jensen_shannon
from ptanoise_core.analysis.wind import SharedDensity
from ptanoise_core.evidence.odds import BayesFactor
from ptanoise_core.interop.tables import Table
from ptanoise_core.sampling.schedule import joined
from ptanoise_core.store.array_run import ArrayRun
from ptanoise_core.store.run import Run
from ptanoise_core.units import Floats
from ptanoise_core.workflows.array import Outline
from ptanoise_core.workflows.leakage import Reading, readings

from ..reporting.descriptions import format_interval, minus
from .chart import Chart
from .leakage import GRAVITATIONAL_GAMMA, describe_reading, power_law_chart
from .palette import COLOURS, FAINT, INK
from .spectra import add_violins

if TYPE_CHECKING:
    from ptanoise_core.workflows.array_results import Correlations, Significance

SET_COLOURS = (COLOURS["achromatic"], COLOURS["dm"])
_STATES = {"converged": COLOURS["chromatic"], "running": COLOURS["dm"], "no run": FAINT}
_OBLIQUITY = np.radians(23.44)
RedNoise = tuple[Reading, Reading]


def sky_chart(outlines: Sequence[Outline], states: Sequence[str]) -> Chart:
    chart = Chart("The sky", "Right ascension (h)", "Declination (°)")
    chart.x_limits, chart.y_limits = (24, 0), (-90, 90)
    angles = np.linspace(0, 2 * np.pi, 100)
    ecliptic = np.degrees(np.arctan(np.tan(_OBLIQUITY) * np.sin(angles)))
    chart.line(angles * 12 / np.pi, ecliptic, COLOURS["solar"], 1, "dashed")
    chart.name("ecliptic", COLOURS["solar"], "dashed")
    for each, state in zip(outlines, states, strict=True):
        if each.direction is not None:
            (x, y, z), colour = each.direction, _STATES.get(state, COLOURS["achromatic"])
            hours = np.arctan2(y, x) % (2 * np.pi) * 12 / np.pi
            chart.points(hours, np.degrees(np.arcsin(z)), colour, 9, names=[each.name])
            chart.name(state, colour)
    return chart


def red_noise(run: Run | None) -> RedNoise | None:
    """The amplitude and γ of a converged run's power law."""
    if run is None or not run.status().converged:
        return None
    found, names = readings(run, with_white=False), run.model.red_power_law(run.record["pulsar"])
    return (found[names[0]], found[names[1]]) if names and set(names) <= set(found) else None


def describe_red_noise(red: RedNoise | None) -> list[str]:
    if red is None:
        return ["", ""]
    return [
        describe_reading(red[0]),
        describe_reading(red[1]) if red[0].upper_limit is None else "",
    ]


def red_shift_chart(pairs: Mapping[str, tuple[RedNoise | None, RedNoise | None]]) -> Chart | None:
    """From each pulsar's baseline to its chosen run, where red noise is detected."""
    chart, colours = Chart("Detected red noise", "γ", "log₁₀ A"), (COLOURS["white"], SET_COLOURS[0])
    for name, pair in pairs.items():
        centres = []
        for red, colour, label in zip(pair, colours, ("Baseline", "Chosen"), strict=True):
            if red and red[0].upper_limit is None:
                (bottom, y, top), (left, x, right) = red[0].interval, red[1].interval
                chart.line([x, x, np.nan, left, right], [bottom, top, np.nan, y, y], colour, 0.8)
                chart.points(x, y, colour, names=[name])
                chart.name(label, colour)
                centres.append((x, y))
        if len(centres) == 2:
            chart.line([x for x, _ in centres], [y for _, y in centres], INK, 1.2, "dashed")
    chart.rule(GRAVITATIONAL_GAMMA, "γ = 13/3")
    return chart if chart.dots else None


def wind_chart(shared: Mapping[str, SharedDensity]) -> Chart | None:
    unit = "excess n_E (cm⁻³)" if any(each.is_excess for each in shared.values()) else "n_E (cm⁻³)"
    chart = Chart("The solar wind, with 68% and 95% intervals", "MJD", unit)
    for each in shared.values():
        if each.mjd is not None:
            lowest, low, median, high, highest = each.product.quantiles(
                0.025, 0.16, 0.5, 0.84, 0.975
            )
            chart.band(each.mjd, lowest, highest, COLOURS["solar"], 0.18)
            chart.band(each.mjd, low, high, COLOURS["solar"], 0.35)
            chart.line(each.mjd, median, COLOURS["solar"], 2)
    return chart if chart.lines else None


def density_chart(shared: SharedDensity | None) -> Chart | None:
    if shared is None:
        return None
    parameter, product = shared.product.parameter, shared.product
    during = ", MJD {:.0f} to {:.0f}".format(*shared.mjd) if shared.mjd else ""
    chart = Chart(parameter.name + during, parameter.quantity.symbol, "Density")
    for each in shared.each.values():
        chart.line(each.points[::3], each.density[::3], FAINT, 1)
    chart.line(product.points, product.density, COLOURS["solar"], 2.5)
    chart.name(f"{len(shared.each)} pulsars", FAINT)
    chart.name("All together", COLOURS["solar"])
    return chart


def wind_table(shared: Mapping[str, SharedDensity]) -> Table:
    rows = [
        [
            f"{name} (excess)" if each.is_excess else name,
            "{:.0f} to {:.0f}".format(*each.mjd) if each.mjd else "all",
            str(len(each.each)),
            format_interval(*each.product.quantiles(0.5, 0.16, 0.84)),
        ]
        for name, each in shared.items()
    ]
    return Table(["Parameter", "MJD", "Pulsars", "Median and 68%"], rows)


def wind_caveats(shared: Mapping[str, SharedDensity]) -> list[str]:
    if not any(each.is_excess for each in shared.values()):
        return []
    return [
        "These are excesses over a wind that was already removed from the residuals, and that is "
        "taken to be the same for every pulsar."
    ]


def common_draws(run: ArrayRun) -> Floats:
    """The common process's values, as rows; during warm-up the latest."""
    return run.model.values(np.concatenate(joined(run.rounds())[0]))[:, run.model.common.slots]


def posterior_chart(title: str, run: ArrayRun, sets: Mapping[str, Floats]) -> Chart:
    """Of rows of the common process's values, by label. `run` says what kind they are."""
    common, coloured = run.model.common, list(zip(sets.items(), SET_COLOURS, strict=False))
    if common.kernel.is_power_law and run.model.is_free[common.slots].all():
        return power_law_chart(title, [(n, rows[:, 1], rows[:, 0], c) for (n, rows), c in coloured])
    is_spectrum = not common.kernel.is_power_law
    axes = ("Frequency (Hz)", "ρ (s)") if is_spectrum else ("log₁₀ A", "Density")
    chart = Chart(title, *axes, is_spectrum, is_spectrum)
    for (label, rows), colour in coloured:
        if is_spectrum:
            add_violins(
                chart,
                np.arange(1, run.model.shared.modes + 1) / run.model.shared.span,
                10**rows,
                colour,
            )
        else:
            density, edges = np.histogram(rows[:, 0], 30, density=True)
            chart.line(edges.repeat(2), np.pad(density.repeat(2), 1), colour)
        chart.name(label, colour)
    return chart


def divergences(one: ArrayRun, other: ArrayRun) -> dict[str, float]:
    """Jensen-Shannon, for each free parameter of the common process."""
    model, draws = one.model, [common_draws(run).T for run in (one, other)]
    return {
        model.parameters[slot].name: jensen_shannon(a, b)
        for slot, a, b in zip(model.common.slots, *draws, strict=True)
        if model.is_free[slot]
    }


def common_table(runs: Mapping[str, ArrayRun], found: Mapping[str, Significance]) -> Table:
    """Of converged runs, by label."""
    first, *others = runs.values()
    js = divergences(first, others[0]) if others else {}
    estimates = [run.status().estimates for run in runs.values()]
    rows = [
        [
            name,
            *(format_interval(**vars(each[name])) for each in estimates),
            *([f"{js.get(name, 0):.3f}"] if js else []),
        ]
        for name in estimates[0]
        if name.startswith("crn_")
    ]
    factors = [str(found[k].factor or "cannot be told") if k in found else "…" for k in runs]
    rows.append(["log₁₀ B against no common process", *factors, *([""] if js else [])])
    return Table(["", *runs, *(["Jensen-Shannon"] if js else [])], rows)


def dropout_chart(found: Mapping[str, Significance]) -> Chart | None:
    sets = {label: each.dropout for label, each in found.items() if each.dropout}
    if not sets:
        return None
    first: dict[str, BayesFactor] = next(iter(sets.values()))
    names = sorted(first, key=lambda name: -first[name].value)
    chart = Chart("Dropout factors: above 0, a pulsar supports it", "", "log₁₀ B", x_names=names)
    for number, ((label, factors), colour) in enumerate(
        zip(sets.items(), SET_COLOURS, strict=False)
    ):
        shown = [name for name in names if name in factors]
        value, error = np.transpose([(factors[n].value, factors[n].error) for n in shown]) / np.log(
            10
        )
        places = [names.index(name) + 0.25 * (number - (len(sets) - 1) / 2) for name in shown]
        chart.bars(places, value - error, value + error, colour)
        chart.points(places, value, colour, names=shown)
        chart.name(label, colour)
    chart.rule(0, is_vertical=False)
    return chart


def correlation_chart(found: Mapping[str, Correlations]) -> Chart:
    chart = Chart(
        "Correlations, averaged over the noise", "Angle between pulsars (°)", "Correlation"
    )
    angles, chart.x_limits = np.linspace(0, 180, 91), (0, 180)
    chart.line(angles, hellings_downs(np.radians(angles)), INK, 1.2, "dashed")
    chart.name("Hellings-Downs", INK, "dashed")
    for number, ((label, each), colour) in enumerate(zip(found.items(), SET_COLOURS, strict=False)):
        angle, value, error = each.statistic.binned.T
        chart.bars(angle + number, value - error, value + error, colour)
        chart.points(angle + number, value, colour)
        chart.name(label, colour)
    chart.rule(0, is_vertical=False)
    return chart


def correlation_table(run: ArrayRun, found: Mapping[str, Correlations]) -> Table:
    model, columns = run.model, []
    slots = [(n, s) for n, s in enumerate(model.common.slots) if model.is_free[s]][:2]
    names = ["log₁₀ B against uncorrelated", "ESS after reweighting", "Optimal statistic S/N"]
    if model.common.kernel.is_power_law:
        names += [
            "Â² × 10³⁰",
            *(f"{model.parameters[s].symbol} with correlations" for _, s in slots),
        ]
    for each in found.values():
        fit, resampled = each.reweighted, each.resampled()
        factor = f"none: the ESS is under {MIN_ESS}"
        if fit.ln_factor is not None:
            factor = str(BayesFactor(fit.ln_factor, fit.error or 0))
        column = [factor, f"{fit.ess:.0f}", format_interval(*interval(each.statistic.snr))]
        if model.common.kernel.is_power_law:
            column.append(minus(format_interval(*interval(1e30 * each.amplitudes_squared()))))
            column += [
                "" if resampled is None else format_interval(*interval(resampled[:, n]))
                for n, _ in slots
            ]
        columns.append(column)
    return Table(["", *found], list(zip(names, *columns, strict=True)))
