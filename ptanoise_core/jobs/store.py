"""The run store: a folder of runs that any process can read while one of them writes.

    pulsars/FINGERPRINT.feather
    runs/ID/run.json, model.toml, settings.json, status.json, rounds/000000.npz, …

docs/runs.md describes the format.
"""

import io
import platform
import re
import secrets
import shutil
import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from platformdirs import user_data_path

from ..data.feather import encode_feather, read_feather
from ..data.pulsar import Pulsar
from ..errors import InputError, read_json, suggest
from ..inference.forecast import segment_sweeps
from ..inference.schedule import Round, joined
from ..model.bound import BoundModel
from ..model.modelfile import model_to_toml, read_model
from ..model.spec import Model
from ..units import Floats
from .files import write_atomically, write_json
from .records import DEFAULT_ESS, SWEEPS_PER_ESS, Settings, Status

FORMAT = 1
_PACKAGES = ("ptanoise", "numpy", "scipy", "numba", "scikit-learn", "arviz-stats", "distributed")
_RECORD_KEYS = ("created", "pulsar", "data", "title", "parameters", "noise_dictionary", "versions")
_UNREADABLE = (
    KeyError,
    TypeError,
    ValueError,
    AttributeError,
    OSError,
    EOFError,
    zipfile.BadZipFile,
)

_stored_pulsar = lru_cache(maxsize=8)(read_feather)


class Run:
    """One stored run. Only the holder of its `claim` writes to it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.id = folder, folder.name
        self._rounds: list[Round] = []
        self._loading = threading.Lock()

    def __repr__(self) -> str:
        return f"<Run {self.id}: {self.status().state}>"

    @contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        try:
            yield
        except _UNREADABLE as error:
            raise InputError(f"Run {self.id} cannot be read ({what}): {error}") from error

    @cached_property
    def record(self) -> dict[str, Any]:
        """What never changes: the pulsar, the title, the parameter names and the versions."""
        with self._reading("run.json"):
            record = read_json(self.folder / "run.json")
            if record["format"] != FORMAT:
                raise InputError(f"its format is {record['format']}; this ptanoise reads {FORMAT}.")
            return {key: record[key] for key in _RECORD_KEYS}

    @property
    def settings(self) -> Settings:
        with self._reading("settings.json"):
            return Settings(**read_json(self.folder / "settings.json"))

    @property
    def pulsar_path(self) -> Path:
        return self.folder.parent.parent / "pulsars" / f"{self.record['data']}.feather"

    @cached_property
    def pulsar(self) -> Pulsar:
        return _stored_pulsar(self.pulsar_path)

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
            _ = self.record
            status = self._stored_status()
            if status.state == "running" and not self._is_claimed():
                # It may have finished between the two looks.
                status = self._stored_status()
                return replace(status, state="interrupted") if status.state == "running" else status
        except InputError as error:
            return Status(state="damaged", message=str(error))
        return status

    def _stored_status(self) -> Status:
        with self._reading("status.json"):
            return Status.from_json(read_json(self.folder / "status.json"))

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

    def chains(self) -> dict[str, Floats]:
        """The draws after warm-up, as (chain, draw) for each free parameter."""
        rounds = self.rounds()
        if not rounds or rounds[-1].stage != "sampling":
            raise InputError(f"Run {self.id} has not finished its warm-up, so it has no draws.")
        draws = np.moveaxis(joined(rounds)[0], 2, 0)
        return dict(zip(self.record["parameters"], draws, strict=True))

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
            "parameters": {name: asdict(each) for name, each in status.estimates.items()},
            "noise_dictionary": self.record["noise_dictionary"],
        }

    def claim(self) -> FileLock:
        """Become the run's one writer. The system frees the lock if this process dies."""
        lock = self._lock()
        try:
            lock.acquire(timeout=1)
        except Timeout:
            raise InputError(f"Run {self.id} is already running.") from None
        return lock

    def _lock(self) -> FileLock:
        return FileLock(self.folder / "lock", thread_local=False)

    def _is_claimed(self) -> bool:
        try:
            with self._lock().acquire(timeout=0):
                return False
        except Timeout:
            return True

    def cancel(self) -> None:
        """Ask whichever process drives the run to stop. Its draws are kept."""
        (self.folder / "cancel").touch()

    @property
    def is_cancelled(self) -> bool:
        return (self.folder / "cancel").exists()

    def reopen(self, settings: Settings, status: Status) -> None:
        (self.folder / "cancel").unlink(missing_ok=True)
        write_json(self.folder / "settings.json", asdict(settings))
        self.report(status)

    def commit(self, finished: Round) -> None:
        content = io.BytesIO()
        np.savez(content, **vars(finished))
        write_atomically(self._round_path(len(self.rounds())), content.getvalue())

    def report(self, status: Status) -> None:
        write_json(self.folder / "status.json", asdict(status))

    def _round_path(self, number: int) -> Path:
        return self.folder / "rounds" / f"{number:06d}.npz"


