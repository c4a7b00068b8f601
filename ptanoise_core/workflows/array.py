"""Choosing one run for each pulsar of an array, and combining them."""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations
from pathlib import Path

import numpy as np

from ..analysis.joint_wind import Gaussians
from ..analysis.wind import SharedDensity, check_one_meaning, common_bins, share
from ..data.names import usual_name
from ..data.pulsar import Pulsar
from ..errors import InputError
from ..interop.export import array_files
from ..likelihood.array import red_noise_of, reduce_pulsar
from ..model.array import ArrayModel, ArrayPulsar, Common, RedProcess
from ..model.bound import BoundModel, leniently_bound
from ..model.columns import Frequencies, FrequencySet
from ..model.spectra import Spectrum
from ..model.wind import N_439, N_EARTH, WIND_BIN_DAYS, SolarWind
from ..store.array_run import ArrayRun
from ..store.integrity import stored_pulsar
from ..store.records import Settings
from ..store.run import Run
from ..store.store import RunStore
from ..units import Floats
from .leakage import readings

BEST, NEWEST, SELECTED = "Best evidence", "Newest", "Automatic selection"
"""Rules that choose a pulsar's run. Any other rule is the title of a model."""
FREE_WIND, FIXED_WIND = "With the array's wind bins", "With the array's wind fixed"
_SAME_PULSAR_RADIANS = 3e-6


def choose_run(runs: Sequence[Run], selected: Sequence[str], rule: str) -> Run | None:
    """From one data set's runs, newest first. `selected` are the ids that selections ended in.

    Evidences compare under the conditions of the newest run without DMX, if there is one.
    """
    if rule not in (BEST, NEWEST):
        runs = [
            r for r in runs if (r.id in selected if rule == SELECTED else r.record["title"] == rule)
        ]
    statuses = {run: run.status() for run in runs}
    converged = [run for run in runs if statuses[run].converged]
    if rule == BEST and converged:
        conditions = min(converged, key=lambda run: run.model.dmx != "replace").conditions
        evidences = {
            r: r.charged(statuses[r].evidence) for r in converged if r.conditions == conditions
        }
        return max(evidences, key=lambda run: e.value if (e := evidences[run]) else -np.inf)
    return next(iter(converged or [r for r in runs if statuses[r].state != "damaged"]), None)


def choose_runs(store: RunStore, fingerprints: Sequence[str], rule: str) -> list[Run | None]:
    by_data = store.runs_by_data()
    selections = store.selections() if rule == SELECTED else []
    selected = [each.status().final_run or "" for each in selections]
    return [choose_run(by_data.get(data, []), selected, rule) for data in fingerprints]


@dataclass(frozen=True, eq=False)
class Outline:
    """What an array needs to know of a pulsar, without keeping its TOAs in memory."""

    name: str
    fingerprint: str
    direction: Floats | None
    first: float
    last: float
    is_simulated: bool

    @classmethod
    def of(cls, pulsar: Pulsar) -> Outline:
        # From the TOAs' own directions: a B-named pulsar's stored position is on B1950 axes.
        mean = pulsar.direction.mean(axis=0)
        direction = mean / np.linalg.norm(mean) if np.isfinite(mean).all() and mean.any() else None
        ends = (float(pulsar.toas.min()), float(pulsar.toas.max()))
        return cls(pulsar.name, pulsar.fingerprint, direction, *ends, pulsar.truth is not None)

    def is_same_pulsar(self, other: Outline) -> bool:
        if usual_name(self.name) == usual_name(other.name):
            return True
        if self.direction is None or other.direction is None or self.is_simulated:
            return False
        return bool(np.linalg.norm(self.direction - other.direction) < _SAME_PULSAR_RADIANS)


def outline(run: Run) -> Outline:
    return _stored_outline(run.pulsar_path)


@lru_cache(maxsize=1024)
def _stored_outline(path: Path) -> Outline:
    return Outline.of(stored_pulsar(path))


def check_combinable(runs: Sequence[Run]) -> None:
    if not runs:
        raise InputError("There are no runs to combine.")
    for run in runs:
        run.check_whole()
        if not (status := run.status()).converged:
            raise InputError(
                f"Run {run.id} of {run.record['pulsar']} is {status.state}, not converged. Resume "
                "it first."
            )
    for one, other in combinations(runs, 2):
        if outline(one).is_same_pulsar(outline(other)):
            names = " and ".join(dict.fromkeys(run.record["pulsar"] for run in (one, other)))
            raise InputError(
                f"Runs {one.id} and {other.id} are of one pulsar ({names}), which would count "
                "twice. Keep one of them."
            )


def array_identity(runs: Sequence[Run], common: Common) -> str:
    parts = (sorted((run.id, run.status().rounds) for run in runs), common)
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def find_array(
    store: RunStore, runs: Sequence[Run], common: Common, seed: int | None = None
) -> ArrayRun | None:
    identity = array_identity(runs, common)
    readable = (run for run in store.array_runs() if run.status().state != "damaged")
    alike = (run for run in readable if run.record["identity"] == identity)
    return next((run for run in alike if seed in (None, run.settings.seed)), None)


