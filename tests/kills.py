"""A run whose processes are killed, for the tests and at length for benchmarks/server.py."""

import time
from dataclasses import replace

import numpy as np
import requests

from ptanoise.cli import main
from ptanoise_core.jobs.coordinator import Coordinator
from ptanoise_core.store.store import RunStore

from .browser import server_process
from .in_process import without_dask
from .support import DM, FIXED_WHITE, SMALL, bind, finish, small_pulsar, until

TINY = bind(small_pulsar(one_backend=True), {"white": FIXED_WHITE, "gp": [DM]})


def committed(run):
    return {path.name: path.read_bytes() for path in run.folder.glob("rounds/*.npz")}


def assert_same_result(run, undisturbed):
    assert run.status().converged
    assert np.array_equal(run.draws()[0], undisturbed.draws()[0])
    assert run.status().evidence == undisturbed.status().evidence


def outlive_kills(external, folder, servers):
    """Asserts that a run ends as an undisturbed one does, though its processes are killed."""
    store, ess = RunStore(folder / "home"), 1200 + 60 * servers
    scheduler, worker, rng = (
        external.start_scheduler(),
        external.start_worker(),
        np.random.default_rng(0),
    )
    bound = bind(small_pulsar(one_backend=True), SMALL)
    run, undisturbed = (each.create(bound, 7, ess) for each in (store, RunStore(folder / "other")))
    for each in (run, undisturbed):
        each.reopen(replace(each.settings, segment_sweeps=10), each.status())
    run.begin(is_served=True)

    def advances():
        rounds = run.status().rounds
        until(lambda: run.status().rounds > rounds)

    kept = {}
    for number in range(servers):
        with server_process(store.home, options=external.arguments) as (server, _):
            # Most fall among its commits, and some while it is being taken up.
            advances() if number % 4 else until(run.is_claimed)
            time.sleep(rng.uniform(0, 0.3))
            kept |= committed(run)
            server.kill()
        assert run.status().state == "interrupted"
        assert kept.items() <= committed(run).items()
    assert kept

    with server_process(store.home, options=external.arguments) as (_, url):
        health = url.replace("/?", "/health?")
        advances()
        worker.kill()
        worker = external.start_worker()
        advances()
        scheduler.kill()
        until(lambda: "Waiting for the Dask scheduler" in run.status().message)
        assert requests.get(health).status_code == 503
        worker.kill()
        external.start_scheduler()
        external.start_worker()
        # The command line uses the same store and cluster meanwhile.
        other = store.create(TINY, 1, 50)
        assert main(["resume", other.id, f"--home={store.home}", *external.arguments]) == 0
        until(lambda: run.status().state != "running")
        assert requests.get(health).json() == {"status": "ok"}

    with without_dask(), Coordinator(1) as coordinator:
        finish(coordinator, undisturbed)
    assert_same_result(run, undisturbed)
    assert kept.items() <= committed(run).items()
