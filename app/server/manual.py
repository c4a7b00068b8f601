"""The manual's Markdown pages, as plain HTML under manual/."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cache, partial
from html import escape
from importlib.resources import files
from itertools import pairwise
from pathlib import PurePosixPath

from markdown_it import MarkdownIt
from markdown_it.token import Token
from tornado.web import RequestHandler

from ..dashboard.theme import ASSETS
from .interception import Answer

_FIRST_PAGE = "dashboard"
_HTML = "text/html; charset=utf-8"
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data:"


@dataclass(frozen=True)
class _Page:
    """`sections` are the titles of its main sections, by anchor."""

    title: str
    sections: dict[str, str]
    body: str


def manual(name: str) -> Answer | None:
    """What is at manual/NAME. Names are looked up, and never become paths."""
    found = _contents().get(name)
    return partial(_send, *found) if found else None


def _send(kind: str, content: bytes, handler: RequestHandler) -> None:
    handler.set_header("Content-Type", kind)
    handler.set_header("Content-Security-Policy", _POLICY)
    handler.set_header("Cache-Control", "private, no-cache")
    handler.write(content)


@cache
def _contents() -> dict[str, tuple[str, bytes]]:
    pages, contents = {}, {}
    for file in files("ptanoise.docs").iterdir():
        path = PurePosixPath(file.name)
        if path.suffix == ".md":
            pages[path.stem] = _render(file.read_text(encoding="utf-8"), path.stem)
        elif path.suffix == ".ipynb":
            contents[file.name] = ("application/x-ipynb+json", file.read_bytes())
    for file in (ASSETS / "screenshots").iterdir():
        if file.name.endswith(".png"):
            contents[f"screenshots/{file.name}"] = ("image/png", file.read_bytes())
    template = (ASSETS / "manual.html").read_text(encoding="utf-8")
    for name, page in (pages | {"": _index(pages)}).items():
        text = template.replace("{title}", escape(page.title)).replace("{body}", page.body)
        contents[name] = (_HTML, text.encode())
    return contents


def _render(text: str, name: str) -> _Page:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens, title, sections, seen = parser.parse(text), "", {}, Counter[str]()
    for token, following in pairwise(tokens):
        if token.type == "heading_open":
            words = "".join(each.content for each in following.children or ())
            anchor = _anchor(words, seen)
            token.attrSet("id", anchor)
            if token.tag == "h1":
                title = title or words
            elif token.tag == "h2":
                sections[anchor] = words
        for child in following.children or ():
            _relink(child)
    return _Page(title or name, sections, parser.renderer.render(tokens, parser.options, {}))


def _anchor(heading: str, seen: Counter[str]) -> str:
    """As GitHub makes them, so that the same links work there and here."""
    categories = ("L", "M", "Nd", "Nl", "Pc")
    kept = (
        c for c in heading.lower() if c in " -" or unicodedata.category(c).startswith(categories)
    )
    anchor = "".join(kept).replace(" ", "-")
    seen[anchor] += 1
    return anchor if seen[anchor] == 1 else f"{anchor}-{seen[anchor] - 1}"


def _relink(token: Token) -> None:
    """From a place in the repository to one under manual/."""
    for key in token.attrs.keys() & {"href", "src"}:
        target = str(token.attrs[key]).removeprefix("../assets/")
        token.attrSet(key, re.sub(r"^([\w-]+)\.md(?=#|$)", r"\1", target))


def _index(pages: dict[str, _Page]) -> _Page:
    entries = []
    for name in sorted(pages, key=lambda name: (name != _FIRST_PAGE, pages[name].title)):
        links = (_link(f"{name}#{key}", words) for key, words in pages[name].sections.items())
        entries.append(f"<dt>{_link(name, pages[name].title)}</dt><dd>{' · '.join(links)}</dd>")
    introduction = "ptanoise fits and compares models of the noise in pulsar timing data."
    return _Page("Manual", {}, f"<h1>Manual</h1><p>{introduction}</p><dl>{''.join(entries)}</dl>")


def _link(target: str, words: str) -> str:
    return f'<a href="{escape(target)}">{escape(words)}</a>'
