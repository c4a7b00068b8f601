"""Timing columns that share a process's profile: (t − t₀)ᵏ × the profile, with a flat prior.

Like every timing column they are orthonormal, to each other and to the rest. With a free index that
is done afresh at each value, or the prior's volume would change with the index and pull on it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr, solve_triangular

from ..data.pulsar import Pulsar
from ..data.selection import Selection
from ..errors import InputError
from ..units import YEAR, Floats, Ints, Mask
from .parameters import ParameterList
from .processes import GP, PulsarProcess
from .profiles import Chromatic, Profile

_REDUNDANT = 1e-9
_NUDGE = 1e-4
"""Where the index is exactly that of other timing columns, their limit is taken this far away."""
_ANY_INDEX = 3.3


def has_free_index(gp: GP) -> bool:
    return isinstance(gp.profile, Chromatic) and gp.profile.index.is_free


def _powers_of_time(pulsar: Pulsar, selected: Mask, count: int) -> Floats:
    times = pulsar.toas[selected]
    years = (pulsar.toas - (times.min() + times.max()) / 2) / YEAR
    return np.vander(years, count, increasing=True) * selected[:, None]


@dataclass(frozen=True)
class ChromaticTerms:
    """Those of one process, as `prepare_timing` takes them. `profile` is None for a free index."""

    count: int
    profile: Profile | None
    selection: Selection

    @classmethod
    def of(cls, gps: Sequence[GP]) -> tuple[ChromaticTerms, ...]:
        found = (
            cls(gp.chromatic_terms, None if has_free_index(gp) else gp.profile, gp.selection)
            for gp in gps
            if gp.chromatic_terms
        )
        return tuple(sorted(found, key=str))

    def columns(self, pulsar: Pulsar) -> Floats:
        """None for a free index: those are `FreeIndexTerms`."""
        if self.profile is None:
            return np.zeros((pulsar.n_toas, 0))
        factors = self.profile.bind(pulsar, "", ParameterList())(np.zeros(0))
        selected = self.selection.required_mask(pulsar, "[[gp]] with chromatic_terms")
        return _powers_of_time(pulsar, selected, self.count) * factors[:, None]

    def __str__(self) -> str:
        index = "a free index" if self.profile is None else f"index {self.profile.entry}"
        where = "" if self.selection.is_everything else f" on {self.selection}"
        return f"{self.count} chromatic term{'s' * (self.count > 1)} of {index}{where}"


class FreeIndexTerms:
    """The columns of the processes whose index is a parameter. They follow the `timing` basis."""

    def __init__(self, pulsar: Pulsar, timing: Floats, processes: Sequence[PulsarProcess]) -> None:
        self._timing = timing
        self.processes = [p for p in processes if p.spec.chromatic_terms and has_free_index(p.spec)]
        self._parts = [
            (
                p.profile,
                _powers_of_time(pulsar, p.spec.selection.mask(pulsar), p.spec.chromatic_terms),
            )
            for p in self.processes
        ]
        self.slots: Ints = np.array([profile.slots[0] for profile, _ in self._parts], np.intp)
        if self._parts:
            values = np.zeros(self.slots.max() + 1)
            values[self.slots] = _ANY_INDEX + np.arange(len(self.slots))
            if np.abs(self._factors(values)[2].diagonal()).min() < _REDUNDANT:
                raise InputError(
                    "The timing model already fits what chromatic_terms would, at any index: these "
                    "TOAs have too few radio frequencies. Remove chromatic_terms."
                )

    def _factors(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """S, Q and R, where the columns, scaled to unit length, are timing S + Q R."""
        columns = np.hstack([powers * profile(values)[:, None] for profile, powers in self._parts])
        columns /= np.linalg.norm(columns, axis=0)
        shares = self._timing.T @ columns
        columns -= self._timing @ shares
        # Little may be left, and that must be orthogonal too.
        columns -= self._timing @ (self._timing.T @ columns)
        frame, triangle = qr(columns, mode="economic")
        signs = np.where(triangle.diagonal() < 0, -1, 1)
        return shares, frame * signs, triangle * signs[:, None]

    def _regular_factors(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        if (factors := self._factors(values))[2].diagonal().min() > _REDUNDANT:
            return factors
        nudged = values.copy()
        nudged[self.slots] += _NUDGE * np.arange(1, len(self.slots) + 1)
        return self._factors(nudged)

    def basis(self, values: Floats) -> Floats:
        """The timing basis, and then these columns."""
        if not self._parts:
            return self._timing
        return np.hstack([self._timing, self._regular_factors(values)[1]])

    def timing_coefficients(self, values: Floats, coefficients: Floats) -> Floats:
        """Those of the timing basis alone, once these columns have taken back their share of it."""
        size = self._timing.shape[1]
        if not self._parts:
            return coefficients[:size]
        shares, _, triangle = self._regular_factors(values)
        own = solve_triangular(triangle, coefficients[size : size + len(triangle)])
        return coefficients[:size] - shares @ own
