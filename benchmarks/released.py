"""The noise values embedded in the 25 EPTA DR2 files, against our posteriors of the same models."""

from collections import defaultdict

import numpy as np

import ptanoise
from ptanoise.presets import released_model
from ptanoise_core.interop.noise_dictionary import match_noise
from ptanoise_core.model.bound import BoundModel

from .cases import data_folder
from .nanograv import converged
from .pages import table


def ranks(run):
    """By parameter, the share of our draws that lie below the released value."""
    released, chains = match_noise(run.bound, run.pulsar.noise).used, run.chains()
    return {
        name: np.mean(chains[name] < value) for name, value in released.items() if name in chains
    }


def released(coordinator, store):
    pulsars = map(ptanoise.load_pulsar, sorted((data_folder() / "epta_dr2").glob("*.feather")))
    bounds = [BoundModel(p, released_model(p)) for p in pulsars]
    by_kind, rows = defaultdict(dict), []
    for run in converged(coordinator, store, bounds):
        parameters = {each.name: each for each in run.bound.parameters}
        for name, rank in ranks(run).items():
            by_kind[parameters[name].quantity.key][name] = rank
    for kind, ranked in by_kind.items():
        distance = 2 * np.abs(np.array(list(ranked.values())) - 0.5)
        counts = (np.sum(distance <= level) for level in (0.68, 0.95, 0.997))
        beyond = ", ".join(f"`{name}`" for name in np.array(list(ranked))[distance > 0.997])
        rows.append((f"`{kind}`", len(ranked), *counts, beyond))
    return table(("Parameter", "Values", "Within 68%", "95%", "99.7%", "Beyond"), rows)
