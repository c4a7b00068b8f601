import json
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
import tomli_w

import ptanoise
from ptanoise.cli import main

from .. import dense
from ..support import SMALL, bind, command, small_pulsar

PULSAR = small_pulsar(one_backend=True)
RUN = ("run", "p.feather", "--model", "m.toml", "--home", "home", "--json", "--seed", 2)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ptanoise.save_pulsar(PULSAR, "p.feather")
    Path("m.toml").write_text(tomli_w.dumps(SMALL))


def printed(capsys, *arguments):
    assert main([*map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_info(capsys):
    facts = printed(capsys, "info", "p.feather")
    assert (facts["name"], facts["n_toas"], facts["backends"]) == (
        "J0000+0000",
        PULSAR.n_toas,
        ["be"],
    )


def test_loglike(capsys):
    bound = bind(PULSAR, SMALL)
    point = dict(zip(bound.free_names, bound.starting_values({}).tolist(), strict=True))
    Path("points.json").write_text(json.dumps([point, point]), encoding="utf-8-sig")
    found = printed(capsys, "loglike", "p.feather", "--model", "m.toml", "--points", "points.json")
    assert found == pytest.approx([dense.ln_likelihood(PULSAR, bound.model, point)] * 2, abs=1e-6)


@pytest.mark.slow
def test_an_unconverged_run_exits_3_and_resumes(capsys):
    Path("noise.json").write_text('{"J0000+0000_be_efac": 1.2, "J0000+0000_other_efac": 1}')
    first = command(*RUN, "--fix", "noise.json", "--ess", 250, "--max-sweeps", 10)
    result = json.loads(first.stdout)
    assert (first.returncode, result["converged"]) == (3, False)
    assert "ESS" in first.stderr
    assert result["noise_dictionary"]["unused"] == ["J0000+0000_other_efac"]
    assert set(result["parameters"]) == set(bind(PULSAR, SMALL).free_names) - {"J0000+0000_be_efac"}
    assert [(r["run"], r["state"]) for r in printed(capsys, "runs", "--home", "home")] == [
        (result["run"], "unconverged")
    ]
    second = command("resume", result["run"], "--home", "home", "--max-sweeps", 2000)
    assert (second.returncode, "The run converged" in second.stdout) == (0, True)
    final = printed(capsys, "resume", result["run"], "--home", "home")
    assert 0 < final["ln_evidence"]["error"] <= 0.2
    for each in final["parameters"].values():
        assert each["q16"] < each["median"] < each["q84"]
        assert each["ess"] >= 250


@pytest.mark.slow
def test_a_killed_command_leaves_a_run_to_resume():
    words = [sys.executable, "-m", "ptanoise", *map(str, RUN), "--ess", "100000"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while not list(Path().glob("home/runs/*/rounds/000002.npz")) and process.poll() is None:
            time.sleep(0.05)
        (run,) = ptanoise.runs("home")
        state = run.status().state
        process.kill()
    assert (state, run.status().state) == ("running", "interrupted")
    assert ptanoise.resume(run, ess=50, progress=False).status().converged


def test_simulate_makes_a_new_pulsar_with_its_truth(capsys):
    Path("values.json").write_text('{"dm_gp_log10_ell": 2.5}')
    words = (
        "simulate",
        "p.feather",
        "--model",
        "m.toml",
        "--fix",
        "values.json",
        "--out",
        "new.feather",
    )
    truth = printed(capsys, *words)["truth"]
    new = ptanoise.load_pulsar("new.feather")
    assert new.truth.parameters == truth
    assert truth["J0000+0000_dm_gp_log10_ell"] == 2.5
    assert (new.toas == PULSAR.toas).all()
    assert (new.residuals != PULSAR.residuals).all()
    assert main([*words, "--seed", "1"]) == 2
    assert ptanoise.load_pulsar("new.feather").fingerprint == new.fingerprint


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("info missing.feather", "no file missing.feather"),
        ("info m.toml", "m.toml: The file is damaged"),
        ("info .", "is a folder"),
        ("run p.feather --model p.feather", "p.feather: .* not UTF-8"),
        ("run p.feather --model m.toml --ess 0", "ess = 0"),
        ("run p.feather --model m.toml --seed -1", "seed = -1"),
        ("run p.feather --model m.toml --workers 0", "workers = 0"),
        ("loglike p.feather --model m.toml --points empty.json", "Point 1: .* no value for J0000"),
        ("loglike p.feather --model m.toml --points m.toml", "not valid JSON"),
        ("resume 20270101-000000-0000", "no run"),
        ("serve --data nowhere", "not a folder"),
    ],
)
def test_bad_input_exits_2_with_one_message_and_stores_nothing(capsys, arguments, cause):
    Path("empty.json").write_text("[{}]")
    assert main([*arguments.split(), "--home", "home", "--json"]) == 2
    out, err = capsys.readouterr()
    assert (out, len(err.splitlines())) == ("", 1)
    assert re.search(cause, err)
    assert ptanoise.runs("home") == []


@pytest.mark.slow
def test_the_documented_script_runs_without_a_main_guard(monkeypatch):
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    Path("script.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    monkeypatch.setenv("XDG_DATA_HOME", str(Path.cwd()))
    monkeypatch.setenv("HOME", str(Path.cwd()))
    done = subprocess.run(
        [sys.executable, "script.py"], capture_output=True, text=True, timeout=400
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("True")
