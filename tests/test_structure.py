import ast
import subprocess
import sys
import zipfile
from pathlib import Path
from shutil import copy, copytree, ignore_patterns

import numpy as np
import pytest

from ptanoise.dashboard.cards import ProcessCard
from ptanoise.dashboard.workspace import Workspace
from ptanoise.server.site import Site
from ptanoise_core.model.kernels import ELL, KERNELS, SIGMA, TimeKernel
from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.model.simulate import simulate

from .support import FIXED_WHITE, bind, blank_pulsar, sample

ROOT = Path(__file__).parents[1]
LAYERS = [
    "data",
    "model",
    "likelihood",
    "sampling",
    "evidence",
    "analysis",
    "interop",
    "store",
    "jobs",
    "workflows",
]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_those_before_it(layer):
    banned = {*LAYERS[LAYERS.index(layer) + 1 :], "panel", "bokeh", "holoviews", "ptanoise"}
    for path in (ROOT / "ptanoise_core" / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += (
                [node.module or ""] if isinstance(node, ast.ImportFrom) and node.level != 1 else []
            )
            assert not banned & {name.split(".")[0] for name in names}, path


def test_a_new_kernel_is_one_class(request, store):
    class Exponential(TimeKernel):
        kind, title = "exp", "Exponential"
        quantities = (SIGMA, ELL)

        def correlation(self, lags, values):
            return np.exp(-lags.time / (10 ** values[0] * 86400))

    request.addfinalizer(lambda: KERNELS.pop("exp"))
    tables = {"white": FIXED_WHITE, "gp": [{"kind": "exp", "index": 2, "log10_ell": [1, 2]}]}
    pulsar = simulate(blank_pulsar(), model_from_dict(tables), 0, {"dm_gp_log10_sigma": -5.5})
    assert np.median(sample(bind(pulsar, tables), 50)[:, :, 0]) == pytest.approx(-5.5, abs=0.15)

    workspace = Workspace(Site([], store, None).services())
    workspace.open_first_readable()
    card = ProcessCard(workspace, "DM", {"name": "dm_gp"})
    assert card.switch.widget.options["Exponential"] == "exp"
    card.switch.widget.value = "exp"
    assert isinstance(workspace.bound.processes[1].kernel, Exponential)


def test_the_wheel_holds_everything_and_claims_only_its_own_names(tmp_path):
    for name in ("app", "assets", "ptanoise_core"):
        copytree(ROOT / name, tmp_path / name, ignore=ignore_patterns("__pycache__", "screenshots"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        copy(ROOT / name, tmp_path)
    sources = {p.relative_to(tmp_path).as_posix() for p in tmp_path.glob("*/**/*") if p.is_file()}
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel"], cwd=tmp_path, check=True, capture_output=True
    )
    (wheel,) = tmp_path.glob("dist/*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name}
    renamed = {f"ptanoise/{s.removeprefix('app/')}" if s[0] == "a" else s for s in sources}
    assert packed == renamed
