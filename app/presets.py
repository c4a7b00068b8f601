"""The model files that ship with ptanoise, and both papers' prior sets."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any

from ptanoise_core.data.names import usual_name, with_ascii_minus
from ptanoise_core.data.pulsar import Pulsar, Truth
from ptanoise_core.data.solar import missing_geometry
from ptanoise_core.data.timing import has_dmx
from ptanoise_core.errors import InputError
from ptanoise_core.interop.noise_dictionary import MODE_COUNTS
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.events import Event
from ptanoise_core.model.model import Model
from ptanoise_core.model.modelfile import model_from_dict, parse_model
from ptanoise_core.model.processes import GP
from ptanoise_core.model.wind import N_EARTH, UNKNOWN_WIND
from ptanoise_core.units import DAY
from ptanoise_core.workflows.leakage import DMX_DAYS

GENERAL = (
    "dm-se",
    "dm-se-chromatic-qp",
    "dm-qp-chromatic-se",
    "nanograv-standard",
    "epta-default",
)

PRIOR_SETS: dict[str, dict[str, Any]] = {
    "NANOGrav": {
        "efac": [0.01, 10],
        "log10_equad": [-8.5, -5],
        "log10_ecorr": [-8.5, -5],
        "log10_A": [-20, -11],
    },
    "EPTA": {
        "efac": [0.1, 5],
        "log10_equad": [-9, -5],
        "log10_ecorr": [-9, -5],
        "log10_A": [-18, -10],
    },
}
"""The priors in which the papers differ. The EPTA paper has no ECORR, so that follows its EQUAD."""


RELEASED, INJECTED = "released", "injected"
FROM_PULSAR_FILE = {
    RELEASED: "As released with the data, for EPTA DR2 files",
    INJECTED: "As injected, for simulated pulsars",
}


@dataclass(frozen=True)
class Preset:
    """A model that was fitted to a pulsar, and a note of what that changed."""

    model: Model
    note: str = ""


@dataclass(frozen=True)
class UnfittedPreset(Model):
    """A preset that was loaded without a pulsar. It is fitted once it meets one."""


@cache
def shipped() -> dict[str, Model]:
    entries = (files("ptanoise.assets") / "presets").iterdir()
    return {
        entry.name.removesuffix(".toml"): parse_model(entry.read_bytes())
        for entry in sorted(entries, key=lambda entry: entry.name)
        if entry.name.endswith(".toml")
    }


def preset_names() -> list[str]:
    """The general ones first."""
    return list(dict.fromkeys([*GENERAL, *FROM_PULSAR_FILE, *shipped()]))


def preset_name(typed: str) -> str | None:
    spellings = {name.lower(): name for name in preset_names()}
    return spellings.get(with_ascii_minus(typed.strip()).lower())


def unfitted(name: str) -> UnfittedPreset:
    if name not in shipped():
        raise InputError(f"The preset '{name}' comes from a pulsar's file, so it needs a pulsar.")
    return UnfittedPreset(**vars(shipped()[name]))


def named_preset(pulsar: Pulsar, name: str) -> Preset:
    if name in shipped():
        return fitted_preset(pulsar, shipped()[name])
    if name == INJECTED and pulsar.truth is not None:
        return _injected(pulsar.truth)
    if name == RELEASED and (released := released_model(pulsar)):
        return Preset(released)
    lack = "No model was released with" if name == RELEASED else "Nothing was injected into"
    raise InputError(f"{lack} {pulsar.name}. Name a model file, or another preset such as dm-se.")


def _injected(truth: Truth) -> Preset:
    return Preset(replace(parse_model(truth.model_text), label="Injected model"))


def presets_by_name(pulsar: Pulsar) -> dict[str, Preset]:
    """Those that suit the pulsar. The first is the one to open it with."""
    presets = {}
    if pulsar.truth is not None:
        # The pulsar must open even without a plug-in that it was simulated with.
        with suppress(InputError):
            presets[INJECTED] = _injected(pulsar.truth)
    usual = usual_name(pulsar.name)
    for name in (*GENERAL, f"nanograv-{usual}", f"epta-{usual}"):
        if name in shipped():
            presets[name] = fitted_preset(pulsar, shipped()[name])
    if released := released_model(pulsar):
        presets[RELEASED] = Preset(released)
    return presets


def released_model(pulsar: Pulsar) -> Model | None:
    """The processes, mode counts and dips that an EPTA DR2 file's own noise values belong to."""
    noise = {name.removeprefix(f"{pulsar.name}_"): value for name, value in pulsar.noise.items()}
    priors = PRIOR_SETS["EPTA"]
    spectrum = {"kind": "powerlaw", "log10_A": priors["log10_A"]}
    gps = [
        spectrum | {"index": usual.profile.entry, "modes": int(noise[key])}
        for key, usual in MODE_COUNTS.items()
        if noise.get(key, 0) >= 1
    ]
    dips = (re.fullmatch(r"expd-([\d.]+)_(\d+)_(\d+)_t0", name) for name in noise)
    events = [
        {"kind": "dip", "index": float(dip[1]), "t0": [float(dip[2]), float(dip[3])]}
        for dip in dips
        if dip
    ]
    white = {"equad": "tn", "ecorr": False} | {key: priors[key] for key in ("efac", "log10_equad")}
    tables = {"label": "As released with the data", "white": white, "gp": gps, "event": events[:1]}
    # Only those files hold the red noise's mode count under the pulsar's bare name.
    return model_from_dict(tables) if gps or pulsar.name in pulsar.noise else None


