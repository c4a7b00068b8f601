"""The noise values embedded in the 25 EPTA DR2 files, against our posteriors of the same models.

python -m benchmarks.released [--home DIR]
"""

import argparse
import tempfile
from collections import defaultdict

import numpy as np

import ptanoise
from ptanoise_core.interop.noise_dictionary import match_noise

from .cases import data_folder


def ranks(run):
    """By parameter, the share of our draws that lie below the released value."""
    released, chains = match_noise(run.bound, run.pulsar.noise).used, run.chains()
    return {
        name: np.mean(chains[name] < value) for name, value in released.items() if name in chains
    }


def report(runs):
    by_kind = defaultdict(dict)
    for run in runs:
        assert run.status().converged
        parameters = {each.name: each for each in run.bound.parameters}
        for name, rank in ranks(run).items():
            by_kind[parameters[name].quantity.key][name] = rank
    for kind, own in by_kind.items():
        distance = 2 * np.abs(np.array(list(own.values())) - 0.5)
        counts = (np.sum(distance <= level) for level in (0.68, 0.95, 0.997))
        print(
            "{}: {} values; {} within 68%, {} within 95%, {} within 99.7%".format(
                kind, len(own), *counts
            )
        )
        for name in np.array(list(own))[distance > 0.997]:
            print(f"  {name} has rank {own[name]:.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home")
    with tempfile.TemporaryDirectory() as scratch:
        files = sorted((data_folder() / "epta_dr2").glob("*.feather"))
        home = parser.parse_args().home or scratch
        report(ptanoise.run_array(files, seed=1, home=home, progress=False))
