"""A scheduler that goes away at the worst moment. Whoever waits for it must find out."""

import errno
import itertools
import signal
import threading

import pytest
from distributed import Client, Future

from ptanoise_core.jobs.coordinator import Coordinator
from ptanoise_core.jobs.fairness import Workers
from ptanoise_core.jobs.waiting import UnreachableError
from ptanoise_core.sampling.schedule import SCOUTS

from ..kills import TINY
from ..support import finish, until

pytestmark = pytest.mark.slow


def is_waiting(run):
    status = run.status()
    assert status.state == "running", status.message
    return status.message == "Waiting for the Dask scheduler."


def test_a_run_waits_if_the_scheduler_dies_before_its_last_task_is_sent(
    external, store, monkeypatch
):
    """Dask's client cancels its tasks as it closes, but not one that is sent meanwhile."""
    scheduler, submit, scouts = external.start_scheduler(), Workers.submit, itertools.count(1)

    def die_first(workers, *arguments, spread=False):
        if spread and next(scouts) == SCOUTS:
            scheduler.kill()
            until(lambda: workers.client.status != "running")
            closing.start()
        return submit(workers, *arguments, spread=spread)

    monkeypatch.setattr(Workers, "submit", die_first)
    with Coordinator(external.options) as coordinator:
        # As a server does, to make a new connection.
        closing = threading.Timer(0.3, coordinator.client.close)
        coordinator.launch(run := store.create(TINY))
        until(lambda: is_waiting(run), 30)
        closing.join()


def test_runs_wait_for_a_scheduler_that_is_frozen(external, store):
    scheduler = external.start_scheduler()
    runs = [store.create(TINY, seed) for seed in range(2)]
    with Coordinator(external.options) as coordinator:
        scheduler.send_signal(signal.SIGSTOP)
        try:
            # One takes the connection that is open, and the other cannot make a new one.
            for run in runs:
                coordinator.launch(run)
            until(lambda: any(map(is_waiting, runs)), 30)
        finally:
            scheduler.send_signal(signal.SIGCONT)


def test_a_run_goes_on_whatever_a_closing_client_raises(external, store, monkeypatch):
    def close_once(client, *arguments, **options):
        monkeypatch.undo()
        client.close()
        raise RuntimeError("ConnectionPool is closed")

    external.start_scheduler()
    external.start_worker()
    monkeypatch.setattr(Client, "submit", close_once)
    with Coordinator(external.options) as coordinator:
        assert finish(coordinator, store.create(TINY, 1, 20)).converged


def test_no_task_is_awaited_that_will_never_end(external, tmp_path):
    external.start_scheduler()
    with Coordinator(external.options) as coordinator:
        workers = coordinator.workers_for(tmp_path)
        cancelled, unserved = workers.submit(abs, -1), workers.submit(abs, -2)
        cancelled.cancel()
        with pytest.raises(UnreachableError, match="connection to the Dask scheduler was lost"):
            workers.gather([unserved, cancelled])
        workers.client.close()
        with pytest.raises(UnreachableError):
            workers.gather([Future("sent while it closed", workers.client)])
        with pytest.raises(UnreachableError):
            workers.submit(abs, -3)


def test_a_tasks_own_error_is_not_blamed_on_the_scheduler(coordinator, tmp_path):
    workers = coordinator.workers_for(tmp_path)
    with pytest.raises(OSError, match="absent") as raised:
        workers.gather([workers.submit(abs, -1), workers.submit(open, str(tmp_path / "absent"))])
    assert raised.value.errno == errno.ENOENT
