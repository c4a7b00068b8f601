"""Times switching between tabs in Chromium, with a real pulsar and with 60,000 TOAs.

python -m benchmarks.tabs
"""

import tempfile
import time
from pathlib import Path

import ptanoise
from tests.browser import Dashboard, chromium, serving

from .cases import load, simulated


def switch_all(app):
    """From the click until the browser has painted the tab. Its contents may still be computed."""
    for visit in ("first", "later"):
        times = []
        titles = app.page.get_by_role("tab").all_text_contents()
        for title in [*titles[1:], titles[0]]:
            tab = app.page.get_by_role("tab", name=title, exact=True).element_handle()
            began = time.perf_counter()
            tab.evaluate(
                """tab => new Promise(done => {
                  tab.click();
                  const poll = () => tab.ariaSelected == "true"
                    ? requestAnimationFrame(() => setTimeout(done)) : setTimeout(poll, 5);
                  poll();
                })"""
            )
            times.append(f"{title} {time.perf_counter() - began:.2f}")
            app.settle()
        print(f"  {visit} visit: {', '.join(times)}", flush=True)


if __name__ == "__main__":
    for pulsar in (load("se-qp").pulsar, simulated()):
        with tempfile.TemporaryDirectory() as folder, chromium() as browser:
            (data := Path(folder) / "data").mkdir()
            ptanoise.save_pulsar(pulsar, data / "pulsar.feather")
            with serving(Path(folder) / "home", data) as url:
                app = Dashboard(browser, url)
                app.page.wait_for_timeout(4000)
                print(f"{pulsar.name}, {pulsar.n_toas} TOAs")
                switch_all(app)
