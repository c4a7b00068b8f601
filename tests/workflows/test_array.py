import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import ptanoise
from ptanoise.api.inputs import match_fixed
from ptanoise.api.workers import run_all
from ptanoise.api.writing import write_files
from ptanoise.cli import main
from ptanoise.presets import released_model
from ptanoise_core.analysis.dropout import PowerLawGrid, dropout_factors, pulsar_evidence
from ptanoise_core.analysis.hellings_downs import OptimalStatistic, Reweighted, pair_statistics
from ptanoise_core.data.solar import solar_wind_delay
from ptanoise_core.errors import InputError
from ptanoise_core.interop.export import array_files
from ptanoise_core.likelihood.array import ArrayLikelihood, reduce_pulsar
from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.model.array import ArrayModel, ArrayPulsar, Common, RedProcess
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.columns import Frequencies
from ptanoise_core.store.store import RunStore
from ptanoise_core.workflows import array, array_results

from ..arrays import GAMMA, MODEL, fitted, simulated_array
from ..support import FIXED_WHITE, bind, blank_pulsar, finish

pytestmark = pytest.mark.usefixtures("in_process")


@pytest.fixture(scope="module")
def shared_store(tmp_path_factory):
    return RunStore(tmp_path_factory.mktemp("array"))


@pytest.fixture(scope="module")
def runs(coordinator, shared_store):
    return fitted(simulated_array(6, -13.3), coordinator, shared_store)


def sampled(coordinator, store, runs, common, ess=300):
    run = array.create_array(store, runs, common, 1, ess)
    assert finish(coordinator, run).converged
    return run


def test_red_noise_keeps_its_low_modes_in_an_array(coordinator, store):
    tables = MODEL | {"gp": [{"kind": "powerlaw", "modes": 3, "low_modes": 2}]}
    bounds = [bind(pulsar, tables) for pulsar in simulated_array(2, None)]
    runs = run_all(coordinator, store, bounds, 100, 1, False)
    likelihood = array.create_array(store, runs, Common(3), 1, 100).problem().likelihood
    # The common process is too faint to matter.
    values = np.array([[-30, 3, -13, 4, -13.5, 2]], dtype=float)
    point = dict(zip(likelihood.bound.free_names, values[0], strict=True))
    alone = sum(Likelihood(b)({name: point[name] for name in b.free_names}) for b in bounds)
    assert likelihood.ln_l_of(values)[0] == pytest.approx(alone, abs=1e-5)


