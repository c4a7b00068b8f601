"""Where each basis lies among the columns T, and how products of bases are formed."""

import numpy as np
from scipy.sparse import csr_array

from ..model.bound import BoundModel
from ..model.columns import Columns, FourierColumns, Piece, harmonics
from ..units import Floats, Ints
from .ecorr import BlockLayout
from .loops import (
    Sparse,
    add_sparse_dense,
    add_sparse_sparse,
    fill_harmonic_products,
    mixed_rows,
    mixed_sparse_rows,
)
from .timing_factors import TimingFactors, factor_timing


class PlacedPiece:
    """A piece of a basis, which has a row for each visit, with its place in the Gram matrix."""

    def __init__(self, basis: Columns, piece: Piece, start: int, visits: Ints) -> None:
        self.size, self.matrix = piece.size, piece.matrix
        self.columns = slice(start, start + piece.size)
        self.span = basis.span if isinstance(basis, FourierColumns) else None
        self.sparse: Sparse | None = None
        if isinstance(matrix := piece.matrix, csr_array):
            self.sparse, self.work = Sparse.of(matrix), (0, 0)
        else:
            # System and band noise touch few visits, and the others can be passed over.
            is_a_run = visits[-1] - visits[0] == len(visits) - 1
            self._visits = slice(visits[0], visits[-1] + 1) if is_a_run else visits
            self._touched, self.work = matrix[self._visits], (len(visits), piece.size)

    def product(self, dense: Floats, weights: Floats | None = None) -> Floats:
        """pieceᵀ diag(weights) dense"""
        if self.sparse is None:
            weighted = (
                self._touched if weights is None else self._touched * weights[self._visits, None]
            )
            return weighted.T @ dense[self._visits]
        product = np.zeros((self.size, dense.shape[1]))
        add_sparse_dense(
            product, self.sparse, np.ones(len(dense)) if weights is None else weights, dense
        )
        return product

    def mixed(self, mixing: Sparse, visits: Ints, factors: Floats) -> Floats:
        """mixing diag(factors) piece[visits]"""
        scaled = Sparse(
            mixing.indptr, visits[mixing.indices], mixing.data * factors[mixing.indices]
        )
        if self.sparse is None:
            return mixed_rows(scaled, self.matrix)
        return mixed_sparse_rows(scaled, self.sparse, self.size)


class ColumnLayout:
    """The layout of T: the timing basis, then each piece of each process."""

    def __init__(self, bound: BoundModel) -> None:
        self.bound, blocks = bound, bound.white.blocks
        self._timing: tuple[Floats, TimingFactors] | None = None
        self.ecorr = BlockLayout(blocks)
        self.visit_of_cell = bound.visits.of_epoch[blocks.epoch_of_cell]
        self.visit_of_offset = bound.visits.of_toa[blocks.first_rows[: blocks.n_brief]]
        self.pieces: list[PlacedPiece] = []
        start = bound.n_timing
        for process in bound.processes:
            for piece in process.basis.pieces:
                visits = np.unique(bound.visits.of_toa[piece.selected])
                self.pieces.append(PlacedPiece(process.basis, piece, start, visits))
                start += piece.size
        fourier = [p.basis for p in bound.processes if isinstance(p.basis, FourierColumns)]
        widest = {basis.span: basis for basis in sorted(fourier, key=lambda basis: basis.size)}
        self._harmonics = {
            span: harmonics(basis.angles, np.arange(basis.size + 1))
            for span, basis in widest.items()
        }

    def timing(self, values: Floats) -> TimingFactors:
        """Only chromatic terms of a free index make it depend on `values`."""
        indices, latest = values[self.bound.free_terms.slots], self._timing
        if latest is None or (latest[0] != indices).any():
            factors = factor_timing(self.bound.timing_basis(values), self.bound.epochs.bounds)
            self._timing = latest = indices, factors
        return latest[1]

    def profiles(self, values: Floats) -> Floats:
        """One row for each piece."""
        rows = [
            process.profile(values) * piece.selected
            for process in self.bound.processes
            for piece in process.basis.pieces
        ]
        return np.reshape(rows, (len(rows), self.bound.pulsar.n_toas))

    def fill(self, out: Floats, left: PlacedPiece, weights: Floats, right: PlacedPiece) -> None:
        """Set zeros to leftᵀ diag(weights) right."""
        if left.span is not None and left.span == right.span:
            # A product of two harmonics is a sum of two others, which saves a factor of `modes`.
            table = self._harmonics[left.span][:, : left.size + right.size + 2]
            fill_harmonic_products(out, weights @ table)
        elif left.sparse is not None and right.sparse is not None:
            add_sparse_sparse(out, left.sparse, weights, right.sparse)
        elif left.work <= right.work and right.sparse is None:
            out[:] = left.product(right.matrix, weights)
        else:
            out[:] = right.product(left.matrix, weights).T
