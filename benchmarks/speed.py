"""ptanoise beside enterprise with PTMCMCSampler, in one run. docs/performance.md has the method.

python -m benchmarks.speed [CASE…] [--iterations N]
"""

import argparse
import tempfile
from importlib.util import find_spec

import numpy as np
from threadpoolctl import threadpool_limits

import ptanoise
from ptanoise_core.inference.likelihood import Likelihood
from ptanoise_core.interop.export import describe, to_pta

from .cases import CASES, load
from .peer import measure_peer, seconds_each, timed


def following(bound, names):
    """Our ln L for a chain's successive vectors, reusing what they have in common."""
    slots = np.array([bound.slot(name) for name in names])
    point = Likelihood(bound).at(bound.starting_values({}))

    def ln_likelihood(vector):
        nonlocal point
        point = point.moved(slots, vector)
        return point.ln_l

    return ln_likelihood


def compare(case, iterations, seed):
    bound = load(case)
    pta, likelihood = to_pta(bound), Likelihood(bound)
    with tempfile.TemporaryDirectory() as home:
        options = {"seed": seed, "home": home, "progress": False}
        run, cpu, wall = timed(lambda: ptanoise.run(bound.pulsar, bound.model, **options))
        status, chains = run.status(), run.chains()
    assert status.converged, status.message
    points = [{name: float(chain[0, n]) for name, chain in chains.items()} for n in range(41)]
    ours, theirs = (seconds_each(f, points) for f in (likelihood, pta.get_lnlikelihood))
    spread = np.ptp([likelihood(point) - pta.get_lnlikelihood(point) for point in points])
    peer = measure_peer(pta, describe(bound), following(bound, pta.param_names), iterations, seed)
    rate = status.min_ess / cpu
    print(
        f"{case}: {bound.pulsar.n_toas} TOAs, {bound.n_columns} columns, {len(chains)} parameters\n"
        f"  ln L: {ours * 1e3:.2f} ms against {theirs * 1e3:.0f} ms = {theirs / ours:.0f} times; "
        f"equal to {spread:.0e}\n"
        f"  ours: ESS {status.min_ess:.0f} in {cpu:.0f} CPU s, {wall:.0f} s wall: {rate:.2f}/s\n"
        f"  peer: {peer}\n"
        f"  effective samples per CPU second: {rate / peer.rate:.0f} times",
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
