"""PPTA DR3's published single-pulsar noise, against our posteriors of the same models."""

import csv
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np

import ptanoise
from ptanoise_core.data.selection import Selection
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
ODD_DAY = [57643.5, 57644]
"""MJDs on which three pulsars have outliers that the released chains show no sign of."""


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


def best_draws_lead(run, pulsar, count=50):
    """ln L on these TOAs at the release's best draw, less its median over our draws."""
    chains = run.chains()
    ours = [{name: draws[n % 4, 4 * n] for name, draws in chains.items()} for n in range(count)]
    theirs, *ln_l = ptanoise.loglike(pulsar, run.model, [best_draw(run), *ours])
    return theirs - np.median(ln_l)


def ppta(coordinator, store):
    rows, misses, totals = [], [], defaultdict(int)
    for run in converged(coordinator, store, [ppta_model(name) for name in NAMES]):
        pulsar, chains, outside = run.pulsar, run.chains(), []
        for name, (low, high) in published_intervals(run).items():
            draws, (least, most) = chains[name], tails_of(pulsar, name)
            outside.append(np.mean((draws < least) | (draws > most)))
            if not low <= np.median(draws) <= high:
                ours = "{:.2f} ({:.2f} to {:.2f})".format(*np.quantile(draws, (0.5, *CENTRE)))
                misses.append((f"`{name}`", ours, f"{low:.2f} to {high:.2f}"))
                totals[pulsar.name] += 1
        totals["parameters"] += len(chains)
        others = {"exclude": {"mjd": ODD_DAY}}
        is_sound = Selection.given(others).mask(pulsar).all()
        sound = pulsar if is_sound else ptanoise.cut(pulsar, select=others)
        rows.append(
            (
                pulsar.name.replace("-", "−"),
                len(chains),
                len(chains) - totals[pulsar.name],
                f"{np.median(outside):.1%}, {max(outside):.1%}",
                *(f"{best_draws_lead(run, data):.0f}" for data in (pulsar, sound)),
                f"{enterprise_difference(run):.0e}",
            )
        )
    inside = totals["parameters"] - len(misses)
    share = f"{inside} ({inside / totals['parameters']:.1%})"
    rows.append(("All", totals["parameters"], share, "", "", "", ""))
    header = (
        "Pulsar",
        "Parameters",
        "Medians inside",
        "Draws beyond",
        "Best draw",
        "Without one day",
        "enterprise",
    )
    missed = table(("Median outside", "Ours", "Theirs"), misses) if misses else ""
    return f"{table(header, rows)}\n\n{missed}".strip()
