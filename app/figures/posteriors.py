"""Marginals, the corner plot and traces, laid out on sheets."""

import math
from dataclasses import dataclass

import numpy as np

from ptanoise_core.analysis.marginals import credible_regions, marginal, plot_range
from ptanoise_core.interop.tables import Table
from ptanoise_core.model.priors import Uniform
from ptanoise_core.model.processes import RED_NOISE
from ptanoise_core.model.spectra import AMPLITUDE, SLOPE
from ptanoise_core.sampling.diagnostics import Estimate
from ptanoise_core.store.records import Status
from ptanoise_core.store.run import Run
from ptanoise_core.units import Floats

from ..reporting.descriptions import decimals, format_interval, minus
from .palette import CHAIN_COLOURS, COLOURS, FAINT, INK
from .sheet import Cell, Sheet, share

TRACE_POINTS = 250
_PITCH = 140


@dataclass(frozen=True, eq=False)
class Series:
    """One parameter's draws as (chain, draw). `estimate` is given only for a converged run."""

    owner: str
    symbol: str
    colour: str
    draws: Floats
    prior: Uniform
    truth: float | None = None
    estimate: Estimate | None = None

    def shown(self, whole_prior: bool = False) -> Uniform:
        return self.prior if whole_prior else plot_range(self.draws, self.prior, self.truth)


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
            each.prior,  # type: ignore[arg-type]
            truth.get(each.name),
            status.estimates.get(each.name) if status.converged else None,
        )
        for number, each in numbered
    }


def estimate_table(run: Run, status: Status) -> Table:
    """In the order of `run_series`."""
    truth, rows = run.pulsar.truth, []
    for parameter in sorted(run.bound.free_parameters, key=lambda p: is_white(run, p.owner)):
        assert isinstance(parameter.prior, Uniform)
        found = status.estimates[parameter.name]
        numbers = [found.median, found.q16, found.q84]
        numbers += [truth.parameters.get(parameter.name, np.nan)] if truth else []
        digits = decimals(found.q16, found.q84)
        cells = [f"{value:.{digits}f}".replace("nan", "") for value in numbers]
        cells += [f"{parameter.prior.low:g} to {parameter.prior.high:g}", f"{found.ess:.0f}"]
        rows.append([parameter.name, *map(minus, cells), f"{found.rhat:.3f}"])
    median = "Median" if status.converged else "Median so far, NOT CONVERGED"
    injected = ["Injected"] if truth else []
    return Table(["Parameter", median, "16%", "84%", *injected, "Prior", "ESS", "R-hat"], rows)


def _histogram(cell: Cell, series: Series, shown: Uniform) -> None:
    found = marginal(series.draws, series.prior, shown)
    peak = 1.08 * max(found.density.max(), found.prior_density)
    cell.bars(share(shown, found.edges), found.density / peak, series.colour)
    cell.line([0, 1], [found.prior_density / peak] * 2, INK, dash="dotted")
    for edge, bound in ((0, series.prior.low), (1, series.prior.high)):
        if (shown.low, shown.high)[edge] == bound:
            cell.line([edge] * 2, [0, 1], FAINT, width=2.5)
    _mark_truth(cell, series, shown, is_vertical=True)


def _mark_truth(cell: Cell, series: Series, shown: Uniform, is_vertical: bool) -> None:
    if series.truth is not None and shown.low <= series.truth <= shown.high:
        at, across = [share(shown, series.truth)] * 2, [0, 1]
        x, y = (at, across) if is_vertical else (across, at)
        cell.line(x, y, INK, width=1.3, dash="dashed")


def _small_cell(sheet: Sheet, number: int, columns: int) -> Cell:
    row, place = divmod(number, columns)
    return Cell(sheet, (place + 0.06) / columns, 0.86 / columns, row * _PITCH + 40, 80)


def marginals_figure(parameters: list[Series], whole_prior: bool, columns: int = 4) -> Sheet:
    sheet = Sheet(_PITCH * math.ceil(len(parameters) / columns) + 10)
    for number, series in enumerate(parameters):
        cell = _small_cell(sheet, number, columns)
        shown = series.shown(whole_prior)
        _histogram(cell, series, shown)
        cell.x_ticks(shown)
        value = f" = {format_interval(**vars(series.estimate))}" if series.estimate else ""
        cell.heading(series.symbol + value, series.owner)
    return sheet


