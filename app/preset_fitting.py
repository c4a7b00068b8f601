"""Fitting a model to other data than it was made for, and saying what that changed."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ptanoise_core.data.epochs import Epochs, Visits
from ptanoise_core.data.names import usual_name
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.data.selection import ALL_TOAS, BY_BACKEND, Selection, split_by
from ptanoise_core.data.solar import missing_geometry
from ptanoise_core.data.timing import has_dmx
from ptanoise_core.errors import InputError
from ptanoise_core.model.bases import FourierBasis
from ptanoise_core.model.bound import BoundModel, leniently_bound
from ptanoise_core.model.ecorr import EcorrLayer, layer_terms
from ptanoise_core.model.events import Event
from ptanoise_core.model.model import Model
from ptanoise_core.model.parameters import ParameterList
from ptanoise_core.model.processes import GP
from ptanoise_core.model.profiles import SOLAR
from ptanoise_core.model.wind import N_EARTH, UNKNOWN_WIND, is_wind_parameter
from ptanoise_core.units import DAY
from ptanoise_core.workflows.leakage import DMX_DAYS


@dataclass(frozen=True)
class Preset:
    """A model that was fitted to a pulsar, and a note of what that changed."""

    model: Model
    note: str = ""

    def changed(self, note: str, **changes: Any) -> Preset:
        return Preset(replace(self.model, **changes), f"{self.note} {note}".strip())


def fitted(pulsar: Pulsar, preset: Preset) -> Preset:
    """A preset means a kind of analysis, so it takes the form that these data allow."""
    preset = _covered(pulsar, preset)
    if preset.model.solar_wind and not pulsar.wind_is_known:
        preset = preset.changed(f"{UNKNOWN_WIND}, so this model adds none.", solar_wind=None)
    if preset.model.dmx == "keep" and not has_dmx(pulsar):
        note = f"These data have no DMX, so windows of {DMX_DAYS} days are built."
        preset = preset.changed(note, dmx=DMX_DAYS)
    elif preset.model.dmx != "keep" and not pulsar.dmx and has_dmx(pulsar):
        note = "The file holds no DMX values to restore, so DMX is kept, and takes the DM signal."
        preset = preset.changed(note, dmx="keep")
    return _without_idle_priors(pulsar, preset)


def carried(model: Model, origin: Pulsar, pulsar: Pulsar) -> Preset:
    """A model that was built on `origin`, without what would mean something else on `pulsar`.

    Values fixed by name stay only for another data set of the same pulsar, and so do priors that
    are given under the pulsar's name.
    """
    preset = Preset(model)
    if usual_name(origin.name) != usual_name(pulsar.name):
        if model.fixed:
            note = f"The values that were fixed by name for {origin.name} are sampled."
            preset = preset.changed(note, fixed={})
        shared = {n: p for n, p in model.priors.items() if not n.startswith(f"{origin.name}_")}
        if len(shared) < len(model.priors):
            note = f"The priors that were given under the name of {origin.name} are left out."
            preset = preset.changed(note, priors=shared)
    if note := _misplaced_wind(origin, pulsar, preset.model):
        preset = preset.changed(note, solar_wind=None)
    return _with_white_noise_for(pulsar, preset)


def model_for(pulsar: Pulsar, built: BoundModel) -> Preset:
    """A model that is carried to an array's pulsar, as far as its data cover it."""
    preset = _covered(pulsar, carried(built.model, built.pulsar, pulsar))
    return _without_idle_priors(pulsar, preset)


def _misplaced_wind(origin: Pulsar, pulsar: Pulsar, model: Model) -> str:
    """Why the model's wind, set up on `origin`, cannot go to `pulsar`; or nothing."""
    if model.solar_wind is None or origin.wind_is_known == pulsar.wind_is_known:
        return ""
    named = (name.removeprefix(f"{origin.name}_") for name in (*model.fixed, *model.priors))
    if N_EARTH.key not in model.solar_wind.priors and not any(map(is_wind_parameter, named)):
        return ""
    was, now = ("a density", "an excess") if origin.wind_is_known else ("an excess", "a density")
    return f"The solar wind is off: its n_earth was {was}, and would be {now} on these data."


