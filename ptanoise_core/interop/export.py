"""A model as an enterprise PTA, or as a folder that samples it without ptanoise.

Both come from `enterprise_script`, which is exported as it is. The model travels as JSON, so no
name or label ever becomes code.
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

from ..data.formats.feather import encode_feather
from ..data.pulsar import Pulsar
from ..errors import InputError
from ..likelihood.array import red_noise_of
from ..model.bases import FourierBasis
from ..model.bound import BoundModel
from ..model.components import ABSENT, Process
from ..model.priors import Uniform
from ..model.variants import unused_name
from ..units import Floats, Ints
from .gamma_sign import stating_sign

_KNOWN_KINDS = "ridge se qp se_rf qp_rf powerlaw broken_powerlaw free_spectrum dip cusp annual"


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
        from .enterprise_script import FeatherPulsar, build_pta

        return build_pta(FeatherPulsar.read_feather(pa.BufferReader(_data(bound))), describe(bound))


def export_archive(bound: BoundModel) -> bytes:
    """A zip file of sample.py, model.json and pulsar.feather."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("sample.py", (files(__package__) / "enterprise_script.py").read_bytes())
        archive.writestr("model.json", json.dumps(describe(bound), indent=1))
        archive.writestr("pulsar.feather", _data(bound))
    return content.getvalue()


def array_files(fits: Iterable[tuple[BoundModel, Floats]]) -> dict[str, bytes]:
    """Each pulsar's data and model, one noise dictionary, and search.py, which samples them."""
    script = (files(__package__) / "enterprise_array.py").read_text(encoding="utf-8")
    found = {
        "search.py": script.replace("from .enterprise_script", "from sample").encode(),
        "sample.py": (files(__package__) / "enterprise_script.py").read_bytes(),
    }
    noise: dict[str, float] = {}
    for bound, values in fits:
        name, model, red = bound.pulsar.name, describe(bound), red_noise_of(bound)
        # Pulsars that were fitted apart each have their own solar wind.
        names = {p.name: f"{name}_" * (p.owner == "solar_wind") + p.name for p in bound.parameters}
        for term in model["solar_wind"]:
            term["parameter"] = names[term["parameter"]]
        model["parameters"] = {names[old]: prior for old, prior in model["parameters"].items()}
        model["sampled"] = list(_names(bound, red.slots).values()) if red else []
        noise |= dict(zip(names.values(), values.tolist(), strict=True))
        stem = unused_name(re.sub(r"[^\w+-]", "_", name), [Path(path).stem for path in found])
        found[f"models/{stem}.json"] = json.dumps(model, indent=1).encode()
        found[f"data/{stem}.feather"] = _data(bound)
    return found | {"noise.json": json.dumps(stating_sign(noise), indent=1).encode()}


def _data(bound: BoundModel) -> bytes:
    return encode_feather(as_modelled(bound))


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
    """The model with nothing left to defaults, in the terms of `enterprise_script`."""
    kinds = {gp.kind for gp in bound.model.gps} | {event.kind for event in bound.model.events}
    if unknown := kinds - set(_KNOWN_KINDS.split()):
        raise InputError(f"enterprise has no counterpart of the kind '{min(unknown)}'.")
    with_ecorr = np.array(bound.pulsar.backend_names)[bound.white.slots[:, 2] != ABSENT]
    events = []
    for event in bound.events:
        constants = {} if len(event.profile.slots) else {"idx": event.spec.index}
        if event.spec.waveform.signed and event.spec.sign != "free":
            constants["sign_param"] = event.spec.sign
        named = {"name": event.name, "kind": event.spec.kind}
        events.append(named | {"constants": constants, "parameters": _names(bound, event.slots)})
    return {
        "label": bound.model.title,
        "parameters": {
            p.name: [p.prior.low, p.prior.high] if isinstance(p.prior, Uniform) else p.prior
            for p in bound.parameters
        },
        "white": {"equad": bound.model.white.equad, "ecorr_backends": with_ecorr.tolist()},
        "gps": [_process(bound, process) for process in bound.processes],
        "events": events,
        "solar_wind": _solar_wind(bound),
    }


def _names(bound: BoundModel, slots: Ints) -> dict[str, str]:
    own = [bound.parameters[slot] for slot in slots]
    return {p.quantity.key + ("" if p.element is None else f"_{p.element}"): p.name for p in own}


def _process(bound: BoundModel, process: Process) -> dict[str, Any]:
    spec = process.spec
    keys = ("name", "kind", "dt", "modes", "backend", "band", "rf_edges", "regulariser")
    return {key: getattr(spec, key) for key in keys} | {
        "basis": spec.kernel.basis,
        "span": process.basis.span if isinstance(process.basis, FourierBasis) else None,
        "index": None if isinstance(spec.index, Uniform) else spec.index,
        "parameters": _names(bound, np.append(process.slots, process.profile.slots)),
    }


def _solar_wind(bound: BoundModel) -> list[dict[str, Any]]:
    """One term to a parameter, with the times of its first and last TOA in seconds."""
    wind, toas, terms = bound.solar_wind, bound.pulsar.toas, []
    if wind is None:
        return []
    for column, slot in enumerate(wind.slots):
        own = toas if wind.is_logarithmic[column] else toas[wind.column_of_toa == column]
        power = 4.39 if wind.is_logarithmic[column] else 2
        name = bound.parameters[slot].name
        terms.append({"parameter": name, "power": power, "first": own.min(), "last": own.max()})
    return terms
