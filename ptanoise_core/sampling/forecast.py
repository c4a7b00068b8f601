"""How long a run will take."""

from collections.abc import Sequence

import numpy as np

from ..model.bound import BoundModel
from ..model.profiles import ACHROMATIC
from ..model.spectra import Spectrum
from .moves import STEPS_PER_PARAMETER
from .schedule import CHAINS, WARM_UP_SWEEPS

_START_SECONDS = 4
_EVIDENCE_SHARE = 0.08


def _rivals(bound: BoundModel) -> int:
    """Components that can stand in for each other, beyond the first."""
    chromatic = [p.kernel for p in bound.processes if p.spec.profile != ACHROMATIC]
    # Power laws have one mode each, so more than two slow the mixing no further.
    power_laws = sum(kernel.is_power_law for kernel in chromatic)
    count = len(chromatic) - max(power_laws - 2, 0) + len(bound.events)
    has_bins = bound.solar_wind is not None and len(bound.free_among(bound.solar_wind.slots)) > 1
    return max(count + has_bins - 1, 0)


def sweep_seconds(bound: BoundModel) -> float:
    """The rough cost of a sweep on one core, from operation counts."""
    size, n_timing, n_toas = bound.n_columns, bound.n_timing, bound.pulsar.n_toas
    dense = n_timing + sum(p.basis.size for p in bound.processes if isinstance(p.kernel, Spectrum))
    factor = size**3 / 3 + 60 * size**2
    gram = 0.4 * len(bound.visits) * dense**2
    reduction = min(n_toas, 5 * len(bound.epochs)) * n_timing * (n_timing + 100) + 3000 * n_toas
    jumps = min(1 + 2 * _rivals(bound), 5)
    operations = (2 + jumps + len(bound.processes)) * factor + reduction + gram
    if bound.white.ecorrs:
        operations += (1 + jumps) * gram + size**3
    steps = 0.0
    for process in bound.processes:
        count = 1.5 * STEPS_PER_PARAMETER * min(len(bound.free_among(process.slots)), 6)
        inversions = 0 if process.kernel.is_diagonal else 2 * (2 + jumps)
        operations += (count / 2 + inversions) * process.basis.size**3
        operations += 4 * len(process.profile.slots) * (factor + gram + reduction)
        steps += count
    operations += len(bound.events) * (factor + 50 * (2e6 + 4 * len(bound.visits) * dense))
    overhead = 2e-3 + 6e-5 * steps + 2e-4 * len(bound.white.efacs) + 5e-4 * jumps
    return float(operations / 2.1e10 + 2.5e-7 * n_toas + overhead)


def segment_sweeps(bound: BoundModel) -> int:
    """About a second's work."""
    return int(np.clip(1 / sweep_seconds(bound), 2, 50))


def forecast_sweeps(bound: BoundModel, ess: float) -> float:
    """Of all chains after warm-up. Periods and rival chromatic processes slow the mixing."""
    periods = sum(parameter.quantity.is_period for parameter in bound.free_parameters)
    return ess * min(1.9 + 0.6 * periods + 1.2 * _rivals(bound), 10)


def forecast_seconds(bound: BoundModel, ess: float, workers: int) -> float:
    work = (WARM_UP_SWEEPS + forecast_sweeps(bound, ess)) * sweep_seconds(bound)
    return _START_SECONDS + (1 + _EVIDENCE_SHARE) * work / min(workers, CHAINS)


def batch_seconds(bounds: Sequence[BoundModel], ess: float, workers: int) -> float:
    """Several runs together keep every worker busy."""
    total = sum(forecast_seconds(bound, ess, 1) for bound in bounds)
    return total / min(workers, CHAINS * max(len(bounds), 1))
