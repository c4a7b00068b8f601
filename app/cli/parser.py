"""Every command's options. It imports no numerics, so that --help is instant."""

import argparse
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

EXPORT_KINDS = "noise best-noise feather ptmcmc netcdf par par-tempo2 csv bundle"

Add = Callable[..., Any]
Command = Callable[..., Add]


def _add_shared(add: Add, groups: Sequence[str]) -> None:
    if "pulsar" in groups:
        count = "?" if "optional" in groups else None
        kinds = "a feather, HDF5 or par file, or a demo like demo-qp"
        add("pulsar", nargs=count, metavar="PULSAR", help=kinds)
        add("--tim", type=Path, metavar="FILE", help="a par file's TOAs (the tim file beside it)")
    if "pulsar" in groups or "corrections" in groups:
        add("--clock", type=Path, metavar="DIR", help="clock files for PINT (downloaded)")
        add("--ephem", metavar="NAME", help="an ephemeris, such as DE440 (the par file's)")
        add("--offline", action="store_true", help="fail rather than download anything")
    if "run" in groups:
        add("run", metavar="RUN", help="the run's id")
    if "model" in groups:
        add("--model", required=True, metavar="MODEL", help="a model or par file, or a preset")
    if "fix" in groups:
        add("--fix", type=Path, metavar="NOISE", help="fix what a JSON, par or feather file names")
        conventions = {"type": str.lower, "choices": ("enterprise", "temponest")}
        add("--dm-amplitude", **conventions, help="the units of its DM amplitude")
    if "sampling" in groups:
        add("--ess", type=int, metavar="N", help="bulk ESS that every parameter needs (400)")
        add("--max-sweeps", type=int, metavar="N", help="each chain's budget (10 x ESS)")
    if "seed" in groups:
        add("--seed", type=int, metavar="N", help="fixes every draw (random, and recorded)")
    if "workers" in groups:
        add("--workers", type=int, metavar="N", help="Dask workers (one a core, up to 8)")
        add("--worker-gb", type=float, metavar="GB", help="each one's memory (80%% of all)")
        add("--scheduler", metavar="ADDRESS", help="use an existing Dask cluster instead")
        for name in ("ca-file", "cert", "key"):
            add(f"--tls-{name}", type=Path, metavar="FILE", help="as for dask worker")
    if "storeless" not in groups:
        add("--home", type=Path, metavar="DIR", help="the run store (your data folder)")
    add("--json", action="store_true", help="print only JSON on standard output")


def _server(command: Command) -> None:
    add = command("serve", "start the dashboard", "workers", "corrections")
    add("--data", type=Path, action="append", default=[], metavar="DIR", help="a folder of pulsars")
    add("--port", type=int, metavar="N", help="the port (5006, or else a free one)")
    add("--address", default="127.0.0.1", help="where to listen; other machines need a login")
    add("--public-url", metavar="URL", help="the address that browsers use, behind a proxy")
    add("--users", type=Path, metavar="FILE", help="who may log in; add-user writes it")
    add("--oauth", metavar="PROVIDER", help="log in through Panel's OAuth; --users lists the names")
    add("--demo", action="store_true", help="let anyone in, with quotas and no uploads")
    add("--source", metavar="URL", help="a mirror of GitHub's API, for downloads")
    add("--no-browser", action="store_true", help="only print the address")


def _users(command: Command) -> None:
    for name, summary in (
        ("add-user", "add a user of a server, or set a new password"),
        ("remove-user", "remove a user of a server, whose runs are kept"),
        ("hash-passwords", "replace the plain passwords in a users' file by their hashes"),
    ):
        add = command(name, summary, "storeless")
        if name != "hash-passwords":
            add("name", metavar="NAME", help="the name to log in with")
        add("--users", type=Path, required=True, metavar="FILE", help="the file of serve --users")


def _fitting(command: Command) -> None:
    modelled = ("pulsar", "model", "fix")
    command("info", "describe a pulsar", "pulsar")
    command("presets", "list the models that --model takes by name", "pulsar", "optional")
    add = command("loglike", "evaluate the likelihood", *modelled)
    add("--points", type=Path, required=True, metavar="FILE", help="a JSON list of points")
    sampling = ("sampling", "workers")
    command("run", "sample a model until it has converged", *modelled, *sampling, "seed")
    command("runs", "list the stored runs")
    command("resume", "continue or extend a run", "run", *sampling)
    add = command("simulate", "draw a new pulsar from a model", *modelled)
    add("--out", type=Path, required=True, metavar="FILE", help="the feather file to create")
    add("--seed", type=int, default=0, metavar="N", help="fixes the draw (0)")
    add = command("script", "export a model for enterprise", *modelled)
    add("--out", type=Path, required=True, metavar="FILE", help="the zip file to create")
    command("check", "compare a run's likelihood with enterprise's", "run")


