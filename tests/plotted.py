"""What a page's plots show, pages that hold only plots, and whether LaTeX compiles."""

import re
import shutil
import socket
import subprocess
import tempfile
import time
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import panel as pn
import panel_material_ui as pmui
from panel.io.state import set_curdoc

from .support import free_port, unavailable, until

_MARGIN_POINTS = 130
"""From the text of LaTeX's article to the edge of its page."""
_CHARTS = """name => {
  const plain = value => (value?.map ? Array.from(value, plain) : value);
  const box = plot => Bokeh.index.find_one(plot)?.el.getBoundingClientRect();
  return [...Bokeh.documents[0].all_models]
    .filter(plot => plot.tags.includes(name) && plot.visible && box(plot)?.height)
    .sort((one, other) => box(one).top - box(other).top)
    .map(plot => ({
      id: plot.id,
      title: plot.title?.text ?? "",
      height: plot.frame_height,
      x: [plot.x_range.start, plot.x_range.end],
      y: [plot.y_range.start, plot.y_range.end],
      rows: [...(plot.left[0]?.major_label_overrides?.values?.() ?? [])],
      glyphs: plot.renderers.filter(each => each.visible).map(({ glyph, data_source }) => {
        const keys = ["x", "y", "xs", "text"].filter(key => glyph[key]?.field);
        const columns = keys.map(key => [key, plain(data_source.data[glyph[key].field])]);
        return { kind: glyph.type, ...Object.fromEntries(columns) };
      }),
    }));
}"""


class Plotted:
    """What the `Plot` of a name shows just now, from the top down. Wrapped texts are joined again.

    The Data tab's plots are called "data", and the reconstruction's "reconstruction".
    """

    def __init__(self, page, name):
        self.charts = page.evaluate(_CHARTS, name)
        self.legend = page.locator(f".plot-{name} .key").all_text_contents()
        self.titles = [_unwrapped(chart["title"]) for chart in self.charts]
        self.rows = [_unwrapped(text) for chart in self.charts for text in chart["rows"]]
        self.texts = [_unwrapped(text) for each in self._glyphs("Text") for text in each["text"]]
        self.lines, self.points = (
            [np.array([each["x"], each["y"]], float) for each in self._glyphs(kind)]
            for kind in ("Line", "Scatter")
        )
        polygons = (xs for each in self._glyphs("MultiPolygons") for xs in each["xs"])
        self.shapes = sum(map(len, polygons))

    def _glyphs(self, kind):
        return [each for chart in self.charts for each in chart["glyphs"] if each["kind"] == kind]


def _unwrapped(text):
    return " ".join(text.replace("\u200b", "").split())


def plotted(page, name, condition=lambda shown: shown.charts):
    """Waits until what the plot shows meets the condition."""
    deadline = time.monotonic() + 60
    while not condition(shown := Plotted(page, name)):
        assert time.monotonic() < deadline, (shown.titles, shown.legend, shown.texts)
        page.wait_for_timeout(100)
    return shown


def drag(page, name, box, chart=0):
    """Drags over a box, given as the lowest and highest x and y in the chart's own units."""
    ends = page.evaluate(
        """([id, [x0, x1, y0, y1]]) => {
          const view = Bokeh.index.find_one(Bokeh.documents[0].get_model_by_id(id));
          view.el.scrollIntoView({ block: "center" });
          const { left, top } = view.el.getBoundingClientRect(), { x_scale, y_scale } = view.frame;
          return [[x0, y0], [x1, y1]].map(
            ([x, y]) => [left + x_scale.compute(x), top + y_scale.compute(y)]);
        }""",
        [plotted(page, name).charts[chart]["id"], list(map(float, box))],
    )
    page.mouse.move(*ends[0])
    page.mouse.down()
    page.mouse.move(*ends[1], steps=4)
    page.mouse.up()


def compiles(tex):
    """Whether a table's bytes are ASCII that pdflatex sets on the page, with no package."""
    if not shutil.which("pdflatex"):
        unavailable("pdflatex is not on PATH")
    with tempfile.TemporaryDirectory() as folder:
        start, end = rb"\documentclass{article}\begin{document}\noindent", rb"\end{document}"
        (Path(folder) / "table.tex").write_bytes(b"\n".join([start, tex, end]))
        words = [
            "pdflatex",
            "-halt-on-error",
            "-no-shell-escape",
            "-interaction=batchmode",
            "table",
        ]
        failed = subprocess.run(words, cwd=folder, capture_output=True, timeout=60).returncode
        log = (Path(folder) / "table.log").read_text(errors="replace")
    faults = re.findall(r"^(?:!|Missing character).*", log, re.MULTILINE)
    too_wide = re.findall(r"Overfull \\hbox \((\d+)", log)
    faults += [f"{points} pt too wide" for points in too_wide if int(points) > _MARGIN_POINTS]
    print(*faults, sep="\n")
    return tex.isascii() and not failed and not faults


@contextmanager
def plot_page(browser, content, width=1024, dark=False):
    """A Playwright page with what `content()` returns, beside a sidebar as in the dashboard.

    Also gives a function that makes a change on the page's own thread, as a view would.
    """
    documents, sessions, faults, port = [], [], [], free_port()

    def build():
        documents.append(pn.state.curdoc)
        main = pn.Column(*content(), sizing_mode="stretch_width", margin=(4, 8))
        return pmui.Page(main=[main], sidebar=[""], sidebar_width=372, dark_theme=dark)

    def change(action):
        done = Future()

        def act():
            try:
                with set_curdoc(documents[0]), pn.io.hold(documents[0]):
                    result = action()
                done.set_result(result)
            except Exception as error:
                done.set_exception(error)

        documents[0].add_next_tick_callback(act)
        return done.result(60)

    address = {"port": port, "address": "127.0.0.1", "websocket_origin": f"127.0.0.1:{port}"}
    server = pn.serve(build, threaded=True, show=False, verbose=False, **address)
    page = browser.new_page(viewport={"width": width, "height": 1000})
    try:
        page.on("pageerror", lambda error: faults.append(error.stack or error.message))
        page.route(lambda url: "127.0.0.1" not in url, lambda route: route.abort())
        until(lambda: _is_listening(port))
        page.goto(f"http://127.0.0.1:{port}")
        page.wait_for_function("window.Bokeh?.documents[0]?.is_idle")
        sessions.append(documents[0].session_context.session)
        yield page, change
    finally:
        page.close()
        until(lambda: not any(session.connection_count for session in sessions))
        server.stop()
    assert faults == []


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
