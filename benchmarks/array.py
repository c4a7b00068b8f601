"""The common process of the 25 EPTA pulsars, beside enterprise with PTMCMCSampler.

python -m benchmarks.array [--home DIR] [--iterations N]

The pulsars' own runs are made first, unless --home already holds them.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import ptanoise
from ptanoise.cli.common import as_text
from ptanoise.figures.array import common_table, correlation_table
from ptanoise_core.jobs.coordinator import Coordinator
from ptanoise_core.model.array import Common
from ptanoise_core.store.store import RunStore
from ptanoise_core.workflows import array, array_results

from .cases import data_folder
from .peer import REPLAYED, measure_peer, timed


def ours(runs, store):
    def sample():
        run = array.create_array(store, runs, Common(), 1, 400)
        return ptanoise.resume(run, progress=False)

    run, cpu, wall = timed(sample)
    status = run.status()
    assert status.converged, status.message
    rate = status.min_ess / cpu
    print(f"ESS {status.min_ess:.0f} in {cpu:.0f} CPU s, {wall:.0f} s wall: {rate:.2f}/s")
    with Coordinator() as coordinator:
        coordinator.warm_up()
        workers = coordinator.workers_for(store.home)
        significance, _, first = timed(lambda: array_results.significance(run, workers))
        correlations, _, second = timed(lambda: array_results.correlations(run, workers))
    print(f"Bayes and dropout factors {first:.0f} s; correlations {second:.0f} s")
    tables = (
        common_table({"": run}, {"": significance}),
        correlation_table(run, {"": correlations}),
    )
    print(*as_text(*tables), sep="\n", flush=True)
    return run, rate


def beside_enterprise(runs, run, rate, iterations):
    from ptanoise_core.interop.enterprise_array import build_array, load, merged

    with tempfile.TemporaryDirectory() as folder:
        ptanoise.export_array(runs, Path(folder) / "array")
        pulsars, models = load(Path(folder) / "array")
    pta, likelihood = build_array(pulsars, models, Common.modes, False), run.problem().likelihood
    order = [pta.param_names.index(name.replace("crn", "gw")) for name in run.model.free_names]
    peer = measure_peer(
        pta, merged(models), lambda x: likelihood.at(x[order]).ln_l, iterations, REPLAYED, 1
    )
    draws = np.concatenate(run.draws()[0])[::97]
    spread = np.ptp(
        [likelihood.at(x).ln_l - pta.get_lnlikelihood(x[np.argsort(order)]) for x in draws]
    )
    print(f"peer: {peer}; ln L equal to {spread:.0e}; {rate / peer.rate:.0f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home")
    parser.add_argument("--iterations", type=int, default=40_000)
    options = parser.parse_args()
    threadpool_limits(1)
    with tempfile.TemporaryDirectory() as scratch:
        store = RunStore(options.home or scratch)
        files = sorted((data_folder() / "epta_dr2").glob("*.feather"))
        runs = ptanoise.run_array(files, seed=1, home=store.home, progress=False)
        beside_enterprise(runs, *ours(runs, store), options.iterations)
