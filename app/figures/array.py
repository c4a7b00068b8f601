"""The sky, the shared solar wind, the common process and its correlations."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ptanoise_core.analysis.hellings_downs import MIN_ESS, hellings_downs
from ptanoise_core.analysis.marginals import interval, jensen_shannon
from ptanoise_core.analysis.reconstruction import LEVELS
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
from . import Figure
from .elements import bars, dots, level_bars, line, rules, with_gaps
from .leakage import GAMMA_MARK, PowerLaw, describe_reading, power_law_chart
from .library import hv, styled
from .overlays import Part, chart, named_rows
from .palette import COLOURS, FAINT, INK
from .spectra import LOG_LOG, violins

if TYPE_CHECKING:
    from ptanoise_core.workflows.array_results import Correlations, Significance

SET_COLOURS = (COLOURS["achromatic"], COLOURS["dm"])
_STATES = {"converged": COLOURS["chromatic"], "running": COLOURS["dm"], "no run": FAINT}
_OBLIQUITY = np.radians(23.44)
RedNoise = tuple[Reading, Reading]


def sky_chart(outlines: Sequence[Outline], states: Sequence[str]) -> Figure:
    angles = np.linspace(0, 2 * np.pi, 100)
    ecliptic = np.degrees(np.arctan(np.tan(_OBLIQUITY) * np.sin(angles)))
    parts = [("ecliptic", line(angles * 12 / np.pi, ecliptic, COLOURS["solar"], 1, "dashed"))]
    placed = [pair for pair in zip(outlines, states, strict=True) if pair[0].direction is not None]
    for state in sorted({state for _, state in placed}):
        members = [each for each, its_state in placed if its_state == state]
        x, y, z = np.array([each.direction for each in members]).T
        hours, degrees = np.arctan2(y, x) % (2 * np.pi) * 12 / np.pi, np.degrees(np.arcsin(z))
        colour, names = _STATES.get(state, COLOURS["achromatic"]), [each.name for each in members]
        parts.append((state, dots(hours, degrees, colour, 9, names=names)))
    axes = ("Right ascension (h)", "Declination (°)")
    return chart("The sky", axes, parts, xlim=(0, 24), ylim=(-90, 90), invert_xaxis=True)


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


def red_shift_chart(pairs: Mapping[str, tuple[RedNoise | None, RedNoise | None]]) -> Figure | None:
    """From each pulsar's baseline to its chosen run, where red noise is detected."""
    parts, centres = list[Part](), defaultdict(list)
    for side, (label, colour) in enumerate(
        (("Baseline", COLOURS["white"]), ("Chosen", SET_COLOURS[0]))
    ):
        found = {
            name: (*red[1].interval, *red[0].interval)
            for name, pair in pairs.items()
            if (red := pair[side]) and red[0].upper_limit is None
        }
        if found:
            left, x, right, bottom, y, top = np.transpose(list(found.values()))
            parts += [bars(x, bottom, top, colour, 0.8), level_bars(left, right, y, colour, 0.8)]
            parts.append((label, dots(x, y, colour, names=list(found))))
            for name, centre in zip(found, np.column_stack([x, y]), strict=True):
                centres[name].append(centre)
    if not parts:
        return None
    x, y = with_gaps(np.array(ends) for ends in centres.values() if len(ends) == 2).T
    parts.append(line(x, y, INK, 1.2, "dashed"))
    return chart("Detected red noise", ("γ", "log₁₀ A"), parts, GAMMA_MARK)


def wind_chart(shared: Mapping[str, SharedDensity]) -> Figure | None:
    bins = [(each.mjd, each.product.quantiles(*LEVELS)) for each in shared.values() if each.mjd]
    if not bins:
        return None
    colour, parts = COLOURS["solar"], []
    for low, high, alpha in ((0, 4, 0.18), (1, 3, 0.35)):
        boxes = [(first, q[low], last, q[high]) for (first, last), q in bins]
        parts.append(styled(hv.Rectangles(boxes), color=colour, alpha=alpha, line_width=0))
    first, last, median = np.transpose([(*mjd, quantiles[2]) for mjd, quantiles in bins])
    parts.append(level_bars(first, last, median, colour, 2))
    unit = "excess n_E (cm⁻³)" if any(each.is_excess for each in shared.values()) else "n_E (cm⁻³)"
    return chart("The solar wind, with 68% and 95% intervals", ("MJD", unit), parts)


