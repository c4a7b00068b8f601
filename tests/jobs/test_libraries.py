"""What we rely on in loky and Dask, beyond what they promise."""

import multiprocessing
import signal
import time
from multiprocessing.process import BaseProcess

import dask
import pytest

from ptanoise_core.jobs import cluster, loky


@pytest.fixture
def busy():
    process = multiprocessing.get_context(loky.START_METHOD).Process(target=time.sleep, args=(600,))
    process.start()
    yield process
    process.terminate()
    process.join()


def test_a_loky_process_can_be_killed(busy):
    loky.allow_killing()
    busy.kill()
    busy.join(60)
    assert busy.exitcode == -signal.SIGKILL
    busy.kill()  # Dask may ask when it has already gone.


def test_loky_alone_still_cannot_kill(busy):
    """When this fails, `allow_killing` can go."""
    with pytest.raises(AttributeError, match="kill"):
        BaseProcess.kill(busy)


def test_dask_has_every_setting_that_we_change():
    """It would ignore a renamed one without a word."""
    defaults = dask.config.merge(*dask.config.defaults)
    for key in cluster._LOCAL:
        # The last part of these is the name of an environment variable.
        setting = key.partition(".MALLOC_")[0]
        assert dask.config.get(setting, "unknown", config=defaults) != "unknown", key


def test_each_task_is_a_group_of_its_own(coordinator, tmp_path):
    """Dask would hold a large group back, whatever its tasks' priorities."""
    workers = coordinator.workers_for(tmp_path)
    futures = [workers.submit(abs, -1) for _ in range(3)]
    assert workers.gather(futures) == [1, 1, 1]
    groups = workers.client.run_on_scheduler(lambda dask_scheduler: [*dask_scheduler.task_groups])
    assert sum(name.startswith("abs") for name in groups) == 3
