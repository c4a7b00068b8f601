"""Priors on Fourier coefficients. f is a frequency, and Δf its width: 1 / T where f = k / T."""

from typing import Any, ClassVar

import numpy as np

from ..units import YEAR, Floats
from .bases import AnnualBasis, Basis, FourierBasis
from .columns import FrequencySet
from .kernels import Kernel
from .parameters import LOG_AMPLITUDE, Quantity, quantity

_THEORY = {"is_from_theory": True}
AMPLITUDE = quantity(
    "log10_A", "log₁₀ A", "Amplitude at 1/yr", (-20, -11), (-40, -5), -14, **LOG_AMPLITUDE
)
SLOPE = quantity("gamma", "γ", "Power falls as f^−γ", (0, 7), (-15, 15), 3, **_THEORY)
UPPER_SLOPE = quantity("delta", "δ", "Slope above the break", (0, 7), (-15, 15), 0, **_THEORY)
BREAK = quantity("log10_fb", "log₁₀ f_b/Hz", "Break frequency", (-10, -6), (-13, -3), -7.5)
KAPPA = quantity("kappa", "κ", "Smoothness of the break", (0.01, 0.5), (1e-3, 10), 0.1, **_THEORY)
_EACH = {"is_amplitude": True, "per_frequency": True}
RHO = quantity("log10_rho", "log₁₀ ρ/s", "Rms per frequency", (-10, -4), (-20, 0), -7, **_EACH)
ANNUAL_RHO = quantity(
    "log10_rho", "log₁₀ ρ/s", "Rms of the annual term", (-10, -2), (-20, 0), -7, **LOG_AMPLITUDE
)


class Spectrum(Kernel):
    """Independent Fourier coefficients."""

    basis: ClassVar[type[Basis]] = FourierBasis
    is_diagonal = True

    # Not by isinstance: a subclass has another formula.
    @property
    def is_power_law(self) -> bool:
        return type(self) is PowerLaw

    @property
    def is_free_spectrum(self) -> bool:
        return type(self) is FreeSpectrum

    def variances(self, basis: FrequencySet, values: Floats) -> Floats:
        """The variance in s² of the sine, and of the cosine, at each frequency."""
        raise NotImplementedError

    def entries(self, columns: Any, values: Floats) -> Floats:
        return self.variances(columns, values).repeat(2)

    def psd(self, columns: Any, values: Floats, frequencies: Floats) -> Floats:
        """At the basis's own frequencies, which are the only ones that it has."""
        return self.variances(columns, values) / columns.widths


class PowerLaw(Spectrum):
    """A² / (12π²) yr³ (f yr)^−γ Δf (EPTA paper, eq. 8)."""

    kind, title, enterprise_name = "powerlaw", "Power law", "powerlaw"
    quantities: ClassVar[tuple[Quantity, ...]] = (AMPLITUDE, SLOPE)

    def variances(self, basis: FrequencySet, values: Floats) -> Floats:
        scale = 100.0 ** values[0] * YEAR**3 / (12 * np.pi**2)
        return scale * basis.widths * (basis.frequencies * YEAR) ** -values[1]


class BrokenPowerLaw(PowerLaw):
    """The power law × (1 + (f / f_b)^(1/κ))^(κ (γ − δ)), with f_b in Hz (EPTA paper, eq. 10)."""

    kind, title, enterprise_name = "broken_powerlaw", "Broken power law", "broken_powerlaw"
    quantities = (AMPLITUDE, SLOPE, UPPER_SLOPE, BREAK, KAPPA)

    def variances(self, basis: FrequencySet, values: Floats) -> Floats:
        _, gamma, delta, log10_fb, kappa = values
        bend = np.logaddexp(0, np.log(basis.frequencies / 10**log10_fb) / kappa)
        return super().variances(basis, values) * np.exp(kappa * (gamma - delta) * bend)


class FreeSpectrum(Spectrum):
    """ρ², with one ρ in seconds for each frequency (EPTA paper, eq. 11)."""

    kind, title, enterprise_name = "free_spectrum", "Free spectrum", "free_spectrum"
    quantities = (RHO,)

    def variances(self, basis: FrequencySet, values: Floats) -> Floats:
        return 100.0**values


class AnnualLine(Spectrum):
    """ρ² at the one frequency 1/yr: an annual term whose amplitude and phase are marginalised."""

    kind, title, enterprise_name = "annual", "Annual", "free_spectrum"
    quantities, basis, default_name = (ANNUAL_RHO,), AnnualBasis, "annual_gp"

    def variances(self, basis: FrequencySet, values: Floats) -> Floats:
        return 100.0**values
