"""What the run store records about a run besides its draws."""

import secrets
from dataclasses import dataclass, field
from typing import Any, Literal

from ..errors import InputError
from ..evidence.bridge import Evidence
from ..sampling.diagnostics import Estimate
from ..sampling.schedule import Stage

State = Literal[
    "running", "converged", "unconverged", "cancelled", "interrupted", "failed", "damaged"
]

DEFAULT_ESS = 400
SWEEPS_PER_ESS = 10
"""The default budget of each chain, per effective sample asked for."""


MAX_EVIDENCE_ERROR = 0.2
"""A run has not converged until ln Z is this precise."""


def chosen_seed(seed: int | None) -> int:
    if seed is not None and not (isinstance(seed, int) and 0 <= seed <= 2**53):
        raise InputError(f"seed = {seed!r}: give a whole number from 0 to {2**53:,}.")
    return secrets.randbelow(10**6) if seed is None else seed


@dataclass(frozen=True)
class Settings:
    """`max_sweeps` is each chain's budget after warm-up."""

    seed: int
    ess: int
    max_sweeps: int
    segment_sweeps: int

    @classmethod
    def of(cls, seed: int | None, ess: int, max_sweeps: int | None, segment: int) -> Settings:
        budget = max(SWEEPS_PER_ESS * ess, 2000) if max_sweeps is None else max_sweeps
        return cls(chosen_seed(seed), ess, budget, segment)

    def __post_init__(self) -> None:
        limits = {"ess": (20, 1_000_000), "max_sweeps": (4, 100_000_000)}
        for name, (low, high) in limits.items():
            value = getattr(self, name)
            if not isinstance(value, int) or not low <= value <= high:
                raise InputError(f"{name} = {value!r}: give a whole number from {low} to {high:,}.")


@dataclass(frozen=True)
class Status:
    """Where a run stands. `estimates` and `evidence` never come from warm-up draws."""

    state: State = "running"
    stage: Stage = "scouting"
    rounds: int = 0
    sweeps: int = 0
    progress: float = 0.0
    remaining_seconds: float | None = None
    wall_seconds: float = 0.0
    cpu_seconds: float = 0.0
    evidence_seconds: float = 0.0
    message: str = ""
    evidence: Evidence | None = None
    estimates: dict[str, Estimate] = field(default_factory=dict)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Status:
        estimates = {name: Estimate(**values) for name, values in stored["estimates"].items()}
        evidence = stored["evidence"] and Evidence(**stored["evidence"])
        return cls(**{**stored, "estimates": estimates, "evidence": evidence})

    @property
    def converged(self) -> bool:
        return self.state == "converged"

    @property
    def min_ess(self) -> float | None:
        return min((estimate.ess for estimate in self.estimates.values()), default=None)

    @property
    def max_rhat(self) -> float | None:
        return max((estimate.rhat for estimate in self.estimates.values()), default=None)
