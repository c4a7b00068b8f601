"""ln L as a function of one process's parameters, up to a constant: one small Cholesky each.

Eliminating all other columns leaves the process's data precision A and data vector d.
"""

from dataclasses import dataclass

import numpy as np

from ..model.processes import Process, PulsarProcess
from ..units import Floats
from .linear import diagonal_view, factorise, half_ln_det, invert, solve_lower, solve_upper
from .loops import add_gathered

CORNER_PAD = 1.0
"""Added to rᵀN⁻¹r before factorising, so that a perfect fit still has a positive last pivot."""


@dataclass(frozen=True, eq=False)
class Precision:
    """The inverse of a process's prior covariance Φ (a vector if diagonal), and ln |Φ|."""

    inverse: Floats
    ln_det: float

    @classmethod
    def of(cls, process: PulsarProcess, values: Floats) -> Precision:
        if process.kernel.is_diagonal:
            variances = process.entries(values[process.slots])
            return cls(1 / variances, float(np.log(variances).sum()))
        factor = factorise(process.covariance(values))
        ln_det = 2 * half_ln_det(factor)
        return cls(invert(factor), ln_det)

    def add_to(self, block: Floats) -> None:
        target = diagonal_view(block) if self.inverse.ndim == 1 else block
        target += self.inverse


def integrated(stack: Floats, variances: Floats) -> float:
    """The summed ln L of matrices [[A, d], [dᵀ, χ²]], whose columns have these prior variances."""
    ln_l = -len(stack) * float(np.log(variances).sum()) / 2
    systems, precisions = stack.copy(), 1 / variances
    for system in systems:
        diagonal_view(system)[:-1] += precisions
        try:
            pivots = factorise(system).diagonal()
        except np.linalg.LinAlgError:
            return -np.inf
        ln_l -= float(np.log(pivots[:-1]).sum() + pivots[-1] ** 2 / 2)
    return ln_l


class DiagonalConditional:
    """Exact. `stack` holds [[A, d], [dᵀ, χ²]] for each pulsar that has the process."""

    def __init__(self, process: Process, stack: Floats) -> None:
        self.process, self.stack = process, stack

    def __call__(self, kernel_values: Floats) -> float:
        return integrated(self.stack, self.process.entries(kernel_values))


class DenseConditional:
    """A must be inverted, and as it is singular, A + εI stands in for it: `root` is its factor."""

    def __init__(self, process: PulsarProcess, matrix: Floats, root: Floats) -> None:
        self.process, self._scratch = process, np.zeros_like(root)
        self._matrix, self._vector = matrix[:-1, :-1], matrix[:-1, -1].copy()
        self._estimate = solve_upper(root, solve_lower(root, self._vector))
        self._covariance = invert(root)

    def __call__(self, kernel_values: Floats) -> float:
        """−½ ln|K + A⁻¹| − ½ âᵀ(K + A⁻¹)⁻¹â with â = A⁻¹d, which needs no inverse of K."""
        entries, lookup = self.process.entries(kernel_values), self.process.basis.lags.lookup
        add_gathered(self._scratch, self._covariance, entries, lookup)
        try:
            factor = factorise(self._scratch)
        except np.linalg.LinAlgError:
            return -np.inf
        solved = solve_lower(factor, self._estimate)
        return -float(solved @ solved) / 2 - half_ln_det(factor)

    def exact(self, precision: Precision) -> float:
        self._scratch[:] = self._matrix
        precision.add_to(self._scratch)
        factor = factorise(self._scratch)
        solved = solve_lower(factor, self._vector)
        return float(solved @ solved - precision.ln_det) / 2 - half_ln_det(factor)


type Conditional = DiagonalConditional | DenseConditional


def conditional_of(process: PulsarProcess, system: Floats) -> Conditional:
    """From a pulsar's `system` without this process's prior, which is overwritten."""
    columns, size = process.columns, process.basis.size
    ridge = 1e-10 * system.diagonal()[columns].max()
    diagonal_view(system)[columns] += ridge
    rows = np.triu(factorise(_moved_to_end(system, columns))[-size - 1 : -1, -size - 1 :])
    matrix = rows.T @ rows
    diagonal_view(matrix)[:-1] -= ridge
    # Only differences matter, so the corner need only keep the last pivot positive.
    matrix[-1, -1] = 2 * matrix[-1, -1] + CORNER_PAD
    if process.kernel.is_diagonal:
        return DiagonalConditional(process, matrix[None])
    return DenseConditional(process, matrix, rows[:, :-1].copy())


def _moved_to_end(system: Floats, columns: slice) -> Floats:
    """The same system with these columns last but for the residuals."""
    start, stop, end = columns.start, columns.stop, len(system) - 1
    if stop == end:
        return system
    sources = (slice(0, start), slice(stop, end), columns, slice(end, end + 1))
    split = end - (stop - start)
    targets = (sources[0], slice(start, split), slice(split, end), sources[3])
    moved = np.zeros_like(system)
    for i in range(4):
        for j in range(i, 4):
            is_swapped = (i, j) == (1, 2)
            block = system[columns, sources[1]].T if is_swapped else system[sources[i], sources[j]]
            moved[targets[i], targets[j]] = block
    return moved
