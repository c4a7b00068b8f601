"""Commands on one pulsar and one model."""

from argparse import Namespace
from dataclasses import asdict

from ptanoise_core.errors import InputError, read_json
from ptanoise_core.store.records import DEFAULT_ESS
from ptanoise_core.store.store import RunStore

from ..api import enterprise, files, inputs, runs
from ..presets import FROM_PULSAR_FILE, preset_names, presets_by_name, shipped
from ..reporting.descriptions import describe_check, list_entry
from .common import aligned, noise_of, pulsar_of, report_run, show

_UNKNOWN_WIND = "not known, so a fitted density is an excess over it"


def info_command(options: Namespace) -> None:
    facts = inputs.info(pulsar_of(options))
    windows = max(facts["dmx_columns"], facts["dmx_values"])
    dmx = f"{windows} windows, {facts['dmx_columns']} of them fitted" if windows else "none"
    if facts["dmx_columns"] and not facts["dmx_values"]:
        dmx += ' with no values stored, so models need dmx = "keep"'
    rows = [
        ("Pulsar", f"{facts['name']} (simulated)" if facts["simulated"] else facts["name"]),
        ("TOAs", f"{facts['n_toas']:,} over {facts['span_years']:.2f} years"),
        ("Radio band", "{:.0f} to {:.0f} MHz".format(*facts["radio_mhz"])),
        ("Backends", ", ".join(facts["backends"])),
        ("Weighted rms", f"{facts['wrms_us']:.3f} µs"),
        ("Timing columns", str(facts["timing_columns"])),
        ("DMX", dmx),
        ("Removed wind", "known" if facts["removed_wind_is_known"] else _UNKNOWN_WIND),
    ]
    show(options, facts, "\n".join([aligned(rows), *facts["notes"]]))


def presets_command(options: Namespace) -> None:
    if options.pulsar:
        listed = presets_by_name(pulsar_of(options))
        rows = [(name, each.model.title, each.note) for name, each in listed.items()]
    else:
        titles = FROM_PULSAR_FILE | {name: model.title for name, model in shipped().items()}
        rows = [(name, titles[name], "") for name in preset_names()]
    entries = [dict(zip(("name", "model", "note"), row, strict=True)) for row in rows]
    show(options, entries, aligned(rows))


def loglike_command(options: Namespace) -> None:
    points = read_json(options.points)
    if not isinstance(points, list):
        raise InputError(f"{options.points.name} must hold a JSON list of {{parameter: value}}.")
    values = runs.loglike(pulsar_of(options), options.model, points, noise_of(options))
    show(options, values, "\n".join(map(repr, values)))


def run_command(options: Namespace) -> int:
    finished = runs.run(
        pulsar_of(options),
        options.model,
        fix=noise_of(options),
        ess=DEFAULT_ESS if options.ess is None else options.ess,
        seed=options.seed,
        max_sweeps=options.max_sweeps,
        home=options.home,
        workers=options.workers,
    )
    return report_run(options, finished)


def resume_command(options: Namespace) -> int:
    finished = runs.resume(
        options.run,
        ess=options.ess,
        max_sweeps=options.max_sweeps,
        home=options.home,
        workers=options.workers,
    )
    return report_run(options, finished)


def runs_command(options: Namespace) -> None:
    entries = [list_entry(each) for each in RunStore(options.home).sampled()]
    keys = ("run", "state", "pulsar", "model", "name", "detail")
    table = aligned([keys, *([entry[key] for key in keys] for entry in entries)])
    show(options, entries, table if entries else "No runs yet.")


def simulate_command(options: Namespace) -> None:
    pulsar = runs.simulate(
        pulsar_of(options), options.model, fix=noise_of(options), seed=options.seed
    )
    files.save_pulsar(pulsar, options.out)
    truth = dict(pulsar.truth.parameters) if pulsar.truth else {}
    table = aligned([(name, f"{value:.6g}") for name, value in truth.items()])
    show(
        options, {"file": str(options.out), "truth": truth}, f"Wrote {options.out}, with:\n{table}"
    )


def script_command(options: Namespace) -> None:
    enterprise.export_script(pulsar_of(options), options.model, options.out, noise_of(options))
    text = f"Wrote {options.out}. Unpack it and run: python sample.py"
    show(options, {"file": str(options.out)}, text)


def check_command(options: Namespace) -> int:
    found = enterprise.check_with_enterprise(options.run, options.home)
    show(options, asdict(found) | {"agrees": found.agrees}, describe_check(found))
    return 0 if found.agrees else 1
