import os
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from ptanoise_core.interop.export import missing_enterprise
from ptanoise_core.jobs.coordinator import Coordinator
from ptanoise_core.store.store import RunStore

from .browser import chromium, chromium_path
from .in_process import without_dask
from .support import unavailable

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
threadpool_limits(1)


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("PTANOISE_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        unavailable("PTANOISE_TEST_DATA does not name a folder of real pulsars")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def enterprise():
    if reason := missing_enterprise():
        unavailable(reason)


@pytest.fixture(scope="session")
def coordinator():
    with Coordinator(2) as started:
        yield started


@pytest.fixture(scope="module")
def in_process():
    """For modules that test results, not Dask: their runs spare the start of a cluster."""
    with without_dask():
        yield


@pytest.fixture(scope="module")
def browser():
    if not chromium_path():
        unavailable("Chromium is not on PATH, and PTANOISE_CHROMIUM is not set")
    with chromium() as started:
        yield started


@pytest.fixture
def store(tmp_path):
    return RunStore(tmp_path / "home")
