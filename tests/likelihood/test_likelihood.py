from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.likelihood.timing_factors import (
    cell_sums,
    factor_timing,
    row_sums,
    timing_sums,
    weighted_rows,
)
from ptanoise_core.model.registry import KERNELS, WAVEFORMS

from .. import dense
from ..support import DM, RED, bind, small_pulsar, with_flags

PULSAR = with_flags(small_pulsar())
# Sub-bands that arrive a little apart, as they do in real data.
SMEARED = replace(PULSAR, toas=PULSAR.toas + 0.3 * (800 / PULSAR.radio_mhz) ** 2)
ODD_ONES = {
    "flags": {"chan": ["0", "[23]"]},
    "exclude": {"backend": "*800_GASP"},
    "mjd": [0, 56900],
}
INDICES = [0, 2, 4.4, [1, 5], "solar_wind"]
SELECTIONS = [{}, {"backend": "Rcvr1_2_GUPPI"}, {"band": [800, 1500]}, {"select": ODD_ONES}]


def process(kind, index=2, selection=None, name="gp"):
    kernel, sizes = KERNELS[kind], {"modes": 4, "dt": 50}
    size = {key: value for key, value in sizes.items() if key in kernel.basis.settings()}
    index = kernel.profile.entry if kernel.profile else index
    return {"name": name, "kind": kind, "index": index, **size, **(selection or {})}


def near_the_data(bound, seed):
    """Every parameter by name, scattered about a plausible value."""
    rng = np.random.default_rng(seed)
    start = bound.starting_values({})
    values = start + 0.2 * (bound.draw_prior(rng) - start)
    return values, {p.name: float(v) for p, v in zip(bound.parameters, values, strict=True)}


processes = st.tuples(*map(st.sampled_from, (list(KERNELS), INDICES, SELECTIONS)))
events = st.tuples(
    *map(st.sampled_from, (list(WAVEFORMS), INDICES[:4], [-1, 1, "free"], SELECTIONS))
)
winds = st.sampled_from([None, {}, {"n_earth": 5}, {"bin_days": 200, "log10_n_439": [-4, -2]}])


@given(
    gps=st.lists(processes, max_size=3),
    listed=st.lists(events, max_size=2),
    wind=winds,
    equad=st.sampled_from(["t2", "tn", "none"]),
    ecorr=st.booleans(),
    noisy=st.sampled_from(SELECTIONS),
    seed=st.integers(0, 1000),
)
def test_any_model_matches_the_dense_likelihood(gps, listed, wind, equad, ecorr, noisy, seed):
    tables = {
        "white": {"equad": equad, "ecorr": ecorr, **noisy},
        "gp": [process(*gp, name=f"gp{n}") for n, gp in enumerate(gps)],
        "event": [
            {"name": f"e{n}", "kind": kind, "index": index, **selection}
            | ({} if kind == "annual" else {"sign": sign})
            for n, (kind, index, sign, selection) in enumerate(listed)
        ],
    } | ({} if wind is None else {"solar_wind": wind})
    bound = bind(SMEARED, tables)
    values, point = near_the_data(bound, seed)
    expected = dense.ln_likelihood(SMEARED, bound.model, point)
    assert Likelihood(bound).at(values).ln_l == pytest.approx(expected, abs=2e-5, rel=2e-8)


@pytest.mark.parametrize("selection", SELECTIONS)
@pytest.mark.parametrize("index", INDICES)
@pytest.mark.parametrize("kind", KERNELS)
def test_every_process_builds_and_every_parameter_moves_the_likelihood(kind, index, selection):
    gp = process(kind, index, selection)
    gp |= {"rf_edges": [0, 1000, 1500, 3000]} if kind.endswith("_rf") else {}
    bound = bind(PULSAR, {"white": {"efac": 1}, "gp": [gp]})
    if (kind, index, selection) != ("annual", 0, {}):
        assert_all_parameters_matter(bound)
        return
    # The fit for the pulsar's position absorbs this one whole.
    state = Likelihood(bound).at(near_the_data(bound, 1)[0])
    assert state.moved(bound.processes[0].slots, [-5]).ln_l == pytest.approx(state.ln_l, abs=1e-6)


@pytest.mark.parametrize("kind", WAVEFORMS)
def test_every_event_and_solar_wind_parameter_moves_the_likelihood(kind):
    event = {"kind": kind, "index": [0, 7]} | ({} if kind == "annual" else {"sign": "free"})
    wind = {"bin_days": 300, "log10_n_439": [-4, -2]}
    assert_all_parameters_matter(bind(PULSAR, {"event": [event], "solar_wind": wind}))


def assert_all_parameters_matter(bound):
    point = Likelihood(bound).at(near_the_data(bound, 1)[0])
    for slot in np.flatnonzero(bound.is_free):
        moved = point.moved(
            np.array([slot]), np.array([0.2 * bound.low[slot] + 0.8 * bound.high[slot]])
        )
        assert abs(moved.ln_l - point.ln_l) > 1e-9, bound.parameters[slot].name
        # What a point takes over from its neighbour must be what it would have computed.
        assert moved.ln_l == point.likelihood.at(moved.values).ln_l


def test_a_bin_edge_may_cut_an_epoch():
    times = np.unique(SMEARED.toas[SMEARED.radio_mhz < 1000])
    first_of_epoch = times[np.flatnonzero(np.diff(times) > 1)[0] + 1]
    dt = (first_of_epoch + 0.01 - times[0]) / 86400
    bound = bind(SMEARED, {"gp": [process("se_rf") | {"dt": dt}]})
    assert len(bound.processes[0].basis.pieces) > 2
    values, point = near_the_data(bound, 0)
    expected = dense.ln_likelihood(SMEARED, bound.model, point)
    assert Likelihood(bound).at(values).ln_l == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("log10_sigma", "log10_ell"), [(-7, 2), (-6, 3), (-4.2, 3.8)])
