"""Answers a protocol's questions from made-up evidences, with no sampling."""

from dataclasses import dataclass
from types import SimpleNamespace

from ptanoise_core.analysis.event_search import Candidate
from ptanoise_core.evidence.bridge import Evidence
from ptanoise_core.model.modelfile import model_to_dict
from ptanoise_core.store.records import Status
from ptanoise_core.workflows.protocols.decisions import Decider, EventScan

WHITE_MEDIANS = {"J0000+0000_be_efac": 1.25}


def parts(model):
    """The tables of its processes and events, by name."""
    tables = model_to_dict(model)
    return {table["name"]: table for table in [*tables.get("gp", []), *tables.get("event", [])]}


def kinds(model):
    return {name: table["kind"] for name, table in parts(model).items()}


def dip_at(mjd, false_alarm=0.001, index=2.0, height_us=-1.0, half_window=100):
    window = (mjd - half_window, mjd + half_window)
    return Candidate("dip", index, height_us, 6, false_alarm, False, mjd, 100, window)


@dataclass
class FakeFit:
    id: str
    model: object
    fitted: Status

    def status(self):
        return self.fitted

    def white_medians(self):
        return WHITE_MEDIANS


class FakeSearch(Decider):
    """`ln_z` maps a model to its evidence, whose `error` at an ESS of 200 falls as 1/√ESS.

    A scan finds the `candidates`, less one from the front for each event that the model has.
    `asked` lists the (question, models, ESS) of every request for fits.
    """

    def __init__(self, pulsar, ln_z, quick=False, error=0.0, candidates=(), medians=None):
        super().__init__(pulsar, quick)
        self.ln_z, self.error, self.candidates = ln_z, error, list(candidates)
        self.medians = {f"{pulsar.name}_free_chrom_idx": 2.0} | (medians or {})
        self.asked, self.decisions = [], []

    @classmethod
    def with_factors(cls, pulsar, features, ln_b, **settings):
        """`ln_b` has what each of a model's `features` adds to ln Z, or each tuple of them."""
        needs = {key: {key} if isinstance(key, str) else set(key) for key in ln_b}

        def ln_z(model):
            found = features(model)
            return sum(value for key, value in ln_b.items() if needs[key] <= found)

        return cls(pulsar, ln_z, **settings)

    def converged(self, question, models, ess):
        self.asked.append((question, list(models), ess))
        estimates = {
            name: SimpleNamespace(median=median, q16=median - 0.5, q84=median + 0.5)
            for name, median in self.medians.items()
        }
        error = self.error * (200 / ess) ** 0.5
        return [
            FakeFit(
                f"run-{len(self.asked)}-{number}",
                model,
                Status(
                    "converged", evidence=Evidence(self.ln_z(model), error), estimates=estimates
                ),
            )
            for number, model in enumerate(models)
        ]

    def scan_for_events(self, fit, count):
        windows = {name: table["t0"] for name, table in parts(fit.model).items() if "t0" in table}
        onsets = {
            name: next(each.mjd for each in self.candidates if low < each.mjd < high)
            for name, (low, high) in windows.items()
        }
        events = fit.model.events
        return EventScan(self.candidates[len(events) :][:count], events, onsets)

    def record(self, decision):
        self.decisions.append(decision)

    @property
    def outcomes(self):
        return [(decision.question, decision.outcome) for decision in self.decisions]

    def answers(self, question):
        return [outcome for asked, outcome in self.outcomes if asked == question]

    def labels(self, question):
        """The options at each time that it was asked."""
        asked = [decision for decision in self.decisions if decision.question == question]
        return [[option.label for option in decision.options] for decision in asked]
