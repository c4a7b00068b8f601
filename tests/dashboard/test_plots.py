"""Plots on a page of their own, where the order of changes can be chosen."""

import gc
import re
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import panel as pn
import pytest
from bokeh.document import Document

from ptanoise.dashboard.plots import DataPlots, Plot, ReconstructionPlots, side_by_side
from ptanoise.figures import posteriors
from ptanoise.figures.elements import dots, line, shapes
from ptanoise.figures.library import hv
from ptanoise.figures.overlays import chart
from ptanoise_core.analysis.residuals import post_fit_residuals
from ptanoise_core.data.timing import prepare_timing

from ..browser import MARKUP
from ..figures.gallery import AWKWARD, LONG, awkward_model, fitted, league, series_of
from ..plotted import drag, plot_page, plotted
from ..support import blank_pulsar, until

pytestmark = pytest.mark.slow

# Bokeh's own boxes of the texts that it has laid out, about their anchors.
TEXT_BOXES = """id => {
  const plot = Bokeh.index.find_one(Bokeh.documents[0].get_model_by_id(id));
  const glyphs = plot.computed_renderer_views.map(each => each.glyph).filter(g => g?.labels);
  return [plot.frame.bbox.right, glyphs.flatMap(glyph => glyph.labels.map((label, n) => {
    const { width, height } = label.size(), { text_align, text_baseline, angle } = glyph.model;
    const [w, h] = angle.value ? [height, width] : [width, height];
    const x = glyph.sx[n] - w * { left: 0, center: 0.5, right: 1 }[text_align.value];
    const y = glyph.sy[n] - h * { top: 0, middle: 0.5, bottom: 1 }[text_baseline.value];
    return [label.text, x + 1, x + w - 1, y + 1, y + h - 1];
  }))];
}"""


@pytest.fixture(scope="module")
def bound():
    return awkward_model()


@pytest.fixture(scope="module")
def stage(browser):
    """One page for all, on which each test puts its own plots."""
    column = pn.Column(sizing_mode="stretch_width")
    with plot_page(browser, lambda: [column]) as (page, change):

        def put(*contents):
            change(lambda: column.param.update(objects=list(contents)))
            return page, change

        yield put
        assert not page.evaluate("window.hacked")


def chart_of(count, label="Rising"):
    x, square = np.linspace(0, 10 + count, 5), np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    parts = [
        shapes([square + level for level in range(count)], "#d55e00", 0.5),
        dots(range(count), 5, "#0072b2", names=[MARKUP] * count),
        (label, line(x, count + x, "#009e73")),
    ]
    return chart(f"{AWKWARD}: {count} squares", ("x", "y"), parts)


def svg_texts(page, name):
    with page.expect_download() as started:
        page.locator(f".figure-{name}").get_by_role("button", name="SVG").click()
    return re.findall(r"<!-- (.*?) -->", Path(started.value.path()).read_text())


def test_a_redraw_keeps_the_figure_and_its_zoom_which_the_download_shows(stage):
    plot, note = Plot("plot", print), pn.pane.HTML()
    page, change = stage(note, plot)

    def show(count):
        # Shapes become fewer just as the layout changes, on which BokehJS is apt to fail.
        plot.show(chart_of(count, f"{MARKUP} {count}"))
        note.object, note.height = "Above", 200 - 30 * count

    change(lambda: show(5))
    first = plotted(page, "plot")
    assert (first.titles, first.legend) == ([f"{AWKWARD}: 5 squares"], [f"{MARKUP} 5"])
    drag(page, "plot", (1.9, 3.1, 4, 8))
    zoomed = plotted(page, "plot", lambda shown: shown.charts[0]["x"][1] < 4).charts[0]
    ticks = svg_texts(page, "plot")
    assert "2.4" in ticks
    assert "10" not in ticks
    for count in (4, 3, 2):
        change(lambda count=count: show(count))
        shown = plotted(page, "plot", lambda shown, count=count: shown.shapes == count)
        assert [shown.charts[0][key] for key in ("id", "x", "y")] == [
            zoomed[key] for key in ("id", "x", "y")
        ]
        assert (shown.lines[0][1, 0], shown.points[0].shape) == (count, (2, count))

    change(lambda: plot.show(chart(f"{AWKWARD}: other", ("x", "y"), [line([0, 9], [0, 9], "red")])))
    rebuilt = plotted(page, "plot", lambda shown: shown.charts and not shown.shapes).charts[0]
    assert rebuilt["x"] == zoomed["x"]
    change(lambda: plot.show(chart(f"{AWKWARD}: far", ("x", "y"), [line([20, 29], 5, "red")])))
    plotted(page, "plot", lambda shown: shown.charts[0]["x"][1] > 29)
    change(lambda: plot.show(None))
    plotted(page, "plot", lambda shown: not shown.charts)


