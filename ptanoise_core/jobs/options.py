"""Which workers to use. Unlike the rest of this folder, it loads without Dask."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..sampling.schedule import CHAINS


def worker_count(asked: int | None) -> int:
    """By default enough for two runs at full speed, without taking over a shared machine."""
    if asked is None:
        # It honours a container's or batch job's share of the cores, but is slow to import.
        from dask.system import CPU_COUNT

        return min(CPU_COUNT, 2 * CHAINS)
    if not 1 <= asked <= 1024:
        raise InputError(f"workers = {asked}: give a number from 1 to 1024.")
    return asked


@dataclass(frozen=True)
class Cluster:
    """Local Dask workers, or an existing cluster.

    Attributes:
        workers: The number of local workers; by default one a core, up to 8.
        scheduler: The address of an existing cluster, to use in their place.
        tls_ca_file: The certificate authority of that cluster.
        tls_cert: This client's certificate.
        tls_key: This client's private key.
        worker_gb: The limit on each local worker's memory in GB; by default 80% of the machine's.
    """

    workers: int | None = None
    scheduler: str | None = None
    tls_ca_file: Path | str | None = None
    tls_cert: Path | str | None = None
    tls_key: Path | str | None = None
    worker_gb: float | None = None

    def __post_init__(self) -> None:
        worker_count(self.workers)
        if self.worker_gb is not None and not 0.5 <= self.worker_gb <= 1e4:
            raise InputError(f"A worker's memory of {self.worker_gb:g} GB is not 0.5 or more.")
