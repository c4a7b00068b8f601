"""Power spectra of the processes, the DM structure function, and what a basis costs."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ..data.epochs import Epochs, group_times
from ..data.pulsar import Pulsar
from ..model.bases import ALL_BANDS_MHZ
from ..model.bound import BoundModel
from ..model.columns import FrequencySet, Lags
from ..model.kernels import PERIOD, PERIOD_UNIT, QuasiPeriodic, qp_spectrum
from ..model.processes import GP, PulsarProcess
from ..model.profiles import SOLAR
from ..units import DAY, MICROSECOND, REFERENCE_MHZ, Floats
from .draws import JointDraws
from .reconstruction import LEVELS, daily_rows, dm_draws

_DRAWS, _FREQUENCIES, _DAYS = 200, 160, 300


@dataclass(frozen=True, eq=False)
class ProcessSpectrum:
    """One-sided, in s²/Hz, as (draw, frequency). `aliased` is the share of periods below 2 dt."""

    spec: GP
    frequencies: Floats
    draws: Floats
    nyquist: float | None
    aliased: float


def process_spectra(bound: BoundModel, values: Floats, radio_mhz: float) -> list[ProcessSpectrum]:
    """`values` has a draw of all parameters in each row."""
    values = np.unique(values[:: max(1, len(values) // _DRAWS)], axis=0)
    return [_spectrum(bound, process, values, radio_mhz) for process in bound.processes]


def _spectrum(
    bound: BoundModel, process: PulsarProcess, values: Floats, radio_mhz: float
) -> ProcessSpectrum:
    spec, kernel_values, nyquist, aliased = process.spec, values[:, process.slots], None, 0.0
    if isinstance(process.basis, FrequencySet):
        frequencies = process.basis.frequencies
    else:
        nyquist = 1 / (2 * process.basis.step)
        frequencies = np.geomspace(min(1 / bound.pulsar.span, nyquist / 4), nyquist, _FREQUENCIES)
        if PERIOD in spec.kernel.quantities:
            periods = 10 ** kernel_values[:, spec.kernel.quantities.index(PERIOD)] * PERIOD_UNIT
            aliased = float(np.mean(periods < 1 / nyquist))
            # Harmonics can be narrower than any grid of frequencies.
            peaks = np.arange(1, 13) / np.quantile(periods, 0.5, method="nearest")
            peaks = np.abs((peaks + nyquist) % (2 * nyquist) - nyquist)
            frequencies = np.union1d(frequencies, peaks[peaks > frequencies[0]])
    psd = [spec.kernel.psd(process.basis, row, frequencies) for row in kernel_values]
    scales = [(REFERENCE_MHZ / radio_mhz) ** (2 * process.profile.index(row)) for row in values]
    if spec.profile == SOLAR:
        at_reference = process.profile(values[0]) * (bound.pulsar.radio_mhz / REFERENCE_MHZ) ** 2
        scales = list(np.multiply(scales, np.mean(at_reference**2)))
    return ProcessSpectrum(spec, frequencies, np.array(psd) * np.c_[scales], nyquist, aliased)


def white_level(bound: BoundModel, values: Floats) -> float:
    """2 T / Σ σ⁻² over the epochs, ECORR included, in s²/Hz."""
    return 2 * bound.pulsar.span / bound.white.total_weight(values) * MICROSECOND**2


def structure_function(bound: BoundModel, draws: JointDraws) -> tuple[Floats, Floats] | None:
    """Lags in days, and the bands of ⟨[DM(t + τ) − DM(t)]²⟩ in pc² cm⁻⁶ over observing days."""
    rows = daily_rows(bound.pulsar, np.ones(bound.pulsar.n_toas, dtype=bool))
    rows = rows[:: int(np.ceil(len(rows) / _DAYS))]
    series = dm_draws(bound, draws.thinned(100), rows)
    first, second = np.triu_indices(len(rows), 1)
    lags = (bound.pulsar.toas[rows[second]] - bound.pulsar.toas[rows[first]]) / DAY
    # Longer lags are measured by too few independent pairs.
    used = np.flatnonzero((lags > 1) & (lags < bound.pulsar.span / DAY / 2))
    if series is None or len(used) < 10:
        return None
    member = csr_array((np.ones(len(used)), ((6 * np.log10(lags[used])).astype(int), used)))
    member.resize(member.shape[0], len(lags))
    counts = member.sum(axis=1)
    full = counts >= 5
    means = (member @ (series[second] - series[first]) ** 2)[full] / counts[full, None]
    if full.sum() < 2 or not means.all():
        return None
    return (member @ lags)[full] / counts[full], np.quantile(means, LEVELS, axis=1)


def basis_sizes(pulsar: Pulsar, steps_days: Floats) -> dict[str, Floats]:
    """Columns for each dt. A Fourier basis reaches the grid's Nyquist frequency, 1 / 2dt."""
    days = (Epochs.of(pulsar).times - pulsar.toas.min()) / DAY
    band = np.searchsorted(ALL_BANDS_MHZ, pulsar.radio_mhz, side="right")
    in_bands = [np.unique(pulsar.toas[band == number]) for number in np.unique(band)]
    sizes = {
        "grid": [len(np.union1d(np.floor(days / dt), np.ceil(days / dt))) for dt in steps_days],
        "bands": [sum(group_times(t, dt * DAY).max() + 1 for t in in_bands) for dt in steps_days],
        "fourier": 2 * np.ceil(pulsar.span / DAY / (2 * steps_days)),
    }
    return {kind: np.array(counts, dtype=float) for kind, counts in sizes.items()}


