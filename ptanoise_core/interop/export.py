"""A model as an enterprise PTA, or as a folder that samples it without ptanoise.

Both come from the modules `enterprise_*`, which are exported as they are. The model travels as
JSON, so no name or label ever becomes code.
"""

import io
import json
import re
import sys
import zipfile
from collections.abc import Iterable
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..data.flag_table import FlagTable
from ..data.formats.feather import encode_feather
from ..data.pulsar import Pulsar
from ..data.selection import BY_BACKEND, Selection
from ..errors import InputError
from ..likelihood.array import red_noise_of
from ..model.bases import FourierBasis
from ..model.bound import BoundModel
from ..model.ecorr import Ecorr
from ..model.events import EventDelay
from ..model.parts import Kind
from ..model.processes import PulsarProcess
from ..model.variants import unused_name
from ..model.wind import STEEP_POWER, is_wind_parameter
from ..units import Floats, Ints
from .gamma_sign import stating_sign

_SOURCES = {"sample.py": "enterprise_script.py", "search.py": "enterprise_array.py"}


@cache
def missing_enterprise() -> str | None:
    if find_spec("enterprise") and find_spec("enterprise_extensions"):
        return None
    return "enterprise is not installed. The conda environment (environment.yml) has it."


def to_pta(bound: BoundModel) -> Any:
    """An enterprise PTA with the same likelihood, priors and parameter names."""
    if reason := missing_enterprise():
        raise InputError(reason)
    # enterprise prints as it loads, and standard output may be reserved for JSON.
    with redirect_stdout(sys.stderr):
        from enterprise.pulsar import FeatherPulsar

        from .enterprise_model import build_pta

        return build_pta(FeatherPulsar.read_feather(pa.BufferReader(_data(bound))), describe(bound))


def export_archive(bound: BoundModel) -> bytes:
    """A zip file of sample.py and its modules, model.json and pulsar.feather."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, script in _scripts("sample.py").items():
            archive.writestr(name, script)
        archive.writestr("model.json", json.dumps(describe(bound), indent=1))
        archive.writestr("pulsar.feather", _data(bound))
    return content.getvalue()


def array_files(fits: Iterable[tuple[BoundModel, Floats]]) -> dict[str, bytes]:
    """Each pulsar's data and model, one noise dictionary, and search.py, which samples them."""
    found = _scripts("search.py", "sample.py")
    noise: dict[str, float] = {}
    for bound, values in fits:
        name, model, red = bound.pulsar.name, describe(bound), red_noise_of(bound)
        # Pulsars that were fitted apart each have their own solar wind.
        names = {n: f"{name}_{n}" if is_wind_parameter(n) else n for n in model["parameters"]}
        for term in model["solar_wind"]:
            term["parameter"] = names[term["parameter"]]
        model["parameters"] = {names[old]: prior for old, prior in model["parameters"].items()}
        model["sampled"] = list(_names(bound, red.slots).values()) if red else []
        noise |= dict(zip(names.values(), values.tolist(), strict=True))
        stem = unused_name(re.sub(r"[^\w+-]", "_", name), [Path(path).stem for path in found])
        found[f"models/{stem}.json"] = json.dumps(model, indent=1).encode()
        found[f"data/{stem}.feather"] = _data(bound)
    return found | {"noise.json": json.dumps(stating_sign(noise), indent=1).encode()}


def _scripts(*commands: str) -> dict[str, bytes]:
    """These, and the modules that they import, as files of one folder outside any package."""
    found = {}
    for name in (*commands, "enterprise_model.py", "enterprise_formulas.py"):
        source = (files(__package__) / _SOURCES.get(name, name)).read_text(encoding="utf-8")
        source = source.replace("from .enterprise_script", "from sample")
        found[name] = source.replace("from . import", "import").replace("from .", "from ").encode()
    return found


def _data(bound: BoundModel) -> bytes:
    """Each selection travels as a flag, which is "1" on its TOAs."""
    parts: list[Any] = [*bound.model.components, bound.model.white]
    flags: dict[str, Any] = dict(FlagTable.of(bound.pulsar.flags).columns)
    for part in parts:
        if flag := _flag(part.selection):
            flags[flag] = np.where(part.selection.mask(bound.pulsar), "1", "")
    if flag := _split_flag(bound):
        labels = np.full(bound.pulsar.n_toas, "", dtype=object)
        for efac in bound.white.efacs:
            labels[efac.rows] = efac.owner
        flags[flag] = labels.astype(str)
    for term in _layer_terms(bound):
        is_inside = np.isin(np.arange(bound.pulsar.n_toas), term.rows)
        flags[_ecorr_flag(term)] = np.where(is_inside, "1", "")
    return encode_feather(replace(as_modelled(bound), flags=flags))


def _flag(selection: Selection) -> str | None:
    return None if selection.is_everything else f"select {selection}"


