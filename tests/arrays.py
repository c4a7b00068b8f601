"""Small simulated arrays."""

from dataclasses import replace

import numpy as np

from ptanoise.api.workers import run_all
from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.model.simulate import simulate

from .support import FIXED_WHITE, bind, blank_pulsar

GAMMA = 13 / 3
MODEL = {"label": "Red", "white": FIXED_WHITE, "gp": [{"kind": "powerlaw", "modes": 5}]}


def simulated_array(count, log10_amplitude):
    """The first pulsar has red noise of its own. The common process is uncorrelated."""
    rng, pulsars = np.random.default_rng(0), []
    for number in range(count):
        place = (rng.uniform(0, 360), rng.uniform(-70, 70))
        blank = replace(
            blank_pulsar(number, years=8, cadence_days=60, ecliptic_deg=place), name=f"P{number}"
        )
        intrinsic = MODEL["gp"][0] | {"log10_A": -13.2 if number == 0 else -19, "gamma": 2}
        shared = intrinsic | {"name": "crn", "log10_A": log10_amplitude or -19, "gamma": GAMMA}
        pulsars.append(
            simulate(blank, model_from_dict(MODEL | {"gp": [intrinsic, shared]}), number)
        )
    return pulsars


def fitted(pulsars, coordinator, store):
    runs = run_all(coordinator, store, [bind(p, MODEL) for p in pulsars], 100, 1, False)
    assert all(run.status().converged for run in runs)
    return runs
