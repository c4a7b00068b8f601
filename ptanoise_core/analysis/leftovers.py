"""Does what a model leaves to its white noise depend on radio frequency, or on the Sun?

Each probe adds noise that is independent from one observation to the next, as ECORR is, but has a
chromatic profile. The two then compete for the same residuals.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import scipy

from ..data.solar import missing_geometry
from ..errors import InputError
from ..likelihood.pulsar import Likelihood, PulsarState
from ..model.bases import GridBasis
from ..model.bound import BoundModel
from ..model.kernels import Ridge
from ..model.processes import GP
from ..model.profiles import DISPERSIVE, SCATTERING, SOLAR, Profile
from ..model.variants import unused_name
from ..units import Floats, Ints

SIGNIFICANT_GAIN = 5.0
"""Noise alone gives a probe this gain in ln L less than once in a thousand times."""
_PROBE_DAYS = 3.0

Dependence = Literal["dm", "scattering", "sun"]
PROFILES: dict[Dependence, Profile] = {"dm": DISPERSIVE, "scattering": SCATTERING, "sun": SOLAR}


@dataclass(frozen=True)
class Leftover:
    """`gain` is the rise of the highest ln L. `ecorr_left` is the share of ECORR² that remains."""

    profile: Dependence
    gain: float
    ecorr_left: float | None


def leftovers(bound: BoundModel, values: Floats) -> list[Leftover]:
    """The best probe comes first. The processes' parameters stay at `values`."""
    ecorrs = bound.free_among(bound.white.ecorr_slots)
    null = _maximised(Likelihood(bound).at(values), ecorrs)
    found = []
    for dependence, profile in PROFILES.items():
        if profile == SOLAR and missing_geometry(bound.pulsar):
            continue
        probe = GP(
            unused_name("probe", bound.model.names), GridBasis(_PROBE_DAYS), Ridge(), profile
        )
        try:
            probed = BoundModel(bound.pulsar, replace(bound.model, gps=(*bound.model.gps, probe)))
        except InputError:  # The basis is already at its limit.
            continue
        best = _best_with_probe(probed, null, ecorrs)
        before, after = null.ecorr_variances.sum(), best.ecorr_variances.sum()
        share = float(after / before) if len(ecorrs) else None
        found.append(Leftover(dependence, max(best.ln_l - null.ln_l, 0.0), share))
    return sorted(found, key=lambda each: -each.gain)


def _best_with_probe(probed: BoundModel, null: PulsarState, ecorrs: Ints) -> PulsarState:
    """White-noise slots come first, so they are the same in both models."""
    start = Likelihood(probed).at(probed.starting_values(null.bound.by_name(null.values)))
    amplitude = probed.processes[-1].slots
    levels = np.linspace(probed.low[amplitude], probed.high[amplitude], 16)
    # The probe may only pay off once ECORR has made room for it.
    lowered = start.moved(ecorrs, np.maximum(null.values[ecorrs] - 0.4, probed.low[ecorrs]))
    found = []
    for base in (start, lowered) if len(ecorrs) else (start,):
        _ = base.ln_l
        found.append(max((base.moved(amplitude, x) for x in levels), key=lambda state: state.ln_l))
    climbed = (_maximised(each, np.append(ecorrs, amplitude)) for each in found)
    return max(climbed, key=lambda state: state.ln_l)


def _maximised(start: PulsarState, slots: Ints) -> PulsarState:
    if not len(slots):
        return start
    level, limits = start.ln_l, np.column_stack([start.bound.low[slots], start.bound.high[slots]])
    fit = scipy.optimize.minimize(
        lambda levels: min(level - start.moved(slots, levels).ln_l, 1e9),
        start.values[slots],
        method="L-BFGS-B",
        bounds=limits,
        options={"eps": 1e-4, "ftol": 1e-3, "maxfun": 150},
    )
    return start.moved(slots, fit.x) if fit.fun < 0 else start
