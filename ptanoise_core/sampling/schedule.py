"""The course of a run: scouts from the prior, tuning, then sampling, in rounds of short segments.

Every choice here depends only on the model and on earlier draws, never on a clock or on the
workers. That is why a seed fixes a run.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..units import Floats, Ints
from .chain import Segment
from .diagnostics import estimate

Stage = Literal["scouting", "tuning", "sampling"]

CHAINS = 4
SCOUTS = 10
SCOUT_SWEEPS = 30
TUNING_SWEEPS = 40
"""In the first phase of tuning. Each further one is twice as long."""
MAX_TUNING_PHASES = 3
TUNED_RHAT = 1.3
FIRST_REVIEW = 150
"""Sampling is reviewed after this many sweeps and at each doubling. If it is stuck, its draws
become warm-up and a new phase begins, which is given twice as long before its first review."""
STUCK_EFFICIENCY = 0.04
WARM_UP_SWEEPS = SCOUTS * SCOUT_SWEEPS + CHAINS * TUNING_SWEEPS


@dataclass(frozen=True)
class RoundPlan:
    """Proposals are frozen within a phase, and learnt from earlier ones."""

    stage: Stage
    phase: int
    sweeps: int


@dataclass(frozen=True, eq=False)
class Round:
    """One segment of every chain. Arrays have the chain on axis 0 and the draw on axis 1."""

    stage: Stage
    phase: int
    draws: Floats
    ln_l: Floats
    coefficients: np.ndarray
    kept_rows: Ints

    @classmethod
    def of(cls, plan: RoundPlan, segments: Sequence[Segment]) -> Round:
        return cls(
            plan.stage,
            plan.phase,
            np.array([segment.draws for segment in segments]),
            np.array([segment.ln_l for segment in segments]),
            np.array([segment.coefficients for segment in segments]),
            segments[0].kept_rows,
        )

    @property
    def plan(self) -> RoundPlan:
        return RoundPlan(self.stage, self.phase, self.draws.shape[1])


def joined(rounds: Sequence[Round], phase: int | None = None) -> tuple[Floats, Floats]:
    """The draws and ln L of one phase, by default the latest."""
    in_phase = [
        each for each in rounds if each.phase == (rounds[-1].phase if phase is None else phase)
    ]
    return (
        np.concatenate([each.draws for each in in_phase], axis=1),
        np.concatenate([each.ln_l for each in in_phase], axis=1),
    )


def continuation(planned: Sequence[RoundPlan], segment_sweeps: int) -> RoundPlan | None:
    """The next round of the same phase, or None where that depends on the draws."""
    if not planned:
        return None
    stage, phase = planned[-1].stage, planned[-1].phase
    if stage == "sampling":
        swept = sum(plan.sweeps for plan in planned if plan.phase == phase)
        first_review = FIRST_REVIEW * 2 ** (len({s.phase for s in planned if s.stage == stage}) - 1)
        before, after = (
            (n // first_review).bit_length() for n in (swept - planned[-1].sweeps, swept)
        )
        return RoundPlan(stage, phase, segment_sweeps) if before == after else None
    length = SCOUT_SWEEPS if stage == "scouting" else TUNING_SWEEPS * 2 ** (phase - 1)
    left = length - sum(plan.sweeps for plan in planned if plan.phase == phase)
    return RoundPlan(stage, phase, min(left, math.ceil(segment_sweeps / 2))) if left > 0 else None


def next_plan(rounds: Sequence[Round], segment_sweeps: int) -> RoundPlan:
    if plan := continuation([each.plan for each in rounds], segment_sweeps):
        return plan
    # Phases open with a short round, so that their draws appear soon.
    sweeps = math.ceil(segment_sweeps / 5)
    if not rounds:
        return RoundPlan("scouting", 0, sweeps)
    phase = rounds[-1].phase + 1
    if rounds[-1].stage == "sampling":
        return RoundPlan(
            "sampling", phase if _is_stuck(joined(rounds)[0]) else phase - 1, segment_sweeps
        )
    is_tuned = phase > MAX_TUNING_PHASES or (phase > 1 and _chains_agree(joined(rounds)[0]))
    return RoundPlan("sampling" if is_tuned else "tuning", phase, sweeps)


def _chains_agree(draws: Floats) -> bool:
    return all(each.rhat < TUNED_RHAT for each in estimate(draws[:, draws.shape[1] // 4 :]))


def _is_stuck(draws: Floats) -> bool:
    """Then the chains have met modes that the proposals do not know."""
    slowest = min((each.ess for each in estimate(draws)), default=math.inf)
    return slowest < STUCK_EFFICIENCY * draws.shape[0] * draws.shape[1]


def sampled(rounds: Sequence[Round]) -> list[Round]:
    """The rounds that count as posterior draws: those of the last phase, if it is sampling."""
    return [each for each in rounds if each.stage == "sampling" and each.phase == rounds[-1].phase]


def spent_sweeps(rounds: Sequence[Round]) -> int:
    """What counts against a chain's budget: all sampling, even that which became warm-up."""
    return sum(each.plan.sweeps for each in rounds if each.stage == "sampling")


def training_draws(rounds: Sequence[Round], phase: int) -> Floats | None:
    """What a phase's proposals are learnt from, in order.

    Scouts stay in for the modes that they saw, apart from draws far too poor to matter.
    """
    if not phase:
        return None
    chains = [
        (draws[rows], ln_l[rows])
        for earlier in range(phase)
        for draws, ln_l in zip(*joined(rounds, earlier), strict=True)
        for rows in [slice(0 if earlier else SCOUT_SWEEPS // 4, None, 1 + len(ln_l) // 400)]
    ]
    draws, ln_l = map(np.concatenate, zip(*chains, strict=True))
    return draws[ln_l >= min(np.quantile(ln_l, 0.9) - 2 * _hopeless(draws), np.median(ln_l))]


def _hopeless(draws: Floats) -> float:
    """How far a chain's mean ln L may lie below the best chain's."""
    return 10 + 2 * math.sqrt(draws.shape[-1])


def starting_draws(rounds: Sequence[Round], plan: RoundPlan) -> list[Floats | None]:
    """Where each chain of the next round begins; None stands for a draw from the prior."""
    if not rounds:
        return [None] * SCOUTS
    last = rounds[-1].draws[:, -1]
    if plan.stage == "tuning" and rounds[-1].stage == "scouting":
        # Only hopeless scouts are passed over: chains that start apart let R-hat see every mode.
        height = joined(rounds)[1][:, -SCOUT_SWEEPS // 3 :].mean(axis=1)
        ranked = np.argsort(-height, kind="stable")
        viable = ranked[height[ranked] > height.max() - _hopeless(last)]
        return list(last[viable[np.linspace(0, len(viable) - 1, CHAINS).round().astype(int)]])
    return list(last)
