"""Commands on many pulsars."""

from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ptanoise_core.analysis.marginals import interval
from ptanoise_core.data.formats.paths import require_pulsar_files
from ptanoise_core.interop.tables import Table
from ptanoise_core.store.records import DEFAULT_ESS
from ptanoise_core.store.run import Run
from ptanoise_core.store.store import RunStore
from ptanoise_core.workflows.array import unfavoured
from ptanoise_core.workflows.leakage import standard_model

from ..api import arrays
from ..api.evidence import plain_factor, plain_interval
from ..api.workers import cluster, run_all
from ..figures import array as figures
from ..reporting.descriptions import list_entry
from . import NOT_CONVERGED
from .common import as_text, pulsar_of, report_run, show


def _exit_code(runs: list[Run]) -> int:
    return 0 if all(run.status().converged for run in runs) else NOT_CONVERGED


def array_command(options: Namespace) -> int:
    listed = (require_pulsar_files(Path(p)) if Path(p).is_dir() else [p] for p in options.pulsars)
    pulsars = [pulsar_of(options, source) for sources in listed for source in sources]
    given = {key: getattr(options, key) for key in ("ess", "seed", "home", "workers")}
    runs, standard = arrays.run_array(pulsars, options.model, **given), []
    entries, headings = [list_entry(run) for run in runs], ["log₁₀ A", "γ"]
    reds = [figures.describe_red_noise(figures.red_noise(run)) for run in runs]
    if options.standard:
        bounds, headings = [standard_model(run.bound) for run in runs], [*headings, "with DMX", "γ"]
        with cluster(options.workers) as coordinator:
            store = RunStore(options.home)
            standard = run_all(coordinator, store, bounds, options.ess, options.seed, True)
        for entry, red, run in zip(entries, reds, standard, strict=True):
            entry["standard"] = run.id
            red += figures.describe_red_noise(figures.red_noise(run))
    keys = ("pulsar", "run", "state")
    rows = [[*(entry[key] for key in keys), *red] for entry, red in zip(entries, reds, strict=True)]
    show(options, entries, as_text(Table([*keys, *headings], rows))[0])
    return _exit_code(runs + standard)


def wind_command(options: Namespace) -> int:
    shared, reruns = arrays.solar_wind(options.runs, options.home), []
    parameters = {
        name: plain_interval(each.product.quantiles(0.5, 0.16, 0.84))
        | {"mjd": each.mjd, "is_excess": each.is_excess}
        for name, each in shared.items()
    }
    lines = as_text(figures.wind_table(shared)) + figures.wind_caveats(shared)
    if options.rerun:
        reruns = arrays.fix_wind(options.runs, home=options.home, workers=options.workers)
    entries = [list_entry(run) | {"unfavoured": unfavoured(run)} for run in reruns]
    for entry in entries:
        line = f"{entry['pulsar']}: run {entry['run']}, {entry['state']}."
        if entry["unfavoured"]:
            line += f" B is under 10 for {', '.join(entry['unfavoured'])}."
        lines.append(line)
    show(options, {"parameters": parameters, "runs": entries}, "\n".join(lines))
    return _exit_code(reruns)


def _plain(result: arrays.CommonResult) -> dict[str, Any]:
    plain: dict[str, Any] = {}
    if found := result.significance:
        plain["bayes_factor"] = plain_factor(found.factor)
        plain["dropout"] = {name: plain_factor(each) for name, each in found.dropout.items()}
    if correlated := result.correlations:
        statistic, resampled = correlated.statistic, correlated.resampled()
        plain["hellings_downs"] = asdict(correlated.reweighted)
        if resampled is not None:
            names = (result.run.model.parameters[s].name for s in result.run.model.common.slots)
            intervals = (plain_interval(interval(draws)) for draws in resampled.T)
            plain["hellings_downs"]["parameters"] = dict(zip(names, intervals, strict=True))
        keys = ("degrees", "correlation", "error")
        plain["optimal_statistic"] = {
            "snr": plain_interval(interval(statistic.snr)),
            "binned": [dict(zip(keys, row, strict=True)) for row in statistic.binned.tolist()],
        }
        if result.run.model.common.kernel.is_power_law:
            squared = plain_interval(interval(correlated.amplitudes_squared()))
            plain["optimal_statistic"]["amplitude_squared"] = squared
    return plain


def common_command(options: Namespace) -> int:
    keys = ("modes", "gamma", "free_spectrum", "seed", "max_sweeps", "home", "workers")
    given = {key: getattr(options, key) for key in keys}
    given |= {
        "hellings_downs": options.hd,
        "ess": DEFAULT_ESS if options.ess is None else options.ess,
    }
    sets = {"These runs": options.runs, "Against": options.against}
    results = {label: arrays.common(runs, **given) for label, runs in sets.items() if runs}
    first, other = results["These runs"], results.get("Against")
    more, tables = _plain(first), []
    if other:
        more["against"] = other.run.summary() | _plain(other)
    settled = {label: each.significance for label, each in results.items() if each.significance}
    if len(settled) == len(results):
        more |= {"jensen_shannon": figures.divergences(first.run, other.run)} if other else {}
        tables.append(figures.common_table({k: each.run for k, each in results.items()}, settled))
        names = settled["These runs"].dropout
        rows = [[n, *(str(each.dropout.get(n, "")) for each in settled.values())] for n in names]
        tables.append(Table(["Dropout log₁₀ B", *settled], rows))
        if correlated := {k: each.correlations for k, each in results.items() if each.correlations}:
            tables.append(figures.correlation_table(first.run, correlated))
    code = report_run(options, first.run, more, [f"\n{text}" for text in as_text(*tables)])
    return code if len(settled) == len(results) else NOT_CONVERGED


def export_array_command(options: Namespace) -> None:
    arrays.export_array(options.runs, options.out, options.home)
    text = f"Wrote {options.out}. In it, run: python search.py"
    show(options, {"file": str(options.out)}, text)
