"""A Dask cluster of separate processes on loopback, with TLS. The benchmarks use this too."""

import subprocess
import sys
from contextlib import ExitStack

import psutil
from distributed.security import Security

from ptanoise_core.jobs.options import Cluster

from .support import free_port, until


class ExternalCluster(ExitStack):
    """Its processes work in a folder of their own, and are told of no other."""

    def __init__(self, folder):
        super().__init__()
        keys, self.folder, self.port = Security.temporary(), folder, free_port()
        for name, text in (("cert.pem", keys.tls_ca_file), ("key.pem", keys.tls_client_key)):
            (folder / name).write_text(text)
        files = {"tls_ca_file": "cert.pem", "tls_cert": "cert.pem", "tls_key": "key.pem"}
        files = {key: folder / name for key, name in files.items()}
        self.tls = [f"--{key.replace('_', '-')}={path}" for key, path in files.items()]
        self.address = f"tls://127.0.0.1:{self.port}"
        self.options = Cluster(scheduler=self.address, **files)
        self.arguments = [f"--scheduler={self.address}", *self.tls]

    def _start(self, *words, **options):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = [sys.executable, "-m", "dask", *words, *self.tls, "--no-dashboard"]
        command += ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--protocol=tls"]
        command += ["--preload=ptanoise_core.jobs.tls"]
        process = self.enter_context(subprocess.Popen(command, cwd=self.folder, **quiet, **options))
        self.callback(process.kill)
        return process

    def start_scheduler(self):
        process = self._start("scheduler", f"--port={self.port}")
        until(
            lambda: any(
                c.laddr.port == self.port for c in psutil.Process(process.pid).net_connections()
            )
        )
        return process

    def start_worker(self, **options):
        return self._start("worker", self.address, "--nthreads=1", "--no-nanny", **options)
