"""Product-space chains, in which the parameters of a model that is off wander over their priors."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..data.formats.hdf5 import opened_hdf5, strings
from ..errors import InputError, read_json, read_text
from ..units import Floats

SWITCH = "nmodel"
_LISTING, _SUMMARY = "model_params.json", "runtime_info.txt"


def most_visited(draws: Mapping[str, Floats], path: Path) -> tuple[dict[str, Floats], str]:
    """The draws of that model's own parameters while it was on, and a note."""
    numbers, visits = np.unique(models := draws[SWITCH].round(), return_counts=True)
    number = int(numbers[visits.argmax()])
    is_array = path.is_file() and path.suffix == ".npy"
    folder = path if path.is_dir() else path.parent if is_array else None
    listed = (_in_folder(folder) if folder else _in_core(path)).get(str(number))
    if not listed and is_array and numbers.tolist() == [0]:
        # PPTA samples a single model in product space.
        own = {name: series for name, series in draws.items() if name != SWITCH}
        return own, f"Its {SWITCH} never leaves model 0, so it is read as a chain of one model."
    if not listed:
        remedy = (
            f"Put its {_SUMMARY} beside it, or a {_LISTING} such as "
            '{"0": ["name", …], "1": ["name", …]}.'
            if folder
            else "Save it as a HyperModelCore, or give the sampler's folder."
        )
        raise InputError(
            f"It is a product-space chain ({SWITCH}), and does not say which parameters belong to "
            f"model {number}. The others are draws of their priors. {remedy}"
        )
    # A summary lists a vector once, without the numbers of its elements.
    active = [n for n in draws if n != SWITCH and {n, re.sub(r"_\d+$", "[]", n)} & set(listed)]
    if not active:
        raise InputError(f"None of its parameters is among those listed for model {number}.")
    off = [name for name in draws if name != SWITCH and name not in active]
    note = f"Only the most visited model, {number}, is used."
    if off:
        note += f" Left out, as they were off in it: {', '.join(off)}."
    return {name: draws[name][models == number] for name in active}, note


def _in_folder(folder: Path) -> dict[str, list[str]]:
    """From la_forge's listing, or the summary that enterprise_extensions writes."""
    if (folder / _LISTING).is_file():
        listing = read_json(folder / _LISTING)
        if not isinstance(listing, dict) or not all(isinstance(v, list) for v in listing.values()):
            raise InputError(f"{_LISTING} must give a list of names for each model's number.")
        return {number: list(map(str, names)) for number, names in listing.items()}
    if not (folder / _SUMMARY).is_file():
        return {}
    _, *parts = re.split(r"(?m)^model (\d+)\s*$", read_text(folder / _SUMMARY))
    parameter = re.compile(r"(?m)^([^\s:]+):\w+\(.*\)(\[\d+\])?\s*$")
    return {
        number: [f"{name}[]" if size else name for name, size in parameter.findall(summary)]
        for number, summary in zip(parts[::2], parts[1::2], strict=True)
    }


def _in_core(path: Path) -> dict[str, list[str]]:
    with opened_hdf5(path) as file:
        listing = file.get("param_dict", {})
        return {number: strings(names).tolist() for number, names in listing.items()}
