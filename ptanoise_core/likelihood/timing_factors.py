"""The timing basis, factorised epoch by epoch.

An epoch's TOAs differ only in radio frequency, so its rows of the basis span a few dimensions
however many they are. Weighted sums then cost a few numbers per TOA instead of a whole row.
"""

from typing import NamedTuple

import numpy as np

from ..units import Floats, Ints
from .loops import compiled

_NEGLIGIBLE = 1e-11
"""Of an epoch's longest row. The basis's own round-off is not far below."""


class TimingFactors(NamedTuple):
    """TOA i of epoch e has the row Σₖ `shares[k, i]` × `rows[row_bounds[e] + k]`."""

    shares: Floats
    rows: Floats
    row_bounds: Ints
    toa_bounds: Ints


def factor_timing(basis: Floats, toa_bounds: Ints) -> TimingFactors:
    most = min(int(np.diff(toa_bounds).max()), basis.shape[1])
    # Pages that are never written take no memory.
    shares, rows, row_bounds = np.zeros((most, len(basis))), np.empty(basis.shape), 0 * toa_bounds
    _factorise(np.ascontiguousarray(basis), shares, rows, row_bounds, toa_bounds)
    return TimingFactors(shares, rows[: row_bounds[-1]], row_bounds, toa_bounds)


@compiled
def _factorise(
    basis: Floats, shares: Floats, rows: Floats, row_bounds: Ints, toa_bounds: Ints
) -> None:
    """Gram-Schmidt on each epoch's rows, longest first."""
    for epoch in range(len(toa_bounds) - 1):
        first, start = toa_bounds[epoch], row_bounds[epoch]
        left = basis[first : toa_bounds[epoch + 1]].copy()
        longest, square = _longest(left)
        floor, rank = _NEGLIGIBLE**2 * square, 0
        while rank < min(len(left), len(shares)) and square > floor:
            row = rows[start + rank]
            for k in range(len(row)):
                row[k] = left[longest, k] / np.sqrt(square)
            for toa in range(len(left)):
                share = shares[rank, first + toa] = _dot(left[toa], row)
                _add(left[toa], -share, row)
            longest, square = _longest(left)
            rank += 1
        row_bounds[epoch + 1] = start + rank


@compiled
def timing_sums(
    shares: Floats, rows: Floats, row_bounds: Ints, toa_bounds: Ints, profiles: Floats, visit: Ints
) -> Floats:
    """`sums[p, v]` is the sum of profile p × the basis, over the epochs whose `visit` is v."""
    sums = np.zeros((len(profiles), visit.max() + 1, rows.shape[1]))
    for p in range(len(profiles)):
        for epoch in range(len(toa_bounds) - 1):
            toas, start = slice(toa_bounds[epoch], toa_bounds[epoch + 1]), row_bounds[epoch]
            for k in range(row_bounds[epoch + 1] - start):
                share = _dot(profiles[p, toas], shares[k, toas])
                _add(sums[p, visit[epoch]], share, rows[start + k])
    return sums


@compiled
def cell_sums(
    shares: Floats, rows: Floats, row_bounds: Ints, toa_bounds: Ints, per_toa: Floats, cell: Ints
) -> Floats:
    """The sums of `per_toa` × the basis by `cell`. An epoch's cells have successive numbers."""
    totals = np.zeros(cell.max() + 1)
    sums = np.zeros((len(totals), rows.shape[1]))
    for epoch in range(len(toa_bounds) - 1):
        toas, start = slice(toa_bounds[epoch], toa_bounds[epoch + 1]), row_bounds[epoch]
        first = last = cell[toas.start]
        for toa in range(toas.start, toas.stop):
            first, last = min(first, cell[toa]), max(last, cell[toa])
        for k in range(row_bounds[epoch + 1] - start):
            if first == last:
                totals[first] = _dot(per_toa[toas], shares[k, toas])
            else:
                for toa in range(toas.start, toas.stop):
                    totals[cell[toa]] += per_toa[toa] * shares[k, toa]
            for each in range(first, last + 1):
                _add(sums[each], totals[each], rows[start + k])
                totals[each] = 0.0
    return sums


@compiled
def row_sums(
    shares: Floats, rows: Floats, row_bounds: Ints, toa_bounds: Ints, columns: Floats
) -> Floats:
    """X with rowsᵀ X = basisᵀ columns."""
    sums = np.zeros((len(rows), columns.shape[1]))
    for epoch in range(len(toa_bounds) - 1):
        start = row_bounds[epoch]
        for k in range(row_bounds[epoch + 1] - start):
            for toa in range(toa_bounds[epoch], toa_bounds[epoch + 1]):
                for column in range(columns.shape[1]):
                    sums[start + k, column] += shares[k, toa] * columns[toa, column]
    return sums


@compiled
def weighted_rows(
    shares: Floats, rows: Floats, row_bounds: Ints, toa_bounds: Ints, weights: Floats
) -> Floats:
    """S with SᵀS = basisᵀ diag(weights) basis, from a small Cholesky factor for each epoch."""
    scaled, root = np.zeros(rows.shape), np.empty((len(shares), len(shares)))
    weighted = np.empty(len(weights))
    for epoch in range(len(toa_bounds) - 1):
        toas, start = slice(toa_bounds[epoch], toa_bounds[epoch + 1]), row_bounds[epoch]
        rank = row_bounds[epoch + 1] - start
        for i in range(rank):
            for toa in range(toas.start, toas.stop):
                weighted[toa] = weights[toa] * shares[i, toa]
            inverse_pivot = 0.0
            for j in range(i, rank):
                entry = _dot(weighted[toas], shares[j, toas])
                for k in range(i):
                    entry -= root[k, i] * root[k, j]
                if j == i and entry > 0:
                    inverse_pivot = 1 / np.sqrt(entry)
                root[i, j] = entry * inverse_pivot
                _add(scaled[start + i], root[i, j], rows[start + j])
    return scaled


@compiled
def _longest(rows: Floats) -> tuple[int, float]:
    """Its number and its squared length. NumPy's reductions would take seconds to compile."""
    longest, most = 0, 0.0
    for number in range(len(rows)):
        square = _dot(rows[number], rows[number])
        if square > most:
            longest, most = number, square
    return longest, most


@compiled
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


@compiled
def _add(target: Floats, factor: float, row: Floats) -> None:
    for k in range(len(target)):
        target[k] += factor * row[k]
