"""In Chromium: names and links mean the same data, and each action happens once."""

import csv
import io
import re
import zipfile
from dataclasses import replace
from urllib.parse import urlsplit

import numpy as np
import pytest

import ptanoise
from ptanoise_core.analysis.residuals import post_fit_residuals
from ptanoise_core.data.formats.feather import decode_feather
from ptanoise_core.data.timing import prepare_timing

from ..plotted import compiles, drag, plotted
from ..support import small_pulsar, until

pytestmark = pytest.mark.slow


def own_files(app):
    app.button("Remove a file").click()
    app.page.get_by_role("menuitem").first.wait_for()
    labels = app.page.get_by_role("menuitem").all_inner_texts()
    app.close_menu()
    return labels


def remove(app, label):
    app.button("Remove a file").click()
    app.option(label).dblclick()
    app.text(f"{label} is removed for good")
    app.button("Remove it").click()
    app.text(f"Removed {label}")


def shown_label(app, part):
    """Once it has `part` in it, for a notice comes before the data that it speaks of."""
    picker = app.page.locator(".picker").get_by_role("combobox")
    return picker.filter(has_text=part).inner_text()


def test_a_cuts_link_keeps_its_toas_when_other_cuts_go(opened):
    app, links = opened(tab="Data"), {}
    for band in ("700 to 1000", "1000 to 2000"):
        app.move_to("?pulsar=P0&tab=Data")
        shown_label(app, re.compile("^P0$"))
        app.type(".cut-controls", "Keep MHz", band)
        app.page.get_by_role("button", name="New data set without").dblclick()
        app.text("This is a new data set")
        app.page.wait_for_url(re.compile("pulsar=[^&]*P0-cut"))
        links[shown_label(app, "P0-cut")] = urlsplit(app.page.url).query
    first, second = links
    assert [label for label in own_files(app) if "P0-cut" in label] == [first, second]

    remove(app, first)
    app.move_to(f"?{links[second]}")
    app.text("1000 to 2000 MHz")
    app.visit(f"?{links[first]}")
    app.text(f"This server offers no pulsar '{first}'")
    assert app.page.get_by_role("tab").count() == 0
    app.pick("P1")
    app.text("observations, one in")


def test_a_box_cuts_every_toa_inside_it_drawn_or_not(opened, folder):
    pulsar = replace(small_pulsar(cadence_days=5, sub_bands=24), name="dense", truth=None)
    ptanoise.save_pulsar(pulsar, folder / "data/z-dense.feather")
    app = opened(pulsar="z-dense", tab="Data")
    # The page's last pulsar has fewer TOAs than are drawn of this one.
    shown = plotted(app.page, "data", lambda shown: any(p.shape[1] > 2000 for p in shown.points))
    assert shown.points[0].shape[1] < pulsar.n_toas
    app.settle()
    drag(app.page, "data", (56300, 56600, -3, 1))
    app.page.wait_for_url(re.compile("cut_boxes="))
    first, last, low, high = app.state()["cut_boxes"]
    points = post_fit_residuals(pulsar, prepare_timing(pulsar, "keep")).toas
    inside = (np.clip(points.mjd, first, last) == points.mjd) & (
        np.clip(points.value, low, high) == points.value
    )
    assert inside.sum() > 500
    app.button(f"New data set without {inside.sum():,} TOAs").click()
    app.text(f"Cut to {(~inside).sum():,} of {pulsar.n_toas:,} TOAs")


def test_uploads_are_removed_one_by_one_and_never_stand_in_for_another(
    opened, folder, data, tmp_path
):
    def upload(*paths):
        app.upload(".upload-files", list(paths))
        app.settle()

    def exported_residuals():
        array.button("Run on all").click()
        array.option("DM SE").click()
        array.page.get_by_role("cell", name="converged").wait_for()
        archive = zipfile.ZipFile(io.BytesIO(array.download("Export for enterprise")))
        (name,) = (each for each in archive.namelist() if each.endswith(".feather"))
        return np.sort(decode_feather(archive.read(name)).residuals)

    app = opened(tab="Data")
    versions = [
        replace(small_pulsar(seed, years=1, one_backend=True), truth=None) for seed in (1, 2)
    ]
    for number, pulsar in enumerate(versions):
        (tmp_path / f"{number}/set").mkdir(parents=True)
        ptanoise.save_pulsar(pulsar, tmp_path / f"{number}/set/same.feather")
        with zipfile.ZipFile(tmp_path / f"{number}/release.zip", "w") as archive:
            archive.write(tmp_path / f"{number}/set/same.feather", "same.feather")
    upload(tmp_path / "0/release.zip")
    app.text("Added 1 pulsar")
    array = opened(tab="Array", group="mine/release", ess=20)
    array.page.get_by_role("cell", name=(first := shown_label(app, "same"))).wait_for()
    remove(app, first)
    shown_label(app, "P0")
    upload(tmp_path / "1/release.zip")
    app.text("Added 1 pulsar")
    array.page.get_by_role("cell", name=(kept := shown_label(app, "same"))).wait_for()
    assert exported_residuals() == pytest.approx(np.sort(versions[1].residuals))

    # Offline, and without clock files, these cannot be converted.
    upload(*sorted((data / "partim/ppta_dr3").iterdir()), tmp_path / "0/set/same.feather")
    assert "--" not in app.text("could not be downloaded").inner_text()
    assert shown_label(app, "") == kept
    before = own_files(app)
    remove(app, broken := next(label for label in before if ".par" in label))
    assert own_files(app) == [label for label in before if label != broken]
    assert not list(folder.glob("home/library/*/*.tim"))


