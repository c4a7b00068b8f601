"""Real processes that die, and resources that run out."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from ptanoise_core import files
from ptanoise_core.errors import InputError
from ptanoise_core.jobs.coordinator import Coordinator
from ptanoise_core.jobs.options import Cluster
from ptanoise_core.store.store import RunStore

from ..browser import server_process
from ..kills import TINY, assert_same_result, committed, outlive_kills
from ..support import FIXED_WHITE, RED, SMALL, bind, finish, small_pulsar, until


@pytest.mark.slow
def test_a_run_outlives_its_worker_its_scheduler_and_its_servers(external, tmp_path):
    outlive_kills(external, tmp_path, servers=4)


def test_those_who_look_at_a_run_do_not_make_it_seem_claimed(store):
    run = store.create(TINY)
    with ThreadPoolExecutor(4) as pool:
        assert not any(pool.map(lambda _: run.is_claimed(), range(1000)))
    lock = run.claim()
    assert run.is_claimed()
    lock.release()


@pytest.mark.slow
def test_a_killed_server_takes_its_own_workers_with_it(store):
    run = store.create(TINY, 1, 100_000)
    run.begin(is_served=True)
    stopped_by_hand = store.create(TINY, 2)
    with server_process(store.home, options=["--workers=1"]) as (server, _):
        until(lambda: run.status().rounds > 0)
        children = psutil.Process(server.pid).children(recursive=True)
        server.kill()
    assert children
    until(lambda: not any(each.is_running() and each.status() != "zombie" for each in children))
    assert stopped_by_hand.status().rounds == 0


@pytest.mark.slow
def test_another_version_and_a_missing_key_are_reported(external, tmp_path):
    external.start_scheduler()
    older = tmp_path / "site/ptanoise-0.0.1.dist-info"
    older.mkdir(parents=True)
    (older / "METADATA").write_text("Metadata-Version: 2.1\nName: ptanoise\nVersion: 0.0.1\n")
    external.start_worker(env=os.environ | {"PYTHONPATH": str(older.parent)})
    coordinator = Coordinator(external.options)
    coordinator.client.wait_for_workers(1)
    with pytest.raises(InputError, match=r"has ptanoise 0\.0\.1, but this machine has"):
        coordinator.__enter__()
    coordinator.close()
    with pytest.raises(InputError, match="scheduler at"):
        Coordinator(Cluster(scheduler=external.address)).__enter__()


@pytest.mark.slow
def test_a_job_out_of_memory_fails_alone(store, coordinator):
    huge = bind(small_pulsar(), {"gp": [RED | {"modes": 2900}]})
    greedy, modest, undisturbed = store.create(huge), store.create(TINY, 1), store.create(TINY, 1)
    with Coordinator(Cluster(workers=1, worker_gb=0.7)) as cramped:
        cramped.launch(modest)
        assert "needs more memory than a worker has" in finish(cramped, greedy).message
        cramped.wait(modest)
    finish(coordinator, undisturbed)
    assert greedy.status().state == "failed"
    assert_same_result(modest, undisturbed)


@pytest.mark.slow
def test_a_full_disk_and_a_damaged_run_fail_alone(store, coordinator, monkeypatch):
    full, damaged, healthy = (store.create(TINY, 1) for _ in range(3))
    make_file = files.tempfile.mkstemp

    def without_room(dir, **options):
        if Path(dir).is_relative_to(full.folder) and len(committed(full)) >= 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return make_file(dir=dir, **options)

    (damaged.folder / "rounds/000000.npz").write_bytes(b"PK half a file")
    with pytest.raises(InputError, match=r"rounds/000000\.npz is damaged"):
        coordinator.launch(damaged)
    with monkeypatch.context() as patched:
        patched.setattr(files.tempfile, "mkstemp", without_room)
        coordinator.launch(healthy)
        status = finish(coordinator, full)
    assert (status.state, "No space left on device" in status.message) == ("failed", True)
    coordinator.wait(healthy)
    finish(coordinator, full)
    assert_same_result(full, healthy)


@pytest.mark.slow
def test_owners_get_equal_shares_of_the_workers(coordinator, tmp_path):
    crowd, single = RunStore(tmp_path / "crowd"), RunStore(tmp_path / "single")
    bound = bind(small_pulsar(one_backend=True), SMALL | {"white": FIXED_WHITE})
    many = [crowd.create(bound, seed, 100_000) for seed in range(4)]
    one = single.create(bound, 9, 100_000)
    for run in (*many, one):
        coordinator.launch(run)

    def sweeps(runs):
        return sum(each.ln_l.size for run in runs for each in run.rounds())

    # Between the stages of its warm-up a run has no tasks waiting, and so cannot use its share.
    until(lambda: all(run.status().sweeps for run in (*many, one)))
    crowds, singles = sweeps(many), sweeps([one])
    until(lambda: sweeps(many) > crowds + 3000)
    ratio = (sweeps([one]) - singles) / (sweeps(many) - crowds)
    for run in (*many, one):
        run.cancel()
    assert all(coordinator.wait(run, 60) for run in (*many, one))
    # Shared by run, it would be a quarter.
    assert 0.6 < ratio < 2
