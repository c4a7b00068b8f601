"""A global search for the modes of a process with a period.

Such modes can be so narrow that no scout meets them, and yet hold most of the posterior. Chains
that all miss one would agree with each other, and be wrong. The search only adds proposals, so it
cannot bias the draws.
"""

from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np
import scipy
from scipy.special import ndtr, ndtri

from ..likelihood.state import LikelihoodState
from ..model.kernels import ELL, GAMMA_P
from ..model.priors import Uniform
from ..model.processes import Process
from ..units import Floats
from .mixture import Mode
from .moves import Block

# Each scan lengthens log10 ℓ by so much, and sets log10 Γ.
_SCANS = ((0.3, 0.0), (1.0, -0.7), (1.0, 0.5), (1.8, 1.5))
_PEAKS_PER_SCAN = 5
_NEGLIGIBLE = 9.0
_OUTSIDE = 1e9

Cost = Callable[[Floats], float]


def find_modes(state: LikelihoodState, process: Process, block: Block) -> list[Mode]:
    """Laplace approximations in z = Φ⁻¹(u), given the other parameters of `state`."""
    conditional, kernel_values = state.conditional(process), state.values[process.slots]
    is_free, reference = state.bound.is_free[process.slots], conditional(kernel_values)

    def cost(normal: Floats) -> float:
        unit = ndtr(normal)
        if (ln_prior := block.ln_prior(unit)) == -np.inf:
            return _OUTSIDE
        kernel_values[is_free] = block.from_unit(unit)
        return min(
            reference - conditional(kernel_values) - ln_prior + float(normal @ normal) / 2, _OUTSIDE
        )

    scale = np.ones(len(block.slots))
    scale[block.periods[0]] = 0.01
    modes: list[Mode] = []
    for start in _peaks(state, block, cost):
        centre = _descend(cost, start, scale)
        if not any(np.sum(np.linalg.solve(m.root, centre - m.mean) ** 2) < 4 for m in modes):
            root = np.linalg.cholesky(np.linalg.inv(_curvature(cost, centre)))
            modes.append(Mode(centre, root, float(np.log(root.diagonal()).sum() - cost(centre))))
    return [mode for mode in modes if mode.ln_mass > max(m.ln_mass for m in modes) - _NEGLIGIBLE]


def _normal(unit: Floats) -> Floats:
    return ndtri(np.clip(unit, 1e-4, 1 - 1e-4))


def _descend(cost: Cost, start: Floats, scale: Floats) -> Floats:
    options = {"eps": 1e-4, "maxiter": 30, "ftol": 1e-5}
    found = scipy.optimize.minimize(
        lambda x: cost(start + scale * x), 0 * start, method="L-BFGS-B", options=options
    )
    return start + scale * found.x


def _peaks(state: LikelihoodState, block: Block, cost: Cost) -> Iterator[Floats]:
    """The best periods of scans at several ℓ and Γ, starting from the best fit with no period."""
    position, kinds = block.periods[0], [state.bound.parameters[s].quantity for s in block.slots]
    plain = np.array([kind.start for kind in kinds])
    usual = state.bound.parameters[block.slots[position]].free_prior.usual
    plain[position] = usual.high - 1e-3
    held = np.array([kind is GAMMA_P or n == position for n, kind in enumerate(kinds)])
    fitted = ndtr(_descend(cost, _normal(block.to_unit(plain)), 1.0 - held))
    plain = np.where(held, plain, block.from_unit(fitted))
    periods = _scanned_periods(block, position, usual)
    for longer, strength in _SCANS:
        trials = np.tile(
            plain + longer * np.array([kind is ELL for kind in kinds]), (len(periods), 1)
        )
        trials[:, [kind is GAMMA_P for kind in kinds]], trials[:, position] = strength, periods
        normal = _normal(block.to_unit(trials))
        heights = -np.array([cost(row) for row in normal])
        peaks = scipy.signal.find_peaks(np.pad(heights, 1, constant_values=-_OUTSIDE))[0] - 1
        yield from normal[peaks[np.argsort(-heights[peaks])[:_PEAKS_PER_SCAN]]]


def _scanned_periods(block: Block, position: int, usual: Uniform) -> Floats:
    """In log10, at even steps of frequency, in which peaks are equally wide, and of log period."""
    shortest, longest = usual.low, usual.high
    count = 400
    for folded, aliases in block.folded:
        if folded == position:
            shortest, longest = (
                np.log10(2 * aliases.step),
                max(longest, np.log10(200 * aliases.step)),
            )
            count = 120
    by_frequency = -np.log10(np.linspace(10**-longest, 10**-shortest, count))
    return np.unique(np.append(by_frequency, np.linspace(shortest, longest, 80)))


def _curvature(cost: Cost, centre: Floats) -> Floats:
    """Second differences over about a standard deviation, and nowhere flatter than the prior."""
    lowest, steps = cost(centre), np.eye(len(centre))

    def rise(step: Floats) -> float:
        return cost(centre + step) + cost(centre - step) - 2 * lowest

    for step in steps:
        while rise(step) > 2 and step.max() > 1e-6:
            step /= 2
    rises = np.diag([rise(step) for step in steps])
    for i, j in combinations(range(len(centre)), 2):
        rises[i, j] = rises[j, i] = rise((steps[i] + steps[j]) / 2) - rise(
            (steps[i] - steps[j]) / 2
        )
    spectrum, axes = np.linalg.eigh(rises)
    rises = axes * np.clip(spectrum, 0.03, 30) @ axes.T
    return rises / np.outer(steps.diagonal(), steps.diagonal()) + 0.2 * np.eye(len(centre))
