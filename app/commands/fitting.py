"""Commands on one pulsar and one model."""

from argparse import Namespace
from dataclasses import asdict

from ptanoise_core.errors import InputError, read_json
from ptanoise_core.jobs.records import DEFAULT_ESS
from ptanoise_core.jobs.run import Run

from .. import api
from ..cli import NOT_CONVERGED
from ..wording import decimals, describe_check, describe_progress, list_entry
from .common import aligned, noise_of, pulsar_of, show


def info(options: Namespace) -> None:
    facts = api.info(pulsar_of(options))
    windows = max(facts["dmx_columns"], facts["dmx_values"])
    dmx = f"{windows} windows, {facts['dmx_columns']} of them fitted" if windows else "none"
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
    show(options, facts, "\n".join([aligned(rows), *facts["notes"]]))


def loglike(options: Namespace) -> None:
    points = read_json(options.points)
    if not isinstance(points, list):
        raise InputError(f"{options.points.name} must hold a JSON list of {{parameter: value}}.")
    values = api.loglike(pulsar_of(options), options.model, points, noise_of(options))
    show(options, values, "\n".join(map(repr, values)))


def run(options: Namespace) -> int:
    finished = api.run(
        pulsar_of(options),
        options.model,
        fix=noise_of(options),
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
    table = aligned([keys, *([entry[key] for key in keys] for entry in entries)])
    show(options, entries, table if entries else "No runs yet.")


def simulate(options: Namespace) -> None:
    pulsar = api.simulate(
        pulsar_of(options), options.model, fix=noise_of(options), seed=options.seed
    )
    api.save_pulsar(pulsar, options.out)
    truth = dict(pulsar.truth.parameters) if pulsar.truth else {}
    table = aligned([(name, f"{value:.6g}") for name, value in truth.items()])
    show(
        options, {"file": str(options.out), "truth": truth}, f"Wrote {options.out}, with:\n{table}"
    )


def script(options: Namespace) -> None:
    api.export_script(pulsar_of(options), options.model, options.out, noise_of(options))
    text = f"Wrote {options.out}. Unpack it and run: python sample.py"
    show(options, {"file": str(options.out)}, text)


def check(options: Namespace) -> int:
    found = api.check_with_enterprise(options.run, options.home)
    show(options, asdict(found) | {"agrees": found.agrees}, describe_check(found))
    return 0 if found.agrees else 1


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
    lines += ["", aligned(rows), ""]
    if status.converged:
        lines.append(f"The run {describe_progress(status)}.")
    else:
        lines.append(status.message or f"The run was {status.state}.")
        lines.append(f"These numbers are NOT CONVERGED. Go on with: ptanoise resume {finished.id}")
    show(options, summary, "\n".join(lines))
    return 0 if status.converged else NOT_CONVERGED
