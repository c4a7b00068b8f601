"""Seven pulsars beside the NANOGrav paper's tables, whose values are in nanograv_tables.csv."""

import csv
from collections import Counter
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import ptanoise
from ptanoise.api.workers import run_all
from ptanoise.presets import shipped
from ptanoise_core.evidence.occam import ln_trials
from ptanoise_core.evidence.odds import BayesFactor
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.store.records import DEFAULT_ESS
from ptanoise_core.workflows.array import with_fixed_wind
from ptanoise_core.workflows.leakage import readings
from ptanoise_core.workflows.protocols import launch_selection, obtain_selection

from .cases import data_folder
from .pages import table

with Path(__file__).with_name("nanograv_tables.csv").open() as file:
    PRINTED = list(csv.DictReader(file))
NAMES = sorted({row["pulsar"] for row in PRINTED})


def converged(coordinator, store, bounds):
    runs = run_all(coordinator, store, bounds, DEFAULT_ESS, 1, progress=False)
    for run in runs:
        assert run.status().converged, (run.id, run.status().message)
    return runs


def pulsars():
    return [ptanoise.load_pulsar(data_folder() / f"ng12p5/{name}_dmx.feather") for name in NAMES]


def published_model(pulsar):
    return shipped()[f"nanograv-{pulsar.name}"]


def printed(row):
    return ("{value} (−{below} +{above})" if row["below"] else "< {value}").format(**row)


def judge(row, reading):
    """Our value as the paper would print it, and how the two compare."""
    low, median, high = reading.interval
    limit, digits = reading.upper_limit, 1 if row["parameter"].endswith("t0") else 2
    ours = f"{median:.{digits}f} (−{median - low:.{digits}f} +{high - median:.{digits}f})"
    if not row["below"]:
        if limit is None:
            return ours, "significant only here"
        return f"< {limit:.2f}", "near" if abs(limit - float(row["value"])) < 0.25 else "apart"
    value, below, above = (Decimal(row[key]) for key in ("value", "below", "above"))
    # The median and its error may each be off by half of the last digit.
    rounding = Decimal(1).scaleb(value.as_tuple().exponent)
    is_inside = value - below - rounding <= median <= value + above + rounding
    return (ours if limit is None else f"{ours} †"), "inside" if is_inside else "outside"


def custom_models(coordinator, store):
    """As in the paper, with the solar wind fixed at the array's medians."""
    windy = [BoundModel(p, published_model(p)) for p in pulsars()]
    return with_fixed_wind(converged(coordinator, store, windy))


def posteriors(coordinator, store):
    custom = custom_models(coordinator, store)
    standard = [BoundModel(each.pulsar, shipped()["nanograv-standard"]) for each in custom]
    found = {
        (run.pulsar.name, model): readings(run)
        for model, bounds in (("custom", custom), ("standard", standard))
        for run in converged(coordinator, store, bounds)
    }
    rows, counts = {name: [] for name in NAMES}, Counter()
    for row in PRINTED:
        name, model, parameter = row["pulsar"], row["model"], row["parameter"]
        ours, verdict = judge(row, found[name, model][f"{name}_{parameter}"])
        shown = verdict if verdict in ("inside", "near") else f"**{verdict}**"
        rows[name].append((row["table"], model, f"`{parameter}`", ours, printed(row), shown))
        counts[verdict] += 1
    summary = (
        f"{counts['inside']} of our {counts['inside'] + counts['outside']} medians lie inside the "
        f"published interval. Of the paper's upper limits: {counts['near']} near ours, "
        f"{counts['apart']} apart, {counts['significant only here']} significant here."
    )
    header = ("Table", "Model", "Parameter", "ptanoise", "The paper", "")
    return "\n\n".join([summary, *(f"### {n}\n\n{table(header, rows[n])}" for n in NAMES)])


def described(model):
    """What Table 1 lists: the model without its red noise and solar wind."""
    events = [f"{event.waveform.kind} (χ {event.profile.index})" for event in model.events]
    return " + ".join([gp.title for gp in model.gps if gp is not model.red_noise] + events)


def selections(coordinator, store):
    data, rows = pulsars(), []
    started = [obtain_selection(store, p, "nanograv", quick=True, seed=1) for p in data]
    for selection in started:
        if selection.status().state != "converged":
            launch_selection(selection, store, coordinator)
    for pulsar, selection in zip(data, started, strict=True):
        coordinator.wait(selection)
        assert selection.status().state == "converged", selection.status().message
        chosen = selection.model
        wind = {"solar_wind": chosen.solar_wind, "fixed": chosen.fixed}
        printed = replace(published_model(pulsar), label="", **wind)
        runs = converged(coordinator, store, [BoundModel(pulsar, m) for m in (chosen, printed)])
        factor = BayesFactor.between(*(run.status().evidence for run in runs))
        lead = (
            "the same" if runs[0].id == runs[1].id else f"{factor.value:.1f} ± {factor.error:.1f}"
        )
        # The paper's windows, indices and signs came from these data as well.
        theirs = [replace(event, from_data=("t0", "index", "sign")) for event in printed.events]
        charge = ln_trials(chosen.events, pulsar) - ln_trials(theirs, pulsar)
        charged = f"{factor.value - charge:.1f}" if charge else ""
        rows.append((pulsar.name, described(chosen), described(printed), lead, charged))
    return table(("Pulsar", "Chosen here", "Table 1", "ln B for ours", "Less the scan"), rows)
