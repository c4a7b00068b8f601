"""The fit on show: a run's draws, hand-set values, or a preview."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ptanoise_core.analysis.draws import JointDraws, conditional_draws, preview_draws, stored_draws
from ptanoise_core.errors import InputError
from ptanoise_core.interop.noise_dictionary import match_noise
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.sampling.schedule import joined
from ptanoise_core.store.run import Run
from ptanoise_core.units import Floats

_CAPTIONS = {"converged": "Converged posterior.", "running": "Live draws, not converged."}


class FitSource(NamedTuple):
    """`run` is None until it has draws."""

    bound: BoundModel
    run: Run | None
    by_hand: Mapping[str, float] | None


@dataclass(frozen=True, eq=False)
class Fit:
    """`typical` is one vector of values that fits well. `run` is None unless the draws are its."""

    bound: BoundModel
    draws: JointDraws
    typical: Floats
    caption: str
    run: Run | None = None
    is_converged: bool = False

    def free_values(self) -> dict[str, float]:
        free = self.typical[self.bound.is_free].tolist()
        return dict(zip(self.bound.free_names, free, strict=True))


class Fits:
    """All views of a page show one fit, and each preview starts from the fit before it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last: tuple[tuple, Fit] | None = None
        self._known: dict[str, float] = {}

    def of(self, source: FitSource) -> Fit:
        """This computes, so it belongs in the background."""
        with self._lock:
            status = source.run and source.run.status()
            key = (source, status and (status.rounds, status.state))
            if self._last is None or self._last[0] != key:
                if self._last and self._last[1].bound.pulsar is not source.bound.pulsar:
                    self._known = {}
                fit = self._compute(source, status.state if status else "")
                self._known |= fit.bound.by_name(np.median(fit.draws.values, axis=0))
                self._last = (key, fit)
            return self._last[1]

    def _compute(self, source: FitSource, state: str) -> Fit:
        bound, run, by_hand = source
        if by_hand is not None:
            draws, ln_l = conditional_draws(bound, bound.starting_values(by_hand))
            return Fit(bound, draws, draws.values[0], f"Hand-set values, ln L = {ln_l:.2f}.")
        if run is None:
            with suppress(InputError):
                self._known = match_noise(bound, bound.pulsar.noise).used | self._known
            draws = preview_draws(bound, self._known)
            return Fit(bound, draws, draws.values[-1], "Preview from a few sweeps, not converged.")
        chains, ln_ls = joined(rounds := run.rounds())
        best = bound.values(chains.reshape(ln_ls.size, -1)[ln_ls.argmax()])
        caption = _CAPTIONS.get(state, "Not converged.")
        return Fit(bound, stored_draws(bound, rounds), best, caption, run, state == "converged")
