"""Simulation-based calibration (Talts et al. 2018) of whole runs.

If a run is right, from its scouts to its stopping rule, then a true value's rank among its draws is
uniform. So is the rank of the true ln L, which shows faults that no one parameter does.
"""

import tempfile

import numpy as np
from scipy import stats

import ptanoise
from ptanoise_core.jobs.driver import Driver
from ptanoise_core.store.store import RunStore

from .in_process import InProcessWorkers
from .support import FIXED_WHITE, bind, blank_pulsar, with_flags

EVERY_UPDATE = {
    "white": {"efac": [0.7, 1.5], "log10_equad": [-7, -6], "log10_ecorr": [-7, -6]},
    "gp": [
        {"kind": "free_spectrum", "modes": 2, "span": 400, "log10_rho": [-7.3, -6]},
        {
            "kind": "qp",
            "index": 2,
            "dt": 60,
            "log10_sigma": [-7.3, -6.3],
            "log10_ell": [2, 3],
            "log10_gam_p": [-1, 0.5],
            "log10_p": [-1, 0.3],
        },
        {
            "kind": "powerlaw",
            "modes": 4,
            "index": [3, 6],
            "log10_A": [-14.5, -13.5],
            "gamma": [1, 4],
        },
    ],
    "event": [
        {"kind": "dip", "log10_Amp": [-7, -6], "log10_tau": [1.3, 2]},
        {
            "kind": "cusp",
            "index": [0, 4],
            "sign": "free",
            "log10_Amp": [-7, -6],
            "log10_tau_pre": 1.5,
        },
        {"kind": "annual", "log10_Amp": [-7.3, -6.3]},
    ],
    "solar_wind": {"edges": [55000, 56400, 58000], "log10_n_439": [-4, -2]},
}
LAYERS_AND_PRIORS = {
    "white": {
        "by": "B",
        "equad": "tn",
        "ecorr": False,
        "efac": {"normal": [1.1, 0.15]},
        "log10_equad": [-7, -6],
    },
    "ecorr": [
        {"name": "all", "log10_ecorr": {"normal": [-6.4, 0.3]}},
        {"name": "upper", "band": [800, 1500], "log10_ecorr": [-7, -6]},
        {"name": "pair", "epoch_seconds": 2e5, "log10_ecorr": {"linexp": [-7.5, -6.2]}},
    ],
    "gp": [
        {
            "kind": "matern",
            "index": 4,
            "chromatic_terms": 2,
            "dt": 60,
            "log10_sigma": {"linexp": [-8, -6.7]},
            "log10_ell": {"normal": [2.3, 0.3]},
        },
        {
            "kind": "powerlaw",
            "index": "solar_wind",
            "cadence": 200,
            "spacing": "log",
            "log10_A": [-7.5, -6],
            "gamma": [-2, 2],
        },
    ],
    "event": [
        {"kind": "gaussian", "log10_Amp": {"linexp": [-7.5, -6]}, "log10_sigma": [1.3, 2]},
        {"kind": "step", "index": 0, "sign": "free", "log10_Amp": {"normal": [-6.3, 0.3]}},
    ],
    "solar_wind": {},
    "priors": {"n_earth": {"normal": [7, 3]}},
}
PERIOD_AND_ONSET = {
    "white": FIXED_WHITE | {"efac": {"normal": [1.1, 0.2]}},
    "gp": [
        {
            "kind": "qp",
            "index": 2,
            "dt": 60,
            "log10_sigma": [-6.7, -5.7],
            "log10_ell": 3,
            "log10_gam_p": 0,
            "log10_p": [-1, 0.3],
        }
    ],
    "event": [{"kind": "dip", "index": 0, "log10_Amp": {"linexp": [-6.3, -5.3]}, "log10_tau": 1.7}],
}
DRAWS, ESS = 19, 40


def ranks(seed, tables):
    """For one pulsar drawn from the prior, the rank of each true value, from 0 to DRAWS."""
    blank = blank_pulsar(one_backend=True, years=2.2, cadence_days=45, sub_bands=12)
    pulsar = ptanoise.simulate(with_flags(blank), tables, seed=seed)
    with tempfile.TemporaryDirectory() as home:
        # With the simulation's seed, the first scout would start at the true values.
        run = RunStore(home).create(bind(pulsar, tables), 10**6 + seed, ESS)
        with run.claim():
            status = Driver(run, InProcessWorkers(), lambda: False).drive(lambda: None)
        assert status.converged, f"Seed {seed}: {status.message}"
        chains, ln_l = run.chains(), run.draws()[1]
    truth = {name: pulsar.truth.parameters[name] for name in chains}
    (truth["ln L"],) = ptanoise.loglike(pulsar, tables, [dict(truth)])
    kept = np.linspace(0, ln_l.size - 1, DRAWS).astype(int)
    return {
        name: int(np.sum(draws.ravel()[kept] < truth[name]))
        for name, draws in (chains | {"ln L": ln_l}).items()
    }


def rank_p_values(found):
    """Neyman's smooth test of each quantity's ranks, for a shift and for a wrong width.

    "all" tests the width of all together. It takes a mean for each pulsar, whose ranks correlate.
    """
    table = np.array([list(each.values()) for each in found])
    shift = stats.zscore(np.arange(DRAWS + 1))
    width = stats.zscore(shift**2)
    squares = len(found) * (shift[table].mean(axis=0) ** 2 + width[table].mean(axis=0) ** 2)
    p_values = dict(zip(found[0], stats.chi2.sf(squares, 2).tolist(), strict=True))
    widths = width[table].mean(axis=1)
    score = widths.sum() / np.sqrt(np.sum(widths**2))
    return p_values | {"all": float(2 * stats.norm.sf(abs(score)))}
