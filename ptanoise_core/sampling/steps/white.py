"""Updates of EFAC, EQUAD and ECORR."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ...likelihood.linear import factorise, solve_lower, tridiagonal_form
from ...likelihood.loops import compiled, sum_of_logs
from ...likelihood.pulsar import LikelihoodState, Solver
from ...units import Floats, Mask
from ..moves import Block, slice_draw

MAX_COLLAPSED_TOAS = 250


def update_ecorr(
    state: LikelihoodState, backends: Sequence[int], rng: np.random.Generator
) -> LikelihoodState:
    """Draw ECORRs with the coefficients integrated out, as processes can stand in for them.

    With U a backend's epoch indicators, ln L needs only UᵀC⁻¹U and UᵀC⁻¹r. Epochs beyond the number
    of columns are too many for the coefficients to mimic, so `update_white` alone serves them.
    """
    bound, most, parts, groups = state.bound, max(state.bound.n_columns, 150), [], []
    room = most + 150
    for backend in rng.permutation(backends) if backends else ():
        epochs = np.flatnonzero(bound.white.has_ecorr & (bound.epochs.backend == backend))
        if len(epochs) <= min(most, room):
            parts.append((int(bound.white.slots[backend, 2]), len(epochs), 0.0))
            groups.append(epochs)
            room -= len(epochs)
    if not parts:
        return state
    return _draw_levels(state, Solver(state).epoch_products(np.concatenate(groups)), parts, rng)


def update_equad(
    state: LikelihoodState, backends: Sequence[int], rng: np.random.Generator
) -> LikelihoodState:
    """As `update_ecorr`, with U the indicators of a backend's TOAs."""
    bound, room, parts, rows = state.bound, MAX_COLLAPSED_TOAS, [], []
    for backend in rng.permutation(backends) if backends else ():
        own = np.arange(*bound.pulsar.backend_bounds[backend : backend + 2])
        if len(own) <= room:
            efac, equad, _ = bound.white.slots[backend]
            shift = np.log10(state.values[efac]) * bound.white.efac_scales_equad
            parts.append((int(equad), len(own), float(shift)))
            rows.append(own)
            room -= len(own)
    if not parts:
        return state
    return _draw_levels(state, Solver(state).toa_products(np.concatenate(rows)), parts, rng)


def _draw_levels(
    state: LikelihoodState,
    products: tuple[Floats, Floats],
    parts: list[tuple[int, int, float]],
    rng: np.random.Generator,
) -> LikelihoodState:
    """Each part is a slot, its number of columns, and what makes its value their log10 rms."""
    bound, (matrix, vector), drawn = state.bound, products, []
    for slot, size, shift in parts:
        level, limits = (
            state.values[slot] + shift,
            (bound.low[slot] + shift, bound.high[slot] + shift),
        )
        before = 100.0 ** (level + 6)
        diagonal, beside = tridiagonal_form(matrix[:size, :size], vector[:size])
        ln_density = partial(_level_ln_l, diagonal=diagonal, beside=beside, before=before)
        for _ in range(3):
            level = slice_draw(ln_density, level, limits, rng)
        drawn.append(min(max(level - shift, bound.low[slot]), bound.high[slot]))
        if size == len(vector):
            break
        # Woodbury's identity carries the new value into the backends still to come.
        change = 100.0 ** (level + 6) - before
        try:
            factor = factorise(np.eye(size) + change * matrix[:size, :size])
        except np.linalg.LinAlgError:
            return state
        solved = solve_lower(factor, np.column_stack([matrix[:size, size:], vector[:size]]))
        loss = change * solved[:, :-1].T @ solved
        matrix, vector = matrix[size:, size:] - loss[:, :-1], vector[size:] - loss[:, -1]
    return state.moved(np.array([slot for slot, _, _ in parts]), np.array(drawn))


@compiled
def _level_ln_l(log10_rms: float, diagonal: Floats, beside: Floats, before: float) -> float:
    """The change in ln L as a variance in µs² leaves `before`.

    `diagonal` and `beside` are [[0, vᵀ], [v, M]] in tridiagonal form, with v = UᵀC⁻¹r, M = UᵀC⁻¹U.
    """
    change, pivots = 100.0 ** (log10_rms + 6) - before, np.empty(len(beside))
    carried = 0.0
    for k in range(len(beside) - 1, -1, -1):
        pivots[k] = 1 + change * (diagonal[k + 1] - carried)
        if not pivots[k] > 0:
            return -np.inf
        carried = change * beside[k] ** 2 / pivots[k]
    return (carried - sum_of_logs(pivots)) / 2


def update_white(
    state: LikelihoodState, noise: Floats, blocks: list[Block], rng: np.random.Generator
) -> LikelihoodState:
    """Metropolis steps for each backend, given the `noise` that the coefficients leave."""
    bound, white = state.bound, state.bound.white
    slots, drawn = [], []
    for backend, (block, levels) in enumerate(zip(blocks, white.levels(state.values), strict=True)):
        if len(block.slots):
            first, last = bound.pulsar.backend_bounds[backend : backend + 2]
            epochs = np.flatnonzero(white.has_ecorr & (bound.epochs.backend == backend))
            edges = (bound.epochs.bounds[epochs] - first, bound.epochs.bounds[epochs + 1] - first)
            data = (noise[first:last], white.raw_variances[first:last], *edges)
            is_free = (white.slots[backend, :, None] == block.slots).any(axis=1)
            thresholds = -rng.standard_exponential(block.steps)
            moves = (*block.symmetric_moves(block.steps, rng), thresholds)
            box = (is_free, block.low, block.width)
            slots.append(block.slots)
            drawn.append(_walk(levels, box, moves, data, white.efac_scales_equad)[is_free])
    return state.moved(np.concatenate(slots), np.concatenate(drawn)) if slots else state


@compiled
def _walk(
    levels: Floats, box: tuple[Mask, Floats, Floats], moves: tuple, data: tuple, is_t2: bool
) -> Floats:
    is_free, low, width = box
    keep, shift, thresholds = moves
    scratch = np.empty((2, len(data[0])))
    current = _backend_ln_l(levels, data, is_t2, scratch)
    for step in range(len(thresholds)):
        unit = keep[step] * (levels[is_free] - low) / width + shift[step]
        if unit.min() > 0 and unit.max() < 1:
            candidate = levels.copy()
            candidate[is_free] = low + width * unit
            proposed = _backend_ln_l(candidate, data, is_t2, scratch)
            if proposed - current > thresholds[step]:
                levels, current = candidate, proposed
    return levels


@compiled
def _backend_ln_l(levels: Floats, data: tuple, is_t2: bool, scratch: Floats) -> float:
    noise, raw_variances, starts, stops = data
    scale, ecorr_variances = levels[0] ** 2, 100.0 ** (levels[2] + 6)
    added = 100.0 ** (levels[1] + 6) * (scale if is_t2 else 1.0)
    weights, growth = scratch[0], scratch[1, : len(starts)]
    chi_squared = 0.0
    for toa in range(len(noise)):
        weights[toa] = 1 / (scale * raw_variances[toa] + added)
        chi_squared += weights[toa] * noise[toa] ** 2
    for epoch in range(len(starts)):
        total = weighted = 0.0
        for toa in range(np.uint64(starts[epoch]), np.uint64(stops[epoch])):
            total += weights[toa]
            weighted += weights[toa] * noise[toa]
        growth[epoch] = 1 + ecorr_variances * total
        chi_squared -= ecorr_variances * weighted**2 / growth[epoch]
    return (sum_of_logs(weights) - sum_of_logs(growth) - chi_squared) / 2
