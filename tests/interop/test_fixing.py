"""Signs and chromatic indices in noise dictionaries and chains."""

import json
from dataclasses import replace

import numpy as np
import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

import ptanoise
from ptanoise.cli import main
from ptanoise_core.errors import InputError
from ptanoise_core.interop.chains import read_chain
from ptanoise_core.interop.export import to_pta
from ptanoise_core.interop.noise_dictionary import match_noise, parse_noise

from ..support import FIXED_WHITE, RED, bind, finish, small_pulsar

pytestmark = pytest.mark.usefixtures("in_process")

PULSAR = small_pulsar(one_backend=True)
NAME = PULSAR.name
NANOGRAV = replace(PULSAR, truth=None, backends=np.full(PULSAR.n_toas, "430_PUPPI"))
NANOGRAV = NANOGRAV.with_provenance(collaborations=("NANOGrav",))
WIND = {"name": "gp_sw", "kind": "powerlaw", "index": "solar_wind", "modes": 5}
CHROMATIC = RED | {"name": "chrom_gp", "index": 4}


def named(**noise):
    return {f"{NAME}_{name}": value for name, value in noise.items()}


@given(st.floats(-7, -0.01), st.sampled_from([PULSAR, NANOGRAV]))
def test_a_real_negative_slope_stays(gamma, pulsar):
    noise = named(gp_sw_gamma=gamma, chrom_gp_gamma=gamma)
    match = match_noise(bind(pulsar, {"gp": [WIND, CHROMATIC]}), noise)
    assert (match.used, match.notes) == (noise, [])


def test_released_dictionaries_keep_or_flip_their_slopes(data):
    (path,) = data.glob("ppta_dr3/noise/*J1446-4701*.json")
    bound = bind(replace(PULSAR, name="J1446-4701"), {"gp": [WIND]})
    noise = ptanoise.load_noise(path)
    assert match_noise(bound, noise).used["J1446-4701_gp_sw_gamma"] < -2

    whole = ptanoise.load_noise(data / "ng15/15yr_wn_dict.json")
    feather = ptanoise.load_pulsar(data / "ng15/v1p1_de440_pint_bipm2019-B1855+09.feather")
    hdf5 = ptanoise.load_pulsar(data / "ng15/J0030+0451.hdf5")
    slope = {name: value for name, value in feather.noise.items() if "gamma" in name}
    for pulsar, noise in ((feather, whole), (feather, slope), (hdf5, whole)):
        match = match_noise(bind(pulsar, {"dmx": "keep", "gp": [RED]}), noise)
        name = f"{pulsar.name}_red_noise_gamma"
        assert match.used[name] == -whole[name] > 0
        assert any("negative index" in note for note in match.notes)


def test_a_negative_red_slope_on_nanogravs_data_is_flipped_kept_or_asked_about():
    bound, slope = bind(NANOGRAV, {"gp": [RED]}), named(red_noise_gamma=-2.0)
    white, (name,) = named(**{"430_PUPPI_efac": 1}), slope
    assert match_noise(bound, slope | white).used[name] == 2
    assert match_noise(bound, slope | white | {"red_noise_gamma_sign": 1}).used[name] == -2
    assert match_noise(bound, slope | {"red_noise_gamma_sign": -1}).used[name] == 2
    with pytest.raises(InputError, match="could be a negative γ"):
        match_noise(bound, slope)
    par = f"PSR {NAME}\nT2EFAC -f 430_PUPPI 1\nTNRedAmp -14\nTNRedGam -2\n"
    assert match_noise(bound, parse_noise(par.encode(), "a.par")).used[name] == -2


def test_a_negative_slope_survives_sampling_and_every_export(store, coordinator, tmp_path):
    white = FIXED_WHITE | {"efac": [0.5, 9]}
    bound = bind(NANOGRAV, {"white": white, "gp": [RED | {"gamma": [-4, -1]}]})
    run, name = store.create(bound, 1, 50), f"{NAME}_red_noise_gamma"
    assert finish(coordinator, run).converged
    for kind, file in (("best-noise", "noise.json"), ("feather", "p.feather")):
        ptanoise.export(run, kind, tmp_path / file)
        match = match_noise(bound, ptanoise.load_noise(tmp_path / file))
        assert (match.used[name] < 0, match.unused) == (True, [])
    ptanoise.export(run, "ptmcmc", tmp_path / "chain")
    assert read_chain(tmp_path / "chain").on(bound).draws[name].max() < -1


def test_negative_slopes_have_enterprises_likelihood(enterprise):
    tables = {"white": FIXED_WHITE, "gp": [RED | {"gamma": [-4, 4]}]}
    points = [named(red_noise_log10_A=-12.7, red_noise_gamma=gamma) for gamma in (-3.0, 1.0)]
    theirs = [to_pta(bind(PULSAR, tables)).get_lnlikelihood(point) for point in points]
    assert np.diff(ptanoise.loglike(PULSAR, tables, points)) == pytest.approx(
        np.diff(theirs), abs=1e-3
    )


