"""A matched-filter search for events and annual terms under a fitted noise model."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import scipy
from scipy.special import ndtr

from ..evidence.occam import INDICES
from ..likelihood.pulsar import Likelihood
from ..likelihood.solver import Solver
from ..model.bound import BoundModel
from ..model.registry import WAVEFORMS
from ..model.waveforms import WIDTH, Waveform
from ..sampling.onset_search import observing_times
from ..units import DAY, REFERENCE_MHZ, Floats
from .event_templates import EVERY_KIND, Template, template_bank

NOISE_TRIALS = 1000
WINDOW_DAYS = 30.0
ALIKE = 0.5
"""Templates whose overlap under the noise exceeds this describe the same feature."""
PARAMETER_COST = 4.0
"""In S/N². A cusp can mimic a dip, and must beat it by 2σ."""
_EACH_INDEX = range(len(INDICES))


@dataclass(frozen=True)
class Candidate:
    """`false_alarm` is the chance that noise alone gives such a peak anywhere in the scan.

    If `is_bound`, the chance is smaller than that. `height_us` is signed, at 1400 MHz, and
    `days` is the longest time scale.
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
        when = "" if self.mjd is None else f" at MJD {self.mjd:.0f}"
        scale = "σ" if WIDTH in WAVEFORMS[self.kind].quantities else "τ"
        when += "" if self.days is None else f", {scale} {self.days:.0f} d"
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
    bound: BoundModel,
    values: Floats,
    count: int = 5,
    seed: int = 0,
    kinds: Collection[type[Waveform]] = EVERY_KIND,
    refine: bool = True,
) -> list[Candidate]:
    """The strongest candidates. Each is fitted and removed before the next is looked for.

    Without `refine` a candidate is just the loudest template, whose kind is a rough guess.
    """
    scan, found = _Scan(bound, values, kinds), []
    loudest = scan.loudest_in_noise(np.random.default_rng(seed))
    for _ in range(count):
        snr = scan.snr()
        if not snr.any():
            break
        k, best = map(int, np.unravel_index(snr.argmax(), snr.shape))
        match = scan.match(k, scan.bank[best])
        # The simulations know only the bank, so the chance is that of its template.
        chance = _false_alarm(snr[k, best], loudest, snr.size)
        if refine:
            match = max(map(scan.refined, scan.rivals(match)), key=lambda each: each.merit)
        kind, mjd, days = match.template.waveform.kind, match.template.mjd, match.template.days
        window = None if mjd is None else _window(scan.times / DAY, mjd, match.reach(refine))
        found.append(
            Candidate(kind, INDICES[match.k], match.height, match.snr, *chance, mjd, days, window)
        )
        scan.remove(match)
    return found


@dataclass(frozen=True)
class _Match:
    """A template at the index INDICES[k], with its fitted height."""

    k: int
    template: Template
    height: float
    snr: float

    @property
    def merit(self) -> float:
        return self.snr**2 - PARAMETER_COST * len(self.template.values)

    def reach(self, is_refined: bool) -> float:
        """In days, how far off its time may be. That of a broad, faint peak is vague."""
        if not is_refined or self.template.waveform.is_causal:
            return WINDOW_DAYS
        return max(WINDOW_DAYS, 4 * (self.template.days or 0) / self.snr)


