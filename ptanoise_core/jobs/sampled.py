"""A job that is sampled by MCMC: its settings, its rounds and where it stands."""

import io
import threading
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, read_json
from ..inference.schedule import Round, joined
from ..units import Floats
from .files import write_atomically, write_json
from .job import Job
from .problems import Problem
from .records import Settings, Status


class Sampled(Job):
    """Its record has a `title` and the names of its free `parameters`."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._rounds: list[Round] = []
        self._loading = threading.Lock()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}: {self.status().state}>"

    @property
    def settings(self) -> Settings:
        with self._reading("settings.json"):
            return Settings(**read_json(self.folder / "settings.json"))

    def problem(self) -> Problem:
        raise NotImplementedError

    def forecast_sweeps(self) -> float:
        """Of all chains after warm-up. Raises InputError if the job cannot be sampled."""
        raise NotImplementedError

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

    def summary(self) -> dict[str, Any]:
        """The result as plain data."""
        status = self.status()
        return {
            "run": self.id,
            "state": status.state,
            "converged": status.converged,
            "message": status.message,
            "model": self.record["title"],
            "seed": self.settings.seed,
            "draws_per_chain": status.sweeps,
            "wall_seconds": status.wall_seconds,
            "cpu_seconds": status.cpu_seconds,
            "evidence_cpu_seconds": status.evidence_seconds,
            "parameters": {name: asdict(each) for name, each in status.estimates.items()},
            "ln_evidence": status.evidence and asdict(status.evidence),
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
