"""The Python interface to other programs' files."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ptanoise_core.analysis.draws import completed_draws
from ptanoise_core.analysis.marginals import jensen_shannon
from ptanoise_core.analysis.reconstruction import Reconstruction, reconstruct
from ptanoise_core.data import downloads
from ptanoise_core.data.cuts import Cut
from ptanoise_core.data.formats.feather import encode_feather
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.data.selection import Selection
from ptanoise_core.errors import InputError, read_text
from ptanoise_core.interop.chains import chain_values, read_chain
from ptanoise_core.store.library import Added, Library
from ptanoise_core.store.run import Run
from ptanoise_core.store.store import RunStore
from ptanoise_core.workflows.exports import export_named, run_as_par

from .inputs import Location, ModelLike, NoiseLike, PulsarLike, bind, load_pulsar
from .runs import open_run
from .workers import progress_bar
from .writing import write_files, write_new


def export(
    run: Run | str,
    kind: str,
    path: Location,
    home: Location | None = None,
    *,
    par: Location | None = None,
) -> list[str]:
    """Write a run for another program or machine, and return any caveats.

    Args:
        kind: "noise", "best-noise", "feather", "ptmcmc", "netcdf", "par", "par-tempo2", "csv" or
            "bundle"; see docs/formats.md.
        par: For the two par kinds, the par file that gave the residuals, if the data hold none.
    """
    chosen, run = export_named(kind), open_run(run, home)
    if chosen.dialect:
        given = None if par is None else read_text(Path(par).expanduser())
        written = run_as_par(run, chosen.dialect, given)
        write_new(path, written.text.encode())
        return written.notes
    if par is not None:
        raise InputError(f"A par file is used only by the exports par and par-tempo2, not {kind}.")
    content = chosen.write(run)
    write_files(path, content) if isinstance(content, dict) else write_new(path, content)
    return []


def save_pulsar(pulsar: Pulsar, path: Location) -> None:
    """Write a feather file that ptanoise and enterprise read."""
    write_new(path, encode_feather(pulsar))


def add_files(paths: Sequence[Location], home: Location | None = None) -> Added:
    """Copy pulsars, chains and run bundles into the store, where the dashboard offers them.

    Args:
        paths: Files, folders or zip files.

    Returns:
        The `pulsars`, `chains` and `runs` that were added.
    """
    return Library(RunStore(home)).add_copies([Path(path).expanduser() for path in paths])


def fetch(
    release: str,
    folder: Location | None = None,
    *,
    home: Location | None = None,
    source: str | None = None,
    progress: bool = True,
) -> list[Path]:
    """Download a public data release, and return its files.

    Args:
        release: "epta-dr2" or "ng15".
        folder: Where to make a folder of that name; by default within the store.
        source: The address of a mirror of GitHub's API.
    """
    chosen = downloads.release_named(release)
    parent = Path(folder).expanduser() if folder else RunStore(home).public
    with progress_bar(progress, chosen.title) as bar:
        return downloads.fetch(
            chosen,
            parent / release.lower(),
            lambda done, total: bar.update(done / max(total, 1) - bar.n),
            source or downloads.GITHUB,
        )


def cut(
    pulsar: PulsarLike,
    mjd: Sequence[float] | None = None,
    band: Sequence[float] | None = None,
    drop_backends: Sequence[str] = (),
    select: Mapping[str, Any] | str = "",
) -> Pulsar:
    """A new pulsar with only some of the TOAs.

    Args:
        mjd: The MJDs to keep, from the first up to but not including the second.
        band: Likewise the radio frequencies to keep, in MHz.
        drop_backends: The names of backends to leave out.
        select: Further conditions, as in a model file: {"flags": {"B": "20CM"}}.
    """
    return Cut(mjd, band, drop_backends, select=Selection.given(select)).apply(load_pulsar(pulsar))


def compare_chain(
    chain: Location, run: Run | str, dm_amplitude: str | None = None, home: Location | None = None
) -> dict[str, Any]:
    """Set another sampler's chain beside a converged run, in the run's conventions.

    Args:
        chain: A PTMCMCSampler folder, a la_forge core or a NumPy chain.
        dm_amplitude: The convention of its DM amplitude, "enterprise" or "temponest".

    Returns:
        Whether the chain "converged", "notes", and for each of the shared "parameters" both
        estimates and their Jensen-Shannon divergence.
    """
    run = open_run(run, home)
    run.converged_draws()
    fit = read_chain(Path(chain).expanduser()).on(run.bound, dm_amplitude)
    ours, estimates = run.chains(), run.status().estimates
    parameters = {
        name: {
            "chain": asdict(fit.estimates[name]),
            "run": asdict(estimates[name]),
            "js": jensen_shannon(draws, ours[name].ravel()),
        }
        for name, draws in fit.draws.items()
        if name in ours
    }
    return {"converged": fit.converged, "parameters": parameters, "notes": fit.notes}


def reconstruct_chain(
    chain: Location,
    pulsar: PulsarLike,
    model: ModelLike,
    fix: NoiseLike | None = None,
    dm_amplitude: str | None = None,
) -> Reconstruction:
    """What `reconstruct` gives, from another sampler's draws.

    Args:
        chain: A PTMCMCSampler folder, a la_forge core or a NumPy chain.
        fix: The parameters that it did not sample.
        dm_amplitude: The convention of its DM amplitude, "enterprise" or "temponest".
    """
    bound = bind(pulsar, model, fix)[0]
    fit = read_chain(Path(chain).expanduser()).on(bound, dm_amplitude)
    return reconstruct(bound, completed_draws(bound, chain_values(bound, fit)))
