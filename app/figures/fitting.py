"""Labels, limits and ticks that fit the room they have. Widths are in em."""

import math
import re
import textwrap
from unicodedata import east_asian_width

import numpy as np

from ptanoise_core.units import Floats

type Limits = tuple[float, float]
type Ticks = list[tuple[float, str]]

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def _letter_width(letter: str) -> float:
    if letter in "MWmw@%…" or east_asian_width(letter) in "WF":
        return 1.0
    if letter in " \xa0.,:;/()[]Ifijlrt-₀₁":
        return 0.38
    return 0.84 if letter in "+−=<>" else 0.72 if letter.isupper() else 0.63


def text_width(text: str) -> float:
    """An estimate for DejaVu Sans, the wider of the fonts on paper and on screen."""
    return max(sum(map(_letter_width, line)) for line in text.split("\n"))


def wrap(text: str, width: float, most_lines: int = 3) -> str:
    """What is still too long loses its middle, because names often differ only at their end."""
    lines = [line for part in text.split("\n") for line in _lines(part, width)]
    if len(lines) > most_lines:
        lines = [f"{lines[0][:-1]}…", *lines[1 - most_lines :]]
    return "\n".join(lines).replace("\xa0", " ")


def _lines(text: str, width: float) -> list[str]:
    for letters in range(min(len(text), int(3 * width)), 1, -1):
        lines = textwrap.wrap(text, letters)
        if all(text_width(line) <= width for line in lines):
            return lines
    return list(text)


def plain(text: str) -> str:
    """Bokeh would read what follows $$, \\[ or \\( as mathematics."""
    return re.sub(r"(\$(?=\$)|\\(?=[\[(]))", "\\1\u200b", text)


def padded(values: Floats, is_log: bool, room: float) -> Limits:
    """An axis for the values, with a share of `room` at each end."""
    values = np.log10(values[values > 0]) if is_log else values
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    margin = room * (high - low) or 0.5
    ends = np.array([low - margin, high + margin], float)
    return tuple((10**ends if is_log else ends).tolist())


def round_ticks(limits: Limits, count: float) -> Ticks:
    """About `count` round values."""
    low, high = limits
    rough = (high - low) / count
    decade = 10 ** math.floor(math.log10(rough))
    step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= 0.7 * rough)
    ticks = np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step
    digits = max(0, -math.floor(math.log10(step) + 1e-9))
    return [(tick, f"{tick:.{digits}f}".replace("-", "−")) for tick in ticks.tolist()]


def log_label(value: float) -> str:
    digits, power = f"{value:.3e}".split("e")
    if abs(int(power)) < 4:
        return f"{value:g}"
    decade = f"10{str(int(power)).translate(_RAISED)}"
    return decade if float(digits) == 1 else f"{float(digits):g}×{decade}"


def log_ticks(limits: Limits) -> Ticks:
    """For an axis of under two decades, on which the libraries' own ticks crowd. Otherwise none."""
    low, high = limits
    if high / low >= 100:
        return []
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    values = [float(f"{digit}e{power}") for power in powers for digit in (1, 2, 5)]
    values = [value for value in values if low <= value <= high]
    values = values if len(values) > 1 else [value for value, _ in round_ticks(limits, 3)]
    return [(value, log_label(value)) for value in values]
