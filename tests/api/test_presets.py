"""A preset is fitted to the pulsar and says so. A model file is used as it is."""

import json
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import pytest

import ptanoise
from ptanoise.api import inputs
from ptanoise.cli import main
from ptanoise.dashboard.workspace import Workspace
from ptanoise.presets import model_for, presets_by_name, shipped
from ptanoise.server.site import Site
from ptanoise_core.errors import InputError

from ..support import FIXED_WHITE, RED, bind, small_pulsar

pytestmark = pytest.mark.usefixtures("in_process")

KNOWN = replace(small_pulsar(one_backend=True), truth=None)
UNKNOWN = replace(KNOWN, name="J0001+0001").with_provenance(wind_is_known=False)


def test_no_preset_adds_a_wind_to_eptas_files(data):
    presets = presets_by_name(ptanoise.load_pulsar(data / "epta_dr2/J1744-1134.feather"))
    assert {"dm-se", "nanograv-J1744-1134", "released"} <= set(presets)
    assert {preset.model.solar_wind for preset in presets.values()} == {None}


@pytest.mark.parametrize("name", ["dm-se", " DM-SE", ptanoise.load_model("dm-se")])
def test_a_preset_is_fitted_and_says_so(name, capsys):
    assert inputs.bind(KNOWN, name)[0].model == shipped()["dm-se"]
    assert capsys.readouterr().err == ""
    assert inputs.bind(UNKNOWN, name)[0].model.solar_wind is None
    assert "this model adds none" in capsys.readouterr().err


def test_a_file_is_never_changed_and_wins_over_a_preset(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("epta-default").write_bytes((files("ptanoise.assets") / "presets/dm-se.toml").read_bytes())
    assert inputs.bind(UNKNOWN, "epta-default")[0].model == shipped()["dm-se"]
    assert "may count the wind twice" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("dm_se", "Did you mean 'dm-se'"),
        ("released", "No model was released"),
        ("a.toml", "a.toml"),
    ],
)
def test_a_name_that_gives_no_model_is_explained(name, cause):
    with pytest.raises(InputError, match=cause):
        ptanoise.load_model(name, KNOWN)


def test_every_listed_preset_can_be_used(capsys):
    def listed(*pulsar):
        assert main(["presets", *pulsar, "--json"]) == 0
        return {entry["name"]: entry["note"] for entry in json.loads(capsys.readouterr().out)}

    assert {*shipped(), "released"} <= set(listed())
    for_demo = listed("demo-qp")
    assert "6.5 days" in for_demo["nanograv-standard"]
    for name in for_demo:
        assert inputs.bind("demo-qp", name)[0].free_names


def test_an_array_runs_a_file_as_it_is(store, coordinator, monkeypatch):
    monkeypatch.setattr(type(coordinator), "close", lambda self: None)
    monkeypatch.setattr("ptanoise.api.arrays.cluster", lambda workers: coordinator)
    tables = {"dmx": "keep", "white": FIXED_WHITE | {"efac": [0.5, 9]}}
    options = {"home": store.home, "ess": 20, "progress": False}
    (run,) = ptanoise.run_array([KNOWN], tables, **options)
    assert (run.model.dmx, run.bound.n_timing) == ("keep", bind(KNOWN, tables).n_timing)
    for changes, cause in (
        ({"gp": [RED | {"backend": "other"}]}, r"J0000\+0000: .* no backend 'other'"),
        ({"fixed": {"be_efak": 1}}, "be_efak"),
    ):
        with pytest.raises(InputError, match=cause):
            ptanoise.run_array([KNOWN, UNKNOWN], tables | changes, **options)


def test_a_built_model_does_not_carry_a_density_to_an_excess(store, tmp_path):
    built = bind(KNOWN, {"dmx": "keep", "solar_wind": {"n_earth": 6.9}})
    carried = model_for(UNKNOWN, built)
    assert (carried.model.dmx, carried.model.solar_wind) == ("keep", None)
    assert model_for(KNOWN, built).model == built.model

    (tmp_path / "data").mkdir()
    for name, pulsar in (("known", KNOWN), ("unknown", UNKNOWN)):
        ptanoise.save_pulsar(pulsar, tmp_path / f"data/{name}.feather")
    workspace = Workspace(Site([tmp_path / "data"], store, None).services())
    workspace.edit(lambda draft: draft.switch("gp/dm_gp", "off"))
    assert workspace.bound.model.solar_wind.fixed_density == 6.9
    workspace.pick("unknown")
    assert workspace.bound.model.solar_wind is None
    assert "The solar wind is off" in workspace.notice
    workspace.edit(lambda draft: draft.switch_wind("fixed", workspace.pulsar))
    assert workspace.bound.model.solar_wind.fixed_density == 0