def _evidence(command: Command) -> None:
    add = command("compare", "rank runs by their evidence", "workers")
    add("runs", nargs="+", metavar="RUN", help="the runs' ids")
    add("--product-space", action="store_true", help="check by product-space sampling")
    add("--savage-dickey", action="store_true", help="add each run's nested Bayes factors")
    command("events", "search a run's residuals for dips, bumps, steps and annual terms", "run")
    summary = "choose a noise model for a pulsar, or a folder of them"
    add = command("select", summary, "pulsar", "workers", "seed")
    add("--protocol", type=str.lower, choices=("nanograv", "epta"), default="nanograv")
    add("--quick", action="store_true", help="fix the white noise during the search")
    add("--out", type=Path, metavar="DIR", help="also write the model files here")


def _diagnostics(command: Command) -> None:
    command("residuals", "check a run's whitened residuals and priors", "run")
    add = command("leakage", "show where the noise goes without DMX", "run", "workers")
    add("--baseline", metavar="RUN", help="the run to compare with (the standard DMX model)")
    add("--ladder", action="store_true", help="also run dt = 15, 3 and 1 days")
    add = command("report", "write runs as one offline HTML file")
    add("runs", nargs="+", metavar="RUN", help="the runs' ids")
    add("--out", type=Path, required=True, metavar="FILE", help="the file to create")


def _arrays(command: Command) -> None:
    add = command("array", "run one model on many pulsars", "corrections", "workers", "seed")
    add("pulsars", nargs="+", metavar="PULSAR", help="files, or folders of them")
    add("--model", metavar="MODEL", help="a model file or a preset (released)")
    add("--standard", action="store_true", help="also run DMX, and list the red noise's shifts")
    add("--ess", type=int, default=400, metavar="N", help="bulk ESS of every parameter (400)")
    ids: dict[str, Any] = {"nargs": "+", "metavar": "RUN", "help": "one run of each pulsar"}
    add = command("wind", "combine pulsars' solar-wind bins", "workers")
    add("runs", **ids)
    add("--rerun", action="store_true", help="fix the medians in every model, and run those")
    add = command("common", "sample a common red process", "sampling", "workers", "seed")
    add("runs", **ids)
    add("--modes", type=int, default=30, metavar="N", help="frequencies on the array's span (30)")
    add("--gamma", type=float, metavar="X", help="fix γ, such as at 4.3333 (free)")
    add("--free-spectrum", action="store_true", help="in place of a power law")
    add(
        "--hd", action="store_true", help="add Hellings-Downs reweighting and the optimal statistic"
    )
    add("--against", nargs="+", default=[], metavar="RUN", help="another set of runs to compare")
    add = command("export-array", "write an array for a search with enterprise")
    add("runs", **ids)
    add("--out", type=Path, required=True, metavar="PATH", help="the folder or zip file to create")


def _files(command: Command) -> None:
    add = command("export", "write a run for another program or machine", "run")
    add("--as", dest="kind", type=str.lower, required=True, choices=EXPORT_KINDS.split())
    add("--out", type=Path, required=True, metavar="PATH", help="the file or folder to create")
    add("--par", type=Path, metavar="FILE", help="the timing model, for data that hold no par file")
    add = command("import", "add pulsars, chains or run bundles to the store")
    add("files", type=Path, nargs="+", metavar="PATH", help="files, folders or zip files")
    add = command("fetch", "download public data releases")
    add("releases", nargs="*", metavar="RELEASE", help="epta-dr2 or ng15 (both)")
    add("--out", type=Path, metavar="DIR", help="where to put them (the store)")
    add("--source", metavar="URL", help="a mirror of GitHub's API")
    add = command("cut", "keep some of a pulsar's TOAs, in a new file", "pulsar")
    add("--mjd", type=float, nargs=2, metavar=("FROM", "TO"), help="the times to keep")
    add("--band", type=float, nargs=2, metavar=("FROM", "TO"), help="the MHz to keep")
    add("--drop-backend", action="append", default=[], metavar="NAME")
    add("--select", default="", metavar="TOML", help='TOAs to keep, as flags = { B = "20CM" }')
    add("--out", type=Path, required=True, metavar="FILE", help="the feather file to create")
    add = command("chain", "set another sampler's chain beside a run", "run", "fix")
    add(
        "chain",
        type=Path,
        metavar="CHAIN",
        help="a PTMCMCSampler folder, a la_forge core or a NumPy chain",
    )
    add("--out", type=Path, metavar="FILE", help="write the chain's reconstruction as CSV")


def build_parser() -> argparse.ArgumentParser:
    """The options name their `command`, and the `module` beside this one that carries it out."""
    parser = argparse.ArgumentParser(
        prog="ptanoise", description="Fast, interactive noise analysis for pulsar timing arrays."
    )
    parser.add_argument("--version", action="version", version=f"ptanoise {version('ptanoise')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *groups: str) -> Add:
        description = f"{summary[0].upper()}{summary[1:]}."
        sub = commands.add_parser(name, help=summary, description=description)
        sub.set_defaults(module=declare.__name__.lstrip("_"))
        _add_shared(sub.add_argument, groups)
        return sub.add_argument

    for declare in (_server, _fitting, _evidence, _diagnostics, _arrays, _files, _users):
        declare(command)
    return parser
