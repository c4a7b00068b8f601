"""The command line's options and exit codes. `commands` does the work."""

import argparse
import io
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from ptanoise_core.errors import InputError

from .wording import printable

BAD_INPUT, NOT_CONVERGED, INTERRUPTED = 2, 3, 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ptanoise", description="Fast, interactive noise analysis for pulsar timing arrays."
    )
    parser.add_argument("--version", action="version", version=f"ptanoise {version('ptanoise')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *groups: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        add = sub.add_argument
        if "pulsar" in groups:
            add("pulsar", metavar="PULSAR", help="a feather file, or a demo such as demo-qp")
        if "model" in groups:
            add("--model", type=Path, required=True, metavar="FILE", help="the model file")
        if "fix" in groups:
            add("--fix", type=Path, metavar="NOISE.json", help="fix the parameters named in it")
        if "sampling" in groups:
            add("--ess", type=int, metavar="N", help="bulk ESS that every parameter needs (400)")
            add("--max-sweeps", type=int, metavar="N", help="each chain's budget (10 x ESS)")
        if "workers" in groups:
            add("--workers", type=int, metavar="N", help="Dask workers (one a core, up to 8)")
        add("--home", type=Path, metavar="DIR", help="the run store (your data folder)")
        add("--json", action="store_true", help="print only JSON on standard output")
        return sub

    add = command("serve", "start the dashboard", "workers").add_argument
    add("--data", type=Path, action="append", default=[], metavar="DIR", help="a folder of pulsars")
    add("--port", type=int, metavar="N", help="the port on 127.0.0.1 (5006, or else a free one)")
    add("--no-browser", action="store_true", help="only print the address")
    command("info", "describe a pulsar", "pulsar")
    add = command("loglike", "evaluate the likelihood", "pulsar", "model", "fix").add_argument
    add(
        "--points", type=Path, required=True, metavar="FILE", help="JSON list of {parameter: value}"
    )
    groups = ("pulsar", "model", "fix", "sampling", "workers")
    add = command("run", "sample a model until it has converged", *groups).add_argument
    add("--seed", type=int, metavar="N", help="fixes every draw (random, and recorded)")
    command("runs", "list the stored runs")
    add = command("resume", "continue or extend a run", "sampling", "workers").add_argument
    add("run", metavar="RUN", help="the run's id")
    add = command(
        "simulate", "draw a new pulsar from a model", "pulsar", "model", "fix"
    ).add_argument
    add("--out", type=Path, required=True, metavar="FILE", help="the feather file to create")
    add("--seed", type=int, default=0, metavar="N", help="fixes the draw (0)")
    add = command("script", "export a model for enterprise", "pulsar", "model", "fix").add_argument
    add("--out", type=Path, required=True, metavar="FILE", help="the zip file to create")
    add = command("check", "compare a run's likelihood with enterprise's").add_argument
    add("run", metavar="RUN", help="the run's id")
    add = command("compare", "rank runs by their evidence", "workers").add_argument
    add("runs", nargs="+", metavar="RUN", help="the runs' ids")
    add("--product-space", action="store_true", help="check by product-space sampling")
    add("--savage-dickey", action="store_true", help="add each run's nested Bayes factors")
    add = command(
        "events", "search a run's residuals for dips, cusps and annual terms"
    ).add_argument
    add("run", metavar="RUN", help="the run's id")
    add = command(
        "select", "choose a noise model by either paper's protocol", "workers"
    ).add_argument
    add("pulsar", metavar="PULSAR", help="a feather file, a folder of them, or a demo")
    add("--protocol", type=str.lower, choices=("nanograv", "epta"), default="nanograv")
    add("--quick", action="store_true", help="fix the white noise during the search")
    add("--seed", type=int, metavar="N", help="fixes every draw (random, and recorded)")
    add("--out", type=Path, metavar="DIR", help="also write the model files here")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    options = _parser().parse_args(arguments)
    # A batch system's SIGTERM then stops the workers as cleanly as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        # Imported late, so that --help is instant.
        from . import commands

        return getattr(commands, options.command)(options) or 0
    except InputError as error:
        print(f"ptanoise: {printable(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except OSError as error:
        print(f"ptanoise: {printable(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nInterrupted. `ptanoise runs` lists what can be resumed.", file=sys.stderr)
        return INTERRUPTED
