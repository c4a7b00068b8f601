"""enterprise's feather format, which is also how the run store keeps pulsars."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import feather

from ...errors import InputError, naming, read_bytes
from ...units import Floats
from .. import flags as flagging
from ..pulsar import InjectedSignal, Provenance, Pulsar, Truth, check_size, dmx_windows

_COLUMNS = {
    "toas": "toas",
    "site_toas": "stoas",
    "residuals": "residuals",
    "errors": "toaerrs",
    "radio_mhz": "freqs",
}
_VECTORS = {"earth": "planetssb_2", "sun": "sunssb", "direction": "pos_t"}
_PLANETS = 9


def read_feather(path: Path) -> Pulsar:
    content = read_bytes(path)
    with naming(path):
        return decode_feather(content)


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except MemoryError:  # Arrow's is an ArrowException too.
        raise
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"The file is damaged, or is not a feather file ({error}).") from error


def feather_shape(content: bytes) -> tuple[int, list[str]]:
    """Its rows and columns, without decompressing it."""
    with _decoding():
        names = pa.ipc.open_file(content).schema.names
        first = pa.ipc.open_file(content, options=pa.ipc.IpcReadOptions(included_fields=[0]))
        rows = 0
        for number in range(first.num_record_batches):
            rows += first.get_batch(number).num_rows
            check_size(rows, 0)
    return rows, names


def decode_feather(content: bytes) -> Pulsar:
    rows, names = feather_shape(content)
    check_size(rows, _count_design_columns(names))
    required = [*_COLUMNS.values(), "backend_flags", "Mmat_0"]
    if missing := [name for name in required if name not in names]:
        raise InputError(f"This is not an enterprise pulsar: it lacks {', '.join(missing)}.")
    used = [n for n in names if not n.startswith("flags_") or n[6:] in flagging.USED_FLAGS]
    with _decoding():
        table = feather.read_table(pa.BufferReader(content), columns=used)
        table.validate(full=True)
    try:
        return _pulsar(table, json.loads((table.schema.metadata or {})[b"json"]))
    except InputError, MemoryError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, pa.ArrowException) as error:
        raise InputError(f"The pulsar's description is damaged or missing ({error!r}).") from error


def _count_design_columns(names: list[str]) -> int:
    return sum(bool(re.fullmatch(r"Mmat_\d+", name)) for name in names)


def _strings(table: pa.Table, column: str) -> np.ndarray:
    return np.array(table[column].cast(pa.string()).fill_null("").to_pylist(), str)


def _provenance(meta: dict[str, Any], flags: flagging.Flags, backends: np.ndarray) -> Provenance:
    columns = tuple(map(str, meta.get("fitpars") or ()))
    if (stored := meta.get("provenance")) is None:
        return flagging.provenance(flags, backends, columns)
    listed = {key: tuple(map(str, stored[key])) for key in ("notes", "collaborations", "source")}
    # Format 1 may lack the entry. A par file's conversion always noted the weighted rms.
    is_evident = (
        "truth" in meta
        or any(note.startswith("The weighted rms with raw errors") for note in listed["notes"])
        or flagging.removed_no_wind(listed["collaborations"], columns)
    )
    return Provenance(
        backend_flag=str(stored["backend_flag"]),
        wind_is_known=bool(stored.get("wind_is_known", is_evident)),
        **listed,
    )


def _pulsar(table: pa.Table, meta: dict[str, Any]) -> Pulsar:
    n_columns = _count_design_columns(table.column_names)
    flags = {n[6:]: _strings(table, n) for n in table.column_names if n.startswith("flags_")}
    flagging.refuse_wideband(flags.get("pp_dm", ()))
    backends, dmx = _strings(table, "backend_flags"), meta.get("dmx")
    names = meta.get("fitpars") or ()
    arrays: dict[str, Any] = {name: _numbers(table, column) for name, column in _COLUMNS.items()}
    for name, prefix in _VECTORS.items():
        arrays[name] = np.column_stack([_numbers(table, f"{prefix}_{axis}") for axis in range(3)])
    return Pulsar(
        name=str(meta["name"]),
        backends=backends,
        design=np.column_stack([_numbers(table, f"Mmat_{i}") for i in range(n_columns)]),
        design_names=tuple(map(str, names)) if len(names) == n_columns else (),
        # Some files without DMX store a list of zeros under this name.
        dmx=dmx_windows(dmx.values() if isinstance(dmx, dict) else ()),
        noise={
            str(name): float(value)
            for name, value in (meta.get("noisedict") or {}).items()
            if isinstance(value, int | float)
        },
        truth=_truth(table, meta["truth"]) if "truth" in meta else None,
        applied_wind=_numbers(table, "applied_wind")
        if "applied_wind" in table.column_names
        else None,
        provenance=_provenance(meta, flags, backends),
        **arrays,
    )


def _numbers(table: pa.Table, column: str) -> Floats:
    if column not in table.column_names:
        return np.full(table.num_rows, np.nan)
    return np.asarray(table[column].to_numpy(), dtype=float)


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
    if pulsar.applied_wind is not None:
        columns["applied_wind"] = pulsar.applied_wind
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
        "provenance": asdict(pulsar.provenance),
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
