"""How draws depend on each other: between parameters, and from one draw to the next."""

import numpy as np
import scipy

from ..model.parameters import ParameterSpace
from ..units import Floats, Ints
from .moves import Block


def ranks(columns: Floats) -> Floats:
    """From −½ to ½ within each column. Repeated values share one."""
    pairs = zip(np.sort(columns, axis=0).T, columns.T, strict=True)
    doubled = [
        ordered.searchsorted(column) + ordered.searchsorted(column, "right")
        for ordered, column in pairs
    ]
    return (np.reshape(doubled, columns.shape[::-1]).T / len(columns) - 1) / 2


def standardised(columns: Floats) -> Floats:
    return (columns - columns.mean(axis=0)) / (columns.std(axis=0) + 1e-12)


def correlation_times(columns: Floats) -> Floats:
    """Of each column, in draws, were it to forget at the rate of its first step."""
    scores = standardised(ranks(columns))
    memory = np.clip(np.mean(scores[1:] * scores[:-1], axis=0), 0, 0.99)
    return (1 + memory) / (1 - memory)


def dependence(columns: Floats) -> Floats:
    """For each pair of columns, the strongest correlation among their ranks and their spreads.

    Plain values count too, since a minor mode that lies far away hardly shows in ranks.
    """
    order, size = ranks(columns), columns.shape[1]
    features = standardised(np.hstack([order, np.abs(order), columns]))
    return np.abs(features.T @ features / len(columns)).reshape(3, size, 3, size).max(axis=(0, 2))


def dependent_sets(bound: ParameterSpace, values: Floats, slots: Ints, largest: int) -> list[Ints]:
    """Each component's free parameters among `slots`, joined where they go together."""
    whole = Block.of(bound, slots)
    if not len(whole.slots):
        return []
    sets = scipy.cluster.hierarchy.DisjointSet(range(len(whole.slots)))
    first: dict[tuple[str, int | None], int] = {}
    for position, slot in enumerate(whole.slots):
        parameter = bound.parameters[slot]
        sets.merge(first.setdefault((parameter.owner, parameter.element), position), position)
    strength = dependence(whole.to_unit(values[:, whole.slots]))
    pairs = np.argwhere(np.triu(strength, 1) > max(0.2, 5.5 / np.sqrt(len(values))))
    for i, j in sorted(pairs.tolist(), key=lambda pair: -strength[pair[0], pair[1]]):
        if sets.subset_size(i) + sets.subset_size(j) <= largest:
            sets.merge(i, j)
    return [whole.slots[sorted(subset)] for subset in sets.subsets()]
