"""The JSON keys and the attributes of results that release 0.2.0's manual names are still given."""

import json
import shutil

import pytest

import ptanoise
from ptanoise.cli import main

from ..in_process import without_dask
from ..stored.archive import MEMBERS, RUNS, unpack

EVENTS, KERNELS = RUNS["Events of J0000+0000"], RUNS["Time kernels of J0000+0000"]
ARRAY = " ".join(MEMBERS)
MODEL = '[white]\nequad = "none"\necorr = false\n'
ESTIMATE = "median q16 q84 ess rhat"
RUN = {"": "run converged", "parameters/*": ESTIMATE, "ln_evidence": "value error"}
FACTOR = "log10 error relation"
COMMON = f"common {ARRAY} --modes 2 --gamma {13 / 3} --ess 20"

# For each command, the keys that are found at each path into its JSON. * is every entry.
KEYS = {
    "info J0000+0000.feather": {"": "name n_toas backends wrms_us"},
    "run J0000+0000.feather --model m.toml --fix noise.json --ess 20 --seed 1": RUN
    | {"noise_dictionary": "used unused"},
    "runs": {"*": "run state pulsar model"},
    f"resume {EVENTS}": RUN,
    f"compare {EVENTS} {KERNELS}": {
        "": "inclusion averaged_red_noise",
        "league/*/bayes_factor": f"{FACTOR} text",
    },
    f"events {KERNELS}": {"*": "snr false_alarm is_bound event"},
    "simulate J0000+0000.feather --model m.toml --out new.feather": {"": "truth"},
    f"residuals {EVENTS}": {"": "TOAs epochs pressed"},
    f"leakage {KERNELS} --baseline {EVENTS}": {"": "findings shifts ladder leftovers trades"},
    f"wind {EVENTS}": {"": "parameters runs"},
    f"{COMMON} --hd --against {ARRAY}": RUN
    | {
        "": "run converged hellings_downs optimal_statistic jensen_shannon",
        "bayes_factor": FACTOR,
        "dropout/*": FACTOR,
    },
    "import bundle.zip": {"": "pulsars chains runs"},
    f"chain {EVENTS} chain": {"": "parameters"},
}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    unpack(folder)
    (folder / "m.toml").write_text(MODEL)
    (folder / "noise.json").write_text('{"J0000+0000_Rcvr_800_efac": 1, "J0000+0000_x_efac": 1}')
    ptanoise.export(EVENTS, "ptmcmc", folder / "chain", folder / "home")
    return folder


@pytest.fixture(autouse=True)
def _in_a_copy(prepared, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(prepared, tmp_path / "copy"))
    with without_dask():
        yield


def result_of(line, capsys):
    assert main([*line.split(), "--home", "home", "--json"]) in (0, 3)
    return json.loads(capsys.readouterr().out)


def entries_at(result, path):
    found = [result]
    for step in filter(None, path.split("/")):
        if step == "*":
            found = [e for each in found for e in (each.values() if type(each) is dict else each)]
        else:
            found = [each[step] for each in found]
    return found


@pytest.mark.slow
@pytest.mark.parametrize("line", KEYS, ids=lambda line: line.split()[0])
def test_a_command_gives_its_keys(line, capsys):
    result = result_of(line, capsys)
    for path, keys in KEYS[line].items():
        entries = entries_at(result, path)
        assert entries, path
        assert all(set(keys.split()) <= set(entry) for entry in entries), path


def test_the_check_against_enterprise_gives_its_keys(enterprise, capsys):
    result = result_of(f"check {EVENTS}", capsys)
    assert (result["agrees"], result["largest_difference"] < 1e-3) == (True, True)


def test_a_run_has_its_chains_and_curves():
    run = ptanoise.open_run(KERNELS, "home")
    assert run.chains()["J0000+0000_dm_gp_log10_p"].shape == (4, run.summary()["draws_per_chain"])
    fit = ptanoise.reconstruct(run)
    assert {"system", "dm_gp", "wind"} <= {curve.name for curve in fit.components}
    assert fit.dm.bands.shape == (5, len(fit.dm.mjd))
    assert "kind" in ptanoise.search_events(run)[0].table()
