"""A normalised stand-in for a posterior, which can be drawn from and evaluated."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.stats import rankdata

from ..model.space import ParameterSpace
from ..units import Floats, Ints
from .mixture import Mixture
from .moves import Block

_LARGEST_BLOCK = 16


@dataclass(frozen=True, eq=False)
class Surrogate:
    """A product of mixtures, one for each set of parameters that depend on one another."""

    parts: list[tuple[Block, Mixture]]

    @classmethod
    def fit(cls, bound: ParameterSpace, values: Floats, slots: Ints) -> "Surrogate":
        """For the free parameters among `slots`, from posterior draws of all values."""
        blocks = [Block.of(bound, group) for group in _dependent_sets(bound, values, slots)]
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
            if block.folded:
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


def _dependent_sets(bound: ParameterSpace, values: Floats, slots: Ints) -> list[Ints]:
    """Each component's parameters, joined where their values or spreads go together."""
    whole = Block.of(bound, slots)
    if not len(whole.slots):
        return []
    sets = DisjointSet(range(len(whole.slots)))
    first: dict[tuple[str, int | None], int] = {}
    for position, slot in enumerate(whole.slots):
        parameter = bound.parameters[slot]
        sets.merge(first.setdefault((parameter.owner, parameter.element), position), position)
    ranks = rankdata(whole.to_unit(values[:, whole.slots]), axis=0) / len(values) - 0.5
    features = np.hstack([ranks, np.abs(ranks)])
    features = (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-12)
    size = ranks.shape[1]
    strength = (
        np.abs(features.T @ features / len(values)).reshape(2, size, 2, size).max(axis=(0, 2))
    )
    pairs = np.argwhere(np.triu(strength, 1) > max(0.2, 5.5 / np.sqrt(len(values))))
    for i, j in sorted(pairs.tolist(), key=lambda pair: -strength[pair[0], pair[1]]):
        if sets.subset_size(i) + sets.subset_size(j) <= _LARGEST_BLOCK:
            sets.merge(i, j)
    return [whole.slots[sorted(subset)] for subset in sets.subsets()]
