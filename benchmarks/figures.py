"""Times the dashboard's two fast paths against plain HoloViews in Chromium, up to the painted plot.

python -m benchmarks.figures reconstruction|marginals|corner

The reconstruction is B1855+09's, after each of the toggles of benchmarks/dashboard.py. Its times
leave out the click and the preview's sampling, which that benchmark includes.
"""

import argparse
import time

import numpy as np
import panel as pn
from bokeh.models import Div

import ptanoise
from ptanoise.dashboard.plots import Plot, ReconstructionPlots
from ptanoise.figures.posteriors import corner_figure, marginals_figure
from ptanoise.figures.reconstruction import reconstruction_charts
from ptanoise.presets import named_preset
from ptanoise_core.model.bound import BoundModel
from tests.browser import chromium
from tests.figures.gallery import fitted, series_of
from tests.plotted import plot_page
from tests.support import bind

from .cases import data_folder
from .pages import table

RED = {"name": "red_noise", "kind": "powerlaw", "modes": 30}
KERNELS = [("se", None), *((kind, None) for kind in ("qp", "ridge", "qp_rf", "powerlaw", "se"))]
KERNELS += [("se", "se"), ("se", None), ("se", "qp")]
BUILT = """step => {
  const page = Bokeh.documents[0];
  const models = page.roots().flatMap(root => [...root.references()]);
  const plots = models.filter(each => each.type == "Figure" && each.visible);
  const isBuilt = plot => Bokeh.index.find_one(plot)?.el.offsetHeight;
  return page.get_model_by_name("marker").text == step && plots.every(isBuilt);
}"""
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def timings(browser, view, changes):
    """For each change, the seconds for which it holds the server, and those until it is painted."""
    marker, found = Div(name="marker"), []
    with plot_page(browser, lambda: [marker, view], width=1440) as (page, change):
        for step, action in enumerate(changes):
            page.wait_for_timeout(700)
            began = time.perf_counter()
            change(action)
            # This follows any figure that joins the page in a message of its own.
            change(lambda step=step: marker.update(text=str(step)))
            served = time.perf_counter() - began
            page.wait_for_function(BUILT, arg=str(step))
            page.evaluate(PAINTED)
            found.append((served, time.perf_counter() - began))
    return np.array(found)


def reconstruction():
    pulsar, scenes = ptanoise.load_pulsar(data_folder() / "ng12p5/B1855+09_dmx.feather"), []
    for dm, chromatic in KERNELS:
        gps = [RED, {"name": "dm_gp", "kind": dm, "index": 2}]
        gps += [{"name": "chrom_gp", "kind": chromatic, "index": 4}] if chromatic else []
        bound = bind(pulsar, {"gp": gps})
        fit = fitted(bound)[1]
        scenes.append((fit.residuals, fit, bound.model, "epochs"))
    raw, plot = ReconstructionPlots(print, print), Plot("reconstruction", print)
    yield "Bokeh", raw, [lambda each=each: raw.show(*each) for each in scenes]
    yield "HoloViews", plot, [lambda s=s: plot.show(reconstruction_charts(*s)) for s in scenes]


def grids(make):
    """Of J1713+0747 in EPTA DR2, with made-up draws. A view makes the figures in the background."""
    pulsar = ptanoise.load_pulsar(data_folder() / "epta_dr2/J1713+0747.feather")
    bound = BoundModel(pulsar, named_preset(pulsar, "dm-se").model)
    series = [list(series_of(bound, 0, 2000 + more).values()) for more in range(4)]
    make(series[0])
    began = time.perf_counter()
    figures = list(map(make, series))
    print(f"{len(figures[0])} cells, made in {(time.perf_counter() - began) / len(figures):.2f} s")
    plot, pane = Plot("grid", print), pn.pane.HoloViews(backend="bokeh", linked_axes=False)
    yield "Packed", plot, [lambda each=each: plot.show(each) for each in figures]
    small = {"Overlay": {"frame_width": 80, "frame_height": 80}, "Layout": {"shared_axes": False}}
    plain = [each.options(small, backend="bokeh", clone=False) for each in figures[:2]]
    yield (
        "One figure each",
        pane,
        [lambda each=each: pane.param.update(object=each) for each in plain],
    )


CASES = {
    "reconstruction": reconstruction,
    "marginals": lambda: grids(lambda series: marginals_figure(series, False)),
    "corner": lambda: grids(lambda series: corner_figure(series[-10:])),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=CASES)
    case, rows = CASES[parser.parse_args().case], []
    with chromium() as browser:
        for name, view, changes in case():
            first, *later = timings(browser, view, changes)
            seconds = [first[1], *np.median(later, axis=0), np.max(later, axis=0)[1]]
            rows.append([name, *(f"{each:.2f} s" for each in seconds)])
    print(table(["Drawn as", "First", "Redraw: server", "Redraw: painted", "At worst"], rows))
