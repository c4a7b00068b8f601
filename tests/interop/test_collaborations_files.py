"""PPTA's chains and noise files, and the names of MPTA and discovery."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import ptanoise
from ptanoise_core.errors import InputError
from ptanoise_core.interop.chains import chain_paths, ptmcmc_files, read_chain
from ptanoise_core.interop.noise_dictionary import match_noise
from ptanoise_core.store.library import Library
from ptanoise_core.units import DAY, YEAR

from ..support import FIXED_WHITE, RED, bind, small_pulsar

PULSAR = small_pulsar(one_backend=True)
NAME = PULSAR.name
WIND = {"kind": "powerlaw", "index": "solar_wind", "modes": 3}
BUMP = {"kind": "gaussian", "sign": "free", "index": [0, 14]}
MPTA_BUMP = {"chrom_bump_log10_Amp": -6.0, "chrom_bump_sign_param": 0.3, "chrom_bump_idx": 3.0}
MPTA_BUMP |= {"chrom_bump_t0": 56500 * DAY, "chrom_bump_sigma": 40 * DAY}


def matched(tables, **noise):
    match = match_noise(bind(PULSAR, tables), {f"{NAME}_{n}": v for n, v in noise.items()})
    used = {name.removeprefix(f"{NAME}_"): value for name, value in match.used.items()}
    return used, [name.removeprefix(f"{NAME}_") for name in match.unused]


@given(st.floats(56100, 57000), st.floats(7, 1000), st.sampled_from([-0.3, 0.3]))
def test_mptas_bump_has_its_delay_in_seconds(mjd, days, sign):
    noise = MPTA_BUMP | {"chrom_bump_t0": mjd * DAY, "chrom_bump_sigma": days * DAY}
    noise["chrom_bump_sign_param"] = sign
    bound = bind(PULSAR, {"white": FIXED_WHITE, "event": [BUMP]})
    delay = bound.deterministic(bound.values_from(match_noise(bound, noise).used))
    shape = np.exp(-((PULSAR.toas - mjd * DAY) ** 2) / 2 / (days * DAY) ** 2)
    assert delay == pytest.approx(np.sign(sign) * shape * (1400 / PULSAR.radio_mhz) ** 3, abs=1e-9)


def test_a_bumps_width_has_the_unit_of_its_time():
    tables = {"event": [BUMP | {"name": "chrom_bump"}]}
    wanted = {"chrom_bump_epoch": 56500, "chrom_bump_log10_sigma": 2}
    assert matched(tables, chrom_bump_t0=56500, chrom_bump_sigma=100) == (wanted, [])
    assert matched(tables, chrom_gauss_t0=56500, chrom_gauss_log10_sigma=2) == (wanted, [])
    for sigma, cause in ((100, "seconds or in days"), (-1, "must be positive")):
        with pytest.raises(InputError, match=cause):
            matched(tables, chrom_bump_sigma=sigma)
    tables = {"gp": [{"kind": "se", "index": 2}]}
    assert matched(tables, be_efac=1, dm_gp_sigma=1e6)[1] == ["dm_gp_sigma"]


def test_an_event_of_the_other_sign_is_refused():
    assert matched({"event": [BUMP | {"sign": 1, "index": 3}]}, **MPTA_BUMP)[1] == []
    with pytest.raises(InputError, match="chrom_bump_sign_param, but dmgauss has sign = -1"):
        matched({"event": [BUMP | {"sign": -1}]}, **MPTA_BUMP)


def test_an_index_is_checked_only_against_its_own_event():
    events = [BUMP | {"name": "chrom_bump", "index": 3}, BUMP | {"index": 2}]
    assert matched({"event": events}, **MPTA_BUMP, dmgauss_epoch=56200)[1] == []


@pytest.mark.parametrize(
    ("theirs", "tables", "ours"),
    [
        ("swgp_gamma", {"gp": [WIND | {"name": "gp_sw"}]}, "gp_sw_gamma"),
        ("sw_gp_gamma", {"gp": [WIND | {"name": "gp_sw"}]}, "gp_sw_gamma"),
        ("gp_sw_gamma", {"gp": [WIND]}, "sw_gp_gamma"),
        ("chrom_gp_alpha", {"gp": [RED | {"name": "chrom_gp", "index": [0, 7]}]}, "chrom_gp_idx"),
        ("dmgp_alpha", {"gp": [RED | {"name": "dm_gp", "index": [-3, 3]}]}, "dm_gp_idx"),
        ("rednoise_log10_rho[1]", {"gp": [{"kind": "free_spectrum"}]}, "red_noise_log10_rho_1"),
        ("dm_gp_log10_sigma_matern", {"gp": [{"kind": "matern", "index": 2}]}, "dm_gp_log10_sigma"),
        ("dm_gp_log10_gamma_p", {"gp": [{"kind": "qp", "index": 2}]}, "dm_gp_log10_gam_p"),
        ("chrom_1yr_phase", {"event": [{"kind": "annual", "name": "chrom1yr"}]}, "chrom1yr_phase"),
        ("chrom_exp_log10_Amp", {"event": [{"kind": "dip"}]}, "dmexp_log10_Amp"),
        ("n_earth_n_earth", {"solar_wind": {}}, "n_earth"),
        ("basis_ecorr_be_log10_ecorr", {}, "be_log10_ecorr"),
    ],
)
def test_an_alias_finds_its_parameter(theirs, tables, ours):
    assert matched(tables, **{theirs: -2.5}) == ({ours: -2.5}, [])


@pytest.mark.parametrize(
    ("theirs", "table", "cause"),
    [
        ("swgp_gamma", RED | {"name": "gp_sw"}, "the solar wind's profile"),
        ("dm_gp_log10_sigma_matern", {"kind": "se", "index": 2}, 'is of kind = "matern"'),
    ],
)
def test_values_of_another_kind_of_process_are_refused(theirs, table, cause):
    with pytest.raises(InputError, match=cause):
        matched({"gp": [table]}, **{theirs: -6})


def test_discoverys_period_is_in_julian_years_and_its_common_process_is_not_eptas():
    noise = {"dm_gp_log10_sigma_quasi_periodic": -6, "dm_gp_log10_p": 0}
    used, _ = matched({"gp": [{"kind": "qp", "index": 2}]}, **noise)
    assert 10 ** used["dm_gp_log10_p"] * 3.16e7 == pytest.approx(YEAR)
    tables = {"gp": [RED | {"name": "dm_gp", "index": 2}]}
    assert matched(tables, dm_gp_log10_A=-13, curn_log10_A=-14)[0] == {"dm_gp_log10_A": -13}


@pytest.mark.parametrize("beside", ["basis_ecorr_all_uwl_log10_ecorr", "ecorr_be_log10_ecorr"])
def test_a_layer_never_stands_in_for_a_backends_ecorr(beside):
    noise = {"be_efac": 1, "basis_ecorr_be_log10_ecorr": -7, beside: -6}
    assert matched({}, **noise) == ({"be_efac": 1}, ["basis_ecorr_be_log10_ecorr", beside])


def test_a_groups_layer_has_two_names_but_two_layers_never_share_a_parameter():
    short, long = "basis_ecorr_be_log10_ecorr", "basis_ecorr_group_be_log10_ecorr"
    tables = {"ecorr": [{"name": "basis_ecorr_be", "backend": "*be*"}]}
    assert matched(tables, **{long: -7}) == ({short: -7}, [])
    assert matched(tables, **{long: -7, short: -6}) == ({short: -6}, [long])


def test_pptas_layers_stay_out_of_a_model_without_them(data):
    (path,) = data.glob("ppta_dr3/noise/J1017*.json")
    pulsar = replace(PULSAR, name="J1017-7156", backends=np.full(PULSAR.n_toas, "UWL_sbD"))
    match = match_noise(bind(pulsar, {"white": {"equad": "tn"}}), ptanoise.load_noise(path))
    assert [name for name in match.used if "ecorr" in name] == []
    assert "nmodel" in match.unused
    assert match.notes[0].startswith("10 ECORR entries are layers")


@pytest.fixture
def released(tmp_path):
    """A model, and a chain of it that is laid out like PPTA's."""
    bound = bind(PULSAR, {"white": FIXED_WHITE, "gp": [WIND | {"gamma": [-4, 4]}]})
    rng = np.random.default_rng(0)
    draws = np.array([bound.draw_prior(rng)[bound.is_free] for _ in range(600)])
    rows = np.column_stack([draws, rng.uniform(-0.5, 0.5, 600), np.ones((600, 4))])
    (folder := tmp_path / "chains").mkdir()
    np.save(path := folder / f"{NAME}_singlePsrNoise_chain.npy", rows)
    np.save(folder / f"{NAME}_singlePsrNoise_pars.npy", [*bound.free_names, "nmodel"])
    return bound, path, rows


