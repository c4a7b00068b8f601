"""Drives runs in the background of a process, independently of whoever asked for them."""

import logging
import threading
from contextlib import suppress
from dataclasses import replace
from types import TracebackType

from distributed import Client, KilledWorker
from filelock import FileLock

from ..errors import InputError
from . import tasks
from .cluster import start_local_cluster
from .driver import Driver, Stopped
from .records import worker_count
from .store import Run

logger = logging.getLogger("ptanoise")


class Coordinator:
    """Owns the Dask cluster, which starts when it is first needed.

    With `in_background` the workers yield the processor to the dashboard.
    """

    def __init__(self, workers: int | None = None, in_background: bool = False) -> None:
        self.workers = worker_count(workers)
        self._in_background = in_background
        self._client: Client | None = None
        self._starting, self._listing = threading.Lock(), threading.Lock()
        self._closing = threading.Event()
        self._threads: dict[str, threading.Thread] = {}

    def __enter__(self) -> "Coordinator":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    @property
    def client(self) -> Client:
        with self._starting:
            if self._closing.is_set():
                raise Stopped
            if self._client is None:
                self._client = start_local_cluster(self.workers, self._in_background)
            return self._client

    @property
    def running(self) -> int:
        return sum(thread.is_alive() for thread in list(self._threads.values()))

    def warm_up(self) -> None:
        """Start the workers ahead of need. If that fails, the first run will say why."""
        with suppress(Exception):
            self.client.run(tasks.warm_up)

    def launch(self, run: Run, ess: int | None = None, max_sweeps: int | None = None) -> None:
        """Start or resume a run and return at once. One that spent its budget gets it doubled."""
        lock = run.claim()
        try:
            settings, status = run.settings, run.status()
            if status.state == "damaged":
                raise InputError(status.message)
            _ = run.bound, run.rounds()
            if max_sweeps is None:
                is_spent = status.sweeps >= settings.max_sweeps
                max_sweeps = 2 * status.sweeps if is_spent else settings.max_sweeps
                max_sweeps = max(max_sweeps, settings.max_sweeps * (ess or 0) // settings.ess)
            settings = replace(
                settings, ess=settings.ess if ess is None else ess, max_sweeps=max_sweeps
            )
            run.reopen(settings, replace(status, state="running", message=""))
        except BaseException:
            lock.release()
            raise
        thread = threading.Thread(target=self._drive, args=(run, lock), name=run.id, daemon=True)
        with self._listing:
            self._threads = {key: each for key, each in self._threads.items() if each.is_alive()}
            self._threads[run.id] = thread
            thread.start()

    def wait(self, run: Run, timeout: float | None = None) -> bool:
        """Whether the run has stopped, after waiting up to `timeout` seconds for that."""
        thread = self._threads.get(run.id)
        if thread is not None:
            thread.join(timeout)
        return thread is None or not thread.is_alive()

    def close(self) -> None:
        """Runs in progress become interrupted, and can be resumed."""
        self._closing.set()
        for thread in list(self._threads.values()):
            thread.join()
        with self._starting:
            if self._client is not None:
                cluster = self._client.cluster
                self._client.close()
                cluster.close()
                self._client = None

    def _drive(self, run: Run, lock: FileLock) -> None:
        try:
            Driver(run, self.client, lambda: run.is_cancelled or self._closing.is_set()).drive()
        except Stopped:
            state = "cancelled" if run.is_cancelled else "interrupted"
            run.report(replace(run.status(), state=state, remaining_seconds=None))  # type: ignore[arg-type]
        except Exception as error:
            if not isinstance(error, InputError | KilledWorker | OSError):
                logger.exception("Run %s failed", run.id)
            failed = replace(run.status(), state="failed", message=_explain(error))
            run.report(replace(failed, remaining_seconds=None))
        finally:
            lock.release()


def _explain(error: Exception) -> str:
    if isinstance(error, KilledWorker | MemoryError):
        return (
            "Workers kept dying on this run, most likely for lack of memory. Use a smaller basis."
        )
    if isinstance(error, OSError):
        return f"The run could not be saved or sent: {error.strerror or error}."
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
