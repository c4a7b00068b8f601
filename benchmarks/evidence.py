"""Evidences of J1741+1351 against direct integration, dynesty and the product space.

python -m benchmarks.evidence [integration] [scatter] [others] [grid] [quick-grid]
"""

import sys
import tempfile
import time

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.special import softmax
from threadpoolctl import threadpool_limits

import ptanoise
from ptanoise.api import inputs
from ptanoise_core.evidence.bridge import Evidence
from ptanoise_core.jobs.coordinator import Coordinator
from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.model.variants import Grid
from ptanoise_core.store.store import RunStore
from ptanoise_core.workflows.league import League
from ptanoise_core.workflows.product_space import product_space

from .cases import data_folder

PULSAR = ptanoise.load_pulsar(data_folder() / "ng12p5/J1741+1351_dmx.feather")
WHITE = {k: v for k, v in PULSAR.noise.items() if "red_noise" not in k}
RED = {"kind": "powerlaw"}


def bind(*gps, fix=None):
    tables = {"white": {"equad": "tn"}, "gp": list(gps), "solar_wind": {"n_earth": 6.9}}
    return inputs.bind(PULSAR, tables, fix)[0]


def dm(kind):
    return {"kind": kind, "index": 2}


def finished(bounds, coordinator, store, seeds=None):
    runs = [
        store.create(b, seed) for b, seed in zip(bounds, seeds or [1] * len(bounds), strict=True)
    ]
    for run in runs:
        coordinator.launch(run, queued=True)
    for run in runs:
        coordinator.wait(run)
        assert run.status().converged
    return runs


def shown(evidence):
    return f"{evidence.value:.3f} ± {evidence.error:.3f}"


def integrate(bound, cells, count=100_000):
    """One random point to a cell maps the prior; importance sampling on that map integrates it.

    It uses nothing from a run.
    """
    (process,), rng = bound.processes, np.random.default_rng(0)
    point = Likelihood(bound).at(bound.starting_values({}))
    conditional = point.conditional(process)
    low, high = bound.low[process.slots], bound.high[process.slots]
    offset = point.ln_l - conditional(point.values[process.slots])

    def ln_l_in(chosen):
        corners = np.transpose(np.unravel_index(chosen, cells))
        unit = (corners + rng.random(corners.shape)) / cells
        return offset + np.array([conditional(values) for values in low + (high - low) * unit])

    nearby = maximum_filter(ln_l_in(np.arange(np.prod(cells))).reshape(cells), 3).ravel()
    chance = 0.9 * softmax(0.8 * nearby) + 0.1 / len(nearby)
    chosen = rng.choice(len(chance), count, p=chance)
    ln_weights = ln_l_in(chosen) - np.log(chance[chosen] * len(chance))
    weights = np.exp(ln_weights - ln_weights.max())
    error = weights.std() / weights.mean() / count**0.5
    return Evidence(ln_weights.max() + np.log(weights.mean()), error)


def integration(coordinator, store):
    grids = {"ridge": (200,), "se": (60, 60), "qp": (20, 12, 8, 150)}
    bounds = [bind(dm(kind), fix=WHITE) for kind in grids]
    direct = coordinator.client.map(integrate, bounds, list(grids.values()), pure=False)
    for run, found in zip(finished(bounds, coordinator, store), direct, strict=True):
        bridged = shown(run.status().evidence)
        print(f"{run.model.title}: bridge {bridged}, direct {shown(found.result())}", flush=True)


def scatter(coordinator, store):
    runs = finished([bind(RED, dm("qp"))] * 10, coordinator, store, range(10))
    statuses = [run.status() for run in runs]
    values, errors = np.transpose([(s.evidence.value, s.evidence.error) for s in statuses])
    cost = [s.evidence_seconds / s.cpu_seconds for s in statuses]
    print(
        f"ten seeds, {len(runs[0].bound.free_names)} parameters: scatter {values.std(ddof=1):.3f}, "
        f"quoted {errors.min():.3f} to {errors.max():.3f}; "
        f"cost {min(cost):.0%} to {max(cost):.0%} of the run",
        flush=True,
    )


def nested(bound):
    import dynesty

    point, slots = Likelihood(bound).at(bound.starting_values({})), np.flatnonzero(bound.is_free)
    point.ln_l  # noqa: B018  (so that its neighbours share its Gram matrix)
    sampler = dynesty.NestedSampler(
        lambda draw: max(point.moved(slots, draw).ln_l, -1e300),
        lambda unit: bound.low[slots] + (bound.high - bound.low)[slots] * unit,
        len(slots),
        nlive=400,
        sample="rwalk",
        rstate=np.random.default_rng(0),
    )
    sampler.run_nested(dlogz=0.1, print_progress=False)
    return f"{sampler.results.logz[-1]:.3f} ± {sampler.results.logzerr[-1]:.3f}"


def others(coordinator, store):
    chromatic = {"kind": "se", "index": 4}
    models = [(RED, dm("se")), (RED, dm("qp")), (RED, dm("se"), chromatic)]
    bounds = [bind(*gps, fix=WHITE) for gps in models]
    runs = finished(bounds, coordinator, store)
    for run, found in zip(
        runs,
        coordinator.client.gather(coordinator.client.map(nested, bounds, pure=False)),
        strict=True,
    ):
        size = len(run.bound.free_names)
        print(
            f"{run.model.title}, {size} parameters: "
            f"bridge {shown(run.status().evidence)}, dynesty {found}",
            flush=True,
        )
    entries = League.of_exactly(
        finished([bind(*gps) for gps in models], coordinator, store)
    ).entries
    for entry, factor in zip(
        entries, product_space([e.run for e in entries], coordinator), strict=True
    ):
        print(
            f"{entry.run.model.title}, free white: log10 B {entry.factor}, product space {factor}",
            flush=True,
        )


def grid(coordinator, store, is_quick=False):
    """The NANOGrav paper's twelve kernel pairs. The quick setting's own fit is timed too."""
    began, base = time.monotonic(), bind(RED, dm("se"))
    if is_quick:
        (flexible,) = finished(
            [bind(RED, dm("qp"), {"kind": "qp", "index": 4})], coordinator, store
        )
        base = bind(RED, dm("se"), fix=flexible.white_medians())
    pairs = Grid({"dm_gp": ["se", "qp", "se_rf", "qp_rf"], "chrom_gp": [None, "se", "qp"]})
    runs = coordinator.ensure(store, pairs.bind(base), 400, 1)
    for run in runs:
        coordinator.wait(run)
    print(
        f"twelve pairs, {'fixed' if is_quick else 'free'} white noise: "
        f"{time.monotonic() - began:.0f} s"
    )
    for entry in League.of_exactly(runs).entries:
        status = entry.status
        cost = f"{status.evidence_seconds / status.cpu_seconds:.0%}"
        print(
            f"  {entry.factor!s:14} {status.state} ±{status.evidence.error:.2f} "
            f"{cost} {entry.run.model.title}",
            flush=True,
        )


PARTS = {
    "integration": integration,
    "scatter": scatter,
    "others": others,
    "grid": grid,
    "quick-grid": lambda *shared: grid(*shared, is_quick=True),
}

if __name__ == "__main__":
    threadpool_limits(1)
    with Coordinator() as coordinator:
        for part in sys.argv[1:] or PARTS:
            with tempfile.TemporaryDirectory() as home:
                PARTS[part](coordinator, RunStore(home))
