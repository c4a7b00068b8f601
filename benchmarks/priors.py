"""Posteriors and Bayes factors under normal and linear-exponential priors, against quadrature.

python -m benchmarks.priors [PART…]
"""

import argparse
from dataclasses import replace
from itertools import product

import numpy as np
from scipy import stats

from ptanoise_core.evidence.product_space import Submodel, advance_switching, bayes_factors
from ptanoise_core.evidence.savage_dickey import savage_dickey
from ptanoise_core.likelihood.pulsar import Likelihood
from tests import shaped_priors as cases
from tests.shaped_priors import linexp, normal
from tests.support import DM, RED, bind, blank_pulsar, sample

SWEEPS = 2000
GRID = (-20, -10, 1000)
AMPLITUDES = (linexp(-20, -11), normal(-14, 1), normal(-15, 0.5))


def posteriors():
    print("| Case | Least ESS | Least KS p | ln Z − quadrature |\n|---|---|---|---|")
    for case in cases.CASES:
        bound, chains, exact = cases.solved(case, SWEEPS)
        axes = range(chains.shape[2])
        tests = np.array([cases.kolmogorov(chains[:, :, n], exact.cdf(n)) for n in axes])
        found = cases.evidence(bound, chains)
        print(
            f"| {case} | {tests[:, 0].min():.0f} | {stats.kstwobign.sf(tests[:, 1].max()):.2f} "
            f"| {found.value - exact.ln_z:+.3f} ± {found.error:.3f} |",
            flush=True,
        )


def _everything(on_logarithms):
    """`on_logarithms` makes a prior from a range. Other quantities have normal priors."""
    process = {"log10_sigma": on_logarithms(-9, -6), "log10_p": on_logarithms(-2, 0)}
    dip = {"log10_Amp": on_logarithms(-9, -6), "log10_tau": on_logarithms(0, 2)}
    white = dict.fromkeys(("log10_equad", "log10_ecorr"), on_logarithms(-9, -6))
    return {
        "white": white | {"efac": normal(0.5, 0.5)},
        "ecorr": [{"name": "layer", "log10_ecorr": on_logarithms(-9, -7)}],
        "gp": [
            RED | {"modes": 2, "log10_A": on_logarithms(-17, -13), "index": normal(2, 1)},
            DM | {"kind": "qp", "dt": 20, **process},
            {"name": "fs", "kind": "free_spectrum", "modes": 2, "log10_rho": on_logarithms(-9, -6)},
        ],
        "event": [{"kind": "dip", "sign": "free", "t0": normal(56100, 50), **dip}],
        "solar_wind": {"n_earth": normal(5, 3), "log10_n_439": on_logarithms(-4, -2)},
        "priors": {"red_noise_gamma": normal(13 / 3, 1e-3), "dmexp_sign_param": normal(0.5, 0.4)},
        "fixed": {"z_efac": 1},
    }


def flat_likelihood():
    """The timing model fits every TOA but one, whose uncertainty dwarfs any signal."""
    pulsar = blank_pulsar(years=1, cadence_days=120, sub_bands=2)
    is_last = np.arange(pulsar.n_toas) == pulsar.n_toas - 1
    pulsar = replace(
        pulsar,
        design=np.eye(pulsar.n_toas)[:, :-1],
        errors=np.where(is_last, 100.0, 1e-5),
        backends=np.where(is_last, "z", "a"),
    )
    shapes = {"linexp": linexp, "normal": lambda low, high: normal((low + high) / 2, 0.7)}
    print("| On logarithms | Parameters | Least ESS | Least KS p |\n|---|---|---|---|")
    for name, shape in shapes.items():
        bound = bind(pulsar, _everything(shape))
        chains, priors = sample(bound, SWEEPS), [p.prior for p in bound.free_parameters]
        tests = np.array([cases.kolmogorov(chains[:, :, n], p.cdf) for n, p in enumerate(priors)])
        least = stats.kstwobign.sf(tests[:, 1].max())
        print(f"| {name} | {len(priors)} | {tests[:, 0].min():.0f} | {least:.3f} |", flush=True)


def nested():
    print("| Prior | Injected log10 A | Savage-Dickey log10 B | Quadrature |\n|---|---|---|---|")
    for prior, injected in product(AMPLITUDES, (-19, -13.2, -12.8, -12)):
        bound = cases.red_noise(prior, injected)
        draws, ln_z = cases.exact_run(bound, GRID, 8000)
        (found,), exact = savage_dickey(bound, draws), ln_z - cases.ln_z_without(bound)
        print(
            f"| {bound.free_parameters[0].prior} | {injected} | {found.factor or found.reason} "
            f"| {exact / np.log(10):.2f} |"
        )


def product_space():
    """One model under each prior. The weights are those that would make the visits equal."""
    bounds = [cases.red_noise(prior, -13.2) for prior in AMPLITUDES]
    draws, ln_zs = zip(*(cases.exact_run(bound, GRID, 400) for bound in bounds), strict=True)
    likelihoods, ln_weights = [Likelihood(bound) for bound in bounds], -np.array(ln_zs)
    models = [
        Submodel.of(likelihood, np.concatenate(each), [])
        for likelihood, each in zip(likelihoods, draws, strict=True)
    ]
    start = (0, bounds[0].values(draws[0][0, 0]))
    visits = [
        advance_switching(likelihoods, models, ln_weights, start, (chain,), SWEEPS // 2)[1]
        for chain in range(4)
    ]
    best, factors = bayes_factors(np.array(visits), ln_weights)
    print("| Prior | Product space ln B | Quadrature |\n|---|---|---|")
    for bound, factor, ln_z in zip(bounds, factors, ln_zs, strict=True):
        print(
            f"| {bound.free_parameters[0].prior} | {factor.value:.3f} ± {factor.error:.3f} "
            f"| {ln_z - ln_zs[best]:.3f} |"
        )


PARTS = {part.__name__: part for part in (posteriors, flat_likelihood, nested, product_space)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    for name in parser.parse_args().parts:
        PARTS[name]()
        print()
