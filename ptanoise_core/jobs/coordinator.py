"""Drives jobs in the background of a process, independently of whoever asked for them."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import Any

from distributed import Client, KilledWorker
from filelock import FileLock

from ..errors import InputError
from ..evidence.comparison import model_identity
from ..model.bound import BoundModel
from ..sampling.schedule import CHAINS, spent_sweeps
from ..store.job import Job, Stopped
from ..store.run import Run
from ..store.sampled import Sampled
from ..store.store import RunStore
from . import tasks
from .cluster import check_versions, connect
from .driver import Driver
from .fairness import FairShare, Workers
from .options import Cluster, worker_count
from .waiting import UnreachableError, gather, reaching

logger = logging.getLogger("ptanoise")
_MAX_STRIKES = 3
"""A run fails once workers have died under it this many times, with no round in between."""


class Coordinator:
    """Owns the connection to Dask, which is made when it is first needed.

    For a server, local workers yield the processor, and jobs are marked to go on after a restart.
    """

    def __init__(self, workers: int | Cluster | None = None, is_server: bool = False) -> None:
        self._options = workers if isinstance(workers, Cluster) else Cluster(workers)
        self.workers, self._is_server = worker_count(self._options.workers), is_server
        self._client: Client | None = None
        self._starting, self._listing = threading.Lock(), threading.RLock()
        self._closing, self._suspect = threading.Event(), threading.Lock()
        self._threads: dict[Path, threading.Thread] = {}
        self._queue: list[Sampled] = []
        self._share = FairShare()

    def __enter__(self) -> Coordinator:
        if self._options.scheduler:
            self._check_cluster()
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
            if not self.is_connected:
                self._disconnect()
                self._client = connect(self._options, self.workers, self._is_server)
            assert self._client is not None
            return self._client

    @property
    def is_connected(self) -> bool:
        return self._client is not None and self._client.status == "running"

    def workers_for(self, home: Path) -> Workers:
        """For the owner of the store at `home`."""
        return Workers(self.client, self._share, home)

    def running(self, home: Path | None = None) -> int:
        """All jobs, or those of one store."""
        alive = (folder for folder, thread in list(self._threads.items()) if thread.is_alive())
        return sum(home in (None, folder.parents[1]) for folder in alive)

    def should_stop(self, job: Job | None = None) -> bool:
        return self._closing.is_set() or (job is not None and job.is_cancelled)

    def warm_up(self) -> None:
        """Start the workers ahead of need. If that fails, the first run will say why."""
        with suppress(Exception):
            # As tasks, since client.run would hold up the workers' event loops.
            client, anywhere = self.client, {"pure": False, "allow_other_workers": True}
            warming = [
                client.submit(tasks.warm_up, workers=[w], **anywhere) for w in client.nthreads()
            ]
            gather(client, warming, self.should_stop)

    def launch(
        self,
        run: Sampled,
        ess: int | None = None,
        max_sweeps: int | None = None,
        queued: bool = False,
    ) -> None:
        """Start or resume a run and return at once. One that spent its budget gets it doubled.

        An owner's `queued` runs go a few at a time, so that a batch's first results come early.
        """

        def prepare() -> None:
            if run.status().state == "damaged":
                run.roll_back()
            run.check_plug_ins()
            settings, status = run.settings, run.status()
            _, spent = run.forecast_sweeps(), spent_sweeps(run.rounds())
            # An interrupted run may have spent its budget without having been judged.
            is_spent = spent >= settings.max_sweeps and status.state in ("unconverged", "converged")
            budget = 2 * spent if is_spent else settings.max_sweeps
            budget = max(budget, settings.max_sweeps * (ess or 0) // settings.ess)
            settings = replace(
                settings,
                ess=settings.ess if ess is None else ess,
                max_sweeps=budget if max_sweeps is None else max_sweeps,
            )
            if run.quota:
                run.quota.check_settings(settings)
            run.reopen(settings, replace(status, state="running", message=""))
            if queued:
                self._queue.append(run)

        def drive() -> None:
            with self._turn(run):
                self._drive(run)

        self.start(run, prepare, drive)

    def ensure(
        self,
        store: RunStore,
        bounds: list[BoundModel],
        ess: int,
        seed: int | None,
        reuses_any_seed: bool = False,
        *,
        queued: bool = True,
        noise_dictionary: dict[str, Any] | None = None,
    ) -> list[Run]:
        """A run of each model that has reached `ess` or is on its way.

        Stored runs are reused, but a seed asks for its own: that is how a result is checked.
        """
        runs: list[Run] = []
        created: dict[str, Run] = {}
        for pulsar in {bound.pulsar for bound in bounds}:
            store.mend(pulsar)
        stored = store.find(bounds, None if reuses_any_seed else seed)
        for bound, run in zip(bounds, stored, strict=True):
            if run is None or (run.is_read_only and not _has_reached(run, ess)):
                identity = bound.pulsar.full_fingerprint + model_identity(bound)
                if identity not in created:
                    self.check_room(store)
                    created[identity] = store.create(bound, seed, ess, None, noise_dictionary)
                run = created[identity]
            if run.status().state != "running" and not _has_reached(run, ess):
                self.launch(run, max(ess, run.settings.ess), queued=queued)
            runs.append(run)
        return runs

    def check_room(self, place: RunStore | Job) -> None:
        """Refuses if a quota leaves no room for another job to run."""
        if place.quota:
            place.quota.check_running(self.running(place.home), self.running())

    def start(self, job: Job, prepare: Callable[[], None], work: Callable[[], None]) -> None:
        """Claim a job, `prepare` it here, where errors reach the caller, and `work` in a thread."""
        lock = job.claim()
        try:
            self.check_room(job)
            prepare()
            job.begin(self._is_server)
        except BaseException:
            lock.release()
            raise
        thread = threading.Thread(target=_work, args=(job, lock, work), name=job.id, daemon=True)
        with self._listing:
            self._threads = {key: each for key, each in self._threads.items() if each.is_alive()}
            self._threads[job.folder] = thread
            thread.start()

    def wait(self, job: Job, timeout: float | None = None) -> bool:
        """Whether the job has stopped, after waiting up to `timeout` seconds for that.

        Another process may be driving it.
        """
        deadline = time.monotonic() + (timeout if timeout is not None else float("inf"))
        if (thread := self._threads.get(job.folder)) is not None:
            thread.join(timeout)
        while job.is_claimed():
            if time.monotonic() >= deadline or self._closing.is_set():
                return False
            time.sleep(0.1)
        return True

    def close(self) -> None:
        """Jobs in progress become interrupted, and can be resumed."""
        self._closing.set()
        while alive := [thread for thread in list(self._threads.values()) if thread.is_alive()]:
            alive[0].join()
        with self._starting:
            self._disconnect()

    def _disconnect(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            cluster = client.cluster
            with suppress(OSError):
                client.close(timeout=3)
            if cluster is not None:
                cluster.close()

    def _check_cluster(self, plug_ins: Collection[str] = ()) -> None:
        """Workers come and go, so this precedes every run."""
        with reaching(client := self.client):
            check_versions(client, plug_ins)
            self.workers = max(1, sum(client.nthreads().values()))

    def _drive(self, run: Sampled) -> None:
        """Rounds follow from what is committed, so a run can start over from there at any time."""
        strikes = 0
        while True:
            rounds = len(run.rounds())
            try:
                with ExitStack() as trial:
                    if strikes:
                        trial.enter_context(self._on_trial(run))
                    if self._options.scheduler:
                        self._check_cluster(run.plug_ins)
                    workers = self.workers_for(run.home)
                    Driver(run, workers, lambda: self.should_stop(run)).drive(trial.close)
                    return
            except KilledWorker:
                strikes = 1 if len(run.rounds()) > rounds else strikes + 1
                logger.warning("A worker died under the %s %s", run.noun, run.id)
                if strikes >= _MAX_STRIKES:
                    raise
            except UnreachableError:
                logger.warning("The %s %s is waiting for the Dask scheduler", run.noun, run.id)
                run.report(replace(run.status(), message="Waiting for the Dask scheduler."))
                self._pause(run, 1)

    @contextmanager
    def _on_trial(self, run: Sampled) -> Iterator[None]:
        """Runs that a worker died under take their next round one at a time, to find the cause."""
        while not self._suspect.acquire(blocking=False):
            self._pause(run, 0.1)
        try:
            yield
        finally:
            self._suspect.release()

    def _pause(self, run: Sampled, seconds: float) -> None:
        if self._closing.wait(seconds) or run.is_cancelled:
            raise Stopped

    @contextmanager
    def _turn(self, run: Sampled) -> Iterator[None]:
        try:
            at_once = lambda: 2 + self.workers // CHAINS  # noqa: E731
            while run in [each for each in self._queue if each.home == run.home][at_once() :]:
                self._pause(run, 0.2)
            yield
        finally:
            with suppress(ValueError):
                self._queue.remove(run)


def _has_reached(run: Run, ess: int) -> bool:
    return run.status().converged and run.settings.ess >= ess


def _work(job: Job, lock: FileLock, work: Callable[[], None]) -> None:
    name = f"{job.noun} {job.id} of {job.home.name}"
    logger.info("Started the %s", name)
    try:
        work()
        logger.info("Finished the %s", name)
    except Stopped:
        job.end("cancelled" if job.is_cancelled else "interrupted")
        logger.info("Stopped the %s", name)
    except Exception as error:
        is_foreseen = isinstance(error, InputError | KilledWorker | OSError | MemoryError)
        level = logging.INFO if is_foreseen else logging.ERROR
        logger.log(level, "The %s failed: %r", name, _explain(error), exc_info=not is_foreseen)
        job.end("failed", _explain(error))
    finally:
        lock.release()


def _explain(error: Exception) -> str:
    if isinstance(error, KilledWorker | MemoryError):
        return "This run needs more memory than a worker has, or crashes it. Use a smaller basis."
    if isinstance(error, OSError):
        return f"The run could not be saved: {error.strerror or error}. It can be resumed."
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
