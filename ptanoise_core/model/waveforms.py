"""Shapes of deterministic events. A subclass registers itself under its `kind`."""

from typing import ClassVar

import numpy as np

from ..units import DAY, YEAR, Floats
from .parameters import Quantity, quantity

HEIGHT = quantity("log10_Amp", "log₁₀ A/s", "Peak delay at 1400 MHz", (-10, -2), (-20, 1), -6.5)
SIGN = quantity("sign_param", "sign", "The delay takes this number's sign", (-1, 1), (-1, 1), -0.5)
# Unless the model gives one, the prior of t0 is the pulsar's span.
ONSET = quantity("t0", "t₀/MJD", "Time of the peak", (3e4, 1e5), (3e4, 1e5), 0)
DECAY = quantity("log10_tau", "log₁₀ τ/d", "Recovery time", (0, 2.5), (-4, 6), 1.5)
RISE = quantity("log10_tau_pre", "log₁₀ τ_pre/d", "Time scale before t₀", (0, 2.5), (-4, 6), 1.3)
FALL = quantity("log10_tau_post", "log₁₀ τ_post/d", "Time scale after t₀", (0, 2.5), (-4, 6), 1.3)
PHASE = quantity("phase", "φ/rad", "Phase at MJD 0", (0, 2 * np.pi), (-13, 13), 3)

WAVEFORMS: dict[str, Waveform] = {}


class Waveform:
    """A function of time with unit peak. Parameters are passed in the order of `quantities`."""

    kind: ClassVar[str]
    title: ClassVar[str]
    default_name: ClassVar[str]
    quantities: ClassVar[tuple[Quantity, ...]]
    signed: ClassVar[bool] = True

    def __init_subclass__(cls) -> None:
        WAVEFORMS[cls.kind] = cls()

    def shape(self, times: Floats, values: Floats) -> Floats:
        raise NotImplementedError


def _decay(elapsed: Floats, log10_days: float) -> Floats:
    # The floor keeps far tails clear of slow subnormal numbers.
    return np.exp(np.maximum(-np.abs(elapsed) / (10**log10_days * DAY), -80))


class Dip(Waveform):
    """exp(−(t − t₀) / τ) from t₀ on, and zero before."""

    kind, title, default_name = "dip", "Dip", "dmexp"
    quantities = (ONSET, DECAY)

    def shape(self, times: Floats, values: Floats) -> Floats:
        elapsed = times - values[0] * DAY
        return _decay(elapsed, values[1]) * (elapsed >= 0)


class Cusp(Waveform):
    """exp(−|t − t₀| / τ), with one τ before t₀ and another after."""

    kind, title, default_name = "cusp", "Cusp", "dm_cusp"
    quantities = (ONSET, RISE, FALL)

    def shape(self, times: Floats, values: Floats) -> Floats:
        elapsed = times - values[0] * DAY
        return np.where(elapsed < 0, _decay(elapsed, values[1]), _decay(elapsed, values[2]))


class Annual(Waveform):
    """sin(2π t / yr + φ)"""

    kind, title, default_name, signed = "annual", "Annual", "dm_s1yr", False
    quantities = (PHASE,)

    def shape(self, times: Floats, values: Floats) -> Floats:
        return np.sin(2 * np.pi / YEAR * times + values[0])
