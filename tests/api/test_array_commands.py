"""One model on many pulsars, and the solar wind that they share."""

import json
from dataclasses import replace

import numpy as np
import pytest

import ptanoise
from ptanoise.cli import main
from ptanoise_core.model.modelfile import model_to_dict

from ..in_process import without_dask
from ..support import FIXED_WHITE, blank_pulsar

pytestmark = pytest.mark.slow

EDGES, DENSITIES = [56000, 56550, 57200], {"n_earth_0": 4.0, "n_earth_1": 9.0}
EFACS = {"P0": 0.7, "P1": 1.0, "P2": 2.0}
WIND = {"white": FIXED_WHITE, "solar_wind": {"edges": EDGES}}
MODEL = WIND | {
    "white": FIXED_WHITE | {"efac": [0.3, 3]},
    "gp": [{"name": "dm_gp", "kind": "ridge", "index": 2, "dt": 90}],
}
OPTIONS = {"ess": 100, "seed": 1, "progress": False}


@pytest.fixture(scope="module", autouse=True)
def _in_process():
    with without_dask():
        yield


@pytest.fixture(scope="module")
def pulsars():
    """Only the last has DM noise."""
    found = []
    for number, (name, efac) in enumerate(EFACS.items()):
        blank = blank_pulsar(number, one_backend=True, ecliptic_deg=(110 * number, 6 + 4 * number))
        values = {"be_efac": efac, "dm_gp_log10_sigma": -5.7 if name == "P2" else -10}
        truth = MODEL | {"fixed": DENSITIES | values}
        found.append(ptanoise.simulate(replace(blank, name=name), truth, seed=number))
    return found


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def runs(pulsars, home):
    return ptanoise.run_array(pulsars, MODEL, home=home, **OPTIONS)


def test_each_pulsar_gets_a_converged_run_of_its_own_data(runs):
    for run, (name, efac) in zip(runs, EFACS.items(), strict=True):
        summary = run.summary()
        assert (summary["pulsar"], summary["converged"], summary["seed"]) == (name, True, 1)
        draws = run.chains()[f"{name}_be_efac"]
        assert draws.mean() == pytest.approx(efac, abs=3 * draws.std())
        assert min(each["ess"] for each in summary["parameters"].values()) >= 100


def test_stored_runs_are_reused_in_the_order_asked(runs, pulsars, home):
    before = [run.summary() for run in runs]
    again = ptanoise.run_array(pulsars[::-1], MODEL, home=home, **OPTIONS | {"seed": None})
    assert [run.summary() for run in again] == before[::-1]


def test_one_file_may_fix_the_values_of_many_pulsars(pulsars, tmp_path):
    model = WIND | {"white": MODEL["white"], "fixed": {"P0_be_efac": 0.7} | DENSITIES}
    runs = ptanoise.run_array(pulsars[:2], model, home=tmp_path, **OPTIONS)
    assert [list(run.summary()["parameters"]) for run in runs] == [[], ["P1_be_efac"]]


def wind_command(runs, capsys, *options):
    assert main(["wind", *(run.id for run in runs), f"--home={runs[0].home}", *options]) == 0
    return capsys.readouterr().out


def test_the_wind_command_recovers_each_bin(runs, capsys):
    result = json.loads(wind_command(runs, capsys, "--json"))
    assert (list(result["parameters"]), result["runs"]) == (list(DENSITIES), [])
    for number, (name, found) in enumerate(result["parameters"].items()):
        sigma = (found["q84"] - found["q16"]) / 2
        assert found["median"] == pytest.approx(DENSITIES[name], abs=3 * sigma)
        singly = np.array([run.chains()[name].std() for run in runs])
        assert sigma == pytest.approx(np.sum(singly**-2) ** -0.5, rel=0.25)
        assert (found["mjd"], found["is_excess"]) == (EDGES[number : number + 2], False)


def test_a_rerun_fixes_the_medians_and_names_what_is_not_needed(runs, home, capsys):
    result = json.loads(wind_command(runs, capsys, "--rerun", "--json"))
    medians = {name: each["median"] for name, each in result["parameters"].items()}
    for entry, name in zip(result["runs"], EFACS, strict=True):
        rerun = ptanoise.open_run(entry["run"], home)
        assert (entry["pulsar"], entry["state"]) == (name, "converged")
        assert model_to_dict(rerun.model)["fixed"] == pytest.approx(medians, abs=1e-3)
        assert list(rerun.chains()) == [f"{name}_be_efac", f"{name}_dm_gp_log10_sigma"]
    assert [len(entry["unfavoured"]) for entry in result["runs"]] == [1, 1, 0]

    *_, first, _, last = wind_command(runs, capsys, "--rerun").splitlines()
    assert first.startswith(f"P0: run {result['runs'][0]['run']}, converged. B is under 10 for ")
    assert last == f"P2: run {result['runs'][2]['run']}, converged."
