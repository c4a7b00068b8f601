"""Reversible moves under the parameters' priors. They see only ln L, as a log density."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..likelihood.loops import compiled
from ..model.parameters import ParameterSpace
from ..model.priors import FreePrior
from ..units import Floats, Ints
from .aliases import Aliases
from .axes import AXIS_SIZE, axis_of, ln_prior_at, units_at, values_at
from .mixture import Mixture, Mode

LnDensity = Callable[[Floats], float]
STEPS_PER_PARAMETER = 6


@dataclass(frozen=True, eq=False)
class Block:
    """Parameters that move together in the unit cube, each along its row of `axes`.

    Attributes:
        low, width: the priors' hard bounds.
        shaped: the positions whose prior is not flat, apart from those that are `folded`.
        history: frozen warm-up draws in the unit cube.
    """

    slots: Ints
    low: Floats
    width: Floats
    axes: Floats
    shaped: tuple[int, ...] = ()
    folded: tuple[tuple[int, Aliases], ...] = ()
    periods: tuple[int, ...] = ()
    history: Floats | None = None
    mixture: Mixture | None = None

    @classmethod
    def of(cls, bound: ParameterSpace, slots: Ints | Sequence[int]) -> Block:
        """The free ones among `slots`."""
        free = bound.free_among(slots)
        folded = tuple(
            (free.tolist().index(a.slot), a) for a in Aliases.of(bound) if a.slot in free
        )
        periods = tuple(
            n for n, slot in enumerate(free) if bound.parameters[slot].quantity.is_period
        )
        priors = [bound.parameters[slot].free_prior for slot in free]
        axes = np.reshape([axis_of(prior) for prior in priors], (-1, AXIS_SIZE))
        shaped = tuple(n for n, p in enumerate(priors) if not p.is_flat and n not in dict(folded))
        low, width = bound.low[free], (bound.high - bound.low)[free]
        return cls(free, low, width, axes, shaped, folded, periods)

    def to_unit(self, block_values: Floats) -> Floats:
        unit = (block_values - self.low) / self.width
        for position in self.shaped:
            unit[..., position] = self._along(units_at, position, block_values)
        for position, aliases in self.folded:
            unit[..., position] = aliases.to_unit(block_values[..., position])
        return unit

    def from_unit(self, unit: Floats) -> Floats:
        block_values = self.low + self.width * unit
        for position in self.shaped:
            block_values[..., position] = self._along(values_at, position, unit)
        for position, aliases in self.folded:
            block_values[position] = aliases.from_unit(unit[position])
        return block_values

    def _along(
        self, convert: Callable[[Floats, Floats], Floats], position: int, points: Floats
    ) -> Floats:
        column = points[..., position]
        return convert(self.axes[position], column.flatten()).reshape(column.shape)

    def ln_prior(self, unit: Floats) -> float:
        """The normalised density in the unit cube."""
        if not all(0 <= each <= 1 for each in unit.tolist()):
            return -math.inf
        total = 0.0
        for position in self.shaped:
            total += ln_prior_at(self.axes[position], unit[position])
        for position, aliases in self.folded:
            total += aliases.ln_prior(unit[position])
        return total

    def trained(self, values: Floats, components: int) -> Block:
        """This block with proposals learnt from rows of `values`."""
        history = self.to_unit(values[:, self.slots])
        mixture = (
            Mixture.fit(history, components, self.periods)
            if components and len(self.slots)
            else None
        )
        return replace(self, history=history, mixture=mixture)

    def including(self, modes: list[Mode]) -> Block:
        return (
            replace(self, mixture=self.mixture.including(modes)) if self.mixture and modes else self
        )

    def symmetric_moves(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Proposals u → keep × u + shift: fresh draws, multi-scale walks, past differences."""
        size = len(self.slots)
        history = np.zeros((0, size)) if self.history is None else self.history
        dice, normal = rng.random((count, 8 + 2 * size)), rng.standard_normal((count, size))
        return _symmetric_moves(np.ascontiguousarray(history), dice, normal)


@compiled
def _symmetric_moves(history: Floats, dice: Floats, normal: Floats) -> tuple[Floats, Floats]:
    (count, size), known = normal.shape, len(history)
    keep, shift = np.ones((count, size)), np.zeros((count, size))
    for step in range(count):
        kind, one, several, scale, whole, every, first, second = dice[step, :8]
        kind *= 1 if known else 0.55
        for k in range(size):
            is_chosen = k == int(one * size) or (several < 0.3 and dice[step, 8 + k] < 0.6)
            if kind > 0.4 and known:
                if is_chosen or every < 0.6:
                    difference = history[int(first * known), k] - history[int(second * known), k]
                    shift[step, k] = difference * (1 if whole < 0.3 else 10 ** (0.8 * scale - 0.7))
            elif is_chosen and kind < 0.2:
                keep[step, k], shift[step, k] = 0, dice[step, 8 + size + k]
            elif is_chosen:
                shift[step, k] = normal[step, k] * 10 ** (2 * scale - 2.7)
    return keep, shift


def metropolis(
    block: Block, start: Floats, ln_density: LnDensity, steps: int, rng: np.random.Generator
) -> tuple[Floats, float]:
    """The end of a reversible chain over the block's values, and the change in ln density."""
    latest, unit = start, block.to_unit(start)
    current = initial = ln_density(start)
    ln_prior = block.ln_prior(unit)
    keep, shift = block.symmetric_moves(steps, rng)
    kinds = rng.random(steps)
    some = 1.0 * (rng.random(keep.shape) < 0.5)
    for step, threshold in enumerate(-rng.standard_exponential(steps)):
        if block.mixture is not None and kinds[step] < 0.7:
            is_local = kinds[step] < 0.45
            share = 0.7 if kinds[step] < 0.3 else 0.0
            memory = some[step] if kinds[step] < 0.15 else np.full(len(unit), share)
            proposal, ln_hastings = block.mixture.propose(unit, memory, is_local, rng)
        else:
            proposal, ln_hastings = keep[step] * unit + shift[step], 0.0
        proposed_prior = block.ln_prior(proposal)
        if proposed_prior > -math.inf:
            candidate = block.from_unit(proposal)
            proposed = ln_density(candidate)
            if proposed - current + proposed_prior - ln_prior + ln_hastings > threshold:
                latest, unit, current, ln_prior = candidate, proposal, proposed, proposed_prior
    return latest, current - initial


def slice_draw(
    ln_density: Callable[[float], float],
    start: float,
    bounds: tuple[float, float],
    rng: np.random.Generator,
) -> float:
    """One slice-sampling step that shrinks from the whole prior (Neal 2003). It needs no tuning."""
    level = ln_density(start) - rng.standard_exponential()
    low, high = bounds
    for _ in range(200 if math.isfinite(level) else 0):
        proposal = low + (high - low) * rng.random()
        if ln_density(proposal) > level:
            return proposal
        low, high = (proposal, high) if proposal < start else (low, proposal)
    return start


def slice_under(
    prior: FreePrior, ln_l: Callable[[float], float], start: float, rng: np.random.Generator
) -> float:
    """A `slice_draw` from the likelihood times the prior."""
    ln_density = ln_l if prior.is_flat else lambda value: ln_l(value) + prior.ln_shape(value)
    return slice_draw(ln_density, start, (float(prior.low), float(prior.high)), rng)


def accepts(ln_ratio: float, rng: np.random.Generator) -> bool:
    return ln_ratio > -rng.standard_exponential()
