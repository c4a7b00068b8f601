"""Priors on the coefficients of a Gaussian process.

A subclass with a `kind` registers itself, and thereby appears in the model file, the builder
and the sampler.
"""

from typing import Any, ClassVar, Literal

import numpy as np
from scipy.special import ive

from ..units import DAY, YEAR, Floats
from .bases import Frequencies, Lags
from .parameters import Quantity, quantity

PERIOD_UNIT = 3.16e7
"""Seconds in the unit of p, as in enterprise_extensions: 0.13% more than a year."""

SIGMA = quantity("log10_sigma", "log₁₀ σ/s", "Rms delay at 1400 MHz", (-10, -4), (-20, 0), -7)
ELL = quantity("log10_ell", "log₁₀ ℓ/d", "Correlation time", (1, 4), (-3, 10), 2)
GAMMA_P = quantity("log10_gam_p", "log₁₀ Γ", "Strength of the periodic part", (-3, 2), (-10, 6), -1)
PERIOD = quantity("log10_p", "log₁₀ p/yr", "Period", (-2, 1), (-4, 6), 0)
ELL_RADIO = quantity("log10_ell2", "log₁₀ ℓ₂/MHz", "Correlation bandwidth", (2, 7), (-2, 12), 3.5)
ALPHA = quantity("log10_alpha_wgt", "log₁₀ α", "Mix of bandwidths", (-4, 1), (-10, 6), -1)
AMPLITUDE = quantity("log10_A", "log₁₀ A", "Amplitude at 1/yr", (-20, -11), (-40, -5), -14)
SLOPE = quantity("gamma", "γ", "Power falls as f^−γ", (0, 7), (-15, 15), 3)
UPPER_SLOPE = quantity("delta", "δ", "Slope above the break", (0, 7), (-15, 15), 0)
BREAK = quantity("log10_fb", "log₁₀ f_b/Hz", "Break frequency", (-10, -6), (-13, -3), -7.5)
KAPPA = quantity("kappa", "κ", "Smoothness of the break", (0.01, 0.5), (1e-3, 10), 0.1)
RHO = quantity("log10_rho", "log₁₀ ρ/s", "Rms per frequency", (-10, -4), (-20, 0), -7)

KERNELS: dict[str, Kernel] = {}


class Kernel:
    """A family of priors. Parameters come in the order of `quantities`, the log amplitude first."""

    kind: ClassVar[str]
    title: ClassVar[str]
    basis: ClassVar[Literal["grid", "bands", "fourier"]]
    quantities: ClassVar[tuple[Quantity, ...]]
    diagonal: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KERNELS[cls.kind] = cls()

    def entries(self, basis: Any, values: Floats, regulariser: float) -> Floats:
        """Covariances in s²: one per column if `diagonal`, else one per entry of `basis.lags`."""
        raise NotImplementedError

    def psd(self, basis: Any, values: Floats, regulariser: float, frequencies: Floats) -> Floats:
        """The coefficients' one-sided spectrum in s²/Hz, at one radio frequency.

        That of nodes holds up to their Nyquist frequency, with any higher power folded in.
        """
        raise NotImplementedError


class Ridge(Kernel):
    """Independent nodes: σ² δ."""

    kind, title, basis, diagonal = "ridge", "Ridge", "grid", True
    quantities = (SIGMA,)

    def entries(self, basis: Any, values: Floats, regulariser: float) -> Floats:
        return np.full(basis.size, 100.0 ** values[0])

    def psd(self, basis: Any, values: Floats, regulariser: float, frequencies: Floats) -> Floats:
        return np.full(len(frequencies), 2 * basis.step * 100.0 ** values[0])


class TimeKernel(Kernel):
    """σ² × correlation + (σ / regulariser)² δ."""

    basis: ClassVar[Literal["grid", "bands"]] = "grid"

    def correlation(self, lags: Lags, values: Floats) -> Floats:
        """The correlation at each lag, given the parameters that follow σ."""
        raise NotImplementedError

    def entries(self, basis: Any, values: Floats, regulariser: float) -> Floats:
        correlation = self.correlation(basis.lags, values[1:])
        # Products of such small numbers would be subnormal, on which processors crawl.
        correlation[np.abs(correlation) < 1e-30] = 0
        correlation[0] += regulariser**-2
        return 100.0 ** values[0] * correlation

    def psd(self, basis: Any, values: Floats, regulariser: float, frequencies: Floats) -> Floats:
        folded = self.folded_spectrum(values[1:], frequencies, basis.step)
        return 100.0 ** values[0] * (folded + 2 * basis.step / regulariser**2)

    def folded_spectrum(self, values: Floats, frequencies: Floats, step: float) -> Floats:
        """Of the correlation on a grid. This numerical form serves kernels with no closed one."""
        time = np.linspace(0, 999 * step, 1000)
        taper = np.cos(np.pi / 2 * time / time[-1]) ** 2
        terms = self.correlation(Lags(time, 0 * time, np.zeros(0, np.intp)), values) * taper
        waves = np.cos(2 * np.pi * np.outer(frequencies, time))
        return np.maximum(2 * step * (2 * waves @ terms - terms[0]), 0)


