import json
import os
import signal
import time

import numpy as np
import psutil
import pytest

import ptanoise
from ptanoise_core.errors import InputError
from ptanoise_core.jobs.coordinator import Coordinator
from ptanoise_core.store.store import RunStore

from ..support import FIXED_WHITE, RED, SMALL, bind, finish, small_pulsar

BOUND = bind(small_pulsar(one_backend=True), SMALL)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def assert_same_draws(run, other):
    assert run.status().estimates == other.status().estimates
    assert run.status().evidence == other.status().evidence
    for ours, theirs in zip(run.rounds(), other.rounds(), strict=True):
        np.testing.assert_array_equal(ours.draws, theirs.draws)
        np.testing.assert_array_equal(ours.coefficients, theirs.coefficients)


@pytest.fixture(scope="module")
def unbroken(coordinator, tmp_path_factory):
    run = RunStore(tmp_path_factory.mktemp("home")).create(BOUND, seed=5)
    finish(coordinator, run)
    return run


def test_a_run_stops_by_itself_once_converged(unbroken):
    status = unbroken.status()
    assert status.converged
    assert list(status.estimates) == BOUND.free_names
    assert status.min_ess >= 400
    assert status.max_rhat <= 1.02
    assert status.sweeps < unbroken.settings.max_sweeps
    for name, chains in unbroken.chains().items():
        assert chains.shape == (4, status.sweeps)
        assert np.median(chains) == status.estimates[name].median


def test_the_store_keeps_data_model_seed_and_versions(unbroken):
    run = ptanoise.open_run(unbroken.id, unbroken.folder.parent.parent)
    assert run.pulsar.fingerprint == BOUND.pulsar.fingerprint
    assert (run.model, run.settings.seed) == (BOUND.model, 5)
    assert run.record["versions"]["numpy"] == np.__version__


@pytest.mark.slow
def test_a_seed_gives_the_same_draws_on_any_number_of_workers(unbroken, store):
    run = store.create(BOUND, seed=5)
    with Coordinator(1) as single:
        finish(single, run)
    assert_same_draws(run, unbroken)


@pytest.mark.slow
def test_a_run_cancelled_in_every_stage_resumes_to_the_unbroken_one(unbroken, coordinator, store):
    run_id = store.create(BOUND, seed=5).id
    for stage in ("scouting", "tuning", "sampling"):
        run = store.open(run_id)
        coordinator.launch(run)
        wait_for(lambda run=run, stage=stage: any(each.stage == stage for each in run.rounds()))
        run.cancel()
        coordinator.wait(run)
        assert run.status().state == "cancelled"
    assert finish(coordinator, store.open(run_id)).converged
    assert_same_draws(store.open(run_id), unbroken)


@pytest.mark.slow
def test_a_killed_worker_changes_nothing(unbroken, coordinator, store):
    run = store.create(BOUND, seed=5)
    coordinator.launch(run)
    wait_for(lambda: len(run.rounds()) >= 2)
    os.kill(next(iter(coordinator.client.run(os.getpid).values())), signal.SIGKILL)
    assert coordinator.wait(run, 200)
    assert_same_draws(run, unbroken)


@pytest.mark.slow
def test_a_spent_budget_is_reported_and_can_be_extended(unbroken, coordinator, store):
    run = store.create(BOUND, seed=5, max_sweeps=50)
    status = finish(coordinator, run)
    assert (status.state, status.sweeps < unbroken.status().sweeps) == ("unconverged", True)
    assert "Not converged" in status.message
    while (status := finish(coordinator, run)).state == "unconverged":
        assert status.sweeps < 2000
    assert_same_draws(run, unbroken)


def test_another_seed_gives_other_draws(unbroken, coordinator, store):
    run = store.create(BOUND, seed=6, max_sweeps=4)
    finish(coordinator, run)
    assert not np.isin(run.rounds()[0].draws, unbroken.rounds()[0].draws).any()


def test_a_run_has_one_writer_and_is_interrupted_without_it(store):
    run = store.create(BOUND)
    assert run.status().state == "interrupted"
    lock = run.claim()
    assert store.open(run.id).status().state == "running"
    for action in (store.open(run.id).claim, lambda: store.delete(run)):
        with pytest.raises(InputError, match="already running"):
            action()
    lock.release()
    store.delete(run)
    assert store.ids() == []


@pytest.mark.slow
def test_a_failing_run_fails_alone(coordinator, store):
    hopeless = {
        "white": FIXED_WHITE,
        "gp": [RED | {"log10_A": -5, "gamma": 15, "span": 1e6, "modes": 30}],
    }
    bad, good = store.create(bind(BOUND.pulsar, hopeless)), store.create(BOUND, ess=50)
    coordinator.launch(good)
    status = finish(coordinator, bad)
    assert (status.state, "round-off" in status.message) == ("failed", True)
    coordinator.wait(good)
    assert good.status().converged


def test_a_model_without_free_parameters_is_reconstructed(coordinator, store):
    run = store.create(
        bind(BOUND.pulsar, {"white": FIXED_WHITE, "gp": [RED | {"log10_A": -13, "gamma": 3}]})
    )
    assert finish(coordinator, run).converged
    assert np.all(np.diff(ptanoise.reconstruct(run).components[0].bands, axis=0) > 0)


def test_a_newer_format_is_refused(store):
    path = store.create(BOUND).folder / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))
    assert "its format is 2" in store.runs()[0].status().message


@pytest.mark.parametrize("name", ["../pulsars", "nothing", ""])
def test_only_stored_runs_can_be_opened(store, name):
    with pytest.raises(InputError, match="There is no run"):
        store.open(name)


def test_the_cluster_listens_on_loopback_only_and_behind_tls(coordinator):
    assert coordinator.client.scheduler.address.startswith("tls://127.0.0.1:")
    pids = [os.getpid(), *coordinator.client.run(os.getpid).values()]
    sockets = [
        s for pid in pids for s in psutil.Process(pid).net_connections() if s.status == "LISTEN"
    ]
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}


@pytest.mark.slow
def test_closing_ends_a_worker_that_is_still_busy():
    with Coordinator(1) as single:
        (pid,) = single.client.run(os.getpid).values()
        busy = single.client.submit(time.sleep, 600)
        wait_for(
            lambda: any(
                single.client.run(lambda dask_worker: bool(dask_worker.active_threads)).values()
            )
        )
        assert not busy.done()
    assert not psutil.pid_exists(pid)
