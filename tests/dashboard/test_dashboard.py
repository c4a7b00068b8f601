import re
from dataclasses import replace

import numpy as np
import pytest

import ptanoise
from ptanoise_core.model.demo import demo_pulsar
from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.model.priors import Uniform
from ptanoise_core.model.simulate import simulate

from ..browser import MARKUP, Dashboard, serving
from ..plotted import compiles, plotted
from ..support import DM, FIXED_WHITE, blank_pulsar, small_pulsar

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dashboard")
    (folder / "data").mkdir()
    (folder / "data/a-corrupt.feather").write_bytes(b"ARROW1 and nothing else")
    plain = replace(small_pulsar(), truth=None)
    ptanoise.save_pulsar(plain, folder / "data/plain.feather")
    wind = {"n_earth": 6.9}
    dm = DM | {"log10_sigma": -5.7, "log10_ell": 2.2}
    truth = model_from_dict({"white": FIXED_WHITE, "gp": [dm], "solar_wind": wind})
    tiny = simulate(blank_pulsar(one_backend=True, years=2), truth)
    ptanoise.save_pulsar(replace(tiny, name="tiny", truth=None), folder / "data/tiny.feather")
    marked = replace(plain, name=MARKUP, backends=np.char.add(plain.backends, MARKUP))
    ptanoise.save_pulsar(marked, folder / "data" / f"x{MARKUP}.feather")
    window = (plain.toas < plain.toas.min() + 2e7) / 2.41e-4 / plain.radio_mhz**2
    no_values = replace(plain, design=np.column_stack([plain.design, window]), sun=0 * plain.sun)
    ptanoise.save_pulsar(no_values, folder / "data/without-dmx-values.feather")
    return folder


@pytest.fixture(scope="module")
def url(folder):
    with (
        (folder / "log").open("w") as log,
        serving(folder / "home", folder / "data", log=log) as url,
    ):
        yield url


@pytest.fixture
def app(opened):
    (app := opened()).text("Preview from a few sweeps")
    return app


def newest_run(folder):
    return ptanoise.runs(folder / "home")[0]


