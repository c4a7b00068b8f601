import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.text import Text

from ptanoise.figures.elements import band, line, shapes
from ptanoise.figures.fitting import text_width, wrap
from ptanoise.figures.library import hv
from ptanoise.figures.overlays import chart, legend_of
from ptanoise.figures.paper import drawn, render
from ptanoise.figures.posteriors import filled

from .gallery import AWKWARD, LONG, awkward_model, gallery


@pytest.fixture(scope="module")
def figures():
    return gallery(awkward_model())


def text_boxes(page):
    """Of the texts that are really drawn, which ticks beyond an axis's ends are not."""
    found, draw = {}, Text.draw

    def record(text, renderer):
        if text.get_visible() and text.get_text().strip():
            found[text] = text.get_window_extent(renderer)
        draw(text, renderer)

    page.set_dpi(200)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        page.draw_without_rendering()
    return [(text.get_text().replace("\u200b", ""), box) for text, box in found.items()]


def faults_of(page):
    boxes = text_boxes(page)
    inner = [(text, box.padded(-0.5)) for text, box in boxes]
    faults = [(a, b) for (a, one), (b, other) in combinations(inner, 2) if one.overlaps(other)]
    beyond = [text for text, box in inner if page.bbox.count_contains(box.corners()) < 4]
    return faults + beyond, [" ".join(text.split()) for text, _ in boxes]


@pytest.mark.slow
def test_on_paper_no_text_collides_or_leaves_the_page_and_legends_are_whole(figures):
    checks = [figures[f"check-{number}"] for number in range(1, 5)]
    cases = {name: (figure, 1) for name, figure in figures.items()} | {"report": (checks, 2)}
    faults, texts = {}, {}
    for name, (figure, columns) in cases.items():
        with drawn(figure, columns) as page:
            faults[name], texts[name] = faults_of(page)
        assert set(legend_of(figure)) <= set(texts[name]), name
    assert {name: found for name, found in faults.items() if found} == {}
    for name in ("overlay", "curves"):
        assert {f"{AWKWARD} {LONG}{n}" for n in range(2)} <= set(texts[name])
    assert f"{AWKWARD} {LONG}number 5" in texts["league"]
    assert AWKWARD in texts["dropout"]
    assert {"MJD", "MHz", "ΔDM (pc cm⁻³)", "Residual (µs)"} <= set(texts["reconstruction"])


def test_a_window_sets_the_axes_and_hides_labels_beyond_it(figures):
    with drawn(figures["spectra"], windows=[((2e-8, 5e-8), (1e-9, 1e-7))]) as page:
        (axes,), (faults, texts) = page.axes, faults_of(page)
    assert (axes.get_xlim(), axes.get_ylim(), faults) == ((2e-8, 5e-8), (1e-9, 1e-7), [])
    assert "1/T" not in texts
    with drawn(figures["sky"], windows=[((12, 6), (0, 45))]) as page:
        assert page.axes[0].get_xlim() == (12, 6)


def test_paper_has_the_screens_colours_and_a_title_stays_text():
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    parts = [band([0, 1], 0, 1, "#d55e00", 0.5), shapes([square], "#009e73", 0.5)]
    parts.append(shapes([], "#000000", 1))
    with drawn(chart(AWKWARD, ("a", "b"), [*parts, line([0, 1], 0, "#0072b2")])) as page:
        (axes,) = page.axes
        assert [to_hex(c.get_facecolor()[0]) for c in axes.collections] == ["#d55e00", "#009e73"]
        assert axes.lines[0].get_color() == "#0072b2"
        assert AWKWARD in faults_of(page)[1]


def test_a_hole_in_a_region_is_not_filled():
    outline = np.array([[0.0, 0], [3, 0], [3, 3], [0, 3], [0, 0]])
    ring = chart("", ("", ""), [filled([[outline, 1 + outline[::-1] / 3]], "#ff0000", 1)])
    with drawn(ring) as page:
        canvas = FigureCanvasAgg(page)
        canvas.draw()
        places = page.axes[0].transData.transform([(1.5, 1.5), (2.5, 1.5)]).astype(int)
    pixels = np.asarray(canvas.buffer_rgba())[::-1]
    assert [to_hex(pixels[y, x] / 255) for x, y in places] == ["#ffffff", "#ff0000"]


def test_threads_draw_the_same_and_leave_no_options_behind():
    def draw(_):
        parts = [(f"line {n}", line([0, 1], [n, 0], f"#00{n}0ff")) for n in range(5)]
        return render(chart("Lines", ("x", "y"), parts), "png")

    def stored():
        gc.collect()
        gc.collect()
        return [len(hv.Store.custom_options(backend=each)) for each in ("bokeh", "matplotlib")]

    first = draw(0)
    before = stored()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(draw, range(4))) == {first}
    assert stored() == before


@pytest.mark.parametrize("name", [LONG * 3 + "end 1", "W" * 200 + "end 1"])
def test_a_name_that_cannot_fit_keeps_its_end(name):
    text = wrap(name, 20)
    assert (text.count("\n"), text.count("…")) == (2, 1)
    assert text_width(text) <= 21
    assert " ".join(text.split()).endswith("end 1")


def test_only_drawing_imports_holoviews():
    modules = "cli.arrays, ptanoise.cli.diagnostics, ptanoise.dashboard.plots"
    script = f"import sys, ptanoise.{modules}; sys.exit('holoviews' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
