"""Priors on the coefficients of a Gaussian process; those of Fourier bases are in `spectra`.

τ is a time lag and Δν a lag in radio frequency. Equations are those of the NANOGrav paper, as
enterprise_extensions 3.0.3 computes them.
"""

from typing import Any, ClassVar

import numpy as np
from scipy.special import ive

from ..units import DAY, Floats
from .bases import BandBasis, Basis, ConjunctionBasis, GridBasis
from .columns import Lags
from .parameters import LOG_AMPLITUDE, Quantity, quantity
from .parts import Kind, choice, number
from .profiles import SOLAR, Profile

PERIOD_UNIT = 3.16e7
"""Seconds in the unit of p, as in enterprise_extensions: 0.13% more than a year."""

SIGMA = quantity(
    "log10_sigma", "log₁₀ σ/s", "Rms delay at 1400 MHz", (-10, -4), (-20, 0), -7, **LOG_AMPLITUDE
)
ELL = quantity("log10_ell", "log₁₀ ℓ/d", "Correlation time", (1, 4), (-3, 10), 2)
GAMMA_P = quantity(
    "log10_gam_p", "log₁₀ Γ", "Strength of the periodic part", (-3, 2), (-10, 6), -1, is_switch=True
)
PERIOD = quantity(
    "log10_p", "log₁₀ p/yr", "Period", (-2, 1), (-4, 6), 0, is_period=True, is_from_theory=True
)
ELL_RADIO = quantity("log10_ell2", "log₁₀ ℓ₂/MHz", "Correlation bandwidth", (2, 7), (-2, 12), 3.5)
ALPHA = quantity("log10_alpha_wgt", "log₁₀ α", "Mix of bandwidths", (-4, 1), (-10, 6), -1)
SIGMA_NE = quantity(
    "log10_sigma_ne", "log₁₀ σ/cm⁻³", "Rms density at 1 AU", (-4, 2), (-13, 7), 0, **LOG_AMPLITUDE
)


class Kernel(Kind):
    """A family of priors. The first of its quantities is the log amplitude.

    Attributes:
        basis: the kind of basis whose coefficients it describes.
        is_diagonal: the coefficients are independent.
        has_aliases: PERIOD enters only as sin²(πτ/p), so a grid cannot tell some periods apart.
        profile: the only one that it works with, in whose unit its amplitude then is.
        default_name: of a process whose table gives none; by default that follows its profile.
    """

    basis: ClassVar[type[Basis]]
    is_diagonal: ClassVar[bool] = False
    has_aliases: ClassVar[bool] = False
    profile: ClassVar[Profile | None] = None
    default_name: ClassVar[str] = ""

    @property
    def is_power_law(self) -> bool:
        return False

    @property
    def is_free_spectrum(self) -> bool:
        return False

    def entries(self, columns: Any, values: Floats) -> Floats:
        """Covariances in s²: one per column if diagonal, else one per entry of `columns.lags`."""
        raise NotImplementedError

    def psd(self, columns: Any, values: Floats, frequencies: Floats) -> Floats:
        """The coefficients' one-sided spectrum in s²/Hz, at `frequencies` in Hz.

        That of nodes holds up to their Nyquist frequency, with any higher power folded in.
        """
        raise NotImplementedError


class NodeKernel(Kernel):
    basis: ClassVar[type[Basis]] = GridBasis
    regulariser: float = number(
        500.0, "Regulariser", "Adds (σ / regulariser)² to each node's variance.", 1, 1e5
    )


class IndependentNodes(Kernel):
    """σ² δ"""

    is_diagonal = True

    def entries(self, columns: Any, values: Floats) -> Floats:
        return np.full(columns.size, 100.0 ** values[0])

    def psd(self, columns: Any, values: Floats, frequencies: Floats) -> Floats:
        return np.full(len(frequencies), 2 * columns.step * 100.0 ** values[0])


class Ridge(IndependentNodes, NodeKernel):
    """Independent nodes, which need no regulariser (NANOGrav paper, eq. 5)."""

    kind, title, enterprise_name = "ridge", "Ridge", "dmx_ridge_prior"
    quantities = (SIGMA,)


