"""Carries one run from its last committed round to its end."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from distributed import Client, Future

from ..inference.diagnostics import estimate, progress, rhat_limit
from ..inference.forecast import forecast_sweeps
from ..inference.schedule import (
    CHAINS,
    WARM_UP_SWEEPS,
    Round,
    Step,
    continuation,
    joined,
    next_step,
    starting_draws,
    training_draws,
)
from . import tasks
from .records import Status
from .store import Run


class Stopped(Exception):
    """The run was cancelled, or its process is closing."""


class Driver:
    """Keeps two rounds in flight, so that workers never wait for the disk or for diagnostics.

    Rounds are committed and judged in order, so the result does not depend on their timing.
    """

    def __init__(self, run: Run, client: Client, should_stop: Callable[[], bool]) -> None:
        self.run, self.client, self.should_stop = run, client, should_stop
        self.settings, self.status = run.settings, run.status()
        self._began, self._earlier_seconds = time.monotonic(), self.status.wall_seconds
        self._swept = 0
        self._planned = [each.step for each in run.rounds()]
        self._learnt: dict[int, Future] = {}
        self._problem = client.submit(tasks.hold, tasks.Problem.of(run), pure=False)

    def drive(self) -> Status:
        self._assess()
        following, length = None, self.settings.segment_sweeps
        while self.status.state == "running":
            step, current = following or self._submit(next_step(self.run.rounds(), length), None)
            ahead = continuation(self._planned, length)
            following = self._submit(ahead, current) if ahead else None
            segments, seconds = zip(*self._gather(current), strict=True)
            if not (rounds := self.run.rounds()) or rounds[-1].phase != step.phase:
                seconds += (self._learnt[step.phase].result()[1],)
            self.run.commit(Round.of(step, segments))
            self._swept += sum(len(segment.draws) for segment in segments)
            self.status = replace(self.status, cpu_seconds=self.status.cpu_seconds + sum(seconds))
            self._assess()
        return self.status

    def _submit(self, step: Step, previous: list[Future] | None) -> tuple[Step, list[Future]]:
        # Without the timeout Dask serves tasks in order, and so finishes one round before the next.
        submit = partial(self.client.submit, pure=False, fifo_timeout="0ms")
        if step.phase not in self._learnt:
            draws = training_draws(self.run.rounds(), step.phase)
            self._learnt[step.phase] = submit(
                tasks.learn, self._problem, draws, step.stage == "tuning"
            )
        starts = previous or starting_draws(self.run.rounds(), step)
        stream = (self.settings.seed, len(self._planned))
        self._planned.append(step)
        shared = (self._problem, self._learnt[step.phase])
        return step, [
            submit(tasks.extend, *shared, start, (*stream, chain), step.sweeps)
            for chain, start in enumerate(starts)
        ]

    def _gather(self, futures: list[Future]) -> list:
        while not self.should_stop():
            if all(future.done() for future in futures):
                return self.client.gather(futures)
            time.sleep(0.02)
        raise Stopped

    def _assess(self) -> None:
        rounds = self.run.rounds()
        sampled = [each.draws.shape[1] for each in rounds if each.stage == "sampling"]
        status = replace(self.status, rounds=len(rounds), sweeps=sum(sampled))
        done = sum(each.ln_l.size for each in rounds)
        warm_up = max(done - CHAINS * status.sweeps, WARM_UP_SWEEPS)
        needed = warm_up + forecast_sweeps(self.run.bound, self.settings.ess)
        is_spent = status.sweeps >= self.settings.max_sweeps
        if status.sweeps >= 4 and (is_spent or _is_due(len(sampled))):
            estimates = estimate(joined(rounds)[0])
            names = self.run.record["parameters"]
            status = replace(status, estimates=dict(zip(names, estimates, strict=True)))
            if progress(estimates, status.sweeps, self.settings.ess) == 1:
                status = replace(status, state="converged")
            elif is_spent:
                status = replace(status, state="unconverged", message=self._shortfall(status))
        if status.estimates:
            share = progress(list(status.estimates.values()), status.sweeps, self.settings.ess)
            # Early diagnostics are noisy, so the forecast gives way to them gradually.
            trust = min(1.0, status.sweeps / 200)
            measured = CHAINS * min(status.sweeps / max(share, 1e-3), self.settings.max_sweeps)
            needed = max(done + 1, (1 - trust) * needed + trust * (warm_up + measured))
        elapsed, is_running = time.monotonic() - self._began, status.state == "running"
        remaining = (needed - done) * elapsed / self._swept if self._swept and is_running else None
        self.status = replace(
            status,
            stage=rounds[-1].stage if rounds else "scouting",
            progress=min(done / needed, 0.99) if is_running else 1.0,
            remaining_seconds=None if remaining is None else max(remaining, 0.0),
            wall_seconds=self._earlier_seconds + elapsed,
        )
        self.run.report(self.status)

    def _shortfall(self, status: Status) -> str:
        ess, text = self.settings.ess, f"Not converged within the budget of {status.sweeps} sweeps"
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
