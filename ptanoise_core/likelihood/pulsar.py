"""The likelihood with the timing model and all process coefficients integrated out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ..model.bound import BoundModel
from ..model.components import Process
from ..units import MICROSECOND, Floats, Ints
from .gram import Columns, EpochSums, Gram
from .linear import diagonal_view, factorise, half_ln_det, invert, solve_lower, solve_upper

CORNER_PAD = 1.0
"""Added to rᵀN⁻¹r before factorising, so that a perfect fit still has a positive last pivot."""


@dataclass(frozen=True, eq=False)
class Precision:
    """The inverse of a process's prior covariance Φ (a vector if diagonal), and ln |Φ|."""

    inverse: Floats
    ln_det: float

    @classmethod
    def of(cls, process: Process, values: Floats) -> Precision:
        if process.kernel.diagonal:
            return cls.of_variances(process.entries(values[process.slots]))
        factor = factorise(process.covariance(values))
        ln_det = 2 * half_ln_det(factor)
        return cls(invert(factor), ln_det)

    @classmethod
    def of_variances(cls, variances: Floats) -> Precision:
        return cls(1 / variances, float(np.log(variances).sum()))

    def add_to(self, block: Floats) -> None:
        target = diagonal_view(block) if self.inverse.ndim == 1 else block
        target += self.inverse


class Likelihood:
    """ln L of a bound model. Its constant is that of enterprise with an SVD timing model."""

    def __init__(self, bound: BoundModel) -> None:
        self.bound, self.columns = bound, Columns(bound)
        basis = bound.timing.basis
        # A large timing misfit would cost digits, and the likelihood does not depend on it.
        self.residuals = (bound.timing.residuals - basis @ bound.timing.offset) / MICROSECOND
        n_toas, n_timing = basis.shape
        self.constant = (
            -(n_toas - n_timing) * np.log(MICROSECOND)
            - n_toas / 2 * np.log(2 * np.pi)
            - n_timing / 2 * np.log(1e40)
        )
        indices = [process.profile.slots for process in bound.processes]
        self.sums_slots = _present(np.concatenate([bound.white.slots[:, :2].ravel(), *indices]))
        self.delay_slots = [slot for part in bound.delays for slot in part.slots]
        self.ecorr_slots = _present(bound.white.slots[:, 2])

    def at(self, values: Floats) -> LikelihoodState:
        return LikelihoodState(self, values)

    def ln_l_of(self, rows: Floats) -> Floats:
        """At each row of values, sharing what successive rows have in common."""
        point, ln_l, everything = self.at(self.bound.low), [], np.arange(len(self.bound.low))
        for row in rows:
            point = point.moved(everything, row)
            ln_l.append(point.ln_l)
        return np.array(ln_l)

    def __call__(self, point: Mapping[str, float]) -> float:
        return self.at(self.bound.values_from(point)).ln_l


def _present(slots: Ints) -> Ints:
    return slots[slots >= 0]


class LikelihoodState:
    """The likelihood's matrices at one vector of values, each formed when first needed."""

    def __init__(self, likelihood: Likelihood, values: Floats) -> None:
        self.likelihood, self.bound, self.values = likelihood, likelihood.bound, values
        self._residuals: Floats | None = None
        self._sums: EpochSums | None = None
        self._gram: Gram | None = None
        self._last_column: Floats | None = None
        self._factor: Floats | None = None
        self._precisions: dict[Process, Precision] = {}

    def moved(self, slots: Ints, new_values: Floats) -> LikelihoodState:
        """Another point, which shares whatever the change leaves as it is."""
        values = self.values.copy()
        values[slots] = new_values
        changed = values != self.values
        if not changed.any():
            return self
        other = LikelihoodState(self.likelihood, values)
        other._precisions = {
            process: precision
            for process, precision in self._precisions.items()
            if not changed[process.slots].any()
        }
        if not changed[self.likelihood.delay_slots].any():
            other._residuals = self._residuals
        if not changed[self.likelihood.sums_slots].any():
            other._sums = self._sums
            if not changed[self.likelihood.ecorr_slots].any():
                other._gram = self._gram
                other._last_column = None if other._residuals is None else self._last_column
        return other

    @property
    def residuals(self) -> Floats:
        """In µs, with events and the solar wind subtracted."""
        if self._residuals is None:
            self._residuals = self.likelihood.residuals - self.bound.deterministic(self.values)
        return self._residuals

    @property
    def ecorr_variances(self) -> Floats:
        return self.bound.white.ecorr_variances(self.values)

    @property
    def sums(self) -> EpochSums:
        if self._sums is None:
            self._sums = EpochSums(self.likelihood.columns, self.values)
        return self._sums

    @property
    def gram(self) -> Gram:
        if self._gram is None:
            self._gram = self.sums.gram(self.ecorr_variances)
        return self._gram

    @property
    def last_column(self) -> Floats:
        """[T r]ᵀ N⁻¹ r"""
        if self._last_column is None:
            whitened = self.sums.whiten(self.residuals[:, None], self.ecorr_variances)
            self._last_column = np.append(self.sums.project(whitened), self.residuals @ whitened)
        return self._last_column

    def precision(self, process: Process) -> Precision:
        if process not in self._precisions:
            self._precisions[process] = Precision.of(process, self.values)
        return self._precisions[process]

    def system(self, without: Process | None = None) -> Floats:
        """A new [T r]ᵀ N⁻¹ [T r] with the prior precisions added to their blocks."""
        matrix = self.gram.matrix.copy()
        matrix[:, -1] = self.last_column
        matrix[-1, -1] += CORNER_PAD
        for process in self.bound.processes:
            if process is not without:
                self.precision(process).add_to(matrix[process.columns, process.columns])
        return matrix

    @property
    def factor(self) -> Floats:
        if self._factor is None:
            self._factor = factorise(self.system())
        return self._factor

    @property
    def ln_l(self) -> float:
        """−∞ where the matrices are singular to machine precision."""
        try:
            pivots = self.factor.diagonal()
        except np.linalg.LinAlgError:
            return -np.inf
        ln_det = self.gram.ln_det_white + 2 * np.log(pivots[:-1]).sum()
        ln_det += sum(self.precision(process).ln_det for process in self.bound.processes)
        ln_l = float(self.likelihood.constant - (pivots[-1] ** 2 - CORNER_PAD + ln_det) / 2)
        return ln_l if np.isfinite(ln_l) else -np.inf

    def draw_coefficients(self, rng: np.random.Generator, count: int = 1) -> Floats:
        """Draws given the parameters, one to a row. They fit `residuals`."""
        right = np.zeros((len(self.factor), count))
        right[:-1] = rng.standard_normal((len(right) - 1, count)) + self.factor[:-1, -1:]
        return solve_upper(self.factor, right)[:-1].T

    def mean_coefficients(self, residuals: Floats) -> Floats:
        """The posterior mean for each column of other residuals, one to a column."""
        projected = self.sums.project(self.sums.whiten(residuals, self.ecorr_variances))
        solved = solve_lower(self.factor, np.vstack([projected, np.zeros(residuals.shape[1])]))
        solved[-1] = 0
        return solve_upper(self.factor, solved)[:-1]


