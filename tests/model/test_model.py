import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ptanoise
from ptanoise.presets import presets_by_name, shipped
from ptanoise_core.errors import InputError
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.modelfile import model_from_dict, model_to_dict, model_to_toml, parse_model
from ptanoise_core.model.priors import Uniform

from ..support import RED, bind, blank_pulsar, small_pulsar

PULSAR = small_pulsar(one_backend=True)
TEXT = 'label = "Ünï"\n\n[[gp]]\nname = "dm_gp"\nkind = "qp"\nindex = 2\nlog10_p = [-1, 0]\n'


@pytest.mark.parametrize("name", shipped())
def test_presets_round_trip(name):
    model = shipped()[name]
    assert parse_model(model_to_toml(model)) == model


@given(st.text(), st.dictionaries(st.text(min_size=1), st.floats(-10, 10), max_size=3))
def test_any_label_and_name_round_trips(label, fixed):
    model = model_from_dict({"label": label, "fixed": fixed, "gp": [{"kind": "qp_rf"}]})
    assert parse_model(model_to_toml(model)) == model
    assert tomllib.loads(model_to_toml(model))["format"] == 1


JUNK = st.recursive(
    st.booleans()
    | st.integers(-(2**63), 2**63)
    | st.floats()
    | st.sampled_from(["", "se", "free", "keep"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["kind", "x"]), inner)
    ),
    max_leaves=4,
)


@given(JUNK)
def test_junk_in_any_key_gives_a_model_or_a_message(junk):
    whole = model_to_dict(shipped()["nanograv-J1713+0747"]) | {"fixed": {"be_efac": 1.0}}
    places = [
        whole,
        whole["white"],
        whole["solar_wind"],
        whole["fixed"],
        *whole["gp"],
        *whole["event"],
    ]
    for table in places:
        for key, value in list(table.items()):
            table[key] = junk
            try:
                model = model_from_dict(whole)
            except InputError:
                continue
            finally:
                table[key] = value
            assert parse_model(model_to_toml(model)) == model


@pytest.mark.parametrize(
    "variant",
    [
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.replace('"qp"', '"QP"').encode(),
        ("# notes\n\n" + TEXT.replace(" = ", "=")).encode(),
    ],
)
def test_files_as_people_save_them_read_alike(variant):
    assert parse_model(variant) == parse_model(TEXT)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            TEXT.replace("log10_p", "log10_pp"),
            "'log10_pp' is not a known key. Did you mean 'log10_p'",
        ),
        (TEXT.replace("index", "Index"), "Did you mean 'index'"),
        (TEXT.replace('"qp"', '"qpp"'), "Did you mean 'qp'"),
        (TEXT.replace('"qp"', '"se"'), "'log10_p' is not a known key"),
        (TEXT.replace("[-1, 0]", "[0, -1]"), r"dm_gp: log10_p = \[0, -1\] is an empty prior"),
        (TEXT.replace("[-1, 0]", "[-1, inf]"), "not finite"),
        (TEXT.replace("[-1, 0]", '"-1"'), "expected a number"),
        (TEXT.replace("[[gp]]", "[gp]"), "double brackets"),
        (TEXT.replace("index = 2", "dt = 0"), "dt = 0: must lie between"),
        (TEXT.replace("-1", "−1"), "not valid TOML.*line 7.*u2212"),
        (TEXT + TEXT[14:], "Two components are named 'dm_gp'"),
        ("[white]\nefac = [-1, 2]", "impossible"),
        ("[white]\nlog10_equad = 1e-7", "impossible"),
        ('[white]\necorr = "false"', "without quotes"),
        ("# nothing\n", "is empty"),
        ("format = 2", "reads format 1"),
        (TEXT.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_file_gets_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_model(text)


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"gp": [RED | {"backend": "bee"}]}, "no backend 'bee'. Did you mean 'be'"),
        ({"gp": [RED | {"band": [1, 2]}]}, "no TOA"),
        ({"gp": [RED | {"modes": 3000}]}, "limit is 6,000"),
        ({"fixed": {"be_efak": 1}}, "Did you mean"),
        ({"fixed": {"be_efac": -1}}, "impossible"),
        ({"solar_wind": {"edges": [56100, 58000]}}, "edges cover"),
        ({"event": [{"kind": "dip", "t0": [59000, 59100]}]}, "t0 .* after the last TOA"),
    ],
)
def test_a_model_that_does_not_fit_the_pulsar_gets_its_cause(tables, cause):
    with pytest.raises(InputError, match=cause):
        bind(PULSAR, tables)


def test_names_and_default_priors():
    tables = {"white": {"equad": "tn"}, "gp": [{"kind": "powerlaw"}, {"kind": "qp", "index": 2}]}
    priors = {p.name.removeprefix("J0000+0000_"): p.prior for p in bind(PULSAR, tables).parameters}
    assert priors == {
        "be_efac": Uniform(0.01, 10),
        "be_log10_tnequad": Uniform(-8.5, -5),
        "be_log10_ecorr": Uniform(-8.5, -5),
        "red_noise_log10_A": Uniform(-20, -11),
        "red_noise_gamma": Uniform(0, 7),
        "dm_gp_log10_sigma": Uniform(-10, -4),
        "dm_gp_log10_ell": Uniform(1, 4),
        "dm_gp_log10_gam_p": Uniform(-3, 2),
        "dm_gp_log10_p": Uniform(-2, 1),
    }


def test_ecorr_needs_epochs_of_several_toas():
    assert not [n for n in bind(blank_pulsar(sub_bands=1), {}).free_names if "ecorr" in n]


def test_solar_wind_bins_are_half_open_and_keep_their_numbers():
    pulsar = blank_pulsar()
    on_edge = np.sort(pulsar.toas)[60] / 86400
    edges = [50000, 51000, on_edge, on_edge + 1e-3, on_edge + 2e-3, 60000]
    bound = bind(pulsar, {"solar_wind": {"edges": edges}})
    assert bound.free_names[-3:] == ["n_earth_1", "n_earth_2", "n_earth_4"]
    assert set(bound.solar_wind.column_of_toa[pulsar.toas / 86400 == on_edge]) == {1}
    assert bind(pulsar, {"solar_wind": {"bin_days": 1000}}).free_names[-2:] == [
        "n_earth_2",
        "n_earth_3",
    ]


def test_a_dotted_backend_may_be_fixed_without_quotes():
    assert parse_model("[fixed]\nNRT.NUPPI.1484_efac = 1.1").fixed == {"NRT.NUPPI.1484_efac": 1.1}


@pytest.mark.slow
def test_every_preset_offered_for_a_real_pulsar_builds(data):
    published = 0
    for path in [*data.glob("ng12p5/*_dmx.feather"), *data.glob("epta_dr2/*.feather")]:
        pulsar = ptanoise.load_pulsar(path)
        for preset in presets_by_name(pulsar).values():
            assert BoundModel(pulsar, preset.model).free_names
            published += " model of " in preset.model.label
    assert published == 7 + 13 + 6


def test_a_preset_says_what_it_left_out(data):
    presets = presets_by_name(ptanoise.load_pulsar(data / "epta_dr2/J1713+0747.feather"))
    assert "bon_2000, dmexp_1" in presets["epta-J1713+0747"].note


def test_the_title_says_that_the_wind_is_fixed_however_it_was():
    free = model_from_dict({"solar_wind": {}})
    assert free.title == "free wind"
    assert free.fixing({"n_earth": 5.0}).title == "fixed wind"
    assert model_from_dict({"solar_wind": {"n_earth": 5}}).title == "fixed wind"
