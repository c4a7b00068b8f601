"""Updates of ECORR and EQUAD with the coefficients integrated out, as processes can mimic them.

With U the indicators of a term's epochs or TOAs, ln L needs only UᵀC⁻¹U and UᵀC⁻¹r.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from ...likelihood.linear import factorise, solve_lower, tridiagonal_form
from ...likelihood.loops import compiled, sum_of_logs
from ...likelihood.pulsar import PulsarState
from ...likelihood.solver import Solver
from ...model.bound import BoundModel
from ...units import Floats
from ..moves import slice_under
from .step import Step, WarmUp

MAX_COLLAPSED_TOAS, MAX_COLLAPSED_EPOCHS = 250, 450
_STICKY = 2.2
"""The correlation time, in sweeps, above which an EQUAD is worth its collapsed update."""


@dataclass(frozen=True, eq=False)
class EcorrStep(Step[PulsarState]):
    """`every` gives, by the number of each free ECORR, in which sweeps it is due.

    Epochs beyond the number of columns are too many for the coefficients to mimic, so WhiteStep
    alone serves them. The cost grows as the cube of the epochs, so large terms take turns.
    """

    every: dict[int, int]

    @classmethod
    def of(cls, bound: BoundModel) -> Self:
        terms = ((n, t) for n, t in enumerate(bound.white.ecorrs) if bound.is_free[t.slot])
        return cls({n: 1 + t.n_epochs // 200 for n, t in terms if t.n_epochs <= _most(bound)})

    def learnt(self, warm_up: WarmUp) -> Self:
        terms = warm_up.likelihood.bound.white.ecorrs
        every = {n: max(own, warm_up.every([terms[n].slot])) for n, own in self.every.items()}
        return replace(self, every=every)

    def __call__(self, state: PulsarState, number: int, rng: np.random.Generator) -> PulsarState:
        due = [term for term, every in self.every.items() if number % every == 0]
        white, room, chosen, parts = state.bound.white, _most(state.bound) + 150, [], []
        for term in rng.permutation(due):
            if len(offsets := np.flatnonzero(white.blocks.term == term)) <= room:
                chosen.append(offsets)
                parts.append((white.ecorrs[term].slot, len(offsets), 0.0))
                room -= len(offsets)
        if not chosen:
            return state
        return _draw_levels(
            state, Solver(state).offset_products(np.concatenate(chosen)), parts, rng
        )


def _most(bound: BoundModel) -> int:
    return int(np.clip(bound.n_columns, 150, MAX_COLLAPSED_EPOCHS))


@dataclass(frozen=True, eq=False)
class EquadStep(Step[PulsarState]):
    """For the `sticky` EQUADs: those of small backends whose most precise TOAs the coefficients
    follow, which pins an EQUAD that is drawn given them."""

    sticky: tuple[int, ...] = ()

    def learnt(self, warm_up: WarmUp) -> Self:
        terms = enumerate(warm_up.likelihood.bound.white.equads)
        small = ((n, term) for n, term in terms if len(term.rows) <= MAX_COLLAPSED_TOAS)
        return replace(self, sticky=tuple(n for n, t in small if warm_up.times[t.slot] > _STICKY))

    def __call__(self, state: PulsarState, number: int, rng: np.random.Generator) -> PulsarState:
        room, parts, rows = MAX_COLLAPSED_TOAS, [], []
        for term in (state.bound.white.equads[n] for n in rng.permutation(self.sticky)):
            if len(term.rows) <= room:
                shift = float(np.log10(state.values[term.efac.slot])) if term.is_scaled else 0.0
                parts.append((term.slot, len(term.rows), shift))
                rows.append(term.rows)
                room -= len(term.rows)
        if not parts:
            return state
        return _draw_levels(state, Solver(state).toa_products(np.concatenate(rows)), parts, rng)


def _draw_levels(
    state: PulsarState,
    products: tuple[Floats, Floats],
    parts: list[tuple[int, int, float]],
    rng: np.random.Generator,
) -> PulsarState:
    """Each part is a slot, its number of columns, and what makes its value their log10 rms."""
    bound, (matrix, vector), drawn = state.bound, products, []
    for slot, size, shift in parts:
        level = float(state.values[slot])
        before = 100.0 ** (level + shift + 6)
        form = tridiagonal_form(matrix[:size, :size], vector[:size])
        ln_l = partial(_level_ln_l, shift, *form, before)
        for _ in range(3):
            level = slice_under(bound.parameters[slot].free_prior, ln_l, level, rng)
        drawn.append(level)
        if size == len(vector):
            break
        # Woodbury's identity carries the new value into the backends still to come.
        change = 100.0 ** (level + shift + 6) - before
        try:
            factor = factorise(np.eye(size) + change * matrix[:size, :size])
        except np.linalg.LinAlgError:
            return state
        solved = solve_lower(factor, np.column_stack([matrix[:size, size:], vector[:size]]))
        loss = change * solved[:, :-1].T @ solved
        matrix, vector = matrix[size:, size:] - loss[:, :-1], vector[size:] - loss[:, -1]
    return state.moved(np.array([slot for slot, _, _ in parts]), np.array(drawn))


@compiled
def _level_ln_l(
    shift: float, diagonal: Floats, beside: Floats, before: float, level: float
) -> float:
    """The change in ln L as a variance in µs² leaves `before` for a log10 rms of `level + shift`.

    `diagonal` and `beside` are [[0, vᵀ], [v, M]] in tridiagonal form, with v = UᵀC⁻¹r, M = UᵀC⁻¹U.
    """
    change, pivots = 100.0 ** (level + shift + 6) - before, np.empty(len(beside))
    carried = 0.0
    for k in range(len(beside) - 1, -1, -1):
        pivots[k] = 1 + change * (diagonal[k + 1] - carried)
        if not pivots[k] > 0:
            return -np.inf
        carried = change * beside[k] ** 2 / pivots[k]
    return (carried - sum_of_logs(pivots)) / 2
