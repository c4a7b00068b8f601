"""The EPTA paper's protocol (its section 5)."""

import re
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from ...data.epochs import Epochs
from ...data.pulsar import Pulsar
from ...data.selection import Selection
from ...model.ecorr import ECORR
from ...model.model import Model
from ...model.modelfile import model_from_dict
from ...model.priors import Uniform
from ...model.processes import CHROMATIC, DM, RED_NOISE
from ...model.variants import unused_name, with_process, without
from ...units import DAY, YEAR, Mask
from .decisions import Decider
from .events import add_events

SCREENING, DECISIVE = 10.0, 100.0
MIN_SPAN = 3 * YEAR
BANDS_MHZ = ([0, 1000], [1000, 2000], [2000, 3000], [3000, 10000])
_RED, _DM, _SCATTERING = RED_NOISE.name, DM.name, CHROMATIC.name
_SHORT = {_RED: "RN", _DM: "DMv", _SCATTERING: "Sv"}
_MODES = {
    _RED: (10, 15, 20, 30, 150),
    _DM: (30, 50, 70, 100, 150),
    _SCATTERING: (30, 50, 70, 100, 150),
}
ECORR_QUESTION = "ECORR"


def select(search: Decider) -> Model:
    pulsar = search.pulsar
    # More frequencies than observing days would add columns but no freedom.
    days = len(np.unique(pulsar.toas // DAY))
    counts = {name: [n for n in each if n <= max(days, each[0])] for name, each in _MODES.items()}
    modes = {_RED: min(30, counts[_RED][-1]), _DM: min(100, counts[_DM][-1])}
    modes[_SCATTERING] = counts[_SCATTERING][-1]
    model = model_from_dict(
        {"white": {"equad": "tn", "efac": [0.1, 5], "log10_equad": [-9, -5], "ecorr": False}}
    )
    # The flexible fit has system noise too, or that would be frozen into the white noise.
    flexible, systems = _with_only(model, modes, tuple(_SHORT)), _systems(search)
    for number, selection in enumerate(systems.values()):
        flexible = _power_law(flexible, f"system_{number}", 15, **selection)
    flexible = _ecorr(search, flexible)
    search.fix_white_noise(flexible)

    model = _with_only(replace(model, white=flexible.white), modes, (_RED, _DM))
    for name in (_DM, _RED):
        model = _mode_count(search, model, name, counts[name], modes)
    model = _combination(search, model, modes)
    if model.gp(_SCATTERING):
        model = _mode_count(search, model, _SCATTERING, counts[_SCATTERING], modes)
    before = model = _free_index(search, model, modes)
    model = add_events(search, model, DECISIVE)
    model = _local_noise(search, model, "System", systems)
    model = _local_noise(search, model, "Band", _bands(search))
    return model if model is before else _combination(search, model, modes)


def can_have_ecorr(pulsar: Pulsar) -> bool:
    return bool((Epochs.of(pulsar).sizes > 1).any())


def _ecorr(search: Decider, flexible: Model) -> Model:
    """The paper has none. Asked beside every process, since ECORR can stand in for any of them."""
    if not can_have_ecorr(search.pulsar):
        search.note(ECORR_QUESTION, "none", "No epoch has two TOAs.")
        return flexible
    priors = {**flexible.white.priors, ECORR.key: Uniform(-9.0, -5.0)}
    with_ecorr = replace(flexible, white=replace(flexible.white, ecorr=True, priors=priors))
    return search.choose(ECORR_QUESTION, {"none": flexible, "added": with_ecorr}, SCREENING)


def _power_law(model: Model, name: str, modes: int, **settings: Any) -> Model:
    return with_process(model, name, "powerlaw", modes=modes, log10_A=[-18, -10], **settings)


def _with_only(model: Model, modes: dict[str, int], names: tuple[str, ...]) -> Model:
    for name in _SHORT:
        model = _power_law(model, name, modes[name]) if name in names else without(model, name)
    return model


def _mode_count(
    search: Decider, model: Model, name: str, counts: list[int], modes: dict[str, int]
) -> Model:
    options = {f"{_SHORT[name]}{count}": _power_law(model, name, count) for count in counts}
    model = search.choose(f"Modes of {_SHORT[name]}", options, SCREENING)
    modes[name] = next(
        count for count, each in zip(counts, options.values(), strict=True) if each is model
    )
    return model


def _combination(search: Decider, model: Model, modes: dict[str, int]) -> Model:
    """Fewer processes are simpler; among as many, the most probable comes first."""
    subsets = [names for size in range(4) for names in combinations(_SHORT, size)]
    models = [_with_only(model, modes, names) for names in subsets]
    factors = search.factors("Processes", models[0], models)
    order = sorted(range(len(subsets)), key=lambda n: (len(subsets[n]), -factors[n].value))
    options = {"_".join(map(_SHORT.__getitem__, subsets[n])) or "none": models[n] for n in order}
    return search.choose("Processes", options, DECISIVE)


def _free_index(search: Decider, model: Model, modes: dict[str, int]) -> Model:
    """Where the index settles tells what the chromatic noise is, and whether any is left over."""

    def with_free_index(base: Model) -> Model:
        return _power_law(base, "free_chrom", modes[_DM], index=[0, 7])

    alone = with_free_index(_with_only(model, modes, (_RED,)))
    run = search.fit("Free index", alone)
    index = run.status().estimates[f"{search.pulsar.name}_free_chrom_idx"]
    outcome = f"χ = {index.median:.2f} (68%: {index.q16:.2f} to {index.q84:.2f})"
    search.note(
        "Free index beside red noise alone", outcome, f"Run {run.id}. DM has 2, scattering 4."
    )
    options = {"none": model, "added": with_free_index(model)}
    return search.choose("Further noise with a free index", options, DECISIVE)


def _is_testable(pulsar: Pulsar, selected: Mask) -> bool:
    return bool(selected.any() and not selected.all() and np.ptp(pulsar.toas[selected]) >= MIN_SPAN)


def _systems(search: Decider) -> dict[str, dict[str, Any]]:
    pulsar = search.pulsar
    names = [name for name in pulsar.backend_names if _is_testable(pulsar, pulsar.backends == name)]
    if skipped := [name for name in pulsar.backend_names if name not in names]:
        search.note("Systems skipped", ", ".join(skipped), "Under three years, or all of the data.")
    return {name: {"backend": name} for name in names}


def _bands(search: Decider) -> dict[str, dict[str, Any]]:
    return {
        f"{low}-{high}MHz": {"band": [low, high]}
        for low, high in BANDS_MHZ
        if _is_testable(search.pulsar, Selection(band=(low, high)).mask(search.pulsar))
    }


def _local_noise(
    search: Decider, model: Model, what: str, selections: dict[str, dict[str, Any]]
) -> Model:
    """Screen each selection alone, then add those that passed, the strongest first."""

    def added(base: Model, label: str, index: int) -> Model:
        stem = re.sub(r"[^\w.+-]", "_", f"{what.lower()}_{label}")[:50]
        return _power_law(base, unused_name(stem, base.names), 30, index=index, **selections[label])

    passed = {}
    trials = {label: added(model, label, 0) for label in selections}
    factors = search.factors(f"{what} noise", model, list(trials.values())) if trials else []
    for (label, trial), factor in zip(trials.items(), factors, strict=True):
        options = {"screened out": model, "passes": trial}
        if search.choose(f"Screening {what.lower()} noise in {label}", options, SCREENING) is trial:
            passed[label] = factor.value
    for label in sorted(passed, key=lambda each: -passed[each]):
        kinds = {"achromatic": added(model, label, 0)}
        kinds |= {"DM-like": added(model, label, 2)} if what == "System" else {}
        best = search.choose(f"Kind of {what.lower()} noise in {label}", kinds, 1.0)
        model = search.choose(f"{what} noise in {label}", {"none": model, "added": best}, DECISIVE)
    return model
