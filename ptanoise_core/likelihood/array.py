"""The likelihood of an array, in which each pulsar is one small matrix.

With its other parameters fixed, a pulsar is [B r]ᵀ C⁻¹ [B r], where B holds its own red-noise
basis and then the common one, and C is all of its other noise.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from ..errors import InputError
from ..model.array import ArrayModel
from ..model.bases import FourierBasis, Frequencies
from ..model.bound import BoundModel, leniently_bound
from ..model.components import Process
from ..model.variants import without
from ..units import Floats
from .linear import diagonal_view, factorise, solve_lower
from .pulsar import CORNER_PAD, Likelihood, Solver


def red_noise_of(bound: BoundModel) -> Process | None:
    found = [process for process in bound.processes if process.spec.role == "achromatic"]
    if len(found) > 1 or any(process.kernel.basis != "fourier" for process in found):
        raise InputError(
            f"A common process needs the red noise of {bound.pulsar.name} to be one Fourier "
            f"process, but it is {' + '.join(process.spec.title for process in found)}."
        )
    return found[0] if found else None


def reduce_pulsar(bound: BoundModel, values: Floats, common: Frequencies) -> tuple[Floats, float]:
    """The pulsar's matrix at `values`, and what its ln L has besides `integrated` of that."""
    red, everywhere = red_noise_of(bound), np.ones(bound.pulsar.n_toas, dtype=bool)
    model = without(bound.model, red.name) if red else bound.model
    rest = leniently_bound(bound.pulsar, replace(model, label=""))[0]
    known = dict(zip((p.name for p in bound.parameters), values.tolist(), strict=True))
    state = Likelihood(rest).at(rest.starting_values(known))
    shared = FourierBasis(bound.epochs, everywhere, len(common.frequencies), common.span)
    bases = [red.basis, shared] if red else [shared]
    columns = bound.epochs.spread(np.hstack([basis.pieces[0].matrix for basis in bases]))
    # The timing model's share would only cancel later, and cost digits.
    columns -= bound.timing.basis @ (bound.timing.basis.T @ columns)
    matrix = Solver(state).products(np.column_stack([columns, state.residuals]))[0]
    matrix[-1, -1] += CORNER_PAD
    return (matrix + matrix.T) / 2, state.ln_l + matrix[-1, -1] / 2


def eliminated(matrix: Floats, variances: Floats) -> tuple[Floats, float]:
    """What is left once the first columns are integrated out, and their share of ln L."""
    size = len(variances)
    block = matrix[:size, :size].copy()
    diagonal_view(block)[:] += 1 / variances
    factor = factorise(block)
    solved = solve_lower(factor, matrix[:size, size:])
    return matrix[size:, size:] - solved.T @ solved, -np.log(
        factor.diagonal() ** 2 * variances
    ).sum() / 2


def integrated(stack: Floats, variances: Floats) -> float:
    """The summed ln L of matrices in which only columns of these variances, and r, are left."""
    systems, size = stack.copy(), len(variances)
    np.einsum("kii->ki", systems)[:, :size] += 1 / variances
    try:
        pivots = np.array([factorise(system).diagonal() for system in systems])
    except np.linalg.LinAlgError:
        return -np.inf
    ln_det = np.log(pivots[:, :size] ** 2 * variances).sum()
    return -float(ln_det + pivots[:, -1] @ pivots[:, -1]) / 2


class ArrayLikelihood:
    """Of an uncorrelated common process. Its constant is the sum of the pulsars' own."""

    def __init__(
        self, bound: ArrayModel, matrices: Sequence[Floats], constants: Sequence[float]
    ) -> None:
        self.bound, self.matrices, self.constants = bound, matrices, constants
        self._common_first = []
        for matrix, red in zip(matrices, bound.reds, strict=True):
            own, last = red.size if red else 0, len(matrix) - 1
            order = np.r_[own:last, :own, last]
            self._common_first.append(matrix[np.ix_(order, order)])

    def on_common(self, pulsar: int, values: Floats) -> tuple[Floats, float]:
        """A pulsar's matrix on the common basis, and the rest of its ln L."""
        red, matrix = self.bound.reds[pulsar], self.matrices[pulsar]
        left, share = eliminated(matrix, red.variances(values[red.slots])) if red else (matrix, 0)
        return left, share + self.constants[pulsar]

    def on_own(self, pulsar: int, values: Floats) -> Floats:
        """A pulsar's matrix on its own red-noise basis."""
        common = self.bound.common
        return eliminated(self._common_first[pulsar], common.variances(values[common.slots]))[0]

    def without_common(self, pulsar: int) -> Floats:
        size = self.bound.common.size
        return self._common_first[pulsar][size:, size:]

    def stack(self, values: Floats) -> tuple[Floats, Floats]:
        """`on_common` of every pulsar."""
        matrices, shares = zip(
            *(self.on_common(n, values) for n in range(len(self.matrices))), strict=True
        )
        return np.array(matrices), np.array(shares)

    def ln_l(self, values: Floats) -> float:
        try:
            stack, shares = self.stack(values)
        except np.linalg.LinAlgError:
            return -np.inf
        common = self.bound.common
        return integrated(stack, common.variances(values[common.slots])) + float(shares.sum())

    def ln_l_of(self, rows: Floats) -> Floats:
        return np.array([self.ln_l(values) for values in rows])


def correlated(stack: Floats, variances: Floats, overlap: Floats) -> float:
    """As `integrated`, for a process whose pulsars are correlated by `overlap`."""
    count, size = len(stack), len(variances)
    system = block_diag(*stack[:, :size, :size])
    by_frequency = np.einsum("aibi->abi", system.reshape(count, size, count, size))
    by_frequency += np.linalg.inv(overlap)[:, :, None] / variances
    factor = factorise(system)
    solved = solve_lower(factor, stack[:, :size, -1].ravel())
    ln_det = np.log(factor.diagonal() ** 2 * np.tile(variances, count)).sum()
    ln_det += size * np.linalg.slogdet(overlap)[1]
    return -float(ln_det + stack[:, -1, -1].sum() - solved @ solved) / 2
