import ast
import re
import subprocess
import sys
import zipfile
from importlib.util import resolve_name
from pathlib import Path
from shutil import copy, copytree, ignore_patterns

import pytest

ROOT = Path(__file__).parents[1]
CORE = "data model likelihood sampling evidence analysis interop store jobs workflows"
LAYERS = CORE.split()
FRONT_ENDS = {"ptanoise", "panel", "param", "bokeh", "holoviews", "matplotlib"}


def imported(path):
    """Every module and name that a file imports, in full."""
    package = ".".join(path.relative_to(ROOT).parent.parts)
    package = re.sub(r"^app", "ptanoise", package)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def imports_of(folder):
    return {(name, path.name) for path in (ROOT / folder).rglob("*.py") for name in imported(path)}


def folders(parent):
    return {path.parent.name for path in (ROOT / parent).glob("*/__init__.py")}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_those_before_it(layer):
    later = tuple(f"ptanoise_core.{name}." for name in LAYERS[LAYERS.index(layer) + 1 :])
    for name, file in imports_of(f"ptanoise_core/{layer}"):
        assert not f"{name}.".startswith(later), (name, file)
        assert name.split(".")[0] not in FRONT_ENDS, (name, file)
        assert layer == "jobs" or name.split(".")[0] not in ("dask", "distributed"), (name, file)


def test_every_folder_is_a_layer_and_has_its_tests():
    assert folders("ptanoise_core") == set(LAYERS)
    assert {*LAYERS, "api", "cli", "server", "dashboard", "figures"} == folders("tests") - {
        "stored"
    }


@pytest.mark.parametrize("folder", ["api", "reporting", "figures"])
def test_the_python_interface_needs_no_dashboard(folder):
    banned = ("panel", "ptanoise.dashboard", "ptanoise.server", "ptanoise.cli")
    assert [pair for pair in imports_of(f"app/{folder}") if pair[0].startswith(banned)] == []


def test_no_source_imports_a_librarys_private_names_or_mocks():
    for name, file in imports_of("app") | imports_of("ptanoise_core"):
        assert not name.startswith("unittest"), file
        assert "._" not in name, (name, file)


def test_the_wheel_holds_everything_and_claims_only_its_own_names(tmp_path):
    for name in ("app", "assets", "docs", "ptanoise_core"):
        copytree(ROOT / name, tmp_path / name, ignore=ignore_patterns("__pycache__", ".*"))
        assert f"!{name}" in (ROOT / ".dockerignore").read_text().split()
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        copy(ROOT / name, tmp_path)
    sources = {p.relative_to(tmp_path).as_posix() for p in tmp_path.glob("*/**/*") if p.is_file()}
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel"], cwd=tmp_path, check=True, capture_output=True
    )
    (wheel,) = tmp_path.glob("dist/*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name}
    renamed = {f"ptanoise/{s.removeprefix('app/')}" if s[0] != "p" else s for s in sources}
    assert packed == renamed
