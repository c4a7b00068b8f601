"""PPTA DR3's published single-pulsar noise, against our posteriors of the same models."""

import csv
from functools import cache
from pathlib import Path

import numpy as np

import ptanoise
from ptanoise.api.inputs import bind
from ptanoise_core.interop.chains import read_chain
from ptanoise_core.interop.export import to_pta
from ptanoise_core.interop.noise_dictionary import match_noise, read_noise
from ptanoise_core.likelihood.pulsar import Likelihood

from .cases import data_folder, ppta_model
from .nanograv import converged
from .pages import table

NAMES = (
    "J0030+0451",
    "J0613-0200",
    "J1017-7156",
    "J1446-4701",
    "J1603-7202",
    "J1643-1224",
    "J2241-5236",
)
TAILS, CENTRE = (0.0015, 0.9985), (0.16, 0.84)
WITH_OUTLIERS, ODD_DAY = ("J0613-0200", "J1017-7156", "J2241-5236"), [57643.5, 57644]
"""On these MJDs they have outliers that the released chains show no sign of."""


def released_file(pulsar, ending):
    return data_folder() / f"ppta_dr3/noise/{pulsar.name}_singlePsrNoise_sw_nesw0_{ending}"


@cache
def published_tails():
    """The released chains' quantiles at TAILS, from the release's noiseFiles/3sig."""
    with (Path(__file__).parent / "ppta_published.csv").open(encoding="utf-8") as file:
        return {
            (row["pulsar"], row["parameter"]): (float(row["q0.15"]), float(row["q99.85"]))
            for row in csv.DictReader(file)
        }


def tails_of(pulsar, name):
    return np.array(published_tails()[pulsar.name, name.removeprefix(f"{pulsar.name}_")])


def published_intervals(run):
    """By parameter, the released chain's 68% interval.

    Without the chain it is estimated: ours is moved and stretched until our tails are theirs.
    """
    if (path := released_file(run.pulsar, "chain.npy")).exists():
        draws = read_chain(path).on(run.bound).draws
        return {name: np.quantile(draws[name], CENTRE) for name in run.chains()}
    return {
        name: np.interp(
            np.quantile(draws, CENTRE), np.quantile(draws, TAILS), tails_of(run.pulsar, name)
        )
        for name, draws in run.chains().items()
    }


def enterprise_difference(run, count=6):
    """The spread of our ln L less enterprise's, over posterior draws and the released best draw."""
    chains, likelihood, pta = run.chains(), Likelihood(run.bound), to_pta(run.bound)
    points = [{name: draws[n % 4, 7 * n] for name, draws in chains.items()} for n in range(count)]
    points.append(best_draw(run))
    return np.ptp([likelihood(point) - pta.get_lnlikelihood(point) for point in points])


def best_draw(run):
    return match_noise(run.bound, read_noise(released_file(run.pulsar, "noise.json"))).used


def best_draws_lead(run):
    """ln L at the release's best draw, less its median over our draws."""
    return Likelihood(run.bound)(best_draw(run)) - np.median(run.draws()[1])


def compared(runs):
    """A table of the runs, and one of the medians that lie outside, if any do."""
    rows, misses, count = [], [], 0
    for run in runs:
        pulsar, chains, beyond, before = run.pulsar, run.chains(), [], len(misses)
        for name, (low, high) in published_intervals(run).items():
            draws, (least, most) = chains[name], tails_of(pulsar, name)
            beyond.append(np.mean((draws < least) | (draws > most)))
            if not low <= np.median(draws) <= high:
                ours = "{:.2f} ({:.2f} to {:.2f})".format(*np.quantile(draws, (0.5, *CENTRE)))
                misses.append((f"`{name}`", ours, f"{low:.2f} to {high:.2f}"))
        count += len(chains)
        rows.append(
            (
                pulsar.name.replace("-", "−"),
                len(chains),
                len(chains) - len(misses) + before,
                f"{np.median(beyond):.1%}, {max(beyond):.1%}",
                f"{best_draws_lead(run):.0f}",
                f"{enterprise_difference(run):.0e}",
            )
        )
    inside = count - len(misses)
    rows.append(("All", count, f"{inside} ({inside / count:.1%})", "", "", ""))
    header = ("Pulsar", "Parameters", "Medians inside", "Draws beyond", "Best draw", "enterprise")
    missed = table(("Median outside", "Ours", "Theirs"), misses) if misses else ""
    return f"{table(header, rows)}\n\n{missed}".strip()


def ppta(coordinator, store):
    return compared(converged(coordinator, store, [ppta_model(name) for name in NAMES]))


def ppta_cut(coordinator, store):
    others = {"exclude": {"mjd": ODD_DAY}}
    pulsars = (ptanoise.cut(ppta_model(name).pulsar, select=others) for name in WITH_OUTLIERS)
    return compared(converged(coordinator, store, [bind(p, "ppta-dr3")[0] for p in pulsars]))
