"""What each subcommand does and prints."""

import json
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ptanoise_core.data.feather import feather_files
from ptanoise_core.errors import InputError, read_json
from ptanoise_core.jobs.records import DEFAULT_ESS
from ptanoise_core.jobs.run import Run
from ptanoise_core.jobs.selection import Selection

from . import api, comparing
from .cli import BAD_INPUT, NOT_CONVERGED
from .wording import decimals, describe_check, describe_progress, list_entry, printable


def _show(options: Namespace, result: Any, text: str) -> None:
    print(json.dumps(result, indent=2) if options.json else printable(text), flush=True)


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def serve(options: Namespace) -> None:
    from .dashboard.server import serve

    serve(
        options.data,
        home=options.home,
        port=options.port,
        workers=options.workers,
        open_browser=not options.no_browser,
        announce=lambda url: _show(options, {"url": url}, f"ptanoise is running at {url}"),
    )


def info(options: Namespace) -> None:
    facts = api.info(options.pulsar)
    dmx = f"{facts['dmx_columns']} windows" if facts["dmx_columns"] else "none"
    if facts["dmx_columns"] and not facts["dmx_values"]:
        dmx += ' with no values stored, so models need dmx = "keep"'
    rows = [
        ("Pulsar", facts["name"] + " (simulated)" * facts["simulated"]),
        ("TOAs", f"{facts['n_toas']:,} over {facts['span_years']:.2f} years"),
        ("Radio band", "{:.0f} to {:.0f} MHz".format(*facts["radio_mhz"])),
        ("Backends", ", ".join(facts["backends"])),
        ("Weighted rms", f"{facts['wrms_us']:.3f} µs"),
        ("Timing columns", str(facts["timing_columns"])),
        ("DMX", dmx),
    ]
    _show(options, facts, _table(rows))


def loglike(options: Namespace) -> None:
    points = read_json(options.points)
    if not isinstance(points, list):
        raise InputError(f"{options.points.name} must hold a JSON list of {{parameter: value}}.")
    values = api.loglike(options.pulsar, options.model, points, options.fix)
    _show(options, values, "\n".join(map(repr, values)))


def run(options: Namespace) -> int:
    finished = api.run(
        options.pulsar,
        options.model,
        fix=options.fix,
        ess=DEFAULT_ESS if options.ess is None else options.ess,
        seed=options.seed,
        max_sweeps=options.max_sweeps,
        home=options.home,
        workers=options.workers,
    )
    return _report(options, finished)


def resume(options: Namespace) -> int:
    finished = api.resume(
        options.run,
        ess=options.ess,
        max_sweeps=options.max_sweeps,
        home=options.home,
        workers=options.workers,
    )
    return _report(options, finished)


def runs(options: Namespace) -> None:
    entries = [list_entry(each) for each in api.runs(options.home)]
    keys = ("run", "state", "pulsar", "model", "detail")
    table = _table([keys, *([entry[key] for key in keys] for entry in entries)])
    _show(options, entries, table if entries else "No runs yet.")


def simulate(options: Namespace) -> None:
    pulsar = api.simulate(options.pulsar, options.model, fix=options.fix, seed=options.seed)
    api.save_pulsar(pulsar, options.out)
    truth = dict(pulsar.truth.parameters) if pulsar.truth else {}
    table = _table([(name, f"{value:.6g}") for name, value in truth.items()])
    _show(
        options, {"file": str(options.out), "truth": truth}, f"Wrote {options.out}, with:\n{table}"
    )


def script(options: Namespace) -> None:
    api.export_script(options.pulsar, options.model, options.out, options.fix)
    text = f"Wrote {options.out}. Unpack it and run: python sample.py"
    _show(options, {"file": str(options.out)}, text)


def check(options: Namespace) -> int:
    found = api.check_with_enterprise(options.run, options.home)
    _show(options, asdict(found) | {"agrees": found.agrees}, describe_check(found))
    return 0 if found.agrees else 1