def test_both_likelihoods_and_the_optimal_statistic_are_enterprises(data, enterprise, tmp_path):
    from enterprise_extensions.frequentist.optimal_statistic import OptimalStatistic as Theirs

    from ptanoise_core.interop.enterprise_array import build_array, load

    names = ("J1738+0333", "J1744-1134", "J1843-1113", "J1910+1256", "J2322+2057")
    pulsars = [ptanoise.load_pulsar(data / f"epta_dr2/{name}.feather") for name in names]
    span = max(p.toas.max() for p in pulsars) - min(p.toas.min() for p in pulsars)
    fits, members, matrices = [], [], []
    for number, pulsar in enumerate(pulsars):
        model = released_model(pulsar)
        if number == 0:
            model = replace(model, gps=(*model.gps, *bind(pulsar, MODEL).model.gps))
        bound = BoundModel(pulsar, model)
        values = bound.starting_values(match_fixed(bound, pulsar.noise).used)
        red = next((p for p in bound.processes if p.name == "red_noise"), None)
        if red is not None:
            priors = tuple(bound.parameters[slot].prior for slot in red.slots)
            size = (red.spec.basis.modes, red.basis.span)
            red = RedProcess(f"{pulsar.name}_red_noise", red.kernel, *size, priors)
        matrix, constant = reduce_pulsar(bound, values, Frequencies(9, span))
        direction = tuple(array.Outline.of(pulsar).direction)
        members.append(ArrayPulsar(pulsar.name, "", constant, red, direction))
        matrices.append(matrix)
        fits.append((bound, values))
    ours = ArrayLikelihood(ArrayModel(Common(9).process(span), members), matrices)
    assert 0 < sum(red is not None for red in ours.bound.reds) < 5

    write_files(tmp_path / "export", array_files(fits))
    theirs, models = load(tmp_path / "export")
    uncorrelated, correlated = (build_array(theirs, models, 9, flag) for flag in (False, True))
    low, high = (np.tile(pair, len(ours.bound.low) // 2) for pair in ((-15, 1), (-13, 5)))
    rows = np.random.default_rng(0).uniform(low, high, (5, len(low)))
    keys = [name.replace("crn", "gw") for name in ours.bound.free_names]
    points = [dict(zip(keys, row, strict=True)) for row in rows]
    gains, estimates, precisions = pair_statistics(ours, rows)
    ln_l = ours.ln_l_of(rows)
    assert ln_l == pytest.approx(
        [float(uncorrelated.get_lnlikelihood(p)) for p in points], abs=1e-3
    )
    assert ln_l + gains == pytest.approx(
        [float(correlated.get_lnlikelihood(p)) for p in points], abs=1e-3
    )
    assert np.abs(gains).max() > 0.1

    statistic = OptimalStatistic.of(ours.bound, estimates, precisions)
    *_, power, error = Theirs(theirs, gamma_common=None, pta=uncorrelated).compute_os(points[0])
    assert statistic.power[0] * 100 ** rows[0, 0] / power == pytest.approx(1, abs=1e-4)
    assert statistic.snr[0] == pytest.approx(power / error, rel=1e-4)

    script = [sys.executable, "search.py", "--modes=2", "--iterations=30"]
    subprocess.run(script, cwd=tmp_path / "export", check=True, capture_output=True)


def test_a_b_named_pulsar_has_its_j2000_position(data):
    pulsar = ptanoise.load_pulsar(data / "ng15/v1p1_de440_pint_bipm2019-B1855+09.feather")
    x, y, z = array.Outline.of(pulsar).direction
    assert np.degrees([np.arctan2(y, x), np.arcsin(z)]) == pytest.approx([-75.598, 9.721], abs=1e-3)
    epta = ptanoise.load_pulsar(data / "epta_dr2/J1857+0943.feather")
    assert array.Outline.of(replace(epta, name="other")).is_same_pulsar(array.Outline.of(pulsar))


@pytest.mark.slow
def test_an_injected_process_is_recovered_as_quadrature_has_it(runs, coordinator, shared_store):
    run = sampled(coordinator, shared_store, runs, Common(5))
    draws, likelihood = np.concatenate(run.draws()[0]), run.problem().likelihood
    assert np.all(np.abs(draws[:, :2].mean(axis=0) - [-13.3, GAMMA]) < 3 * draws[:, :2].std(axis=0))

    grid, everywhere = (
        PowerLawGrid.of(run.model, draws),
        np.random.default_rng(0).uniform(run.model.low, run.model.high, draws.shape),
    )
    found = [pulsar_evidence(likelihood, n, [draws, everywhere], grid) for n in range(len(runs))]
    posterior = grid.ln_weights + sum(np.logaddexp.reduce(each.table) for each in found)
    weights = np.exp(posterior - posterior.max()).sum(axis=1)
    mean = np.average(grid.amplitudes, weights=weights)
    spread = np.sqrt(np.average((grid.amplitudes - mean) ** 2, weights=weights))
    assert (draws[:, 0].mean(), draws[:, 0].std()) == pytest.approx(
        (mean, spread), abs=0.2 * spread
    )

    significance, integral = (
        array_results.significance(run, coordinator.workers_for(shared_store.home)),
        dropout_factors(found, grid)[0],
    )
    assert significance.factor.value > np.log(100)
    error = np.hypot(significance.factor.error, integral.error)
    assert significance.factor.value == pytest.approx(integral.value, abs=4 * error)
    # A dropout factor is also the ratio of the Bayes factors with and without that pulsar.
    fewer = array_results.significance(
        sampled(coordinator, shared_store, runs[1:], Common(5)),
        coordinator.workers_for(shared_store.home),
    )
    ratio = significance.factor.value - fewer.factor.value
    assert significance.dropout[runs[0].pulsar.name].value == pytest.approx(ratio, abs=0.35)

    correlations = array_results.correlations(run, coordinator.workers_for(shared_store.home))
    assert correlations.reweighted.ess > 50
    assert correlations.resampled()[:, 0].mean() == pytest.approx(mean, abs=spread)


@pytest.mark.slow
def test_one_pulsars_evidence_is_that_of_two_red_processes(runs):
    run, basis = runs[0], Frequencies(4, 1.3 * runs[0].pulsar.span)
    member, matrix, _ = array._reduced(run.folder, basis)
    ours = ArrayLikelihood(ArrayModel(Common(4).process(basis.span), [member]), [matrix])
    second = {"name": "crn", "kind": "powerlaw", "modes": 4, "span": basis.span / 86400}
    both = Likelihood(bind(run.pulsar, MODEL | {"gp": [second, *MODEL["gp"]]}))
    values = np.array([-13.1, 3.0, -13.6, 2.0])
    assert ours.at(values).ln_l == pytest.approx(both.at(both.bound.values(values)).ln_l, abs=1e-5)


@pytest.mark.slow
def test_a_free_spectrum_follows_the_injected_power_law(runs, coordinator, shared_store):
    run = sampled(coordinator, shared_store, runs, Common(3, free_spectrum=True), ess=100)
    basis = run.model.common.basis
    injected = ArrayModel(Common(3).process(basis.span), []).common.entries(
        np.array([-13.3, GAMMA])
    )
    low, high = np.quantile(run.chains()["crn_log10_rho_1"], [0.001, 0.999])
    assert low < np.log10(injected[2]) / 2 - 6 < high
    assert array_results.significance(run, coordinator.workers_for(shared_store.home)).dropout == {}


@pytest.mark.slow
def test_an_array_without_a_common_process_does_not_favour_one(coordinator, store, capsys):
    ids = [run.id for run in fitted(simulated_array(4, None), coordinator, store)]
    assert (
        main(
            [
                "common",
                *ids,
                "--modes=5",
                "--gamma=4.33",
                "--hd",
                "--ess=100",
                "--json",
                f"--home={store.home}",
            ]
        )
        == 0
    )
    result = json.loads(capsys.readouterr().out)
    assert result["bayes_factor"]["log10"] < 0.3
    assert result["parameters"]["crn_log10_A"]["ess"] >= 100
    assert abs(result["optimal_statistic"]["snr"]["median"]) < 3
    assert main(["resume", result["run"], f"--home={store.home}"]) == 0


def test_reweighting_with_too_few_draws_left_gives_no_result():
    wild = Reweighted.of(np.random.default_rng(0).normal(0, 6, (4, 250)))
    assert (wild.ln_factor, wild.ess < 10) == (None, True)
    mild = Reweighted.of(np.random.default_rng(0).normal(0, 0.5, (4, 250)))
    assert mild.ln_factor == pytest.approx(0.5**2 / 2, abs=3 * mild.error)


@pytest.mark.slow
def test_an_injected_wind_is_recovered_and_fixed(coordinator, store):
    truth, edges = np.array([4.0, 9.0, 6.0]), [56000, 56380, 56760, 57200]
    tables, bounds = {"white": FIXED_WHITE, "solar_wind": {"edges": edges}}, []
    for number in range(3):
        blank = blank_pulsar(number, ecliptic_deg=(110 * number, 6 + 4 * number))
        delay = solar_wind_delay(blank) * truth[np.searchsorted(edges, blank.toas / 86400) - 1]
        noise = np.random.default_rng(number).normal(0, blank.errors)
        bounds.append(bind(replace(blank, name=f"P{number}", residuals=delay + noise), tables))
    runs = run_all(coordinator, store, bounds, 400, 1, False)
    shared = array.shared_wind(runs)
    for (name, each), injected in zip(shared.items(), truth, strict=True):
        median, low, high = each.product.quantiles(0.5, 0.16, 0.84)
        assert median == pytest.approx(injected, abs=3 * (high - low) / 2)
        chain = np.quantile(runs[0].chains()[name], [0.5, 0.16, 0.84])
        assert each.each["P0"].quantiles(0.5, 0.16, 0.84) == pytest.approx(
            chain, abs=0.15 * np.ptp(chain)
        )
        widths = np.array([np.ptp(density.quantiles(0.16, 0.84)) for density in each.each.values()])
        assert high - low == pytest.approx(np.sum(widths**-2) ** -0.5, rel=0.1)
    for bound in array.with_fixed_wind(runs):
        assert bound.free_names == []
        assert bound.low[bound.solar_wind.slots] == pytest.approx(truth, abs=1.5)

    other = bind(bounds[1].pulsar, tables | {"solar_wind": {"bin_days": 400}})
    (binned,) = run_all(coordinator, store, [other], 50, 1, False)
    for mixed, message in (
        ([runs[0], binned], "different solar-wind bin edges"),
        ([runs[1], binned], "of one pulsar"),
        ([runs[0], store.create(bounds[2])], "interrupted, not converged"),
    ):
        with pytest.raises(InputError, match=message):
            ptanoise.solar_wind(mixed)