class _Scan:
    """The bank at each index, under the fitted noise. Its arrays are (index, template)."""

    def __init__(
        self, bound: BoundModel, values: Floats, kinds: Collection[type[Waveform]]
    ) -> None:
        group, self.times = observing_times(bound)
        profiles = (REFERENCE_MHZ / bound.pulsar.radio_mhz[:, None]) ** np.array(INDICES)
        solver = Solver(Likelihood(bound).regular_at(values))
        self._precision, self._overlap = solver.group_products(profiles, group)
        self.bank = template_bank(self.times, kinds)
        self._shapes = shapes = np.array([each.shape(self.times) for each in self.bank])
        self._rows = [slice(k * len(self.times), (k + 1) * len(self.times)) for k in _EACH_INDEX]
        self._norms = np.array(
            [np.sum(shapes @ self._precision[rows, rows] * shapes, axis=1) for rows in self._rows]
        )
        # What the timing model absorbs whole is round-off, and must not be normalised into a peak.
        self._round_off = 1e-8 * np.abs(self._precision.diagonal()).reshape(len(INDICES), -1)
        self._floor = self._round_off @ (shapes**2).T + 1e-300

    def _applied(self, vectors: Floats) -> Floats:
        """The templates applied to columns, in units of their σ, as (index, template, column)."""
        scale = np.where(self._norms > self._floor, np.maximum(self._norms, self._floor) ** -0.5, 0)
        return self._shapes @ vectors.reshape(len(INDICES), len(self.times), -1) * scale[..., None]

    def snr(self) -> Floats:
        return np.abs(self._applied(self._overlap)[..., 0])

    def loudest_in_noise(self, rng: np.random.Generator) -> Floats:
        """The highest S/N of the whole scan, in each simulation."""
        spectrum, axes = np.linalg.eigh(self._precision)
        root = axes * np.sqrt(np.maximum(spectrum, 0))
        parts = np.split(root @ rng.standard_normal((len(axes), NOISE_TRIALS)), 10, axis=1)
        return np.concatenate([np.abs(self._applied(part)).max(axis=(0, 1)) for part in parts])

    def match(self, k: int, template: Template) -> _Match:
        shape, rows = template.shape(self.times), self._rows[k]
        norm, overlap = shape @ self._precision[rows, rows] @ shape, shape @ self._overlap[rows]
        if norm <= self._round_off[k] @ shape**2 + 1e-300:
            return _Match(k, template, 0.0, 0.0)
        return _Match(k, template, float(overlap / norm), float(abs(overlap) / np.sqrt(norm)))

    def _coupling(self, match: _Match) -> tuple[Floats, float]:
        """The precision times its shape, and its norm."""
        shape, rows = match.template.shape(self.times), self._rows[match.k]
        coupling = self._precision[:, rows] @ shape
        return coupling, float(coupling[rows] @ shape)

    def rivals(self, match: _Match) -> Iterator[_Match]:
        """For each kind and index, the loudest template that describes the same feature."""
        coupling, norm = self._coupling(match)
        is_alike = np.abs(self._applied(coupling)[..., 0]) > ALIKE * np.sqrt(norm)
        snr, kinds = self.snr() * is_alike, [each.waveform.kind for each in self.bank]
        for kind, k in product(dict.fromkeys(kinds), _EACH_INDEX):
            if (among := snr[k] * (np.array(kinds) == kind)).max() > ALIKE * match.snr:
                yield self.match(k, self.bank[among.argmax()])

    def refined(self, match: _Match) -> _Match:
        """At the best values within the default priors. The bank is too coarse to tell kinds."""
        waveform, start = match.template.waveform, match.template.values
        bounds, steps = [], []
        for quantity, value in zip(waveform.quantities, start, strict=True):
            if quantity is not waveform.onset:
                bounds.append((quantity.default.low, quantity.default.high))
                steps.append(0.3 if value < quantity.default.high - 0.3 else -0.3)
            else:
                # A sudden event stays in its gap.
                days = 0 if waveform.is_causal else match.template.days or 0
                bounds.append((value - 2 * days, value + 2 * days))
                steps.append(days / 3)

        # A peak that hides between the observations, or beyond them, could have any height.
        least_seen = min(0.3, np.abs(match.template.shape(self.times)).max())

        def cost(values: Floats) -> float:
            template = Template(waveform, values)
            is_seen = np.abs(template.shape(self.times)).max() >= least_seen
            return -(self.match(match.k, template).snr ** 2) if is_seen else 0.0

        simplex = np.vstack([start, start + np.diag(steps)])
        options = {"initial_simplex": simplex, "xatol": 0.01, "fatol": 0.01, "maxfev": 200}
        best = scipy.optimize.minimize(
            cost, start, method="Nelder-Mead", bounds=bounds, options=options
        )
        return self.match(match.k, Template(waveform, best.x))

    def remove(self, match: _Match) -> None:
        """Marginalises over its height."""
        coupling, norm = self._coupling(match)
        self._overlap = self._overlap - match.height * coupling
        self._precision = self._precision - np.outer(coupling, coupling / norm)
        self._norms -= (coupling.reshape(len(INDICES), -1) @ self._shapes.T) ** 2 / norm


def _false_alarm(snr: float, loudest: Floats, templates: int) -> tuple[float, bool]:
    louder = int(np.sum(loudest >= snr))
    if louder >= 3:
        return (louder + 1) / (len(loudest) + 1), False
    # Beyond the simulations' reach: their 95% limit, or the sum over templates if that is less.
    return max(float(min(6.3 / len(loudest), 2 * templates * ndtr(-snr))), 1e-300), True


def _window(mjd: Floats, t0: float, reach: float) -> tuple[float, float]:
    """At least `reach` days and two observations to each side."""
    position = int(np.searchsorted(mjd, t0))
    before, after = mjd[max(position - 2, 0)], mjd[min(position + 2, len(mjd) - 1)]
    return float(np.floor(min(before, t0 - reach))), float(np.ceil(max(after, t0 + reach)))
