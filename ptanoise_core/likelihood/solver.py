"""Inner products under a pulsar's whole covariance C, from a state's existing factor."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from ..units import Floats, Ints
from .pulsar import PulsarState


class Solver:
    """`restored` is a delay in µs to add back to the state's residuals r."""

    def __init__(self, state: PulsarState, restored: Floats | None = None) -> None:
        self._state, self._sums = state, state.sums
        self._residuals, self._solved = state.residuals, state.factor[:-1, -1]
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

    def scaled_products(self, profile: Floats) -> Callable[[Floats], tuple[float, float]]:
        """The same for one delay, `profile` times a number for each epoch, at no cost per TOA."""
        sums, whitened = self._sums, self._state.whiten(profile[:, None])[:, 0]
        square, cross = (sums.epochs.total(whitened * each) for each in (profile, self._residuals))
        reduced = sums.reduce(whitened)

        def products(scales: Floats) -> tuple[float, float]:
            solved = self._state.solve(sums.project_scaled(reduced, scales))
            return square @ scales**2 - solved @ solved, cross @ scales - self._solved @ solved

        return products

    def epoch_products(self, chosen: Ints) -> tuple[Floats, Floats]:
        """The same for the indicators of ECORR's TOAs in the chosen epochs."""
        state = self._state
        rows, diagonal = self._sums.epoch_rows(chosen, state.ecorr_variances)
        whitened = state.whiten(self._residuals[:, None])[:, 0]
        cross = self._sums.epochs.total(whitened * state.bound.white.selected)
        return self._reduced(np.diag(diagonal), cross[chosen], rows.T)

    def toa_products(self, rows: Ints) -> tuple[Floats, Floats]:
        """The same for the indicators of some TOAs, which make up whole blocks of ECORR."""
        inverse, columns = self._sums.toa_rows(rows, self._state.ecorr_variances)
        return self._reduced(inverse, inverse @ self._residuals[rows], (inverse @ columns).T)

    def group_products(self, profiles: Floats, group_of_epoch: Ints) -> tuple[Floats, Floats]:
        """The same for each profile (a column) on each group of epochs, ordered by profile."""
        sums, whitened = self._sums, self._state.whiten(profiles)
        member = csr_array(
            (np.ones(len(group_of_epoch)), (group_of_epoch, np.arange(len(group_of_epoch))))
        )

        def by_group(per_toa: Floats) -> Floats:
            return member @ sums.epochs.total(per_toa)

        projected = np.vstack([member @ sums.project_by_epoch(w) for w in whitened.T]).T
        square = np.block([[np.diag(by_group(p * w)) for w in whitened.T] for p in profiles.T])
        cross = by_group(whitened * self._residuals[:, None]).T.ravel()
        return self._reduced(square, cross, projected)
