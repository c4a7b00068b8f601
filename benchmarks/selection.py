"""Does automatic selection recover what was injected, and does the event search cry wolf?

python -m benchmarks.selection [nanograv] [epta] [false-alarms]
"""

import sys
import tempfile
import time

import numpy as np

from ptanoise_core.analysis.draws import preview_draws
from ptanoise_core.analysis.event_search import search_events
from ptanoise_core.jobs.coordinator import Coordinator
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.demo import Campaign, Receiver, observe
from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.model.simulate import simulate
from ptanoise_core.store.store import RunStore
from ptanoise_core.workflows.protocols import launch_selection, obtain_selection

RECEIVERS = (Receiver("low", (420, 850), 0.5, 0.0), Receiver("high", (1150, 1850), 0.5, 0.02))
CAMPAIGN = Campaign(years=5, cadence_days=28, sub_bands=6, receivers=RECEIVERS)
WHITE = {"efac": 1.05, "equad": "tn", "log10_equad": -7, "log10_ecorr": -7.3}

RED = {"kind": "powerlaw", "modes": 10, "log10_A": -12.8, "gamma": 3}
DM_SE = {"kind": "se", "index": 2, "log10_sigma": -6.2, "log10_ell": 2.2}
DM_QP = DM_SE | {"kind": "qp", "log10_ell": 3, "log10_gam_p": 0.3, "log10_p": -0.2}
CHROMATIC_SE = {"kind": "se", "index": 4, "log10_sigma": -7.2, "log10_ell": 1.9}
DM_FOURIER = RED | {"index": 2, "modes": 30, "gamma": 2}
SCATTERING = RED | {"index": 4, "modes": 30, "log10_A": -13.6, "gamma": 2}
SYSTEM = {
    "name": "system",
    "kind": "powerlaw",
    "backend": "high_GUPPI",
    "log10_A": -12.4,
    "gamma": 1.5,
}
DIP = {"kind": "dip", "log10_Amp": -5.2, "t0": 56900, "log10_tau": 1.7}
CUSP = {"kind": "cusp", "index": 4, "sign": 1, "log10_Amp": -6, "t0": 56600}
CUSP |= {"log10_tau_pre": 1.5, "log10_tau_post": 1.5}

INJECTIONS = {
    "nanograv": [
        ([DM_SE], []),
        ([DM_QP], []),
        ([DM_SE, CHROMATIC_SE], []),
        ([DM_SE], [DIP]),
        ([DM_SE], [CUSP]),
    ],
    "epta": [
        ([RED, DM_FOURIER], []),
        ([DM_FOURIER, SCATTERING], []),
        ([RED, DM_FOURIER, SCATTERING], []),
        ([RED, DM_FOURIER], [DIP]),
        ([DM_FOURIER, SYSTEM], []),
    ],
}


def features(model, with_kernels):
    """What must match: each process's role, its kernel, and each event's kind and index."""
    found = {
        (gp.role, gp.selection.backend, gp.kernel.kind if with_kernels else "") for gp in model.gps
    }
    found |= {(event.waveform.kind, event.profile.entry) for event in model.events}
    # The NANOGrav protocol always keeps red noise.
    return found - {("achromatic", None, "powerlaw")}


def recover(protocol, coordinator, seeds=range(10)):
    exact = 0
    for seed in seeds:
        gps, events = INJECTIONS[protocol][seed % 5]
        wind = {"solar_wind": {"n_earth": 6.9}} if protocol == "nanograv" else {}
        truth = model_from_dict({"white": WHITE, "gp": gps, "event": events, **wind})
        pulsar, began = simulate(observe("sim", CAMPAIGN, seed), truth, seed), time.monotonic()
        with tempfile.TemporaryDirectory() as home:
            store = RunStore(home)
            selection = obtain_selection(store, pulsar, protocol, quick=True, seed=seed)
            launch_selection(selection, store, coordinator)
            coordinator.wait(selection)
            status = selection.status()
            chosen = selection.model if status.state == "converged" else None
            count = len(store.ids())
        wanted = features(truth, protocol == "nanograv")
        is_exact = chosen is not None and features(chosen, protocol == "nanograv") == wanted
        exact += is_exact
        print(
            f"{protocol} {seed}: {'recovered' if is_exact else 'MISSED'} with {count} runs in "
            f"{time.monotonic() - began:.0f} s\n  injected {truth.title}\n"
            f"  chose    {chosen.title if chosen else status.message}",
            flush=True,
        )
    print(f"{protocol}: {exact} of {len(seeds)} with the injected components")


def false_alarms(count=200):
    """Without any event, the loudest candidate's false-alarm probability should be uniform."""
    truth = model_from_dict({"white": WHITE, "gp": [RED, DM_SE]})
    free = model_from_dict(
        {
            "white": {"equad": "tn"},
            "gp": [{"kind": "powerlaw", "modes": 10}, {"kind": "se", "index": 2}],
        }
    )
    chances = []
    for seed in range(count):
        pulsar = simulate(observe("sim", CAMPAIGN, seed), truth, seed)
        bound, parameters = BoundModel(pulsar, free), pulsar.truth.parameters
        fitted = preview_draws(bound, {}, seconds=60, max_sweeps=20).values[-1]
        noises = (bound.values_from(parameters), fitted)
        chances.append([search_events(bound, values, 1, seed)[0].false_alarm for values in noises])
    for level in (0.01, 0.05, 0.1, 0.3):
        known, fitted = (np.array(chances) <= level).sum(axis=0)
        print(
            f"below {level}: {level * count:.0f} expected; "
            f"{known} under the true noise, {fitted} under the fitted"
        )


if __name__ == "__main__":
    for part in sys.argv[1:] or [*INJECTIONS, "false-alarms"]:
        if part == "false-alarms":
            false_alarms()
        else:
            with Coordinator() as coordinator:
                recover(part, coordinator)
