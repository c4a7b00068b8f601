"""In Chromium: the page and its address agree, and nothing that was typed is lost."""

import io
import re
import zipfile
from urllib.parse import urlsplit

import pytest

import ptanoise

from ..browser import Dashboard
from ..proxy import tunnel
from ..walk import appearance, walk

pytestmark = pytest.mark.slow


def saved_model(app, tmp_path):
    (tmp_path / "saved.toml").write_bytes(app.download("Save"))
    return ptanoise.load_model(tmp_path / "saved.toml")


def test_back_and_a_reload_keep_every_entry_even_an_invalid_one(opened, tmp_path):
    app = opened()
    app.button("QP", ".card-dm").click()
    app.text("DM (QP)")
    app.tab("Posteriors")
    app.text("Press Run")
    app.back()
    app.text("Preview from a few sweeps")
    app.back()
    assert app.is_on("SE", ".card-dm")
    app.page.go_forward()
    app.text("DM (QP)")

    app.button("Settings", ".card-dm").click()
    app.type(".card-dm", "σ", "-8 to -5")
    app.type(".card-dm", "dt", "0")
    app.text("Must lie between")
    app.button("Fixed parameters, ESS and seed").click()
    app.type("body", "Seed", "7")
    app.type("body", "ESS target", "3")
    app.button("Toggle theme").click()
    app.page.wait_for_url("**theme=dark*")
    before = appearance(app)
    app.reload()
    assert appearance(app) == before
    assert app.field("dt", ".card-dm").get_attribute("aria-invalid") == "true"
    assert app.button("Run").is_disabled()

    app.type(".card-dm", "dt", "20")
    app.type("body", "ESS target", "30")
    app.gone("Must lie between")
    app.gone("Correct the marked field")
    dm = saved_model(app, tmp_path).gp("dm_gp")
    assert (dm.kernel.kind, dm.basis.dt, dm.priors["log10_sigma"].entry) == ("qp", 20, [-8, -5])


def test_fixed_values_are_applied_or_stop_the_run(opened, folder, tmp_path):
    app, count = opened(), len(ptanoise.runs(folder / "home"))
    app.button("Fixed parameters, ESS and seed").click()
    fixed = app.field("Fixed, one name")
    fixed.fill("efac = .9\nred_noise_gamma 4,33")
    app.button("Run").click()
    app.text("Line 2: write a name")
    app.text("Correct the field that is marked")
    assert len(ptanoise.runs(folder / "home")) == count

    fixed.fill("efac = .9\nred_noise_gamma = 4.33")
    fixed.blur()
    app.text("5 parameters fixed by name")
    app.gone("Correct the field that is marked")
    (tmp_path / "noise.json").write_text('{"P0_red_noise_gamma": 2, "P0_red_noise_log10_A": -14}')
    app.upload(".load-json", tmp_path / "noise.json")
    app.text("P0_red_noise_gamma stays at 4.33, as fixed by name; the dictionary has 2")
    app.reload()
    values = saved_model(app, tmp_path).fixed
    assert (values["red_noise_gamma"], values["P0_red_noise_log10_A"]) == (4.33, -14)
    assert values["Rcvr1_2_GASP_efac"] == 0.9


def test_another_pulsars_run_a_simulation_and_the_fits_values_outlast_a_reload(opened, runs):
    app = opened(tab="Runs")
    app.page.get_by_role("cell", name=runs[1].id).click()
    app.button("Open").click()
    app.text("Converged posterior")
    app.button("Ridge", ".card-dm").click()
    app.text("DM (Ridge)")
    app.reload()
    assert app.page.locator(".about .name").inner_text() == "P1"
    app.page.locator(".picker").get_by_role("combobox").click()
    assert [each for each in app.page.get_by_role("option").all_inner_texts() if "P1" in each] == [
        "P1"
    ]
    app.close_menu()

    app.page.get_by_text("Hand-set", exact=True).click()
    app.button("Simulate").dblclick()
    story = app.text("Simulated from the model").inner_text()
    app.reload()
    app.text(story)
    assert len(list((runs[0].home / "library").glob("*/*simulated*"))) == 1

    app.visit(f"?run={runs[4].id}&tab=Spectra/QP+kernel")
    app.button("Take the fit's values").click()
    app.page.wait_for_url("**kernel=*")
    taken = float(app.page.get_by_role("slider").first.input_value())
    found = runs[4].status().estimates["P0_dm_gp_log10_sigma"]
    assert found.q16 < taken < found.q84


def test_the_array_page_outlasts_a_reload_and_opens_a_stored_run(opened, runs):
    app = opened(tab="Array")
    app.select("Pulsars", "The data folder")
    app.page.get_by_role("cell", name="P1", exact=True).first.click()
    app.select("Its run", "Leave it out")
    app.text("2 pulsars.")
    app.reload()
    assert app.page.locator(".picker, .card-dm").locator("visible=true").count() == 0
    names = zipfile.ZipFile(io.BytesIO(app.download("Export for enterprise"))).namelist()
    assert sorted(set(re.findall(r"P\d", " ".join(names)))) == ["P0", "P2"]

    app.go("Runs")
    app.page.get_by_role("cell", name=runs[5].id).click()
    app.button("Open").click()
    app.text(f"(run {runs[5].id}): P0, P1, P2.")
    app.text("crn_log10_A")


def test_a_failed_view_comes_back(opened):
    app = opened(tab="Array", group="lost")
    app.text("There are no pulsars in 'lost'")
    app.select("Pulsars", "The data folder")
    app.gone("There are no pulsars in")
    table = app.page.get_by_role("cell", name="P2", exact=True).first
    table.wait_for()
    faded = """cell => { const opacities = [];
      for (let e = cell; e; e = e.parentElement ?? e.getRootNode().host)
        opacities.push(+getComputedStyle(e).opacity);
      return Math.min(...opacities) < 1 }"""
    assert not table.evaluate(faded)


def test_a_lost_connection_is_said_and_made_again(browser, url, runs):
    with tunnel(port := urlsplit(url).port) as link:
        app = Dashboard(browser, url.replace(str(port), str(link.port), 1), run=runs[0].id)
        app.tab("Posteriors")
        app.text("Converged. Dotted")
        for fail in (link.drop, link.freeze):
            fail()
            app.text("The connection to the server is lost")
            link.restore()
            app.gone("The connection to the server is lost")
            app.text("Converged. Dotted")
        app.button("Table").click()
        app.text("Bulk ESS")
        app.page.close()


def test_after_each_step_of_a_random_walk_the_address_reopens_the_page(opened, runs):
    walk(*(opened(ess=20, run=runs[0].id) for _ in range(2)), seed=1, steps=6)
