"""One pulsar's likelihood, with the timing model and all process coefficients integrated out."""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Self

import numpy as np

from ..errors import InputError
from ..model.bound import BoundModel
from ..model.processes import PulsarProcess
from ..units import MICROSECOND, Floats, Mask
from .conditional import CORNER_PAD, Conditional, Precision, conditional_of
from .ecorr import Shrinkage
from .gram import Gram, VisitSums
from .layout import ColumnLayout
from .linear import factorise, solve_lower, solve_upper
from .state import AnyLikelihood, LikelihoodState


class Likelihood(AnyLikelihood):
    """ln L of a bound model. Its constant is that of enterprise with an SVD timing model."""

    bound: BoundModel

    def __init__(self, bound: BoundModel) -> None:
        self.bound, self.layout = bound, ColumnLayout(bound)
        basis = bound.timing.basis
        # A large timing misfit would cost digits, and the likelihood does not depend on it.
        self.residuals = (bound.timing.residuals - basis @ bound.timing.offset) / MICROSECOND
        n_toas, n_timing = len(basis), bound.n_timing
        self.constant = (
            -(n_toas - n_timing) * np.log(MICROSECOND)
            - n_toas / 2 * np.log(2 * np.pi)
            - n_timing / 2 * np.log(1e40)
        )
        indices = (process.profile.slots for process in bound.processes)
        in_sums = np.concatenate([bound.white.diagonal_slots, *indices])
        in_delays = np.array([slot for part in bound.delays for slot in part.slots], np.intp)
        in_gram = np.append(in_sums, bound.white.ecorr_slots)
        self.inputs = {
            "residuals": in_delays,
            "ecorr_variances": bound.white.ecorr_slots,
            "sums": in_sums,
            "shrinkage": in_gram,
            "gram": in_gram,
            "last_column": np.append(in_gram, in_delays),
            "factor": np.concatenate([in_gram, *(process.slots for process in bound.processes)]),
        }
        """The slots on which each of these attributes of a state depends."""

    def at(self, values: Floats) -> PulsarState:
        return PulsarState(self, values)

    def regular_at(self, values: Floats) -> PulsarState:
        """Refuses values at which ln L cannot be computed."""
        if not np.isfinite((state := self.at(values)).ln_l):
            raise InputError(
                "At these values the likelihood is lost to round-off. Lower an amplitude."
            )
        return state

    def __call__(self, point: Mapping[str, float]) -> float:
        return self.at(self.bound.values_from(point)).ln_l


class PulsarState(LikelihoodState):
    """T stands for all bases, N for the white noise and r for the residuals."""

    bound: BoundModel
    likelihood: Likelihood

    def __init__(self, likelihood: Likelihood, values: Floats) -> None:
        super().__init__(likelihood, values)
        self._precisions: dict[PulsarProcess, Precision] = {}

    def _inherit(self, earlier: Self, changed: Mask) -> None:
        for process, precision in earlier._precisions.items():
            if not changed[process.slots].any():
                self._precisions[process] = precision
        for name, slots in self.likelihood.inputs.items():
            if name in vars(earlier) and not changed[slots].any():
                setattr(self, name, getattr(earlier, name))

    @cached_property
    def residuals(self) -> Floats:
        """In µs, with events and the solar wind subtracted."""
        return self.likelihood.residuals - self.bound.deterministic(self.values)

    @cached_property
    def ecorr_variances(self) -> Floats:
        return self.bound.white.ecorr_variances(self.values)

    @cached_property
    def sums(self) -> VisitSums:
        return VisitSums(self.likelihood.layout, self.values)

    @cached_property
    def shrinkage(self) -> Shrinkage:
        return self.sums.shrinkage(self.ecorr_variances)

    @cached_property
    def gram(self) -> Gram:
        return self.sums.gram(self.shrinkage)

    @cached_property
    def last_column(self) -> Floats:
        """[T r]ᵀ N⁻¹ r"""
        whitened = self.whiten(self.residuals[:, None])
        return np.append(self.sums.project(whitened), self.residuals @ whitened)

    def whiten(self, per_toa: Floats) -> Floats:
        """N⁻¹ applied to each column."""
        return self.sums.whiten(per_toa, self.shrinkage)

    def precision(self, process: PulsarProcess) -> Precision:
        if process not in self._precisions:
            self._precisions[process] = Precision.of(process, self.values)
        return self._precisions[process]

    def _with_priors(self, without: PulsarProcess | None = None) -> Floats:
        """A new Gram matrix with the prior precisions added to their blocks."""
        matrix = self.gram.matrix.copy()
        matrix[-1, -1] = CORNER_PAD
        for process in self.bound.processes:
            if process is not without:
                self.precision(process).add_to(matrix[process.columns, process.columns])
        return matrix

    def conditional(self, process: PulsarProcess) -> Conditional:
        system = self._with_priors(without=process)
        system[:, -1] += self.last_column
        return conditional_of(process, system)

    @cached_property
    def factor(self) -> Floats:
        """R, with its last column left empty, so that it serves whatever events and wind do."""
        return factorise(self._with_priors())

    @cached_property
    def solved(self) -> Floats:
        """R⁻ᵀ Tᵀ N⁻¹ r"""
        return self.solve(self.last_column[:-1])

    @cached_property
    def ln_l(self) -> float:
        try:
            pivots = self.factor.diagonal()[:-1]
        except np.linalg.LinAlgError:
            return -np.inf
        chi_squared = self.last_column[-1] - self.solved @ self.solved
        ln_det = self.gram.ln_det_white + 2 * np.log(pivots).sum()
        ln_det += sum(self.precision(process).ln_det for process in self.bound.processes)
        ln_l = float(self.likelihood.constant - (chi_squared + ln_det) / 2)
        return ln_l if np.isfinite(ln_l) and chi_squared > -CORNER_PAD else -np.inf

    def draw_coefficients(self, rng: np.random.Generator, count: int = 1) -> Floats:
        """Draws given the parameters, one to a row. They fit `residuals`."""
        right = np.zeros((len(self.factor), count))
        right[:-1] = rng.standard_normal((len(right) - 1, count)) + self.solved[:, None]
        return solve_upper(self.factor, right)[:-1].T

    def with_coefficients(self, coefficients: Floats) -> Self:
        other = copy.copy(self)
        other.coefficients = coefficients
        return other

    def solve(self, projected: Floats) -> Floats:
        """R⁻ᵀ applied to each column, with R the factor of the system without r."""
        padded = np.concatenate([projected, np.zeros((1, *projected.shape[1:]))])
        return solve_lower(self.factor, padded)[:-1]

    def mean_coefficients(self, residuals: Floats) -> Floats:
        """The posterior mean for each column of other residuals, one to a column."""
        solved = self.solve(self.sums.project(self.whiten(residuals)))
        return solve_upper(self.factor, np.vstack([solved, np.zeros(residuals.shape[1])]))[:-1]
