"""One of each kind of figure, with as many and as awkward names as real data have."""

from dataclasses import replace
from types import SimpleNamespace as Fake

import numpy as np

from ptanoise.figures import array, leakage, posteriors, spectra
from ptanoise.figures.checks import check_charts
from ptanoise.figures.data import coverage_chart, cut_chart
from ptanoise.figures.league import league_figure
from ptanoise.figures.overlay import Layer, overlay_figures
from ptanoise.figures.palette import COLOURS
from ptanoise.figures.reconstruction import reconstruction_charts
from ptanoise_core.analysis.draws import conditional_draws
from ptanoise_core.analysis.model_checks import check_residuals
from ptanoise_core.analysis.reconstruction import reconstruct
from ptanoise_core.analysis.spectra import (
    process_spectra,
    qp_portrait,
    structure_function,
    white_level,
)
from ptanoise_core.analysis.wind import Density, SharedDensity
from ptanoise_core.evidence.odds import BayesFactor
from ptanoise_core.model.array import Common
from ptanoise_core.model.ecorr import ECORR
from ptanoise_core.model.priors import Uniform
from ptanoise_core.model.wind import N_439
from ptanoise_core.sampling.diagnostics import Estimate
from ptanoise_core.workflows.leakage import Reading, Shift

from ..browser import MARKUP
from ..support import DM, RED, bind, small_pulsar

AWKWARD = r"_{a} $$\x$$ \[b\] {0}"
LONG = (
    "Red noise (Power law, 30 modes) + DM (QP_RF, dt 15 d) + Chromatic (SE, dt 15 d) + wind bins, "
)


