"""Small pulsars, and a sampler that needs no cluster."""

import os
import socket
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

from ptanoise_core.data.epochs import Epochs
from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.demo import Campaign, observe
from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.model.simulate import simulate
from ptanoise_core.sampling.chain import advance
from ptanoise_core.sampling.sweeps import steps_for

RED = {"name": "red_noise", "kind": "powerlaw", "modes": 5, "log10_A": [-14.5, -12.5]}
DM = {"name": "dm_gp", "kind": "se", "index": 2, "dt": 45, "log10_sigma": [-7.5, -5.5]}
FIXED_WHITE = {"efac": 1.0, "equad": "none", "ecorr": False}
SMALL = {"white": {"equad": "none"}, "gp": [RED, DM]}


def unavailable(reason):
    """Skip, except in CI, where nothing may be left out."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def blank_pulsar(seed=0, one_backend=False, **campaign):
    options = {"years": 3, "cadence_days": 40, "sub_bands": 4, "ecliptic_deg": (10, 8), **campaign}
    pulsar = observe("J0000+0000", Campaign(**options), seed)
    return replace(pulsar, backends=np.full(pulsar.n_toas, "be")) if one_backend else pulsar


def small_pulsar(seed=0, **campaign):
    white = {"efac": 1.1, "log10_equad": -6.5, "log10_ecorr": -6.4}
    truth = {
        "white": white,
        "gp": [RED | {"log10_A": -13.2, "gamma": 3}, DM | {"log10_sigma": -6, "log10_ell": 2.1}],
    }
    return simulate(blank_pulsar(seed, **campaign), model_from_dict(truth), seed)


def with_flags(pulsar):
    """-B names the receiver, and -chan numbers the sub-bands of each epoch."""
    epochs = Epochs.of(pulsar)
    channel = np.arange(pulsar.n_toas) - epochs.spread(epochs.bounds[:-1])
    band = np.where(pulsar.radio_mhz < 1000, "40CM", "20CM")
    return replace(pulsar, flags={"B": band, "chan": channel.astype(str)})


def with_sub_band_backends(pulsar):
    """As with a wide-band receiver, each epoch is spread over several backends."""
    flagged = with_flags(pulsar)
    halves = np.where(flagged.flags["chan"].astype(int) < 2, "_sbA", "_sbB")
    return replace(flagged, backends=np.char.add(flagged.backends, halves))


def bind(pulsar, tables):
    return BoundModel(pulsar, model_from_dict(tables))


def sample(bound, sweeps, seed=0, warm_up=60, chains=2, is_tuning=False):
    """Draws as (chain, draw, parameter), from frozen proposals that were learnt in a warm-up."""
    likelihood = Likelihood(bound)
    scouts = [
        advance(likelihood, steps_for(likelihood), None, (seed, 0, chain), warm_up).draws
        for chain in range(chains)
    ]
    pooled = np.concatenate([draws[warm_up // 4 :] for draws in scouts])
    steps = steps_for(likelihood, pooled, is_tuning)
    return np.array(
        [
            advance(likelihood, steps, draws[-1], (seed, 1, chain), sweeps).draws
            for chain, draws in enumerate(scouts)
        ]
    )


def finish(coordinator, run, **options):
    coordinator.launch(run, **options)
    assert coordinator.wait(run, 300)
    return run.status()


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def command(*arguments, **options):
    words = [sys.executable, "-m", "ptanoise", *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, timeout=400, **options)
