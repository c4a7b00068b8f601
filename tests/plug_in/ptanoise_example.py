"""A kernel and a waveform from outside ptanoise."""

import numpy as np

from ptanoise_core.model.kernels import ELL, SIGMA, TimeKernel
from ptanoise_core.model.parameters import quantity
from ptanoise_core.model.parts import number
from ptanoise_core.model.waveforms import ONSET, Waveform
from ptanoise_core.units import DAY

WIDTH = quantity("log10_width", "log₁₀ w/d", "Half width", (1, 2.5), limits=(-2, 5), start=1.7)


class Exponential(TimeKernel):
    """exp(−(τ / ℓ)^power)"""

    kind, title = "exp", "Exponential"
    quantities = (SIGMA, ELL)
    power: float = number(1.0, "Stretch", "The power of the lag; 2 would be smooth.", 0.1, 2)

    def correlation(self, lags, values):
        return np.exp(-((lags.time / (10 ** values[0] * DAY)) ** self.power))


class Bump(Waveform):
    """1 / (1 + (t − t₀)² / w²)"""

    kind, title = "bump", "Bump"
    quantities = (ONSET, WIDTH)

    def shape(self, times, values):
        return 1 / (1 + ((times / DAY - values[0]) / 10 ** values[1]) ** 2)
