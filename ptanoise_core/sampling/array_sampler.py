"""The Gibbs sampler of an array: given the common process, its pulsars are independent."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..likelihood.array import ArrayLikelihood, integrated
from ..model.array import ArrayModel, Term
from ..model.kernels import FreeSpectrum
from ..units import Floats
from .chain import Segment
from .dependence import ranks
from .moves import STEPS_PER_PARAMETER, Block, metropolis
from .steps.free_spectrum import scan_frequencies

_RIVALS = 3
_JOINT_STEPS = 6


@dataclass(frozen=True, eq=False)
class ArrayProposals:
    """`joint` moves the common process with one of the pulsars that can stand in for it."""

    common: Block
    reds: list[Block | None]
    joint: dict[int, Block]

    @classmethod
    def of(cls, model: ArrayModel, draws: Floats | None) -> ArrayProposals:
        values = None if draws is None else model.values(draws)

        def block(*terms: Term) -> Block:
            untrained = Block.of(model, np.concatenate([term.slots for term in terms]))
            if values is None or any(isinstance(term.kernel, FreeSpectrum) for term in terms):
                return untrained
            return untrained.trained(values, 4 * len(terms))

        reds = [block(red) if red else None for red in model.reds]
        rivalry = {}
        if values is not None and model.common.is_power_law:
            order = ranks(values)
            for number, own in enumerate(reds):
                if own and own.mixture:
                    rivalry[number] = np.abs(
                        order[:, model.common.slots].T @ order[:, own.slots]
                    ).max()
        rivals = sorted(rivalry, key=lambda number: -rivalry[number])[:_RIVALS]
        return cls(
            block(model.common), reds, {n: block(model.common, model.reds[n]) for n in rivals}
        )


def _update(
    model: ArrayModel,
    term: Term,
    block: Block,
    stack: Floats,
    values: Floats,
    rng: np.random.Generator,
) -> None:
    """Redraw a term's `values` in place, given the matrices on its basis."""
    if isinstance(term.kernel, FreeSpectrum):
        data = (stack[:, :-1, :-1], stack[:, :-1, -1])
        values[term.slots] = scan_frequencies(model, values, term.slots, data, rng)
        return

    def ln_density(own: Floats) -> float:
        trial[block.slots] = own
        return integrated(stack, term.variances(trial[term.slots]))

    trial, steps = values.copy(), STEPS_PER_PARAMETER * len(block.slots)
    values[block.slots] = metropolis(block, values[block.slots], ln_density, steps, rng)[0]


def _jump(
    likelihood: ArrayLikelihood,
    pulsar: int,
    block: Block,
    stack: Floats,
    values: Floats,
    rng: np.random.Generator,
) -> None:
    """Updates `values` and the pulsar's matrix in `stack`."""
    common, trial = likelihood.bound.common, values.copy()

    def ln_density(own: Floats) -> float:
        trial[block.slots] = own
        try:
            stack[pulsar], share = likelihood.on_common(pulsar, trial)
        except np.linalg.LinAlgError:
            return -np.inf
        return share + integrated(stack, common.variances(trial[common.slots]))

    values[block.slots] = metropolis(block, values[block.slots], ln_density, _JOINT_STEPS, rng)[0]
    stack[pulsar] = likelihood.on_common(pulsar, values)[0]


def sweep(
    likelihood: ArrayLikelihood, proposals: ArrayProposals, start: Floats, rng: np.random.Generator
) -> Floats:
    model, values = likelihood.bound, start.copy()
    for pulsar, (red, block) in enumerate(zip(model.reds, proposals.reds, strict=True)):
        if red and block and len(block.slots):
            _update(model, red, block, likelihood.on_own(pulsar, values)[None], values, rng)
    stack = likelihood.stack(values)[0]
    _update(model, model.common, proposals.common, stack, values, rng)
    for pulsar, block in proposals.joint.items():
        _jump(likelihood, pulsar, block, stack, values, rng)
    return values


def advance(
    likelihood: ArrayLikelihood,
    proposals: ArrayProposals,
    start: Floats | None,
    stream: tuple[int, ...],
    sweeps: int,
) -> Segment:
    """As that of one pulsar, without coefficients."""
    model, rng = likelihood.bound, np.random.default_rng(stream)
    values = _from_prior(likelihood, rng) if start is None else model.values(start)
    ln_l, draws, levels = likelihood.ln_l(values), [], []
    for _ in range(sweeps):
        # The posterior is taken to be zero where the likelihood is lost to round-off.
        with suppress(np.linalg.LinAlgError):
            moved = sweep(likelihood, proposals, values, rng)
            if np.isfinite(level := likelihood.ln_l(moved)):
                values, ln_l = moved, level
        draws.append(values[model.is_free])
        levels.append(ln_l)
    return Segment(np.array(draws), np.array(levels), np.zeros((0, 0)), np.zeros(0, np.intp))


def _from_prior(likelihood: ArrayLikelihood, rng: np.random.Generator) -> Floats:
    """With many pulsars, some amplitude of most draws is too high to compute with."""
    model = likelihood.bound
    is_amplitude = np.array(["log10_A" in p.name or "rho" in p.name for p in model.parameters])
    for share in 0.9 ** np.arange(60):
        values = model.draw_prior(rng)
        values = np.where(is_amplitude, model.low + share * (values - model.low), values)
        if np.isfinite(likelihood.ln_l(values)):
            return values
    raise InputError("The likelihood is lost to round-off throughout these red-noise priors.")
