"""Update one process's hyperparameters with every coefficient integrated out."""

import numpy as np

from ...likelihood.linear import (
    diagonal_view,
    factorise,
    half_ln_det,
    invert,
    solve_lower,
    solve_upper,
)
from ...likelihood.loops import add_gathered
from ...likelihood.pulsar import LikelihoodState, Precision
from ...model.components import Process
from ...model.kernels import FreeSpectrum
from ...units import Floats
from ..moves import Block, accepts, metropolis
from .free_spectrum import scan_frequencies


class Conditional:
    """ln L as a function of one process's parameters, up to a constant: one small Cholesky each.

    Eliminating all other columns leaves the process's data precision A and data vector d. With a
    diagonal prior the result is exact. Otherwise A must be inverted, and as it is singular, A + εI
    stands in for it.
    """

    def __init__(self, state: LikelihoodState, process: Process) -> None:
        self.process = process
        system, own = state.system(without=process), process.columns
        ridge = 1e-10 * state.gram.matrix.diagonal()[own].max()
        diagonal_view(system)[own] += ridge
        size = own.stop - own.start
        factor = factorise(_moved_to_end(system, own))[-size - 1 : -1, -size - 1 :]
        root, whitened = np.triu(factor[:, :-1]), factor[:, -1]
        self.scratch = np.zeros((size, size))
        self.matrix, self.vector = root.T @ root, root.T @ whitened
        diagonal_view(self.matrix)[:] -= ridge
        if not process.kernel.diagonal:
            self._estimate = solve_upper(root, whitened)
            self._covariance = invert(root)

    def __call__(self, own_values: Floats) -> float:
        entries = self.process.entries(own_values)
        try:
            if self.process.kernel.diagonal:
                return self.exact(Precision.of_variances(entries))
            # −½ ln|K + A⁻¹| − ½ âᵀ(K + A⁻¹)⁻¹â with â = A⁻¹d, which needs no inverse of K.
            add_gathered(self.scratch, self._covariance, entries, self.process.basis.lags.lookup)
            factor = factorise(self.scratch)
            solved = solve_lower(factor, self._estimate)
            return -float(solved @ solved) / 2 - half_ln_det(factor)
        except np.linalg.LinAlgError:
            return -np.inf

    def exact(self, precision: Precision) -> float:
        self.scratch[:] = self.matrix
        precision.add_to(self.scratch)
        factor = factorise(self.scratch)
        solved = solve_lower(factor, self.vector)
        return float(solved @ solved - precision.ln_det) / 2 - half_ln_det(factor)


def _moved_to_end(system: Floats, own: slice) -> Floats:
    """The same system with the columns `own` last but for the residuals."""
    start, stop, end = own.start, own.stop, len(system) - 1
    if stop == end:
        return system
    sources = (slice(0, start), slice(stop, end), own, slice(end, end + 1))
    split = end - (stop - start)
    targets = (sources[0], slice(start, split), slice(split, end), sources[3])
    moved = np.zeros_like(system)
    for i in range(4):
        for j in range(i, 4):
            block = (
                system[sources[i], sources[j]] if (i, j) != (1, 2) else system[own, sources[1]].T
            )
            moved[targets[i], targets[j]] = block
    return moved


def update_process(
    state: LikelihoodState, process: Process, block: Block, rng: np.random.Generator
) -> LikelihoodState:
    own = state.values[process.slots]
    is_free = state.bound.is_free[process.slots]

    def ln_density(free_values: Floats) -> float:
        own[is_free] = free_values
        return conditional(own)

    try:
        conditional = Conditional(state, process)
        if isinstance(process.kernel, FreeSpectrum):
            data = (conditional.matrix[None], conditional.vector[None])
            drawn = scan_frequencies(state.bound, state.values, process.slots, data, rng)
            return state.moved(process.slots, drawn)
        end, change = metropolis(block, state.values[block.slots], ln_density, block.steps, rng)
        proposal = state.moved(block.slots, end)
        if process.kernel.diagonal or proposal is state:
            return proposal
        before, after = (conditional.exact(each.precision(process)) for each in (state, proposal))
    except np.linalg.LinAlgError:
        # The other processes sit where round-off rules; their own updates will move them.
        return state
    # The inner chain is reversible for the approximate density, so this makes the step exact.
    return proposal if accepts(after - before - change, rng) else state
