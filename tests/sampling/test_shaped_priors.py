"""Each kind of step, and ln Z, under normal and linear-exponential priors.

`python -m benchmarks.priors` runs more cases, for longer.
"""

import pytest

from ..shaped_priors import evidence, kolmogorov, solved


@pytest.mark.parametrize(
    "case",
    [
        "EFAC far outside its prior",
        "EQUAD and ECORR",
        "a power law",
        "a normal period and its aliases",
        "a free spectrum, each ρ with its own prior",
        "a dip far deeper than its prior",
        "a faint cusp with a favoured sign",
        "wind bins, each with its own prior",
    ],
)
def test_the_posterior_and_the_evidence_match_quadrature(case):
    bound, chains, exact = solved(case, 250)
    for axis, name in enumerate(bound.free_names):
        size, distance = kolmogorov(chains[:, :, axis], exact.cdf(axis))
        assert (size > 150, distance < 2.23) == (True, True), name
    found = evidence(bound, chains)
    assert found.error < 0.05
    assert found.value == pytest.approx(exact.ln_z, abs=4 * found.error + 0.005)