def _covered(pulsar: Pulsar, preset: Preset) -> Preset:
    """Without the parts that these data cannot have."""
    model = preset.model
    on_wind = [gp for gp in model.gps if gp.profile == SOLAR]
    if (model.solar_wind or on_wind) and (reason := missing_geometry(pulsar)):
        gps = tuple(gp for gp in model.gps if gp not in on_wind)
        preset = preset.changed(reason, solar_wind=None, gps=gps)
    gps = _on_data(pulsar, preset.model.gps, _has_columns)
    events = _on_data(pulsar, model.events, _is_observed)
    kept = replace(model, gps=gps, events=events).names
    lost = ", ".join(name for name in model.names if name not in kept)
    note = f"Left out, as these data do not cover them: {lost}." if lost else ""
    return _with_white_noise_for(pulsar, preset.changed(note, gps=gps, events=events))


def _with_white_noise_for(pulsar: Pulsar, preset: Preset) -> Preset:
    white = preset.model.white
    selection = _present(pulsar, white.selection)
    if selection is None:
        note = f"No TOA lies in {white.selection}, so the white noise is for all TOAs."
        selection, preset = ALL_TOAS, preset.changed(note)
    white = replace(white, selection=selection)
    try:
        split_by(pulsar, white.by, selection.mask(pulsar), "[white]")
    except InputError:
        note = f"These TOAs cannot be split by -{white.by}, so the white noise is by backend."
        white, preset = replace(white, by=BY_BACKEND), preset.changed(note)
    layers = _on_data(pulsar, preset.model.ecorrs, _has_epochs)
    kept = [layer.name for layer in layers]
    lost = ", ".join(layer.name for layer in preset.model.ecorrs if layer.name not in kept)
    note = f"Left out, as these data have no epoch for them: {lost}." if lost else ""
    return preset.changed(note, white=white, ecorrs=layers)


def _without_idle_priors(pulsar: Pulsar, preset: Preset) -> Preset:
    if not preset.model.priors:
        return preset
    idle = leniently_bound(pulsar, replace(preset.model, fixed={}))[1]
    priors = {name: prior for name, prior in preset.model.priors.items() if name not in idle}
    note = f"Priors of no parameter here are left out: {', '.join(idle)}." if idle else ""
    return preset.changed(note, priors=priors)


def _on_data[Part: (GP, Event, EcorrLayer)](
    pulsar: Pulsar, parts: Iterable[Part], acts: Callable[[Pulsar, Part], bool]
) -> tuple[Part, ...]:
    """Those that act on some TOAs, with selections that these data accept. `acts` may refuse."""
    found = []
    for part in parts:
        if (selection := _present(pulsar, part.selection)) is not None:
            with suppress(InputError):
                if acts(pulsar, narrowed := replace(part, selection=selection)):
                    found.append(narrowed)
    return tuple(found)


def _present(pulsar: Pulsar, selection: Selection) -> Selection | None:
    """The same TOAs, without the patterns that none has. None if that leaves no TOA."""

    def is_met(condition: Selection) -> bool:
        try:
            return bool(condition.mask(pulsar).any())
        except InputError:
            return False

    if is_met(selection):
        return selection
    backend = tuple(each for each in selection.backend if is_met(Selection(backend=(each,))))
    flags = tuple(
        (name, tuple(each for each in patterns if is_met(Selection(flags=((name, (each,)),)))))
        for name, patterns in selection.flags
    )
    if (selection.backend and not backend) or not all(patterns for _, patterns in flags):
        return None
    exclude = selection.exclude and _present(pulsar, selection.exclude)
    narrowed = replace(selection, backend=backend, flags=flags, exclude=exclude)
    return narrowed if is_met(narrowed) else None


def _has_columns(pulsar: Pulsar, gp: GP) -> bool:
    """Its TOAs may span too little for a process, or for one frequency at its cadence."""
    selected = gp.selection.mask(pulsar)
    if not gp.selection.is_everything:
        return gp.basis.columns(pulsar, Visits.apart(Epochs.of(pulsar)), selected).size > 0
    return not isinstance(gp.basis, FourierBasis) or gp.basis.count(pulsar, selected) > 0


def _has_epochs(pulsar: Pulsar, layer: EcorrLayer) -> bool:
    return bool(layer_terms(layer, pulsar, ParameterList()))


def _is_observed(pulsar: Pulsar, event: Event) -> bool:
    mjd = pulsar.toas[event.selection.mask(pulsar)] / DAY
    first, last = float(mjd.min()), float(mjd.max())
    return (window := event.window) is None or (window.high > first and window.low < last)
