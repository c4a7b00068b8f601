"""Colours, and HTML fragments in which text stays text."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from typing import Any

import panel as pn

from ptanoise_core.model.spec import Role

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS: dict[Role, str] = {
    "achromatic": "#D55E00",
    "dm": "#0072B2",
    "chromatic": "#009E73",
    "system": "#CC79A7",
    "event": "#56B4E9",
    "solar": "#E69F00",
    "white": "#7a8591",
}
CHAIN_COLOURS = ("#332288", "#44AA99", "#DDAA33", "#AA4499")
INK, FAINT, NAVY = "#1c2530", "#5b6673", "#16324f"
FONT = "Roboto, Helvetica, Arial, sans-serif"

ASSETS = files("ptanoise.assets")
STYLE = (ASSETS / "style.css").read_text(encoding="utf-8")
MATERIAL = {
    "palette": {"primary": {"main": NAVY}, "secondary": {"main": "#0072B2"}},
    "typography": {"fontSize": 12.5, "button": {"textTransform": "none"}},
    "shape": {"borderRadius": 6},
}


def html_pane(content: str = "", **layout: Any) -> pn.pane.HTML:
    """A pane for the fragments below. Anything else put in it must be escaped."""
    layout = {"sizing_mode": "stretch_width", "margin": (2, 10), **layout}
    layout["styles"] = {"font-size": "14px", "line-height": "1.35", **layout.get("styles", {})}
    return pn.pane.HTML(content, stylesheets=[STYLE], disable_math=True, **layout)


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


def progress_bar(share: float) -> str:
    return f'<div class="bar" role="progressbar"><div style="width:{share:.0%}"></div></div>'
