"""enterprise's feather format, which is also how the run store keeps pulsars."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import feather

from ..errors import InputError, read_bytes
from ..units import Floats
from .pulsar import DmxWindow, InjectedSignal, Pulsar, Truth, check_size

_COLUMNS = {
    "toas": "toas",
    "site_toas": "stoas",
    "residuals": "residuals",
    "errors": "toaerrs",
    "radio_mhz": "freqs",
}
_VECTORS = {"earth": "planetssb_2", "sun": "sunssb", "direction": "pos_t"}
_PLANETS = 9


def feather_files(folder: Path) -> list[Path]:
    """At any depth, without the hidden ones that macOS leaves beside them."""
    found = sorted(path for path in folder.rglob("*.feather") if not path.name.startswith("."))
    if not found:
        raise InputError(
            f"{folder} holds no .feather files."
            if folder.is_dir()
            else f"{folder} is not a folder."
        )
    return found


def read_feather(path: Path) -> Pulsar:
    content = read_bytes(path)
    try:
        return decode_feather(content)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def decode_feather(content: bytes) -> Pulsar:
    try:
        table = feather.read_table(pa.BufferReader(content))
        table.validate(full=True)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"The file is damaged, or is not a feather file ({error}).") from error
    required = [*_COLUMNS.values(), "backend_flags", "Mmat_0"]
    if missing := [name for name in required if name not in table.column_names]:
        raise InputError(f"This is not an enterprise pulsar: it lacks {', '.join(missing)}.")
    if "flags_pp_dm" in table.column_names and any(table["flags_pp_dm"].to_pylist()):
        raise InputError("These are wideband TOAs (they carry -pp_dm), which are not supported.")
    try:
        return _pulsar(table, json.loads((table.schema.metadata or {})[b"json"]))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, pa.ArrowException) as error:
        raise InputError(f"The pulsar's description is damaged or missing ({error!r}).") from error


def _pulsar(table: pa.Table, meta: dict[str, Any]) -> Pulsar:
    n_columns = sum(bool(re.fullmatch(r"Mmat_\d+", name)) for name in table.column_names)
    check_size(table.num_rows, n_columns)
    names = meta.get("fitpars") or ()
    arrays: dict[str, Any] = {name: _numbers(table, column) for name, column in _COLUMNS.items()}
    for name, prefix in _VECTORS.items():
        arrays[name] = np.column_stack([_numbers(table, f"{prefix}_{axis}") for axis in range(3)])
    return Pulsar(
        name=str(meta["name"]),
        backends=np.array(table["backend_flags"].cast(pa.string()).fill_null("").to_pylist(), str),
        design=np.column_stack([_numbers(table, f"Mmat_{i}") for i in range(n_columns)]),
        design_names=tuple(map(str, names)) if len(names) == n_columns else (),
        dmx=_windows(meta.get("dmx")),
        noise={
            str(name): float(value)
            for name, value in (meta.get("noisedict") or {}).items()
            if isinstance(value, int | float)
        },
        truth=_truth(table, meta["truth"]) if "truth" in meta else None,
        **arrays,
    )


def _numbers(table: pa.Table, column: str) -> Floats:
    if column not in table.column_names:
        return np.full(table.num_rows, np.nan)
    return np.asarray(table[column].to_numpy(), dtype=float)


def _windows(stored: Any) -> tuple[DmxWindow, ...]:
    # Some files without DMX store a list of zeros under this name.
    entries = stored.values() if isinstance(stored, dict) else ()
    windows = (
        DmxWindow(*(float(entry.get(key) or 0) for key in ("DMXR1", "DMXR2", "DMX", "DMXerr")))
        for entry in entries
        if entry.get("DMX") is not None
    )
    return tuple(sorted((w for w in windows if np.isfinite(w.value)), key=lambda w: w.start))


def _truth(table: pa.Table, stored: dict[str, Any]) -> Truth:
    signals = tuple(
        InjectedSignal(name, float(index), _numbers(table, f"truth_{name}"))
        for name, index in stored["signals"].items()
    )
    return Truth(str(stored["story"]), str(stored["model"]), stored["parameters"], signals)


def encode_feather(pulsar: Pulsar) -> bytes:
    """A file that enterprise reads too. Of the planets it holds only the Earth."""
    unknown = np.full(pulsar.n_toas, np.nan)
    columns: dict[str, np.ndarray] = {
        column: getattr(pulsar, name) for name, column in _COLUMNS.items()
    }
    columns["backend_flags"] = columns["flags_f"] = pulsar.backends
    columns |= {f"Mmat_{index}": column for index, column in enumerate(pulsar.design.T)}
    columns |= {f"planetssb_{i}_{axis}": unknown for i in range(_PLANETS) for axis in range(3)}
    for name, prefix in _VECTORS.items():
        columns |= {f"{prefix}_{axis}": getattr(pulsar, name)[:, axis] for axis in range(3)}
    position = pulsar.direction.mean(axis=0)
    meta: dict[str, Any] = {
        "name": pulsar.name,
        # enterprise expects these, but a noise fit has no use for them.
        **dict.fromkeys(("dm", "pdist", "_pdist", "setpars")),
        "pos": position.tolist(),
        "theta": float(np.arccos(np.clip(position[2], -1, 1))),
        "phi": float(np.arctan2(position[1], position[0]) % (2 * np.pi)),
        "fitpars": pulsar.design_names,
        "noisedict": dict(pulsar.noise),
        "dmx": {
            f"DMX_{number:04d}": {
                "DMX": w.value,
                "DMXerr": w.error,
                "DMXR1": w.start,
                "DMXR2": w.end,
            }
            for number, w in enumerate(pulsar.dmx, 1)
        },
    }
    if (truth := pulsar.truth) is not None:
        columns |= {f"truth_{signal.name}": signal.delay for signal in truth.signals}
        meta["truth"] = {
            "story": truth.story,
            "model": truth.model_text,
            "parameters": dict(truth.parameters),
            "signals": {signal.name: signal.index for signal in truth.signals},
        }
    by_time = np.argsort(pulsar.toas, kind="stable")
    table = pa.table(
        {name: column[by_time] for name, column in columns.items()},
        metadata={"json": json.dumps(meta)},
    )
    sink = pa.BufferOutputStream()
    feather.write_feather(table, sink, compression="zstd")
    return bytes(sink.getvalue())
