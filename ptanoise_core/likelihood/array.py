"""The likelihood of an array, in which each pulsar is one small matrix.

With its other parameters fixed, a pulsar is [B r]ᵀ C⁻¹ [B r], where B holds its intrinsic red-noise
basis and then the common one, and C is all of its other noise.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from ..errors import InputError
from ..model.array import ArrayModel
from ..model.bound import BoundModel, leniently_bound
from ..model.columns import FourierColumns, Frequencies
from ..model.processes import Process, PulsarProcess
from ..model.spectra import Spectrum
from ..model.variants import without
from ..units import Floats, Mask
from .conditional import CORNER_PAD, Conditional, DiagonalConditional
from .linear import diagonal_view, factorise, solve_lower
from .pulsar import Likelihood
from .solver import Solver
from .state import AnyLikelihood, LikelihoodState


def red_noise_of(bound: BoundModel) -> PulsarProcess | None:
    found = [process for process in bound.processes if process.spec.role == "achromatic"]
    if len(found) > 1 or not all(isinstance(process.kernel, Spectrum) for process in found):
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
    state = Likelihood(rest).at(rest.starting_values(bound.by_name(values)))
    shared = FourierColumns(bound.visits, everywhere, len(common.frequencies), common.span)
    bases = [red.basis, shared] if red else [shared]
    columns = bound.visits.spread(np.hstack([basis.pieces[0].matrix for basis in bases]))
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
    ln_det = np.log(factor.diagonal() ** 2 * variances).sum()
    return matrix[size:, size:] - solved.T @ solved, -ln_det / 2


class ArrayLikelihood(AnyLikelihood):
    """Of an uncorrelated common process. Pulsars are known by their number in the array."""

    bound: ArrayModel

    def __init__(self, bound: ArrayModel, matrices: Sequence[Floats]) -> None:
        self.bound, self.matrices, self._common_first = bound, matrices, []
        self.pulsar_of_slot = np.full(len(bound.parameters), -1)
        for pulsar, (matrix, red) in enumerate(zip(matrices, bound.reds, strict=True)):
            intrinsic, last = red.basis.size if red else 0, len(matrix) - 1
            order = np.r_[intrinsic:last, :intrinsic, last]
            self._common_first.append(matrix[np.ix_(order, order)])
            self.pulsar_of_slot[red.slots if red else []] = pulsar

    def at(self, values: Floats) -> ArrayState:
        return ArrayState(self, values)

    def on_common(self, pulsar: int, values: Floats) -> tuple[Floats, float]:
        """A pulsar's matrix on the common basis, and the rest of its ln L."""
        red, matrix = self.bound.reds[pulsar], self.matrices[pulsar]
        left, share = eliminated(matrix, red.entries(values[red.slots])) if red else (matrix, 0)
        return left, share + self.bound.pulsars[pulsar].constant

    def on_intrinsic(self, pulsar: int, values: Floats) -> Floats:
        """A pulsar's matrix on the basis of its intrinsic red noise."""
        common = self.bound.common
        return eliminated(self._common_first[pulsar], common.entries(values[common.slots]))[0]

    def without_common(self, pulsar: int) -> Floats:
        size = self.bound.common.basis.size
        return self._common_first[pulsar][size:, size:]


class ArrayState(LikelihoodState):
    bound: ArrayModel
    likelihood: ArrayLikelihood

    def __init__(self, likelihood: ArrayLikelihood, values: Floats) -> None:
        super().__init__(likelihood, values)
        self._on_common: dict[int, tuple[Floats, float]] = {}

    def _inherit(self, earlier: Self, changed: Mask) -> None:
        stale = set(self.likelihood.pulsar_of_slot[changed].tolist())
        self._on_common = {n: each for n, each in earlier._on_common.items() if n not in stale}

    @cached_property
    def stack(self) -> Floats:
        """Every pulsar's matrix on the common basis."""
        pulsars = range(len(self.bound.pulsars))
        for pulsar in pulsars:
            if pulsar not in self._on_common:
                self._on_common[pulsar] = self.likelihood.on_common(pulsar, self.values)
        return np.array([self._on_common[pulsar][0] for pulsar in pulsars])

    def conditional(self, process: Process) -> Conditional:
        if process is self.bound.common:
            return DiagonalConditional(process, self.stack)
        pulsar = self.likelihood.pulsar_of_slot[process.slots[0]]
        return DiagonalConditional(process, self.likelihood.on_intrinsic(pulsar, self.values)[None])

    @cached_property
    def ln_l(self) -> float:
        common = self.bound.common
        try:
            ln_l = self.conditional(common)(self.values[common.slots])
        except np.linalg.LinAlgError:
            return -np.inf
        return ln_l + math.fsum(share for _, share in self._on_common.values())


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
