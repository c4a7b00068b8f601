"""Woodbury's identity for ECORR, block by block.

With W the TOAs' weights, Z their cells, M the cells' offsets and J the offsets' variances,
N = W⁻¹ + Z M J Mᵀ Zᵀ. A block's J⁻¹ + Mᵀ Zᵀ W Z M = L Lᵀ has a row for each offset, and with
P = L⁻¹ Mᵀ, N⁻¹ = W − W Z Pᵀ P Zᵀ W.
"""

from typing import NamedTuple

import numpy as np

from ..model.ecorr_blocks import EcorrBlocks, Pattern
from ..units import Floats, Ints
from .loops import Sparse, compiled


class Shrinkage(NamedTuple):
    """`root` is P, and `gain` is G with Mᵀ Zᵀ N⁻¹ = G Zᵀ W. `ln_det` is ln |N W|."""

    root: Sparse
    gain: Sparse
    ln_det: float


class BlockLayout:
    """P and G have a row for each offset, with an entry for each cell of its block."""

    def __init__(self, blocks: EcorrBlocks) -> None:
        self.pattern = pattern = blocks.pattern
        sizes = np.diff(pattern.cell_bounds)[blocks.block]
        self._indptr = np.append(0, np.cumsum(sizes))
        shifts = (pattern.cell_bounds[blocks.block] - self._indptr[:-1]).repeat(sizes)
        self._cells = pattern.cells[np.arange(len(shifts)) + shifts]

    def shrinkage(self, cell_weights: Floats, variances: Floats) -> Shrinkage:
        root, gain, ln_det = _shrink(self.pattern, self._indptr, cell_weights, variances)
        places = (self._indptr, self._cells)
        return Shrinkage(Sparse(*places, root), Sparse(*places, gain), ln_det)


@compiled
def block_scratch(pattern: Pattern) -> Floats:
    """Room for the factor of any block, and a last row for a vector."""
    rank = 0
    for block in range(len(pattern.offset_bounds) - 1):
        rank = max(rank, pattern.offset_bounds[block + 1] - pattern.offset_bounds[block])
    return np.empty((rank + 1, rank))


@compiled
def factor_block(
    pattern: Pattern, block: int, cell_weights: Floats, variances: Floats, lower: Floats
) -> float:
    """Puts L into `lower`, but with its diagonal inverted. Returns the block's ln |N W|."""
    first = pattern.offset_bounds[block]
    rank = pattern.offset_bounds[block + 1] - first
    for i in range(rank):
        for j in range(i):
            lower[i, j] = 0.0
        lower[i, i] = 1 / variances[first + i]
    for place in range(pattern.cell_bounds[block], pattern.cell_bounds[block + 1]):
        cell = pattern.cells[place]
        for i in range(pattern.member_bounds[cell], pattern.member_bounds[cell + 1]):
            for j in range(pattern.member_bounds[cell], i + 1):
                lower[pattern.members[i] - first, pattern.members[j] - first] += cell_weights[cell]
    ln_det, growth = 0.0, 1.0
    for i in range(rank):
        for j in range(i + 1):
            entry = lower[i, j]
            for k in range(j):
                entry -= lower[i, k] * lower[j, k]
            lower[i, j] = entry * lower[j, j] if j < i else 1 / np.sqrt(entry)
        growth *= variances[first + i] * entry
        if growth > 1e200:
            ln_det, growth = ln_det + np.log(growth), 1.0
    return ln_det + np.log(growth)


@compiled
def solve_block(lower: Floats, rank: int) -> None:
    """Applies L⁻¹ to the vector in the last row of `lower`."""
    last = len(lower) - 1
    for i in range(rank):
        entry = lower[last, i]
        for k in range(i):
            entry -= lower[i, k] * lower[last, k]
        lower[last, i] = entry * lower[i, i]


@compiled
def _shrink(
    pattern: Pattern, indptr: Ints, cell_weights: Floats, variances: Floats
) -> tuple[Floats, Floats, float]:
    root, gain, ln_det = np.empty(indptr[-1]), np.empty(indptr[-1]), 0.0
    lower = block_scratch(pattern)
    vector = lower[-1]
    for block in range(len(pattern.offset_bounds) - 1):
        ln_det += factor_block(pattern, block, cell_weights, variances, lower)
        first, start = pattern.offset_bounds[block], pattern.cell_bounds[block]
        rank = pattern.offset_bounds[block + 1] - first
        for place in range(pattern.cell_bounds[block + 1] - start):
            cell = pattern.cells[start + place]
            for i in range(rank):
                vector[i] = 0.0
            for i in range(pattern.member_bounds[cell], pattern.member_bounds[cell + 1]):
                vector[pattern.members[i] - first] = 1.0
            solve_block(lower, rank)
            for i in range(rank - 1, -1, -1):
                root[indptr[first + i] + place] = vector[i]
                for k in range(i + 1, rank):
                    vector[i] -= lower[k, i] * vector[k]
                vector[i] *= lower[i, i]
                gain[indptr[first + i] + place] = vector[i] / variances[first + i]
    return root, gain, ln_det


@compiled
def shared_by_cell(root: Sparse, sums: Floats) -> Floats:
    """Pᵀ P sums, with a row for each cell."""
    shared = np.zeros_like(sums)
    for column in range(sums.shape[1]):
        for offset in range(len(root.indptr) - 1):
            total = 0.0
            for entry in range(root.indptr[offset], root.indptr[offset + 1]):
                total += root.data[entry] * sums[root.indices[entry], column]
            for entry in range(root.indptr[offset], root.indptr[offset + 1]):
                shared[root.indices[entry], column] += root.data[entry] * total
    return shared


@compiled
def subtract_products(sums: Floats, visits: Ints, left: Floats, right: Floats) -> None:
    """Takes `left[a, p]` × `right[a]` from `sums[p, visits[a]]`, for each offset a."""
    for p in range(len(sums)):
        for offset in range(len(visits)):
            factor = left[offset, p]
            if factor != 0:
                total = sums[p, visits[offset]]
                for k in range(len(total)):
                    total[k] -= factor * right[offset, k]


@compiled
def offset_overlaps(pattern: Pattern, gain: Sparse, cell_weights: Floats, place: Ints) -> Floats:
    """Mᵀ Zᵀ N⁻¹ Z M among some offsets. `gain` has their rows, and others have the `place` −1."""
    overlaps = np.zeros((len(gain.indptr) - 1, len(gain.indptr) - 1))
    for row in range(len(overlaps)):
        for entry in range(gain.indptr[row], gain.indptr[row + 1]):
            cell = gain.indices[entry]
            for i in range(pattern.member_bounds[cell], pattern.member_bounds[cell + 1]):
                column = place[pattern.members[i]]
                if column >= 0:
                    overlaps[row, column] += gain.data[entry] * cell_weights[cell]
    return overlaps