def create_array(
    store: RunStore,
    runs: Sequence[Run],
    common: Common,
    seed: int | None,
    ess: int,
    max_sweeps: int | None = None,
) -> ArrayRun:
    """All but each run's red noise is fixed at its best draw."""
    check_combinable(runs)
    runs = sorted(runs, key=lambda run: run.record["pulsar"])
    span = max(outline(run).last for run in runs) - min(outline(run).first for run in runs)
    segment = int(np.clip(1500 / len(runs) / (1 + (common.modes / 30) ** 2), 5, 50))
    settings, basis = Settings.of(seed, ess, max_sweeps, segment), Frequencies(common.modes, span)
    pulsars, arrays = [], {}
    for number, run in enumerate(runs):
        pulsar, arrays[f"matrix_{number}"], arrays[f"red_{number}"] = _reduced(run.folder, basis)
        pulsars.append(pulsar)
    np.savez(content := io.BytesIO(), **arrays)  # type: ignore[arg-type]
    names = {
        "title": f"{common.title}, {len(runs)} {'pulsars' if len(runs) > 1 else 'pulsar'}",
        "identity": array_identity(runs, common),
    }
    model = ArrayModel(common.process(span), pulsars)
    return store.create_array(model, names, content.getvalue(), settings)


def _reduced(folder: Path, common: Frequencies) -> tuple[ArrayPulsar, Floats, Floats]:
    """With its matrix and its red noise's draws. Only one pulsar is in memory at a time."""
    run = Run(folder)
    bound, red, place = run.bound, red_noise_of(run.bound), outline(run).direction
    matrix, constant = reduce_pulsar(bound, run.best_values(), common)
    direction = None if place is None else tuple(place.tolist())
    pulsar = ArrayPulsar(run.pulsar.name, run.id, float(constant), None, direction)
    if red is None:
        return pulsar, matrix, np.zeros((0, 0))
    assert isinstance(red.basis, FrequencySet)
    assert isinstance(red.kernel, Spectrum)
    priors = tuple(bound.parameters[slot].prior for slot in red.slots)
    modes, span, listed = len(red.basis.frequencies), run.pulsar.span, tuple(red.basis.frequencies)
    if isinstance(red.basis, Frequencies):
        span, listed = red.basis.span, ()
    process = RedProcess(f"{pulsar.name}_{red.name}", red.kernel, modes, span, priors, listed)
    draws = bound.values(np.concatenate(run.draws()[0]))[:, red.slots]
    return replace(pulsar, red=process), matrix, draws[:: max(1, len(draws) // 600)]


def with_free_wind(run: Run) -> BoundModel:
    """The NANOGrav paper's bins and r^-4.39 term, in place of the run's own wind."""
    wind = SolarWind(bin_days=WIND_BIN_DAYS, priors={N_439.key: N_439.default})
    fixed = {k: v for k, v in run.model.fixed.items() if N_EARTH.key not in k and k != N_439.key}
    priors = {
        k: v for k, v in run.model.priors.items() if N_EARTH.key not in k and N_439.key not in k
    }
    model = replace(run.model, label=FREE_WIND, solar_wind=wind, fixed=fixed, priors=priors)
    return BoundModel(run.pulsar, model)


def shared_wind(runs: Sequence[Run]) -> dict[str, SharedDensity]:
    check_combinable(runs)
    bins = common_bins([(run.record["pulsar"], run.model.solar_wind) for run in runs])
    check_one_meaning({run.record["pulsar"]: run.provenance() for run in runs})
    # In one order, so that the order in which runs are named does not change the draws.
    ordered = sorted(runs, key=lambda run: run.record["pulsar"])
    stages = tuple((run.record["pulsar"], run.folder, run.status().rounds) for run in ordered)
    return _shared(bins.edges, bins.bin_days, stages)


@lru_cache(maxsize=8)
def _shared(
    edges: tuple[float, ...] | None,
    bin_days: float | None,
    stages: tuple[tuple[str, Path, int], ...],
) -> dict[str, SharedDensity]:
    pulsars = {name: _gaussians(folder, rounds) for name, folder, rounds in stages}
    return share(SolarWind(edges, bin_days), pulsars)


@lru_cache(maxsize=128)
def _gaussians(folder: Path, rounds: int) -> Gaussians:
    run = Run(folder)
    return Gaussians.of(run.bound, np.concatenate(run.draws()[0]))


def with_fixed_wind(runs: Sequence[Run]) -> list[BoundModel]:
    """Each run's model, with the wind at the array's medians."""
    medians = {n: round(each.product.quantiles(0.5)[0], 3) for n, each in shared_wind(runs).items()}
    models = (replace(run.model.fixing(medians), label=FIXED_WIND) for run in runs)
    return [leniently_bound(r.pulsar, model)[0] for r, model in zip(runs, models, strict=True)]


def enterprise_files(runs: Sequence[Run]) -> dict[str, bytes]:
    check_combinable(runs)
    opened = (Run(run.folder) for run in runs)
    return array_files((run.bound, run.best_values()) for run in opened)


def unfavoured(run: Run) -> list[str]:
    """The parameters that switch off a part of the model for which B is under 10."""
    red, found = run.model.red_noise, readings(run, with_white=False).values()
    absent = (each.parameter for each in found if each.is_significant is False)
    return [each.label for each in absent if red is None or each.owner != red.name]
