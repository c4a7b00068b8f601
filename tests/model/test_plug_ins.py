"""Kernels and waveforms of other packages. Only the commands started here see the example."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tomli_w

import ptanoise
from ptanoise.presets import presets_by_name
from ptanoise_core.errors import InputError
from ptanoise_core.model import kernels
from ptanoise_core.model.kernels import QuasiPeriodic, SquaredExponential, TimeKernel
from ptanoise_core.model.registry import KERNELS, Registry
from ptanoise_core.toml_tables import TomlTable

from ..browser import Dashboard, serving
from ..support import FIXED_WHITE, blank_pulsar, command

GP = {"kind": "exp", "index": 2, "dt": 60, "power": 1.5, "log10_ell": 2}
BUMP = {"kind": "bump", "index": 0, "sign": 1, "log10_width": 1.5}
TRUTH = {"dm_gp_log10_sigma": -5.7, "bump_log10_Amp": -5.3, "bump_t0": 56500}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plug-in")
    source = shutil.copytree(Path(__file__).parents[1] / "plug_in", folder / "source")
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder / "site"]
    subprocess.run([*pip, source], check=True, capture_output=True)
    return folder / "site"


@pytest.fixture
def installed(site, tmp_path, monkeypatch):
    copy = shutil.copytree(site, tmp_path / "site")
    monkeypatch.setenv(
        "PYTHONPATH", str(copy), prepend=os.pathsep if "PYTHONPATH" in os.environ else None
    )
    return copy


@pytest.mark.slow
def test_workers_sample_a_plug_in_and_the_run_keeps_its_version(installed, tmp_path):
    def run(*words):
        return command(*words, "--home", "home", "--json", cwd=tmp_path)

    ptanoise.save_pulsar(blank_pulsar(one_backend=True), tmp_path / "blank.feather")
    tables = {"white": FIXED_WHITE, "gp": [GP], "event": [BUMP]}
    (tmp_path / "model.toml").write_text(tomli_w.dumps(tables))
    (tmp_path / "truth.json").write_text(json.dumps(TRUTH))
    run("simulate", "blank.feather", "--model=model.toml", "--fix=truth.json", "--out=data.feather")
    done = run("run", "data.feather", "--model=model.toml", "--ess=50", "--seed=1", "--workers=1")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    for name, truth in TRUTH.items():
        found = result["parameters"][f"J0000+0000_{name}"]
        assert abs(found["median"] - truth) < 1.5 * (found["q84"] - found["q16"]) < 0.1 * abs(truth)
    stored = ptanoise.open_run(result["run"], tmp_path / "home")
    assert stored.record["versions"]["ptanoise-example"] == "1.2"
    assert "power = 1.5" in (stored.folder / "model.toml").read_text()
    refused = run("script", "data.feather", "--model=model.toml", "--out=script.zip")
    assert "no counterpart of the kind 'exp'" in refused.stderr

    with pytest.raises(InputError, match=r"needs the plug-in ptanoise-example 1\.2"):
        stored.summary()
    assert "dm-se" in presets_by_name(ptanoise.load_pulsar(tmp_path / "data.feather"))
    (metadata,) = installed.glob("*.dist-info/METADATA")
    metadata.write_text(metadata.read_text().replace("Version: 1.2", "Version: 1.3"))
    refused = run("resume", stored.id, "--ess=100")
    assert "began with ptanoise-example 1.2, but 1.3 is installed" in refused.stderr
    assert json.loads(run("resume", stored.id).stdout)["parameters"] == result["parameters"]


@pytest.mark.slow
def test_the_builder_offers_a_plug_in_and_runs_it(installed, browser, tmp_path):
    (tmp_path / "data").mkdir()
    small = {"white": FIXED_WHITE, "gp": [{"kind": "se", "index": 2, "dt": 90, "log10_ell": 2}]}
    blank = blank_pulsar(one_backend=True, years=2)
    pulsar = ptanoise.simulate(blank, small, fix={"dm_gp_log10_sigma": -6})
    ptanoise.save_pulsar(pulsar, tmp_path / "data/small.feather")
    with serving(tmp_path / "home", tmp_path / "data", options=["--workers=1"]) as url:
        app = Dashboard(browser, url, pulsar="small")
        app.button("Exponential", ".card-dm").click()
        app.wait_for_title("dm_gp: Exponential")
        app.button("Settings", ".card-dm").click()
        with app.redraw():
            app.type(".card-dm", "Stretch", "0.5")
        app.button("Add").click()
        app.option("Bump").click()
        app.wait_for_title("bump")
        app.button("Fixed parameters, ESS and seed").click()
        app.type("body", "ESS target", "50")
        app.button("Run").click()
        app.text("Converged")
        assert app.faults == []
    (run,) = ptanoise.runs(tmp_path / "home")
    assert run.plug_ins == {"ptanoise-example": "1.2"}
    assert "power = 0.5" in (run.folder / "model.toml").read_text()


class Nameless(SquaredExponential):
    def correlation(self, lags, values):
        return np.exp(-lags.time / 1e7)


class Rival(TimeKernel):
    kind, title, quantities = "se", "Rival", SquaredExponential.quantities


class Untitled(SquaredExponential):
    kind = "new"


def test_a_subclass_replaces_nothing_and_inherits_no_facts_of_another_formula():
    class Skewed(QuasiPeriodic):
        correlation = Nameless.correlation

    assert KERNELS["se"] is SquaredExponential
    assert (Skewed.enterprise_name, Skewed.has_aliases) == (None, False)
    assert Skewed.folded_spectrum is TimeKernel.folded_spectrum


def registry_with(folder, monkeypatch, *entries):
    for number, entry in enumerate(entries):
        (info := folder / f"package{number}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: package{number}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[test.kernels]\n{entry}\n")
    monkeypatch.syspath_prepend(folder)
    return Registry(kernels.Kernel, "test.kernels", kernels)


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ([f"new = {__name__}:Nameless"], "sets its own kind"),
        ([f"new = {__name__}:Rival"], "equal to the entry point's name"),
        ([f"new = {__name__}:GP"], "must be a Kernel"),
        ([f"new = {__name__}:Untitled"], "a title of its own"),
        (["new = no_such_module:Kernel"], "does not load: ModuleNotFoundError"),
        (["new = one:Kernel", "new = other:Kernel"], "clashes with"),
    ],
)
def test_a_faulty_plug_in_is_named_and_harms_no_other_kind(entries, cause, tmp_path, monkeypatch):
    registry = registry_with(tmp_path, monkeypatch, f"se = {__name__}:Rival", *entries)
    with pytest.raises(InputError, match=cause):
        registry.read(TomlTable({"kind": "new"}, ""))
    assert list(registry) == ["ridge", "se", "qp", "matern", "se_rf", "qp_rf", "conjunction"]
    assert registry["se"] is SquaredExponential
