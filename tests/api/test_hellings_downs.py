"""A background that is injected from its textbook formulas, and sought through the API."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import xlogy

import ptanoise

from ..in_process import without_dask
from ..support import FIXED_WHITE, blank_pulsar

pytestmark = pytest.mark.slow

COUNT, MODES, AMPLITUDE, GAMMA = 24, 20, 1e-12, 13 / 3
YEAR = 365.25 * 86400
ABSORBED = 8
"""Of the 2 × MODES coefficients, about so many are lost to the spin and the astrometry."""


def sky():
    """Ecliptic longitudes and latitudes in radians, spread evenly along a spiral."""
    steps = np.arange(COUNT)
    return steps * np.pi * (3 - np.sqrt(5)), np.arcsin((2 * steps + 1) / COUNT - 1)


def hellings_downs_matrix():
    longitude, latitude = sky()
    cosine = np.outer(np.sin(latitude), np.sin(latitude))
    cosine += np.outer(np.cos(latitude), np.cos(latitude)) * np.cos(longitude[:, None] - longitude)
    x = np.clip((1 - cosine) / 2, 0, 1)
    return 1.5 * xlogy(x, x) - x / 4 + 0.5 + 0.5 * np.eye(COUNT)


def injected(overlap, seed):
    """White noise, and a process of spectrum A² / (12π²) yr³ (f yr)^−γ with this correlation."""
    campaign = {"years": 8, "cadence_days": 40, "sub_bands": 1, "one_backend": True}
    blanks = [
        blank_pulsar(number, ecliptic_deg=place, **campaign)
        for number, place in enumerate(np.degrees(sky()).T)
    ]
    rng, span = np.random.default_rng(seed), np.ptp(np.concatenate([p.toas for p in blanks]))
    hertz = np.arange(1, MODES + 1) / span
    scale = np.sqrt(AMPLITUDE**2 / (12 * np.pi**2) * YEAR**3 * (hertz * YEAR) ** -GAMMA / span)
    sines, cosines = scale * (np.linalg.cholesky(overlap) @ rng.standard_normal((2, COUNT, MODES)))
    pulsars = []
    for number, blank in enumerate(blanks):
        phases = 2 * np.pi * np.outer(blank.toas, hertz)
        delay = np.sin(phases) @ sines[number] + np.cos(phases) @ cosines[number]
        residuals = rng.normal(delay, blank.errors)
        pulsars.append(replace(blank, name=f"P{number:02}", residuals=residuals))
    return pulsars


def searched(overlap, home, seed=0):
    options = {"seed": 1, "home": home, "progress": False}
    with without_dask():
        model = {"white": FIXED_WHITE}
        runs = ptanoise.run_array(injected(overlap, seed), model, ess=20, **options)
        return ptanoise.common(runs, modes=MODES, gamma=GAMMA, hellings_downs=True, **options)


def test_a_correlated_background_is_detected_with_its_amplitude(tmp_path):
    overlap = hellings_downs_matrix()
    found = searched(overlap, tmp_path).correlations
    # For a loud background, the statistic's S/N and scatter follow from the overlap alone.
    pairs, coefficients = overlap - np.eye(COUNT), 2 * MODES - ABSORBED
    snr = np.sqrt(coefficients * np.sum(pairs**2) / 2)
    scatter = np.sqrt(np.trace(pairs @ overlap @ pairs @ overlap) / np.sum(pairs**2)) / snr
    assert snr > 10
    assert np.median(found.statistic.snr) == pytest.approx(snr, rel=3 * scatter)
    assert np.median(found.amplitudes_squared()) / AMPLITUDE**2 == pytest.approx(1, abs=3 * scatter)

    degrees, correlation, _ = found.statistic.binned.T
    x = (1 - np.cos(np.radians(degrees))) / 2
    expected = 1.5 * x * np.log(x) - x / 4 + 0.5
    assert np.corrcoef(correlation, expected)[0, 1] > 0.9

    if found.reweighted.ess < 50:
        assert (found.reweighted.ln_factor, found.resampled()) == (None, None)
    else:
        assert found.reweighted.ln_factor > np.log(1e6)


def test_an_uncorrelated_background_is_found_but_not_as_correlated(tmp_path):
    result = searched(np.eye(COUNT), tmp_path)
    draws = result.run.chains()["crn_log10_A"]
    assert draws.mean() == pytest.approx(np.log10(AMPLITUDE), abs=3 * draws.std())
    assert abs(np.median(result.correlations.statistic.snr)) < 3
    reweighted = result.correlations.reweighted
    assert reweighted.ess < 50 if reweighted.ln_factor is None else reweighted.ln_factor < 0
