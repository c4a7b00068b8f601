"""ptanoise beside enterprise with PTMCMCSampler, in one run. docs/performance.md has the method.

python -m benchmarks.speed [CASE…] [--iterations N]
"""

import argparse
import contextlib
import io
import os
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import ptanoise
from ptanoise_core.inference.diagnostics import estimate
from ptanoise_core.inference.likelihood import Likelihood
from ptanoise_core.interop.export import describe, to_pta

from .cases import CASES, load

THINNING = 10
REPLAYED = 300


def seconds_each(function, points):
    function(points[0])
    began = time.process_time()
    for point in points[1:]:
        function(point)
    return (time.process_time() - began) / (len(points) - 1)


def our_run(bound, seed, folder):
    """CPU time includes warm-up, the cluster's start and the coordinator."""
    before = os.times()
    run = ptanoise.run(bound.pulsar, bound.model, seed=seed, home=folder, progress=False)
    after = os.times()
    assert run.status().converged, run.status().message
    return run, sum(after[:4]) - sum(before[:4]), after.elapsed - before.elapsed


def peer_chain(bound, pta, iterations, seed, folder):
    """PTMCMCSampler's own chain, run on our likelihood so that it ends in minutes."""
    from ptanoise_core.interop.enterprise_script import sample

    slots, calls = np.array([bound.slot(name) for name in pta.param_names]), []
    point = Likelihood(bound).at(bound.starting_values({}))

    def ln_likelihood(vector):
        nonlocal point
        calls.append(vector.copy())
        point = point.moved(slots, vector)
        return point.ln_l

    with contextlib.redirect_stdout(io.StringIO()):
        sample(pta, describe(bound), folder, iterations, seed, ln_likelihood)
    chain = np.loadtxt(folder / "chain_1.txt")[:, : len(slots)]
    kept = chain[-(3 * len(chain) // 8) * 2 :]
    ess = [each.ess for each in estimate(kept.reshape(2, -1, len(slots)))]
    return len(kept) * THINNING / min(ess), min(ess), pta.param_names[np.argmin(ess)], calls


def compare(case, iterations, seed):
    bound = load(case)
    pta, likelihood = to_pta(bound), Likelihood(bound)
    with tempfile.TemporaryDirectory() as folder:
        run, cpu, wall = our_run(bound, seed, folder)
        status, chains = run.status(), run.chains()
        points = [{name: float(chain[0, n]) for name, chain in chains.items()} for n in range(41)]
        ours, theirs = (seconds_each(f, points) for f in (likelihood, pta.get_lnlikelihood))
        spread = np.ptp([likelihood(point) - pta.get_lnlikelihood(point) for point in points])
        per_sample, ess, slowest, calls = peer_chain(
            bound, pta, iterations, seed, Path(folder) / "peer"
        )
    stretch = calls[len(calls) // 2 :][: REPLAYED + 1]
    per_iteration = seconds_each(pta.get_lnlikelihood, stretch) * len(calls) / iterations
    rate, peer_rate = status.min_ess / cpu, 1 / (per_sample * per_iteration)
    print(
        f"{case}: {bound.pulsar.n_toas} TOAs, {bound.n_columns} columns, {len(chains)} parameters\n"
        f"  ln L: {ours * 1e3:.2f} ms against {theirs * 1e3:.0f} ms = {theirs / ours:.0f} times; "
        f"equal to {spread:.0e}\n"
        f"  ours: ESS {status.min_ess:.0f} in {cpu:.0f} CPU s, {wall:.0f} s wall: {rate:.2f}/s\n"
        f"  peer: {per_sample:.0f} iterations a sample (ESS {ess:.0f}, {slowest}) at "
        f"{per_iteration * 1e3:.0f} ms = {peer_rate:.4f}/s\n"
        f"  effective samples per CPU second: {rate / peer_rate:.0f} times",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["B1855+09"], help=", ".join(CASES))
    parser.add_argument("--iterations", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if not find_spec("fastshermanmorrison"):
        parser.error("the peer needs fastshermanmorrison to run at its best: use `make benchmark`")
    threadpool_limits(1)
    for name in options.cases:
        compare(name, options.iterations, options.seed)
