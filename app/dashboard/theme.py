"""The page's look."""

from importlib.resources import files
from typing import Any

import panel as pn

FONT = "Roboto, Helvetica, Arial, sans-serif"

ASSETS = files("ptanoise.assets")
STYLE = (ASSETS / "style.css").read_text(encoding="utf-8")
_SHAPES = {
    "typography": {"fontSize": 12.5, "button": {"textTransform": "none"}},
    "shape": {"borderRadius": 6},
}
MATERIAL = {
    mode: {"palette": {"primary": {"main": main}, "secondary": {"main": accent}}, **_SHAPES}
    for mode, main, accent in (("light", "#16324f", "#0072B2"), ("dark", "#9cc3e8", "#56B4E9"))
}


def html_pane(content: str = "", **layout: Any) -> pn.pane.HTML:
    """A pane for the fragments of `markup`. Anything else put in it must be escaped."""
    layout = {"sizing_mode": "stretch_width", "margin": (2, 10), **layout}
    layout["styles"] = {"font-size": "14px", "line-height": "1.35", **layout.get("styles", {})}
    return pn.pane.HTML(content, stylesheets=[STYLE], disable_math=True, **layout)
