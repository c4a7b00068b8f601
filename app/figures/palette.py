"""Colours that hold on a light and on a dark page."""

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
CHAIN_COLOURS = ("#6A5ACD", "#44AA99", "#DDAA33", "#AA4499")
INK, FAINT, RULE = "#6c7784", "#7a8592", "#7a859160"
RADIO_TICKS = (50, 100, 200, 400, 800, 1400, 2500, 5000)
"""Of the colour bar of radio frequencies, in MHz."""


def nth_colour(number: int) -> str:
    """For backends, pulsars and other things that have no colour of their own."""
    colours = (*CHAIN_COLOURS, "#3399CC", "#CC6677", "#999933", "#EE7733", "#228833", "#888888")
    return colours[number % len(colours)]
