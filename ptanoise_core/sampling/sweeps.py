"""The steps of a sweep, as a model's parts call for them."""

import numpy as np

from ..likelihood.state import AnyLikelihood
from ..model.array import ArrayModel
from ..model.bound import BoundModel
from ..units import Floats
from .aliases import Aliases
from .moves import Block
from .steps.collapsed_white import EcorrStep, EquadStep
from .steps.delays import EventStep, WindStep
from .steps.joint import LinkedJumps, MetropolisStep, RivalJumps
from .steps.process import AliasStep, ProcessStep
from .steps.step import Step, StepGroup, WarmUp
from .steps.white import CoefficientStep, WhiteStep

_INDEX_STEPS = 3


def steps_for(
    likelihood: AnyLikelihood, draws: Floats | None = None, is_tuning: bool = False
) -> list[Step]:
    """Untrained, or learnt from successive warm-up `draws` and frozen from then on.

    While tuning they include the periods and onsets that global searches find.
    """
    bound = likelihood.bound
    assert isinstance(bound, BoundModel | ArrayModel)
    steps = _pulsar_steps(bound) if isinstance(bound, BoundModel) else _array_steps(bound)
    if draws is None:
        return steps
    warm_up = WarmUp(likelihood, bound.values(draws), is_tuning)
    return [step.learnt(warm_up) for step in steps]


def _pulsar_steps(bound: BoundModel) -> list[Step]:
    can_trade = [part.slots for part in (*bound.processes, *bound.delays)]
    can_trade += [*(process.profile.slots for process in bound.processes), bound.white.ecorr_slots]
    return [
        # Processes go before ECORR, which from a cold start would otherwise swallow their signal.
        StepGroup([EquadStep(), *ProcessStep.for_each(bound, 10)]),
        StepGroup([EcorrStep.of(bound)]),
        *_index_steps(bound),
        *EventStep.for_each(bound),
        StepGroup([WindStep()]),
        *([LinkedJumps(np.concatenate(can_trade))] if bound.processes or bound.delays else []),
        CoefficientStep(),
        StepGroup([WhiteStep.of(bound), *map(AliasStep, Aliases.of(bound))]),
    ]


def _index_steps(bound: BoundModel) -> list[Step]:
    """A free index changes the Gram matrix. Its kernel's parameters move with it, if few."""
    steps: list[Step] = []
    for process in bound.processes:
        if len(bound.free_among(process.profile.slots)):
            kernel_slots = [] if process.kernel.is_free_spectrum else list(process.slots)
            block = Block.of(bound, [*process.profile.slots, *kernel_slots])
            steps.append(MetropolisStep(block, _INDEX_STEPS, 3))
    return steps


def _array_steps(bound: ArrayModel) -> list[Step]:
    """Given the common process, the pulsars are independent."""
    steps: list[Step] = [*ProcessStep.for_each(bound, 4)]
    if bound.common.kernel.is_power_law:
        smooth = [red for red in bound.reds if red and not red.kernel.is_free_spectrum]
        rivals = [free for red in smooth if len(free := bound.free_among(red.slots))]
        steps.append(RivalJumps(bound.common.slots, rivals))
    return [StepGroup(steps)]
