"""Each module gets a server of the small site, unless it brings its own."""

from urllib.parse import urlencode

import pytest

from ..browser import Dashboard, serving
from .sites import small_site


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("site")


@pytest.fixture(scope="module")
def runs(folder):
    return small_site(folder)


@pytest.fixture(scope="module")
def url(folder, runs):
    with (
        (folder / "log").open("w") as log,
        serving(folder / "home", folder / "data", log=log, options=["--workers=1"]) as url,
    ):
        yield url


@pytest.fixture(scope="module")
def kept_page(browser, url):
    """A new page costs seconds, so a module's tests take turns on one."""
    return Dashboard(browser, url, tab="Runs")


@pytest.fixture
def opened(browser, url, folder, kept_page):
    """Opens a page. None may have failed by the end of the test, nor the server."""
    pages = []

    def open_page(**query):
        pages.append(Dashboard(browser, url, **query) if pages else kept_page)
        if len(pages) == 1:
            kept_page.move_to(f"?{urlencode({'tab': 'Reconstruction'} | query)}")
        return pages[-1]

    yield open_page
    faults = [fault for app in pages for fault in app.faults]
    faults += ["markup ran" for app in pages if app.page.evaluate("window.hacked")]
    for app in pages[1:]:
        app.page.close()
    kept_page.close_menu()
    kept_page.faults.clear()
    assert faults == []
    assert "Traceback" not in (folder / "log").read_text()
