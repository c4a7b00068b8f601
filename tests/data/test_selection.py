import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ptanoise
from ptanoise.cli import main
from ptanoise_core.data.selection import Selection
from ptanoise_core.errors import InputError
from ptanoise_core.model.modelfile import model_from_dict, model_to_toml, parse_model

from .. import dense_white
from ..support import DM, FIXED_WHITE, RED, bind, finish, small_pulsar, with_flags

PULSAR = with_flags(small_pulsar())
EDGES = np.unique(PULSAR.radio_mhz).tolist()


def ranges(edges):
    return st.lists(st.sampled_from(edges), min_size=2, max_size=2, unique=True).map(sorted)


def some_of(*patterns):
    return st.sampled_from(patterns) | st.lists(st.sampled_from(patterns), min_size=1, max_size=2)


CONDITIONS = {
    "backend": some_of(*PULSAR.backend_names, "*_GUPPI", "Rcvr?_2*"),
    "flags": st.fixed_dictionaries({"chan": some_of("0", "[12]")}, optional={"B": some_of("2*")}),
    "band": ranges(EDGES),
    "mjd": ranges((PULSAR.toas[::20] / 86400).tolist()),
}
plain = st.fixed_dictionaries({}, optional=CONDITIONS)
selects = st.fixed_dictionaries({}, optional=CONDITIONS | {"exclude": plain.filter(bool)})


@given(selects)
def test_a_selection_is_the_toas_that_meet_all_conditions(select):
    expected = [dense_white.meets(PULSAR, select, row) for row in range(PULSAR.n_toas)]
    selection = Selection.given(select)
    assert selection.mask(PULSAR).tolist() == expected
    assert Selection.given(str(selection)) == selection


@given(selects)
def test_it_survives_the_model_file_in_every_table(select):
    table = {"select": select}
    model = model_from_dict(
        {"white": table, "gp": [RED | table], "event": [{"kind": "dip"} | table]}
    )
    assert parse_model(model_to_toml(model)) == model
    assert model.white.selection == model.events[0].selection == Selection.given(select)


def test_processes_events_white_noise_and_cuts_agree_on_a_bands_edges():
    band = [EDGES[1], EDGES[-2]]
    inside = (PULSAR.radio_mhz >= band[0]) & (PULSAR.radio_mhz < band[1])
    for table in ({"band": band}, {"select": {"band": band}}):
        bound = bind(
            PULSAR, {"white": table, "gp": [RED | table], "event": [{"kind": "dip"} | table]}
        )
        for part in (bound.white, *bound.processes, *bound.events):
            assert np.array_equal(part.selected, inside)
    for cut in (ptanoise.cut(PULSAR, band=band), ptanoise.cut(PULSAR, select={"band": band})):
        assert np.array_equal(cut.residuals, PULSAR.residuals[inside])


def test_a_name_with_wildcards_in_it_stands_for_itself():
    pulsar = replace(PULSAR, backends=np.where(PULSAR.radio_mhz < 1000, "a[1]", "a1"))
    assert set(pulsar.backends[Selection(backend=("a[1]",)).mask(pulsar)]) == {"a[1]"}


def test_any_value_of_a_repeated_flag_selects_and_a_missing_flag_never_does():
    rows = np.arange(PULSAR.n_toas)
    flags = {"j": np.where(rows < 5, "B", ""), "j (2)": np.where(rows < 2, "A", "")}
    pulsar = replace(PULSAR, flags=flags)
    counts = [Selection.given({"flags": {"-j": each}}).mask(pulsar).sum() for each in "AB*"]
    assert counts == [2, 5, 5]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"select": {"flags": {"b": "20CM"}}}, "has the flag 'b'. Did you mean 'B'?"),
        ({"select": {"flags": {"B": "20cm"}}}, "has -B '20cm'. Did you mean '20CM'?"),
        ({"select": {"flags": {"chan": 1}}}, "select.flags.chan = 1: expected text in quotes"),
        ({"select": {"backend": ["*GASP", "UWL*"]}}, "has no backend 'UWL*'"),
        ({"select": {"exclude": {"backend": "GASP"}}}, "has no backend 'GASP'"),
        ({"select": {"backend": []}}, "expected text in quotes, or a list"),
        ({"backend": ["*"] * 1001}, "the limit is 1,000"),
        ({"select": {"exclude": {}}}, "would leave out every TOA"),
        ({"select": {"mjd": [57000, 56000]}}, "must increase"),
        ({"select": {"band": [1.2, 1.8]}}, "a band is given in MHz"),
        (
            {"select": {"flag": {"B": "20CM"}}},
            "select.'flag' is not a known key. Did you mean 'flags'",
        ),
        ({"select": "B = 20CM"}, "expected { key = value"),
        ({"band": [700, 900], "select": {"band": [700, 800]}}, "select gives band too"),
    ],
)
def test_a_bad_selection_gets_its_cause(table, cause):
    for tables in ({"white": table}, {"gp": [RED | table]}, {"event": [{"kind": "dip"} | table]}):
        with pytest.raises(InputError) as refusal:
            bind(PULSAR, tables)
        assert cause in str(refusal.value)


def test_the_cut_command_takes_a_selection(tmp_path, capsys):
    ptanoise.save_pulsar(PULSAR, tmp_path / "all.feather")
    words = ["cut", str(tmp_path / "all.feather"), "--json", "--out", str(tmp_path / "cut.feather")]
    assert main([*words, "--select", "flags = { B = “20CM” }"]) == 2
    assert "straight quotes" in capsys.readouterr().err
    assert main([*words, "--select", 'flags = { B = "20CM" }']) == 0
    assert json.loads(capsys.readouterr().out)["n_toas"] == np.sum(PULSAR.radio_mhz > 1000)
    assert set(ptanoise.load_pulsar(tmp_path / "cut.feather").flags["B"]) == {"20CM"}


def test_workers_select_by_the_flags_of_the_pulsar_that_was_given(coordinator, store):
    swapped = replace(PULSAR, flags={"B": np.where(PULSAR.radio_mhz < 1000, "20CM", "40CM")})
    tables = {"white": FIXED_WHITE, "gp": [DM | {"select": {"flags": {"B": "20CM"}}}]}
    identities = set()
    for pulsar in (PULSAR, swapped):
        assert store.find([bind(pulsar, tables)]) == [None]
        run = store.create(bind(pulsar, tables), seed=1, max_sweeps=4)
        finish(coordinator, run)
        point = {name: float(draws[0, 0]) for name, draws in run.chains().items()}
        assert ptanoise.loglike(pulsar, tables, [point]) == pytest.approx([run.draws()[1][0, 0]])
        identities.add(run.record["identity"])
    assert len(identities) == 2