def awkward_model():
    pulsar = small_pulsar()
    names = [AWKWARD, MARKUP, "Rcvr1_2_GUPPI", "UWL_Medusa_sbA", "NRT.NUPPI.1484", "WSRT.P1.323.C"]
    backends = np.array(names)[np.unique(pulsar.toas // 3600, return_inverse=True)[1] % len(names)]
    dip = {"kind": "dip", "t0": [56400, 56500]}
    return bind(replace(pulsar, backends=backends), {"gp": [RED, DM], "event": [dip]})


def fitted(bound):
    draws = conditional_draws(bound, bound.starting_values({}))[0]
    return draws, reconstruct(bound, draws)


def series_of(bound, seed=0, count=400):
    rng, found = np.random.default_rng(seed), {}
    for each in bound.free_parameters:
        low, width = each.prior.low, each.prior.high - each.prior.low
        draws = low + width * rng.beta(*rng.choice([2, 30, 3000], 2), (2, count))
        estimate = Estimate(*np.quantile(draws, [0.5, 0.16, 0.84]), 400, 1)
        colour = COLOURS[bound.model.role_of(each.owner)]
        found[each.name] = posteriors.Series(
            each.owner, each.symbol, colour, draws, each.prior, draws[0, 0], estimate
        )
    return found


def league(count=6):
    entries = [
        Fake(run=Fake(id=n), status=Fake(converged=n != 2), factor=BayesFactor(-0.5 * n**2, 0.1))
        for n in range(count)
    ]
    return league_figure(entries, {n: f"{AWKWARD} {LONG}number {n}" for n in range(count)})


def of_a_pulsar(bound):
    (draws, fit), pulsar, series = fitted(bound), bound.pulsar, series_of(bound)
    values, listed, toas = draws.values[0], list(series.values()), fit.residuals.toas
    layers = [Layer("", series_of(bound, n), fit, f"{AWKWARD} {LONG}{n}") for n in range(2)]
    marginals, curves = overlay_figures(layers)
    found = process_spectra(bound, draws.values, 1400)
    checks = check_charts(check_residuals(bound, values)["epochs"])
    box = (toas.mjd.min(), np.median(toas.mjd), 0, toas.value.max())
    dropped = (toas.mjd < box[1]) & (toas.value > 0)
    return {
        "reconstruction": reconstruction_charts(fit.residuals, fit, bound.model),
        "data": [cut_chart(toas, False, [box], dropped), coverage_chart(pulsar)],
        "marginals": posteriors.marginals_figure(listed, False),
        "corner": posteriors.corner_figure(listed[:3] + listed[-7:]),
        "traces": posteriors.traces_figure(listed[-3:]),
        "overlay": marginals,
        "curves": curves,
        "spectra": spectra.spectra_chart(found, white_level(bound, values), pulsar.span, 1400),
        "structure": spectra.structure_chart(structure_function(bound, draws)),
        "basis": spectra.basis_chart(pulsar, [14, 15]),
        **{f"check-{number}": chart for number, chart in enumerate(checks)},
        **of_leakage(bound, series),
    }


def ladder_rungs(bound, series):
    def readings(factor, verdict):
        nested = (Fake(is_significant=verdict or n % 2 == 0) for n in range(len(series)))
        return {
            p.name: Reading(p, factor * series[p.name].draws.ravel(), test)
            for p, test in zip(bound.free_parameters, nested, strict=True)
        }

    before, after = readings(1, True), readings(1.001, False)
    assert any(each.parameter.quantity == ECORR for each in before.values())
    return {"baseline": before, **{f"dt {dt}, not converged": after for dt in (45, 15, 3, 1)}}


def of_leakage(bound, series):
    rungs = ladder_rungs(bound, series)
    before, after, *_ = rungs.values()
    return {
        "shifts": leakage.shift_chart({name: Shift(before[name], after[name]) for name in before}),
        "ladder": leakage.ladder_chart(rungs),
    }


def of_an_array(count=30):
    rng, names = np.random.default_rng(0), [AWKWARD, *(f"J{n:04}+0747" for n in range(count - 1))]
    directions = [each / np.linalg.norm(each) for each in rng.normal(size=(count, 3))]
    outlines = [Fake(name=n, direction=d) for n, d in zip(names, directions, strict=True)]

    def red():
        return [Reading(None, rng.normal(rng.normal(mean), 0.2, 99), None) for mean in (-14, 3)]

    def shared(mjd):
        parameter, x = Fake(name="n_earth", quantity=N_439), np.linspace(0, 10, 99)
        densities = [Density(parameter, x, -((x - rng.uniform(3, 7)) ** 2)) for _ in range(3)]
        return SharedDensity(dict(zip(names, densities[1:], strict=False)), densities[0], mjd)

    factors = Fake(dropout={name: BayesFactor(rng.normal(), 0.2) for name in names})
    binned = np.column_stack([np.linspace(10, 170, 8), rng.normal(0, 0.2, 8), np.full(8, 0.1)])
    sets = {label: rng.normal([-14, 4], 0.3, (500, 2)) for label in ("Chosen", "Baseline")}
    kernel = {"slots": [0, 1], "kernel": Fake(is_power_law=True)}
    model = {"is_free": np.ones(2, bool), "shared": Common(modes=2).process(4e8)}
    power_law = Fake(model=Fake(common=Fake(**kernel), **model))
    free = Fake(model=Fake(common=Fake(kernel=Fake(is_power_law=False)), **model))
    return {
        "sky": array.sky_chart(outlines, rng.choice(["converged", "no run"], count).tolist()),
        "red-shifts": array.red_shift_chart({name: (red(), red()) for name in names[:5]}),
        "wind": array.wind_chart({n: shared((n, n + 180)) for n in range(54000, 57000, 180)}),
        "density": array.density_chart(shared((54000, 54180))),
        "dropout": array.dropout_chart({"Chosen": factors, "Baseline": factors}),
        "correlations": array.correlation_chart({"Chosen": Fake(statistic=Fake(binned=binned))}),
        "common": array.posterior_chart("The common process", power_law, sets),
        "violins": array.posterior_chart("", free, {"Chosen": rng.normal(-7, 0.3, (99, 2))}),
    }


def gallery(bound):
    portrait = qp_portrait(np.array([-6.5, 2.6, 0.3, -1.4]), 15, 3e8)
    draws = np.random.default_rng(0).normal([-14, 4], 0.3, (500, 2))
    return {
        **of_a_pulsar(bound),
        **of_an_array(),
        **{f"kernel-{n}": chart for n, chart in enumerate(spectra.portrait_charts(portrait, 15))},
        "league": league(),
        "averaged": posteriors.red_noise_corner(draws, [[Uniform(-20, -11), Uniform(0, 7)]]),
    }
