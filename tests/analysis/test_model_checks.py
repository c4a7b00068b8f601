import numpy as np
import pytest
from scipy import stats

from ptanoise_core.analysis.draws import conditional_draws
from ptanoise_core.analysis.marginals import edge_pressed
from ptanoise_core.analysis.model_checks import (
    anderson_darling,
    check_residuals,
    without_grubbs_outliers,
)
from ptanoise_core.analysis.residuals import whitened_residuals
from ptanoise_core.model.priors import Uniform

from ..support import DM, RED, bind, small_pulsar


def test_the_statistics_are_the_textbooks():
    sample = np.sort(np.random.default_rng(0).standard_normal(300))
    known = {"loc": 0, "scale": 1}
    fit = stats.goodness_of_fit(stats.norm, sample, known_params=known, n_mc_samples=1)
    assert anderson_darling(sample) == pytest.approx(fit.statistic)
    # The example of NIST's handbook of statistical methods, section 1.3.5.17.
    masses = np.array([199.31, 199.53, 200.19, 200.82, 201.92, 201.95, 202.18, 245.57])
    assert list(without_grubbs_outliers(masses)) == list(masses[:-1])


@pytest.mark.slow
def test_the_checks_are_calibrated_although_the_fit_shrinks_the_residuals():
    chances, squares, shrunk = [], [], []
    for seed in range(60):
        pulsar = small_pulsar(seed)
        bound = bind(pulsar, {"gp": [RED, DM]})
        epochs = check_residuals(bound, bound.values_from(pulsar.truth.parameters), seed)["epochs"]
        chances.append(epochs.anderson_darling.chance)
        squares.append(np.mean(epochs.points.value**2))
        draws = conditional_draws(bound, bound.values_from(pulsar.truth.parameters))[0]
        shrunk.append(np.mean(whitened_residuals(bound, draws).epochs.value ** 2))
    assert stats.kstest(chances, "uniform").pvalue > 0.01
    assert np.mean(squares) == pytest.approx(1, abs=0.08)
    assert np.mean(shrunk) < 0.8

    wrong = bind(pulsar, {"white": {"ecorr": False}})
    missed = check_residuals(wrong, wrong.starting_values(pulsar.truth.parameters))["epochs"]
    assert missed.anderson_darling.is_bound


def test_only_a_posterior_that_is_high_at_an_edge_presses_on_it():
    rng, prior = np.random.default_rng(0), Uniform(0, 10)
    assert edge_pressed(10 - np.abs(rng.normal(0, 1, 2000)), prior) == "upper"
    assert edge_pressed(rng.exponential(0.1, 2000), prior) == "lower"
    assert edge_pressed(rng.normal(0.3, 0.03, 2000), prior) is None
    assert edge_pressed(rng.uniform(0, 10, 2000), prior) is None
