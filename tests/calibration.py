"""Simulation-based calibration (Talts et al. 2018) of a small model with every kind of update.

If the sampler is right, a true value's rank among posterior draws is uniform.
"""

import numpy as np
from scipy import stats

from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.model.simulate import simulate

from .support import bind, blank_pulsar, sample

TABLES = {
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
DRAWS = 19


def ranks(seed, thin=3):
    """Each parameter's rank, from 0 to DRAWS, for one pulsar drawn from the prior."""
    blank = blank_pulsar(one_backend=True, years=2.2, cadence_days=45, sub_bands=3)
    pulsar = simulate(blank, model_from_dict(TABLES), seed)
    bound = bind(pulsar, TABLES)
    draws = sample(bound, DRAWS * thin, seed, warm_up=30, chains=1)[0, thin - 1 :: thin]
    truth = [pulsar.truth.parameters[name] for name in bound.free_names]
    return dict(zip(bound.free_names, (draws < truth).sum(axis=0).tolist(), strict=True))


def rank_p_values(found):
    """A χ² test on five bins for each parameter, and on all ranks together."""
    columns = {name: [each[name] for each in found] for name in found[0]}
    columns["all"] = np.concatenate(list(columns.values()))
    return {
        name: stats.chisquare(np.histogram(values, 5, (-0.5, DRAWS + 0.5))[0]).pvalue
        for name, values in columns.items()
    }
