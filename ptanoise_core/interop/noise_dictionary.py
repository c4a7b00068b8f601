"""Noise dictionaries: `{parameter: value}` as the collaborations release them."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError, parse_json, read_bytes
from ..model.bound import BoundModel

_EQUAD = re.compile(r"(?P<backend>.*)_log10_(?P<form>t2|tn|)equad")


@dataclass(frozen=True)
class Match:
    """What a dictionary fixes in a model, by the model's names, and what became of the rest."""

    used: dict[str, float]
    unused: list[str]
    notes: list[str]


def read_noise(path: Path | str) -> dict[str, Any]:
    return parse_noise(read_bytes(Path(path)), Path(path).name)


def parse_noise(content: bytes, source: str) -> dict[str, Any]:
    noise = parse_json(content, source)
    if not isinstance(noise, dict):
        raise InputError(f"{source} must hold one JSON object of {{parameter: value}}.")
    return noise


def match_noise(bound: BoundModel, noise: Mapping[str, Any]) -> Match:
    """Find the model's parameters in `noise`, converting the conventions that differ.

    `unused` lists this pulsar's other entries; those of other pulsars are only counted.
    """
    noise = {name.strip().replace("−", "-"): value for name, value in noise.items()}
    used: dict[str, float] = {}
    unused, notes, foreign = [], [], 0
    for name, value in noise.items():
        slot = _slot(bound, name)
        if slot is None or value is None:
            if re.match(r"[BJ]\d{4}[+-]\d+\w?_", name) and not name.startswith(
                f"{bound.pulsar.name}_"
            ):
                foreign += 1
            else:
                unused.append(name)
            continue
        parameter = bound.parameters[slot]
        value = _number(name, value)
        if parameter.quantity.key == "gamma" and value < 0:
            value = -value
            notes.append(f"{name} was a negative index, and is read as γ = {value:g}.")
        if (given := _EQUAD.fullmatch(name)) and _form(given) != bound.model.white.equad:
            efac = _efac(bound, noise, given["backend"], name)
            value += math.log10(efac) * (1 if _form(given) == "t2" else -1)
            notes.append(f"{name} was converted to {parameter.quantity.key} with its EFAC.")
        parameter.quantity.check(value, name)
        if not math.isclose(used.setdefault(parameter.name, value), value, abs_tol=1e-9):
            raise InputError(f"The noise dictionary gives {parameter.name} twice, differently.")
    if not used:
        raise InputError(
            f"The noise dictionary names no parameter of this model of {bound.pulsar.name}, "
            f"such as '{bound.parameters[0].name}'."
        )
    if foreign:
        notes.append(f"{foreign} entries belong to other pulsars.")
    return Match(used, unused, notes)


def _form(equad: re.Match[str]) -> str:
    # A bare log10_equad predates enterprise 3.3, when there was only the TempoNest form.
    return equad["form"] or "tn"


def _slot(bound: BoundModel, name: str) -> int | None:
    if equad := _EQUAD.fullmatch(name):
        return bound.slot(f"{equad['backend']}_log10_{bound.model.white.equad}equad")
    return bound.slot(name.replace("basis_ecorr_", ""))


def _efac(bound: BoundModel, noise: Mapping[str, Any], backend: str, needed_by: str) -> float:
    name = f"{backend}_efac"
    slot = bound.slot(name)
    if noise.get(name) is None or slot is None:
        raise InputError(
            f"{needed_by} is in the other EQUAD convention than the model's, and cannot be "
            f"converted without {name}. Add that, or change the model's equad."
        )
    efac = _number(name, noise[name])
    bound.parameters[slot].quantity.check(efac, name)
    return efac


def _number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise InputError(f"The noise dictionary's {name} = {value!r} is not a number.")
    return float(value)
