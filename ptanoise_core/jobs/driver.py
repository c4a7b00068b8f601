"""Carries one run from its last committed round to its end."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from distributed import Future

from ..evidence.bridge import MIN_DRAWS, bridge_estimate
from ..sampling.diagnostics import estimate, progress, rhat_limit
from ..sampling.schedule import (
    CHAINS,
    WARM_UP_SWEEPS,
    Round,
    RoundPlan,
    continuation,
    next_plan,
    sampled,
    spent_sweeps,
    starting_draws,
    training_draws,
)
from ..store.records import MAX_EVIDENCE_ERROR, Status
from ..store.sampled import Sampled
from . import tasks
from .fairness import Workers

_BRIDGE_STREAM = 2**31


class Driver:
    """Keeps two rounds in flight, so that workers never wait for the disk or for diagnostics.

    Rounds are committed and judged in order, so the result does not depend on their timing.
    """

    def __init__(self, run: Sampled, workers: Workers, should_stop: Callable[[], bool]) -> None:
        self.run, self.settings, self.status = run, run.settings, run.status()
        self.status, self._submit = replace(self.status, message=""), workers.submit
        self._gather = partial(workers.gather, should_stop=should_stop)
        self._began, self._earlier_seconds = time.monotonic(), self.status.wall_seconds
        self._swept, self._share = 0, 0.0
        self._planned = [each.plan for each in run.rounds()]
        self._learnt: dict[int, Future] = {}
        self._problem = self._submit(tasks.hold, run.problem())

    def drive(self, on_commit: Callable[[], object]) -> Status:
        self._assess()
        following, length = None, self.settings.segment_sweeps
        while self.status.state == "running":
            plan, current = following or self._start(next_plan(self.run.rounds(), length), None)
            ahead = None if self._may_end_with(plan) else continuation(self._planned, length)
            following = self._start(ahead, current) if ahead else None
            segments, seconds = zip(*self._gather(current), strict=True)
            if not (rounds := self.run.rounds()) or rounds[-1].phase != plan.phase:
                seconds += (self._gather([self._learnt[plan.phase]])[0][1],)
            self.run.commit(Round.of(plan, segments))
            on_commit()
            self._swept += sum(len(segment.draws) for segment in segments)
            self.status = replace(self.status, cpu_seconds=self.status.cpu_seconds + sum(seconds))
            self._assess()
        return self.status

    def _may_end_with(self, plan: RoundPlan) -> bool:
        """Then a round sent ahead would probably be wasted."""
        sweeps = self.status.sweeps
        return sweeps > 0 and self._share * (sweeps + plan.sweeps) / sweeps > 1

    def _start(
        self, plan: RoundPlan, previous: list[Future] | None
    ) -> tuple[RoundPlan, list[Future]]:
        if plan.phase not in self._learnt:
            draws = training_draws(self.run.rounds(), plan.phase)
            self._learnt[plan.phase] = self._submit(tasks.learn, self._problem, draws, plan)
        starts = previous or starting_draws(self.run.rounds(), plan)
        stream = (self.settings.seed, len(self._planned))
        self._planned.append(plan)
        shared = (self._problem, self._learnt[plan.phase])
        submit = partial(self._submit, spread=previous is None)
        return plan, [
            submit(tasks.extend, *shared, start, (*stream, chain), plan.sweeps)
            for chain, start in enumerate(starts)
        ]

    def _assess(self) -> None:
        rounds = self.run.rounds()
        counted = sampled(rounds)
        sweeps = sum(each.plan.sweeps for each in counted)
        if len(counted) == 1:
            self.status, self._share = replace(self.status, estimates={}, evidence=None), 0.0
        stage = rounds[-1].stage if rounds else "scouting"
        self.status = replace(self.status, rounds=len(rounds), sweeps=sweeps, stage=stage)
        done = sum(each.ln_l.size for each in rounds)
        is_spent = spent_sweeps(rounds) >= self.settings.max_sweeps
        if is_spent or (sweeps >= 4 and _is_due(len(counted))):
            self._judge(done, is_spent, is_milestone=len(counted) in (2, 5, 16, 48, 144))
        self._forecast(done)
        self.run.report(self.status)

    def _judge(self, done: int, is_spent: bool, is_milestone: bool) -> None:
        estimates, sweeps = estimate(self.run.draws()[0]), self.status.sweeps
        named = dict(zip(self.run.record["parameters"], estimates, strict=True))
        self.status = replace(self.status, estimates=named)
        self._share = progress(estimates, sweeps, self.settings.ess)
        is_final = self._share == 1 or is_spent
        if sweeps >= MIN_DRAWS and (is_final or (is_milestone and self._share < 0.6)):
            # A proposal costs a seventh of a sweep, so this many keep the evidence a minor cost.
            self._weigh(min(done, 6000) * 2 // (3 if is_final else 18))
        evidence = self.status.evidence
        if self._share == 1 and evidence and evidence.error <= MAX_EVIDENCE_ERROR:
            self.status = replace(self.status, state="converged")
        elif is_spent:
            self.status = replace(self.status, state="unconverged", message=self._shortfall())

    def _weigh(self, proposals: int) -> None:
        bridge = self._submit(tasks.build_bridge, self._problem, *self.run.draws())
        stream = (self.settings.seed, _BRIDGE_STREAM + self.status.rounds)
        batches = [
            self._submit(tasks.weigh, self._problem, bridge, (*stream, batch), proposals // CHAINS)
            for batch in range(CHAINS)
        ]
        (built, *weights), seconds = zip(*self._gather([bridge, *batches]), strict=True)
        self.status = replace(
            self.status,
            evidence=bridge_estimate(built.ln_weights, np.concatenate(weights)),
            evidence_seconds=self.status.evidence_seconds + sum(seconds),
            cpu_seconds=self.status.cpu_seconds + sum(seconds),
        )

    def _forecast(self, done: int) -> None:
        status = self.status
        warm_up = max(done - CHAINS * status.sweeps, WARM_UP_SWEEPS)
        needed = warm_up + self.run.forecast_sweeps()
        if self._share:
            # Early diagnostics are noisy, so the forecast gives way to them gradually.
            trust = min(1.0, status.sweeps / 200)
            measured = CHAINS * min(status.sweeps / self._share, self.settings.max_sweeps)
            needed = (1 - trust) * needed + trust * (warm_up + measured)
        needed, elapsed = max(needed, done + 1), time.monotonic() - self._began
        is_running = status.state == "running"
        self.status = replace(
            status,
            progress=min(done / needed, 0.99) if is_running else 1.0,
            remaining_seconds=(needed - done) * elapsed / self._swept
            if self._swept and is_running
            else None,
            wall_seconds=self._earlier_seconds + elapsed,
        )

    def _shortfall(self) -> str:
        status, ess = self.status, self.settings.ess
        text = f"Not converged within the budget of {self.settings.max_sweeps} sweeps"
        if self._share == 1 and status.evidence:
            error = status.evidence.error
            return f"{text}: the error of ln Z is {error:.2f}, above {MAX_EVIDENCE_ERROR}."
        if not status.estimates:
            return f"{text}."
        slowest = min(status.estimates, key=lambda name: status.estimates[name].ess)
        return (
            f"{text}: the lowest ESS is {status.min_ess:.0f} of {ess} ({slowest}) and the highest "
            f"R-hat {status.max_rhat:.3f} against a limit of {rhat_limit(ess):.3f}."
        )


def _is_due(sampled_rounds: int) -> bool:
    """Long runs are judged after every few percent of growth, to keep the cost linear."""
    return sampled_rounds % 2 ** max(0, sampled_rounds.bit_length() - 5) == 0
