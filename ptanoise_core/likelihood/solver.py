"""Inner products under a pulsar's whole covariance C, from a state's existing factor."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, vstack

from ..units import Floats, Ints
from .ecorr import offset_overlaps, shared_by_cell
from .loops import Sparse, mixed_rows
from .pulsar import PulsarState


class Solver:
    """`restored` is a delay in µs to add back to the state's residuals r."""

    def __init__(self, state: PulsarState, restored: Floats | None = None) -> None:
        self._state, self._sums, self._blocks = state, state.sums, state.bound.white.blocks
        self._residuals, self._solved = state.residuals, state.solved
        if restored is not None:
            projected = state.sums.project(state.whiten(restored[:, None]))
            self._residuals = self._residuals + restored
            self._solved = self._solved + state.solve(projected)[:, 0]

    def _reduced(self, square: Floats, cross: Floats, projected: Floats) -> tuple[Floats, Floats]:
        """VᵀC⁻¹V and VᵀC⁻¹r, from VᵀN⁻¹V, VᵀN⁻¹r and TᵀN⁻¹V by Woodbury's identity."""
        solved = self._state.solve(projected)
        return square - solved.T @ solved, cross - self._solved @ solved

    def products(self, delays: Floats) -> tuple[Floats, Floats]:
        """VᵀC⁻¹V and VᵀC⁻¹r for delays V in µs, one to a column."""
        whitened = self._state.whiten(delays)
        projected = self._sums.project(whitened)
        return self._reduced(delays.T @ whitened, self._residuals @ whitened, projected)

    @cached_property
    def _whitened(self) -> Floats:
        return self._state.whiten(self._residuals[:, None])

    def scaled_products(self, profile: Floats) -> Callable[[Floats], tuple[float, float]]:
        """The same for one delay, `profile` times a number for each epoch, at no cost per TOA."""
        sums, root = self._sums, self._state.shrinkage.root
        weighted = sums.weights * profile
        reduced = sums.by_cell(weighted)
        columns = np.column_stack([sums.weights, weighted, self._whitened])
        totals, square, cross = sums.cell_totals(profile, columns).T

        def products(by_epoch: Floats) -> tuple[float, float]:
            scales = by_epoch[self._blocks.epoch_of_cell]
            terms, norm = [(scales, reduced)], square @ scales**2
            if len(root.data):
                shared = shared_by_cell(root, (scaled := scales * totals)[:, None])[:, 0]
                terms, norm = [*terms, (-shared, sums.weights_by_cell)], norm - scaled @ shared
            solved = self._state.solve(sums.project_cells(terms))
            return norm - solved @ solved, cross @ scales - self._solved @ solved

        return products

    def offset_products(self, chosen: Ints) -> tuple[Floats, Floats]:
        """The same for the indicators of the TOAs that share each of ECORR's chosen offsets."""
        sums, gain = self._sums, self._state.shrinkage.gain.rows(chosen)
        place = np.full(len(self._blocks.term), -1)
        place[chosen] = np.arange(len(chosen))
        square = offset_overlaps(self._blocks.pattern, gain, sums.cell_weights, place)
        cross = mixed_rows(gain, sums.cell_totals(sums.weights, self._residuals[:, None]))[:, 0]
        return self._reduced(square, cross, sums.rows(gain, sums.weights_by_cell).T)

    def toa_products(self, rows: Ints) -> tuple[Floats, Floats]:
        """The same for the indicators of some TOAs."""
        weights = self._sums.weights[rows]
        by_cell = Sparse(np.arange(len(rows) + 1), self._blocks.cell_of_toa[rows], weights)
        direct = (np.diag(weights), self._sums.toa_rows(rows) * weights[:, None])
        return self._less_ecorr(direct, self._over_cells(by_cell), self._whitened[rows, 0])

    def group_products(self, profiles: Floats, group_of_epoch: Ints) -> tuple[Floats, Floats]:
        """The same for each profile (a column) on each group of epochs, ordered by profile."""
        sums, group = self._sums, group_of_epoch[self._blocks.epoch_of_cell]
        member = csr_array((np.ones(len(group)), (group, np.arange(len(group)))))
        weighted = np.ascontiguousarray(profiles.T) * sums.weights
        squares = [member @ sums.cell_totals(each, profiles) for each in weighted]
        direct = (
            np.block([[np.diag(column) for column in square.T] for square in squares]),
            np.vstack([sums.rows(Sparse.of(member), sums.by_cell(each)) for each in weighted]),
        )
        by_cell = [member * totals for totals in sums.cell_totals(sums.weights, profiles).T]
        cross = member @ sums.cell_totals(self._whitened[:, 0], profiles)
        return self._less_ecorr(direct, vstack(by_cell, format="csr"), cross.T.ravel())

    def _over_cells(self, matrix: Sparse) -> csr_array:
        return matrix.array(len(self._blocks.epoch_of_cell))

    def _less_ecorr(
        self, direct: tuple[Floats, Floats], by_cell: csr_array, cross: Floats
    ) -> tuple[Floats, Floats]:
        """From VᵀWV and VᵀWT, with W the weights; VᵀWZ, with Z the cells; and VᵀN⁻¹r."""
        square, rows = direct
        if len(self._blocks.term):
            root = self._over_cells(self._state.shrinkage.root)
            shrunk = by_cell @ root.T
            square -= (shrunk @ shrunk.T).toarray()
            rows -= self._sums.rows(Sparse.of(shrunk @ root), self._sums.weights_by_cell)
        return self._reduced(square, cross, rows.T)
