"""A small site for browser tests: three pulsars with converged runs, and their common process."""

from dataclasses import replace

import ptanoise
from ptanoise_core.jobs.coordinator import Coordinator
from ptanoise_core.model.array import Common
from ptanoise_core.store.store import RunStore
from ptanoise_core.workflows.array import create_array

from ..arrays import MODEL, simulated_array
from ..in_process import without_dask
from ..support import DM, bind, finish

QP = {"label": "Periodic", "white": MODEL["white"], "gp": [DM | {"kind": "qp", "dt": 90}]}


def small_site(folder):
    """The runs of P0, P1 and P2, then P0's with ECORR, P0's of QP, and the array's."""
    (folder / "data").mkdir()
    pulsars = [replace(each, truth=None) for each in simulated_array(3, -13.2)]
    for pulsar in pulsars:
        ptanoise.save_pulsar(pulsar, folder / f"data/{pulsar.name}.feather")
    with_ecorr = MODEL | {"white": MODEL["white"] | {"ecorr": True}}
    bounds = [*(bind(pulsar, MODEL) for pulsar in pulsars), bind(pulsars[0], with_ecorr)]
    store = RunStore(folder / "home")
    with without_dask(), Coordinator(1) as coordinator:
        runs = [store.create(bound, 1, 20) for bound in (*bounds, bind(pulsars[0], QP))]
        assert all(finish(coordinator, run).converged for run in runs)
        runs.append(create_array(store, runs[:3], Common(3), 1, 20))
        assert finish(coordinator, runs[-1]).converged
    return runs
