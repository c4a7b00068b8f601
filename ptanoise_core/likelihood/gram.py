"""The Gram matrix Tᵀ N⁻¹ T, formed from sums over epochs.

An epoch's TOAs share one time to within a second, so a process's column is a function of the epoch
times a profile of the TOA. TOAs are reduced to per-epoch sums once; time bases and ECORR then cost
nothing per TOA. The timing model stays exact per TOA (`timing_factors`).
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ..model.bound import BoundModel
from ..model.columns import Columns, FourierColumns, Piece, harmonics
from ..units import Floats, Ints
from .loops import (
    add_sparse_dense,
    add_sparse_sparse,
    epoch_sums,
    fill_harmonic_products,
    sum_of_logs,
)
from .timing_factors import factor_timing, row_sums, timing_sums, weighted_rows


class _Block:
    """A piece of a basis with its place in the Gram matrix."""

    def __init__(self, basis: Columns, piece: Piece, start: int, epochs: Ints) -> None:
        self.size, self.columns, self.matrix = (
            piece.size,
            slice(start, start + piece.size),
            piece.matrix,
        )
        self.span = basis.span if isinstance(basis, FourierColumns) else None
        self.csr: tuple | None = None
        self.work = (0, 0) if isinstance(piece.matrix, csr_array) else (len(epochs), piece.size)
        if isinstance(matrix := piece.matrix, csr_array):
            self.csr = (matrix.indptr.astype(np.intp), matrix.indices.astype(np.intp), matrix.data)
        else:
            # System and band noise touch few epochs, and the others need not be visited.
            is_a_run = epochs[-1] - epochs[0] == len(epochs) - 1
            self._epochs = slice(epochs[0], epochs[-1] + 1) if is_a_run else epochs
            self._touched = matrix[self._epochs]

    def product(self, dense: Floats, weights: Floats | None = None) -> Floats:
        """blockᵀ diag(weights) dense"""
        if self.csr is None:
            weighted = (
                self._touched if weights is None else self._touched * weights[self._epochs, None]
            )
            return weighted.T @ dense[self._epochs]
        product = np.zeros((self.size, dense.shape[1]))
        add_sparse_dense(
            product, self.csr, np.ones(len(dense)) if weights is None else weights, dense
        )
        return product

    def rows(self, chosen: Ints) -> Floats:
        return (
            self.matrix[chosen].toarray()
            if isinstance(self.matrix, csr_array)
            else self.matrix[chosen]
        )


class ColumnLayout:
    """The layout of T: the timing basis, then each piece of each process."""

    def __init__(self, bound: BoundModel) -> None:
        self.bound = bound
        self.timing = factor_timing(bound.timing.basis, bound.epochs.bounds)
        self.blocks: list[_Block] = []
        start = bound.n_timing
        for process in bound.processes:
            for piece in process.basis.pieces:
                epochs = np.unique(bound.epochs.of_toa[piece.selected])
                self.blocks.append(_Block(process.basis, piece, start, epochs))
                start += piece.size
        fourier = [p.basis for p in bound.processes if isinstance(p.basis, FourierColumns)]
        widest = {basis.span: basis for basis in sorted(fourier, key=lambda basis: basis.size)}
        self._harmonics = {
            span: harmonics(basis.angles, np.arange(basis.size + 1))
            for span, basis in widest.items()
        }

    def profiles(self, values: Floats) -> Floats:
        """One row for each block, and a last one for ECORR, which is 1 on its TOAs."""
        rows = [
            process.profile(values) * piece.selected
            for process in self.bound.processes
            for piece in process.basis.pieces
        ]
        return np.array([*rows, self.bound.white.selected])

    def fill(self, out: Floats, left: _Block, weights: Floats, right: _Block) -> None:
        """Set zeros to leftᵀ diag(weights) right."""
        if left.span is not None and left.span == right.span:
            # A product of two harmonics is a sum of two others, which saves a factor of `modes`.
            table = self._harmonics[left.span][:, : left.size + right.size + 2]
            fill_harmonic_products(out, weights @ table)
        elif left.csr is not None and right.csr is not None:
            add_sparse_sparse(out, left.csr, weights, right.csr)
        elif left.work <= right.work and right.csr is None:
            out[:] = left.product(right.matrix, weights)
        else:
            out[:] = right.product(left.matrix, weights).T


@dataclass(frozen=True, eq=False)
class Gram:
    """`matrix` has room for the residuals in a last row and column; its upper triangle is valid."""

    matrix: Floats
    ln_det_white: float


class EpochSums:
    """What the Gram matrix needs from the TOAs. EFAC, EQUAD and indices are fixed in it."""

    def __init__(self, layout: ColumnLayout, values: Floats) -> None:
        bound = layout.bound
        self.layout, self.epochs, self.timing = layout, bound.epochs, bound.timing.basis
        variances = bound.white.variances(values)
        self.weights, self.profiles = 1 / variances, layout.profiles(values)
        self._ecorr_weights = (self.weights * self.profiles[-1])[:, None]
        self.ln_det_diagonal = sum_of_logs(variances)
        self.with_timing = timing_sums(*layout.timing, self.profiles * self.weights)
        by_toa = np.ascontiguousarray(self.profiles.T)
        self.with_profiles = epoch_sums(self.epochs.bounds, self.weights, self.profiles, by_toa)
        scaled = weighted_rows(*layout.timing, self.weights)
        self.timing_gram = scaled.T @ scaled
        self.total_weight = self.with_profiles[-1, :, -1]

    def shrinkage(self, ecorr_variances: Floats) -> Floats:
        """κ per epoch, where N⁻¹ = diag(w) − κ w wᵀ within the epoch."""
        return ecorr_variances / (1 + ecorr_variances * self.total_weight)

    def gram(self, ecorr_variances: Floats) -> Gram:
        size, blocks = self.layout.bound.n_columns + 1, self.layout.blocks
        gram, timing = np.zeros((size, size)), slice(self.timing.shape[1])
        shrinkage, has_ecorr = self.shrinkage(ecorr_variances), ecorr_variances.any()
        gram[timing, timing] = self.timing_gram
        if has_ecorr:
            shrunk = self.with_timing[-1] * np.sqrt(shrinkage)[:, None]
            gram[timing, timing] -= shrunk.T @ shrunk
        for p, block in enumerate(blocks):
            block_total, with_timing = self.with_profiles[p, :, -1], self.with_timing[p]
            if has_ecorr:
                with_timing = with_timing - (block_total * np.sqrt(shrinkage))[:, None] * shrunk
            gram[timing, block.columns] = block.product(with_timing).T
            for q, other in enumerate(blocks[p:], p):
                shared = shrinkage * block_total * self.with_profiles[q, :, -1]
                weights = self.with_profiles[p, :, q] - shared
                self.layout.fill(gram[block.columns, other.columns], block, weights, other)
        return Gram(
            gram, self.ln_det_diagonal + float(np.log1p(ecorr_variances * self.total_weight).sum())
        )

    def whiten(self, per_toa: Floats, ecorr_variances: Floats) -> Floats:
        """N⁻¹ applied to each column of `per_toa`."""
        weighted = per_toa * self.weights[:, None]
        if ecorr_variances.any():
            shared = self.epochs.total(per_toa * self._ecorr_weights)
            shared *= self.shrinkage(ecorr_variances)[:, None]
            weighted -= self.epochs.spread(shared) * self._ecorr_weights
        return weighted

    def project(self, per_toa: Floats) -> Floats:
        """Tᵀ applied to each column of `per_toa`."""
        ones = np.ones(len(per_toa))
        sums = epoch_sums(self.epochs.bounds, ones, self.profiles[:-1], per_toa)
        parts = [
            block.product(per_epoch)
            for block, per_epoch in zip(self.layout.blocks, sums, strict=True)
        ]
        timing = self.layout.timing
        return np.vstack([timing.rows.T @ row_sums(*timing, per_toa), *parts])

    def epoch_rows(self, chosen: Ints, ecorr_variances: Floats) -> tuple[Floats, Floats]:
        """Uᵀ N⁻¹ T and the diagonal of Uᵀ N⁻¹ U, with U the chosen epochs' indicators."""
        damping = 1 / (1 + ecorr_variances[chosen] * self.total_weight[chosen])
        rows = self._rows(chosen, self.with_timing[-1], self.with_profiles[:, :, -1])
        return rows * damping[:, None], self.total_weight[chosen] * damping

    def toa_rows(self, rows: Ints, ecorr_variances: Floats) -> tuple[Floats, Floats]:
        """N⁻¹ and T, at TOAs that make up whole blocks of ECORR."""
        epoch, weights = self.epochs.of_toa[rows], self.weights[rows]
        shared = (epoch[:, None] == epoch) * np.outer(
            self.shrinkage(ecorr_variances)[epoch] * weights, weights
        )
        blocks = enumerate(self.layout.blocks)
        parts = (block.rows(epoch) * self.profiles[p, rows, None] for p, block in blocks)
        return np.diag(weights) - shared, np.hstack([self.timing[rows], *parts])

    def project_by_epoch(self, per_toa: Floats) -> Floats:
        """Tᵀ applied to each epoch's share of `per_toa`, one epoch to a row."""
        return self._rows(np.arange(len(self.epochs)), *self.reduce(per_toa))

    def reduce(self, per_toa: Floats) -> tuple[Floats, Floats]:
        """Its sums over each epoch with the timing basis, and with each profile."""
        with_timing = timing_sums(*self.layout.timing, np.ascontiguousarray(per_toa[None]))[0]
        return with_timing, self.epochs.total((self.profiles * per_toa).T).T

    def project_scaled(self, reduced: tuple[Floats, Floats], scales: Floats) -> Floats:
        """Tᵀ applied to what was `reduced`, once each epoch has been scaled."""
        per_block = (reduced[1] * scales)[:, :, None]
        parts = (block.product(per_block[p])[:, 0] for p, block in enumerate(self.layout.blocks))
        return np.concatenate([scales @ reduced[0], *parts])

    def _rows(self, chosen: Ints, with_timing: Floats, with_profiles: Floats) -> Floats:
        parts = [
            block.rows(chosen) * with_profiles[p, chosen, None]
            for p, block in enumerate(self.layout.blocks)
        ]
        return np.hstack([with_timing[chosen], *parts])