def density_chart(shared: SharedDensity | None) -> Figure | None:
    if shared is None:
        return None
    parameter, product = shared.product.parameter, shared.product
    during = ", MJD {:.0f} to {:.0f}".format(*shared.mjd) if shared.mjd else ""
    x, y = with_gaps(np.column_stack([d.points, d.density])[::3] for d in shared.each.values()).T
    parts = [
        (f"{len(shared.each)} pulsars", line(x, y, FAINT, 1)),
        ("All together", line(product.points, product.density, COLOURS["solar"], 2.5)),
    ]
    return chart(parameter.name + during, (parameter.quantity.symbol, "Density"), parts)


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


def posterior_chart(title: str, run: ArrayRun, sets: Mapping[str, Floats]) -> Figure:
    """Of rows of the common process's values, by label. `run` says what kind they are."""
    common, coloured = run.model.common, list(zip(sets.items(), SET_COLOURS, strict=False))
    if common.kernel.is_power_law and run.model.is_free[common.slots].all():
        priors = run.model.shared.priors
        laws = [PowerLaw(label, c, list(rows.T), priors) for (label, rows), c in coloured]
        return power_law_chart(title, laws)
    if not common.kernel.is_power_law:
        frequencies = np.arange(1, run.model.shared.modes + 1) / run.model.shared.span
        parts = [(label, violins(frequencies, 10**rows, c)) for (label, rows), c in coloured]
        return chart(title, ("Frequency (Hz)", "ρ (s)"), parts, **LOG_LOG)
    parts = []
    for (label, rows), colour in coloured:
        density, edges = np.histogram(rows[:, 0], 30, density=True)
        parts.append((label, line(edges.repeat(2), np.pad(density.repeat(2), 1), colour)))
    return chart(title, ("log₁₀ A", "Density"), parts)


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


def dropout_chart(found: Mapping[str, Significance]) -> Figure | None:
    sets = {label: each.dropout for label, each in found.items() if each.dropout}
    if not sets:
        return None
    first: dict[str, BayesFactor] = next(iter(sets.values()))
    names = sorted(first, key=lambda name: -first[name].value)
    parts: list[Part] = [rules(0)]
    for number, ((label, factors), colour) in enumerate(
        zip(sets.items(), SET_COLOURS, strict=False)
    ):
        shown = [name for name in names if name in factors]
        value, error = np.transpose([(factors[n].value, factors[n].error) for n in shown]) / np.log(
            10
        )
        rows = [0.25 * ((len(sets) - 1) / 2 - number) - names.index(name) for name in shown]
        parts.append(level_bars(value - error, value + error, rows, colour))
        parts.append((label, dots(value, rows, colour, names=shown)))
    title = "Dropout factors: above 0, a pulsar supports it"
    return chart(title, ("log₁₀ B", ""), parts, **named_rows(names))


def correlation_chart(found: Mapping[str, Correlations]) -> Figure:
    angles = np.linspace(0, 180, 91)
    expected = line(angles, hellings_downs(np.radians(angles)), INK, 1.2, "dashed")
    parts: list[Part] = [rules(0, is_upright=False), ("Hellings-Downs", expected)]
    for number, ((label, each), colour) in enumerate(zip(found.items(), SET_COLOURS, strict=False)):
        angle, value, error = each.statistic.binned.T
        parts.append(bars(angle + number, value - error, value + error, colour))
        parts.append((label, dots(angle + number, value, colour)))
    axes = ("Angle between pulsars (°)", "Correlation")
    return chart("Correlations, averaged over the noise", axes, parts, xlim=(0, 180))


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
