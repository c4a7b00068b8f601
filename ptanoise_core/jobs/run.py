"""One stored run. docs/runs.md describes its files."""

import io
import threading
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis.comparison import Footing
from ..errors import InputError, read_json
from ..inference.schedule import Round, joined
from ..model.bound import BoundModel
from ..model.modelfile import read_model
from ..model.spec import Model
from ..units import Floats
from .files import write_atomically, write_json
from .job import Job
from .records import Settings, Status


class Run(Job):
    noun = "run"
    record_keys = ("title", "parameters", "identity", "footing", "noise_dictionary", "versions")

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._rounds: list[Round] = []
        self._loading = threading.Lock()

    def __repr__(self) -> str:
        return f"<Run {self.id}: {self.status().state}>"

    @property
    def settings(self) -> Settings:
        with self._reading("settings.json"):
            return Settings(**read_json(self.folder / "settings.json"))

    @property
    def footing(self) -> Footing:
        return Footing(**self.record["footing"])

    @cached_property
    def model(self) -> Model:
        return read_model(self.folder / "model.toml")

    @cached_property
    def bound(self) -> BoundModel:
        bound = BoundModel(self.pulsar, self.model)
        if bound.free_names != self.record["parameters"]:
            raise InputError(f"The model file of run {self.id} no longer matches its draws.")
        return bound

    def status(self) -> Status:
        try:
            stored = self._stored_status()
            with self._reading("status.json"):
                return Status.from_json(stored)
        except InputError as error:
            return Status(state="damaged", message=str(error))

    def rounds(self) -> list[Round]:
        """Every committed round. Each is read once."""
        with self._loading:
            while (path := self._round_path(len(self._rounds))).exists():
                with self._reading(path.name), np.load(path, allow_pickle=False) as stored:
                    arrays = [stored[key] for key in ("draws", "ln_l", "coefficients", "kept_rows")]
                    self._rounds.append(
                        Round(stored["stage"].item(), stored["phase"].item(), *arrays)
                    )
            return list(self._rounds)

    def draws(self) -> tuple[Floats, Floats]:
        """After warm-up: the draws as (chain, draw, parameter), and their ln L."""
        rounds = self.rounds()
        if not rounds or rounds[-1].stage != "sampling":
            raise InputError(f"Run {self.id} has not finished its warm-up, so it has no draws.")
        return joined(rounds)

    def chains(self) -> dict[str, Floats]:
        """The draws after warm-up, as (chain, draw) for each free parameter."""
        return dict(zip(self.record["parameters"], np.moveaxis(self.draws()[0], 2, 0), strict=True))

    def converged_draws(self) -> Floats:
        """For whatever would mislead if it came from an unconverged run."""
        if not (status := self.status()).converged:
            raise InputError(f"Run {self.id} is {status.state}, not converged. Resume it first.")
        return self.draws()[0]

    def best_values(self) -> Floats:
        """All values at the draw of highest likelihood. Medians could fall between modes."""
        draws, ln_l = self.draws()
        return self.bound.values(draws[np.unravel_index(ln_l.argmax(), ln_l.shape)])

    def white_medians(self) -> dict[str, float]:
        medians = np.median(self.converged_draws(), axis=(0, 1)).tolist()
        pairs = zip(self.bound.free_parameters, medians, strict=True)
        return {p.name: median for p, median in pairs if self.model.role_of(p.owner) == "white"}

    def summary(self) -> dict[str, Any]:
        """The result as plain data."""
        status = self.status()
        return {
            "run": self.id,
            "state": status.state,
            "converged": status.converged,
            "message": status.message,
            "pulsar": self.record["pulsar"],
            "model": self.record["title"],
            "seed": self.settings.seed,
            "draws_per_chain": status.sweeps,
            "wall_seconds": status.wall_seconds,
            "cpu_seconds": status.cpu_seconds,
            "evidence_cpu_seconds": status.evidence_seconds,
            "parameters": {name: asdict(each) for name, each in status.estimates.items()},
            "ln_evidence": status.evidence and asdict(status.evidence),
            "noise_dictionary": self.record["noise_dictionary"],
        }

    def reopen(self, settings: Settings, status: Status) -> None:
        self.uncancel()
        write_json(self.folder / "settings.json", asdict(settings))
        self.report(status)

    def commit(self, finished: Round) -> None:
        content = io.BytesIO()
        np.savez(content, **vars(finished))
        write_atomically(self._round_path(len(self.rounds())), content.getvalue())

    def report(self, status: Status) -> None:
        write_json(self.folder / "status.json", asdict(status))

    def conclude(self, state: Any, message: str = "") -> None:
        self.report(replace(self.status(), state=state, message=message, remaining_seconds=None))

    def _round_path(self, number: int) -> Path:
        return self.folder / "rounds" / f"{number:06d}.npz"
