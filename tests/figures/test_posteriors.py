import numpy as np
import pytest

from ptanoise.figures.library import hv
from ptanoise.figures.posteriors import red_noise_corner
from ptanoise_core.model.priors import Uniform

DRAWS = np.random.default_rng(0).uniform([-15, 3], [-13, 4], (500, 2))


def drawn_priors(priors):
    """As (low, high, density)."""
    curves = red_noise_corner(DRAWS, priors).traverse(lambda each: each, [hv.Curve])
    return [(*curve.range(0), curve.range(1)[0]) for curve in curves]


def test_an_average_is_drawn_against_its_models_own_priors():
    shared = [Uniform(-15, -13), Uniform(3, 4)]
    assert drawn_priors([shared, shared]) == [(-15, -13, 0.5), (3, 4, 1)]


def test_a_prior_that_the_models_do_not_share_is_not_drawn():
    priors = [[Uniform(-15, -13), Uniform(3, 4)], [Uniform(-18, -13), Uniform(3, 4)]]
    assert drawn_priors(priors) == [pytest.approx((3, 4, 1))]
