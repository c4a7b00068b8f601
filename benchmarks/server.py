"""A shared server under load.

python -m benchmarks.server [workers] [sessions] [memory] [runs] [kills]
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import requests

from ptanoise.presets import presets_by_name
from ptanoise_core.jobs.coordinator import Coordinator
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.demo import demo_pulsar
from ptanoise_core.sampling.schedule import sampled
from ptanoise_core.store.store import RunStore
from tests.browser import Dashboard, chromium, server_process, serving
from tests.clusters import ExternalCluster
from tests.kills import outlive_kills
from tests.support import finish, until

from .cases import load
from .dashboard import timed

ENDLESS_ESS = 100_000


def _demo():
    pulsar = demo_pulsar("demo-qp")
    return BoundModel(pulsar, next(iter(presets_by_name(pulsar).values())).model)


def _next_commit(run):
    """The sweeps so far, the time, and this process's CPU time."""
    rounds = run.status().rounds
    until(lambda: run.status().rounds > rounds)
    segments = [len(each.draws) for each in sampled(run.rounds())]
    sweeps = sum(each.ln_l.size for each in sampled(run.rounds()))
    return np.array([sweeps, sum(segments), time.perf_counter(), time.process_time()])


def workers(home):
    with ExternalCluster(home) as cluster:
        cluster.start_scheduler()
        cluster.start_worker()
        cluster.start_worker()
        with Coordinator(cluster.options) as coordinator:
            coordinator.client.wait_for_workers(2)
            run = RunStore(home / "store").create(load("se-qp"), 1, ENDLESS_ESS)
            coordinator.launch(run)
            until(lambda: run.status().sweeps > 0)
            for count in (2, 1):
                coordinator.client.retire_workers(list(coordinator.client.nthreads())[count:])
                began = _next_commit(run)
                time.sleep(20)
                sweeps, segments, wall, cpu = _next_commit(run) - began
                print(
                    f"{count} workers: {sweeps / wall:.1f} sweeps/s; a segment takes "
                    f"{count * wall / segments:.2f} s, and {1e3 * cpu / segments:.0f} ms of the "
                    "coordinator's",
                    flush=True,
                )


def sessions(home, count=20, toggles=40):
    """All pages stay open, and take turns to toggle."""
    run = RunStore(home).create(_demo(), 1, ENDLESS_ESS)
    with chromium() as browser, serving(home) as url:
        apps, seconds = [Dashboard(browser, url, tab="Reconstruction") for _ in range(count)], []
        apps[0].visit(f"?run={run.id}")
        apps[0].button("Resume").click()
        until(lambda: run.status().sweeps > 0)
        for number in range(toggles):
            turn, place = divmod(number, count - 1)
            app, began = apps[1 + place], time.perf_counter()
            with app.redraw():
                app.button(("Ridge", "SE", "Power law")[turn % 3], ".card-dm").click()
            seconds.append(time.perf_counter() - began)
        assert run.status().state == "running"
    median, high = np.percentile(seconds, [50, 95])
    print(f"{count} sessions: median {median:.2f} s, 95th percentile {high:.2f} s", flush=True)


def memory(home, batches=4, size=50):
    """Sessions are opened by requests for the page, and expire since no browser connects."""
    with server_process(home) as (server, url), requests.Session() as client:
        for batch in range(1, batches + 1):
            for _ in range(size):
                client.get(f"{url}&tab=Reconstruction").raise_for_status()
            time.sleep(40)
            megabytes = psutil.Process(server.pid).memory_info().rss / 1e6
            print(f"after {batch * size} sessions: {megabytes:.0f} MB", flush=True)


def runs(home, count=1000):
    run = RunStore(home).create(_demo(), 1, 50)
    with Coordinator() as coordinator:
        finish(coordinator, run)
    for number in range(count - 1):
        shutil.copytree(run.folder, run.folder.with_name(f"20200101-000000-{number:06x}"))
    with chromium() as browser, serving(home) as url:
        app = Dashboard(browser, url)
        app.page.wait_for_timeout(5000)
        for visit in ("first", "second"):
            with timed(f"Runs page with {count} runs, {visit} visit"):
                app.go("Runs")
                app.page.get_by_role("cell", name=run.id).wait_for()
            app.go("Pulsar")
            app.page.wait_for_timeout(1000)


def kills(folder, servers=20):
    (folder / "cluster").mkdir()
    with ExternalCluster(folder / "cluster") as external:
        outlive_kills(external, folder, servers)
    print(f"A run outlived its worker, its scheduler and {servers} servers, to the bit", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (workers, sessions, memory, runs, kills)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
