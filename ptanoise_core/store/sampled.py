"""A job that is sampled by MCMC: its settings, its rounds and where it stands."""

import io
import threading
from contextlib import suppress
from dataclasses import asdict, replace
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, read_json
from ..files import write_atomically, write_json
from ..sampling.schedule import Round, joined
from ..units import Floats
from .integrity import DAMAGED, archive_fault, round_name, stamp_of, whole_rounds
from .job import Job
from .problems import Problem
from .records import Settings, Status

_STAMP = "rounds.stamp"
"""The state of the rounds when they were last found whole. It spares lists from reading them."""
MAX_NAME = 100


def _installed(package: str) -> str | None:
    return next((each.version for each in distributions(name=package)), None)


class Sampled(Job):
    """Its record has a `title` and the names of its free `parameters`."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._rounds: list[Round] = []
        self._loading = threading.Lock()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}: {self.status().state}>"

    @property
    def name(self) -> str:
        """What its owner calls it, if anything."""
        try:
            return (self.folder / "name").read_text("utf-8", "replace")
        except FileNotFoundError:
            return ""

    @property
    def title(self) -> str:
        return self.name or self.record["title"]

    def rename(self, name: str) -> None:
        """An empty name gives it back its model's title."""
        self.check_writable()
        name = " ".join(name.split())
        if len(name) > MAX_NAME or not name.isprintable():
            raise InputError(f"A run's name is up to {MAX_NAME} printable characters.")
        write_atomically(self.folder / "name", name.encode())

    @property
    def settings(self) -> Settings:
        with self._reading("settings.json"):
            return Settings(**read_json(self.folder / "settings.json"))

    def problem(self) -> Problem:
        raise NotImplementedError

    def forecast_sweeps(self) -> float:
        """Of all chains after warm-up. Raises InputError if the job cannot be sampled."""
        raise NotImplementedError

    def check_inputs(self) -> None:
        """Raises InputError if what the job samples from is damaged or missing."""
        for package, needed in self.plug_ins.items():
            if _installed(package) is None:
                raise InputError(
                    f"The {self.noun} {self.id} needs the plug-in {package} {needed}, which is not "
                    "installed. Nothing is lost: install it."
                )

    @property
    def plug_ins(self) -> dict[str, str]:
        """By name, the versions of the packages whose kernels or waveforms it began with."""
        with self._reading(f"{self.noun}.json"):
            return {name: self.record["versions"][name] for name in self.record.get("plug_ins", ())}

    def check_plug_ins(self) -> None:
        """Another version may compute another likelihood, and must not add to these draws."""
        for package, needed in self.plug_ins.items():
            if (installed := _installed(package)) != needed:
                raise InputError(
                    f"The {self.noun} {self.id} began with {package} {needed}, but {installed} is "
                    f"installed. Install {needed}, or start a new {self.noun}."
                )

    def status(self) -> Status:
        try:
            status = self._recorded_status()
            if status.state != "running":
                _ = self.settings
                self.check_inputs()
                if not self._is_as_stamped(status.rounds):
                    self._check_rounds(status.rounds)
        except InputError as error:
            return Status(state="damaged", message=str(error))
        return status

    def check_whole(self) -> None:
        if (status := self.status()).state == "damaged":
            raise InputError(status.message)
        if status.state != "running":
            self._check_rounds(status.rounds)

    def _is_as_stamped(self, rounds: int) -> bool:
        try:
            return (self.folder / _STAMP).read_bytes() == stamp_of(self.folder / "rounds", rounds)
        except OSError:
            return False

    def _recorded_status(self) -> Status:
        stored = self._stored_status()
        with self._reading("status.json"):
            return Status.from_json(stored)

    def _check_rounds(self, recorded: int) -> None:
        """A round is committed before the status counts it, so there may be more."""
        number, fault = whole_rounds(self.folder / "rounds")
        if number < recorded or fault == DAMAGED:
            raise self._round_error(number)

    def _round_error(self, number: int) -> InputError:
        # A disk can spoil a file and leave its date, so lists must be told.
        with suppress(OSError):
            (self.folder / _STAMP).unlink()
        path = self._round_path(number)
        fault = archive_fault(path) or "is not one of its rounds, and must be deleted"
        return InputError(
            f"The {self.noun} {self.id} cannot be read: rounds/{path.name} {fault}. Resume the "
            f"{self.noun} to redo it from there."
        )

    def rounds(self) -> list[Round]:
        """Every committed round. Each is read once."""
        with self._reading("status.json"):
            recorded = int(read_json(self.folder / "status.json")["rounds"])
        with self._loading:
            while len(self._rounds) < recorded or self._round_path(len(self._rounds)).exists():
                self._rounds.append(self._read_round(len(self._rounds)))
            return list(self._rounds)

    def _read_round(self, number: int) -> Round:
        path = self._round_path(number)
        try:
            with self._reading(path.name), np.load(path, allow_pickle=False) as stored:
                arrays = [stored[key] for key in ("draws", "ln_l", "coefficients", "kept_rows")]
                found = Round(stored["stage"].item(), stored["phase"].item(), *arrays)
        except InputError as error:
            raise self._round_error(number) from error
        if found.draws.shape[2:] != (len(self.record["parameters"]),):
            raise self._round_error(number)
        return found

    def round_files(self) -> list[Path]:
        return [self._round_path(number) for number in range(len(self.rounds()))]

    def roll_back(self) -> None:
        """Drop the rounds from the first bad one on. The seed will give the same ones again."""
        _ = self.settings
        self.check_inputs()
        kept, _ = whole_rounds(self.folder / "rounds")
        for path in sorted(self.folder.glob("rounds/[0-9]*.npz"), reverse=True):
            if path.name >= round_name(kept):
                path.unlink()
        (self.folder / "rounds").mkdir(exist_ok=True)
        with self._loading:
            self._rounds.clear()
        status = Status(state="interrupted", rounds=kept)
        with suppress(InputError):
            spent = self._recorded_status()
            status = replace(status, wall_seconds=spent.wall_seconds, cpu_seconds=spent.cpu_seconds)
        self.report(status)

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
        self.check_whole()
        if not (status := self.status()).converged:
            raise InputError(f"Run {self.id} is {status.state}, not converged. Resume it first.")
        return self.draws()[0]

    def summary(self) -> dict[str, Any]:
        """The result as plain data."""
        self.check_whole()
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
        if status.state != "running":
            with suppress(InputError, OSError):
                stamp = stamp_of(self.folder / "rounds", status.rounds)
                self._check_rounds(status.rounds)
                write_atomically(self.folder / _STAMP, stamp)
        write_json(self.folder / "status.json", asdict(status))

    def conclude(self, state: Any, message: str = "") -> None:
        status = self._recorded_status()
        self.report(replace(status, state=state, message=message, remaining_seconds=None))

    def _round_path(self, number: int) -> Path:
        return self.folder / "rounds" / round_name(number)
