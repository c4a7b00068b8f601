"""A global search for when an event happens.

With a wide window for t0, a scout would have to hit the right gap and the right time scale at once.
Like the search for periods, this only adds proposals.
"""

from itertools import product

import numpy as np
import scipy

from ..data.epochs import group_times
from ..likelihood.pulsar import PulsarState
from ..likelihood.solver import Solver
from ..model.bound import BoundModel
from ..model.events import EventDelay
from ..model.priors import FreePrior
from ..model.profiles import INDEX
from ..units import DAY, Floats, Ints
from .axes import units_at
from .mixture import Mode, to_normal
from .moves import Block

MAX_TIMES = 600
_PEAKS = 5

Trial = tuple[float, Floats]
"""A template's S/N² plus twice its ln prior, and its place in the unit cube."""


def observing_times(bound: BoundModel) -> tuple[Ints, Floats]:
    """Epochs merged into days, or into at most about MAX_TIMES stretches; and the time of each."""
    group = group_times(bound.epochs.times, max(DAY / 2, bound.pulsar.span / MAX_TIMES))
    return group, np.bincount(group, bound.epochs.times) / np.bincount(group)


def find_onsets(state: PulsarState, event: EventDelay, block: Block) -> list[Mode]:
    """Broad Gaussians about the loudest matched-filter peaks, given the rest of `state`."""
    kinds = [state.bound.parameters[slot].quantity for slot in block.slots]
    if (time := event.spec.waveform.onset) is None or time not in kinds:
        return []
    onset, (group, times) = kinds.index(time), observing_times(state.bound)
    mjd = np.sort(np.append(times, (times[:-1] + times[1:]) / 2)) / DAY
    priors = [state.bound.parameters[slot].free_prior for slot in block.slots]
    window = priors[onset].usual
    places = units_at(block.axes[onset], mjd[(mjd > window.low) & (mjd < window.high)])
    places = places[(places > 0) & (places < 1)]
    if len(places) < 4:
        return []
    solver, values = Solver(state, restored=event.delay(state.values)), state.values.copy()
    found: list[list[Trial]] = [[] for _ in places]
    for index in (0.15, 0.3, 0.55, 0.8) if INDEX in kinds else (0.5,):
        starts = [
            _at_quantiles(block, priors, [index if k is INDEX else scale for k in kinds])
            for scale in (0.25, 0.55, 0.85)
        ]
        values[block.slots] = block.from_unit(starts[0])
        precision, overlap = solver.group_products(event.profile(values)[:, None], group)
        for number, start in product(range(len(places)), starts):
            unit = start.copy()
            unit[onset] = places[number]
            values[block.slots] = block.from_unit(unit)
            shape = event.waveform_at(values, times)
            norm, match = max(float(shape @ precision @ shape), 1e-12), float(shape @ overlap)
            is_allowed = event.spec.sign in ("free", np.sign(match))
            snr_squared = match**2 / norm if is_allowed else 0.0
            found[number].append((snr_squared + 2 * block.ln_prior(unit), unit))
    best = [max(trials, key=lambda trial: trial[0]) for trials in found]
    power = np.array([trial[0] for trial in best])
    peaks = scipy.signal.find_peaks(np.pad(power, 1), height=4, distance=3)[0] - 1
    gaps = np.gradient(places)
    return [_mode(onset, best[n], gaps[n]) for n in peaks[np.argsort(-power[peaks])[:_PEAKS]]]


def _at_quantiles(block: Block, priors: list[FreePrior], levels: list[float]) -> Floats:
    """In the unit cube."""
    pairs = zip(priors, levels, strict=True)
    return block.to_unit(np.array([prior.quantile(level) for prior, level in pairs]))


def _mode(onset: int, trial: Trial, gap: float) -> Mode:
    power, unit = trial
    mean, spread = to_normal(np.clip(unit, 1e-3, 1 - 1e-3)), np.full(len(unit), 0.12)
    spread[onset] = gap
    sigma = np.minimum(spread * np.sqrt(2 * np.pi) * np.exp(mean**2 / 2), 1)
    return Mode(mean, np.diag(sigma), float(power / 2 + np.log(sigma).sum()))
