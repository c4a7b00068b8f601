"""What only real runs show of a selection. benchmarks/selection.py has the full recoveries."""

import json
from pathlib import Path

import pytest

import ptanoise
from ptanoise.cli import main
from ptanoise_core.model.modelfile import model_from_dict, model_to_dict
from ptanoise_core.workflows.protocols import PROTOCOLS, launch_selection, obtain_selection
from ptanoise_core.workflows.protocols.events import add_events
from ptanoise_core.workflows.protocols.search import ModelSearch

from ..in_process import without_dask
from ..support import FIXED_WHITE, RED, blank_pulsar, until
from .fake_fits import kinds, parts

BLANK = blank_pulsar(one_backend=True, years=2.5, cadence_days=30)
FREE_WHITE = {"white": FIXED_WHITE | {"efac": [0.5, 5]}}


def test_a_straddled_threshold_extends_the_stored_run(store, coordinator):
    """One model under two names, the second favoured by a hair, can never be told apart."""
    pulsar = ptanoise.simulate(BLANK, {"white": FIXED_WHITE})
    selection = store.create_selection(pulsar, "epta", True, 0)
    options = {label: model_from_dict(FREE_WHITE) for label in ("simple", "complex")}
    chosen = ModelSearch(selection, store, coordinator).choose("?", options, 1.0, ln_penalty=-1e-6)
    assert chosen is options["simple"]
    assert "sampled longer; it still does, so the simpler" in selection.status().decisions[0].note
    assert [run.settings.ess for run in store.runs()] == [400]


def white_noise_and_events(search):
    """The shortest protocol that asks all that one can of real runs."""
    model = model_from_dict(FREE_WHITE)
    search.fix_white_noise(model)
    return add_events(search, model, 10)


@pytest.mark.slow
def test_a_stopped_selection_resumes_with_its_runs(store, coordinator, monkeypatch):
    monkeypatch.setitem(PROTOCOLS, "short", white_noise_and_events)
    dip = {"kind": "dip", "t0": 56400, "log10_tau": 1.9, "log10_Amp": -5.4}
    pulsar = ptanoise.simulate(BLANK, {"white": FIXED_WHITE, "event": [dip]}, seed=1)
    selection = obtain_selection(store, pulsar, "short", True, 1)
    launch_selection(selection, store, coordinator)
    until(lambda: selection.status().question.startswith("Event candidate"))
    selection.cancel()
    coordinator.wait(selection)
    stopped, states = selection.status(), {run.id: run.status().state for run in store.runs()}
    assert stopped.state == "cancelled"
    assert set(states.values()) == {"converged", "cancelled"}

    selection = obtain_selection(store, pulsar, "short", True, None)
    launch_selection(selection, store, coordinator)
    coordinator.wait(selection)
    status, model = selection.status(), selection.model
    assert status.decisions[:1] == stopped.decisions
    assert {option.run for option in status.decisions[1].options} < set(states)
    (event,) = parts(model).values()
    assert (event["kind"], event["index"], event["sign"]) == ("dip", 2, -1)
    assert event["t0"][0] < 56400 < event["t0"][1]
    assert "fixed" not in model_to_dict(model)
    final = store.open(status.final_run)
    assert (final.model, final.settings.ess) == (model, 400)


@pytest.mark.slow
def test_the_epta_protocol_on_a_folder_with_a_damaged_file(tmp_path, capsys):
    dm = RED | {"index": 2, "modes": 20, "log10_A": -11.8, "gamma": 2}
    blank = blank_pulsar(one_backend=True, years=2.5, cadence_days=130, sub_bands=4)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/bad.feather").write_text("nothing")
    pulsar = ptanoise.simulate(blank, {"white": FIXED_WHITE, "gp": [dm]}, seed=1)
    ptanoise.save_pulsar(pulsar, tmp_path / "data/good.feather")
    words = (
        f"select {tmp_path}/data --protocol EPTA --quick --seed 1 --json --out {tmp_path}/models"
    )
    with without_dask():
        assert main([*words.split(), "--home", str(tmp_path)]) == 2
    out, err = capsys.readouterr()
    bad, good = json.loads(out)
    assert "damaged" in bad["message"]
    assert Path(good["model_file"]) == tmp_path / "models/good-epta.toml"
    assert kinds(ptanoise.load_model(good["model_file"])) == {"dm_gp": "powerlaw"}
    decisions = {each["question"]: each for each in good["decisions"]}
    assert len(decisions["Processes"]["options"]) == 8
    assert decisions["Systems skipped"]["outcome"] == "be"
    assert "Processes: DMv" in err

    runs = [option["run"] for option in decisions["Processes"]["options"]]
    assert main(["compare", *runs, "--savage-dickey", "--json", "--home", str(tmp_path)]) == 0
    assert json.loads(capsys.readouterr().out)["inclusion"]["dm_gp"]["probability"] > 0.99
    assert main(["events", good["run"], "--json", "--home", str(tmp_path)]) == 0
    assert json.loads(capsys.readouterr().out)[0]["false_alarm"] > 0.01
