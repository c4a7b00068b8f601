"""Commands that bring files in and write them out."""

from argparse import Namespace

from ptanoise_core.data.downloads import RELEASES, release_named
from ptanoise_core.interop.tables import reconstruction_table

from ..api import files
from ..api.inputs import tell
from ..api.runs import open_run
from ..api.writing import write_new
from ..reporting.descriptions import format_interval
from . import NOT_CONVERGED
from .common import aligned, noise_of, pulsar_of, show


def export_command(options: Namespace) -> int:
    run = open_run(options.run, options.home)
    notes = files.export(run, options.kind, options.out, par=options.par)
    is_raw = options.kind in ("ptmcmc", "netcdf") and not run.status().converged
    if is_raw:
        notes.append("These chains are NOT CONVERGED.")
    text = "\n".join([f"Wrote {options.out}.", *notes])
    show(options, {"file": str(options.out), "notes": notes}, text)
    return NOT_CONVERGED if is_raw else 0


def import_command(options: Namespace) -> None:
    added = files.add_files(options.files, options.home)
    result = {
        "pulsars": list(map(str, added.pulsars)),
        "chains": list(map(str, added.chains)),
        "runs": [run.id for run in added.runs],
    }
    lines = (f"Added the {kind[:-1]} {each}" for kind, names in result.items() for each in names)
    show(options, result, "\n".join(lines))


def fetch_command(options: Namespace) -> None:
    results, lines = [], []
    for name in options.releases or RELEASES:
        release = release_named(name)
        paths = files.fetch(name, options.out, home=options.home, source=options.source)
        results.append({"release": name, "credit": release.credit, "files": list(map(str, paths))})
        lines += [f"{release.title}: {len(paths)} files in {paths[0].parent}", release.credit]
    show(options, results, "\n".join(lines))


def cut_command(options: Namespace) -> None:
    subset = files.cut(
        pulsar_of(options), options.mjd, options.band, options.drop_backend, options.select
    )
    files.save_pulsar(subset, options.out)
    text = f"Wrote {options.out}. {subset.provenance.notes[-1]}"
    show(options, {"file": str(options.out), "n_toas": subset.n_toas}, text)


def chain_command(options: Namespace) -> int:
    run = open_run(options.run, options.home)
    result = files.compare_chain(options.chain, run, options.dm_amplitude)
    if options.out:
        fit = files.reconstruct_chain(
            options.chain, run.pulsar, run.model, noise_of(options), options.dm_amplitude
        )
        write_new(options.out, reconstruction_table(fit).csv().encode())
    elif options.fix:
        tell([f"Not used: all of {options.fix.name}, which only --out needs."])
    rows = [("parameter", "the chain", "its ESS", "the run", "JS")]
    for name, each in result["parameters"].items():
        theirs, ours = (format_interval(**each[side]) for side in ("chain", "run"))
        rows.append((name, theirs, f"{each['chain']['ess']:.0f}", ours, f"{each['js']:.3f}"))
    show(options, result, "\n".join([aligned(rows), *result["notes"]]))
    return 0 if result["converged"] else NOT_CONVERGED
