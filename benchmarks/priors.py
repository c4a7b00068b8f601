"""Posteriors and Bayes factors under normal and linear-exponential priors, against quadrature.

python -m benchmarks.priors [PART…]
"""

import argparse
from itertools import product

import numpy as np
from scipy import stats

from ptanoise_core.evidence.product_space import Submodel, advance_switching, bayes_factors
from ptanoise_core.evidence.savage_dickey import savage_dickey
from ptanoise_core.likelihood.pulsar import Likelihood
from tests import shaped_priors as cases
from tests.shaped_priors import linexp, normal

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


PARTS = {part.__name__: part for part in (posteriors, nested, product_space)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    for name in parser.parse_args().parts:
        PARTS[name]()
        print()
