"""Runs the models that a selection protocol asks about, and stores each decision.

A stopped selection resumes by starting over: every run that it had finished is found in the store.
"""

import time
from collections.abc import Sequence
from dataclasses import replace

from ...analysis.event_search import search_events
from ...errors import InputError
from ...jobs.coordinator import Coordinator
from ...model.bound import BoundModel
from ...model.model import Model
from ...model.waveforms import Annual, Cusp, Dip
from ...store.job import Stopped
from ...store.model_selection import Decision, ModelSelection, SelectionStatus
from ...store.records import DEFAULT_ESS
from ...store.run import Run
from ...store.store import RunStore
from .decisions import Decider, EventScan

PAPERS_EVENTS = (Dip, Cusp, Annual)
"""The kinds that the two papers' models are made of."""


class NotConvergedError(Exception):
    """A run that a decision needs would not converge."""


class ModelSearch(Decider[Run]):
    def __init__(
        self, selection: ModelSelection, store: RunStore, coordinator: Coordinator
    ) -> None:
        super().__init__(selection.pulsar, selection.record["quick"])
        self.selection, self.store, self.coordinator = selection, store, coordinator
        self._status = SelectionStatus()

    def finish(self, model: Model) -> None:
        """The chosen model is sampled in full, with its white noise free."""
        (run,) = self.converged("Final run", [model], DEFAULT_ESS)
        self.selection.keep_model(model)
        self.selection.report(replace(self._status, state="converged", final_run=run.id))

    def record(self, decision: Decision) -> None:
        self._status = replace(self._status, decisions=[*self._status.decisions, decision])
        self.selection.report(self._status)

    def scan_for_events(self, fit: Run, count: int) -> EventScan:
        bound, values = fit.bound, fit.best_values()
        onsets = {
            event.name: float(values[bound.slot(f"{event.name}_{onset.key}")])
            for event in bound.model.events
            if (onset := event.waveform.onset)
        }
        # Bayes factors will choose between a dip and a cusp, so the templates need no refining.
        found = search_events(bound, values, count, kinds=PAPERS_EVENTS, refine=False)
        return EventScan(found, bound.model.events, onsets)

    def converged(self, question: str, models: Sequence[Model], ess: int) -> list[Run]:
        bounds = [BoundModel(self.pulsar, model) for model in models]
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
