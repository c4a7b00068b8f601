"""Plots on a page of their own, where the order of changes can be chosen."""

import numpy as np
import panel as pn
import panel_material_ui as pmui
import pytest

from ptanoise.dashboard.plots import Plot
from ptanoise.figures.chart import Area, Chart, Line

from ..support import free_port

pytestmark = pytest.mark.slow


def chart_of(count):
    chart, x = Chart(f"{count} bands", "x", "y"), np.linspace(0, count, 5)
    for level in range(count):
        chart.areas.append(Area(np.append(x, x[::-1]), level + np.arange(10) / 10, "red", 0.5))
        chart.lines.append(Line(x, level + x, "red", 1, "solid", 1))
    return chart


def test_shapes_may_become_fewer_as_the_layout_changes(browser):
    def page():
        plot, note, button = (
            Plot("plot", print),
            pn.pane.HTML(),
            pmui.Button(label="Next"),
        )

        @pn.io.hold()
        def advance(_):
            plot.show(chart_of(5 - button.clicks))
            note.object, note.height = f"Step {button.clicks}", 30 * button.clicks

        plot.show(chart_of(5))
        button.on_click(advance)
        return pn.Column(button, note, plot, width=600)

    port, faults, tab = free_port(), [], browser.new_page()
    server = pn.serve(
        page, port=port, address="127.0.0.1", websocket_origin="*", threaded=True, show=False
    )
    try:
        tab.on("pageerror", lambda error: faults.append(error.message))
        tab.route(lambda url: "127.0.0.1" not in url, lambda route: route.abort())
        tab.wait_for_timeout(1000)
        tab.goto(f"http://127.0.0.1:{port}")
        tab.wait_for_selector("canvas")
        for _ in range(3):
            tab.get_by_role("button", name="Next").click()
            tab.wait_for_timeout(1000)
    finally:
        tab.close()
        server.stop()
    assert faults == []