def overlay_sheet(groups: list[tuple[str, list[Series]]], columns: int = 4) -> Sheet:
    """Outlines of one parameter from several runs to a cell, each cell with a remark."""
    sheet = Sheet(_PITCH * math.ceil(len(groups) / columns) + 10)
    for number, (remark, group) in enumerate(groups):
        cell, ranges = _small_cell(sheet, number, columns), [series.shown() for series in group]
        shown = Uniform(min(each.low for each in ranges), max(each.high for each in ranges))
        found = [marginal(series.draws, series.prior, shown) for series in group]
        peak = 1.08 * max(each.density.max() for each in found)
        for series, each in zip(group, found, strict=True):
            x = share(shown, each.edges.repeat(2)[1:-1])
            cell.line(x, each.density.repeat(2) / peak, series.colour, width=1.6)
        cell.x_ticks(shown)
        cell.heading(f"{group[0].symbol}   {remark}", group[0].owner)
    return sheet


def corner_figure(parameters: list[Series]) -> Sheet:
    count, ranges = len(parameters), [series.shown() for series in parameters]
    pitch, across = min(220, 760 // max(count, 1)), min(0.22, 0.88 / max(count, 1))
    sheet = Sheet(count * pitch + 64)
    for row, (upward, y_range) in enumerate(zip(parameters, ranges, strict=True)):
        for place, (series, x_range) in enumerate(zip(parameters[: row + 1], ranges, strict=False)):
            cell = Cell(sheet, 0.095 + place * across, across - 0.005, row * pitch + 6, pitch - 5)
            if place == row:
                _histogram(cell, series, x_range)
            else:
                colour = series.colour if series.colour == upward.colour else FAINT
                regions = credible_regions(series.draws, upward.draws, (x_range, y_range))
                for polygons, alpha in zip(regions, (0.28, 0.65), strict=True):
                    cell.region(polygons, colour, alpha)
                _mark_truth(cell, series, x_range, is_vertical=True)
                _mark_truth(cell, upward, y_range, is_vertical=False)
            if place == 0 and row > 0:
                cell.y_ticks(y_range)
                name = f"{upward.owner}\n{upward.symbol}"
                sheet.add("y names", 0.03, cell.y(0.5), name)
            if row == count - 1:
                cell.x_ticks(x_range, 3)
                sheet.add(
                    "x names", cell.x(0.5), cell.y(0) + 21, f"{series.owner}\n{series.symbol}"
                )
    return sheet


def red_noise_corner(draws: Floats) -> Sheet:
    """Of rows of the amplitude and the slope."""
    series = []
    for quantity, column in zip((AMPLITUDE, SLOPE), draws.T, strict=True):
        reach = Uniform(
            min(quantity.default.low, column.min()), max(quantity.default.high, column.max())
        )
        series.append(
            Series(RED_NOISE.name, quantity.symbol, COLOURS["achromatic"], column[None], reach)
        )
    return corner_figure(series)


def traces_figure(parameters: list[Series], columns: int = 2) -> Sheet:
    pitch = 126
    sheet = Sheet(pitch * math.ceil(len(parameters) / columns) + 22)
    for number, series in enumerate(parameters):
        row, place = divmod(number, columns)
        cell = Cell(sheet, (place + 0.11) / columns, 0.86 / columns, row * pitch + 22, 82)
        length, shown = series.draws.shape[1], series.shown()
        sweeps = np.arange(0, length, math.ceil(length / TRACE_POINTS))
        for chain, draws in enumerate(series.draws):
            heights = np.clip(share(shown, draws[sweeps]), 0, 1)
            cell.line(
                sweeps / length, heights, CHAIN_COLOURS[chain % len(CHAIN_COLOURS)] + "b0", 0.8
            )
        _mark_truth(cell, series, shown, is_vertical=False)
        cell.heading(f"{series.owner} {series.symbol}".strip())
        cell.x_ticks(Uniform(0, length), 6)
        cell.y_ticks(shown)
        if number >= len(parameters) - columns:
            sheet.add("x names", cell.x(0.5), cell.y(0) + 19, "Sweep")
    return sheet
