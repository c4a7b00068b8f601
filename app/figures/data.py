"""What a pulsar's TOAs cover, and which of them a cut would drop."""

from collections.abc import Sequence

import numpy as np

from ptanoise_core.analysis.residuals import Points
from ptanoise_core.data.epochs import Epochs
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.units import DAY, Ints, Mask

from . import Figure
from .elements import ARRAYS, line
from .library import hv, styled
from .overlays import chart
from .palette import FAINT, nth_colour
from .reconstruction import point_elements, time_limits

type Box = tuple[float, float, float, float]
"""The lowest and highest MJD, and the lowest and highest residual in µs."""

MAX_DRAWN_TOAS = 5000
_DROPPED = "#b4bac1"


def drawn_rows(points: Points) -> Ints:
    """The worst outliers and a sample of the rest. More would slow every redraw of the page."""
    size, third = np.abs(points.value), MAX_DRAWN_TOAS // 3
    if len(size) <= MAX_DRAWN_TOAS:
        return np.arange(len(size))
    worst = [np.argsort(measure)[-third:] for measure in (size, size / points.error)]
    return np.unique([*worst, np.linspace(0, len(size) - 1, third).astype(int)])


def cut_chart(points: Points, is_thinned: bool, boxes: Sequence[Box], dropped: Mask) -> Figure:
    left, right, bottom, top = np.reshape(boxes, (-1, 4)).T
    grey = hv.Scatter((points.mjd[dropped], points.value[dropped]), **ARRAYS)
    parts = [
        *point_elements(points, True),
        styled(grey, color=_DROPPED, size=6 if len(dropped) < 2500 else 3.5, line_width=0),
        styled(hv.Rectangles((left, bottom, right, top), **ARRAYS), color=FAINT, alpha=0.2),
    ]
    which = "the worst outliers and a sample of the rest" if is_thinned else "all TOAs"
    extent = max(1.05 * float(np.abs(points.value).max()), points.extent)
    options = {"xlim": time_limits(points), "ylim": (-extent, extent), "frame_height": 190}
    return chart(f"Post-fit residuals ({which})", ("MJD", "Residual (µs)"), parts, **options)


def coverage_chart(pulsar: Pulsar) -> Figure:
    """The radio frequencies that each observation covers, with one colour to a backend."""
    epochs = Epochs.of(pulsar)
    low, high = (f.reduceat(pulsar.radio_mhz, epochs.bounds[:-1]) for f in (np.minimum, np.maximum))
    names = np.array(pulsar.backend_names, object)
    colours = np.array([nth_colour(number) for number in range(len(names))], object)
    # An observation in a single channel must still be seen.
    mjd, half = epochs.times / DAY, np.maximum(high - low, 0.02 * np.ptp(pulsar.radio_mhz) + 1) / 2
    ends = (mjd, (low + high) / 2 - half, mjd, (low + high) / 2 + half)
    values = (low, high, names[epochs.backend], colours[epochs.backend])
    spans = hv.Segments((*ends, *values), vdims=["low", "high", "backend", "colour"], **ARRAYS)
    tips = [("Backend", "@backend"), ("MJD", "@x0{0.0}"), ("MHz", "@low{0} to @high{0}")]
    parts = [styled(spans, color="colour", line_width=2.5, alpha=0.8, hover_tooltips=tips)]
    parts += [(name, line([], [], colour)) for name, colour in zip(names, colours, strict=True)]
    return chart(
        "Frequency coverage, in the legend's colours", ("MJD", "MHz"), parts, frame_height=130
    )
