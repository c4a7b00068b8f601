"""Runs ranked by their evidence, and averages over them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..analysis.comparison import (
    Footing,
    averaged_draws,
    inclusion_probabilities,
    model_probabilities,
)
from ..errors import InputError
from ..inference.odds import BayesFactor
from ..units import Floats
from .records import Status
from .run import Run

RED_NOISE = ("red_noise_log10_A", "red_noise_gamma")


@dataclass(frozen=True, eq=False)
class Entry:
    """`factor` is against the leader. It is provisional, and there is no `probability`, until the
    run has converged."""

    run: Run
    status: Status
    factor: BayesFactor | None
    probability: float | None


@dataclass(frozen=True, eq=False)
class League:
    """One run to a model, best first, and the runs that cannot join with the reason for each."""

    entries: list[Entry]
    excluded: list[tuple[Run, str]]

    @classmethod
    def of(cls, runs: Sequence[Run], footing: Footing) -> "League":
        excluded, by_model = [], {}
        # Of several runs of one model the most precise counts, or it would be averaged in twice.
        for run, status in sorted(((run, run.status()) for run in runs), key=_precision):
            if reason := footing.obstacle(run.footing):
                excluded.append((run, reason))
            else:
                by_model[run.record["identity"]] = (run, status)
        ranked = sorted(
            by_model.values(),
            key=lambda pair: -(pair[1].evidence.value if pair[1].evidence else -np.inf),
        )
        settled = {run: s.evidence for run, s in ranked if s.converged and s.evidence}
        shares = model_probabilities(list(settled.values())).tolist() if settled else []
        probability = dict(zip(settled, shares, strict=True))
        leader = next(iter(settled.values()), ranked[0][1].evidence if ranked else None)
        entries = []
        for run, status in ranked:
            factor = None
            if status.evidence and leader:
                is_leader = status.evidence is leader
                factor = (
                    BayesFactor(0.0) if is_leader else BayesFactor.between(status.evidence, leader)
                )
            entries.append(Entry(run, status, factor, probability.get(run)))
        return cls(entries, excluded)

    @classmethod
    def of_exactly(cls, runs: Sequence[Run]) -> "League":
        """Refuses runs that cannot be ranked together."""
        if not runs:
            raise InputError("There are no runs to compare.")
        league = cls.of(runs, runs[0].footing)
        if league.excluded:
            other, reason = league.excluded[0]
            raise InputError(f"Run {other.id} cannot be ranked with run {runs[0].id}. {reason}")
        return league

    @property
    def settled(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.probability is not None]

    def inclusion(self) -> dict[str, tuple[float, float]]:
        """Each component's probability, and its share of the models, over the converged runs."""
        probabilities = np.array([entry.probability for entry in self.settled])
        return inclusion_probabilities([entry.run.model for entry in self.settled], probabilities)

    def averaged_red_noise(self) -> Floats | None:
        """Draws of (log10 A, γ), averaged over the converged models that have a free power law."""
        draws, weights = [], []
        for entry in self.settled:
            names = [f"{entry.run.record['pulsar']}_{name}" for name in RED_NOISE]
            is_plain = any(
                gp.name == "red_noise" and gp.kind == "powerlaw" for gp in entry.run.model.gps
            )
            if is_plain and set(names) <= set(entry.status.estimates) and entry.status.evidence:
                chains = entry.run.chains()
                draws.append(np.column_stack([chains[name].ravel() for name in names]))
                weights.append(entry.status.evidence)
        return averaged_draws(draws, model_probabilities(weights)) if draws else None


def _precision(pair: tuple[Run, Status]) -> tuple[bool, float]:
    status = pair[1]
    return status.converged, -status.evidence.error if status.evidence else -np.inf
