"""Shapes of deterministic events."""

from typing import ClassVar

import numpy as np

from ..units import DAY, YEAR, Floats
from .parameters import Quantity, quantity
from .parts import Kind
from .priors import Uniform


class EventTime(Quantity):
    """The MJD of an event. Its default prior is the span of the event's TOAs."""


_ANY_MJD = Uniform(3e4, 1e5)
ONSET = EventTime("t0", "t₀/MJD", "Time of the peak", _ANY_MJD, _ANY_MJD, 0)
EPOCH = EventTime("epoch", "t₀/MJD", "Time of the peak", _ANY_MJD, _ANY_MJD, 0)
WIDTH = quantity("log10_sigma", "log₁₀ σ/d", "Standard deviation in time", (0, 3), (-4, 6), 1.5)
DECAY = quantity("log10_tau", "log₁₀ τ/d", "Recovery time", (0, 2.5), (-4, 6), 1.5)
RISE = quantity("log10_tau_pre", "log₁₀ τ_pre/d", "Time scale before t₀", (0, 2.5), (-4, 6), 1.3)
FALL = quantity("log10_tau_post", "log₁₀ τ_post/d", "Time scale after t₀", (0, 2.5), (-4, 6), 1.3)
PHASE = quantity("phase", "φ/rad", "Phase at MJD 0", (0, 2 * np.pi), (-13, 13), 3, is_cyclic=True)


class Waveform(Kind):
    """A function of time with unit peak.

    Attributes:
        default_name: of an event whose table gives none; by default its kind.
        is_signed: its events take the key `sign`.
        is_causal: it is zero before its onset.
        onset: the EventTime among its quantities, if it has one.
    """

    default_name: ClassVar[str] = ""
    is_signed: ClassVar[bool] = True
    is_causal: ClassVar[bool] = False
    onset: ClassVar[EventTime | None] = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.default_name = vars(cls).get("default_name", getattr(cls, "kind", ""))
        quantities = getattr(cls, "quantities", ())
        cls.onset = next((each for each in quantities if isinstance(each, EventTime)), None)

    @classmethod
    def time_key(cls) -> str:
        """The key that gives its window of MJDs."""
        return (cls.onset or ONSET).key

    def shape(self, times: Floats, values: Floats) -> Floats:
        """At barycentric `times` in seconds since MJD 0."""
        raise NotImplementedError


def _falling(exponent: Floats) -> Floats:
    # The floor keeps far tails clear of slow subnormal numbers.
    return np.exp(-np.minimum(exponent, 80))


def _decay(elapsed: Floats, log10_days: float) -> Floats:
    return _falling(np.abs(elapsed) / (10**log10_days * DAY))


class Dip(Waveform):
    """exp(−(t − t₀) / τ) from t₀ on, and zero before (EPTA paper, eq. 17)."""

    kind, title, enterprise_name = "dip", "Dip", "chrom_exp_decay"
    default_name, quantities, is_causal = "dmexp", (ONSET, DECAY), True

    def shape(self, times: Floats, values: Floats) -> Floats:
        elapsed = times - values[0] * DAY
        return _decay(elapsed, values[1]) * (elapsed >= 0)


class Cusp(Waveform):
    """exp(−|t − t₀| / τ), with one τ before t₀ and another after (NANOGrav paper, eq. 14)."""

    kind, title, enterprise_name = "cusp", "Cusp", "chrom_exp_cusp"
    default_name, quantities = "dm_cusp", (ONSET, RISE, FALL)

    def shape(self, times: Floats, values: Floats) -> Floats:
        elapsed = times - values[0] * DAY
        return np.where(elapsed < 0, _decay(elapsed, values[1]), _decay(elapsed, values[2]))


class Gaussian(Waveform):
    """exp(−(t − t₀)² / 2σ²), with the names of PPTA's third data release."""

    kind, title, enterprise_name = "gaussian", "Gaussian", "chrom_gaussian"
    default_name, quantities = "dmgauss", (EPOCH, WIDTH)

    def shape(self, times: Floats, values: Floats) -> Floats:
        return _falling(((times / DAY - values[0]) / 10 ** values[1]) ** 2 / 2)


class Step(Waveform):
    """One from t₀ on, and zero before."""

    kind, title, enterprise_name = "step", "Step", "chrom_step"
    quantities, is_causal = (ONSET,), True

    def shape(self, times: Floats, values: Floats) -> Floats:
        return (times >= values[0] * DAY).astype(float)


class Annual(Waveform):
    """sin(2π t / yr + φ) (EPTA paper, eq. 18)."""

    kind, title, enterprise_name = "annual", "Annual", "chrom_yearly_sinusoid"
    default_name, quantities, is_signed = "dm_s1yr", (PHASE,), False

    def shape(self, times: Floats, values: Floats) -> Floats:
        return np.sin(2 * np.pi / YEAR * times + values[0])
