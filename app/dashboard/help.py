"""Short help on every control, shown under the pointer or the keyboard's focus.

A control carries its text in a CSS property, which reaches through Bokeh's shadow roots and costs
nothing to render. One script shows it.
"""

import json
from typing import Any

from panel.custom import JSComponent

from .theme import ASSETS


def explain[Control: Any](control: Control, text: str) -> Control:
    control.styles = {**control.styles, "--help": json.dumps(text, ensure_ascii=False)}
    return control


class HelpBubble(JSComponent):
    _esm = (ASSETS / "help.js").read_text(encoding="utf-8")
