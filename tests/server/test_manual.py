"""The manual, as the server shows it."""

from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin

import requests

from ptanoise.server.manual import _render

from .guarded import guarded

DOCS = Path(__file__).parents[2] / "docs"


class Parsed(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.ids, self.links, self.loads, self.tags = [], [], [], set()
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        for key, value in attributes:
            if key == "id":
                self.ids.append(value)
            elif key in ("href", "src") and not value.startswith("data:"):
                (self.links if tag == "a" else self.loads).append(value)


def test_every_link_and_anchor_resolves(tmp_path):
    with guarded(tmp_path) as served, requests.Session() as reader:
        index = f"{served.url}manual/"
        for path in ("", "runs", "screenshots/inpta-dm.png", "first-analysis.ipynb"):
            assert reader.get(index + path).status_code == 403
        assert reader.get(f"{index[:-1]}?token={served.gate.token}").url == index
        pages, waiting = {}, [(index, "")]
        while waiting:
            link, source = waiting.pop()
            url, anchor = urldefrag(link)
            if url not in pages:
                answer = reader.get(url)
                assert answer.status_code == 200, (link, source)
                is_page = url.startswith(index) and "html" in answer.headers["Content-Type"]
                page = pages[url] = Parsed(answer.text if is_page else "")
                assert all(urljoin(url, each).startswith(index) for each in page.loads), url
                own = [each for each in page.links + page.loads if "://" not in each]
                waiting += [(urljoin(url, each), url) for each in own]
            assert not anchor or unquote(anchor) in pages[url].ids, (link, source)
        assert {served.url, *(index + path.stem for path in DOCS.glob("*.md"))} <= set(pages)
        assert "table" in pages[f"{index}commands"].tags
        for path in ("nothing", "__init__.py", "..%2Fpyproject.toml", "screenshots/"):
            assert reader.get(index + path).status_code == 404


def test_anchors_are_githubs():
    headings = ["EPTA DR2's noise", "The `--fix` option", "χ² & [γ](a.md), too", "Again", "Again"]
    page = _render("\n".join(f"## {each}" for each in headings), "page")
    expected = ["epta-dr2s-noise", "the---fix-option", "χ--γ-too", "again", "again-1"]
    assert Parsed(page.body).ids == expected
