"""Phrases and number formats that the command line and the dashboard share."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ptanoise_core.errors import InputError

if TYPE_CHECKING:
    from ptanoise_core.store.model_selection import Decision
    from ptanoise_core.store.records import Status
    from ptanoise_core.store.sampled import Sampled
    from ptanoise_core.workflows.enterprise_check import Check

_STAGES = {"scouting": "warm-up, scouting for modes", "tuning": "warm-up, tuning"}


def minus(text: str) -> str:
    """For numbers."""
    return text.replace("-", "−")


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def describe_progress(status: Status) -> str:
    parts = [str(status.state).replace("unconverged", "not converged")]
    if status.state == "running":
        parts = [_STAGES.get(status.stage, "sampling") if status.rounds else "waiting to start"]
    elif status.converged:
        parts = [f"converged in {duration(status.wall_seconds)}"]
    if status.estimates:
        parts.append(f"ESS {status.min_ess:.0f}, R-hat {status.max_rhat:.3f}")
    if status.converged and status.evidence:
        parts.append(f"ln Z = {status.evidence.value:.2f} ± {status.evidence.error:.2f}")
    if status.state == "running" and status.remaining_seconds is not None:
        parts.append(f"about {duration(max(status.remaining_seconds, 1))} left")
    return ", ".join(parts)


JEFFREYS = (
    (0.5, "barely"),
    (1.0, "substantial"),
    (1.5, "strong"),
    (2.0, "very strong"),
    (math.inf, "decisive"),
)
"""Jeffreys's scale: each grade with the log10 B up to which it reaches."""


def jeffreys(ln_factor: float) -> str:
    return next(grade for reach, grade in JEFFREYS if abs(ln_factor) / math.log(10) < reach)


def describe_decision(decision: Decision) -> str:
    scores = (
        option.label
        + (
            f" {option.log10_b:+.2f} ± {option.error:.2f}"
            if option.error or option.log10_b
            else " 0"
        )
        for option in decision.options
    )
    numbers = f"log10 B: {'; '.join(scores)}. " if decision.options else ""
    return numbers + decision.note


def describe_check(check: Check) -> str:
    verdict = "agrees" if check.agrees else "DISAGREES"
    return (
        f"enterprise {verdict}: over {check.draws} posterior draws, ln L differences deviate by at "
        f"most {check.largest_difference:.1e}."
    )


def decimals(q16: float, q84: float) -> int:
    """Enough to show two digits of the uncertainty."""
    return max(0, min(8, 1 - math.floor(math.log10(max((q84 - q16) / 2, 1e-8)))))


def format_interval(median: float, q16: float, q84: float, **_: float) -> str:
    digits = decimals(q16, q84)
    return minus(f"{median:.{digits}f} ({q84 - median:+.{digits}f}, {q16 - median:+.{digits}f})")


def list_entry(run: Sampled) -> dict[str, Any]:
    status = run.status()
    try:
        record = run.record
    except InputError:
        record = {}
    return {
        "run": run.id,
        "state": status.state,
        "pulsar": record.get("pulsar", "array" if record else ""),
        "model": record.get("title", ""),
        "name": run.name,
        "created": record.get("created", ""),
        "progress": status.progress,
        "detail": status.message or describe_progress(status),
    }


def describe_match(match: Mapping[str, Any]) -> list[str]:
    """What became of a noise dictionary, from the fields of a `Match`."""
    return [
        f"Fixed from the noise dictionary: {', '.join(match['used'])}",
        f"Not used: {', '.join(match['unused']) or 'nothing'}",
        *match["notes"],
    ]


def printable(text: str) -> str:
    """Without the control characters through which a file could command a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else "?" for c in text)
