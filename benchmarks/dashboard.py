"""Times the dashboard in Chromium on B1855+09, from each click to the painted plot.

python -m benchmarks.dashboard [--screenshot FILE]
"""

import argparse
import re
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import ptanoise
from ptanoise_core.data.formats.feather import encode_feather
from tests.browser import Dashboard, chromium, serving

from .cases import data_folder, ppta_model

TOGGLES = [
    ("dm", "QP"),
    ("dm", "Ridge"),
    ("dm", "QP_RF"),
    ("dm", "Power law"),
    ("dm", "SE"),
    ("chromatic", "SE"),
    ("chromatic", "Off"),
    ("chromatic", "QP"),
]


@contextmanager
def timed(what):
    began = time.perf_counter()
    yield
    print(f"{what}: {time.perf_counter() - began:.2f} s", flush=True)


def toggle_all(app, suffix="", toggles=TOGGLES):
    for card, kernel in toggles:
        app.page.wait_for_timeout(1000)
        with timed(f"{card} to {kernel}{suffix}"), app.redraw():
            app.button(kernel, f".card-{card}").click()


def ppta_toggles(browser, name):
    """On its published model, which it opens with."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as data:
        (Path(data) / "pulsar.feather").write_bytes(encode_feather(ppta_model(name).pulsar))
        with serving(home, data) as url:
            app = Dashboard(browser, url)
            app.page.wait_for_timeout(5000)
            toggle_all(app, f", {name}", [("dm", "SE"), ("dm", "Off"), ("dm", "Power law")])
            app.page.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--screenshot")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, chromium() as browser:
        for _ in range(3):
            with ExitStack() as stack, timed("command to first plot"):
                url = stack.enter_context(serving(home, data_folder() / "ng12p5"))
                page = stack.enter_context(browser.new_page())
                page.goto(url)
                page.wait_for_selector("canvas")
        with serving(home, data_folder() / "ng12p5") as url:
            app = Dashboard(browser, url)
            app.select("Preset", "DM SE")
            app.page.wait_for_timeout(5000)
            toggle_all(app)
            app.select("Preset", "DM SE + chromatic QP")
            app.page.wait_for_timeout(2000)
            with timed("Run to convergence"):
                with timed("Run to live draws"):
                    app.button("Run").click()
                    app.text("Live draws")
                app.text(re.compile("^Converged posterior"))
            for name, found in ptanoise.runs(home)[0].status().estimates.items():
                if "_gp_" in name:
                    print(f"  {name} {found.median:.2f}")
            if options.screenshot:
                app.page.mouse.move(0, 0)
                app.page.wait_for_timeout(1500)
                app.page.screenshot(path=options.screenshot)
            app.button("Double the ESS").click()
            toggle_all(app, ", while both cores sample")
        for name in ("J1446-4701", "J1643-1224"):
            ppta_toggles(browser, name)