def qp_spectrum(
    frequencies: Floats, ell: float, gamma: float, period: float, step: float | None = None
) -> Floats:
    """One-sided, for unit variance, with times in seconds. With `step`, as a grid samples it.

    S(f) = 2 √(2π) ℓ Σₙ exp(−Γ/2) I_|n|(Γ/2) exp(−2π² ℓ² (f − n/p)²), over all integers n.
    """
    reach = int(14 + 6 * np.sqrt(gamma)) if gamma else 0
    harmonics = np.arange(-reach, reach + 1)
    offsets = frequencies[:, None] - harmonics / period
    images = np.zeros(1)
    if step is not None:
        offsets -= np.round(offsets * step) / step
        count = min(int(1.3 * step / ell + 0.5), 200)
        images = np.arange(-count, count + 1) / step
    peaks = sum(np.exp(-2 * (np.pi * ell * (offsets + image)) ** 2) for image in images)
    return 2 * np.sqrt(2 * np.pi) * ell * (peaks @ ive(np.abs(harmonics), gamma / 2))


class SquaredExponential(TimeKernel):
    """exp(−τ² / 2ℓ²)"""

    kind, title = "se", "SE"
    quantities: ClassVar[tuple[Quantity, ...]] = (SIGMA, ELL)

    def correlation(self, lags: Lags, values: Floats) -> Floats:
        return np.exp(-0.5 * (lags.time / (10 ** values[0] * DAY)) ** 2)

    def folded_spectrum(self, values: Floats, frequencies: Floats, step: float) -> Floats:
        return qp_spectrum(frequencies, 10 ** values[0] * DAY, 0, 1, step)


class QuasiPeriodic(SquaredExponential):
    """exp(−τ² / 2ℓ² − Γ sin²(πτ / p))"""

    kind, title = "qp", "QP"
    quantities: ClassVar[tuple[Quantity, ...]] = (SIGMA, ELL, GAMMA_P, PERIOD)

    def correlation(self, lags: Lags, values: Floats) -> Floats:
        phase = lags.time * (np.pi / (10 ** values[2] * PERIOD_UNIT))
        return super().correlation(lags, values) * np.exp(-(10 ** values[1]) * np.sin(phase) ** 2)

    def folded_spectrum(self, values: Floats, frequencies: Floats, step: float) -> Floats:
        ell, gamma, period = 10 ** values[:3]
        return qp_spectrum(frequencies, ell * DAY, gamma, period * PERIOD_UNIT, step)


def rational_quadratic(lags: Lags, log10_ell2: float, log10_alpha: float) -> Floats:
    """(1 + Δν² / 2αℓ₂²)^−α"""
    alpha = 10**log10_alpha
    return np.exp(-alpha * np.log1p(lags.radio**2 / (2 * alpha * 100**log10_ell2)))


class SquaredExponentialRF(SquaredExponential):
    """SE in time × rational quadratic in radio frequency."""

    kind, title, basis = "se_rf", "SE_RF", "bands"
    quantities = (*SquaredExponential.quantities, ELL_RADIO, ALPHA)

    def correlation(self, lags: Lags, values: Floats) -> Floats:
        return super().correlation(lags, values) * rational_quadratic(lags, *values[-2:])


class QuasiPeriodicRF(QuasiPeriodic):
    """QP in time × rational quadratic in radio frequency."""

    kind, title, basis = "qp_rf", "QP_RF", "bands"
    quantities = (*QuasiPeriodic.quantities, ELL_RADIO, ALPHA)

    def correlation(self, lags: Lags, values: Floats) -> Floats:
        return super().correlation(lags, values) * rational_quadratic(lags, *values[-2:])


class Spectrum(Kernel):
    """Independent Fourier coefficients."""

    basis, diagonal = "fourier", True

    def variances(self, basis: Frequencies, values: Floats) -> Floats:
        """The variance in s² of the sine, and of the cosine, at each frequency."""
        raise NotImplementedError

    def entries(self, basis: Any, values: Floats, regulariser: float) -> Floats:
        return self.variances(basis, values).repeat(2)

    def psd(self, basis: Any, values: Floats, regulariser: float, frequencies: Floats) -> Floats:
        """At the basis's own frequencies, which are the only ones that it has."""
        return self.variances(basis, values) * basis.span


class PowerLaw(Spectrum):
    """A² / (12π²) yr³ (f yr)^−γ / T"""

    kind, title = "powerlaw", "Power law"
    quantities: ClassVar[tuple[Quantity, ...]] = (AMPLITUDE, SLOPE)

    def variances(self, basis: Frequencies, values: Floats) -> Floats:
        scale = 100.0 ** values[0] * YEAR**3 / (12 * np.pi**2 * basis.span)
        return scale * (basis.frequencies * YEAR) ** -values[1]


class BrokenPowerLaw(PowerLaw):
    """The power law × (1 + (f / f_b)^(1/κ))^(κ (γ − δ))"""

    kind, title = "broken_powerlaw", "Broken power law"
    quantities = (AMPLITUDE, SLOPE, UPPER_SLOPE, BREAK, KAPPA)

    def variances(self, basis: Frequencies, values: Floats) -> Floats:
        _, gamma, delta, log10_fb, kappa = values
        bend = np.logaddexp(0, np.log(basis.frequencies / 10**log10_fb) / kappa)
        return super().variances(basis, values) * np.exp(kappa * (gamma - delta) * bend)


class FreeSpectrum(Spectrum):
    """ρ² with one ρ for each frequency."""

    kind, title = "free_spectrum", "Free spectrum"
    quantities = (RHO,)

    def variances(self, basis: Frequencies, values: Floats) -> Floats:
        return 100.0**values
