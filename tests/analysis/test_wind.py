"""The wind that a file has already lost, and the wind that an array shares."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import logsumexp

import ptanoise
from ptanoise.api.workers import run_all
from ptanoise.cli import main
from ptanoise_core.analysis.joint_wind import Gaussians, multiplied
from ptanoise_core.data.formats.feather import decode_feather, encode_feather
from ptanoise_core.data.solar import solar_wind_delay
from ptanoise_core.errors import InputError
from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.model.priors import Uniform
from ptanoise_core.store.model_selection import SelectionStatus
from ptanoise_core.store.store import RunStore
from ptanoise_core.workflows.protocols import flaw_of, obtain_selection

from ..support import DM, FIXED_WHITE, bind, blank_pulsar, finish

pytestmark = pytest.mark.usefixtures("in_process")

FREE = {"white": FIXED_WHITE, "solar_wind": {}}


def windy(density, number=0, is_known=True, collaborations=(), **campaign):
    campaign = {"ecliptic_deg": (110 * number, 6 + 4 * number), **campaign}
    blank = blank_pulsar(number, one_backend=True, **campaign)
    noise = np.random.default_rng(number).normal(0, blank.errors)
    pulsar = replace(blank, name=f"P{number}", residuals=density * solar_wind_delay(blank) + noise)
    return pulsar.with_provenance(wind_is_known=is_known, collaborations=collaborations)


def test_only_nanogravs_converted_files_are_known_to_have_lost_no_wind(data):
    for file, expected in {
        "ng12p5/J1741+1351_dmx.feather": True,
        "ng15/J1455-3330.hdf5": True,
        "epta_dr2/J0751+1807.feather": False,
    }.items():
        pulsar = ptanoise.load_pulsar(data / file)
        stored = decode_feather(encode_feather(ptanoise.cut(pulsar, mjd=(55500, 57000))))
        assert (pulsar.wind_is_known, stored.wind_is_known) == (expected, expected)
    assert ptanoise.simulate(pulsar, {"solar_wind": {}}).wind_is_known


@pytest.mark.slow
def test_an_excess_may_be_negative_and_is_labelled(store, coordinator, capsys, tmp_path):
    run = store.create(bind(windy(-4.5, is_known=False), FREE), 1, 100)
    found = finish(coordinator, run).estimates["n_earth"]
    assert found.median == pytest.approx(-4.5, abs=2 * (found.q84 - found.q16))
    assert found.q84 < 0
    run = store.open(run.id)
    assert "excess" in run.bound.free_parameters[0].symbol
    assert "excess" in ptanoise.reconstruct(run).density.name
    assert main(["resume", run.id, "--home", str(store.home)]) == 0
    assert "n_earth is an excess" in capsys.readouterr().out
    assert "an excess" in ptanoise.export(run, "par", tmp_path / "noise.par")[-1]
    assert "\nNE_SW" not in (tmp_path / "noise.par").read_text()
    assert bind(windy(4), FREE).free_parameters[0].prior == Uniform(0, 30)


@pytest.mark.slow
def test_a_stored_excess_keeps_the_prior_that_it_was_run_with(tmp_path, coordinator):
    shutil.unpack_archive(Path(__file__).parents[1] / "stored/format-1-wind.zip", tmp_path)
    (stored,) = ptanoise.runs(tmp_path)
    assert not stored.pulsar.wind_is_known
    assert stored.bound.free_parameters[-1].prior == Uniform(0, 30)
    assert stored.summary()["ln_evidence"]["value"] == pytest.approx(408.8148, abs=1e-4)
    status = finish(coordinator, stored, ess=400)
    assert stored.chains()["n_earth"].min() > 0
    assert status.evidence.value == pytest.approx(408.8148, abs=0.1)
    again = bind(stored.pulsar, {"white": {"equad": "none", "ecorr": False}, "solar_wind": {}})
    assert RunStore(tmp_path).find([again]) == [None]


@pytest.mark.parametrize("is_known", [True, False])
def test_a_stored_selection_with_a_doubled_wind_is_repeated(store, is_known):
    pulsar = windy(0, is_known=is_known)
    stored = store.create_selection(pulsar, "nanograv", True, 1)
    stored.report(SelectionStatus(state="converged"))
    assert ("twice" not in flaw_of(stored, store, 1)) == is_known
    assert (obtain_selection(store, pulsar, "nanograv", True, 1).id == stored.id) == is_known


@pytest.mark.slow
def test_excesses_are_combined_only_with_their_like(store, coordinator, capsys):
    pulsars = [windy(-3, n, False, (name,)) for n, name in enumerate(("EPTA", "EPTA", "PPTA"))]
    bounds = [bind(pulsar, FREE) for pulsar in [*pulsars, windy(7, 3)]]
    first, second, foreign, known = run_all(coordinator, store, bounds, 50, 1, False)
    with pytest.raises(InputError, match="a density for P3, but for P0 an excess"):
        ptanoise.solar_wind([first, known])
    with pytest.raises(InputError, match="different collaborations"):
        ptanoise.solar_wind([first, foreign])
    assert main(["wind", first.id, second.id, "--json", "--home", str(store.home)]) == 0
    found = json.loads(capsys.readouterr().out)["parameters"]["n_earth"]
    assert found["is_excess"]
    assert found["median"] == pytest.approx(-3, abs=2 * (found["q84"] - found["q16"]))


def quantiles(points, weights):
    cumulative = (np.cumsum(weights) - weights / 2) / weights.sum()
    return np.interp([0.16, 0.5, 0.84], cumulative, points)


@pytest.mark.slow
@pytest.mark.parametrize("second", ["bin", "steep term"])
def test_the_arrays_wind_is_the_joint_posterior(second):
    """Two wind parameters and each pulsar's DM amplitude, against quadrature.

    One pulsar's timing model fits a constant wind, so it measures only a combination of the two.
    """
    wind = {"edges": [56000, 56550, 57200]} if second == "bin" else {"log10_n_439": [-2, 0.3]}
    process = DM | {"dt": 30, "log10_sigma": [-7.3, -5.7], "log10_ell": 1.3}
    tables = {"white": FIXED_WHITE, "gp": [process], "solar_wind": wind | {"n_earth": [0, 16]}}
    near, far = windy(5, ecliptic_deg=(0, 4)), windy(5, 1, ecliptic_deg=(110, 25))
    near = replace(near, design=np.column_stack([near.design, solar_wind_delay(near)]))
    rng, pulsars, posteriors = np.random.default_rng(0), [], []
    for pulsar in (near, far):
        dm = ptanoise.simulate(
            pulsar, {"white": FIXED_WHITE, "gp": [process | {"log10_sigma": -6.4}]}
        )
        bound = bind(replace(pulsar, residuals=dm.residuals + 5 * solar_wind_delay(pulsar)), tables)
        cells = np.array([24, 150, 150])
        steps = (bound.high - bound.low)[bound.is_free] / cells
        axes = [
            p.prior.low + s * (np.arange(n) + 0.5)
            for p, s, n in zip(bound.free_parameters, steps, cells, strict=True)
        ]
        ln_l = np.array([ln_l_surface(bound, sigma, *axes[1:]) for sigma in axes[0]])
        chances = np.exp(ln_l - logsumexp(ln_l))
        drawn = np.unravel_index(rng.choice(ln_l.size, 400, p=chances.ravel()), ln_l.shape)
        draws = np.column_stack([axis[cell] for axis, cell in zip(axes, drawn, strict=True)])
        pulsars.append(Gaussians.of(bound, draws))
        posteriors.append(chances.sum(axis=0))
    joint = multiplied(pulsars)
    found = np.exp(joint.ln_marginals())
    for slot in (0, 1):
        exact = quantiles(axes[1 + slot], (posteriors[0] * posteriors[1]).sum(axis=1 - slot))
        ours = quantiles(joint.points[slot], found[slot])
        assert ours == pytest.approx(exact, abs=0.06 * np.ptp(exact))
    if second == "bin":
        marginals = quantiles(axes[2], posteriors[0].sum(axis=0) * posteriors[1].sum(axis=0))
        assert np.ptp(marginals) > 1.2 * np.ptp(exact)


def ln_l_surface(bound, sigma, first, second):
    """ln L is a quadratic in the densities, so its values at nine points give it everywhere."""

    def terms(one, other):
        other = 10**other if bound.solar_wind.is_logarithmic[1] else other
        return np.stack([np.ones_like(one), one, other, one**2, one * other, other**2], axis=-1)

    likelihood = Likelihood(bound)
    probes = np.array([(a, b) for a in first[[0, 75, -1]] for b in second[[0, 110, -1]]])
    values = [likelihood.at(bound.values(np.array([sigma, *probe]))).ln_l for probe in probes]
    coefficients = np.linalg.lstsq(terms(*probes.T), values)[0]
    return terms(*np.meshgrid(first, second, indexing="ij")) @ coefficients
