"""Colours that hold on a light and on a dark page."""

from collections.abc import Mapping
from itertools import cycle

from ptanoise_core.model.profiles import Role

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
# Each in turn lies farthest from those before it, in the worst of three kinds of colour blindness.
_FURTHER = ("#CCAAFF", "#994433", "#88CC77", "#9966EE", "#AA0088", "#55CC99", "#BB2200", "#998844")
CHAIN_COLOURS = ("#6A5ACD", "#44AA99", "#DDAA33", "#AA4499")
INK, FAINT, RULE = "#6c7784", "#7a8592", "#7a859160"
RADIO_TICKS = (50, 100, 200, 400, 800, 1400, 2500, 5000)
"""Of the colour bar of radio frequencies, in MHz."""


def distinct_colours(roles: Mapping[str, Role]) -> dict[str, str]:
    """By name, for processes that share a plot. The first of each role has that role's colour."""
    unused, further = dict(COLOURS), cycle(_FURTHER)
    return {name: unused.pop(role, "") or next(further) for name, role in roles.items()}


def nth_colour(number: int) -> str:
    """For backends, pulsars and other things that have no colour of their own."""
    colours = (*CHAIN_COLOURS, "#3399CC", "#CC6677", "#999933", "#EE7733", "#228833", "#888888")
    return colours[number % len(colours)]
