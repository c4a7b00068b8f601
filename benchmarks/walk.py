"""Longer random walks over the dashboard than the tests take, on small simulated pulsars.

python -m benchmarks.walk [--seeds 1 2 3] [--steps 60]
"""

import argparse
import tempfile
from pathlib import Path

from tests.browser import Dashboard, chromium, serving
from tests.dashboard.sites import small_site
from tests.walk import walk

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--steps", type=int, default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        runs = small_site(folder := Path(name))
        with serving(folder / "home", folder / "data") as url:
            for seed in options.seeds:
                app, mirror = (Dashboard(browser, url, ess=20, run=runs[0].id) for _ in range(2))
                walk(app, mirror, seed, options.steps, lambda line: print(line, flush=True))
                print(f"Seed {seed}: the address reopened the page after {options.steps} steps.")
                app.page.close()
                mirror.page.close()
