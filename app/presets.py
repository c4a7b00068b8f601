"""The model files that ship with ptanoise, and both papers' prior sets."""

import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cache
from importlib.resources import files
from typing import Any

from ptanoise_core.data.collaborations import collaborations_of
from ptanoise_core.data.names import usual_name, with_ascii_minus
from ptanoise_core.data.pulsar import Pulsar, Truth
from ptanoise_core.errors import InputError
from ptanoise_core.interop.noise_conventions import MODE_COUNTS
from ptanoise_core.model.model import Model
from ptanoise_core.model.modelfile import model_from_dict, parse_model
from ptanoise_core.units import DAY

from .preset_fitting import Preset as Preset
from .preset_fitting import fitted
from .preset_fitting import model_for as model_for

GENERAL = (
    "dm-se",
    "dm-se-chromatic-qp",
    "dm-qp-chromatic-se",
    "nanograv-standard",
    "nanograv-15",
    "epta-default",
    "ppta-dr3",
    "mpta",
    "inpta",
)
_OF_COLLABORATIONS = {
    ("NANOGrav",): "nanograv-standard",
    ("EPTA",): "epta-default",
    # The EPTA's second release comes with InPTA's TOAs.
    ("EPTA", "InPTA"): "epta-default",
    ("PPTA",): "ppta-dr3",
    ("MPTA",): "mpta",
    ("InPTA",): "inpta",
}
_AFTER_12P5_YEARS_MJD = 58000
"""NANOGrav's 12.5-year release ends at MJD 57934."""
_ADDITIONS = ".additions.toml"
"""Ends the name of a file of the parts that a preset has only for some pulsars."""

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
class UnfittedPreset(Model):
    """A preset that was loaded without a pulsar. It is fitted once it meets one."""

    preset: str = ""


@cache
def _files() -> dict[str, bytes]:
    entries = sorted((files("ptanoise.assets") / "presets").iterdir(), key=lambda each: each.name)
    return {entry.name: entry.read_bytes() for entry in entries if entry.name.endswith(".toml")}


@cache
def shipped() -> dict[str, Model]:
    """Without what a preset adds for single pulsars."""
    return {
        name.removesuffix(".toml"): parse_model(content)
        for name, content in _files().items()
        if not name.endswith(_ADDITIONS)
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
    return UnfittedPreset(**vars(shipped()[name]), preset=name)


def fitted_preset(pulsar: Pulsar, loaded: UnfittedPreset) -> Preset:
    model = Model(**{each.name: getattr(loaded, each.name) for each in fields(Model)})
    return fitted(pulsar, with_own_parts(model, loaded.preset, pulsar.name))


def with_own_parts(model: Model, preset: str, pulsar_name: str) -> Preset:
    """With what that preset has for this pulsar and not for all."""
    if (content := _files().get(preset + _ADDITIONS)) is None:
        return Preset(model)

    def names_it(table: dict[str, Any]) -> bool:
        return usual_name(pulsar_name) in map(usual_name, table.pop("pulsars"))

    if not names_it(tables := tomllib.loads(content.decode())):
        note = f"{preset} has no model of {pulsar_name}, so this is what all its pulsars share."
        return Preset(model, note)
    own = model_from_dict({key: list(filter(names_it, each)) for key, each in tables.items()})
    parts = {key: getattr(model, key) + getattr(own, key) for key in ("ecorrs", "gps", "events")}
    return Preset(replace(model, **parts))


def named_preset(pulsar: Pulsar, name: str) -> Preset:
    if name in shipped():
        return fitted_preset(pulsar, unfitted(name))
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
            presets[name] = named_preset(pulsar, name)
    if released := released_model(pulsar):
        presets[RELEASED] = Preset(released)
    first = next(name for name in (INJECTED, RELEASED, _usual_preset(pulsar)) if name in presets)
    return {first: presets[first], **presets}


def _usual_preset(pulsar: Pulsar) -> str:
    """That of the collaboration which took the data. None has one for IPTA's combinations."""
    takers = collaborations_of(pulsar)
    if takers == ("NANOGrav",) and pulsar.toas.max() > _AFTER_12P5_YEARS_MJD * DAY:
        return "nanograv-15"
    return _OF_COLLABORATIONS.get(takers, GENERAL[0])


def released_model(pulsar: Pulsar) -> Model | None:
    """The processes, mode counts and dips that an EPTA DR2 file's own noise values belong to."""
    if pulsar.provenance.par is not None:
        return None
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
