"""Reproduces the published results and calibrates the sampler. It rewrites docs/results.md.

python -m benchmarks.validate [PART…] [--home DIR]
"""

import argparse
import tempfile

from ptanoise_core.jobs.coordinator import Coordinator
from ptanoise_core.store.store import RunStore
from tests.calibration import DRAWS, ESS, EVERY_UPDATE, LAYERS_AND_PRIORS, rank_p_values, ranks

from .differences import differences
from .nanograv import posteriors, selections
from .pages import publish
from .ppta import ppta, ppta_cut
from .released import released


def calibration(coordinator, _store):
    return _calibrated(coordinator, EVERY_UPDATE, 200)


def layers(coordinator, _store):
    return _calibrated(coordinator, LAYERS_AND_PRIORS, 120)


def _calibrated(coordinator, tables, simulations):
    futures = coordinator.client.map(ranks, range(simulations), tables=tables)
    p_values = rank_p_values(coordinator.client.gather(futures))
    together, worst = p_values.pop("all"), min(p_values, key=p_values.get)
    return (
        f"{simulations} pulsars were drawn from the prior, and each was run until it converged at "
        f"an ESS of {ESS}. Each of {len(p_values) - 1} true values, and the true ln L, was ranked "
        f"among {DRAWS} of the run's draws. A test of the posteriors' widths gives p = "
        f"{together:.2f} for all ranks together. Tested singly for shift and width, "
        f"{sum(p < 0.05 for p in p_values.values())} lie below 0.05, where "
        f"{0.05 * len(p_values):.1f} are expected, and the least is {p_values[worst]:.3f} "
        f"(`{worst.removeprefix('J0000+0000_')}`)."
    )


PARTS = {
    part.__name__: part
    for part in (calibration, layers, ppta, ppta_cut, posteriors, differences, released, selections)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--home", help="a store that keeps the runs, so that a repeat resumes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Coordinator() as coordinator:
        for name in options.parts:
            store = RunStore(options.home or scratch)
            publish("results.md", name, PARTS[name](coordinator, store))
