"""How long a run will take."""

from collections.abc import Sequence

import numpy as np

from ..model.bound import BoundModel
from ..model.kernels import PERIOD
from .moves import STEPS_PER_PARAMETER
from .schedule import CHAINS, WARM_UP_SWEEPS

JUMPS = 3


def sweep_seconds(bound: BoundModel) -> float:
    """The rough cost of a sweep on one core, from operation counts."""
    size, n_timing = bound.n_columns, bound.n_timing
    dense = n_timing + sum(p.basis.size for p in bound.processes if p.kernel.basis == "fourier")
    factor = size**3 / 3 + 60 * size**2
    gram = 1.5 * len(bound.epochs) * dense**2
    reduction = bound.pulsar.n_toas * n_timing * (n_timing + 100)
    operations = (2 + JUMPS + 2 * len(bound.processes)) * factor + reduction + gram
    operations += bound.white.has_ecorr.any() * ((1 + JUMPS) * gram + 2 * size**3)
    steps = 0
    for process in bound.processes:
        count = STEPS_PER_PARAMETER * min(len(bound.free_among(process.slots)), 6)
        operations += (
            count / 3 + (2 + JUMPS) * (not process.kernel.diagonal)
        ) * process.basis.size**3
        operations += 5 * len(process.profile.slots) * (factor + gram + reduction)
        steps += count
    operations += 25 * len(bound.events) * (2000 * bound.pulsar.n_toas + 20 * size**2)
    overhead = 2e-3 + 6e-5 * steps + 2e-4 * len(bound.white.slots)
    return float(operations / 3.3e10 + 1.5e-7 * bound.pulsar.n_toas + overhead)


def segment_sweeps(bound: BoundModel) -> int:
    """About a second's work."""
    return int(np.clip(1 / sweep_seconds(bound), 2, 50))


def forecast_sweeps(bound: BoundModel, ess: float) -> float:
    """Of all chains after warm-up. Periods and rival chromatic processes slow the mixing."""
    periods = sum(parameter.quantity is PERIOD for parameter in bound.free_parameters)
    rivals = sum(process.spec.index != 0 for process in bound.processes) + len(bound.events)
    sweeps_per_effective = min(2 + 1.5 * periods + 1.5 * max(rivals - 1, 0), 10)
    return ess * sweeps_per_effective


def forecast_seconds(bound: BoundModel, ess: float, workers: int) -> float:
    return 2 + (WARM_UP_SWEEPS + forecast_sweeps(bound, ess)) * sweep_seconds(bound) / min(
        workers, CHAINS
    )


def batch_seconds(bounds: Sequence[BoundModel], ess: float, workers: int) -> float:
    """Several runs together keep every worker busy."""
    total = sum(forecast_seconds(bound, ess, 1) for bound in bounds)
    return total / min(workers, CHAINS * max(len(bounds), 1))
