"""What is typed into fields, and what the builder's toggles keep."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptanoise.dashboard.editing import OFF, Draft, layers_of
from ptanoise.dashboard.entries import (
    format_entry,
    format_fixed,
    format_priors,
    parse_entry,
    parse_fixed,
    parse_priors,
)
from ptanoise_core.errors import InputError
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.modelfile import model_from_dict, model_to_toml
from ptanoise_core.model.priors import Fixed, Uniform
from ptanoise_core.model.registry import KERNELS, WAVEFORMS

from ..support import DM, RED, small_pulsar

PULSAR = small_pulsar()
EDITED = {
    "dmx": 9.0,
    "white": {"log10_ecorr": [-8, -6], "log10_equad": -7},
    "ecorr": [{"name": "a", "by": "backend"}, {"name": "b", "log10_ecorr": -7}, {"name": "c"}],
    "gp": [RED, DM | {"band": [700, 1900], "chromatic_terms": 2}],
    "event": [{"name": "bump", "kind": "gaussian", "epoch": [56100, 56200], "log10_sigma": 1}],
    "solar_wind": {"n_earth": [1, 12], "bin_days": 90, "log10_n_439": [-4, -3]},
}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("", None),
        (" −7 ", -7),
        (".9", 0.9),
        ("-8.5 to -5", [-8.5, -5]),
        ("[1, 4]", [1, 4]),
        ("1000,2000", [1000, 2000]),
        ("0, 600, inf", [0, 600, np.inf]),
        ("57510.123456789", 57510.123456789),
        ("solar_wind", "solar_wind"),
        ("1 ± 0.25", {"normal": [1, 0.25]}),
        ("-7+-1e-1", {"normal": [-7, 0.1]}),
        ("Normal(−7, .5)", {"normal": [-7, 0.5]}),
        ("normal, 57510.123456 +/- 3", {"normal": [57510.123456, 3]}),
        ("{ normal = [1, 0.25] }", {"normal": [1, 0.25]}),
        ("linexp -18 to -11", {"linexp": [-18, -11]}),
        ("{linexp=[-18,-11]}", {"linexp": [-18, -11]}),
        ("uniform(0, 7)", [0, 7]),
    ],
)
def test_entries_are_read_as_typed(text, value):
    assert parse_entry(text) == value
    assert parse_entry(format_entry(value)) == value


@pytest.mark.parametrize(
    "text", ["normal 1 to 2", "linexp -9 ± 1", "normal 1", "normal 1,5 0,2", "1 ±", "linexp"]
)
def test_a_prior_of_unclear_form_is_refused(text):
    with pytest.raises(InputError, match="such as"):
        parse_entry(text)


def test_named_priors_are_read_as_a_model_file_or_the_field_has_them():
    priors = {"J1+2_a.b_efac": {"normal": [1, 0.25]}, "x": {"linexp": [-9, -5]}, "y": [0, 7]}
    model = model_from_dict({"priors": priors})
    from_file = "[priors]" + model_to_toml(model).partition("[priors]")[2]
    assert parse_priors(from_file) == parse_priors(format_priors(model.priors)) == priors


@pytest.mark.parametrize("line", ["b", "b = 1", "b = 1 2 3", "b = normal 1", "a = 1 to 3"])
def test_a_bad_line_of_priors_is_named(line):
    with pytest.raises(InputError, match="Line 2"):
        parse_priors(f"a = 1 to 2\n{line}")


def test_a_decimal_comma_is_not_taken_for_a_range():
    with pytest.raises(InputError, match=r"Write -7\.5 for one number, or -7 to 5"):
        parse_entry("-7,5")


@pytest.mark.parametrize(
    "text",
    [
        "J1+2_a.b_efac = .9\nn_earth = -7",
        "J1+2_a.b_efac 0.9\r\n\r\nn_earth\t−7.  # typical\r\n",
        '[fixed]\n"J1+2_a.b_efac" = 9e-1\nn_earth=-7\nn_earth = -7.0',
        '{\n  "J1+2_a.b_efac": 0.9,\n  “n_earth”: -7\n}',
    ],
)
def test_fixed_values_are_read_however_they_were_copied(text):
    assert parse_fixed(text) == {"J1+2_a.b_efac": 0.9, "n_earth": -7}


@pytest.mark.parametrize("line", ["efac", "efac =", "efac = 0,9", "efac = one", "a = 2"])
def test_a_bad_line_of_fixed_values_is_named(line):
    with pytest.raises(InputError, match="Line 2"):
        parse_fixed(f"a = 1\n{line}")


@given(st.dictionaries(st.from_regex(r"[\w.+-]+( \w+)?", fullmatch=True), st.floats(-1e9, 1e9)))
def test_fixed_values_are_shown_as_they_are_read(fixed):
    assert parse_fixed(format_fixed(fixed)) == fixed


def test_wind_bins_keep_the_edited_prior():
    draft = Draft(model_from_dict({"solar_wind": {"n_earth": [1, 12]}}), {})
    draft.switch_wind("bins", PULSAR)
    assert draft.model.solar_wind.is_binned
    assert draft.model.solar_wind.priors == {"n_earth": Uniform(1, 12)}
    draft.switch_wind("fixed", PULSAR)
    assert draft.model.solar_wind.priors == {"n_earth": Fixed(6.9)}


TOGGLES = st.one_of(
    st.tuples(st.just("switch"), st.just("gp/dm_gp"), st.sampled_from([OFF, *KERNELS])),
    st.tuples(st.just("switch"), st.just("event/bump"), st.sampled_from(list(WAVEFORMS))),
    st.tuples(st.just("switch_layers"), st.sets(st.sampled_from("abc"))),
    st.tuples(st.just("switch_wind"), st.sampled_from([OFF, "fixed", "free"]), st.just(PULSAR)),
    st.tuples(st.just("switch_dmx"), st.sampled_from(["keep", "replace", "windows"])),
    st.tuples(st.just("write"), st.just("white/ecorr"), st.booleans()),
    st.tuples(st.just("write"), st.just("white/equad"), st.sampled_from(["none", "tn"])),
)


@given(st.lists(TOGGLES, max_size=8))
def test_toggling_back_restores_every_setting(toggles):
    draft = Draft(model := model_from_dict(EDITED), {})
    for method, *arguments in toggles:
        getattr(draft, method)(*arguments)
    draft.switch("gp/dm_gp", "se")
    draft.switch("event/bump", "gaussian")
    draft.switch_layers({"a", "b", "c"})
    draft.switch_wind("bins", PULSAR)
    draft.switch_dmx("windows")
    draft.write("white/ecorr", True)
    draft.write("white/equad", "t2")
    assert draft.model == model


def test_an_event_keeps_its_window_in_every_kind():
    draft = Draft(model_from_dict(EDITED), {})
    draft.switch("event/bump", "step")
    assert draft.model.events[0].window == Uniform(56100, 56200)
    draft.write("event/bump/t0", [56300, 56400])
    draft.switch("event/bump", "gaussian")
    assert draft.model.events[0].window == Uniform(56300, 56400)


FREQUENCY_EDITS = [
    *(("modes", 7), ("cadence", 60), ("span", 900), ("low_modes", 2), ("spacing", "log")),
    ("frequencies", [1e-8, 2e-8]),
]


@given(st.lists(st.sampled_from([*FREQUENCY_EDITS, *KERNELS, OFF]), max_size=8))
def test_the_last_setting_of_the_frequencies_displaces_those_that_contradict_it(steps):
    stretched = {"kind": "powerlaw", "cadence": 30, "spacing": "stretched"}
    draft = Draft(model_from_dict({"gp": [stretched]}), {})
    for step in steps:
        draft.switch("gp/red_noise", step if isinstance(step, str) else "powerlaw")
        if not isinstance(step, str):
            draft.write(f"gp/red_noise/{step[0]}", step[1])
            assert draft.model.gps[0].table()[step[0]] == step[1]


def test_layers_are_added_renamed_and_removed_around_one_that_is_off():
    draft = Draft(model_from_dict({"priors": {"basis_ecorr_log10_ecorr": [-8, -7]}}), {})
    for _ in range(3):
        draft.add("ECORR layer", PULSAR)
    draft.switch_layers(["basis_ecorr", "basis_ecorr_3"])
    draft.add("ECORR layer", PULSAR)
    with pytest.raises(InputError, match="taken"):
        draft.rename_layer("basis_ecorr", "basis_ecorr_2", None)
    draft.rename_layer("basis_ecorr", "all", BoundModel(PULSAR, draft.model))
    assert draft.model.priors == {"all_log10_ecorr": Uniform(-8, -7)}
    draft.remove_layer("basis_ecorr_3")
    assert list(layers_of(draft.model, draft.shelved)) == ["all", "basis_ecorr_2", "basis_ecorr_4"]
    assert [layer.name for layer in draft.model.ecorrs] == ["all", "basis_ecorr_4"]


def test_a_prior_set_reaches_free_layers_and_leaves_named_priors():
    draft = Draft(model_from_dict(EDITED | {"priors": {"c_log10_ecorr": [-8, -7]}}), {})
    draft.apply_priors({"log10_ecorr": [-9, -5]})
    bound = BoundModel(PULSAR, draft.model)
    priors = {term.layer.name: bound.parameters[term.slot].prior for term in bound.white.ecorrs}
    assert [priors[name] for name in "abc"] == [Uniform(-9, -5), Fixed(-7), Uniform(-8, -7)]


def test_an_event_that_was_found_is_added_once():
    draft = Draft(model_from_dict({}), {})
    for window in ([56100.0, 56160.0], [56100.0, 56160.0], [56300.0, 56360.0]):
        draft.add("Dip", PULSAR, t0=window)
    assert [event.window.low for event in draft.model.events] == [56100, 56300]
