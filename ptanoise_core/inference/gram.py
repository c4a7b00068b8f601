"""The Gram matrix [T r]ᵀ N⁻¹ [T r], formed from sums over epochs.

An epoch's TOAs share one time to within a second, so a process's column is a function of the epoch
times a profile of the TOA. TOAs are reduced to per-epoch sums once; time bases and ECORR then cost
nothing per TOA. The timing model and the residuals stay exact per TOA.

Symmetric matrices are C-ordered with only the upper triangle valid, which LAPACK reads without a
copy as Fortran-ordered and lower.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ..model.bound import BoundModel
from ..units import Floats, Ints
from .loops import add_sparse_dense, add_sparse_sparse, epoch_sums, sum_of_logs


@dataclass(frozen=True, eq=False)
class _Block:
    """A piece of a basis with its place in the Gram matrix."""

    columns: slice
    matrix: Floats | csr_array
    csr: tuple | None


class Columns:
    """The layout of T: the timing basis, then each piece of each process."""

    def __init__(self, bound: BoundModel) -> None:
        self.bound = bound
        self.blocks: list[_Block] = []
        start = bound.n_timing
        for piece in (piece for process in bound.processes for piece in process.basis.pieces):
            matrix, csr = piece.matrix, None
            if isinstance(matrix, csr_array):
                csr = (matrix.indptr.astype(np.intp), matrix.indices.astype(np.intp), matrix.data)
            self.blocks.append(_Block(slice(start, start + piece.size), matrix, csr))
            start += piece.size

    def profiles(self, values: Floats) -> Floats:
        """One row for each block, and a last row of ones for ECORR."""
        rows = [
            process.profile(values) * piece.selected
            for process in self.bound.processes
            for piece in process.basis.pieces
        ]
        return np.array([*rows, np.ones(self.bound.pulsar.n_toas)])


class EpochSums:
    """What the Gram matrix needs from the TOAs: everything but ECORR is fixed in it."""

    def __init__(self, columns: Columns, values: Floats, residuals: Floats) -> None:
        bound = columns.bound
        self.blocks, self.epochs, self.timing = columns.blocks, bound.epochs, bound.timing.basis
        self.size = bound.n_columns + 1
        variances = bound.white.variances(values)
        self.weights, self.profiles = 1 / variances, columns.profiles(values)
        self.ln_det_diagonal = sum_of_logs(variances)

        exact = np.column_stack([self.timing, residuals])
        self.with_exact = self._reduce(exact)
        self.with_profiles = self._reduce(np.ascontiguousarray(self.profiles.T))
        exact *= np.sqrt(self.weights)[:, None]
        self.exact_gram = exact.T @ exact
        self.total_weight = self.with_profiles[-1, :, -1]

    def _reduce(self, per_toa: Floats) -> Floats:
        return epoch_sums(self.epochs.bounds, self.weights, self.profiles, per_toa)

    def shrinkage(self, jitter: Floats) -> Floats:
        """κ per epoch, where N⁻¹ = diag(w) − κ w wᵀ within the epoch."""
        return jitter / (1 + jitter * self.total_weight)

    def ln_det(self, jitter: Floats) -> float:
        return self.ln_det_diagonal + float(np.log1p(jitter * self.total_weight).sum())

    def gram(self, jitter: Floats) -> Floats:
        gram, timing = np.zeros((self.size, self.size)), slice(self.timing.shape[1])
        shrinkage = self.shrinkage(jitter)
        totals, ones = self.with_exact[-1], np.ones(len(jitter))
        shrunk = totals * shrinkage[:, None]
        exact = self.exact_gram - shrunk.T @ totals if jitter.any() else self.exact_gram
        gram[timing, timing] = exact[:-1, :-1]
        gram[timing, -1], gram[-1, -1] = exact[:-1, -1], exact[-1, -1]
        for p, block in enumerate(self.blocks):
            own_total = self.with_profiles[p, :, -1]
            cross = np.zeros((block.matrix.shape[1], totals.shape[1]))
            _add_product(cross, block, ones, self.with_exact[p] - own_total[:, None] * shrunk)
            gram[timing, block.columns], gram[block.columns, -1] = cross[:, :-1].T, cross[:, -1]
            for q, other in enumerate(self.blocks[p:], p):
                weights = self.with_profiles[p, :, q]
                weights = weights - shrinkage * own_total * self.with_profiles[q, :, -1]
                _add_blocks(gram[block.columns, other.columns], block, weights, other)
        return gram

    def whiten(self, per_toa: Floats, jitter: Floats) -> Floats:
        """N⁻¹ applied to each column of `per_toa`."""
        weighted = per_toa * self.weights[:, None]
        shared = self.epochs.total(weighted) * self.shrinkage(jitter)[:, None]
        return weighted - self.epochs.spread(shared) * self.weights[:, None]

    def project(self, per_toa: Floats) -> Floats:
        """Tᵀ applied to each column of `per_toa`."""
        ones = np.ones(len(per_toa))
        sums = epoch_sums(self.epochs.bounds, ones, self.profiles[:-1], per_toa)
        parts = [np.zeros((block.matrix.shape[1], per_toa.shape[1])) for block in self.blocks]
        for part, block, per_epoch in zip(parts, self.blocks, sums, strict=True):
            _add_product(part, block, ones[: len(per_epoch)], per_epoch)
        return np.vstack([self.timing.T @ per_toa, *parts])

    def epoch_rows(self, chosen: Ints, jitter: Floats) -> tuple[Floats, Floats]:
        """Uᵀ N⁻¹ [T r] and the diagonal of Uᵀ N⁻¹ U, with U the chosen epochs' indicators."""
        exact = self.with_exact[-1, chosen]
        parts = [
            (b.matrix if b.csr is None else b.matrix.toarray())[chosen]  # type: ignore[union-attr]
            * self.with_profiles[p, chosen, -1:]
            for p, b in enumerate(self.blocks)
        ]
        damping = 1 / (1 + jitter[chosen] * self.total_weight[chosen])
        rows = np.hstack([exact[:, :-1], *parts, exact[:, -1:]]) * damping[:, None]
        return rows, self.total_weight[chosen] * damping


def _add_product(out: Floats, block: _Block, weights: Floats, dense: Floats) -> None:
    """out += blockᵀ diag(weights) dense"""
    if block.csr is not None:
        add_sparse_dense(out, block.csr, weights, dense)
        return
    used = np.flatnonzero(weights)
    rows = used if 2 * len(used) < len(weights) else slice(None)
    out += block.matrix[rows].T @ (dense[rows] * weights[rows, None])


def _add_blocks(out: Floats, left: _Block, weights: Floats, right: _Block) -> None:
    if right.csr is None:
        _add_product(out, left, weights, right.matrix)
    elif left.csr is None:
        transposed = np.zeros(out.shape[::-1])
        _add_product(transposed, right, weights, left.matrix)
        out += transposed.T
    else:
        add_sparse_sparse(out, left.csr, weights, right.csr)
