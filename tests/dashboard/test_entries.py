"""What is typed into fields, and what the builder's toggles keep."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptanoise.dashboard.editing import OFF, Draft
from ptanoise.dashboard.entries import format_entry, format_fixed, parse_entry, parse_fixed
from ptanoise_core.errors import InputError
from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.model.priors import Fixed, Uniform
from ptanoise_core.model.registry import KERNELS

from ..support import DM, RED, small_pulsar

PULSAR = small_pulsar()
EDITED = {
    "dmx": 9.0,
    "white": {"log10_ecorr": [-8, -6], "log10_equad": -7},
    "gp": [RED, DM | {"band": [700, 1900]}],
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
    ],
)
def test_entries_are_read_as_typed(text, value):
    assert parse_entry(text) == value
    assert parse_entry(format_entry(value)) == value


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
    draft.switch_wind("bins", PULSAR)
    draft.switch_dmx("windows")
    draft.write("white/ecorr", True)
    draft.write("white/equad", "t2")
    assert draft.model == model


def test_an_event_that_was_found_is_added_once():
    draft = Draft(model_from_dict({}), {})
    for window in ([56100.0, 56160.0], [56100.0, 56160.0], [56300.0, 56360.0]):
        draft.add("Dip", PULSAR, t0=window)
    assert [event.window.low for event in draft.model.events] == [56100, 56300]
