import ast
import subprocess
import sys
import zipfile
from pathlib import Path
from shutil import copy, copytree, ignore_patterns

import pytest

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
