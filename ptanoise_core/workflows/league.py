"""Runs ranked by their evidence, and averages over them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..evidence.bridge import Evidence
from ..evidence.comparison import (
    EvidenceConditions,
    averaged_draws,
    inclusion_probabilities,
    model_probabilities,
)
from ..evidence.occam import occam_notes
from ..evidence.odds import BayesFactor
from ..model.priors import Prior
from ..store.records import Status
from ..store.run import Run
from ..units import Floats
from .naming import distinct_names


@dataclass(frozen=True, eq=False)
class Entry:
    """`factor` is against the leader. It is provisional, and there is no `probability`, until the
    run has converged. Both follow from `evidence`, which has paid the run's `ln_charge`."""

    run: Run
    status: Status
    evidence: Evidence | None
    factor: BayesFactor | None
    probability: float | None


@dataclass(frozen=True, eq=False)
class League:
    """One run to a model, best first, and the runs that cannot join with the reason for each."""

    entries: list[Entry]
    excluded: list[tuple[Run, str]]

    @classmethod
    def of(cls, runs: Sequence[Run], conditions: EvidenceConditions) -> League:
        excluded, by_model = [], {}
        # Of several runs of one model the most precise counts, or it would be averaged in twice.
        for run, status in sorted(((run, run.status()) for run in runs), key=_precision):
            reason = (
                status.message if status.state == "damaged" else conditions.obstacle(run.conditions)
            )
            if reason:
                excluded.append((run, reason))
            else:
                by_model[run.record["identity"]] = (run, status, run.charged(status.evidence))
        ranked = sorted(by_model.values(), key=lambda each: -each[2].value if each[2] else np.inf)
        settled = {
            run: evidence for run, status, evidence in ranked if status.converged and evidence
        }
        shares = model_probabilities(list(settled.values())).tolist() if settled else []
        probability = dict(zip(settled, shares, strict=True))
        leader = next(iter(settled.values()), ranked[0][2] if ranked else None)
        entries = []
        for run, status, evidence in ranked:
            factor = None
            if evidence and leader:
                factor = (
                    BayesFactor(0.0)
                    if evidence is leader
                    else BayesFactor.between(evidence, leader)
                )
            entries.append(Entry(run, status, evidence, factor, probability.get(run)))
        return cls(entries, excluded)

    @classmethod
    def of_exactly(cls, runs: Sequence[Run]) -> League:
        """Refuses runs that cannot be ranked together."""
        if not runs:
            raise InputError("There are no runs to compare.")
        for run in runs:
            run.check_whole()
        league = cls.of(runs, runs[0].conditions)
        if league.excluded:
            other, reason = league.excluded[0]
            raise InputError(f"Run {other.id} cannot be ranked with run {runs[0].id}. {reason}")
        return league

    @property
    def settled(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.probability is not None]

    def names(self) -> dict[str, str]:
        """Of its entries, by run id."""
        return distinct_names(entry.run for entry in self.entries)

    def notes(self) -> list[str]:
        runs = (entry.run for entry in self.entries)
        return list(dict.fromkeys(n for run in runs for n in occam_notes(run.model, run.pulsar)))

    def inclusion(self) -> dict[str, tuple[float, float]]:
        """Each component's probability, and its share of the models, over the converged runs."""
        probabilities = np.array([entry.probability for entry in self.settled])
        return inclusion_probabilities([entry.run.model for entry in self.settled], probabilities)

    def averaged_red_noise(self) -> Floats | None:
        """Draws of (log10 A, γ), averaged over the converged models that have a free power law."""
        draws, weights = [], []
        for run, evidence, names in self._red_power_laws():
            chains = run.chains()
            draws.append(np.column_stack([chains[name].ravel() for name in names]))
            weights.append(evidence)
        return averaged_draws(draws, model_probabilities(weights)) if draws else None

    def red_noise_priors(self) -> list[list[Prior]]:
        """Those of log10 A and γ, in each model of that average."""
        return [
            [{each.name: each.prior for each in run.bound.free_parameters}[name] for name in names]
            for run, _, names in self._red_power_laws()
        ]

    def _red_power_laws(self) -> Iterator[tuple[Run, Evidence, Sequence[str]]]:
        for entry in self.settled:
            names = entry.run.model.red_power_law(entry.run.record["pulsar"])
            if names and set(names) <= set(entry.status.estimates) and entry.evidence:
                yield entry.run, entry.evidence, names


def _precision(pair: tuple[Run, Status]) -> tuple[bool, float]:
    status = pair[1]
    return status.converged, -status.evidence.error if status.evidence else -np.inf
