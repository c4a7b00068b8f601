"""How array.json describes the common process and the pulsars."""

from collections.abc import Mapping
from typing import Any

from ..model.array import ArrayModel, ArrayPulsar, RedProcess
from ..model.priors import prior_of
from ..model.registry import KERNELS
from ..model.spectra import Spectrum


def array_entries(model: ArrayModel) -> dict[str, Any]:
    members = [
        {
            "pulsar": each.name,
            "run": each.run,
            "constant": each.constant,
            "red": each.red and _process_entry(each.red),
            "direction": each.direction,
        }
        for each in model.pulsars
    ]
    return {
        "parameters": model.free_names,
        "common": _process_entry(model.shared),
        "members": members,
    }


def array_model(record: Mapping[str, Any]) -> ArrayModel:
    pulsars = [
        ArrayPulsar(
            each["pulsar"],
            each["run"],
            each["constant"],
            each["red"] and _process(each["red"]),
            each["direction"] and tuple(each["direction"]),
        )
        for each in record["members"]
    ]
    return ArrayModel(_process(record["common"]), pulsars)


def _process_entry(process: RedProcess) -> dict[str, Any]:
    return {
        "name": process.name,
        "kind": process.kernel.kind,
        "priors": [prior.entry for prior in process.priors],
        "modes": process.modes,
        "span": process.span,
        **({"frequencies": list(process.frequencies)} if process.frequencies else {}),
        "settings": process.kernel.table(),
    }


def _process(entry: Mapping[str, Any]) -> RedProcess:
    kernel = KERNELS[entry["kind"]](**entry.get("settings", {}))
    if not isinstance(kernel, Spectrum):
        raise TypeError(f"{kernel.kind} is not a spectrum.")
    priors = tuple(filter(None, map(prior_of, entry["priors"])))
    listed = tuple(entry.get("frequencies", ()))
    return RedProcess(entry["name"], kernel, entry["modes"], entry["span"], priors, listed)