@dataclass(frozen=True, eq=False)
class KernelPortrait:
    """A QP kernel three ways. Times are in days, the covariance in µs², and the path in µs."""

    lags: Floats
    covariance: Floats
    frequencies: Floats
    psd: Floats
    harmonics: Floats
    nodes: Floats
    path: Floats
    alias_days: float | None


def qp_portrait(values: Floats, dt: float, span: float) -> KernelPortrait:
    """For log10 σ, ℓ, Γ and p, on a grid of `dt` days over `span` seconds.

    The path always uses the same random numbers, so that it changes only with the kernel.
    """
    kernel, (sigma, ell, gamma, period) = QuasiPeriodic(), 10**values
    ell, period, nyquist = ell * DAY, period * PERIOD_UNIT, 1 / (2 * dt * DAY)

    def covariance(times: Floats) -> Floats:
        return (sigma / MICROSECOND) ** 2 * kernel.correlation(Lags.in_time(times), values[1:])

    lags = np.linspace(0, min(3 * ell, span, 60 * period), 1200)
    lowest, highest = min(1 / span, nyquist / 4), max(4 * nyquist, 3 / period)
    harmonics = np.arange(1, 41) / period
    harmonics = harmonics[(harmonics < highest) & (harmonics > lowest)]
    flanks = harmonics[:, None] + np.linspace(-1, 1, 13) / ell
    frequencies = np.union1d(np.geomspace(lowest, highest, 300), flanks.clip(lowest, highest))
    nodes = np.arange(0, span, dt * DAY)[:400]
    matrix = covariance(np.abs(nodes[:, None] - nodes))
    root = np.linalg.cholesky(matrix + matrix[0, 0] / kernel.regulariser**2 * np.eye(len(nodes)))
    folded = abs((1 / period + nyquist) % (2 * nyquist) - nyquist)
    return KernelPortrait(
        lags / DAY,
        covariance(lags),
        frequencies,
        sigma**2 * qp_spectrum(frequencies, ell, gamma, period),
        harmonics,
        nodes / DAY,
        root @ np.random.default_rng(1).standard_normal(len(nodes)),
        1 / max(folded, 1e-12) / DAY if period * nyquist < 1 else None,
    )
