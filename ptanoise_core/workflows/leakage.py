"""Where the noise goes when one run's model replaces another's."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..analysis.draws import stored_draws
from ..analysis.leftovers import Leftover, leftovers
from ..analysis.trades import Absorbed, Trade, trades
from ..data.timing import dmx_columns
from ..errors import InputError
from ..evidence.savage_dickey import Nested, savage_dickey
from ..model.bases import FourierBasis
from ..model.bound import BoundModel, leniently_bound
from ..model.ecorr import EcorrLayer
from ..model.model import Model
from ..model.parameters import Parameter
from ..model.processes import GP, RED_NOISE
from ..model.spectra import PowerLaw
from ..model.variants import with_sizes
from ..model.white import White
from ..sampling.schedule import joined
from ..store.run import Run
from ..store.store import RunStore
from ..units import Floats

STANDARD = "NANOGrav standard: DMX and red noise"
DMX_DAYS = 6.5
LADDER_DAYS = (15.0, 3.0, 1.0)


def standard_model(bound: BoundModel) -> BoundModel:
    """NANOGrav's: DMX, red noise, and free white noise with this model's convention and layers."""
    model, pulsar = bound.model, bound.pulsar
    is_fitted = pulsar.design[:, dmx_columns(pulsar)].any(axis=1).mean() > 0.9
    if (red := model.red_noise) is None or not red.kernel.is_power_law:
        red = GP(RED_NOISE.name, FourierBasis(), PowerLaw())
    standard = Model(
        label=STANDARD,
        dmx="keep" if is_fitted else DMX_DAYS,
        white=_freed(model.white),
        ecorrs=tuple(map(_freed, model.ecorrs)),
        gps=(red,),
        priors=model.priors,
    )
    return leniently_bound(pulsar, standard)[0]


def _freed[Part: (White, EcorrLayer)](part: Part) -> Part:
    return replace(part, priors={key: each for key, each in part.priors.items() if each.is_free})


def ladder(bound: BoundModel) -> dict[float, BoundModel]:
    """The model at each dt, if it has a time-domain process."""
    steps = bound.model.time_steps
    steps = {*LADDER_DAYS, *steps} if len(steps) == 1 else set(LADDER_DAYS if steps else ())
    rungs = ((dt, with_sizes(bound.model, dt=dt)) for dt in sorted(steps, reverse=True))
    return {dt: leniently_bound(bound.pulsar, model)[0] for dt, model in rungs}


@dataclass(frozen=True, eq=False)
class Reading:
    """One parameter in one run. `nested` is the test of whether it is there at all."""

    parameter: Parameter
    draws: Floats
    nested: Nested | None

    @property
    def interval(self) -> Floats:
        """16%, 50% and 84%."""
        return np.quantile(self.draws, [0.16, 0.5, 0.84])

    @property
    def is_significant(self) -> bool | None:
        return self.nested.is_significant if self.nested else None

    @property
    def upper_limit(self) -> float | None:
        """At 95%, where the Bayes factor is under 10."""
        return float(np.quantile(self.draws, 0.95)) if self.is_significant is False else None


def readings(run: Run, with_white: bool = True) -> dict[str, Reading]:
    """By name. Significance is judged only once the run has converged."""
    status = run.status()
    nested = _nested(run.folder, status.rounds, with_white) if status.converged else {}
    pooled = np.concatenate(joined(run.rounds())[0]).T
    return {
        parameter.name: Reading(parameter, draws, nested.get(parameter.name))
        for parameter, draws in zip(run.bound.free_parameters, pooled, strict=True)
    }


def ladder_readings(
    store: RunStore, bound: BoundModel, baseline: Run | None
) -> dict[str, dict[str, Reading]]:
    """Of the baseline and of each rung that has been run, by a name that marks unconverged ones."""
    rungs = ladder(bound)
    stored = store.find(list(rungs.values())) if rungs else []
    runs = {"baseline": baseline} | {
        f"dt {dt:g}": run for dt, run in zip(rungs, stored, strict=True)
    }
    return {
        name if status.converged else f"{name}, not converged": readings(run)
        for name, run in runs.items()
        if run is not None and (status := run.status()).rounds
    }


@lru_cache(maxsize=256)
def _nested(folder: Path, rounds: int, with_white: bool) -> dict[str, Nested]:
    run = Run(folder)
    return {each.parameter: each for each in savage_dickey(run.bound, run.draws()[0], with_white)}


@dataclass(frozen=True, eq=False)
class Shift:
    before: Reading
    after: Reading

    @property
    def change(self) -> str:
        """For a change of significance "appears" or "vanishes"; else empty."""
        pair = (self.before.is_significant, self.after.is_significant)
        return {(False, True): "appears", (True, False): "vanishes"}.get(pair, "")  # type: ignore[arg-type]

    @property
    def chance_of_rise(self) -> float:
        """That a draw of the run lies above one of the baseline."""
        below = np.searchsorted(np.sort(self.before.draws), self.after.draws)
        return float(below.mean() / len(self.before.draws))

    @property
    def sigmas(self) -> float | None:
        """The move of the median in units of the baseline's σ. Upper limits have no median."""
        if False in (self.before.is_significant, self.after.is_significant):
            return None
        low, median, high = self.before.interval
        return float((self.after.interval[1] - median) / max((high - low) / 2, math.ulp(1)))


def shifts(baseline: Run, run: Run) -> dict[str, Shift]:
    """For the parameters that are free in both."""
    if baseline.conditions.data != run.conditions.data and not _same_toas(baseline, run):
        raise InputError(f"Runs {baseline.id} and {run.id} are not of the same TOAs.")
    before, after = readings(baseline), readings(run)
    return {name: Shift(before[name], after[name]) for name in after if name in before}


def _same_toas(one: Run, other: Run) -> bool:
    """As are a release with DMX and its refit without."""
    toas = [np.sort(run.pulsar.site_toas) for run in (one, other)]
    return len(toas[0]) == len(toas[1]) and bool(np.abs(toas[0] - toas[1]).max() < 1)


@dataclass(frozen=True, eq=False)
class Leakage:
    """`leftovers` are sought only once the run has converged."""

    run: Run
    baseline: Run | None
    is_converged: bool
    shifts: dict[str, Shift]
    trades: list[Trade]
    absorbed: Absorbed | None
    leftovers: list[Leftover]

    @property
    def red_shifts(self) -> tuple[Shift, Shift] | None:
        """Those of the red noise's log10 A and γ, if both runs sample them."""
        names = self.run.model.red_power_law(self.run.record["pulsar"])
        found = [self.shifts[name] for name in names if name in self.shifts]
        return (found[0], found[1]) if len(found) == 2 else None

    @classmethod
    def of(cls, run: Run, baseline: Run | None = None) -> Leakage:
        status = run.status()
        alone = _leakage_alone(run.folder, status.rounds, status.converged)
        if baseline is None:
            return alone
        is_converged = status.converged and baseline.status().converged
        return replace(
            alone, baseline=baseline, is_converged=is_converged, shifts=shifts(baseline, run)
        )


@lru_cache(maxsize=8)
def _leakage_alone(folder: Path, rounds: int, is_converged: bool) -> Leakage:
    run = Run(folder)
    traded, absorbed = trades(run.bound, stored_draws(run.bound, run.rounds()))
    left = leftovers(run.bound, run.best_values()) if is_converged else []
    return Leakage(run, None, is_converged, {}, traded, absorbed, left)
