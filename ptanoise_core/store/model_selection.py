"""One stored automatic selection: its decisions so far, and the model that it ends in."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..errors import InputError
from ..files import write_atomically, write_json
from ..model.model import Model
from ..model.modelfile import model_to_toml, read_model
from .job import OfPulsar


@dataclass(frozen=True)
class Option:
    """One answer to a question: its run, and log10 B against the chosen one."""

    label: str
    run: str
    log10_b: float
    error: float


@dataclass(frozen=True)
class Decision:
    question: str
    outcome: str
    options: list[Option] = field(default_factory=list)
    note: str = ""


@dataclass(frozen=True)
class SelectionStatus:
    """`state` is as for a run, with "converged" for a selection that has finished.

    `pending` names the runs that the present question waits for.
    """

    state: str = "running"
    message: str = ""
    decisions: list[Decision] = field(default_factory=list)
    question: str = ""
    pending: list[str] = field(default_factory=list)
    final_run: str | None = None


class ModelSelection(OfPulsar):
    noun = "selection"
    record_keys = ("pulsar", "data", "protocol", "quick", "seed")

    def status(self) -> SelectionStatus:
        try:
            stored = self._stored_status()
            with self._reading("status.json"):
                decisions = [
                    Decision(**each | {"options": [Option(**option) for option in each["options"]]})
                    for each in stored["decisions"]
                ]
                return replace(SelectionStatus(**stored), decisions=decisions)
        except InputError as error:
            return SelectionStatus(state="damaged", message=str(error))

    @property
    def model(self) -> Model:
        if self.status().state != "converged":
            raise InputError(f"The selection {self.id} has not finished.")
        return read_model(self.folder / "model.toml")

    def summary(self) -> dict[str, Any]:
        status = self.status()
        is_done = status.state == "converged"
        return {
            "selection": self.id,
            "state": status.state,
            "converged": is_done,
            "message": status.message,
            **{key: self.record[key] for key in ("pulsar", "protocol", "quick", "seed")},
            "decisions": [asdict(decision) for decision in status.decisions],
            "model": self.model.title if is_done else None,
            "model_file": str(self.folder / "model.toml") if is_done else None,
            "run": status.final_run,
        }

    def report(self, status: SelectionStatus) -> None:
        write_json(self.folder / "status.json", asdict(status))

    def keep_model(self, model: Model) -> None:
        write_atomically(self.folder / "model.toml", model_to_toml(model).encode())

    def conclude(self, state: str, message: str = "") -> None:
        self.report(replace(self.status(), state=state, message=message, question="", pending=[]))