def test_a_double_click_starts_one_run_adds_one_event_and_passes_no_question(opened, folder, runs):
    app, count = opened(run=runs[2].id, ess=20, seed=1), len(ptanoise.runs(folder / "home"))
    app.button("Find events").click()
    app.button("Add to model").first.dblclick()
    app.text("Preview", exact=True)
    assert len(app.state()["model"].events) == 1
    app.back()
    app.button("Ridge", ".card-dm").click()
    app.button("Run").dblclick()
    app.button("Run").click()
    # The plot's caption would not do: it says "Converged" until the last run's plot is replaced.
    app.text(re.compile(rf"converged in .*\(run (?!{runs[2].id})"))
    stored = ptanoise.runs(folder / "home")
    assert len(stored) == count + 1

    run, before = stored[0], stored[0].status()
    assert before.min_ess > 2 * 20
    app.button("Double the ESS").dblclick()
    until(lambda: run.status().sweeps > before.sweeps and run.status().converged)
    assert run.status().min_ess >= 2 * before.min_ess

    app.go("Runs")
    for answer in ("Keep it", "Delete it"):
        app.button("Delete").dblclick()
        app.text(f"The run {run.id}, “Red noise")
        assert run.folder.exists()
        app.button(answer).click()
        app.gone("are deleted for good")
    app.text(f"Deleted the run {run.id}")
    assert len(ptanoise.runs(folder / "home")) == count


def test_runs_are_told_apart_named_and_searched(opened, runs):
    app = opened(run=runs[0].id, tab="Runs")
    app.page.get_by_role("cell", name="Red [no ECORR]", exact=True).click()
    app.type("body", "Its name", "For the Paper")
    app.page.get_by_role("cell", name="For the Paper").wait_for()
    assert runs[0].name == "For the Paper"
    app.type("body", "Search", "paper p0")
    app.text(re.compile(r"^1 of \d+ runs"))
    app.select("Pulsar", "P1")
    app.text("No run matches")
    app.type("body", "Search", "")
    app.select("State", "converged")
    app.reload()
    rows = list(csv.reader(io.StringIO(app.download("CSV").decode())))
    assert [row[:2] for row in rows[1:]] == [[runs[1].id, "P1"]]
    runs[0].rename("")


def test_a_click_downloads_one_file_however_often_its_tab_was_visited(opened, runs):
    app, names = opened(run=runs[0].id, tab="Spectra"), []
    app.button("CSV", ".table-spectra").wait_for()
    app.tab("Data")
    app.button("CSV", ".table-backends").wait_for()
    app.tab("Spectra")
    app.page.on("download", listener := lambda download: names.append(download.suggested_filename))
    for label in ("CSV", "CSV", "LaTeX"):
        app.download(label, ".table-spectra")
    app.page.remove_listener("download", listener)
    assert names == ["spectra.csv", "spectra.csv", "spectra.tex"]


def test_every_table_downloads_and_its_latex_compiles(opened, runs):
    app, tables = opened(run=runs[0].id), {}
    for path, stems in {
        "Spectra": ["spectra"],
        "Posteriors/Table": ["posterior"],
        "Model checks": ["checks"],
        "Compare": ["league"],
        "Compare/Averages": ["inclusion", "averaged"],
        "Compare/Checks": ["savage-dickey"],
        "Data": ["backends"],
        "Array": ["array"],
        "Runs": ["runs"],
    }.items():
        app.move_to(f"?run={runs[0].id}&tab={path}")
        for stem in stems:
            assert compiles(app.download("LaTeX", f".table-{stem}")), stem
            tables[stem] = list(
                csv.reader(io.StringIO(app.download("CSV", f".table-{stem}").decode()))
            )
    league = ptanoise.compare([runs[0], runs[3], runs[4]])["league"]
    assert [row[:2] for row in tables["league"][1:]] == [[e["run"], e["model"]] for e in league]
    assert {row[1] for row in tables["league"][1:]} == {"Red [no ECORR]", "Red", "Periodic"}
    frequencies = [float(row[1]) for row in tables["spectra"][1:]]
    assert frequencies == pytest.approx(np.arange(1, 6) / runs[0].pulsar.span)
