"""Updates of EFAC, EQUAD and ECORR."""

from functools import partial

import numpy as np

from ..model.bound import BoundModel
from ..units import Floats, Ints, Mask
from .likelihood import Point, Solver
from .loops import compiled, sum_of_logs, variance_ln_l
from .moves import Block, slice_draw

_MAX_TOAS = 250
_STICKY = 0.55
"""The share of an independent draw's mean square step below which a parameter is stuck."""


def update_ecorr(point: Point, rng: np.random.Generator) -> Point:
    """Draw ECORRs with the coefficients integrated out, as processes can stand in for them.

    With U a backend's epoch indicators, ln L is a sum over the eigenvalues of UᵀC⁻¹U.
    """
    slots, groups = _affordable_backends(point, rng)
    if not slots:
        return point
    products = Solver(point).epoch_products(np.concatenate(groups))
    return _draw_levels(
        point, products, [(s, len(g), 0.0) for s, g in zip(slots, groups, strict=True)], rng
    )


def sticky_backends(bound: BoundModel, values: Floats) -> list[int]:
    """Small backends whose EQUAD hardly moved from one of these rows to the next.

    The coefficients follow their most precise TOAs, which pins an EQUAD that is drawn given them.
    """
    found = []
    for backend, size in enumerate(np.diff(bound.pulsar.backend_bounds)):
        for slot in bound.free_among(bound.white.slots[backend, 1:2]) if size <= _MAX_TOAS else ():
            if np.mean(np.diff(values[:, slot]) ** 2) < _STICKY * 2 * values[:, slot].var():
                found.append(backend)
    return found


def update_equad(point: Point, backends: list[int], rng: np.random.Generator) -> Point:
    """As `update_ecorr`, with U the indicators of a backend's TOAs."""
    bound, room, parts, rows = point.bound, _MAX_TOAS, [], []
    for backend in rng.permutation(backends) if backends else ():
        own = np.arange(*bound.pulsar.backend_bounds[backend : backend + 2])
        if len(own) <= room:
            efac, equad, _ = bound.white.slots[backend]
            shift = np.log10(point.values[efac]) * bound.white.efac_scales_equad
            parts.append((int(equad), len(own), float(shift)))
            rows.append(own)
            room -= len(own)
    if not parts:
        return point
    return _draw_levels(point, Solver(point).toa_products(np.concatenate(rows)), parts, rng)


def _draw_levels(
    point: Point,
    products: tuple[Floats, Floats],
    parts: list[tuple[int, int, float]],
    rng: np.random.Generator,
) -> Point:
    """Each part is a slot, its number of columns, and what makes its value their log10 rms."""
    bound, (matrix, vector), drawn = point.bound, products, []
    for slot, size, shift in parts:
        level, limits = (
            point.values[slot] + shift,
            (bound.low[slot] + shift, bound.high[slot] + shift),
        )
        before = 100.0 ** (level + 6)
        spectrum, axes = np.linalg.eigh(matrix[:size, :size])
        along = axes.T @ vector[:size]
        ln_density = partial(variance_ln_l, spectrum=spectrum, power=along**2, before=before)
        for _ in range(3):
            level = slice_draw(ln_density, level, limits, rng)
        drawn.append(min(max(level - shift, bound.low[slot]), bound.high[slot]))
        # Woodbury's identity carries the new value into the backends still to come.
        change = 100.0 ** (level + 6) - before
        coupling = matrix[size:, :size] @ axes
        gain = coupling * (change / (1 + change * spectrum))
        matrix, vector = matrix[size:, size:] - gain @ coupling.T, vector[size:] - gain @ along
    return point.moved(np.array([slot for slot, _, _ in parts]), np.array(drawn))


def _affordable_backends(point: Point, rng: np.random.Generator) -> tuple[list[int], list[Ints]]:
    """Random backends with no more epochs in all than the model has columns.

    Epochs beyond that are too many for the coefficients to mimic, so `update_white` serves them.
    """
    bound = point.bound
    slots, groups, room = [], [], max(bound.n_columns, 150)
    for backend in rng.permutation(len(bound.white.slots)):
        slot = bound.free_among(bound.white.slots[backend, 2:])
        epochs = np.flatnonzero(bound.white.has_ecorr & (bound.epochs.backend == backend))
        if len(slot) and len(epochs) <= room:
            slots.append(int(slot[0]))
            groups.append(epochs)
            room -= len(epochs)
    return slots, groups


def update_white(
    point: Point, noise: Floats, blocks: list[Block], steps: int, rng: np.random.Generator
) -> Point:
    """Metropolis steps for each backend, given the `noise` that the coefficients leave."""
    bound, white = point.bound, point.bound.white
    slots, drawn = [], []
    for backend, (block, levels) in enumerate(zip(blocks, white.levels(point.values), strict=True)):
        if len(block.slots):
            first, last = bound.pulsar.backend_bounds[backend : backend + 2]
            epochs = np.flatnonzero(white.has_ecorr & (bound.epochs.backend == backend))
            edges = (bound.epochs.bounds[epochs] - first, bound.epochs.bounds[epochs + 1] - first)
            data = (noise[first:last], white.raw_variances[first:last], *edges)
            is_free = (white.slots[backend, :, None] == block.slots).any(axis=1)
            moves = (*block.symmetric_moves(steps, rng), -rng.standard_exponential(steps))
            box = (is_free, block.low, block.width)
            slots.append(block.slots)
            drawn.append(_walk(levels, box, moves, data, white.efac_scales_equad)[is_free])
    return point.moved(np.concatenate(slots), np.concatenate(drawn)) if slots else point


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
    scale, jitter = levels[0] ** 2, 100.0 ** (levels[2] + 6)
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
        growth[epoch] = 1 + jitter * total
        chi_squared -= jitter * weighted**2 / growth[epoch]
    return (sum_of_logs(weights) - sum_of_logs(growth) - chi_squared) / 2
