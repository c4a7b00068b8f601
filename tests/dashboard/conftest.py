"""Each module gets a server of the small site, unless it brings its own."""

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


@pytest.fixture
def opened(browser, url, folder):
    """Opens a page. None may have failed by the end of the test, nor the server."""
    pages = []

    def open_page(**query):
        pages.append(Dashboard(browser, url, **query))
        return pages[-1]

    yield open_page
    faults = [fault for app in pages for fault in app.faults]
    for app in pages:
        app.page.close()
    assert faults == []
    assert "Traceback" not in (folder / "log").read_text()
