"""The Gram matrix Tᵀ N⁻¹ T, formed from sums over visits.

A visit's TOAs share one time, so a process's column is a function of the visit times a profile of
the TOA. TOAs are reduced to sums once; time bases and ECORR then cost nothing per TOA. The timing
model stays exact per TOA (`timing_factors`). Symbols are those of `ecorr`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..units import Floats, Ints
from .ecorr import Shrinkage, shared_by_cell, subtract_products
from .layout import ColumnLayout
from .loops import Sparse, add_by_visit, grouped_sums, mixed_rows, sum_of_logs
from .timing_factors import cell_sums, row_sums, timing_sums, weighted_rows


@dataclass(frozen=True, eq=False)
class Gram:
    """`matrix` has room for the residuals in a last row and column; its upper triangle is valid."""

    matrix: Floats
    ln_det_white: float


class CellSums(NamedTuple):
    """Of something given per TOA: its sums with the timing basis and the profiles, by cell."""

    with_timing: Floats
    with_profiles: Floats


class VisitSums:
    """What the Gram matrix needs from the TOAs. EFAC, EQUAD and indices are fixed in it."""

    def __init__(self, layout: ColumnLayout, values: Floats) -> None:
        bound, visits = layout.bound, layout.bound.visits
        self.layout, self._blocks = layout, bound.white.blocks
        self._values, self._timing = values, layout.timing(values)
        variances = bound.white.variances(values)
        self.weights, self.profiles = 1 / variances, layout.profiles(values)
        self.ln_det_diagonal = sum_of_logs(variances)
        self._by_toa, weighted = np.ascontiguousarray(self.profiles.T), self.profiles * self.weights
        self.with_timing = timing_sums(*self._timing, weighted, visits.of_epoch)
        self.with_profiles = grouped_sums(visits.of_toa, len(visits), weighted, self._by_toa)
        scaled = weighted_rows(*self._timing, self.weights)
        self.timing_gram = scaled.T @ scaled
        self.cell_weights = self.cell_totals(self.weights, np.ones((len(variances), 1)))[:, 0]

    def cell_totals(self, weights: Floats, per_toa: Floats) -> Floats:
        """Zᵀ diag(weights) per_toa"""
        count = len(self._blocks.epoch_of_cell)
        return grouped_sums(self._blocks.cell_of_toa, count, weights[None], per_toa)[0]

    def by_cell(self, per_toa: Floats) -> CellSums:
        with_timing = cell_sums(*self._timing, per_toa, self._blocks.cell_of_toa)
        return CellSums(with_timing, self.cell_totals(per_toa, self._by_toa))

    @cached_property
    def weights_by_cell(self) -> CellSums:
        return self.by_cell(self.weights)

    def shrinkage(self, ecorr_variances: Floats) -> Shrinkage:
        return self.layout.ecorr.shrinkage(self.cell_weights, ecorr_variances)

    def gram(self, shrinkage: Shrinkage) -> Gram:
        size, pieces = self.layout.bound.n_columns + 1, self.layout.pieces
        gram, timing = np.zeros((size, size)), slice(len(self.timing_gram))
        gram[timing, timing], with_timing, with_profiles = self._less_brief_blocks(shrinkage.root)
        for p, piece in enumerate(pieces):
            gram[timing, piece.columns] = piece.product(with_timing[p]).T
            for q, other in enumerate(pieces[p:], p):
                weights = np.ascontiguousarray(with_profiles[p, :, q])
                self.layout.fill(gram[piece.columns, other.columns], piece, weights, other)
        if len(lasting := np.arange(self._blocks.n_brief, len(self._blocks.term))):
            rows = self.rows(shrinkage.root.rows(lasting), self.weights_by_cell)
            gram[:-1, :-1] -= rows.T @ rows
        return Gram(gram, self.ln_det_diagonal + shrinkage.ln_det)

    def _less_brief_blocks(self, root: Sparse) -> tuple[Floats, Floats, Floats]:
        """ECORR that lies within one visit only changes that visit's sums."""
        if not len(visits := self.layout.visit_of_offset):
            return self.timing_gram, self.with_timing, self.with_profiles
        brief = root._replace(indptr=root.indptr[: len(visits) + 1])
        timing, profiles = (mixed_rows(brief, sums) for sums in self.weights_by_cell)
        with_timing, with_profiles = self.with_timing.copy(), self.with_profiles.copy()
        subtract_products(with_timing, visits, profiles, timing)
        subtract_products(with_profiles, visits, profiles, profiles)
        return self.timing_gram - timing.T @ timing, with_timing, with_profiles

    def whiten(self, per_toa: Floats, shrinkage: Shrinkage) -> Floats:
        """N⁻¹ applied to each column of `per_toa`."""
        if len(self._blocks.term):
            shared = shared_by_cell(shrinkage.root, self.cell_totals(self.weights, per_toa))
            per_toa = per_toa - shared.take(self._blocks.cell_of_toa, axis=0)
        return per_toa * self.weights[:, None]

    def project(self, per_toa: Floats) -> Floats:
        """Tᵀ applied to each column of `per_toa`."""
        visits, timing = self.layout.bound.visits, self._timing
        sums = grouped_sums(visits.of_toa, len(visits), self.profiles, per_toa)
        parts = [piece.product(each) for piece, each in zip(self.layout.pieces, sums, strict=True)]
        return np.vstack([timing.rows.T @ row_sums(*timing, per_toa), *parts])

    def project_cells(self, scaled: list[tuple[Floats, CellSums]]) -> Floats:
        """Tᵀ applied to a sum of things, each with a factor for each of its cells."""
        layout, n_timing = self.layout, len(self.timing_gram)
        projected = np.zeros(layout.bound.n_columns)
        by_visit = np.zeros((len(layout.pieces), len(layout.bound.visits), 1))
        for factors, sums in scaled:
            projected[:n_timing] += factors @ sums.with_timing
            add_by_visit(by_visit, layout.visit_of_cell, factors, sums.with_profiles)
        for piece, sums_of_piece in zip(layout.pieces, by_visit, strict=True):
            projected[piece.columns] = piece.product(sums_of_piece)[:, 0]
        return projected

    def rows(self, mixing: Sparse, sums: CellSums) -> Floats:
        """`mixing` Zᵀ diag(x) T, from the `sums` of x."""
        parts = (
            piece.mixed(mixing, self.layout.visit_of_cell, sums.with_profiles[:, p])
            for p, piece in enumerate(self.layout.pieces)
        )
        return np.hstack([mixed_rows(mixing, sums.with_timing), *parts])

    def toa_rows(self, rows: Ints) -> Floats:
        """T at some TOAs."""
        bound, each = self.layout.bound, Sparse(np.arange(len(rows) + 1), rows, np.ones(len(rows)))
        pieces = zip(self.layout.pieces, self.profiles, strict=True)
        parts = (piece.mixed(each, bound.visits.of_toa, profile) for piece, profile in pieces)
        return np.hstack([bound.timing_basis(self._values)[rows], *parts])
