"""What a sampler needs of a likelihood, be it one pulsar's or an array's."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ..model.parameters import ParameterSpace
from ..units import Floats, Ints, Mask
from .conditional import Conditional


class LikelihoodState:
    """A likelihood's matrices at one vector of `values`, each formed when first needed.

    `coefficients` are the ones last drawn on the way here, in µs.
    """

    coefficients: Floats = np.zeros(0)

    def __init__(self, likelihood: Any, values: Floats) -> None:
        self.likelihood, self.bound, self.values = likelihood, likelihood.bound, values

    @property
    def ln_l(self) -> float:
        """−∞ where the matrices are singular to machine precision."""
        raise NotImplementedError

    def conditional(self, process: Any) -> Conditional:
        """ln L as a function of one process's parameters alone."""
        raise NotImplementedError

    def moved(self, slots: Ints | Sequence[int], new_values: Floats) -> Self:
        """Another state, which shares whatever the change leaves as it is."""
        values = self.values.copy()
        values[slots] = new_values
        if not (changed := values != self.values).any():
            return self
        other = type(self)(self.likelihood, values)
        other.coefficients = self.coefficients
        other._inherit(self, changed)
        return other

    def _inherit(self, earlier: Self, changed: Mask) -> None:
        raise NotImplementedError


class AnyLikelihood:
    bound: ParameterSpace

    def at(self, values: Floats) -> LikelihoodState:
        raise NotImplementedError

    def ln_l_of(self, rows: Floats) -> Floats:
        """At each row of values, sharing what successive rows have in common."""
        state, ln_l, everything = self.at(self.bound.low), [], np.arange(len(self.bound.low))
        for row in rows:
            state = state.moved(everything, row)
            ln_l.append(state.ln_l)
        return np.array(ln_l)
