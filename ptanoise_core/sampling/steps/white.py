"""The coefficients, and the white noise given them."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ...likelihood.ecorr import block_scratch, factor_block, solve_block
from ...likelihood.loops import compiled, sum_of_logs
from ...likelihood.pulsar import PulsarState
from ...model.bound import BoundModel
from ...model.ecorr_blocks import Pattern
from ...model.white import Efac, WhiteNoise
from ...units import Floats, Ints
from ..axes import ln_prior_at, unit_at, value_at
from ..moves import Block
from .step import Step, WarmUp

_STEPS_PER_LAYER, _LONG_WALK, _COMPONENTS = 15, 100, 6


class CoefficientStep(Step[PulsarState]):
    def __call__(self, state: PulsarState, number: int, rng: np.random.Generator) -> PulsarState:
        return state.with_coefficients(state.draw_coefficients(rng)[0])


class Reach(NamedTuple):
    """What some white-noise parameters act on. The slot of one that is absent is −1.

    Attributes:
        rows: the TOAs of the EFAC and EQUAD. Those of each of `cells` begin at its `row_bounds`.
        offsets: those of the ECORRs at `ecorr_slots`. Each one's begin at its `offset_bounds`.
        blocks: the blocks of ECORR that any of these lie in.
    """

    efac_slot: int
    equad_slot: int
    equad_is_scaled: bool
    rows: Ints
    row_bounds: Ints
    cells: Ints
    ecorr_slots: Ints
    offset_bounds: Ints
    offsets: Ints
    blocks: Ints

    @classmethod
    def of(cls, white: WhiteNoise, efac: Efac | None, ecorrs: Ints) -> Reach:
        """`ecorrs` are numbers of terms, in order."""
        blocks, equad = white.blocks, white.terms_with(efac)[0] if efac else None
        rows = efac.rows if efac else np.zeros(0, np.intp)
        rows = rows[np.argsort(blocks.cell_of_toa[rows], kind="stable")]
        cells, starts = np.unique(blocks.cell_of_toa[rows], return_index=True)
        offsets = np.flatnonzero(np.isin(blocks.term, ecorrs))
        offsets = offsets[np.argsort(blocks.term[offsets], kind="stable")]
        return cls(
            efac.slot if efac else -1,
            equad.slot if equad else -1,
            bool(equad and equad.is_scaled),
            rows,
            np.append(starts, len(rows)),
            cells,
            white.ecorr_slots[ecorrs],
            np.append(blocks.term[offsets].searchsorted(ecorrs), len(offsets)),
            offsets,
            np.unique(blocks.block[np.append(offsets, blocks.shares[rows].indices)]),
        )

    @property
    def slots(self) -> list[int]:
        return [slot for slot in (self.efac_slot, self.equad_slot, *self.ecorr_slots) if slot >= 0]


@dataclass(frozen=True, eq=False)
class WhiteStep(Step[PulsarState]):
    """Metropolis steps given the noise that the coefficients leave.

    `walks` has a block, its number of steps and its reach: for each EFAC with the terms that lie
    within its TOAs, and for each set of ECORRs that overlap or lie across backends.
    """

    walks: list[tuple[Block, int, Reach]]

    @classmethod
    def of(cls, bound: BoundModel) -> Self:
        white, walks = bound.white, []
        homes = np.array([white.efac_around(term) for term in white.ecorrs], np.intp)
        for number, efac in enumerate(white.efacs):
            reach = Reach.of(white, efac, np.flatnonzero(homes == number))
            # A step costs a pass over the TOAs and blocks, so small backends can afford more.
            ranks = np.diff(white.blocks.pattern.offset_bounds)[reach.blocks]
            cost = len(efac.rows) + 40 * ranks[ranks > 1].sum()
            walks.append((reach, int(np.clip(300_000 // cost, 50, 150))))
        for ecorrs in white.blocks.overlapping_terms():
            if len(ecorrs) > 1 or homes[ecorrs[0]] < 0:
                walks.append((Reach.of(white, None, ecorrs), _STEPS_PER_LAYER * len(ecorrs)))
        blocks = ((Block.of(bound, reach.slots), steps, reach) for reach, steps in walks)
        return cls([walk for walk in blocks if len(walk[0].slots)])

    def learnt(self, warm_up: WarmUp) -> Self:
        walks = []
        for block, steps, reach in self.walks:
            # A short walk would not get round the corner where one term takes over from another.
            trained = block.trained(warm_up.values, _COMPONENTS if steps < _LONG_WALK else 0)
            walks.append((trained, warm_up.steps(block.slots, steps), reach))
        return replace(self, walks=walks)

    def __call__(self, state: PulsarState, number: int, rng: np.random.Generator) -> PulsarState:
        bound, values, sums = state.bound, state.values.copy(), state.sums
        noise = state.residuals - bound.stochastic(values, state.coefficients)
        weighted = sums.cell_totals(sums.weights, noise[:, None])[:, 0]
        totals = _Totals(sums.cell_weights.copy(), weighted, state.ecorr_variances.copy())
        for block, steps, reach in self.walks:
            toas = (noise[reach.rows], bound.white.raw_variances[reach.rows])
            moves = _moves(block, values[block.slots], steps, rng)
            box = (block.slots, block.axes)
            _walk(values, box, moves, (reach, toas, bound.white.blocks.pattern, totals))
        return state.moved(np.arange(len(values)), values)


def _moves(block: Block, start: Floats, steps: int, rng: np.random.Generator) -> tuple:
    """Proposals u → keep × u + shift, and a threshold for each.

    The first are draws from the block's mixture, if it has one. They come with its ln density at
    each, and lastly at the start.
    """
    thresholds = -rng.standard_exponential(steps)
    keep, shift = block.symmetric_moves(steps, rng)
    if block.mixture is None:
        return keep, shift, thresholds, np.zeros(1)
    count = 2 * steps // 3
    keep[:count], shift[:count] = 0, block.mixture.draw(count, rng)
    ln_density = block.mixture.ln_density(np.vstack([shift[:count], block.to_unit(start)]))
    return keep, shift, thresholds, ln_density


class _Totals(NamedTuple):
    """Each cell's sum of weights and of weighted noise, and each offset's variance."""

    weights: Floats
    weighted: Floats
    variances: Floats


@compiled
def _walk(values: Floats, box: tuple[Ints, Floats], moves: tuple, data: tuple) -> None:
    """Updates `values` and the totals in `data`."""
    slots, axes = box
    keep, shift, thresholds, ln_mixture = moves
    reach, _, pattern, _ = data
    scratch = (np.empty(len(reach.rows)), np.empty(len(reach.blocks)), block_scratch(pattern))
    current = _ln_l(values, data, scratch)
    levels, unit, proposal = np.empty(len(slots)), np.empty(len(slots)), np.empty(len(slots))
    for k in range(len(slots)):
        levels[k] = values[slots[k]]
        unit[k] = unit_at(axes[k], levels[k])
        current += ln_prior_at(axes[k], min(max(unit[k], 0.0), 1.0))
    for step in range(len(thresholds)):
        proposed = 0.0
        for k in range(len(slots)):
            proposal[k] = keep[step, k] * unit[k] + shift[step, k]
            proposed += ln_prior_at(axes[k], proposal[k])
        if proposed > -np.inf:
            for k in range(len(slots)):
                values[slots[k]] = value_at(axes[k], proposal[k])
            proposed += _ln_l(values, data, scratch)
            is_drawn = step < len(ln_mixture) - 1
            ln_hastings = ln_mixture[-1] - ln_mixture[step] if is_drawn else 0.0
            if proposed - current + ln_hastings > thresholds[step]:
                ln_mixture[-1] -= ln_hastings
                current = proposed
                for k in range(len(slots)):
                    levels[k], unit[k] = values[slots[k]], proposal[k]
    for k in range(len(slots)):
        values[slots[k]] = levels[k]
    _ln_l(values, data, scratch)


@compiled
def _ln_l(values: Floats, data: tuple, scratch: tuple[Floats, Floats, Floats]) -> float:
    """Of the noise, but for terms beyond reach."""
    reach, (noise, raw_variances), pattern, totals = data
    weights, growth, lower = scratch
    scale = values[reach.efac_slot] ** 2
    added = 100.0 ** (values[reach.equad_slot] + 6) if reach.equad_slot >= 0 else 0.0
    added *= scale if reach.equad_is_scaled else 1.0
    chi_squared = 0.0
    for toa in range(len(noise)):
        weights[toa] = 1 / (scale * raw_variances[toa] + added)
        chi_squared += weights[toa] * noise[toa] ** 2
    for run in range(len(reach.cells) if len(reach.blocks) else 0):
        total = weighted = 0.0
        for toa in range(np.uint64(reach.row_bounds[run]), np.uint64(reach.row_bounds[run + 1])):
            total += weights[toa]
            weighted += weights[toa] * noise[toa]
        totals.weights[reach.cells[run]], totals.weighted[reach.cells[run]] = total, weighted
    for term in range(len(reach.ecorr_slots)):
        variance = 100.0 ** (values[reach.ecorr_slots[term]] + 6)
        for place in range(reach.offset_bounds[term], reach.offset_bounds[term + 1]):
            totals.variances[reach.offsets[place]] = variance
    shared = _ln_l_of_blocks(pattern, reach.blocks, totals, growth, lower)
    return (sum_of_logs(weights) - chi_squared) / 2 + shared


@compiled
def _ln_l_of_blocks(
    pattern: Pattern, blocks: Ints, totals: _Totals, growth: Floats, lower: Floats
) -> float:
    """What ECORR adds to ln L."""
    gain, last = 0.0, len(lower) - 1
    for number, block in enumerate(blocks):
        first = pattern.offset_bounds[block]
        rank, growth[number] = pattern.offset_bounds[block + 1] - first, 1.0
        places = range(pattern.cell_bounds[block], pattern.cell_bounds[block + 1])
        if rank == 1:
            total = weighted = 0.0
            for place in places:
                total += totals.weights[pattern.cells[place]]
                weighted += totals.weighted[pattern.cells[place]]
            growth[number] += totals.variances[first] * total
            gain += totals.variances[first] * weighted**2 / growth[number]
            continue
        gain -= factor_block(pattern, block, totals.weights, totals.variances, lower)
        for i in range(rank):
            lower[last, i] = 0.0
        for place in places:
            cell = pattern.cells[place]
            for i in range(pattern.member_bounds[cell], pattern.member_bounds[cell + 1]):
                lower[last, pattern.members[i] - first] += totals.weighted[cell]
        solve_block(lower, rank)
        for i in range(rank):
            gain += lower[last, i] ** 2
    return (gain - sum_of_logs(growth)) / 2
