"""Marginals, the corner plot and traces, as layouts of small charts."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ptanoise_core.analysis.marginals import credible_regions, marginal, plot_range
from ptanoise_core.interop.tables import Table
from ptanoise_core.model.priors import FreePrior, Prior, Uniform
from ptanoise_core.model.processes import RED_NOISE
from ptanoise_core.model.spectra import AMPLITUDE, SLOPE
from ptanoise_core.sampling.diagnostics import Estimate
from ptanoise_core.store.records import Status
from ptanoise_core.store.run import Run
from ptanoise_core.units import Floats

from ..reporting.descriptions import decimals, format_interval, minus
from . import Figure
from .elements import ARRAYS, Element, line, rules, shapes
from .fitting import Limits
from .grid import CORNER
from .library import hv, styled
from .overlays import chart
from .palette import COLOURS, FAINT, INK, nth_colour

TRACE_POINTS = 250
_SMALL: dict[str, Any] = {"yaxis": None, "frame_height": 80, "min_width": 200}


@dataclass(frozen=True, eq=False)
class Series:
    """One parameter's draws as (chain, draw). `estimate` is given only for a converged run.

    Where the draws come from several priors, `prior` only spans them, and is not drawn.
    """

    owner: str
    symbol: str
    colour: str
    draws: Floats
    prior: FreePrior
    truth: float | None = None
    estimate: Estimate | None = None
    has_one_prior: bool = True

    def shown(self, whole_prior: bool = False) -> Uniform:
        held = plot_range(self.draws, self.prior, self.truth)
        # The data can pull a posterior out of the usual range of a normal prior.
        return _spanning([held, self.prior.usual]) if whole_prior else held


def _spanning(ranges: Collection[Prior]) -> Uniform:
    return Uniform(min(each.low for each in ranges), max(each.high for each in ranges))


def is_white(run: Run, owner: str) -> bool:
    return run.model.role_of(owner) == "white"


def run_series(run: Run, status: Status, draws: np.ndarray) -> dict[str, Series]:
    truth = run.pulsar.truth.parameters if run.pulsar.truth else {}
    numbered = sorted(enumerate(run.bound.free_parameters), key=lambda n: is_white(run, n[1].owner))
    return {
        each.name: Series(
            each.owner,
            each.symbol,
            COLOURS[run.model.role_of(each.owner)],
            draws[:, :, number],
            each.free_prior,
            truth.get(each.name),
            status.estimates.get(each.name) if status.converged else None,
        )
        for number, each in numbered
    }


def estimate_table(run: Run, status: Status) -> Table:
    """In the order of `run_series`."""
    truth, rows = run.pulsar.truth, []
    for parameter in sorted(run.bound.free_parameters, key=lambda p: is_white(run, p.owner)):
        found = status.estimates[parameter.name]
        numbers = [found.median, found.q16, found.q84]
        numbers += [truth.parameters.get(parameter.name, np.nan)] if truth else []
        digits = decimals(found.q16, found.q84)
        cells = [f"{value:.{digits}f}".replace("nan", "") for value in numbers]
        cells += [parameter.free_prior.description, f"{found.ess:.0f}"]
        rows.append([parameter.name, *map(minus, cells), f"{found.rhat:.3f}"])
    median = "Median" if status.converged else "Median so far, NOT CONVERGED"
    injected = ["Injected"] if truth else []
    return Table(["Parameter", median, "16%", "84%", *injected, "Prior", "ESS", "R-hat"], rows)


def _ends(shown: FreePrior) -> Limits:
    return shown.low, shown.high


def _truth(series: Series, is_upright: bool = True) -> list[Element]:
    return [] if series.truth is None else [rules(series.truth, is_upright, "dashed")]


def _marginal_chart(
    series: Series, shown: Uniform, title: str, x_label: str = "", **options: Any
) -> Figure:
    found = marginal(series.draws, series.prior, shown)
    peak = 1.08 * max(found.density.max(), found.prior_density.max())
    edges = [edge for edge in _ends(series.prior) if edge in _ends(shown)]
    prior = line(found.prior_points, found.prior_density, INK, 1, "dotted")
    parts = [
        styled(hv.Histogram((found.edges, found.density)), color=series.colour, line_width=0),
        *([prior] if series.has_one_prior else []),
        styled(hv.VLines((np.array(edges),), **ARRAYS), color=FAINT, line_width=3),
        *_truth(series),
    ]
    return chart(title, (x_label, ""), parts, xlim=_ends(shown), ylim=(0, peak), **options)


def marginals_figure(parameters: list[Series], whole_prior: bool) -> Figure:
    charts = []
    for series in parameters:
        value = f" = {format_interval(**vars(series.estimate))}" if series.estimate else ""
        # Should the title need another line, the two errors stay together.
        title = f"{series.owner}\n{series.symbol}{value.replace(', ', ',\xa0')}"
        charts.append(_marginal_chart(series, series.shown(whole_prior), title, **_SMALL))
    return hv.Layout(charts)


def outlines_figure(groups: Sequence[tuple[str, Mapping[str, Series]]]) -> Figure:
    """Each chart has a remark, and one parameter from several runs by their labels."""
    charts = []
    for remark, group in groups:
        ranges, first = [series.shown() for series in group.values()], next(iter(group.values()))
        shown = _spanning(ranges)
        parts, peak = [], 0.0
        for label, series in group.items():
            found = marginal(series.draws, series.prior, shown)
            steps = line(found.edges.repeat(2)[1:-1], found.density.repeat(2), series.colour)
            parts.append((label, steps))
            peak = max(peak, 1.08 * found.density.max())
        title = f"{first.owner}\n{first.symbol}   {remark}"
        charts.append(chart(title, ("", ""), parts, xlim=_ends(shown), ylim=(0, peak), **_SMALL))
    return hv.Layout(charts)


def region_outlines(
    x: Floats, y: Floats, shown: tuple[Uniform, Uniform]
) -> list[list[list[Floats]]]:
    """The polygons of the 95% and the 68% region, each as its outline and its holes."""
    low, high = np.transpose([_ends(each) for each in shown])
    return [
        [[low + ring * (high - low) for ring in polygon] for polygon in polygons]
        for polygons in credible_regions(x, y, shown)
    ]


def filled(polygons: list[list[Floats]], colour: str, alpha: float) -> Element:
    """A hole runs against its outline, so a path out to it and back leaves it unfilled."""
    paths = (
        np.concatenate([part for ring in rings for part in (ring, rings[0][:1])])
        for rings in polygons
    )
    return shapes(paths, colour, alpha)


def _pair_chart(
    pair: tuple[Series, Series], shown: tuple[Uniform, Uniform], *, x_label: str, y_label: str
) -> Figure:
    across, upward = pair
    colour = across.colour if across.colour == upward.colour else FAINT
    wide, narrow = region_outlines(across.draws, upward.draws, shown)
    parts = [filled(wide, colour, 0.28), filled(narrow, colour, 0.65)]
    parts += [*_truth(across), *_truth(upward, is_upright=False)]
    sides: dict[str, Any] = {"xaxis": "bottom" if x_label else None}
    sides["yaxis"] = "left" if y_label else None
    return chart("", (x_label, y_label), parts, xlim=_ends(shown[0]), ylim=_ends(shown[1]), **sides)


def corner_figure(parameters: list[Series]) -> Figure | None:
    if not parameters:
        return None
    count, ranges, cells = len(parameters), [series.shown() for series in parameters], []
    for row, upward in enumerate(parameters):
        for place, series in enumerate(parameters[: row + 1]):
            x_label = series.symbol if row == count - 1 else ""
            if place < row:
                names = {"x_label": x_label, "y_label": "" if place else upward.symbol}
                cells.append(_pair_chart((series, upward), (ranges[place], ranges[row]), **names))
            else:
                title = f"{series.owner}\n{series.symbol}"
                sides = {"xaxis": "bottom" if x_label else None, "yaxis": None}
                cells.append(_marginal_chart(series, ranges[row], title, x_label, **sides))
        cells += [hv.Empty() for _ in range(row + 1, count)]
    return hv.Layout(cells, group=CORNER).cols(count)


def red_noise_corner(draws: Floats, priors: Sequence[Sequence[Prior]]) -> Figure | None:
    """Of rows of the amplitude and the slope. `priors` has such a row for each model."""
    series = []
    for number, quantity in enumerate((AMPLITUDE, SLOPE)):
        own = {row[number] for row in priors}
        first = priors[0][number]
        span = first if len(own) == 1 and isinstance(first, FreePrior) else _spanning(own)
        labels = (RED_NOISE.name, quantity.symbol, COLOURS["achromatic"])
        series.append(Series(*labels, draws[None, :, number], span, has_one_prior=len(own) == 1))
    return corner_figure(series)


def traces_figure(parameters: list[Series]) -> Figure:
    charts = []
    for series in parameters:
        length = series.draws.shape[1]
        sweeps = np.arange(0, length, math.ceil(length / TRACE_POINTS))
        parts = [
            (f"Chain {chain + 1}", line(sweeps, draws[sweeps], nth_colour(chain), 0.8, alpha=0.7))
            for chain, draws in enumerate(series.draws)
        ]
        parts += _truth(series, is_upright=False)
        options: dict[str, Any] = {"xlim": (0, length), "ylim": _ends(series.shown())}
        title = f"{series.owner} {series.symbol}".strip()
        charts.append(chart(title, ("Sweep", ""), parts, frame_height=82, min_width=400, **options))
    return hv.Layout(charts).cols(2)
