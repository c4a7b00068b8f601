"""Drives jobs in the background of a process, independently of whoever asked for them."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from types import TracebackType

from distributed import Client, KilledWorker
from filelock import FileLock

from ..analysis.comparison import model_identity
from ..errors import InputError
from ..inference.schedule import CHAINS, spent_sweeps
from ..model.bound import BoundModel
from . import tasks
from .cluster import start_local_cluster
from .driver import Driver
from .job import Job, Stopped
from .records import worker_count
from .run import Run
from .sampled import Sampled
from .store import RunStore

logger = logging.getLogger("ptanoise")


class Coordinator:
    """Owns the Dask cluster, which starts when it is first needed.

    With `in_background` the workers yield the processor to the dashboard.
    """

    def __init__(self, workers: int | None = None, in_background: bool = False) -> None:
        self.workers, self._in_background = worker_count(workers), in_background
        self._client: Client | None = None
        self._starting, self._listing = threading.Lock(), threading.Lock()
        self._closing = threading.Event()
        self._threads: dict[str, threading.Thread] = {}
        self._queue: list[Sampled] = []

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

    def should_stop(self, job: Job | None = None) -> bool:
        return self._closing.is_set() or (job is not None and job.is_cancelled)

    def warm_up(self) -> None:
        """Start the workers ahead of need. If that fails, the first run will say why."""
        with suppress(Exception):
            self.client.run(tasks.warm_up)

    def launch(
        self,
        run: Sampled,
        ess: int | None = None,
        max_sweeps: int | None = None,
        queued: bool = False,
    ) -> None:
        """Start or resume a run and return at once. One that spent its budget gets it doubled.

        `queued` runs go a few at a time, so that the first results of a batch come early.
        """

        def prepare() -> None:
            settings, status = run.settings, run.status()
            if status.state == "damaged":
                raise InputError(status.message)
            _, spent = run.forecast_sweeps(), spent_sweeps(run.rounds())
            budget = 2 * spent if spent >= settings.max_sweeps else settings.max_sweeps
            budget = max(budget, settings.max_sweeps * (ess or 0) // settings.ess)
            settings = replace(
                settings,
                ess=settings.ess if ess is None else ess,
                max_sweeps=budget if max_sweeps is None else max_sweeps,
            )
            run.reopen(settings, replace(status, state="running", message=""))
            if queued:
                self._queue.append(run)

        def drive() -> None:
            with self._turn(run):
                Driver(run, self.client, lambda: self.should_stop(run)).drive()

        self.start(run, prepare, drive)

    def ensure(
        self, store: RunStore, bounds: list[BoundModel], ess: int, seed: int | None
    ) -> list[Run]:
        """A run of each model that has reached `ess` or is on its way. Stored runs are reused."""
        runs: list[Run] = []
        created: dict[str, Run] = {}
        for bound, run in zip(bounds, store.find(bounds), strict=True):
            if run is None:
                identity = bound.pulsar.fingerprint + model_identity(bound)
                run = created[identity] = created.get(identity) or store.create(bound, seed, ess)
            status = run.status()
            if status.state != "running" and not (status.converged and run.settings.ess >= ess):
                self.launch(run, max(ess, run.settings.ess), queued=True)
            runs.append(run)
        return runs

    def start(self, job: Job, prepare: Callable[[], None], work: Callable[[], None]) -> None:
        """Claim a job, `prepare` it here, where errors reach the caller, and `work` in a thread."""
        lock = job.claim()
        try:
            prepare()
        except BaseException:
            lock.release()
            raise
        thread = threading.Thread(target=_work, args=(job, lock, work), name=job.id, daemon=True)
        with self._listing:
            self._threads = {key: each for key, each in self._threads.items() if each.is_alive()}
            self._threads[job.id] = thread
            thread.start()

    def wait(self, job: Job, timeout: float | None = None) -> bool:
        """Whether the job has stopped, after waiting up to `timeout` seconds for that."""
        thread = self._threads.get(job.id)
        if thread is not None:
            thread.join(timeout)
        return thread is None or not thread.is_alive()

    def close(self) -> None:
        """Jobs in progress become interrupted, and can be resumed."""
        self._closing.set()
        while alive := [thread for thread in list(self._threads.values()) if thread.is_alive()]:
            alive[0].join()
        with self._starting:
            if self._client is not None:
                cluster = self._client.cluster
                self._client.close()
                cluster.close()
                self._client = None

    @contextmanager
    def _turn(self, run: Sampled) -> Iterator[None]:
        try:
            while run in self._queue[2 + self.workers // CHAINS :]:
                if self.should_stop(run):
                    raise Stopped
                time.sleep(0.1)
            yield
        finally:
            with suppress(ValueError):
                self._queue.remove(run)


def _work(job: Job, lock: FileLock, work: Callable[[], None]) -> None:
    try:
        work()
    except Stopped:
        job.conclude("cancelled" if job.is_cancelled else "interrupted")
    except Exception as error:
        if not isinstance(error, InputError | KilledWorker | OSError):
            logger.exception("The %s %s failed", job.noun, job.id)
        job.conclude("failed", _explain(error))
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
