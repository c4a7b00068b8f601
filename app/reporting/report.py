"""Runs as one HTML file that needs no network and holds no script."""

import base64
import shlex
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from importlib.metadata import version
from importlib.resources import files
from itertools import groupby

from ptanoise_core.analysis.draws import stored_draws
from ptanoise_core.analysis.model_checks import check_residuals, pressed_priors
from ptanoise_core.analysis.reconstruction import reconstruct
from ptanoise_core.analysis.spectra import process_spectra, white_level
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.interop.tables import Table
from ptanoise_core.model.model import wind_notes
from ptanoise_core.model.modelfile import model_to_toml
from ptanoise_core.store.run import Run
from ptanoise_core.units import REFERENCE_MHZ, YEAR
from ptanoise_core.workflows.league import League
from ptanoise_core.workflows.leakage import Leakage
from ptanoise_core.workflows.naming import distinct_names

from ..figures import Figure
from ..figures.checks import check_charts, check_table, describe_pressed
from ..figures.paper import render
from ..figures.posteriors import estimate_table, marginals_figure, run_series
from ..figures.reconstruction import reconstruction_charts
from ..figures.spectra import spectra_chart
from .descriptions import describe_progress
from .findings import findings
from .markup import box, table

_METHODS = (
    "The methods follow the NANOGrav Collaboration's paper on chromatic noise with time-domain "
    "kernels in the 12.5-year data set, and Chalumeau et al. (2022) on EPTA DR2. If the model is a "
    "collaboration's preset, cite that collaboration's noise analysis too."
)
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def report(runs: Sequence[Run]) -> str:
    style = (files("ptanoise.assets") / "style.css").read_text(encoding="utf-8")
    title = f"Noise report: {', '.join(dict.fromkeys(run.pulsar.name for run in runs))}"
    names = distinct_names(runs)
    parts = [f"<h1>{escape(title)}</h1>", *_leagues(runs, names)]
    for run in runs:
        parts += _section(run, names[run.id])
    parts.append(box(f"Made with ptanoise {version('ptanoise')}. {_METHODS}", "muted"))
    return (
        '<!DOCTYPE html>\n<html lang="en"><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f'<title>{escape(title)}</title><style>{style}</style><body class="report">\n'
        + "\n".join(parts)
        + "\n</body></html>\n"
    )


def _data_uri(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _figure(content: Figure | Sequence[Figure], caption: str, columns: int = 1) -> str:
    source = _data_uri(render(content, "svg", columns), "image/svg+xml")
    return f'<img src="{source}" alt="{escape(caption)}">{box(caption, "muted")}'


def _table(content: Table) -> str:
    return table(content.headings, ([str(cell) for cell in row] for row in content.rows))


def _leagues(runs: Sequence[Run], names: Mapping[str, str]) -> Iterator[str]:
    ranked = sorted(
        (run for run in runs if run.status().converged), key=lambda r: repr(r.conditions)
    )
    for _, group in groupby(ranked, key=lambda run: run.conditions):
        league = League.of_exactly(list(group))
        if len(entries := league.entries) > 1:
            rows = [(names[e.run.id], e.run.id, str(e.factor)) for e in entries]
            yield f"<h2>Bayes factors of {escape(entries[0].run.pulsar.name)}</h2>"
            yield table(("Model", "Run", "log₁₀ B against the leader"), rows)
            yield box(" ".join(league.notes()), "muted")


def data_credit(pulsar: Pulsar) -> str:
    if pulsar.truth is not None:
        return f"These are not real data. {pulsar.truth.story}"
    if not (names := pulsar.provenance.collaborations):
        return "The file does not say whose data these are; credit its source."
    return f"Data of {' and '.join(names)}: cite the data release with these results."


def _section(run: Run, name: str) -> Iterator[str]:
    pulsar, status = run.pulsar, run.status()
    yield f"<h2>{escape(pulsar.name)}: {escape(name)}</h2>"
    state = f"Run {run.id}: {describe_progress(status)}."
    yield box(state, "prose") if status.converged else box(f"NOT CONVERGED. {state}", "message bad")
    facts = (
        f"{pulsar.n_toas:,} TOAs over {pulsar.span / YEAR:.1f} years, with {run.conditions.timing}."
    )
    notes = [*pulsar.provenance.notes, *wind_notes(pulsar, run.model)]
    yield box(" ".join([facts, data_credit(pulsar), *notes]), "prose")
    if status.estimates:
        yield "<h3>Parameters and diagnostics</h3>" + _table(estimate_table(run, status))
    if status.converged:
        yield from _results(run)
    yield from _recipe(run)


def _results(run: Run) -> Iterator[str]:
    bound, draws, best = run.bound, stored_draws(run.bound, run.rounds()), run.best_values()
    if series := list(run_series(run, run.status(), run.draws()[0]).values()):
        yield _figure(marginals_figure(series, False), "Marginal posteriors. Dotted: the prior.")
    yield "<h3>Reconstruction and spectra</h3>"
    fit = reconstruct(bound, draws)
    charts = reconstruction_charts(fit.residuals, fit, run.model)
    yield _figure(charts, "Medians with 68% and 95% bands. Residuals are epoch averages.")
    spectra = process_spectra(bound, draws.values, REFERENCE_MHZ)
    chart = spectra_chart(spectra, white_level(bound, best), run.pulsar.span, REFERENCE_MHZ)
    yield _figure(chart, "Each process's spectrum, with 68% and 95% bands.")
    yield "<h3>Model checks</h3>"
    yield box(describe_pressed(pressed_priors(bound, run.draws()[0])), "prose")
    yield from (box(finding.text, "prose") for finding in findings(Leakage.of(run)))
    if levels := check_residuals(bound, best):
        name, found = list(levels.items())[-1]
        yield _table(check_table(levels))
        caption = f"Whitened {name}. Grey: 95% of simulations that were fitted alike."
        yield _figure(check_charts(found)[1:], caption, columns=2)


def _recipe(run: Run) -> Iterator[str]:
    settings, model = run.settings, model_to_toml(run.model)
    source = run.pulsar.provenance.source or (f"{run.record['data']}.feather",)
    words = ["ptanoise", "run", f"./{source[0]}" if source[0].startswith("-") else source[0]]
    words += [*source[1:], "--model", "model.toml", "--seed", str(settings.seed)]
    words += ["--ess", str(settings.ess), "--max-sweeps", str(settings.max_sweeps)]
    versions = ", ".join(f"{name} {number}" for name, number in run.record["versions"].items())
    stored = "" if run.pulsar.provenance.source else "That file is in the run store's pulsars/. "
    yield "<h3>To reproduce it</h3>" + box(shlex.join(words), "listing")
    yield box(
        f"{stored}The data's fingerprint is {run.record['data']}. Run with {versions}.", "muted"
    )
    link = _data_uri(model.encode(), "application/toml")
    yield f'<p><a download="model.toml" href="{link}">model.toml</a></p>{box(model, "listing")}'