def test_a_faint_regulariser_keeps_its_accuracy(log10_sigma, log10_ell):
    """enterprise itself is off by 1e-3 here, so the dense calculation is the judge."""
    gp = DM | {"dt": 15, "regulariser": 5e4, "log10_sigma": log10_sigma, "log10_ell": log10_ell}
    bound = bind(PULSAR, {"gp": [gp]})
    values, point = near_the_data(bound, 0)
    expected = dense.ln_likelihood(PULSAR, bound.model, point)
    assert Likelihood(bound).at(values).ln_l == pytest.approx(expected, abs=1e-4)


def test_default_bands_give_every_toa_a_model():
    low = replace(PULSAR, radio_mhz=PULSAR.radio_mhz * np.where(PULSAR.radio_mhz < 1000, 0.2, 5))
    assert bind(low, {"gp": [process("qp_rf")]}).processes[0].selected.all()


def test_redundant_timing_columns_change_nothing():
    design = PULSAR.design
    padded = np.column_stack(
        [design[:, :2], design[:, 0] - 3 * design[:, 1], 0 * design[:, 0], design[:, 2:]]
    )
    plain, other = (bind(p, {"gp": [RED, DM]}) for p in (PULSAR, replace(PULSAR, design=padded)))
    values = near_the_data(plain, 0)[0]
    assert other.n_timing == plain.n_timing
    assert Likelihood(other).at(values).ln_l == pytest.approx(
        Likelihood(plain).at(values).ln_l, abs=1e-7
    )


@pytest.mark.parametrize("kind", KERNELS)
@pytest.mark.parametrize("position", [0, 1, 2])
def test_a_conditional_follows_the_full_likelihood(kind, position):
    gps = [RED, DM]
    gps.insert(position, process(kind, 4))
    bound = bind(PULSAR, {"gp": gps})
    point, varied = Likelihood(bound).at(near_the_data(bound, 0)[0]), bound.processes[position]
    conditional, other = point.conditional(varied), near_the_data(bound, 1)[0][varied.slots]
    change = conditional(other) - conditional(point.values[varied.slots])
    moved = point.moved(varied.slots, other)
    assert change == pytest.approx(moved.ln_l - point.ln_l, abs=1e-4)
    if not varied.kernel.is_diagonal:
        change = conditional.exact(moved.precision(varied)) - conditional.exact(
            point.precision(varied)
        )
    assert change == pytest.approx(moved.ln_l - point.ln_l, abs=1e-6)


@given(
    st.lists(st.tuples(st.integers(1, 12), st.integers(0, 8)), min_size=1, max_size=5),
    st.integers(0, 2**32),
)
def test_timing_factors_give_the_dense_sums(sizes_and_ranks, seed):
    rng = np.random.default_rng(seed)
    epochs = [
        rng.standard_normal((size, rank))
        * 10.0 ** -np.arange(rank)
        @ rng.standard_normal((rank, 6))
        for size, rank in sizes_and_ranks
    ]
    basis, bounds = np.vstack(epochs), np.cumsum([0, *map(len, epochs)])
    factors, weights = factor_timing(basis, bounds), 10 ** rng.uniform(-3, 3, len(basis))
    assert np.diff(factors.row_bounds).tolist() == [min(*each, 6) for each in sizes_and_ranks]
    scaled, weighted = weighted_rows(*factors, weights), basis * weights[:, None]
    np.testing.assert_allclose(scaled.T @ scaled, basis.T @ weighted, atol=1e-8)
    by_epoch = timing_sums(*factors, weights[None], np.arange(len(epochs)))[0]
    np.testing.assert_allclose(by_epoch, np.add.reduceat(weighted, bounds[:-1]), atol=1e-9)
    each_alone = cell_sums(*factors, weights, np.arange(len(basis)))
    np.testing.assert_allclose(each_alone, weighted, atol=1e-7)
    projected = factors.rows.T @ row_sums(*factors, weights[:, None])
    np.testing.assert_allclose(projected[:, 0], weighted.sum(axis=0), atol=1e-9)


@pytest.mark.parametrize("white", [{}, {"select": ODD_ONES}])
def test_coefficients_match_the_dense_covariance(white):
    bound = bind(PULSAR, {"white": white, "gp": [RED, DM]})
    values, named = near_the_data(bound, 0)
    point = Likelihood(bound).at(values)
    covariance, residuals = dense.covariance_and_residuals(PULSAR, bound.model, named)
    free = np.linalg.svd(bound.timing.basis)[0][:, bound.n_timing :]
    inverse = free @ np.linalg.inv(free.T @ covariance @ free * 1e12) @ free.T
    dm, rows = bound.processes[1], np.arange(PULSAR.n_toas)
    basis = dm.unscaled(np.eye(bound.n_columns), rows)[:, dm.columns] * dm.profile(values)[:, None]
    gain = dm.covariance(values) @ basis.T @ inverse
    spread = np.sqrt(np.diag(dm.covariance(values) - gain @ basis @ dm.covariance(values)))
    draws = point.draw_coefficients(np.random.default_rng(0), 20000)[:, dm.columns]
    assert np.abs((draws.mean(axis=0) - gain @ residuals * 1e6) / spread).max() < 0.03
    np.testing.assert_allclose(draws.std(axis=0), spread, rtol=0.03)
