"""Times what surrounds a run, by all three routes. It rewrites a table of docs/performance.md.

python -m benchmarks.features
"""

import re
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import ptanoise
from ptanoise.presets import shipped
from ptanoise_core.analysis.draws import preview_draws
from ptanoise_core.analysis.reconstruction import reconstruct
from tests.browser import Dashboard, chromium, serving
from tests.support import command

from .cases import data_folder, simulated
from .pages import publish, table

ROUTES = ("API", "Command", "Browser")
SECONDS = defaultdict(lambda: defaultdict(list))


@contextmanager
def timed(job, route):
    began = time.perf_counter()
    yield
    SECONDS[job][route].append(time.perf_counter() - began)


def by_api(path, run):
    home, clock = run.home, partial(timed, route="API")
    with clock("Loading a pulsar"):
        ptanoise.info(path)
    with clock("A preview"):
        reconstruct(run.bound, preview_draws(run.bound, {}))
    with clock("A run's reconstruction"):
        ptanoise.reconstruct(run.id, home)
    with clock("The event search"):
        ptanoise.search_events(run.id, home)
    with clock("Spectra"):
        ptanoise.spectra(run.id, home=home)
    with clock("Model checks"):
        ptanoise.check_residuals(run.id, home)
    with clock("A report"):
        ptanoise.write_report([run.id], home / "api.html", home)
    with clock("Exporting a bundle"):
        ptanoise.export(run.id, "bundle", home / "api.zip", home)


def by_command(path, run):
    home = run.home
    for job, words in {
        "Loading a pulsar": ("info", path),
        "A run's reconstruction": ("export", run.id, "--as", "csv", "--out", home / "out.csv"),
        "The event search": ("events", run.id),
        "Model checks": ("residuals", run.id),
        "A report": ("report", run.id, "--out", home / "out.html"),
        "Exporting a bundle": ("export", run.id, "--as", "bundle", "--out", home / "out.zip"),
        "`--help`": ("--help",),
    }.items():
        with timed(job, "Command"):
            done = command(*words, "--home", home)
        assert done.returncode == 0, done.stderr


def by_browser(path, run):
    clock = partial(timed, route="Browser")
    with chromium() as browser, serving(run.home, path.parent) as url:
        app = Dashboard(browser, url, pulsar="demo-dip (simulated)")
        app.page.wait_for_timeout(9000)
        with clock("Loading a pulsar"), app.redraw():
            app.pick(path.stem)
        app.settle()
        with clock("A preview"), app.redraw():
            app.button("QP", ".card-dm").click()
        app.tab("Runs")
        app.page.get_by_role("cell", name=run.id).click()
        app.select("Export", "Bundle for another machine")
        for job, button in (("A report", "Report"), ("Exporting a bundle", "Download")):
            with clock(job):
                app.download(button)
        with clock("A run's reconstruction"), app.redraw():
            app.button("Open").click()
        app.settle()
        with clock("The event search"):
            app.button("Find events").click()
            app.text(re.compile("^Candidates under"))
        for tab, source in (("Spectra", "spectra-lines"), ("Model checks", "check-quantiles-dots")):
            with clock(tab):
                app.tab(tab)
                app.page.wait_for_function(
                    "name => Bokeh.documents[0].get_model_by_name(name)?.get_length()", arg=source
                )


if __name__ == "__main__":
    for pulsar in (
        ptanoise.load_pulsar(data_folder() / "ng12p5/J2317+1439_dmx.feather"),
        simulated(),
    ):
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder) / "data/pulsar.feather").parent.mkdir()
            ptanoise.save_pulsar(pulsar, file)
            options = {"ess": 100, "seed": 1, "home": Path(folder) / "home", "progress": False}
            fitted = ptanoise.run(pulsar, shipped()["dm-se"], **options)
            for measure in (by_api, by_command, by_browser):
                measure(file, fitted)
    rows = [
        (job, *(" / ".join(f"{each:.1f}" for each in seconds[route]) for route in ROUTES))
        for job, seconds in SECONDS.items()
    ]
    publish("performance.md", "features", table(("Seconds", *ROUTES), rows))