def fitted_preset(pulsar: Pulsar, model: Model) -> Preset:
    """A preset means a kind of analysis, so it takes the form that these data allow."""
    model, notes = Model(**vars(model)), []
    if model.solar_wind and not pulsar.wind_is_known and not missing_geometry(pulsar):
        model = replace(model, solar_wind=None)
        notes.append(f"{UNKNOWN_WIND}, so this model adds none.")
    if model.dmx == "keep" and not has_dmx(pulsar):
        model = replace(model, dmx=DMX_DAYS)
        notes.append(f"These data have no DMX, so windows of {DMX_DAYS} days are built.")
    covered = _covered(pulsar, model)
    return Preset(covered.model, " ".join([covered.note, *notes]).strip())


def carried(model: Model, origin: Pulsar, pulsar: Pulsar) -> Preset:
    """A model that was built on `origin`, without what would mean something else on `pulsar`.

    Values fixed by name stay only for another data set of the same pulsar.
    """
    notes = []
    if model.fixed and usual_name(origin.name) != usual_name(pulsar.name):
        model = replace(model, fixed={})
        notes.append(f"The values that were fixed by name for {origin.name} are sampled.")
    if model.solar_wind and (note := _misplaced_wind(origin, pulsar, model.solar_wind.priors)):
        model, notes = replace(model, solar_wind=None), [*notes, note]
    return Preset(model, " ".join(notes))


def model_for(pulsar: Pulsar, built: BoundModel) -> Preset:
    """A model that is carried to an array's pulsar, as far as its data cover it."""
    moved = carried(built.model, built.pulsar, pulsar)
    covered = _covered(pulsar, moved.model)
    return Preset(covered.model, f"{covered.note} {moved.note}".strip())


def _misplaced_wind(origin: Pulsar, pulsar: Pulsar, wind: Mapping[str, Any]) -> str:
    """Why a wind with these keys, set up on `origin`, cannot go to `pulsar`; or nothing."""
    if N_EARTH.key not in wind or origin.wind_is_known == pulsar.wind_is_known:
        return ""
    was, now = ("a density", "an excess") if origin.wind_is_known else ("an excess", "a density")
    return f"The solar wind is off: its n_earth was {was}, and would be {now} on these data."


def _covered(pulsar: Pulsar, model: Model) -> Preset:
    """Without the parts that these data cannot have."""
    gps = tuple(gp for gp in model.gps if _selects_toas(pulsar, gp))
    events = tuple(event for event in model.events if _is_observed(pulsar, event))
    lost = [gp.name for gp in model.gps if gp not in gps]
    lost += [event.name for event in model.events if event not in events]
    notes = [f"Left out, as these data do not cover them: {', '.join(lost)}."] if lost else []
    model = replace(model, gps=gps, events=events)
    if model.solar_wind and (reason := missing_geometry(pulsar)):
        model = replace(model, solar_wind=None)
        notes.append(reason)
    return Preset(model, " ".join(notes))


def _selects_toas(pulsar: Pulsar, gp: GP) -> bool:
    try:
        return gp.role != "system" or bool(BoundModel(pulsar, Model(dmx="keep", gps=(gp,))))
    except InputError:
        return False


def _is_observed(pulsar: Pulsar, event: Event) -> bool:
    first, last = float(pulsar.toas.min() / DAY), float(pulsar.toas.max() / DAY)
    return (window := event.window) is None or (window.high > first and window.low < last)
