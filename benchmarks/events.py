"""Whether the event search names the right kind, and how often it finds an event in noise.

python -m benchmarks.events [kinds] [false-alarms]
"""

import sys
from collections import Counter

import numpy as np
from scipy import stats

from ptanoise_core.analysis.event_search import search_events
from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.demo import observe
from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.model.simulate import simulate
from ptanoise_core.units import DAY

from .selection import CAMPAIGN, DM_SE, RED, WHITE

NOISE = {"white": WHITE, "gp": [RED, DM_SE]}
SHAPES = {
    "dip": {"log10_tau": [1.5, 2.3]},
    "cusp": {"log10_tau_pre": [1.5, 2.3], "log10_tau_post": [1.5, 2.3]},
    "gaussian": {"log10_sigma": [1.3, 2.0]},
    "step": {},
}


def loudest(pulsar, seed, refine=True):
    bound = BoundModel(pulsar, model_from_dict(NOISE))
    return search_events(bound, bound.low, 1, seed, refine=refine)[0]


def injected(kind, snr, seed):
    """Noise and an event of this S/N, with a random time, shape, sign and index."""
    blank, rng = observe("sim", CAMPAIGN, seed), np.random.default_rng(seed)
    event = {"name": "e", "kind": kind, "index": int(rng.choice([1, 2, 4])), "log10_Amp": -6}
    event |= {key: rng.uniform(*limits) for key, limits in SHAPES[kind].items()}
    event |= {"t0": (blank.toas.min() + rng.uniform(0.2, 0.8) * blank.span) / DAY}
    event |= {"sign": int(rng.choice([-1, 1]))}
    quiet = simulate(blank, model_from_dict(NOISE), seed)
    # ln L is quadratic in the height, so both signs together give the S/N of 1 µs.
    trials = [[], [event | {"sign": 1}], [event | {"sign": -1}]]
    bounds = [BoundModel(quiet, model_from_dict(NOISE | {"event": each})) for each in trials]
    none, plus, minus = (Likelihood(bound).at(bound.low).ln_l for bound in bounds)
    event["log10_Amp"] += np.log10(snr / np.sqrt(2 * none - plus - minus))
    return simulate(blank, model_from_dict(NOISE | {"event": [event]}), seed), event


def kinds(count=40):
    for snr in (8, 15, 40):
        for kind in SHAPES:
            named, placed = Counter(), 0
            for seed in range(count):
                pulsar, event = injected(kind, snr, seed)
                found = loudest(pulsar, seed)
                named[found.kind] += 1
                placed += bool(found.window) and found.window[0] < event["t0"] < found.window[1]
            print(f"S/N {snr}, {count} × {kind}: {dict(named.most_common())}; {placed} in window")


def false_alarms(count=2000):
    model = model_from_dict(NOISE)
    pulsars = (simulate(observe("sim", CAMPAIGN, seed), model, seed) for seed in range(count))
    # Refining a candidate leaves its false-alarm probability as it is.
    found = (loudest(each, seed, refine=False) for seed, each in enumerate(pulsars))
    chances = np.array([each.false_alarm for each in found])
    for level in (0.01, 0.05, 0.1, 0.3):
        print(f"below {level}: {level * count:.0f} expected, {np.sum(chances <= level)} found")
    print(f"uniform with p = {stats.kstest(chances, 'uniform').pvalue:.2f}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["kinds", "false-alarms"]:
        {"kinds": kinds, "false-alarms": false_alarms}[part]()
