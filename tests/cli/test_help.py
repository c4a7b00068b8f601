"""What `help(ptanoise)` and `ptanoise --help` offer."""

import inspect
import pydoc
import re
import subprocess
import sys
from annotationlib import Format
from importlib import import_module

import ptanoise
from ptanoise.cli.parser import build_parser


def documented(subject):
    return set(re.findall(r"^    (\w+): ", inspect.getdoc(subject), re.MULTILINE))


def test_help_explains_every_function_and_argument():
    page = pydoc.render_doc(ptanoise, renderer=pydoc.plaintext)
    for name in ptanoise.__all__:
        if inspect.isfunction(function := getattr(ptanoise, name)):
            arguments = set(inspect.signature(function, annotation_format=Format.STRING).parameters)
            assert f"\n    {name}(" in page
            assert arguments - documented(ptanoise) <= documented(function) <= arguments, name


def test_every_command_has_its_function():
    parser = build_parser()
    (commands,) = (each.choices for each in parser._actions if each.dest == "command")
    for name, command in commands.items():
        module = import_module(f"ptanoise.cli.{command.get_default('module')}")
        assert hasattr(module, f"{name.replace('-', '_')}_command"), name


def test_the_commands_help_loads_no_numerics():
    command = [sys.executable, "-X", "importtime", "-m", "ptanoise", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "ptanoise.cli" in imported
    assert not imported & {"numpy", "dask", "panel"}
