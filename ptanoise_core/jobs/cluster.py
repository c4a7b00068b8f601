"""The local Dask cluster."""

import logging
import os
from contextlib import suppress

import dask
import psutil
from distributed import Client, LocalCluster
from joblib.externals.loky.backend.process import LokyProcess

_CONFIG = {
    # Unlike "spawn" it does not run the user's script again, which so needs no __main__ guard.
    "distributed.worker.multiprocessing-method": "loky",
    # Dask's default makes glibc hand every matrix back to the system, which doubles a sweep's cost.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**29,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    "distributed.admin.large-graph-warning-threshold": "4GB",
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


def _kill(process: LokyProcess) -> None:
    """Dask kills a worker that is still busy when the cluster closes, which loky alone cannot."""
    with suppress(psutil.NoSuchProcess):
        psutil.Process(process.pid).kill()


def start_local_cluster(workers: int, in_background: bool) -> Client:
    """Single-threaded workers on loopback. One-time TLS keys keep other local users out."""
    dask.config.set(_CONFIG)
    LokyProcess.kill = _kill
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        security=True,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
    )
    client = Client(cluster, set_as_default=False)
    if in_background and hasattr(os, "nice"):
        client.run(os.nice, 5)
    return client
