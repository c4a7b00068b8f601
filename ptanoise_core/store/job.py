"""What runs and selections have in common: a folder with one writer, who can be asked to stop."""

import os
import re
import secrets
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, ClassVar

from filelock import FileLock, Timeout

from ..data.pulsar import Provenance, Pulsar
from ..errors import InputError, read_json
from ..files import write_atomically
from .integrity import pulsar_fault, stored_provenance, stored_pulsar
from .quota import Quota

FORMAT = 1
_ID = re.compile(r"\d{8}-\d{6}-\w{1,32}")
_FAULT_BYTES = 400
_UNREADABLE = (
    KeyError,
    TypeError,
    ValueError,
    AttributeError,
    OSError,
    EOFError,
    zipfile.BadZipFile,
)


@lru_cache(maxsize=5000)
def _stored_record(path: Path, modified: int) -> Any:
    return read_json(path)


class Stopped(Exception):
    """The job was cancelled, or its process is closing."""


def new_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def is_id(name: str) -> bool:
    return bool(_ID.fullmatch(name))


def ids_in(folder: Path) -> list[str]:
    """Newest first."""
    names = (entry.name for entry in os.scandir(folder))
    return sorted(filter(is_id, names), reverse=True)


class Job:
    """Only the holder of its `claim` writes to it. The store says who may, and within what."""

    noun: ClassVar[str]
    record_keys: ClassVar[tuple[str, ...]]
    optional_keys: ClassVar[tuple[str, ...]] = ()

    quota: Quota | None = None
    is_read_only = False

    def __init__(self, folder: Path) -> None:
        self.folder, self.id = folder, folder.name

    @property
    def home(self) -> Path:
        """That of its store, which stands for its owner."""
        return self.folder.parent.parent

    @contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        try:
            yield
        except _UNREADABLE as error:
            raise InputError(
                f"The {self.noun} {self.id} cannot be read ({what}): {error}"
            ) from error

    @cached_property
    def record(self) -> dict[str, Any]:
        """What never changes."""
        with self._reading(f"{self.noun}.json"):
            path = self.folder / f"{self.noun}.json"
            record = _stored_record(path, path.stat().st_mtime_ns)
            if record["format"] != FORMAT:
                raise InputError(f"its format is {record['format']}; this ptanoise reads {FORMAT}.")
            required = {key: record[key] for key in ("created", *self.record_keys)}
            return dict.fromkeys(self.optional_keys) | record | required

    def _stored_status(self) -> dict[str, Any]:
        """status.json, in which "running" becomes "interrupted" if the writer has died."""
        _ = self.record
        with self._reading("status.json"):
            stored = read_json(self.folder / "status.json")
            if stored["state"] == "running" and not self.is_claimed():
                # It may have finished between the two looks.
                stored = read_json(self.folder / "status.json")
                if stored["state"] == "running":
                    path = self.folder / "fault"
                    fault = path.read_text("utf-8", "replace").strip() if path.exists() else ""
                    stored |= {"state": "failed" if fault else "interrupted", "message": fault}
            return stored

    def check_writable(self) -> None:
        if self.is_read_only:
            raise InputError(f"The {self.noun} {self.id} is not yours, so you can only read it.")

    def claim(self) -> FileLock:
        """Become the one writer. The system frees the lock if this process dies."""
        self.check_writable()
        lock = self._lock()
        try:
            lock.acquire(timeout=1)
        except Timeout:
            raise InputError(f"The {self.noun} {self.id} is already running.") from None
        return lock

    def _lock(self) -> FileLock:
        return FileLock(self.folder / "lock", thread_local=False)

    def is_claimed(self) -> bool:
        if not self.folder.exists():  # The lock would bring a deleted job's folder back.
            return False
        try:
            # Those who only look take turns, or one would mistake another for the writer.
            looking = FileLock(self.folder / "look")
            with looking.acquire(timeout=5, poll_interval=0.002), self._lock().acquire(timeout=0):
                return False
        except Timeout:
            return True

    def cancel(self) -> None:
        """Ask whichever process drives the job to stop. What it has done is kept."""
        self.check_writable()
        (self.folder / "cancel").touch()

    def uncancel(self) -> None:
        (self.folder / "cancel").unlink(missing_ok=True)

    @property
    def is_cancelled(self) -> bool:
        return (self.folder / "cancel").exists()

    def begin(self, is_served: bool) -> None:
        """Sets room aside, so that a failure can be recorded even once the disk is full."""
        write_atomically(self.folder / "fault", b" " * _FAULT_BYTES)
        marker = self.folder / "served"
        marker.touch() if is_served else marker.unlink(missing_ok=True)

    @property
    def was_served(self) -> bool:
        """Whether a server drove it last, which then takes it up again after a restart."""
        return (self.folder / "served").exists()

    def end(self, state: str, message: str = "") -> None:
        try:
            self.conclude(state, message)
        except OSError:
            with suppress(OSError), (self.folder / "fault").open("r+b") as file:
                file.write(message.encode()[:_FAULT_BYTES])

    def conclude(self, state: str, message: str = "") -> None:
        """Record that the job stopped short."""
        raise NotImplementedError


class OfPulsar(Job):
    """Its record names the `pulsar`, and the `data` by their fingerprint.

    If they have flags or planets, it also names their stored `copy`, by the full fingerprint.
    """

    @property
    def copy_name(self) -> str:
        return self.record.get("copy") or self.record["data"]

    @property
    def pulsar_path(self) -> Path:
        return self.home / "pulsars" / f"{self.copy_name}.feather"

    def is_of(self, pulsar: Pulsar) -> bool:
        """Whether it has these data. A job that has no flags cannot depend on the pulsar's."""
        names = (pulsar.fingerprint, pulsar.full_fingerprint)
        return self.record["data"] == pulsar.fingerprint and self.copy_name in names

    @cached_property
    def pulsar(self) -> Pulsar:
        self.provenance()
        return stored_pulsar(self.pulsar_path)

    def provenance(self) -> Provenance:
        """The pulsar's, without keeping its TOAs. Raises InputError if they are damaged."""
        if provenance := stored_provenance(path := self.pulsar_path):
            return provenance
        raise InputError(
            f"The stored copy of {self.record['pulsar']}, pulsars/{path.name}, "
            f"{pulsar_fault(path)}. Import the pulsar's file or a bundle of it, or run a model on "
            "it, and the copy is written again."
        )
