"""The Python interface to spectra, model checks, leakage and reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ptanoise_core.analysis import model_checks
from ptanoise_core.analysis.spectra import ProcessSpectrum, process_spectra
from ptanoise_core.errors import InputError
from ptanoise_core.store.run import Run
from ptanoise_core.store.store import RunStore
from ptanoise_core.units import REFERENCE_MHZ
from ptanoise_core.workflows.leakage import Leakage, Reading, ladder_readings, standard_model
from ptanoise_core.workflows.leakage import ladder as ladder_models

from ..reporting.findings import Finding, findings
from .inputs import Location
from .runs import open_run
from .workers import WorkersLike, cluster, wait_for
from .writing import write_new


def spectra(
    run: Run | str, radio_mhz: float = REFERENCE_MHZ, home: Location | None = None
) -> list[ProcessSpectrum]:
    """Each process's one-sided spectrum in s²/Hz, at the draws of a converged run.

    Args:
        radio_mhz: The radio frequency at which chromatic processes are given, in MHz.
    """
    run = open_run(run, home)
    values = run.bound.values(np.concatenate(run.converged_draws()))
    return process_spectra(run.bound, values, radio_mhz)


def check_residuals(
    run: Run | str, home: Location | None = None
) -> dict[str, model_checks.Whiteness]:
    """Calibrated statistics of the whitened "TOAs" and "epochs", at the run's best draw."""
    run = open_run(run, home)
    run.converged_draws()
    return model_checks.check_residuals(run.bound, run.best_values())


@dataclass(frozen=True)
class LeakageResult:
    """`ladder` holds each parameter's reading in the baseline, and at each dt that was run."""

    leakage: Leakage
    findings: list[Finding]
    ladder: dict[str, dict[str, Reading]]


def leakage(
    run: Run | str,
    baseline: Run | str | None = None,
    *,
    ladder: bool = False,
    home: Location | None = None,
    workers: WorkersLike = None,
    progress: bool = True,
) -> LeakageResult:
    """Where the noise goes in a converged run, compared with a baseline.

    Args:
        baseline: A converged run of the same pulsar; by default the standard DMX model is run.
        ladder: Also run the model with dt = 15, 3 and 1 days.

    Returns:
        The parameters' shifts in `leakage`, their meaning in `findings`, and the `ladder`.
    """
    run = open_run(run, home)
    run.converged_draws()
    store, other = RunStore(run.home), baseline and open_run(baseline, home)
    needed = [] if other else [standard_model(run.bound)]
    needed += ladder_models(run.bound).values() if ladder else []
    if needed:
        with cluster(workers) as coordinator:
            ess, seed = run.settings.ess, run.settings.seed
            started = coordinator.ensure(store, needed, ess, seed, reuses_any_seed=True)
            wait_for(coordinator, started, progress)
        other = other or started[0]
    assert isinstance(other, Run)
    other.converged_draws()
    found = Leakage.of(run, other)
    return LeakageResult(found, findings(found), ladder_readings(store, run.bound, other))


def write_report(runs: Sequence[Run | str], path: Location, home: Location | None = None) -> None:
    """Write the runs as one HTML file that needs no network."""
    from ..reporting.report import report

    if Path(path).expanduser().exists():
        raise InputError(f"Cannot write {path}: it exists.")
    opened = {run.id: run for run in (open_run(each, home) for each in runs)}
    write_new(path, report(list(opened.values())).encode())
