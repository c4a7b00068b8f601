"""A normalised stand-in for a posterior, which can be drawn from and evaluated."""

from dataclasses import dataclass

import numpy as np

from ..model.parameters import ParameterSpace
from ..sampling.dependence import dependent_sets
from ..sampling.mixture import Mixture
from ..sampling.moves import Block
from ..units import Floats, Ints

_LARGEST_BLOCK = 16


@dataclass(frozen=True, eq=False)
class Surrogate:
    """A product of mixtures, one for each set of parameters that depend on one another."""

    parts: list[tuple[Block, Mixture]]

    @classmethod
    def fit(cls, bound: ParameterSpace, values: Floats, slots: Ints) -> Surrogate:
        """For the free parameters among `slots`, from posterior draws of all values."""
        groups = dependent_sets(bound, values, slots, _LARGEST_BLOCK)
        blocks = [Block.of(bound, group) for group in groups]
        units = (block.to_unit(values[:, block.slots]) for block in blocks)
        return cls(
            [
                (b, Mixture.fit(u, 8, b.periods, is_tight=True))
                for b, u in zip(blocks, units, strict=True)
            ]
        )

    def ln_ratio(self, values: Floats) -> Floats:
        """ln(surrogate / prior) at each row."""
        total = np.zeros(len(values))
        for block, mixture in self.parts:
            units = block.to_unit(values[:, block.slots])
            total += mixture.ln_density(units)
            if block.folded or block.shaped:
                total -= [block.ln_prior(unit) for unit in units]
        return total

    def redraw(self, values: Floats, rng: np.random.Generator) -> Floats:
        """Rows with its parameters drawn afresh. A row that leaves the prior holds NaN."""
        values = values.copy()
        for block, mixture in self.parts:
            for row, unit in zip(values, mixture.draw(len(values), rng), strict=True):
                is_inside = not block.folded or block.ln_prior(unit) > -np.inf
                row[block.slots] = block.from_unit(unit) if is_inside else np.nan
        return values
