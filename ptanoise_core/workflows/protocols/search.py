"""Settles a selection protocol's questions with runs, and writes down each decision.

A stopped selection resumes by starting over: every run that it had finished is found in the store.
"""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...errors import InputError
from ...evidence.bridge import Evidence
from ...evidence.odds import BayesFactor
from ...jobs.coordinator import Coordinator
from ...model.bound import BoundModel
from ...model.model import Model
from ...store.job import Stopped
from ...store.model_selection import Decision, ModelSelection, Option, SelectionStatus
from ...store.records import DEFAULT_ESS
from ...store.run import Run
from ...store.store import RunStore

SEARCH_ESS, QUICK_ESS = 200, 100
STRADDLE_SIGMAS = 2.0


class NotConvergedError(Exception):
    """A run that a decision needs would not converge."""


def simplest_adequate(evidences: Sequence[Evidence], ln_threshold: float) -> tuple[int, list[int]]:
    """The first model that the best does not clearly beat by the threshold.

    Also gives the two models in question if the error straddles the threshold, and else none.
    """
    best = max(range(len(evidences)), key=lambda number: evidences[number].value)
    for number, evidence in enumerate(evidences[:best]):
        lead = BayesFactor.between(evidences[best], evidence)
        margin, doubt = lead.value - ln_threshold, STRADDLE_SIGMAS * lead.error
        if margin <= doubt:
            return number, [number, best] * (margin > -doubt)
    return best, []


class ModelSearch:
    def __init__(
        self, selection: ModelSelection, store: RunStore, coordinator: Coordinator
    ) -> None:
        self.selection, self.store, self.coordinator = selection, store, coordinator
        self.pulsar, self.is_quick = selection.pulsar, selection.record["quick"]
        self._ess = QUICK_ESS if self.is_quick else SEARCH_ESS
        self._white: dict[str, float] = {}
        self._status = SelectionStatus()

    def note(self, question: str, outcome: str, note: str = "") -> None:
        self._record(Decision(question, outcome, note=note))

    def fit(self, question: str, model: Model) -> Run:
        return self._converged(question, [model], self._ess)[0]

    def fix_white_noise(self, flexible: Model) -> None:
        """In the quick setting, the search goes on with the white noise of this one fit."""
        if self.is_quick:
            run = self.fit("White noise", flexible)
            self._white = run.white_medians()
            self.note(
                "White noise", "fixed during the search", f"From run {run.id}: {flexible.title}."
            )

    def factors(self, question: str, base: Model, others: Sequence[Model]) -> list[BayesFactor]:
        """Each of `others` against `base`."""
        first, *rest = map(_evidence, self._converged(question, [base, *others], self._ess))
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
        runs, note = self._converged(question, models, self._ess), ""

        def evidences() -> list[Evidence]:
            found = map(_evidence, runs)
            return [Evidence(z.value - ln_penalty * (n > 0), z.error) for n, z in enumerate(found)]

        chosen, unclear = simplest_adequate(evidences(), math.log(threshold))
        if unclear:
            self._converged(question, [models[number] for number in unclear], 4 * self._ess)
            chosen, unclear = simplest_adequate(evidences(), math.log(threshold))
            note = " The error straddled that, so it sampled longer"
            note += "; it still does, so the simpler model is kept." if unclear else "."
        final = evidences()
        factors = [BayesFactor.between(evidence, final[chosen]) for evidence in final]
        factors[chosen] = BayesFactor(0.0)
        listed = [
            Option(label, run.id, factor.value / math.log(10), factor.error / math.log(10))
            for label, run, factor in zip(labels, runs, factors, strict=True)
        ]
        rule = (
            f"A more complex option needs B > {threshold:g}."
            if threshold > 1
            else "The most probable wins."
        )
        rule += f" log10 B is lowered by {ln_penalty / math.log(10):.2f} for the scan." * (
            ln_penalty > 0
        )
        self._record(Decision(question, labels[chosen], listed, rule + note))
        return models[chosen]

    def finish(self, model: Model) -> None:
        """The chosen model is sampled in full, with its white noise free."""
        self._white = {}
        (run,) = self._converged("Final run", [model], DEFAULT_ESS)
        self.selection.keep_model(model)
        self.selection.report(replace(self._status, state="converged", final_run=run.id))

    def _record(self, decision: Decision) -> None:
        self._status = replace(self._status, decisions=[*self._status.decisions, decision])
        self.selection.report(self._status)

    def _converged(self, question: str, models: Sequence[Model], ess: int) -> list[Run]:
        bounds = [BoundModel(self.pulsar, model.fixing(self._white)) for model in models]
        # A second pass doubles the budget of any run that has spent it.
        for _ in range(2):
            runs = self.coordinator.ensure(self.store, bounds, ess, self.selection.record["seed"])
            self.selection.report(
                replace(self._status, question=question, pending=[r.id for r in runs])
            )
            self._wait(runs)
            stopped = [(run, status) for run in runs if not (status := run.status()).converged]
            if not stopped:
                return runs
            for run, status in stopped:
                if status.state != "unconverged":
                    raise InputError(
                        f"It needs run {run.id}, which is {status.state}. {status.message}"
                    )
        raise NotConvergedError(
            f"Run {stopped[0][0].id}: {stopped[0][1].message} Resume to extend it."
        )

    def _wait(self, runs: Sequence[Run]) -> None:
        while not self.coordinator.should_stop(self.selection):
            # A reused run may be another process's, so the store has the last word.
            if all(self.coordinator.wait(r, 0) and r.status().state != "running" for r in runs):
                return
            time.sleep(0.1)
        if self.selection.is_cancelled:
            for run in runs:
                if not self.coordinator.wait(run, 0):
                    run.cancel()
            for run in runs:
                self.coordinator.wait(run)
        raise Stopped


def _evidence(run: Run) -> Evidence:
    evidence = run.status().evidence
    if evidence is None:
        raise InputError(f"Run {run.id} has no evidence.")
    return evidence
