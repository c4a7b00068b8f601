"""Pulsar names as people write them."""

import re

NAME = re.compile(r"[BJ]\d{4}[+-]\d{2,4}[A-Z]?", re.IGNORECASE)
_B_NAMES = {"J1857+0943": "B1855+09", "J1939+2134": "B1937+21", "J1955+2908": "B1953+29"}


def with_ascii_minus(text: str) -> str:
    return text.replace("−", "-").replace("–", "-")


def tidy_name(name: str) -> str:
    name = with_ascii_minus(name.strip())
    return name.upper() if NAME.fullmatch(name) else name


def usual_name(name: str) -> str:
    """One spelling for a pulsar that has both a B and a J name."""
    name = tidy_name(name)
    return _B_NAMES.get(name, name)
