"""Handing a model to enterprise, and checking against it."""

from typing import Any

from ptanoise_core.interop import export
from ptanoise_core.store.run import Run
from ptanoise_core.workflows import enterprise_check

from .inputs import Location, ModelLike, NoiseLike, PulsarLike, bind
from .runs import open_run
from .workers import cluster
from .writing import write_new


def to_enterprise(pulsar: PulsarLike, model: ModelLike, fix: NoiseLike | None = None) -> Any:
    """An enterprise PTA with the same likelihood, priors and parameter names."""
    return export.to_pta(bind(pulsar, model, fix)[0])


def export_script(
    pulsar: PulsarLike, model: ModelLike, path: Location, fix: NoiseLike | None = None
) -> None:
    """Write a zip file whose sample.py samples the model with enterprise and PTMCMCSampler."""
    write_new(path, export.export_archive(bind(pulsar, model, fix)[0]))


def check_with_enterprise(run: Run | str, home: Location | None = None) -> enterprise_check.Check:
    """Compare our likelihood with enterprise's at posterior draws of a run.

    Returns:
        The `largest_difference` in Δ ln L between any two draws, and a verdict, `agrees`.
    """
    run = open_run(run, home)
    with cluster(1) as coordinator:
        return enterprise_check.check_with_enterprise(run, coordinator.workers_for(run.home))
