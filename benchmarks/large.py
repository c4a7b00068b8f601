"""The time and memory of a large model, as its epochs get ten times the TOAs."""

import re
import tempfile
from pathlib import Path

from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits

import ptanoise
from ptanoise.api.inputs import bind
from ptanoise_core.interop.export import to_pta
from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.sampling.chain import advance
from ptanoise_core.sampling.sweeps import steps_for

from .cases import simulated
from .pages import table
from .peer import seconds_each, timed

MODEL = {
    "gp": [
        {"kind": "powerlaw"},
        {"kind": "qp_rf", "index": 2, "dt": 3},
        {"kind": "qp", "index": 4, "dt": 3},
    ]
}


def measure(path, is_peer):
    """In a process of its own, so that the peak memory is this job's."""
    threadpool_limits(1)
    bound = bind(path, MODEL)[0]
    start = bound.starting_values({})[bound.is_free]
    points = [dict(zip(bound.free_names, start + 0.01 * n, strict=True)) for n in range(3)]
    if is_peer:
        seconds, sweep = seconds_each(to_pta(bound).get_lnlikelihood, points[:2]), ""
    else:
        likelihood = Likelihood(bound)
        seconds = seconds_each(likelihood, points)
        steps = steps_for(likelihood)
        sweep = f"{timed(lambda: advance(likelihood, steps, start, (0,), 2))[1] / 2:.1f} s"
    # getrusage would count the parent's memory too.
    gigabytes = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e6
    sizes = (f"{bound.pulsar.n_toas:,}", f"{bound.n_columns:,}")
    name = "enterprise" if is_peer else "ptanoise"
    return name, *sizes, f"{seconds:.2f} s", sweep, f"{gigabytes:.2f} GB"


def large_table():
    rows = []
    for sub_bands, is_peer in ((8, False), (80, False), (80, True)):
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as process:
            ptanoise.save_pulsar(simulated(sub_bands), path := Path(folder) / "pulsar.feather")
            rows.append(process.submit(measure, path, is_peer).result())
    return table(("", "TOAs", "Columns", "ln L", "A sweep", "Peak memory"), rows)
