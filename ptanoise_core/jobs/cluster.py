"""The Dask cluster: one of our own on loopback, or an existing one."""

import logging
import os
import signal
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path

import dask
from distributed import Client, LocalCluster
from distributed.security import Security
from distributed.system import MEMORY_LIMIT

from ..errors import InputError
from . import loky, tls
from .options import Cluster
from .waiting import UnreachableError

logger = logging.getLogger("ptanoise")
_CONNECT_SECONDS = 5
_NUMERICAL = ("numpy", "scipy", "numba", "scikit-learn", "distributed")
_LOCAL = {
    "distributed.worker.multiprocessing-method": loky.START_METHOD,
    # Dask's default makes glibc hand every matrix back to the system, which doubles a sweep's cost.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**29,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # The coordinator finds out which job kills workers; Dask would blame all that were on them.
    "distributed.scheduler.allowed-failures": 0,
    **{f"distributed.worker.memory.{stage}": False for stage in ("target", "spill", "pause")},
}


def connect(options: Cluster, workers: int, in_background: bool) -> Client:
    dask.config.set({"distributed.admin.large-graph-warning-threshold": "4GB"})
    tls.dask_setup()
    if options.scheduler is None:
        return _start_local(workers, options.worker_gb, in_background)
    files = (options.tls_ca_file, options.tls_cert, options.tls_key)
    for path in filter(None, files):
        if not Path(path).is_file():
            raise InputError(f"There is no TLS file {path}.")
    keys = ("tls_ca_file", "tls_client_cert", "tls_client_key")
    given = {key: str(path) for key, path in zip(keys, files, strict=True) if path}
    security = Security(**given, require_encryption=True) if given else Security()
    try:
        return Client(
            options.scheduler, security=security, timeout=_CONNECT_SECONDS, set_as_default=False
        )
    except OSError as error:
        cause = f" ({error.__cause__})" if str(error.__cause__ or "") else ""
        raise UnreachableError(
            f"The Dask scheduler at {options.scheduler} does not answer{cause}."
        ) from error
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"Cannot use the scheduler at {options.scheduler}: {error}") from error


def check_versions(client: Client, plug_ins: Collection[str] = ()) -> None:
    """Another ptanoise or plug-in is refused. Other libraries only change the last digits."""
    for package in ("ptanoise", *plug_ins, *_NUMERICAL):
        found = client.run(version, package, on_error="return")
        for worker, theirs in found.items():
            if theirs != (ours := version(package)) and not isinstance(theirs, OSError):
                has = f"{package} {theirs}" if isinstance(theirs, str) else f"no {package}"
                text = f"The Dask worker {worker} has {has}, but this machine has {ours}."
                if package not in _NUMERICAL:
                    raise InputError(f"{text} Install the same on the scheduler and all workers.")
                logger.warning(text)
                break


@contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    """Ctrl-C reaches every process of the terminal, but it is for us to stop the workers.

    Threads and processes that start in here inherit the mask, and so do workers that restart.
    """
    with ExitStack() as restore:
        if hasattr(signal, "pthread_sigmask"):
            before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            restore.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _start_local(workers: int, worker_gb: float | None, in_background: bool) -> Client:
    """Single-threaded workers on loopback. One-time TLS keys keep other local users out."""
    dask.config.set(_LOCAL)
    loky.allow_killing()
    with _deaf_to_interrupts():
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            security=True,
            preload=tls.__name__,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            # A worker is ended before the system would have to choose a victim.
            memory_limit=int(worker_gb * 1e9 if worker_gb else 0.8 * MEMORY_LIMIT),
            silence_logs=logging.CRITICAL,
        )
    client = Client(cluster, set_as_default=False)
    if in_background and hasattr(os, "nice"):
        client.register_worker_callbacks(_yield_to_the_dashboard)
    return client


def _yield_to_the_dashboard() -> None:
    os.nice(10)
