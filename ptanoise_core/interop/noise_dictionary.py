"""Noise dictionaries: `{parameter: value}` as the collaborations release them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..data.formats.feather import decode_feather
from ..data.names import with_ascii_minus
from ..data.partim.par import Par
from ..errors import InputError, decode_text, naming, parse_json, read_bytes
from ..model.bound import BoundModel
from ..model.priors import Fixed
from ..toml_tables import is_number
from .gamma_sign import RED_GAMMA, RED_GAMMA_SIGN, stating_sign
from .noise_agreement import agreeing, mode_notes
from .noise_conventions import DM_AMPLITUDE as DM_AMPLITUDE
from .noise_conventions import DM_CONVENTIONS as DM_CONVENTIONS
from .noise_conventions import TEMPONEST_SHIFT as TEMPONEST_SHIFT
from .noise_conventions import Converter
from .noise_names import Finder, own_entries
from .par_noise import par_noise

_STATEMENTS = (DM_AMPLITUDE, RED_GAMMA_SIGN)
"""The entries that say how to read the others."""


@dataclass(frozen=True)
class Match:
    """What a dictionary fixes in a model, by the model's names, and what became of the rest."""

    used: dict[str, Any]
    unused: list[str]
    notes: list[str]


def read_noise(path: Path | str) -> dict[str, Any]:
    return parse_noise(read_bytes(Path(path)), Path(path).name)


def parse_noise(content: bytes, source: str) -> dict[str, Any]:
    """By the suffix of `source`: a par file's keywords, a feather file's own, a list, or JSON."""
    path = Path(source)
    match path.suffix.lower():
        case ".feather":
            with naming(path):
                return dict(decode_feather(content).noise)
        case ".par":
            par = Par(decode_text(content, source))
            with naming(path):
                return stating_sign(par_noise(par))
        case ".txt" if not content.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{"):
            return _listed(decode_text(content, source), source)
    noise = parse_json(content, source)
    if not isinstance(noise, dict):
        raise InputError(f"{source} must hold one JSON object of {{parameter: value}}.")
    return noise


def _listed(text: str, source: str) -> dict[str, Any]:
    """A name and a value to a line, as in NANOGrav's 9-year release."""
    noise = {}
    for number, line in enumerate(with_ascii_minus(text).splitlines(), 1):
        try:
            if words := line.partition("#")[0].split():
                name, value = words
                noise[name] = float(value)
        except ValueError:
            raise InputError(f"{source}, line {number}: expected a name and a number.") from None
    return noise


def match_noise(bound: BoundModel, noise: Mapping[str, Any]) -> Match:
    """Find the model's parameters in `noise`, converting the conventions that differ.

    A value is a number, or an array of draws. `unused` lists this pulsar's other entries; those of
    other pulsars are only counted.
    """
    values = {name: value for name, value in noise.items() if name not in _STATEMENTS}
    finder = Finder(bound, entries := own_entries(bound.pulsar.name, values))
    slots = {entry: slot for entry in entries if (slot := finder.slot(entry)) is not None}
    converter = Converter(bound, noise, entries, {slot: entry for entry, slot in slots.items()})
    agreed, used = agreeing(bound, entries, slots), dict[str, Any]()
    for entry, slot in slots.items():
        parameter, value = bound.parameters[slot], converter.value(entry, slot)
        for extreme in (np.min(value), np.max(value)):
            parameter.quantity.check(Fixed(float(extreme)), entry.name)
        plain = value if np.ndim(value) else float(value)
        if not np.allclose(used.setdefault(parameter.name, plain), value, rtol=0, atol=1e-9):
            raise InputError(f"The noise dictionary gives {parameter.name} twice, differently.")
    if not used:
        raise InputError(
            f"The noise dictionary names no parameter of this model of {bound.pulsar.name}, such "
            f"as '{bound.parameters[0].name}'."
        )
    unused = [entry for entry in entries if entry not in slots and entry not in agreed]
    notes = [*converter.notes, *mode_notes(bound, entries, used)]
    if count := sum(map(finder.is_layer, unused)):
        notes.append(
            f"{count} ECORR entries are layers that this model lacks. None stands in for a "
            "backend's ECORR."
        )
    if foreign := len(values) - len(entries):
        notes.append(f"{foreign} entries belong to other pulsars.")
    return Match(used, [entry.name for entry in unused], notes)


def apply_noise(
    bound: BoundModel, noise: Mapping[str, Any], keeps_named: bool = False
) -> tuple[BoundModel, Match]:
    """Fix what `noise` names. The notes say where the model already fixed another value.

    The dictionary's is then taken, unless `keeps_named` and the model's is in [fixed].
    """
    match, notes = match_noise(bound, noise), []
    named = {bound.slot(name) for name in bound.model.fixed} if keeps_named else set()
    used = {name: value for name, value in match.used.items() if bound.slot(name) not in named}
    for parameter in bound.parameters:
        name, own = parameter.name, parameter.prior.low
        if not parameter.prior.is_free and (value := match.used.get(name, own)) != own:
            notes.append(
                f"{name} was fixed at {own:g}; the dictionary's {value:g} replaces that."
                if name in used
                else f"{name} stays at {own:g}, as fixed by name; the dictionary has {value:g}."
            )
    applied = Match(used, match.unused, [*notes, *match.notes])
    return BoundModel(bound.pulsar, bound.model.fixing(used)), applied


def entries_for(bound: BoundModel, noise: Mapping[str, Any]) -> dict[str, Any]:
    """Those that decide what the dictionary means for this pulsar, whatever its model."""
    slopes = {n: v for n, v in noise.items() if n.endswith(RED_GAMMA) and is_number(v)}
    # Other pulsars' slopes tell whether this one's is negated, and the steepest speaks for all.
    steepest = max(slopes, key=slopes.__getitem__, default="")
    kept = {*(entry.name for entry in own_entries(bound.pulsar.name, noise)), steepest}
    return {name: value for name, value in noise.items() if name in kept}
