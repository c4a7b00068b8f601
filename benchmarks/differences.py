"""Tests of why some medians differ from the NANOGrav paper's: each reruns a model with a change."""

import math
from dataclasses import replace

from ptanoise_core.evidence.odds import BayesFactor
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.modelfile import model_from_dict, model_to_dict
from ptanoise_core.workflows.leakage import readings

from .nanograv import PRINTED, converged, custom_models, judge, printed
from .pages import table

# The pulsar, the change in words and by component, and how the parameters of interest begin.
CHANGES = [
    (
        "J2043+1711",
        "The cusps' indices exchanged",
        {"dm_cusp": {"index": 4}, "chrom_cusp": {"index": 2}},
        ("dm_cusp_log10_Amp", "chrom_cusp_log10_Amp"),
    ),
    ("J2317+1439", "Solar wind at 6.9 cm⁻³", {}, "dm_gp_log10_ell"),
    ("J2317+1439", "Chromatic ℓ above 1,000 days", {"chrom_gp": {"log10_ell": [3, 4]}}, "chrom_gp"),
    (
        "J2317+1439",
        "The cusp's rise above 10 days",
        {"dm_cusp": {"log10_tau_pre": [1, 2.5]}},
        "dm_cusp_log10_tau",
    ),
    ("J2317+1439", "The cusp near MJD 57085", {"dm_cusp": {"t0": [57000, 57150]}}, "327_ASP"),
]


def changed(bound, changes):
    tables = model_to_dict(replace(bound.model, label=""))
    for part in (*tables["gp"], *tables.get("event", ())):
        part |= changes.get(part["name"], {})
    if not changes:
        tables |= {"solar_wind": {"n_earth": 6.9}, "fixed": {}}
    return BoundModel(bound.pulsar, model_from_dict(tables))


def ln_prior_share(part, whole):
    """How much of the prior of `whole` is left in `part`."""
    priors = {parameter.name: parameter.prior for parameter in whole.free_parameters}
    return sum(
        math.log((p.prior.high - p.prior.low) / (priors[p.name].high - priors[p.name].low))
        for p in part.free_parameters
    )


def differences(coordinator, store):
    custom, rows = {b.pulsar.name: b for b in custom_models(coordinator, store)}, []
    bounds = [changed(custom[name], changes) for name, _, changes, _ in CHANGES]
    for (name, words, _, shown), run in zip(
        CHANGES, converged(coordinator, store, bounds), strict=True
    ):
        (base,) = converged(coordinator, store, [custom[name]])
        factor = BayesFactor.between(run.status().evidence, base.status().evidence)
        factor, found = factor.shifted(ln_prior_share(run.bound, base.bound)), readings(run)
        lead = (name, words, f"{factor.value:.1f} ± {factor.error:.1f}")
        for row in PRINTED:
            if (row["pulsar"], row["model"]) == (name, "custom") and row["parameter"].startswith(
                shown
            ):
                ours, verdict = judge(row, found[f"{name}_{row['parameter']}"])
                rows.append((*lead, f"`{row['parameter']}`", ours, printed(row), verdict))
                lead = ("", "", "")
    return table(("Pulsar", "Change", "ln B", "Parameter", "ptanoise", "The paper", ""), rows)