def test_pick_toggle_run_and_read_the_result(app, folder):
    app.text("a-corrupt.feather: The file is damaged")
    with app.redraw():
        app.pick("demo-sun (simulated)")
    app.text("Simulated", exact=True)
    with app.redraw():
        app.button("QP", ".card-dm").click()
    app.wait_for_title("dm_gp: QP")
    app.text("Preview from a few sweeps")
    app.button("Fixed parameters, ESS and seed").click()
    app.type("body", "Seed", "7")
    app.type("body", "ESS target", "80")
    app.button("Run").click()
    app.text("Live draws, not converged")
    app.text(re.compile("^Converged posterior"))

    run = newest_run(folder)
    assert (run.settings.seed, run.model.gps[1].kernel.kind, run.status().converged) == (
        7,
        "qp",
        True,
    )
    fit, dm = ptanoise.reconstruct(run), app.data("dm-data")
    for row, column in enumerate(("q025", "q16", "median", "q84", "q975")):
        np.testing.assert_allclose(dm[column], fit.dm.bands[row], rtol=1e-5, atol=1e-10)
    assert np.mean((dm["q025"] < dm["truth"]) & (dm["truth"] < dm["q975"])) > 0.8
    assert np.corrcoef(dm["median"], dm["truth"])[0, 1] > 0.9
    assert len(app.data("residuals-data")["mjd"]) == len(run.bound.epochs)
    with app.redraw():
        app.page.get_by_text("All TOAs").click()
    assert len(app.data("residuals-data")["mjd"]) == demo_pulsar("demo-sun").n_toas

    app.tab("Posteriors")
    app.text(re.compile("^Converged. Dotted"))
    median = run.status().estimates["n_earth"].median
    plotted(app.page, "posterior", lambda shown: f"= {median:.2f} (" in " ".join(shown.texts))
    app.button("Corner").click()
    app.text("credible regions")
    plotted(app.page, "posterior", lambda shown: shown.shapes >= 7 + 2 * (7 * 6 // 2))
    app.button("Traces").click()
    app.text("One colour for each chain")
    plotted(app.page, "posterior", lambda shown: "ln L" in shown.texts)
    app.button("Table").click()
    assert f"{median:.2f}" in app.page.get_by_role("row", name="n_earth").inner_text()


def test_a_run_outlives_its_tab_and_can_be_cancelled_resumed_and_deleted(app, browser, url, folder):
    first = Dashboard(browser, url)
    first.button("Fixed parameters, ESS and seed").click()
    first.type("body", "ESS target", "90000")
    first.button("Run").click()
    first.text("Live draws")
    address, run = first.page.url, newest_run(folder)
    first.page.close()

    app.pick("a-corrupt")
    app.text("The file is damaged")
    app.move_to(address)
    app.text(re.compile("sampling, ESS .* left"))
    app.button("Cancel").click()
    app.text("Cancelled", exact=True)
    rounds = len(run.rounds())
    app.go("Runs")
    app.text("ESS target 90000")
    app.button("Resume").click()
    app.page.get_by_role("cell", name="running").wait_for()
    while len(run.rounds()) == rounds:
        app.page.wait_for_timeout(100)
    app.button("Cancel").click()
    app.button("Delete").click()
    app.button("Delete it").click()
    app.text("Deleted the run")
    app.go("Pulsar")
    app.text("Preview", exact=True)
    assert not run.folder.exists()


def test_bad_files_and_idle_values_get_a_message_and_the_page_goes_on(app, tmp_path):
    (tmp_path / "model.toml").write_text('[[gp]]\nkind = "se"\nlog10_sigm = -7')
    app.upload(".load-toml", tmp_path / "model.toml")
    app.text("Did you mean 'log10_sigma'?")
    (tmp_path / "noise.json").write_text('{"J0000+0000_Rcvr1_2_GASP_efac": 1.1, "J0000+0000_x": 1}')
    app.button("Fixed parameters, ESS and seed").click()
    app.gone("Did you mean")
    app.upload(".load-json", tmp_path / "noise.json")
    app.text("fixes 1 parameter. Not used: J0000+0000_x")
    field = app.page.get_by_role("textbox", name="Fixed, one name")
    field.fill("J0000+0000_red_noise_gamma = 4.33")
    field.blur()
    app.text("14 free parameters")
    app.button("Off", ".card-red-noise").click()
    app.text("Fixed, but not in this model: J0000+0000_red_noise_gamma")


def test_a_file_without_dmx_values_offers_to_keep_dmx(app):
    app.pick("without-dmx-values")
    app.text("holds no DMX values to restore, so DMX is kept")
    app.button("Replace", ".card-dmx").click()
    app.text("The file's own residuals")
    app.button("Keep DMX").click()
    app.text("Preview from a few sweeps")
    assert app.button("Run").is_enabled()
    app.text("holds no Sun positions")
    assert app.button("Bins", ".card-solar-wind").is_disabled()


def test_a_model_is_built_with_the_mouse_saved_and_loaded(app, tmp_path):
    app.button("Broken power law", ".card-red-noise").click()
    app.wait_for_title("red_noise: Broken")
    app.button("QP_RF", ".card-dm").click()
    app.wait_for_title("dm_gp: QP_RF")
    app.button("Bins", ".card-solar-wind").click()
    app.wait_for_title("Solar-wind density")
    for item, title in (("System noise", "system: Power law"), ("Annual", "dm_s1yr")):
        app.button("Add").click()
        app.option(item).click()
        app.wait_for_title(title)
    app.button("Add").click()
    app.option("ECORR layer").click()
    app.type(".card-ecorr-layers", "Name", "night")
    app.page.get_by_role("button", name="night", exact=True, pressed=True).wait_for()
    app.settle()
    app.button("night", ".card-ecorr-layers").click()
    app.text("0 of 1 on")
    app.button("night", ".card-ecorr-layers").click()
    app.text("1 of 1 on")
    app.settle()
    with app.redraw():
        app.button("Prior set").click()
        app.option("EPTA").click()
    app.select("A click adds", "Cusp")
    app.page.wait_for_timeout(500)
    plot = app.page.locator(".bk-Figure").first.bounding_box()
    app.page.mouse.click(plot["x"] + plot["width"] / 2, plot["y"] + plot["height"] / 2)
    app.wait_for_title("dm_cusp")
    with app.page.expect_download() as download:
        app.button("Save").click()
    download.value.save_as(tmp_path / "saved.toml")

    model = ptanoise.load_model(tmp_path / "saved.toml")
    assert model.events[-1].from_data == ("t0",)
    assert [gp.kernel.kind for gp in model.gps] == ["broken_powerlaw", "qp_rf", "powerlaw"]
    assert model.gps[2].priors["log10_A"] == Uniform(-18, -10)
    assert [(each.name, each.priors) for each in model.ecorrs] == [
        ("night", {"log10_ecorr": Uniform(-9, -5)})
    ]
    window = model.events[1].priors["t0"]
    assert (window.low + window.high) / 2 == pytest.approx(56545, abs=40)
    with app.redraw():
        app.select("Preset", "EPTA default: RN30 DMv100")
    app.wait_for_title("dm_gp: Power law")
    app.upload(".load-toml", tmp_path / "saved.toml")
    app.wait_for_title("dm_cusp")


def test_hand_set_values_drive_the_reconstruction_and_a_simulation(app):
    with app.redraw():
        app.pick("demo-sun (simulated)")
    app.page.get_by_text("Hand-set", exact=True).click()
    app.text("Hand-set values, ln L")
    app.select("Component", "dm_gp")
    app.text("σ/s")
    before = np.ptp(app.data("component-1-data")["median"])
    with app.redraw():
        app.page.get_by_role("slider").first.press("Home")
    assert np.ptp(app.data("component-1-data")["median"]) < 1e-3 * before
    with app.redraw():
        app.text("Simulate", exact=True).click()
    app.text("Simulated from the model")
    app.text("dashed: the injected truth")
    assert np.ptp(app.data("component-1-data")["truth"]) < 1e-2 * before


def test_a_grid_fills_the_league_and_the_other_comparisons(app, folder):
    with app.redraw():
        app.pick("tiny")
    app.button("Fixed parameters, ESS and seed").click()
    app.type("body", "ESS target", "120")
    app.tab("Compare")
    app.text("Every model that you run on these data is ranked here")
    for kernel in ("Off", "Ridge", "SE"):
        app.button(kernel, ".grid-dm-kernel").click()
    app.text("3 models, 0 already run. Forecast")
    app.button("Launch grid").click()
    converged = app.page.get_by_role("cell", name="converged", exact=True)
    converged.nth(2).wait_for(timeout=240_000)
    runs = [run for run in ptanoise.runs(folder / "home") if run.record["pulsar"] == "tiny"]
    league = ptanoise.compare(runs)["league"]
    assert "DM (SE)" in league[0]["model"]
    plotted(app.page, "league", lambda shown: shown.rows == [entry["model"] for entry in league])
    app.text(league[2]["bayes_factor"]["text"])
    app.button("QP", ".grid-dm-kernel").click()
    app.text("4 models, 3 already run")

    app.button("Overlay").click()
    app.text("Jensen-Shannon")
    plotted(app.page, "overlay", lambda shown: sum("JS 0." in text for text in shown.texts) >= 5)
    app.button("Averages").click()
    app.text("Red noise, averaged over")
    assert "1.000" in app.page.get_by_role("row", name="dm_gp").first.inner_text()
    app.button("Checks").click()
    app.text(re.compile(r"^> \d"))
    app.type("body", "Narrower prior", "-30 to -10")
    app.text("can only narrow")
    app.type("body", "Narrower prior", "-19 to -12")
    app.text("against the present leader")
    app.button("Sample the product space").click()
    app.text("log₁₀ B, product space")
    assert compiles(app.download("LaTeX", ".table-product-space"))

    app.button("Automatic selection").click()
    app.button("Start").click()
    app.text("fixed during the search")
    assert compiles(app.download("LaTeX", ".table-decisions"))
    app.button("Stop").click()
    app.button("Resume").wait_for()
    app.button("League").click()
    app.text("Its white noise is fixed")


def test_a_found_event_is_added_in_a_click(app):
    with app.redraw():
        app.pick("demo-dip (simulated)")
    with app.redraw():
        app.button("Off", ".card-dmexp").click()
    app.wait_for_title("injected, not in the model")
    app.button("Find events").click()
    app.text(re.compile("1. (dip|cusp) at MJD 57[45]"))
    assert app.data("candidates")["mjd"][0] == pytest.approx(57510, abs=20)
    with app.redraw():
        app.button("Add to model").first.click()
    app.text(re.compile("Red noise.* dm(exp|_cusp)"))


def test_markup_in_names_stays_text(app, tmp_path):
    app.pick(f"x{MARKUP}")
    (tmp_path / "model.toml").write_text(
        f"label = '{MARKUP}'\n[[gp]]\nkind = 'powerlaw'\nmodes = 3"
    )
    app.upload(".load-toml", tmp_path / "model.toml")
    app.text("14 free parameters")
    app.button("Settings", ".card-red-noise").click()
    app.type(".card-red-noise", "Modes", MARKUP)
    app.text("Expected a whole number")
    with app.redraw():
        app.type(".card-red-noise", "Modes", "4")
    with app.redraw():
        app.upload(".load-toml", tmp_path / "model.toml")
    app.button("Fixed parameters, ESS and seed").click()
    app.type("body", "ESS target", "50")
    app.button("Run").click()
    app.text(re.compile("^Converged posterior"))
    app.tab("Posteriors")
    app.button("Corner").click()
    app.box("Parameters").click()
    app.option(f"Rcvr1_2_GASP{MARKUP} EFAC").click()
    app.close_menu()
    app.button("Table").click()
    app.text(f"{MARKUP}_red_noise_gamma")
    app.go("Runs")
    app.page.get_by_role("cell", name=MARKUP, exact=True).first.wait_for()
    assert app.page.locator("img[src=x]").count() == 0
    assert app.page.evaluate("window.hacked") is None