def _split_flag(bound: BoundModel) -> str | None:
    """Unlike the flag `by` itself, which a TOA may repeat, it has one value for each TOA."""
    return None if (by := bound.model.white.by) == BY_BACKEND else f"by {by}"


def _ecorr_flag(term: Ecorr) -> str:
    return f"ecorr {term.owner}"


def _layer_terms(bound: BoundModel) -> list[Ecorr]:
    return [term for term in bound.white.ecorrs if term.layer in bound.model.ecorrs]


def as_modelled(bound: BoundModel) -> Pulsar:
    """The pulsar with the residuals and timing columns that the model's likelihood uses."""
    pulsar, model = bound.pulsar, bound.model
    return replace(
        pulsar,
        residuals=bound.timing.residuals,
        design=bound.timing.columns,
        design_names=(),
        dmx=pulsar.dmx if model.dmx == "keep" else (),
        applied_wind=None if model.solar_wind else pulsar.applied_wind,
    )


def describe(bound: BoundModel) -> dict[str, Any]:
    """The model with nothing left to defaults, in the terms of `enterprise_model`."""
    white, layers = bound.model.white, _layer_terms(bound)
    return {
        "label": bound.model.title,
        "parameters": {parameter.name: parameter.prior.exported for parameter in bound.parameters},
        "white": {
            "equad": white.equad,
            "flag": _flag(white.selection),
            "by": _split_flag(bound),
            "backends": [term.owner for term in bound.white.efacs],
            "ecorr_backends": [term.owner for term in bound.white.ecorrs if term not in layers],
        },
        "ecorrs": [_ecorr(bound, term) for term in layers],
        "gps": [_process(bound, process) for process in bound.processes],
        "free_index_terms": [_terms(bound, process) for process in bound.free_terms.processes],
        "events": [_event(bound, event) for event in bound.events],
        "solar_wind": _solar_wind(bound),
    }


def _names(bound: BoundModel, slots: Ints) -> dict[str, str]:
    chosen = [bound.parameters[slot] for slot in slots]
    return {p.quantity.key + ("" if p.element is None else f"_{p.element}"): p.name for p in chosen}


def _counterpart(part: Kind) -> str:
    if part.enterprise_name is None:
        raise InputError(f"enterprise has no counterpart of the kind '{part.kind}'.")
    return part.enterprise_name


def _ecorr(bound: BoundModel, term: Ecorr) -> dict[str, Any]:
    return {
        "parameter": bound.parameters[term.slot].name,
        "flag": _ecorr_flag(term),
        "epoch_seconds": term.layer.epoch_seconds,
        "fewest_toas": 1 if term.layer.single_toas else 2,
    }


def _basis(bound: BoundModel, process: PulsarProcess) -> dict[str, Any]:
    """A Fourier basis gets its number of modes, and its span in seconds."""
    basis, toas = process.spec.basis, (bound.pulsar, process.selected)
    table = basis.table() | {"basis": basis.kind}
    if isinstance(basis, FourierBasis) and not basis.frequencies:
        table |= {"modes": basis.count(*toas), "span": basis.span_seconds(*toas)}
    return table


def _process(bound: BoundModel, process: PulsarProcess) -> dict[str, Any]:
    spec, constants = process.spec, process.kernel.table()
    return _basis(bound, process) | {
        "name": spec.name,
        "function": _counterpart(spec.kernel),
        "regulariser": constants.pop("regulariser", None),
        "constants": constants,
        "index": None if len(process.profile.slots) else spec.profile.entry,
        "flag": _flag(spec.selection),
        "parameters": _names(bound, np.append(process.slots, process.profile.slots)),
    }


def _terms(bound: BoundModel, process: PulsarProcess) -> dict[str, Any]:
    """Those of a fixed index are among the timing columns."""
    spec, index = process.spec, bound.parameters[process.profile.slots[0]]
    return {"count": spec.chromatic_terms, "flag": _flag(spec.selection), "index": index.name}


def _event(bound: BoundModel, event: EventDelay) -> dict[str, Any]:
    spec, constants = event.spec, event.spec.waveform.table()
    if not len(event.profile.slots):
        constants["idx"] = spec.profile.entry
    if spec.waveform.is_signed and not spec.has_free_sign:
        constants["sign_param"] = spec.sign
    return {
        "name": spec.name,
        "function": _counterpart(spec.waveform),
        "constants": constants,
        "flag": _flag(spec.selection),
        "parameters": _names(bound, event.slots),
    }


def _solar_wind(bound: BoundModel) -> list[dict[str, Any]]:
    """One term to a parameter, with the times of its first and last TOA in seconds."""
    wind, toas, terms = bound.solar_wind, bound.pulsar.toas, []
    if wind is None:
        return []
    for column, slot in enumerate(wind.slots):
        times = toas if wind.is_logarithmic[column] else toas[wind.column_of_toa == column]
        power = STEEP_POWER if wind.is_logarithmic[column] else 2
        name = bound.parameters[slot].name
        terms.append({"parameter": name, "power": power, "first": times.min(), "last": times.max()})
    return terms
