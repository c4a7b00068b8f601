"""Reversible moves within a box of uniform priors. They see only a log density."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..model.kernels import PERIOD
from ..model.space import ParameterSpace
from ..units import Floats, Ints
from .aliases import Aliases
from .mixture import Mixture, Mode

LnDensity = Callable[[Floats], float]
STEPS_PER_PARAMETER = 6


@dataclass(frozen=True, eq=False)
class Block:
    """Parameters that move together. `history` holds frozen warm-up draws in the unit cube."""

    slots: Ints
    low: Floats
    width: Floats
    folded: tuple[tuple[int, Aliases], ...] = ()
    periods: tuple[int, ...] = ()
    history: Floats | None = None
    mixture: Mixture | None = None

    @classmethod
    def of(cls, bound: ParameterSpace, slots: Ints) -> "Block":
        """The free ones among `slots`."""
        free = bound.free_among(slots)
        folded = tuple(
            (free.tolist().index(a.slot), a) for a in Aliases.of(bound) if a.slot in free
        )
        periods = tuple(
            n for n, slot in enumerate(free) if bound.parameters[slot].quantity is PERIOD
        )
        return cls(free, bound.low[free], (bound.high - bound.low)[free], folded, periods)

    def to_unit(self, own_values: Floats) -> Floats:
        unit = (own_values - self.low) / self.width
        for position, aliases in self.folded:
            unit[..., position] = aliases.to_unit(own_values[..., position])
        return unit

    def from_unit(self, unit: Floats) -> Floats:
        own_values = self.low + self.width * unit
        for position, aliases in self.folded:
            own_values[position] = aliases.from_unit(unit[position])
        return own_values

    def ln_prior(self, unit: Floats) -> float:
        if not (unit.min() >= 0 and unit.max() <= 1):
            return -math.inf
        return sum(aliases.ln_prior(unit[position]) for position, aliases in self.folded)

    def trained(self, values: Floats, components: int) -> "Block":
        """This block with proposals learnt from rows of `values`."""
        history = self.to_unit(values[:, self.slots])
        mixture = (
            Mixture.fit(history, components, self.periods)
            if components and len(self.slots)
            else None
        )
        return replace(self, history=history, mixture=mixture)

    def including(self, modes: list[Mode]) -> "Block":
        return (
            replace(self, mixture=self.mixture.including(modes)) if self.mixture and modes else self
        )

    def symmetric_moves(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Proposals u → keep × u + shift: prior draws, multi-scale walks, past differences."""
        size = len(self.slots)
        kind = rng.random((count, 1)) * (0.55 if self.history is None else 1)
        chosen = np.arange(size) == rng.integers(size, size=(count, 1))
        chosen |= rng.random((count, size)) < np.where(rng.random((count, 1)) < 0.3, 0.6, 0)
        redrawn = chosen & (kind < 0.2)
        shift = (
            chosen * rng.standard_normal((count, size)) * 10 ** rng.uniform(-2.7, -0.7, (count, 1))
        )
        if self.history is not None:
            first, second = self.history[rng.integers(len(self.history), size=(2, count))]
            scale = np.where(
                rng.random((count, 1)) < 0.3, 1, 10 ** rng.uniform(-0.7, 0.1, (count, 1))
            )
            along = chosen | (rng.random((count, 1)) < 0.6)
            shift = np.where(kind > 0.4, along * scale * (first - second), shift)
        shift = np.where(kind < 0.2, redrawn * rng.random((count, size)), shift)
        return 1.0 - redrawn, shift


def metropolis(
    block: Block, start: Floats, ln_density: LnDensity, steps: int, rng: np.random.Generator
) -> tuple[Floats, float]:
    """The end of a reversible chain over the block's values, and the change in ln density."""
    own, unit = start, block.to_unit(start)
    current = initial = ln_density(start)
    ln_prior = block.ln_prior(unit)
    keep, shift = block.symmetric_moves(steps, rng)
    kinds = rng.random(steps)
    some = 1.0 * (rng.random(keep.shape) < 0.5)
    for step, threshold in enumerate(-rng.standard_exponential(steps)):
        if block.mixture is not None and kinds[step] < 0.7:
            is_local = kinds[step] < 0.45
            memory = (
                some[step] if kinds[step] < 0.15 else np.full(len(unit), 0.7 * (kinds[step] < 0.3))
            )
            proposal, ln_hastings = block.mixture.propose(unit, memory, is_local, rng)
        else:
            proposal, ln_hastings = keep[step] * unit + shift[step], 0.0
        proposed_prior = block.ln_prior(proposal)
        if proposed_prior > -math.inf:
            candidate = block.from_unit(proposal)
            proposed = ln_density(candidate)
            if proposed - current + proposed_prior - ln_prior + ln_hastings > threshold:
                own, unit, current, ln_prior = candidate, proposal, proposed, proposed_prior
    return own, current - initial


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


def accepts(ln_ratio: float, rng: np.random.Generator) -> bool:
    return ln_ratio > -rng.standard_exponential()
