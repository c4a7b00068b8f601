"""The protocols on real runs. benchmarks/selection.py has the long trials."""

import json
import time
from pathlib import Path

import ptanoise
from ptanoise.cli import main
from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.model.simulate import simulate
from ptanoise_core.workflows.protocols import launch_selection, obtain_selection
from ptanoise_core.workflows.protocols.search import ModelSearch

from ..support import DM, FIXED_WHITE, RED, blank_pulsar

NOISE = {
    "white": {"efac": 1, "log10_equad": -7, "log10_ecorr": -6.7},
    "gp": [RED | {"log10_A": -13.5, "gamma": 3}, DM | {"log10_sigma": -6.5, "log10_ell": 2.4}],
}
BLANK = blank_pulsar(cadence_days=25)


def test_a_straddled_threshold_samples_longer_and_keeps_the_simpler_model(store, coordinator):
    """One model under two names, the second favoured by a hair, can never be told apart."""
    pulsar = simulate(BLANK, model_from_dict({"white": FIXED_WHITE}))
    selection = store.create_selection(pulsar, "epta", True, 0)
    tables = {"white": FIXED_WHITE | {"efac": [0.5, 2]}}
    options = {label: model_from_dict(tables) for label in ("simple", "complex")}
    chosen = ModelSearch(selection, store, coordinator).choose("?", options, 1.0, ln_penalty=-1e-6)
    assert chosen is options["simple"]
    assert "sampled longer; it still does, so the simpler" in selection.status().decisions[0].note
    assert [run.settings.ess for run in store.runs()] == [400]


def test_the_nanograv_protocol_finds_a_dip_and_resumes_after_a_stop(store, coordinator):
    dip = {"kind": "dip", "t0": 56400, "log10_tau": 1.9, "log10_Amp": -5.2}
    truth = NOISE | {"event": [dip], "solar_wind": {"n_earth": 6.9}}
    truth["gp"] = [DM | {"dt": 15, "log10_sigma": -6.1, "log10_ell": 2.2}]
    blank = blank_pulsar(one_backend=True, years=2.5, cadence_days=30, ecliptic_deg=(10, 60))
    pulsar = simulate(blank, model_from_dict(truth), 1)
    selection = obtain_selection(store, pulsar, "nanograv", True, 1)
    launch_selection(selection, store, coordinator)
    while len(selection.status().decisions) < 2 and not coordinator.wait(selection, 0):
        time.sleep(0.05)
    selection.cancel()
    coordinator.wait(selection)
    stopped, finished = selection.status(), {r.id for r in store.runs() if r.status().converged}
    assert stopped.state == "cancelled"
    assert "running" not in {run.status().state for run in store.runs()}

    selection = obtain_selection(store, pulsar, "nanograv", True, None)
    launch_selection(selection, store, coordinator)
    coordinator.wait(selection)
    status, model = selection.status(), selection.model
    assert status.decisions[:2] == stopped.decisions[:2]
    assert {option.run for option in status.decisions[1].options} <= finished
    assert [(gp.name, gp.kind) for gp in model.gps] == [("red_noise", "powerlaw"), ("dm_gp", "se")]
    assert [(event.kind, event.index, event.sign) for event in model.events] == [("dip", 2, -1)]
    assert not model.fixed
    assert store.open(status.final_run).model == model


def test_the_epta_protocol_on_a_folder_with_a_damaged_file(tmp_path, capsys):
    truth = {
        "white": FIXED_WHITE,
        "gp": [RED | {"index": 2, "modes": 20, "log10_A": -12.6, "gamma": 2}],
    }
    blank = blank_pulsar(one_backend=True, years=2.5, cadence_days=60, sub_bands=8)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/bad.feather").write_text("nothing")
    ptanoise.save_pulsar(simulate(blank, model_from_dict(truth), 1), tmp_path / "data/good.feather")
    words = (
        f"select {tmp_path}/data --protocol EPTA --quick --seed 1 --json --out {tmp_path}/models"
    )
    assert main([*words.split(), "--home", str(tmp_path)]) == 2
    out, err = capsys.readouterr()
    bad, good = json.loads(out)
    assert "damaged" in bad["message"]
    assert Path(good["model_file"]) == tmp_path / "models/good-epta.toml"
    assert ptanoise.load_model(good["model_file"]).names == ["dm_gp"]
    decisions = {each["question"]: each for each in good["decisions"]}
    assert len(decisions["Processes"]["options"]) == 8
    assert decisions["Systems skipped"]["outcome"] == "be"
    assert "Processes: DMv" in err

    runs = [option["run"] for option in decisions["Processes"]["options"]]
    assert main(["compare", *runs, "--savage-dickey", "--json", "--home", str(tmp_path)]) == 0
    assert json.loads(capsys.readouterr().out)["inclusion"]["dm_gp"]["probability"] > 0.99
    assert main(["events", good["run"], "--json", "--home", str(tmp_path)]) == 0
    assert json.loads(capsys.readouterr().out)[0]["false_alarm"] > 0.01
