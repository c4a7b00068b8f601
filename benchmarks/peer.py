"""Timing ptanoise beside enterprise with PTMCMCSampler. docs/performance.md has the method."""

import contextlib
import io
import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ptanoise_core.sampling.diagnostics import estimate

THINNING = 10
REPLAYED = 300


def seconds_each(function, points):
    function(points[0])
    began = time.process_time()
    for point in points[1:]:
        function(point)
    return (time.process_time() - began) / (len(points) - 1)


def timed(work):
    """Its result, CPU seconds and wall seconds. A cluster that it starts and ends counts too."""
    before = os.times()
    result = work()
    after = os.times()
    return result, sum(after[:4]) - sum(before[:4]), after.elapsed - before.elapsed


@dataclass(frozen=True)
class Peer:
    per_sample: float
    ess: float
    slowest: str
    seconds: float

    @property
    def rate(self):
        return 1 / (self.per_sample * self.seconds)

    def __str__(self):
        return (
            f"{self.per_sample:.0f} iterations a sample (ESS {self.ess:.0f}, {self.slowest}) at "
            f"{self.seconds * 1e3:.0f} ms = {self.rate:.4f}/s"
        )


def measure_peer(pta, description, ln_likelihood, iterations, replayed, seed):
    """PTMCMCSampler's own chain is run on our likelihood, so that it ends in minutes.

    enterprise then evaluates a stretch of the same proposals.
    """
    from ptanoise_core.interop.enterprise_script import sample

    calls, size = [], len(pta.param_names)

    def recorded(vector):
        calls.append(vector.copy())
        return ln_likelihood(vector)

    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        sample(pta, description, Path(folder), iterations, seed, recorded)
        chain = np.loadtxt(Path(folder) / "chain_1.txt")[:, :size]
    kept = chain[-(3 * len(chain) // 8) * 2 :]
    ess = [max(each.ess, 1) for each in estimate(kept.reshape(2, -1, size))]
    stretch = calls[len(calls) // 2 :][: replayed + 1]
    seconds = seconds_each(pta.get_lnlikelihood, stretch) * len(calls) / iterations
    return Peer(len(kept) * THINNING / min(ess), min(ess), pta.param_names[np.argmin(ess)], seconds)