class RunStore:
    def __init__(self, home: Path | str | None = None) -> None:
        self.home = Path(home).expanduser().absolute() if home else user_data_path("ptanoise")
        try:
            for name in ("runs", "pulsars"):
                (self.home / name).mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot use {self.home} as the run store: {error.strerror}."
            ) from error

    def create(
        self,
        bound: BoundModel,
        seed: int | None = None,
        ess: int = DEFAULT_ESS,
        max_sweeps: int | None = None,
        noise_dictionary: dict[str, Any] | None = None,
    ) -> Run:
        """A new run with no draws. It appears in the store whole, or not at all."""
        settings = Settings(
            seed=secrets.randbelow(10**6) if seed is None else seed,
            ess=ess,
            max_sweeps=max(SWEEPS_PER_ESS * ess, 2000) if max_sweeps is None else max_sweeps,
            segment_sweeps=segment_sweeps(bound),
        )
        now, pulsar = datetime.now(UTC), bound.pulsar
        run_id = f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        record = {
            "format": FORMAT,
            "created": now.isoformat(),
            "pulsar": pulsar.name,
            "data": self.keep(pulsar).stem,
            "title": bound.model.title,
            "parameters": bound.free_names,
            "noise_dictionary": noise_dictionary,
            "versions": {"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
        }
        draft = Run(self.home / "runs" / f".{run_id}")
        (draft.folder / "rounds").mkdir(parents=True)
        write_json(draft.folder / "run.json", record)
        write_atomically(draft.folder / "model.toml", model_to_toml(bound.model).encode())
        draft.reopen(settings, Status())
        return Run(draft.folder.rename(self.home / "runs" / run_id))

    def keep(self, pulsar: Pulsar) -> Path:
        path = self.home / "pulsars" / f"{pulsar.fingerprint}.feather"
        if not path.exists():
            write_atomically(path, encode_feather(pulsar))
        return path

    def ids(self) -> list[str]:
        """Newest first."""
        names = (path.name for path in (self.home / "runs").iterdir())
        return sorted((name for name in names if re.fullmatch(r"\d+-\d+-\w+", name)), reverse=True)

    def revision(self) -> tuple[tuple[str, int], ...]:
        """Changes whenever a run reports, and is cheaper than reading them."""
        with suppress(FileNotFoundError):
            reports = ((each, self.home / "runs" / each / "status.json") for each in self.ids())
            return tuple((each, path.stat().st_mtime_ns) for each, path in reports)
        return ()

    def open(self, run_id: str) -> Run:
        if run_id not in (known := self.ids()):
            hint = suggest(run_id, known) if known else "It holds no runs."
            raise InputError(f"There is no run '{run_id}' in {self.home}. {hint}")
        return Run(self.home / "runs" / run_id)

    def runs(self) -> list[Run]:
        return [Run(self.home / "runs" / run_id) for run_id in self.ids()]

    def delete(self, run: Run) -> None:
        lock = run.claim()
        try:
            hidden = run.folder.rename(run.folder.with_name(f".{run.id}"))
        finally:
            lock.release()
        shutil.rmtree(hidden)
