"""Posteriors and evidences under priors that are not flat, against quadrature with SciPy's laws."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import stats
from scipy.special import logsumexp

from ptanoise_core.analysis.dropout import pulsar_evidence
from ptanoise_core.analysis.joint_wind import Gaussians
from ptanoise_core.analysis.wind import share
from ptanoise_core.evidence.bridge import Bridge, bridge_estimate
from ptanoise_core.likelihood.array import ArrayLikelihood, reduce_pulsar
from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.model.array import ArrayModel, ArrayPulsar, Common, RedProcess
from ptanoise_core.model.columns import Frequencies
from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.model.priors import prior_of
from ptanoise_core.model.simulate import simulate
from ptanoise_core.sampling.diagnostics import estimate

from .support import DM, FIXED_WHITE, RED, bind, blank_pulsar, sample


def normal(mean, sd):
    return {"normal": [mean, sd]}


def linexp(low, high):
    return {"linexp": [low, high]}


def reference(parameter):
    """The ln density of its prior, from what the model file says."""
    entry, limits = parameter.prior.entry, parameter.quantity.limits
    if isinstance(entry, list):
        return stats.uniform(entry[0], entry[1] - entry[0]).logpdf
    if "normal" in entry:
        mean, sd = entry["normal"]
        return stats.truncnorm((limits.low - mean) / sd, (limits.high - mean) / sd, mean, sd).logpdf
    low, high = entry["linexp"]
    return lambda x: stats.truncexpon((high - low) * math.log(10), 0, 1 / math.log(10)).logpdf(
        high - x
    )


QP = DM | {"kind": "qp", "dt": 30, "log10_ell": 2.7, "log10_gam_p": 0.3, "log10_sigma": -6.4}
RIDGE = DM | {"kind": "ridge", "index": 0, "dt": 5}
DIP = {"kind": "dip", "log10_tau": 1.7}
CUSP = {"kind": "cusp", "log10_tau_pre": 1.6, "log10_tau_post": 1.6, "t0": 56500, "sign": "free"}
SPECTRUM = {"name": "fs", "kind": "free_spectrum", "modes": 2, "span": 300}
STEADY_DM = DM | {"log10_sigma": -6.3, "log10_ell": 2}

# The model; and for each free parameter its injected value, and the grid that holds its posterior.
CASES = {
    "EFAC far outside its prior": (
        {"white": FIXED_WHITE | {"efac": normal(1, 0.25)}},
        [(3, 2, 3.6, 200)],
    ),
    "EQUAD and ECORR": (
        {"white": {"efac": 1.1, "log10_equad": linexp(-8.5, -5), "log10_ecorr": normal(-7, 0.3)}},
        [(-6.8, -8.5, -5.9, 40), (-6.4, -8.3, -5.9, 36)],
    ),
    "ECORR against a process": (
        {
            "white": FIXED_WHITE | {"ecorr": True, "log10_ecorr": linexp(-8.5, -5)},
            "gp": [RIDGE | {"log10_sigma": normal(-6.8, 0.4)}],
        },
        [(-6.2, -8.5, -5.5, 90), (-6.3, -8.8, -5.5, 90)],
    ),
    "a power law": (
        {"gp": [RED | {"log10_A": linexp(-18, -11), "gamma": normal(4, 0.5)}]},
        [(-14, -17, -11, 50), (4, 1.5, 6.5, 25)],
    ),
    "a free index": (
        {"gp": [RED | {"gamma": 2, "log10_A": linexp(-15, -12), "index": normal(4, 0.5)}]},
        [(-13.2, -14.5, -12, 50), (3, 1.5, 6, 90)],
    ),
    "two rival processes": (
        {
            "gp": [
                STEADY_DM | {"log10_sigma": linexp(-8, -5.5)},
                STEADY_DM | {"name": "rival", "index": 2.3, "log10_sigma": normal(-7, 0.5)},
            ]
        },
        [(-6.2, -8, -5.5, 70), (-7.2, -9.5, -5.5, 90)],
    ),
    "a normal period and its aliases": (
        {"gp": [QP | {"log10_p": normal(-0.9, 0.25)}]},
        [(-0.45, -2, 0.3, 6000)],
    ),
    "a linexp period and its aliases": (
        {"gp": [QP | {"log10_p": linexp(-1.5, 0)}]},
        [(-0.45, -1.5, 0, 3000)],
    ),
    "a free spectrum, each ρ with its own prior": (
        {
            "gp": [SPECTRUM | {"log10_rho": linexp(-9, -5)}],
            "priors": {"fs_log10_rho_1": normal(-7.2, 0.3)},
        },
        [(-6.6, -9, -5, 40), (-6.7, -8.7, -5.7, 30)],
    ),
    "a dip's depth and time": (
        {"event": [DIP | {"log10_Amp": linexp(-8, -5), "t0": normal(56450, 60)}]},
        [(-6.15, -8, -5.4, 60), (56500, 56150, 56750, 600)],
    ),
    "a dip far deeper than its prior": (
        {"event": [DIP | {"log10_Amp": normal(-7, 0.03), "t0": 56500}]},
        [(-4.8, -5, -4.7, 1500)],
    ),
    "a dip that its prior holds down": (
        {"event": [DIP | {"log10_Amp": normal(-7, 0.01), "t0": 56500}]},
        [(-4.8, -7.05, -6.85, 400)],
    ),
    "a faint cusp with a favoured sign": (
        {
            "event": [CUSP | {"name": "cusp", "log10_Amp": normal(-7, 0.5)}],
            "priors": {"cusp_sign_param": normal(-0.3, 0.5)},
        },
        [(-6.9, -9.5, -5.5, 50), (0.3, -1, 1, 20)],
    ),
    "a faint cusp with an uneven range of signs": (
        {
            "event": [CUSP | {"name": "cusp", "log10_Amp": [-8, -5.5]}],
            "priors": {"cusp_sign_param": [-1, 0.25]},
        },
        [(-6.9, -8, -5.5, 50), (0.2, -1, 0.25, 20)],
    ),
    "wind bins, each with its own prior": (
        {
            "solar_wind": {"edges": [55000, 56500, 58000], "n_earth": normal(7, 1)},
            "gp": [STEADY_DM],
            "priors": {"n_earth_1": [8, 12]},
        },
        [(1, 0, 11, 55), (9, 8, 12, 20)],
    ),
    "the wind's steep term": (
        {"solar_wind": {"n_earth": normal(5, 2), "log10_n_439": linexp(-4, -1)}},
        [(6, 0, 12, 120), (-2.5, -4, -1, 90)],
    ),
}


@dataclass(frozen=True)
class Quadrature:
    """`ln_masses` is ln of L × prior × volume in each cell between `edges`."""

    edges: list
    ln_masses: np.ndarray

    @classmethod
    def of(cls, bound, grids):
        edges = [np.linspace(low, high, size + 1) for low, high, size in grids]
        centres = [(each[1:] + each[:-1]) / 2 for each in edges]
        points = np.array(list(product(*centres)))
        ln_masses = Likelihood(bound).ln_l_of(bound.values(points))
        for parameter, column, each in zip(bound.free_parameters, points.T, edges, strict=True):
            ln_masses += reference(parameter)(column) + math.log(each[1] - each[0])
        return cls(edges, ln_masses.reshape([len(each) for each in centres]))

    @property
    def ln_z(self):
        return float(logsumexp(self.ln_masses))

    def cdf(self, axis):
        cells = np.moveaxis(np.exp(self.ln_masses - self.ln_z), axis, 0)
        cumulative = np.append(0, cells.reshape(len(cells), -1).sum(axis=1).cumsum())
        return lambda x: np.interp(x, self.edges[axis], cumulative)


def simulated(tables, injected):
    tables, blank = {"white": FIXED_WHITE, **tables}, blank_pulsar(one_backend=True)
    truth = dict(zip(bind(blank, tables).free_names, map(float, injected), strict=True))
    return bind(simulate(blank, model_from_dict(tables), 3, truth), tables)


def kolmogorov(chains, cdf):
    """The effective size, and √size × the distance, which exceeds 2.23 by chance 1 time in 10⁴."""
    size = min(estimate(chains[:, :, None])[0].ess, chains.size)
    return size, stats.kstest(chains.ravel(), cdf).statistic * math.sqrt(size)


def evidence(bound, chains):
    likelihood = Likelihood(bound)
    ln_l = np.array([likelihood.ln_l_of(bound.values(chain)) for chain in chains])
    bridge = Bridge.build(bound, chains, ln_l)
    proposed = bridge.weigh_proposals(likelihood, ln_l.size, np.random.default_rng(0))
    return bridge_estimate(bridge.ln_weights, proposed)


def solved(case, sweeps):
    """The bound model, its draws, and the quadrature."""
    tables, axes = CASES[case]
    bound = simulated(tables, [axis[0] for axis in axes])
    return bound, sample(bound, sweeps), Quadrature.of(bound, [axis[1:] for axis in axes])


def red_noise(prior, injected):
    """With only the amplitude free."""
    bound = simulated({"gp": [RED | {"log10_A": injected, "gamma": 4}]}, [])
    return bind(bound.pulsar, {"white": FIXED_WHITE, "gp": [RED | {"log10_A": prior, "gamma": 4}]})


def exact_run(bound, grid, count):
    """Independent draws of one parameter as four chains, and ln Z."""
    exact, shares = Quadrature.of(bound, [grid]), np.random.default_rng(0).random((4, count // 4))
    return np.interp(shares, exact.cdf(0)(exact.edges[0]), exact.edges[0])[..., None], exact.ln_z


def ln_z_without(bound):
    plain = bind(bound.pulsar, {"white": FIXED_WHITE})
    return Likelihood(plain).at(plain.low).ln_l


def wind_product(prior, steep_prior):
    """The 16, 50 and 84% points of both wind terms from three pulsars: ours, and by quadrature."""
    tables = {"white": FIXED_WHITE, "solar_wind": {"n_earth": prior, "log10_n_439": steep_prior}}
    truth, grids = {"n_earth": 6.0, "log10_n_439": -2.0}, [(0, 12, 60), (-4, -1, 40)]
    rng, pulsars, ln_masses = np.random.default_rng(0), {}, 0
    for number in range(3):
        blank = blank_pulsar(number, one_backend=True, ecliptic_deg=(110 * number, 12))
        bound = bind(simulate(blank, model_from_dict(tables), number, truth), tables)
        exact = Quadrature.of(bound, grids)
        cells = rng.choice(2400, 400, p=np.exp(exact.ln_masses - exact.ln_z).ravel())
        cells = zip(exact.edges, np.unravel_index(cells, (60, 40)), strict=True)
        draws = np.column_stack([rng.uniform(edges[n], edges[n + 1]) for edges, n in cells])
        pulsars[str(number)], ln_masses = Gaussians.of(bound, draws), ln_masses + exact.ln_masses
    centres = [(edges[1:] + edges[:-1]) / 2 for edges in exact.edges]
    first, second = (reference(p)(x) for p, x in zip(bound.free_parameters, centres, strict=True))
    joint = Quadrature(exact.edges, ln_masses - 2 * (first[:, None] + second))
    levels, ours = (0.16, 0.5, 0.84), share(bound.model.solar_wind, pulsars).values()
    theirs = [np.interp(levels, joint.cdf(n)(edges), edges) for n, edges in enumerate(exact.edges)]
    return np.array([each.product.quantiles(*levels) for each in ours]), np.array(theirs)


def array_null(amplitude, gamma):
    """A pulsar's evidence in an array without the common process, and ln Z by quadrature."""
    bound = simulated({"gp": [RED | {"log10_A": amplitude, "gamma": gamma}]}, [-13.5, 4])
    (red,), span = bound.processes, bound.pulsar.span
    # As they come back from the store.
    priors = tuple(prior_of(bound.parameters[slot].prior.entry) for slot in red.slots)
    matrix, constant = reduce_pulsar(bound, bound.medians, Frequencies(3, span))
    member = ArrayPulsar("P", "", constant, RedProcess("red", red.kernel, 5, span, priors), None)
    model, rng = ArrayModel(Common(3).process(span), [member]), np.random.default_rng(0)
    guide = np.tile(model.medians, (100, 1))
    guide[:, model.reds[0].slots] = rng.normal([-13.3, 4], 0.5, (100, 2))
    found = pulsar_evidence(ArrayLikelihood(model, [matrix]), 0, [guide], None).null
    return found, Quadrature.of(bound, [(-17, -11, 48), (1.5, 6.5, 16)]).ln_z
