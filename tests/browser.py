"""A real server and a real Chromium, driven as an analyst would. The benchmarks use this too."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np
from playwright.sync_api import sync_playwright

from ptanoise.dashboard.address import values_of

MARKUP = '<img src=x onerror="window.hacked=1">'
_COLUMNS = """name => {
  const data = Bokeh.documents[0].get_model_by_name(name)?.data ?? {};
  const plain = value => (value?.map ? Array.from(value, plain) : value);
  return Object.fromEntries(Object.entries(data).map(([key, values]) => [key, plain(values)]));
}"""

# The page's own buttons, for the sidebar and the theme, bring tooltips with them.
_WITHOUT_HELP = """all => all
  .filter(each => getComputedStyle(each).getPropertyValue("--help").length < 3)
  .filter(each => !each.closest(".MuiAppBar-root"))
  .map(each => each.outerHTML.slice(0, 60) + each.textContent)"""


def chromium_path():
    return (
        os.environ.get("PTANOISE_CHROMIUM")
        or shutil.which("chromium")
        or shutil.which("google-chrome")
    )


@contextmanager
def serving(home, *folders, **options):
    with server_process(home, *folders, **options) as (_, url):
        yield url


@contextmanager
def server_process(home, *folders, log=None, options=()):
    words = [sys.executable, "-m", "ptanoise", "serve", "--no-browser", "--json", "--port", "0"]
    words += ["--offline", *map(str, options)]
    words += ["--home", str(home), *(f"--data={folder}" for folder in folders)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=log, text=True) as server:
        try:
            yield server, json.loads("".join(server.stdout.readline() for _ in range(3)))["url"]
        finally:
            server.terminate()


@contextmanager
def chromium():
    quiet = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), args=quiet)


class Dashboard:
    def __init__(self, browser, url, login=None, also=(), **query):
        self.url, self.faults = url, []
        page = self.page = browser.new_page(viewport={"width": 1440, "height": 1000})
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: self.faults.append(error.stack or error.message))
        # Bokeh reports an exception in a click's handler to the browser's console.
        page.on(
            "console", lambda line: "ERROR reply" in line.text and self.faults.append(line.text)
        )
        page.on("websocket", self._listen)
        local = (url.split("?")[0], "data:", "blob:", *also)
        page.on("request", lambda r: r.url.startswith(local) or self.faults.append(r.url))
        page.goto(url + ("&" if "?" in url else "?") + urlencode(query) if query else url)
        if login:
            page.get_by_label("Name").fill(login[0])
            page.get_by_label("Password").fill(login[1])
            page.get_by_role("button", name="Log in").click()
        self.settle()

    def visit(self, query):
        self.page.goto(self.url.split("?")[0] + query)
        self.settle()

    def text(self, text, timeout=60, **options):
        found = self.page.get_by_text(text, **options).locator("visible=true").first
        found.wait_for(timeout=240_000 if "Converged" in str(text) else 1000 * timeout)
        return found

    def button(self, name, within=None):
        scope = self.page.locator(within) if within else self.page
        return scope.get_by_role("button", name=name, exact=True).locator("visible=true")

    def field(self, label, within="body"):
        return self.page.locator(within).get_by_label(label).locator("visible=true").first

    def is_on(self, name, within=None):
        return self.button(name, within).get_attribute("aria-pressed") == "true"

    def gone(self, text):
        self.page.get_by_text(text).locator("visible=true").first.wait_for(state="hidden")

    def state(self):
        """What its address says."""
        return values_of(urlsplit(self.page.url).query)[0]

    def move_to(self, query):
        """As Back or Forward would, which is quicker than a new page."""
        self.page.evaluate(
            "to => (history.pushState(null, '', to), dispatchEvent(new Event('popstate')))", query
        )
        self.settle()

    def go(self, page):
        self.button(page, ".navigation").click()

    def reload(self):
        self.page.reload()
        self.settle()

    def back(self):
        self.page.go_back()
        self.settle()

    def tab(self, name):
        self.page.get_by_role("tab", name=name, exact=True).click()

    def choose(self, box, option):
        box.click()
        self.option(option).click()

    def option(self, text):
        """An entry of an open list or menu."""
        option, item = (
            self.page.get_by_role(role, name=text, exact=True) for role in ("option", "menuitem")
        )
        return option.or_(item).locator("visible=true")

    def close_menu(self):
        self.page.keyboard.press("Escape")

    def pick(self, label):
        self.choose(self.page.locator(".picker").get_by_role("combobox"), label)

    def box(self, label):
        control = self.page.locator(".MuiFormControl-root").filter(
            has=self.page.get_by_text(label, exact=True)
        )
        return control.get_by_role("combobox")

    def select(self, label, option):
        self.choose(self.box(label), option)

    def type(self, within, label, text):
        field = self.field(label, within)
        field.click()
        field.fill(text)
        field.press("Enter")

    def upload(self, within, path):
        self.page.locator(f"{within} input[type=file]").set_input_files(path)

    def settle(self, seconds=0.4):
        """Until the page has been drawn, and nothing but heartbeats has crossed for a while."""
        self.page.wait_for_selector(".navigation")
        self.page.wait_for_selector("body:not([aria-busy=true])", state="attached")
        self._heard = time.monotonic()
        deadline = self._heard + 3
        while time.monotonic() < min(self._heard + seconds, deadline):
            self.page.wait_for_timeout(50)
        self.page.get_by_text("Computing…").locator("visible=true").wait_for(state="hidden")

    def _listen(self, socket):
        def hear(frame):
            if isinstance(frame, str) and '"events"' in frame and '"beat"' not in frame:
                self._heard = time.monotonic()

        socket.on("framesent", hear)
        socket.on("framereceived", hear)

    def controls_without_help(self):
        controls = self.page.locator("button, input, textarea, [role=combobox]")
        return controls.locator("visible=true").evaluate_all(_WITHOUT_HELP)

    def overflow(self):
        """By how many pixels anything reaches past the window's right edge."""
        return (
            self.page.locator("button, table, canvas")
            .locator("visible=true")
            .evaluate_all(
                "all => Math.max(...all.map(x => x.getBoundingClientRect().right)) - innerWidth"
            )
        )

    def download(self, name, within=None):
        with self.page.expect_download() as started:
            self.button(name, within).first.click()
        return Path(started.value.path()).read_bytes()

    def data(self, name):
        return {
            key: np.array(v, object if key in ("xs", "ys") else None)
            for key, v in self.page.evaluate(_COLUMNS, name).items()
        }

    def wait_for_title(self, text):
        self.page.wait_for_function(
            """text => [...Bokeh.documents[0].all_models].some(
                m => m.visible && m.title?.text?.includes(text))""",
            arg=text,
        )

    @contextmanager
    def redraw(self, name="whitened-data", column="value"):
        """Leaves the block only once the plotted data have changed and been painted."""
        probe = f"Bokeh.documents[0].get_model_by_name('{name}').data.{column}.slice(0, 9).join()"
        before = self.page.evaluate(probe)
        yield
        self.page.wait_for_function(f"before => {probe} !== before", arg=before)
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
