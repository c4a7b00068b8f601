"""The model files that ship with ptanoise, and both papers' prior sets."""

import re
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any

from ptanoise_core.data.names import usual_name
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.data.solar import missing_geometry
from ptanoise_core.data.timing import has_dmx
from ptanoise_core.errors import InputError
from ptanoise_core.jobs.leakage import DMX_DAYS
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.modelfile import model_from_dict, parse_model
from ptanoise_core.model.parameters import Uniform
from ptanoise_core.model.spec import GP, Event, Model
from ptanoise_core.units import DAY

_GENERAL = (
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


@dataclass(frozen=True)
class Preset:
    model: Model
    note: str = ""


@cache
def shipped() -> dict[str, Model]:
    entries = (files("ptanoise.assets") / "presets").iterdir()
    return {
        entry.name.removesuffix(".toml"): parse_model(entry.read_bytes())
        for entry in entries
        if entry.name.endswith(".toml")
    }


def presets_for(pulsar: Pulsar) -> dict[str, Preset]:
    """By label. The first is the one to open the pulsar with."""
    name = usual_name(pulsar.name)
    keys = [*_GENERAL, f"nanograv-{name}", f"epta-{name}"]
    presets = [fitted_to(pulsar, shipped()[key]) for key in keys if key in shipped()]
    if released := released_model(pulsar):
        presets.append(Preset(released))
    if pulsar.truth is not None:
        presets.insert(
            0, Preset(replace(parse_model(pulsar.truth.model_text), label="Injected model"))
        )
    return {preset.model.label: preset for preset in presets}


def released_model(pulsar: Pulsar) -> Model | None:
    """The processes, mode counts and dips that an EPTA DR2 file's own noise values belong to."""
    noise = {name.removeprefix(f"{pulsar.name}_"): value for name, value in pulsar.noise.items()}
    priors = PRIOR_SETS["EPTA"]
    spectrum = {"kind": "powerlaw", "log10_A": priors["log10_A"]}
    counts = {0: "red_components", 2: "dm_gp_components", 4: "chrom_components"}
    gps = [
        spectrum | {"index": index, "modes": int(noise[key])}
        for index, key in counts.items()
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


def model_for(pulsar: Pulsar, model: Model) -> Model:
    """One model carried to another pulsar: that pulsar's own version, if it is a preset."""
    preset = presets_for(pulsar).get(model.label)
    return (preset or fitted_to(pulsar, replace(model, fixed={}))).model


def fitted_to(pulsar: Pulsar, model: Model) -> Preset:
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
    if model.dmx == "keep" and not has_dmx(pulsar):
        model = replace(model, dmx=DMX_DAYS)
        notes.append(f"These data have no DMX, so windows of {DMX_DAYS} days are built.")
    return Preset(model, " ".join(notes))


def _selects_toas(pulsar: Pulsar, gp: GP) -> bool:
    try:
        return gp.role != "system" or bool(BoundModel(pulsar, Model(dmx="keep", gps=(gp,))))
    except InputError:
        return False


def _is_observed(pulsar: Pulsar, event: Event) -> bool:
    window = event.priors.get("t0")
    first, last = float(pulsar.toas.min() / DAY), float(pulsar.toas.max() / DAY)
    return not isinstance(window, Uniform) or (window.high > first and window.low < last)
