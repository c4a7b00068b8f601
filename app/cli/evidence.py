"""Commands that choose between models."""

from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from ptanoise_core.data.formats.paths import require_pulsar_files
from ptanoise_core.errors import InputError
from ptanoise_core.store.model_selection import ModelSelection

from ..api import evidence
from ..api.writing import write_new
from . import BAD_INPUT, NOT_CONVERGED
from .common import aligned, pulsar_of, show


def compare_command(options: Namespace) -> int:
    result = evidence.compare(
        options.runs,
        product_space=options.product_space,
        home=options.home,
        workers=options.workers,
    )
    last_heading = "product space" if options.product_space else ""
    rows = [("run", "model", "log10 B", "probability", last_heading)]
    for entry in result["league"]:
        share = "NOT CONVERGED" if entry["probability"] is None else f"{entry['probability']:.3f}"
        factors = [
            (entry.get(key) or {}).get("text", "") for key in ("bayes_factor", "product_space")
        ]
        rows.append((entry["run"], entry["model"], factors[0], share, factors[1]))
    lines = [aligned(rows), ""]
    for name, each in result["inclusion"].items():
        chances = f"P({name}) = {each['probability']:.3f}, from {each['prior']:.2f} beforehand"
        lines.append(
            f"{name} is in every model, so is not tested" if each["prior"] == 1 else chances
        )
    lines += result["notes"]
    for entry in result["league"] if options.savage_dickey else []:
        nested = evidence.savage_dickey(entry["run"], options.home)
        entry["savage_dickey"] = nested
        table = aligned([(name, each["text"]) for name, each in nested.items()])
        lines += ["", f"Savage-Dickey log10 B in run {entry['run']}:", table]
    show(options, result, "\n".join(lines))
    return 0 if all(entry["converged"] for entry in result["league"]) else NOT_CONVERGED


def events_command(options: Namespace) -> None:
    found = evidence.search_events(options.run, options.home)
    show(
        options,
        [asdict(each) | {"event": each.table()} for each in found],
        "\n".join(map(str, found)),
    )


def select_command(options: Namespace) -> int:
    """In a folder, a pulsar that fails does not stop the others."""
    folder = Path(options.pulsar)
    sources = require_pulsar_files(folder) if folder.is_dir() else [options.pulsar]
    results, lines, code = [], [], 0
    for source in sources:
        try:
            selection = evidence.select(
                pulsar_of(options, source),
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
                result["model_file"] = _keep(selection, options.out / name.parent / name.stem)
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
    show(options, results if folder.is_dir() else results[0], "\n".join(lines))
    return code


def _keep(selection: ModelSelection, stem: Path) -> str:
    """Copy the model file, unless the same is already there."""
    path = stem.with_name(f"{stem.name}-{selection.record['protocol']}.toml")
    content = (selection.folder / "model.toml").read_bytes()
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_bytes() != content:
        write_new(path, content)
    return str(path)
