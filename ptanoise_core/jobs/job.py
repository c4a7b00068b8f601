"""What runs and selections have in common: a folder with one writer, who can be asked to stop."""

import re
import secrets
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, ClassVar

from filelock import FileLock, Timeout

from ..data.feather import read_feather
from ..data.pulsar import Pulsar
from ..errors import InputError, read_json

FORMAT = 1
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


class Stopped(Exception):
    """The job was cancelled, or its process is closing."""


def new_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def is_id(name: str) -> bool:
    return bool(re.fullmatch(r"\d{8}-\d{6}-\w{1,32}", name))


def ids_in(folder: Path) -> list[str]:
    """Newest first."""
    names = (path.name for path in folder.iterdir())
    return sorted(filter(is_id, names), reverse=True)


class Job:
    """Only the holder of its `claim` writes to it."""

    noun: ClassVar[str]
    record_keys: ClassVar[tuple[str, ...]]

    def __init__(self, folder: Path) -> None:
        self.folder, self.id = folder, folder.name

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
            record = read_json(self.folder / f"{self.noun}.json")
            if record["format"] != FORMAT:
                raise InputError(f"its format is {record['format']}; this ptanoise reads {FORMAT}.")
            return {key: record[key] for key in ("created", *self.record_keys)}

    def _stored_status(self) -> dict[str, Any]:
        """status.json, in which "running" becomes "interrupted" if the writer has died."""
        _ = self.record
        with self._reading("status.json"):
            stored = read_json(self.folder / "status.json")
            if stored["state"] == "running" and not self.is_claimed():
                # It may have finished between the two looks.
                stored = read_json(self.folder / "status.json")
                stored["state"] = stored["state"].replace("running", "interrupted")
            return stored

    def claim(self) -> FileLock:
        """Become the one writer. The system frees the lock if this process dies."""
        lock = self._lock()
        try:
            lock.acquire(timeout=1)
        except Timeout:
            raise InputError(f"The {self.noun} {self.id} is already running.") from None
        return lock

    def _lock(self) -> FileLock:
        return FileLock(self.folder / "lock", thread_local=False)

    def is_claimed(self) -> bool:
        try:
            with self._lock().acquire(timeout=0):
                return False
        except Timeout:
            return True

    def cancel(self) -> None:
        """Ask whichever process drives the job to stop. What it has done is kept."""
        (self.folder / "cancel").touch()

    def uncancel(self) -> None:
        (self.folder / "cancel").unlink(missing_ok=True)

    @property
    def is_cancelled(self) -> bool:
        return (self.folder / "cancel").exists()

    def conclude(self, state: str, message: str = "") -> None:
        """Record that the job stopped short."""
        raise NotImplementedError


class OfPulsar(Job):
    """Its record names the `pulsar`, and the `data` by their fingerprint."""

    @property
    def pulsar_path(self) -> Path:
        return self.folder.parent.parent / "pulsars" / f"{self.record['data']}.feather"

    @cached_property
    def pulsar(self) -> Pulsar:
        return _stored_pulsar(self.pulsar_path)
