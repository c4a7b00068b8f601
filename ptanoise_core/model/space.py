"""Named parameters with uniform priors, as a sampler sees them."""

import numpy as np

from ..units import Floats, Ints
from .parameters import Parameter
from .priors import Uniform


class ParameterSpace:
    """A vector of `values` holds every parameter in order; a `draw` holds only the free ones."""

    def __init__(self, parameters: list[Parameter]) -> None:
        self.parameters, priors = parameters, [parameter.prior for parameter in parameters]
        self.is_free = np.array([isinstance(prior, Uniform) for prior in priors])
        self.low = np.array([p.low if isinstance(p, Uniform) else p for p in priors], dtype=float)
        self.high = np.array([p.high if isinstance(p, Uniform) else p for p in priors], dtype=float)

    @property
    def free_parameters(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if isinstance(parameter.prior, Uniform)]

    @property
    def free_names(self) -> list[str]:
        return [parameter.name for parameter in self.free_parameters]

    def free_among(self, slots: Ints) -> Ints:
        """The free ones among `slots`, which may hold ABSENT."""
        slots = np.asarray(slots, dtype=np.intp).ravel()
        return slots[(slots >= 0) & self.is_free[slots]]

    def values(self, draws: Floats) -> Floats:
        """Complete draws with the fixed parameters."""
        values = np.broadcast_to(self.low, (*draws.shape[:-1], len(self.low))).copy()
        values[..., self.is_free] = draws
        return values

    def draw_prior(self, rng: np.random.Generator) -> Floats:
        return rng.uniform(self.low, self.high)