class Solver:
    """Inner products under the whole covariance C, from a point's existing factor.

    `restored` is a delay in µs to add back to the point's residuals.
    """

    def __init__(self, point: LikelihoodState, restored: Floats | None = None) -> None:
        self._sums, self._ecorr_variances, self._factor = (
            point.sums,
            point.ecorr_variances,
            point.factor,
        )
        self._residuals, self._solved = point.residuals, point.factor[:-1, -1]
        if restored is not None:
            whitened = self._sums.whiten(restored[:, None], self._ecorr_variances)
            self._residuals = self._residuals + restored
            self._solved = self._solved + self._solve(self._sums.project(whitened))[:, 0]

    def _solve(self, projected: Floats) -> Floats:
        padded = np.vstack([projected, np.zeros(projected.shape[1])])
        return solve_lower(self._factor, padded)[:-1]

    def products(self, delays: Floats) -> tuple[Floats, Floats]:
        """VᵀC⁻¹V and VᵀC⁻¹r for delays V in µs, one to a column."""
        whitened = self._sums.whiten(delays, self._ecorr_variances)
        solved = self._solve(self._sums.project(whitened))
        square = delays.T @ whitened - solved.T @ solved
        return square, self._residuals @ whitened - self._solved @ solved

    def scaled_products(self, profile: Floats) -> Callable[[Floats], tuple[float, float]]:
        """The same for one delay, `profile` times a number for each epoch, at no cost per TOA."""
        sums = self._sums
        whitened = sums.whiten(profile[:, None], self._ecorr_variances)[:, 0]
        square, cross = (sums.epochs.total(whitened * each) for each in (profile, self._residuals))
        reduced = sums.reduce(whitened)

        def products(scales: Floats) -> tuple[float, float]:
            padded = np.append(sums.project_scaled(reduced, scales), 0)
            solved = solve_lower(self._factor, padded)[:-1]
            return square @ scales**2 - solved @ solved, cross @ scales - self._solved @ solved

        return products

    def epoch_products(self, chosen: Ints) -> tuple[Floats, Floats]:
        """The same for the indicators of the chosen epochs, from the sums over epochs."""
        rows, diagonal = self._sums.epoch_rows(chosen, self._ecorr_variances)
        solved = self._solve(rows.T)
        cross = self._sums.epochs.total(
            self._sums.whiten(self._residuals[:, None], self._ecorr_variances)
        )
        return np.diag(diagonal) - solved.T @ solved, cross[chosen, 0] - self._solved @ solved

    def toa_products(self, rows: Ints) -> tuple[Floats, Floats]:
        """The same for the indicators of some TOAs, which make up whole epochs."""
        inverse, columns = self._sums.toa_rows(rows, self._ecorr_variances)
        solved = self._solve((inverse @ columns).T)
        return inverse - solved.T @ solved, inverse @ self._residuals[rows] - self._solved @ solved

    def group_products(self, profiles: Floats, group_of_epoch: Ints) -> tuple[Floats, Floats]:
        """The same for each profile (a column) on each group of epochs, ordered by profile."""
        sums, whitened = self._sums, self._sums.whiten(profiles, self._ecorr_variances)
        member = csr_array(
            (np.ones(len(group_of_epoch)), (group_of_epoch, np.arange(len(group_of_epoch))))
        )

        def by_group(per_toa: Floats) -> Floats:
            return member @ sums.epochs.total(per_toa)

        solved = self._solve(np.vstack([member @ sums.project_by_epoch(w) for w in whitened.T]).T)
        white = np.block([[np.diag(by_group(p * w)) for w in whitened.T] for p in profiles.T])
        cross = by_group(whitened * self._residuals[:, None]).T.ravel()
        return white - solved.T @ solved, cross - self._solved @ solved
