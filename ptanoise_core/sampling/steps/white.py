"""The coefficients, and the white noise given them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...likelihood.loops import compiled, sum_of_logs
from ...likelihood.pulsar import PulsarState
from ...model.bound import BoundModel
from ...model.white import Efac
from ...units import Floats, Mask
from ..moves import Block
from .step import Step, WarmUp


class CoefficientStep(Step[PulsarState]):
    def __call__(self, state: PulsarState, number: int, rng: np.random.Generator) -> PulsarState:
        return state.with_coefficients(state.draw_coefficients(rng)[0])


@dataclass(frozen=True, eq=False)
class WhiteStep(Step[PulsarState]):
    """Metropolis steps given the noise that the coefficients leave.

    `walks` has a block and its number of steps for each EFAC, with the terms on the same TOAs.
    """

    walks: list[tuple[Block, int]]

    @classmethod
    def of(cls, bound: BoundModel) -> Self:
        def walk(efac: Efac) -> tuple[Block, int]:
            slots = [term.slot for term in (efac, *bound.white.terms_with(efac)) if term]
            # A step costs a pass over the TOAs, so small backends can afford more.
            return Block.of(bound, slots), int(np.clip(300_000 // len(efac.rows), 50, 150))

        return cls([walk(efac) for efac in bound.white.efacs])

    def learnt(self, warm_up: WarmUp) -> Self:
        walks = [
            (block.trained(warm_up.values, 0), warm_up.steps(block.slots, steps))
            for block, steps in self.walks
        ]
        return replace(self, walks=walks)

    def __call__(self, state: PulsarState, number: int, rng: np.random.Generator) -> PulsarState:
        bound, values = state.bound, state.values.copy()
        noise = state.residuals - bound.stochastic(values, state.coefficients)
        for efac, (block, steps) in zip(bound.white.efacs, self.walks, strict=True):
            if not len(block.slots):
                continue
            terms = (_, equad, ecorr) = (efac, *bound.white.terms_with(efac))
            levels = np.array([values[term.slot] if term else -np.inf for term in terms])
            is_free = np.array([term is not None and bound.is_free[term.slot] for term in terms])
            epochs = ecorr.epochs if ecorr else np.zeros(0, np.intp)
            edges = (efac.rows.searchsorted(bound.epochs.bounds[epochs + end]) for end in (0, 1))
            data = (noise[efac.rows], bound.white.raw_variances[efac.rows], *edges)
            thresholds = -rng.standard_exponential(steps)
            moves = (*block.symmetric_moves(steps, rng), thresholds)
            box, is_t2 = (is_free, block.low, block.width), bool(equad and equad.is_scaled)
            values[block.slots] = _walk(levels, box, moves, data, is_t2)[is_free]
        return state.moved(np.arange(len(values)), values)


@compiled
def _walk(
    levels: Floats, box: tuple[Mask, Floats, Floats], moves: tuple, data: tuple, is_t2: bool
) -> Floats:
    """`levels` are EFAC, log10 EQUAD and log10 ECORR; −∞ for a term that is absent."""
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
    scale, ecorr_variance = levels[0] ** 2, 100.0 ** (levels[2] + 6)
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
        growth[epoch] = 1 + ecorr_variance * total
        chi_squared -= ecorr_variance * weighted**2 / growth[epoch]
    return (sum_of_logs(weights) - sum_of_logs(growth) - chi_squared) / 2
