"""How a selection protocol's questions are settled, given the evidence of each model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from ...analysis.event_search import Candidate
from ...data.pulsar import Pulsar
from ...errors import InputError
from ...evidence.bridge import Evidence
from ...evidence.odds import BayesFactor
from ...model.events import Event
from ...model.model import Model
from ...store.model_selection import Decision, Option
from ...store.records import Status

SEARCH_ESS, QUICK_ESS = 200, 100
STRADDLE_SIGMAS = 2.0


class ConvergedRun(Protocol):
    """What a decision reads from a converged run."""

    id: str

    def status(self) -> Status: ...

    def white_medians(self) -> dict[str, float]: ...


@dataclass(frozen=True)
class EventScan:
    """The `candidates` that a fit leaves, loudest first, beside the `events` that it has.

    `onsets` has each event's best t0 (MJD) by the event's name, for those that have one.
    """

    candidates: Sequence[Candidate]
    events: tuple[Event, ...]
    onsets: Mapping[str, float]


def simplest_adequate(evidences: Sequence[Evidence], ln_threshold: float) -> tuple[int, list[int]]:
    """The first model that the best does not clearly beat by the threshold.

    Also gives the two models in question if the error straddles the threshold, and else none.
    """
    best = max(range(len(evidences)), key=lambda number: evidences[number].value)
    for number, evidence in enumerate(evidences[:best]):
        lead = BayesFactor.between(evidences[best], evidence)
        margin, doubt = lead.value - ln_threshold, STRADDLE_SIGMAS * lead.error
        if margin <= doubt:
            return number, [number, best] if margin > -doubt else []
    return best, []


class Decider[F: ConvergedRun](ABC):
    """Answers a protocol's questions. A subclass supplies the fits and keeps the decisions."""

    def __init__(self, pulsar: Pulsar, is_quick: bool) -> None:
        self.pulsar, self.is_quick = pulsar, is_quick
        self._ess = QUICK_ESS if is_quick else SEARCH_ESS
        self._fixed_white: dict[str, float] = {}

    @abstractmethod
    def converged(self, question: str, models: Sequence[Model], ess: int) -> list[F]:
        """A fit of each model with at least this effective sample size."""

    @abstractmethod
    def scan_for_events(self, fit: F, count: int) -> EventScan:
        """With at most `count` candidates."""

    @abstractmethod
    def record(self, decision: Decision) -> None:
        """Keep a decision, after those before it."""

    def note(self, question: str, outcome: str, note: str = "") -> None:
        self.record(Decision(question, outcome, note=note))

    def fit(self, question: str, model: Model) -> F:
        return self._fits(question, [model], self._ess)[0]

    def fix_white_noise(self, flexible: Model) -> None:
        """In the quick setting, the search goes on with the white noise of this one fit."""
        if self.is_quick:
            fit = self.fit("White noise", flexible)
            self._fixed_white = fit.white_medians()
            self.note(
                "White noise", "fixed during the search", f"From run {fit.id}: {flexible.title}."
            )

    def factors(self, question: str, base: Model, others: Sequence[Model]) -> list[BayesFactor]:
        """Each of `others` against `base`."""
        first, *rest = _evidences(self._fits(question, [base, *others], self._ess))
        return [BayesFactor.between(evidence, first) for evidence in rest]

    def choose(
        self,
        question: str,
        options: Mapping[str, Model],
        threshold: float,
        ln_penalty: float = 0.0,
    ) -> Model:
        """The simplest option, and they come in that order, that none beats by B = `threshold`.

        `ln_penalty` is charged to all but the first, for priors that were chosen from the data.
        """
        labels, models = list(options), list(options.values())
        if len(models) == 1:
            return models[0]
        fits, note = self._fits(question, models, self._ess), _rule(threshold, ln_penalty)
        evidences = _evidences(fits, ln_penalty)
        chosen, unclear = simplest_adequate(evidences, math.log(threshold))
        if unclear:
            longer = self._fits(question, [models[number] for number in unclear], 4 * self._ess)
            for number, fit in zip(unclear, longer, strict=True):
                fits[number] = fit
            evidences = _evidences(fits, ln_penalty)
            chosen, unclear = simplest_adequate(evidences, math.log(threshold))
            note += " The error straddled that, so it sampled longer"
            note += "; it still does, so the simpler model is kept." if unclear else "."
        factors = [BayesFactor.between(evidence, evidences[chosen]) for evidence in evidences]
        factors[chosen] = BayesFactor(0.0)
        listed = [
            Option(label, fit.id, factor.value / math.log(10), factor.error / math.log(10))
            for label, fit, factor in zip(labels, fits, factors, strict=True)
        ]
        self.record(Decision(question, labels[chosen], listed, note))
        return models[chosen]

    def _fits(self, question: str, models: Sequence[Model], ess: int) -> list[F]:
        return self.converged(question, [model.fixing(self._fixed_white) for model in models], ess)


def _evidences(fits: Sequence[ConvergedRun], ln_penalty: float = 0.0) -> list[Evidence]:
    """All but the first pay `ln_penalty`."""
    evidences = []
    for number, fit in enumerate(fits):
        if (evidence := fit.status().evidence) is None:
            raise InputError(f"Run {fit.id} has no evidence.")
        charge = ln_penalty if number > 0 else 0.0
        evidences.append(Evidence(evidence.value - charge, evidence.error))
    return evidences


def _rule(threshold: float, ln_penalty: float) -> str:
    rule = "The most probable wins."
    if threshold > 1:
        rule = f"A more complex option needs B > {threshold:g}."
    if ln_penalty > 0:
        rule += f" log10 B is lowered by {ln_penalty / math.log(10):.2f} for the scan."
    return rule