def test_at_1024_pixels_grids_rearrange_and_no_labels_collide(stage, bound):
    series, plots = list(series_of(bound).values()), [Plot(name, print) for name in ("a", "b")]
    page, change = stage(side_by_side(*plots))
    change(lambda: plots[1].show(league()))
    assert plotted(page, "b").rows[-1] == f"{AWKWARD} {LONG}number 5"
    for figure, text in (
        (posteriors.marginals_figure(series, False), "red_noise γ = "),
        (posteriors.traces_figure(series[-4:]), "Sweep"),
        (posteriors.corner_figure(series[:3] + series[-7:]), f"{MARKUP} EFAC"),
    ):
        change(lambda figure=figure: plots[0].show(figure))

        def is_arranged(shown, text=text):
            if not any(text in each for each in shown.texts):
                return False
            (grid,) = shown.charts
            return grid["x"][1] < 700 and grid["height"] == round(-grid["y"][0])

        shown = plotted(page, "a", is_arranged)
        page.wait_for_timeout(300)
        width, boxes = page.evaluate(TEXT_BOXES, shown.charts[0]["id"])
        assert len(boxes) == len(shown.texts)
        assert 550 < width < 650
        assert [box for box in boxes if box[1] < 0 or box[2] > width] == []
        for one, other in combinations(boxes, 2):
            apart = (one[n + 1] < other[n] or other[n + 1] < one[n] for n in (1, 3))
            assert any(apart), (one, other)
    assert shown.shapes >= 10 + 2 * 45


def test_a_box_is_reported_once_and_greys_the_points_that_are_drawn(stage):
    pulsar, boxes = blank_pulsar(years=12, cadence_days=10, sub_bands=8), []
    points = post_fit_residuals(pulsar, prepare_timing(pulsar, "keep")).toas
    points = replace(points, value=np.random.default_rng(0).normal(size=pulsar.n_toas))
    plots = DataPlots(print, boxes.append)
    page, change = stage(plots)
    change(lambda: plots.show(pulsar, points, None))
    drawn = plotted(page, "data").points[0]
    assert drawn.shape[1] < pulsar.n_toas
    middle = np.median(points.mjd)
    drag(page, "data", (middle + 500, middle, 2, -1))
    until(lambda: boxes)
    assert boxes[0][:2] == pytest.approx((middle, middle + 500), abs=15)
    assert boxes[0][2:] == pytest.approx((-1, 2), abs=0.1)
    change(lambda: plots.mark(boxes, points.mjd > middle))
    grey = plotted(page, "data", lambda shown: shown.points[1].size).points[1]
    assert grey.shape[1] == (drawn[0] > middle).sum()
    drag(page, "data", (middle - 900, middle - 500, 0, 1))
    until(lambda: boxes[-1][0] < middle - 500)
    assert len(boxes) == 2


def test_the_reconstruction_keeps_its_zoom_for_redraws_and_downloads(stage, bound):
    fit, clicks = fitted(bound)[1], []
    plots = ReconstructionPlots(print, clicks.append)
    page, change = stage(plots)
    change(lambda: plots.show(fit.residuals, fit, bound.model, "epochs"))
    titles = plotted(page, "reconstruction", lambda shown: len(shown.charts) == 6).titles
    drag(page, "reconstruction", (56390, 56610, -5e-4, 5e-4), chart=1)
    zoomed = plotted(page, "reconstruction", lambda shown: shown.charts[0]["x"][0] > 56380)
    change(lambda: plots.mark([(56500, "first")]))
    texts = [text.strip() for text in svg_texts(page, "reconstruction")]
    assert {*titles, "56450", "first"} <= set(texts)
    assert "56800" not in texts
    change(lambda: plots.show(fit.residuals, fit, bound.model, "toas"))
    shown = plotted(page, "reconstruction", lambda shown: "all TOAs" in shown.titles[0])
    assert [shown.charts[1][key] for key in "xy"] == [zoomed.charts[1][key] for key in "xy"]
    drag(page, "reconstruction", (56500, 56500, 0, 0), chart=5)
    until(lambda: clicks)
    assert clicks == pytest.approx([56500], abs=2)


def test_redraws_and_closed_pages_leave_nothing_in_holoviews():
    def held():
        for _ in range(2):
            gc.collect()
        return len(hv.Store.custom_options(backend="bokeh")), len(hv.streams.Stream.registry)

    before, plot, counts = held(), Plot("plot", print), []
    plot.__panel__().get_root(Document())
    for turn in range(12):
        plot.show(chart_of(turn + 1) if turn % 4 != 1 else league(2))
        counts += [held()] if turn % 4 == 3 else []
    assert counts[1] == counts[2]
    plot.__panel__().clear()
    del plot
    assert held() <= before
