"""Nested models, reweighting and arrays under priors that are not flat, against quadrature."""

import numpy as np
import pytest

from ptanoise_core.errors import InputError
from ptanoise_core.evidence.savage_dickey import narrowed, savage_dickey
from ptanoise_core.model.priors import LinearExp, Uniform

from ..shaped_priors import (
    array_null,
    exact_run,
    linexp,
    ln_z_without,
    normal,
    red_noise,
    wind_product,
)

GRID, NAME = (-20, -11, 360), "red_noise_log10_A"


@pytest.mark.parametrize("prior", [linexp(-20, -11), normal(-14, 1)])
def test_savage_dickey_gives_the_ratio_or_a_bound_that_holds(prior):
    for injected, relation in ((-19, "="), (-11.7, ">")):
        bound = red_noise(prior, injected)
        draws, ln_z = exact_run(bound, GRID, 2000)
        factor, exact = savage_dickey(bound, draws)[0].factor, ln_z - ln_z_without(bound)
        assert factor.relation == relation
        if relation == "=":
            assert factor.value == pytest.approx(exact, abs=3 * factor.error + 0.05)
        else:
            assert np.log(10) < factor.value < exact


def test_savage_dickey_declines_a_prior_that_keeps_the_component_on():
    bound = red_noise(normal(-12, 0.05), -19)
    (found,) = savage_dickey(bound, exact_run(bound, GRID, 2000)[0])
    assert found.factor is None
    assert "does not turn it off" in found.reason


@pytest.mark.parametrize(
    ("own", "new"),
    [
        (linexp(-20, -11), Uniform(-14, -13)),
        (linexp(-20, -11), LinearExp(-20, -13.5)),
        (normal(-14, 1), Uniform(-15, -13)),
        ([-20, -11], LinearExp(-18, -13)),
    ],
)
def test_reweighting_gives_the_ratio_of_evidences(own, new):
    bound = red_noise(own, -19)
    draws, ln_z = exact_run(bound, GRID, 2000)
    exact = exact_run(red_noise(new.entry, -19), (new.low, new.high, 200), 4)[1] - ln_z
    found = narrowed(bound, draws, NAME, new)
    assert (found.relation, found.error < 0.1) == ("=", True)
    assert found.value == pytest.approx(exact, abs=3.5 * found.error)


def test_reweighting_refuses_to_reach_where_the_run_has_no_draws():
    bound = red_noise(linexp(-20, -11), -19)
    with pytest.raises(InputError, match=rf"too few draws where \[-20, -13\] outweighs .*{NAME}"):
        narrowed(bound, exact_run(bound, GRID, 2000)[0], NAME, Uniform(-20, -13))


def test_the_arrays_wind_counts_its_prior_once():
    ours, exact = wind_product(normal(4, 1), linexp(-4, -1))
    assert np.all(np.abs(ours - exact) < 0.05 * np.ptp(exact, axis=1, keepdims=True))


def test_a_pulsars_evidence_in_an_array_has_its_own_priors():
    found, exact = array_null(linexp(-18, -11), normal(4, 0.5))
    assert found.error < 0.1
    assert found.value == pytest.approx(exact, abs=4 * found.error)
