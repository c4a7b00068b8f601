"""What a run can be written as."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..analysis.draws import stored_draws
from ..analysis.reconstruction import reconstruct
from ..data.formats.feather import encode_feather
from ..data.partim.par import Dialect
from ..errors import InputError, suggest
from ..interop.chains import arviz_netcdf, ptmcmc_files
from ..interop.export import as_modelled
from ..interop.gamma_sign import stating_sign
from ..interop.par_lines import ParFile, par_file
from ..interop.tables import reconstruction_table
from ..likelihood.pulsar import Likelihood
from ..model.bound import BoundModel
from ..model.model import Model
from ..store.bundle import bundle
from ..store.run import Run
from ..units import Floats


@dataclass(frozen=True)
class Export:
    """`dialect` is set for a par file, which `run_as_par` writes with its notes."""

    title: str
    suffix: str
    encode: Callable[[Run], bytes | dict[str, bytes]]
    dialect: Dialect | None = None

    def write(self, run: Run) -> bytes | dict[str, bytes]:
        """A file's content, or a folder's files by name."""
        run.check_whole()
        return self.encode(run)


def _fitting_medians(run: Run) -> Floats | None:
    """None if, taken together, they fit worse than 99% of the draws."""
    medians = run.bound.values(np.median(run.converged_draws(), axis=(0, 1)))
    ln_l = Likelihood(run.bound).at(medians).ln_l
    # The margin is for round-off, where no free parameter matters.
    return medians if ln_l > np.quantile(run.draws()[1], 0.01) - 0.01 else None


def median_values(run: Run) -> Floats:
    if (medians := _fitting_medians(run)) is None:
        raise InputError(
            f"The medians of run {run.id} fall between its modes, and together they do not fit "
            "the data. Export the best draw (best-noise) instead."
        )
    return medians


def fitting_values(run: Run) -> Floats:
    medians = _fitting_medians(run)
    return run.best_values() if medians is None else medians


def best_values(run: Run) -> Floats:
    run.converged_draws()
    return run.best_values()


def noise_dictionary(run: Run, values: Floats) -> dict[str, float]:
    """Fixed parameters too, since enterprise needs them."""
    return stating_sign(run.bound.by_name(values))


def _noise(choose: Callable[[Run], Floats], run: Run) -> bytes:
    return json.dumps(noise_dictionary(run, choose(run)), indent=1).encode()


def _without_dmx(run: Run) -> bytes:
    model = Model(dm_terms=run.model.dm_terms, solar_wind=run.model.solar_wind)
    is_applicable = run.status().converged and run.model.dmx == "replace"
    noise = noise_dictionary(run, fitting_values(run)) if is_applicable else {}
    return encode_feather(replace(as_modelled(BoundModel(run.pulsar, model)), noise=noise))


def _netcdf(run: Run) -> bytes:
    facts = {"run": run.id, "pulsar": run.pulsar.name, "model": run.record["title"]}
    return arviz_netcdf(run.chains(), run.draws()[1], facts | {"state": run.status().state})


def run_as_par(run: Run, dialect: Dialect, given: str | None = None) -> ParFile:
    """`given` is the text of a par file to use in place of the pulsar's own."""
    run.check_whole()
    return par_file(run.bound, fitting_values(run), dialect, given)


def _par_export(title: str, dialect: Dialect) -> Export:
    def encode(run: Run) -> bytes:
        return run_as_par(run, dialect).text.encode()

    return Export(title, f"{dialect}.par", encode, dialect)


def _csv(run: Run) -> bytes:
    run.converged_draws()
    fit = reconstruct(run.bound, stored_draws(run.bound, run.rounds()))
    return reconstruction_table(fit).csv().encode()


EXPORTS = {
    "noise": Export("Noise dictionary, medians", "noise.json", partial(_noise, median_values)),
    "best-noise": Export("Noise dictionary, best draw", "best.json", partial(_noise, best_values)),
    "feather": Export("Feather file without DMX", "nodmx.feather", _without_dmx),
    "ptmcmc": Export(
        "Chain for PTMCMCSampler and la_forge",
        "chain.zip",
        lambda run: ptmcmc_files(run.bound, *run.draws()),
    ),
    "netcdf": Export("Chains for ArviZ", "chains.nc", _netcdf),
    "par": _par_export("Par file for PINT", "pint"),
    "par-tempo2": _par_export("Par file for tempo2", "tempo2"),
    "csv": Export("Reconstructions as CSV", "reconstruction.csv", _csv),
    "bundle": Export("Bundle for another machine", "bundle.zip", bundle),
}


def export_named(kind: str) -> Export:
    if kind.lower() not in EXPORTS:
        raise InputError(f"There is no export '{kind}'. {suggest(kind, EXPORTS)}")
    return EXPORTS[kind.lower()]
