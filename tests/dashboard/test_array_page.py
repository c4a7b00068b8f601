import io
import zipfile
from dataclasses import replace

import pytest

import ptanoise
from ptanoise_core.model.modelfile import model_to_toml

from ..arrays import MODEL, simulated_array
from ..browser import MARKUP, Dashboard, serving
from ..plotted import compiles, plotted

pytestmark = pytest.mark.slow


def test_from_a_folder_to_correlations_and_a_shared_wind(browser, tmp_path):
    (tmp_path / "data").mkdir()
    for number, pulsar in enumerate(simulated_array(3, -13.2)):
        named = replace(pulsar, name=pulsar.name + MARKUP, truth=None)
        ptanoise.save_pulsar(named, tmp_path / f"data/{number}.feather")
    (tmp_path / "model.toml").write_text(model_to_toml(ptanoise.load_model(MODEL)))
    with (
        (tmp_path / "log").open("w") as log,
        serving(tmp_path / "home", tmp_path / "data", log=log, options=["--workers=1"]) as url,
    ):
        app = Dashboard(browser, url)
        app.upload(".load-toml", tmp_path / "model.toml")
        app.text("Custom: Red")
        app.go("Array")
        app.text("No pulsar has a run yet")
        app.type("body", "ESS target", "60")
        app.select("Pulsars", "The data folder")
        app.text("Left out for want of a run")
        app.button("Run on all").click()
        app.option("The pulsar page's model: Red").click()
        app.page.get_by_role("cell", name="converged").nth(2).wait_for()
        assert sum(each.shape[1] for each in plotted(app.page, "sky").points) == 3
        assert (
            "search.py"
            in zipfile.ZipFile(io.BytesIO(app.download("Export for enterprise"))).namelist()
        )

        app.button("Common process").click()
        app.type("body", "Frequencies", "5")
        app.button("Sample").dblclick()
        app.wait_for_title("Dropout factors")
        assert app.controls_without_help() == []
        assert compiles(app.download("LaTeX", ".table-common-posterior"))
        app.button("Hellings-Downs").click()
        app.text("Optimal statistic S/N")
        assert compiles(app.download("LaTeX", ".table-correlations"))
        assert len(list(tmp_path.glob("home/arrays/2*"))) == 1

        app.button("Solar wind").click()
        app.text("has no solar wind")
        app.button("Run all with wind bins").click()
        app.text("n_earth_15", timeout=200)
        assert compiles(app.download("LaTeX", ".table-wind"))
        app.button("Fix the medians and rerun").click()
        app.text("The wind is fixed in all runs", timeout=200)
        assert not app.page.evaluate("window.hacked")
        assert app.faults == []
    assert "Traceback" not in (tmp_path / "log").read_text()
