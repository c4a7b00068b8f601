"""Array types, physical constants and size limits."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]

DAY = 86400.0
YEAR = 365.25 * DAY
MICROSECOND = 1e-6

DISPERSION = 1 / 2.41e-4
"""Delay of unit DM in s MHz² per pc cm⁻³, as timing packages define it."""

REFERENCE_MHZ = 1400.0
"""Radio frequency at which chromatic amplitudes are quoted."""

MAX_TOAS = 500_000
MAX_COLUMNS = 6_000
MAX_UPLOAD_BYTES = 500_000_000