def test_a_numpy_chain_is_read_whole_by_any_of_its_names(released):
    bound, path, rows = released
    for named in (*path.parent.iterdir(), path.parent):
        draws = read_chain(named).draws
        assert list(draws) == bound.free_names
        assert np.array_equal(np.transpose(list(draws.values())), rows[:, :2])
    assert read_chain(path).on(bound).converged


def test_a_numpy_chain_is_added_and_removed_with_its_names(released, store):
    _, path, _ = released
    for file in list(path.parent.iterdir()):
        file.with_name(file.name.replace("single", "other")).write_bytes(file.read_bytes())
    with pytest.raises(InputError, match="holds 2 chains"):
        read_chain(path.parent)
    library = Library(store)
    first, second = library.add_copies([path.parent]).chains
    library.remove(first)
    assert chain_paths(second.parent) == [second]
    assert len(list(second.parent.iterdir())) == 2
    with pytest.raises(InputError, match=r"needs its parameters' names .*singlePsrNoise_pars\.npy"):
        library.add_copies([path])


def test_a_bad_numpy_chain_gets_its_cause_and_nothing_is_unpickled(released, monkeypatch):
    _, path, rows = released
    listing, whole = path.with_name(path.name.replace("_chain", "_pars")), path.read_bytes()
    names, switching = np.load(listing), rows.copy()
    switching[::3, 2] = 1
    monkeypatch.setattr(pickle, "load", lambda *_, **__: pytest.fail("unpickled"))
    for file, array, cause in (
        (path, rows[:, :-1], "names 3 parameters, but has 6 columns"),
        (path, rows[:, 0], "not a table"),
        (path, rows.astype(object), "never opened"),
        (path, switching, "product-space chain"),
        (listing, names.astype(object), "never opened"),
        (listing, np.arange(3), "not a list of names"),
        (listing, names[[0, 0, 2]], "twice"),
    ):
        path.write_bytes(whole)
        np.save(file, array)
        with pytest.raises(InputError, match=cause):
            read_chain(path)
    path.write_bytes(whole[:1000])
    with pytest.raises(InputError, match="damaged"):
        read_chain(path)


def test_an_exported_chain_has_the_posterior_of_its_own_priors():
    white = FIXED_WHITE | {"efac": {"normal": [1.2, 0.1]}}
    red = RED | {"log10_A": {"linexp": [-15, -12]}}
    draws = np.array([[[1.1, -13.0, 3.0], [1.4, -12.5, 1.0]]])
    files = ptmcmc_files(bind(PULSAR, {"white": white, "gp": [red]}), draws, np.array([[5.0, 7.0]]))
    ln_post, ln_l = np.loadtxt(files["chain_1.txt"].decode().splitlines())[:, 3:5].T
    efac, amplitude, _ = draws[0].T
    density = stats.norm(1.2, 0.1).pdf(efac) * np.log(10) * 10**amplitude / (1e-12 - 1e-15) / 7
    assert ln_post - ln_l == pytest.approx(np.log(density))
    assert f"{NAME}_red_noise_log10_A:LinearExp(" in files["priors.txt"].decode()
