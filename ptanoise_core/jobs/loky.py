"""Lets Dask start its workers with loky.

Unlike "spawn", loky does not run the user's script again, which so needs no __main__ guard.
"""

from contextlib import suppress

import psutil
from joblib.externals.loky.backend.process import LokyProcess

START_METHOD = "loky"
"""Importing loky has registered it with multiprocessing."""


def _kill(process: LokyProcess) -> None:
    with suppress(psutil.NoSuchProcess):
        psutil.Process(process.pid).kill()


def allow_killing() -> None:
    """Dask kills a worker that is still busy when the cluster closes, which loky alone cannot."""
    LokyProcess.kill = _kill
