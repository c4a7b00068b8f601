"""HTML fragments in which text stays text. assets/style.css styles them."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

from ptanoise_core.model.profiles import Role

from ..figures.palette import COLOURS


def span(text: str, style: str = "") -> str:
    return f'<span class="{style}">{escape(text)}</span>'


def box(text: str, style: str) -> str:
    return f'<div class="{style}">{escape(text)}</div>' if text else ""


def swatch(colour: str) -> str:
    return f'<span class="dot" style="background:{colour}"></span>'


def dot(role: Role) -> str:
    return swatch(COLOURS[role])


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], style: str = "numbers") -> str:
    head = "".join(f"<th>{escape(text)}</th>" for text in headings)
    body = ("".join(f"<td>{escape(text)}</td>" for text in row) for row in rows)
    return f'<table class="{style}"><tr>{"</tr><tr>".join([head, *body])}</tr></table>'


def legend(entries: Mapping[str, tuple[str, str]]) -> str:
    keys = (
        f'<span class="key"><i style="border-top:3px {dash} {colour}"></i>{escape(label)}</span>'
        for label, (colour, dash) in entries.items()
    )
    return " ".join(keys)


def progress_bar(share: float) -> str:
    return f'<div class="bar" role="progressbar"><div style="width:{share:.0%}"></div></div>'
