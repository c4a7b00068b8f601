"""Reading the options that subcommands share, and printing."""

import json
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.interop.tables import Table
from ptanoise_core.jobs.options import Cluster
from ptanoise_core.store.sampled import Sampled

from ..api.inputs import load_noise, load_pulsar, tell
from ..reporting.descriptions import decimals, describe_match, describe_progress, printable
from . import NOT_CONVERGED


def show(options: Namespace, result: Any, text: str) -> None:
    print(json.dumps(result, indent=2) if options.json else printable(text), flush=True)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)


def as_text(*tables: Table) -> list[str]:
    listed = ([each.headings, *each.rows] for each in tables if each.rows)
    return [aligned([list(map(str, row)) for row in rows]) for rows in listed]


def gather_cluster(options: Namespace) -> None:
    """Turns `workers` into all that the options say about Dask."""
    if hasattr(options, "workers"):
        options.workers = Cluster(*(getattr(options, each.name) for each in fields(Cluster)))


def pulsar_of(options: Namespace, source: Path | str | None = None) -> Pulsar:
    keys = ("tim", "clock", "ephem", "offline", "home", "workers")
    given = {key: getattr(options, key, None) for key in keys}
    pulsar = load_pulsar(source or options.pulsar, **given)  # type: ignore[arg-type]
    tell(pulsar.provenance.notes if options.command != "info" else ())
    return pulsar


def noise_of(options: Namespace) -> dict[str, Any] | None:
    return options.fix and load_noise(options.fix, options.dm_amplitude)


def report_run(
    options: Namespace,
    finished: Sampled,
    more: dict[str, Any] | None = None,
    remarks: Sequence[str] = (),
) -> int:
    summary, status = finished.summary(), finished.status()
    about = ", ".join(filter(None, [summary.get("pulsar"), summary["model"]]))
    lines = [f"Run {finished.id}: {about}, seed {summary['seed']}"]
    if fixed := summary.get("noise_dictionary"):
        lines += describe_match(fixed)
    lines += summary.get("notes", [])
    rows = [("parameter", "median", "16%", "84%", "ESS", "R-hat")]
    for name, each in status.estimates.items():
        digits = decimals(each.q16, each.q84)
        median, low, high = (f"{value:.{digits}f}" for value in (each.median, each.q16, each.q84))
        rows.append((name, median, low, high, f"{each.ess:.0f}", f"{each.rhat:.3f}"))
    lines += ["", aligned(rows), ""]
    if status.converged:
        lines.append(f"The run {describe_progress(status)}.")
    else:
        lines.append(status.message or f"The run was {status.state}.")
        lines.append(f"These numbers are NOT CONVERGED. Go on with: ptanoise resume {finished.id}")
    show(options, summary | (more or {}), "\n".join([*lines, *remarks]))
    return 0 if status.converged else NOT_CONVERGED