class TimeKernel(NodeKernel):
    """σ² × correlation + (σ / regulariser)² δ."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # What followed from a parent's correlation need not hold for a new one.
        for name in ("folded_spectrum", "has_aliases") if "correlation" in vars(cls) else ():
            setattr(cls, name, vars(cls).get(name, getattr(TimeKernel, name)))

    def correlation(self, lags: Lags, values: Floats) -> Floats:
        """The correlation at each lag, given the parameters that follow σ."""
        raise NotImplementedError

    def entries(self, columns: Any, values: Floats) -> Floats:
        correlation = self.correlation(columns.lags, values[1:])
        # Products of such small numbers would be subnormal, on which processors crawl.
        correlation = np.where(np.abs(correlation) < 1e-30, 0.0, correlation)
        correlation[0] += self.regulariser**-2
        return 100.0 ** values[0] * correlation

    def psd(self, columns: Any, values: Floats, frequencies: Floats) -> Floats:
        folded = self.folded_spectrum(values[1:], frequencies, columns.step)
        return 100.0 ** values[0] * (folded + 2 * columns.step / self.regulariser**2)

    def folded_spectrum(self, values: Floats, frequencies: Floats, step: float) -> Floats:
        """Of the correlation on a grid. This numerical form serves kernels with no closed one."""
        time = np.linspace(0, 999 * step, 1000)
        taper = np.cos(np.pi / 2 * time / time[-1]) ** 2
        terms = self.correlation(Lags.in_time(time), values) * taper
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
    """exp(−τ² / 2ℓ²), with ℓ in days (NANOGrav paper, eq. 6)."""

    kind, title, enterprise_name = "se", "SE", "se_dm_kernel"
    quantities: ClassVar[tuple[Quantity, ...]] = (SIGMA, ELL)

    def correlation(self, lags: Lags, values: Floats) -> Floats:
        return np.exp(-0.5 * (lags.time / (10 ** values[0] * DAY)) ** 2)

    def folded_spectrum(self, values: Floats, frequencies: Floats, step: float) -> Floats:
        return qp_spectrum(frequencies, 10 ** values[0] * DAY, 0, 1, step)


class QuasiPeriodic(SquaredExponential):
    """exp(−τ² / 2ℓ² − Γ sin²(πτ / p)), with p in PERIOD_UNIT (NANOGrav paper, eq. 8)."""

    kind, title, enterprise_name = "qp", "QP", "periodic_kernel"
    quantities: ClassVar[tuple[Quantity, ...]] = (SIGMA, ELL, GAMMA_P, PERIOD)
    has_aliases = True

    def correlation(self, lags: Lags, values: Floats) -> Floats:
        phase = lags.time * (np.pi / (10 ** values[2] * PERIOD_UNIT))
        return super().correlation(lags, values) * np.exp(-(10 ** values[1]) * np.sin(phase) ** 2)

    def folded_spectrum(self, values: Floats, frequencies: Floats, step: float) -> Floats:
        ell, gamma, period = 10 ** values[:3]
        return qp_spectrum(frequencies, ell * DAY, gamma, period * PERIOD_UNIT, step)


class Matern(TimeKernel):
    """exp(−x) times 1, 1 + x or 1 + x + x²/3 for ν = 1/2, 3/2 or 5/2, with x = √(2ν) τ / ℓ."""

    kind, title, enterprise_name = "matern", "Matérn", "matern_kernel"
    quantities = (SIGMA, ELL)
    nu: float = choice((1.5, 0.5, 2.5), "Smoothness ν", "0.5 is rough, 1.5 and 2.5 are smoother.")

    def _terms(self, time: Any, log10_ell: float) -> tuple[Any, Any, Any]:
        """x, and the polynomial's linear and quadratic terms."""
        x = np.sqrt(2 * self.nu) * time / (10**log10_ell * DAY)
        return x, x * (self.nu > 1), x**2 / 3 * (self.nu > 2)

    def correlation(self, lags: Lags, values: Floats) -> Floats:
        x, linear, quadratic = self._terms(lags.time, values[0])
        return (1 + linear + quadratic) * np.exp(-x)

    def folded_spectrum(self, values: Floats, frequencies: Floats, step: float) -> Floats:
        # Σ zⁿ, Σ n zⁿ and Σ n² zⁿ over the lags n ≥ 0 have closed forms.
        x, linear, quadratic = self._terms(step, values[0])
        gap = -np.expm1(-x - 2j * np.pi * frequencies * step)
        z = 1 - gap
        total = 1 / gap + linear * z / gap**2 + quadratic * z * (1 + z) / gap**3
        return np.maximum(2 * step * (2 * total.real - 1), 0)


def rational_quadratic(lags: Lags, log10_ell2: float, log10_alpha: float) -> Floats:
    """(1 + Δν² / 2αℓ₂²)^−α, with ℓ₂ in MHz (NANOGrav paper, eq. 7)."""
    alpha = 10**log10_alpha
    return np.exp(-alpha * np.log1p(lags.radio**2 / (2 * alpha * 100**log10_ell2)))


class SquaredExponentialRF(SquaredExponential):
    """exp(−τ² / 2ℓ²) (1 + Δν² / 2αℓ₂²)^−α (NANOGrav paper, eqs. 9 and 10)."""

    kind, title, enterprise_name = "se_rf", "SE_RF", "sf_kernel"
    quantities, basis = (*SquaredExponential.quantities, ELL_RADIO, ALPHA), BandBasis
    folded_spectrum = SquaredExponential.folded_spectrum

    def correlation(self, lags: Lags, values: Floats) -> Floats:
        return super().correlation(lags, values) * rational_quadratic(lags, *values[-2:])


class QuasiPeriodicRF(QuasiPeriodic):
    """exp(−τ² / 2ℓ² − Γ sin²(πτ / p)) (1 + Δν² / 2αℓ₂²)^−α (NANOGrav paper, eqs. 9 and 10)."""

    kind, title, enterprise_name = "qp_rf", "QP_RF", "tf_kernel"
    quantities, basis = (*QuasiPeriodic.quantities, ELL_RADIO, ALPHA), BandBasis
    folded_spectrum = QuasiPeriodic.folded_spectrum

    def correlation(self, lags: Lags, values: Floats) -> Floats:
        return super().correlation(lags, values) * rational_quadratic(lags, *values[-2:])


class Conjunctions(IndependentNodes):
    """The wind's density at each solar conjunction, independent from year to year."""

    kind, title, enterprise_name = "conjunction", "Conjunctions", "sw_dm_wn_prior"
    quantities, basis, profile = (SIGMA_NE,), ConjunctionBasis, SOLAR
