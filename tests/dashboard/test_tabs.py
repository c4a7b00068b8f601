"""The tabs for data, spectra, checks and leakage, and what all tabs have in common."""

import io
import json
import re
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import ptanoise
from ptanoise_core.data.formats.feather import encode_feather
from ptanoise_core.jobs.coordinator import Coordinator
from ptanoise_core.store.archives import zipped
from ptanoise_core.store.store import RunStore

from ..browser import MARKUP, serving
from ..in_process import without_dask
from ..mocks import mirror
from ..plotted import compiles, plotted
from ..support import DM, RED, bind, finish, small_pulsar

pytestmark = pytest.mark.slow

MODEL = {"white": {"equad": "none"}, "gp": [RED, DM]}


@pytest.fixture(scope="module")
def run(folder):
    pulsar = small_pulsar(one_backend=True)
    marked = replace(pulsar, name=MARKUP, backends=np.char.add(pulsar.backends, MARKUP), truth=None)
    created = RunStore(folder).create(bind(marked, MODEL | {"label": MARKUP}), 1, 100)
    with without_dask(), Coordinator(1) as coordinator:
        assert finish(coordinator, created).converged
    return created


@pytest.fixture(scope="module")
def url(run, data):
    home = run.folder.parents[1]
    with (
        mirror({"J1.feather": encode_feather(replace(small_pulsar(), name="J1"))}) as source,
        (home / "log").open("w") as log,
        serving(home, log=log, options=["--source", source, "--clock", data / "clock"]) as url,
    ):
        yield url


@pytest.fixture
def app(opened, run):
    (app := opened(run=run.id)).text("Converged posterior")
    return app


def test_spectra_follow_the_radio_frequency_the_sliders_and_a_free_spectrum(app):
    app.tab("Spectra")
    before = plotted(app.page, "spectra", lambda shown: "1400 MHz" in "".join(shown.titles))
    app.type("body", "Radio frequency (MHz)", "700")
    after = plotted(app.page, "spectra", lambda shown: "700 MHz" in "".join(shown.titles))
    ratios = [after.lines[n][1, 0] / before.lines[n][1, 0] for n in (0, 1)]
    assert ratios == pytest.approx([1, 16])
    assert {"1/T", "1/yr", "Nyquist, dt 45 d"} == set(after.texts)
    assert app.download("PDF", ".figure-spectra").startswith(b"%PDF")
    app.button("Run a free spectrum").click()
    app.text("Red noise (Free spectrum, 5 modes)")

    app.button("QP kernel").click()
    app.wait_for_title("A sample path")
    app.page.get_by_role("slider").last.press("Home")
    app.wait_for_title("p is an alias of")


def test_leakage_checks_and_a_report_that_needs_no_network(app, browser, run, tmp_path):
    app.tab("Model checks")
    app.text("as the model predicts")
    assert app.download("CSV", ".table-checks").startswith(b"Residuals,A")
    app.tab("Leakage")
    app.text("Baseline: not run yet")
    app.button("Run beside DMX").click()
    app.text("no ECORR has risen", timeout=240)
    assert "γ = 13/3" in plotted(app.page, "leak-red-noise").texts
    assert rb"$<$img src=x" in app.download("LaTeX", ".table-shifts")
    for stem in ("shifts", "leftovers", "trades"):
        assert compiles(app.download("LaTeX", f".table-{stem}"))

    app.go("Runs")
    app.text("NANOGrav standard")
    app.page.get_by_role("cell", name=run.id).click()
    app.text(f"Seed {run.settings.seed}, ")
    for _ in range(2):
        assert json.loads(app.download("Download")).keys() == set(run.bound.free_names)
    (tmp_path / "report.html").write_bytes(app.download("Report"))
    offline = browser.new_context(offline=True).new_page()
    offline.goto((tmp_path / "report.html").as_uri())
    widths = offline.eval_on_selector_all("img", "all => all.map(each => each.naturalWidth)")
    assert len(widths) == 4
    assert min(widths) > 500
    assert MARKUP in offline.locator("h1").inner_text()


def test_upload_cut_download_and_overlay_a_chain(app, run, data, tmp_path):
    ptanoise.export(run, "ptmcmc", tmp_path / "chain.zip")
    app.tab("Data")
    app.upload(".upload-files", tmp_path / "chain.zip")
    app.text("Added 1 chain.")
    app.tab("Compare")
    app.text("the leader")
    app.button("Overlay").click()
    app.box("Runs and chains").click()
    app.page.get_by_role("option", name="Chain mine/chain").click()
    app.close_menu()
    app.text("with the builder's model. The first")

    app.tab("Data")
    (tmp_path / "bad.zip").write_bytes(zipped({"../x.par": b""}))
    app.upload(".upload-files", tmp_path / "bad.zip")
    app.text("leads out of the upload")
    app.select("Ephemeris for par files", "DE440")
    app.upload(".upload-files", sorted((data / "partim/ppta_dr3").iterdir()))
    app.text("Read 385 TOAs; skipped none. tempo2's defaults were assumed: UNITS TCB")
    app.text("Weighted rms 1.26")
    converted = run.home / "converted"
    app.type(".cut-controls", "Keep MHz", "2000")
    app.text("Give two numbers, low to high")
    app.type(".cut-controls", "Keep MHz", "2000 to 4000")
    kept = int((ptanoise.load_pulsar(next(converted.glob("*.feather"))).radio_mhz > 2000).sum())
    app.button(f"New data set without {385 - kept} TOAs").click()
    app.text(f"Cut to {kept} of 385 TOAs")

    app.button("Download public data").click()
    app.option("EPTA DR2").click()
    app.text("Downloaded 1 file. Data of the EPTA")
    app.go("Runs")
    app.page.get_by_role("cell", name=run.id).click()
    app.select("Export", "Bundle for another machine")
    assert "pulsar.feather" in zipfile.ZipFile(io.BytesIO(app.download("Download"))).namelist()


def test_a_nine_year_pulsar_is_converted_on_picking(app, enterprise):
    app.pick("NANOGrav 9-year/J0931-1902")
    app.text("could not be downloaded")
    app.tab("Data")
    app.select("Ephemeris for par files", "DE440")
    app.pick("NANOGrav 9-year/J0931-1902")
    app.text("712 TOAs over 0.6 years")
    app.reload()
    app.text("observations, one in")
    assert app.state()["pulsar"] == "NANOGrav 9-year/J0931-1902"


def test_every_control_has_help_and_fits_a_narrow_window(app):
    app.page.set_viewport_size({"width": 1024, "height": 720})
    app.button("Run").focus()
    app.page.keyboard.press("Tab")
    app.text("Replaces the model by a general or a published one.")
    tabs = [(app.tab, title) for title in app.page.get_by_role("tab").all_text_contents()]
    for go, title in (*tabs, *((app.go, page) for page in ("Array", "Runs", "Welcome"))):
        go(title)
        app.page.wait_for_url(re.compile(f"tab={title.split()[0]}"))
        app.settle(0.8)
        assert app.controls_without_help() == [], title
        assert app.overflow() <= 1, title
