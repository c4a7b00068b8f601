"""Elements on one pair of axes, with their title, limits and legend."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from . import Figure
from .elements import Element, labels, rules
from .fitting import Limits, padded, plain, wrap
from .library import hv, options_of, styled

type Part = Element | tuple[str, Element]
"""With a text, the element is in the legend."""

_TITLE_WIDTH, _NAME_WIDTH = 40, 25
_LINE_PIXELS, _LEAST_PIXELS = 14, 90
_NEAR = 0.045
"""The share of an axis that an upright label covers."""
_AXES_OF_DIMENSIONS = {
    "Area": "xyy",
    "Segments": "xyxy",
    "Rectangles": "xyxy",
    "VLines": "x",
    "HLines": "y",
    "Labels": "",
}


def chart(
    title: str,
    axes: tuple[str, str],
    parts: Iterable[Part],
    marked: Mapping[float, str] | None = None,
    /,
    **options: Any,
) -> Figure:
    """`axes` are the two labels, and `marked` names upright lines by their x.

    `options` are HoloViews' own. Limits that are not given follow the data.
    """
    elements, keys = [], dict[str, str]()
    for part in parts:
        if isinstance(part, tuple):
            # HoloViews makes identifiers of labels, so users' text goes into `legend_labels`.
            part = part[1].relabel(keys.setdefault(part[0], f"Key {len(keys)}"))
        elements.append(part)
    if marked is not None:
        elements.append(rules(list(marked)))
    for axis, room in (("x", 0.03), ("y", 0.07)):
        if f"{axis}lim" not in options:
            options[f"{axis}lim"] = _span(elements, axis, options.get(f"log{axis}", False), room)
    if marked is not None:
        elements.append(_upright_labels(marked, options))
    options |= {"xlabel": plain(axes[0]), "ylabel": plain(axes[1])}
    options["legend_labels"] = {key: text for text, key in keys.items()}
    # HoloViews fills in braces in a title.
    options["title"] = fitted_title(title).replace("{", "{{").replace("}", "}}")
    # Options that are set on a full overlay are copied for each of its elements.
    return styled(hv.Overlay([]), **options).clone(elements)


def fitted_title(title: str) -> str:
    return plain(wrap(title, _TITLE_WIDTH, 4))


def title_of(figure: Figure) -> str:
    return options_of(figure)["title"].format()


def charts_of(figure: Figure | Sequence[Figure]) -> list[Figure]:
    figures = figure if isinstance(figure, Sequence) else [figure]
    return [each for one in figures for each in one.traverse(specs=[hv.Overlay])]


def legend_of(figure: Figure | Sequence[Figure]) -> dict[str, tuple[str, str]]:
    """The colour and dash of each text."""
    legend = {}
    for each in charts_of(figure):
        texts = options_of(each)["legend_labels"]
        for element in each:
            if element.label in texts:
                look = options_of(element)
                legend[texts[element.label]] = (look["color"], look.get("line_dash", "solid"))
    return legend


def named_rows(names: Sequence[str]) -> dict[str, Any]:
    """Options for names at y = 0, −1 and so on. The chart grows with them, so that none collide."""
    texts = [plain(wrap(name, _NAME_WIDTH, 4)) for name in names]
    pitch = 7 + _LINE_PIXELS * max(text.count("\n") + 1 for text in texts)
    return {
        "yticks": [(-row, text) for row, text in enumerate(texts)],
        "ylim": (0.4 - len(names), 0.6),
        "frame_height": max(pitch * len(names), _LEAST_PIXELS),
    }


def _span(elements: Iterable[Element], axis: str, is_log: bool, room: float) -> Limits:
    """What the elements cover of the axis "x" or "y", with a share of `room` at each end."""
    columns = [
        element.dimension_values(number)
        for element in elements
        for number, each in enumerate(_AXES_OF_DIMENSIONS.get(type(element).__name__, "xy"))
        if each == axis
    ]
    return padded(np.concatenate([[], *columns]), is_log, room)


def _upright_labels(marked: Mapping[float, str], options: Mapping[str, Any]) -> Element:
    """Lines that are too near for a label each share one, which names them from left to right."""
    scale: Any = np.log if options.get("logx") else np.asarray
    near, groups = _NEAR * np.ptp(scale(options["xlim"])), dict[float, list[str]]()
    for x, text in sorted(marked.items()):
        last = next(reversed(groups), None)
        groups.setdefault(x if last is None or scale(x) - scale(last) > near else last, []).append(
            text
        )
    top = options["ylim"][1]
    rows = ((x, top, f"{'; '.join(dict.fromkeys(texts))} ") for x, texts in groups.items())
    return labels(rows, "right", "bottom", 90)
