"""A matched-filter search for dips, cusps and annual terms under a fitted noise model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from ..evidence.occam import INDICES
from ..likelihood.pulsar import Likelihood
from ..likelihood.solver import Solver
from ..model.bound import BoundModel
from ..model.waveforms import Annual, Cusp, Dip, Waveform
from ..sampling.onset_search import observing_times
from ..units import DAY, REFERENCE_MHZ, Floats

LOG10_DAYS = (0.5, 1.0, 1.5, 2.0, 2.5)
NOISE_TRIALS = 1000
WINDOW_DAYS = 30.0


@dataclass(frozen=True)
class Candidate:
    """`false_alarm` is the chance that noise alone gives such a peak anywhere in the scan.

    If `is_bound`, the chance is smaller than that. `height_us` is signed, at 1400 MHz.
    """

    kind: str
    index: float
    height_us: float
    snr: float
    false_alarm: float
    is_bound: bool
    mjd: float | None = None
    days: float | None = None
    window: tuple[float, float] | None = None

    def __str__(self) -> str:
        when = "" if self.mjd is None else f" at MJD {self.mjd:.0f}, τ {self.days:.0f} d"
        chance = f"{'<' if self.is_bound else '='} {self.false_alarm:.2g}"
        return (
            f"{self.kind}{when}, χ {self.index:g}, {self.height_us:+.2g} µs, S/N {self.snr:.1f}, "
            f"false-alarm probability {chance}"
        )

    def table(self) -> dict[str, Any]:
        """As an [[event]] of a model file, without its name."""
        table: dict[str, Any] = {"kind": self.kind, "index": self.index}
        if self.window is not None:
            table |= {"sign": 1 if self.height_us > 0 else -1, "t0": list(self.window)}
        return table | {"from_data": [key for key in ("t0", "index", "sign") if key in table]}


def search_events(
    bound: BoundModel, values: Floats, count: int = 5, seed: int = 0
) -> list[Candidate]:
    """The strongest candidates. Each is fitted and removed before the next is looked for."""
    state = Likelihood(bound).regular_at(values)
    group, times = observing_times(bound)
    profiles = (REFERENCE_MHZ / bound.pulsar.radio_mhz[:, None]) ** np.array(INDICES)
    precision, overlap = Solver(state).group_products(profiles, group)
    labels, shapes = _templates(times)

    def scan(vectors: Floats) -> Floats:
        """Templates applied to columns, as (index, template, column)."""
        return shapes @ vectors.reshape(len(INDICES), len(times), -1)

    blocks = precision.reshape(len(INDICES), len(times), len(INDICES), len(times))
    norms = np.array(
        [np.sum(shapes @ blocks[k, :, k] * shapes, axis=1) for k in range(len(INDICES))]
    )
    # What the timing model absorbs whole is round-off, and must not be normalised into a peak.
    floor = 1e-8 * (shapes**2 @ np.abs(precision.diagonal()).reshape(len(INDICES), -1).T).T + 1e-300

    def inverse_sigma() -> Floats:
        return np.where(norms > floor, np.maximum(norms, floor) ** -0.5, 0)

    scale, rng = inverse_sigma()[:, :, None], np.random.default_rng(seed)
    spectrum, axes = np.linalg.eigh(precision)
    noise = axes * np.sqrt(np.maximum(spectrum, 0)) @ rng.standard_normal((len(axes), NOISE_TRIALS))
    loudest = np.concatenate(
        [np.abs(scan(part) * scale).max(axis=(0, 1)) for part in np.split(noise, 10, axis=1)]
    )

    found = []
    for _ in range(count):
        matches = scan(overlap)[:, :, 0]
        snr = np.abs(matches) * inverse_sigma()
        k, best = np.unravel_index(snr.argmax(), snr.shape)
        if snr[k, best] == 0:
            break
        height, chance = (
            matches[k, best] / norms[k, best],
            _false_alarm(snr[k, best], loudest, snr.size),
        )
        kind, mjd, days = labels[best]
        window = None if mjd is None else _window(times / DAY, mjd)
        found.append(
            Candidate(
                kind, INDICES[k], float(height), float(snr[k, best]), *chance, mjd, days, window
            )
        )
        coupling = precision[:, k * len(times) : (k + 1) * len(times)] @ shapes[best]
        overlap = overlap - height * coupling
        precision = precision - np.outer(coupling, coupling / norms[k, best])
        norms = norms - scan(coupling)[:, :, 0] ** 2 / norms[k, best]
    return found


def _templates(times: Floats) -> tuple[list[tuple[str, float | None, float | None]], Floats]:
    """(kind, t0, time scale) of each template, and its shape at the observing times."""
    mjd = times / DAY
    # Any t0 in a gap gives a dip the same shape, so one to a gap is enough.
    onsets = np.append(mjd[0] - 1, (mjd[:-1] + mjd[1:]) / 2).tolist()
    dip, cusp = Dip(), Cusp()
    trials: list[tuple[Waveform, Any, list]]
    trials = [(dip, t0, [t0, tau]) for t0 in onsets for tau in LOG10_DAYS]
    trials += [(cusp, t0, [t0, tau, tau]) for t0 in mjd.tolist() for tau in LOG10_DAYS[1:]]
    trials += [(cusp, t0, [t0, tau, 0]) for t0 in mjd.tolist() for tau in LOG10_DAYS[2::2]]
    trials += [(Annual(), None, [phase]) for phase in np.arange(12) * np.pi / 12]
    labels = [(w.kind, t0, None if t0 is None else 10 ** values[1]) for w, t0, values in trials]
    return labels, np.array([w.shape(times, np.array(values)) for w, _, values in trials])


def _false_alarm(snr: float, loudest: Floats, templates: int) -> tuple[float, bool]:
    louder = int(np.sum(loudest >= snr))
    if louder >= 3:
        return (louder + 1) / (len(loudest) + 1), False
    # Beyond the simulations' reach: their 95% limit, or the sum over templates if that is less.
    return max(float(min(6.3 / len(loudest), 2 * templates * ndtr(-snr))), 1e-300), True


def _window(mjd: Floats, t0: float) -> tuple[float, float]:
    """At least WINDOW_DAYS and two observations to each side."""
    position = int(np.searchsorted(mjd, t0))
    before, after = mjd[max(position - 2, 0)], mjd[min(position + 2, len(mjd) - 1)]
    return float(np.floor(min(before, t0 - WINDOW_DAYS))), float(
        np.ceil(max(after, t0 + WINDOW_DAYS))
    )