def compare(options: Namespace) -> int:
    result = comparing.compare(
        options.runs,
        product_space=options.product_space,
        home=options.home,
        workers=options.workers,
    )
    rows = [("run", "model", "log10 B", "probability", "product space" * options.product_space)]
    for entry in result["league"]:
        share = "NOT CONVERGED" if entry["probability"] is None else f"{entry['probability']:.3f}"
        factors = [
            (entry.get(key) or {}).get("text", "") for key in ("bayes_factor", "product_space")
        ]
        rows.append((entry["run"], entry["model"], factors[0], share, factors[1]))
    lines = [_table(rows), ""]
    lines += [
        f"P({name}) = {each['probability']:.3f}" for name, each in result["inclusion"].items()
    ]
    for entry in result["league"] if options.savage_dickey else []:
        nested = comparing.savage_dickey(entry["run"], options.home)
        entry["savage_dickey"] = nested
        table = _table([(name, each["text"]) for name, each in nested.items()])
        lines += ["", f"Savage-Dickey log10 B in run {entry['run']}:", table]
    _show(options, result, "\n".join(lines))
    return 0 if all(entry["converged"] for entry in result["league"]) else NOT_CONVERGED


def events(options: Namespace) -> None:
    found = comparing.search_events(options.run, options.home)
    _show(
        options,
        [asdict(each) | {"event": each.table()} for each in found],
        "\n".join(map(str, found)),
    )


def select(options: Namespace) -> int:
    """In a folder, a pulsar that fails does not stop the others."""
    folder = Path(options.pulsar)
    sources = feather_files(folder) if folder.is_dir() else [options.pulsar]
    results, lines, code = [], [], 0
    for source in sources:
        try:
            selection = comparing.select(
                source,
                options.protocol,
                quick=options.quick,
                seed=options.seed,
                home=options.home,
                workers=options.workers,
            )
            result = selection.summary()
            if result["converged"] and options.out:
                name = (
                    Path(source).relative_to(folder) if folder.is_dir() else Path(Path(source).name)
                )
                result["model_file"] = _keep(
                    selection, options.out / name.parent / name.name.removesuffix(".feather")
                )
        except InputError as error:
            if not folder.is_dir():
                raise
            result, code = {"converged": False, "state": "failed", "message": str(error)}, BAD_INPUT
        results.append({"source": str(source), **result})
        if result["converged"]:
            lines += [
                f"{source}: {result['model']}",
                f"  model file {result['model_file']}, run {result['run']}",
            ]
        else:
            lines.append(f"{source}: {result['state']}. {result['message']}")
            code = code or NOT_CONVERGED
    _show(options, results if folder.is_dir() else results[0], "\n".join(lines))
    return code


def _keep(selection: Selection, stem: Path) -> str:
    """Copy the model file, unless the same is already there."""
    path = stem.with_name(f"{stem.name}-{selection.record['protocol']}.toml")
    content = (selection.folder / "model.toml").read_bytes()
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_bytes() != content:
        api.write_new(path, content)
    return str(path)


def _report(options: Namespace, finished: Run) -> int:
    summary, status = finished.summary(), finished.status()
    lines = [f"Run {finished.id}: {summary['pulsar']}, {summary['model']}, seed {summary['seed']}"]
    if fixed := summary["noise_dictionary"]:
        lines.append(f"Fixed from the noise dictionary: {', '.join(fixed['used'])}")
        lines += [f"Not used: {', '.join(fixed['unused']) or 'nothing'}", *fixed["notes"]]
    rows = [("parameter", "median", "16%", "84%", "ESS", "R-hat")]
    for name, each in status.estimates.items():
        digits = decimals(each.q16, each.q84)
        median, low, high = (f"{value:.{digits}f}" for value in (each.median, each.q16, each.q84))
        rows.append((name, median, low, high, f"{each.ess:.0f}", f"{each.rhat:.3f}"))
    lines += ["", _table(rows), ""]
    if status.converged:
        lines.append(f"The run {describe_progress(status)}.")
    else:
        lines.append(status.message or f"The run was {status.state}.")
        lines.append(f"These numbers are NOT CONVERGED. Go on with: ptanoise resume {finished.id}")
    _show(options, summary, "\n".join(lines))
    return 0 if status.converged else NOT_CONVERGED