@pytest.mark.parametrize(
    "command", ["loglike --points points.json", "script --out a.zip", "simulate --out a.feather"]
)
def test_every_command_says_what_it_converted_and_left_out(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ptanoise.save_pulsar(NANOGRAV, "p.feather")
    (tmp_path / "m.toml").write_text(tomli_w.dumps({"white": FIXED_WHITE, "gp": [RED]}))
    noise = named(red_noise_gamma=-3, red_noise_log10_A=-13, **{"430_ASP_efac": 1})
    (tmp_path / "noise.json").write_text(json.dumps(noise))
    (tmp_path / "points.json").write_text("[{}]")
    assert (
        main([*command.split(), "p.feather", "--model", "m.toml", "--fix", "noise.json", "--json"])
        == 0
    )
    out, err = capsys.readouterr()
    assert json.loads(out)
    assert f"Not used: {NAME}_430_ASP_efac" in err
    assert "was a negative index, and is read as γ = 3" in err


@pytest.mark.parametrize(
    ("noise", "table", "index"),
    [
        ({"expd-1.0_57490_57530_log10_tau": 1}, {"kind": "dip"}, 1),
        ({"dmexp_1_log10_tau": 1, "dmexp_1_idx": -0.97}, {"kind": "dip"}, -0.97),
        ({"cn_4.0_gp_gamma": 1}, CHROMATIC, 4),
        ({"cn_6.0_gp_gamma": 1}, CHROMATIC, 6),
        ({"chrom_gp_log10_A": -14, "chrom_gp_idx": 6}, CHROMATIC, 6),
        ({"dm_gamma": 1}, RED | {"name": "dm_gp"}, 2),
        ({"rn_gamma": 1}, RED, 0),
    ],
)
def test_values_fix_only_a_component_of_their_own_index(noise, table, index):
    def matched(index):
        section = "event" if table["kind"] == "dip" else "gp"
        return match_noise(bind(PULSAR, {section: [table | {"index": index}]}), named(**noise))

    assert (len(matched(index).used), matched(index).unused) == (1, [])
    with pytest.raises(InputError, match=f"{index:g}, but .* has index = 3"):
        matched(3)


def test_a_par_files_index_is_checked_or_fixed():
    noise = parse_noise(f"PSR {NAME}\nTNChromAmp -14\nTNChromIdx 6\n".encode(), "a.par")
    with pytest.raises(InputError, match="chrom_gp_idx = 6, but chrom_gp has index = 4"):
        match_noise(bind(PULSAR, {"gp": [CHROMATIC]}), noise)
    free = bind(PULSAR, {"gp": [CHROMATIC | {"index": [0, 7]}]})
    assert match_noise(free, noise).used[f"{NAME}_chrom_gp_idx"] == 6


@pytest.mark.parametrize("others", [{}, {"be_log10_tnequad": -7}, {"be_log10_ecorr": -7}])
def test_a_null_is_named(others):
    with pytest.raises(InputError, match="be_efac is null"):
        match_noise(bind(PULSAR, {}), named(be_efac=None, **others))


@pytest.fixture
def switching(tmp_path):
    """A product-space chain that prefers the model without the chromatic process."""
    spectrum = {"name": "dm_gp", "kind": "free_spectrum", "index": 2, "modes": 2}
    gps = [RED, spectrum]
    bounds = [
        bind(PULSAR, {"white": FIXED_WHITE, "gp": listed}) for listed in (gps, [*gps, CHROMATIC])
    ]
    rng, larger = np.random.default_rng(0), bounds[1]
    draws = np.array([larger.draw_prior(rng)[larger.is_free] for _ in range(800)])
    np.savetxt(
        tmp_path / "chain_1.txt",
        np.column_stack([draws, rng.uniform(-0.5, 0.7, 800), np.ones((800, 4))]),
    )
    (tmp_path / "pars.txt").write_text("\n".join([*larger.free_names, "nmodel"]))
    return bounds


@pytest.mark.parametrize("source", ["summary", "listing", "core"])
def test_a_product_space_chain_loses_what_was_switched_off(source, switching, tmp_path, enterprise):
    from enterprise_extensions.hypermodel import HyperModel
    from la_forge.core import HyperModelCore

    path, listing = tmp_path, {n: bound.free_names for n, bound in enumerate(switching)}
    if source == "summary":
        both = HyperModel({n: to_pta(bound) for n, bound in enumerate(switching)})
        (path / "runtime_info.txt").write_text(both.summary())
    elif source == "listing":
        (path / "model_params.json").write_text(json.dumps(listing))
    else:
        HyperModelCore(chaindir=str(path), param_dict=listing).save(str(path := path / "a.core"))
    chain = read_chain(path)
    assert list(chain.draws) == switching[0].free_names
    assert f"off in it: {NAME}_chrom_gp_log10_A" in chain.notes[-1]
    with pytest.raises(InputError, match="lacks 2 free parameters"):
        ptanoise.reconstruct_chain(path, PULSAR, switching[1].model, dm_amplitude="enterprise")


def test_a_product_space_chain_that_lists_no_models_is_refused(switching, tmp_path):
    with pytest.raises(InputError, match="does not say which parameters belong to model 0"):
        read_chain(tmp_path)
