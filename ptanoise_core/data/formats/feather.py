"""enterprise's feather format, which is also how the run store keeps pulsars."""

import json
import re
import struct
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
from ..flag_table import FlagTable, check_flag_count
from ..flags import provenance_of, refuse_wideband, removed_no_wind
from ..pulsar import (
    PLANETS,
    InjectedSignal,
    ParSource,
    Provenance,
    Pulsar,
    Truth,
    check_size,
    dmx_windows,
    state_fields,
)
from .arrow_size import decompressed_bytes

_COLUMNS = {
    "toas": "toas",
    "site_toas": "stoas",
    "residuals": "residuals",
    "errors": "toaerrs",
    "radio_mhz": "freqs",
}
_STATES = {body: f"planetssb_{index}" for index, body in enumerate(PLANETS)} | {"sun": "sunssb"}
_FLAG = "flags_"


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
    except (pa.ArrowException, OSError, UnicodeDecodeError, struct.error, OverflowError) as error:
        raise InputError(f"The file is damaged, or is not a feather file ({error}).") from error


def feather_bytes(content: bytes) -> int:
    """Its size once decoded, without decompressing it."""
    rows, names = _shape(content)
    with _decoding():
        # Narrow numbers widen to eight bytes, and text can take any number.
        return max(8 * rows * len(names), decompressed_bytes(content))


def _shape(content: bytes) -> tuple[int, list[str]]:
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
    rows, names = _shape(content)
    check_size(rows, _count_design_columns(names))
    required = [*_COLUMNS.values(), "backend_flags", "Mmat_0"]
    if missing := [name for name in required if name not in names]:
        raise InputError(f"This is not an enterprise pulsar: it lacks {', '.join(missing)}.")
    check_flag_count(sum(name.startswith(_FLAG) for name in names))
    with _decoding():
        table = feather.read_table(pa.BufferReader(content))
        table.validate(full=True)
    try:
        return _pulsar(table, json.loads((table.schema.metadata or {})[b"json"]))
    except InputError, MemoryError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, pa.ArrowException) as error:
        raise InputError(f"The pulsar's description is damaged or missing ({error!r}).") from error


def _count_design_columns(names: list[str]) -> int:
    return sum(bool(re.fullmatch(r"Mmat_\d+", name)) for name in names)


def _flags(table: pa.Table, meta: dict[str, Any]) -> FlagTable:
    names = [name for name in table.column_names if name.startswith(_FLAG)]
    columns = {name.removeprefix(_FLAG): table[name] for name in names}
    if "provenance" in meta and not meta.get("has_f_flag"):
        # This file of ours holds the backends as -f. Without the entry, it holds no other flag.
        backends, source = columns.pop("f", None), meta["provenance"]["backend_flag"]
        if "has_f_flag" not in meta and backends is not None and source:
            columns.setdefault(str(source), backends)
    return FlagTable.of(columns)


def _provenance(meta: dict[str, Any], flags: FlagTable, backends: np.ndarray) -> Provenance:
    columns = tuple(map(str, meta.get("fitpars") or ()))
    if (stored := meta.get("provenance")) is None:
        return provenance_of(flags, backends, columns)
    listed = {key: tuple(map(str, stored[key])) for key in ("notes", "collaborations", "source")}
    # Format 1 may lack the entry. A par file's conversion always noted the weighted rms.
    is_evident = (
        "truth" in meta
        or any(note.startswith("The weighted rms with raw errors") for note in listed["notes"])
        or removed_no_wind(listed["collaborations"], columns)
    )
    return Provenance(
        backend_flag=str(stored["backend_flag"]),
        wind_is_known=bool(stored.get("wind_is_known", is_evident)),
        par=_par_source(stored["par"]) if stored.get("par") else None,
        **listed,
    )


def _par_source(stored: dict[str, Any]) -> ParSource:
    doubled = tuple(map(str, stored.get("doubled", ())))
    return ParSource(str(stored["text"]), int(stored["n_toas"]), str(stored["ephemeris"]), doubled)


def _pulsar(table: pa.Table, meta: dict[str, Any]) -> Pulsar:
    n_columns = _count_design_columns(table.column_names)
    flags, dmx = _flags(table, meta), meta.get("dmx")
    refuse_wideband(flags.get("pp_dm", ()))
    backends = FlagTable.of({"backend": table["backend_flags"]})["backend"]
    names = meta.get("fitpars") or ()
    arrays: dict[str, Any] = {name: _numbers(table, column) for name, column in _COLUMNS.items()}
    arrays |= state_fields({body: _vectors(table, prefix, 6) for body, prefix in _STATES.items()})
    return Pulsar(
        name=str(meta["name"]),
        backends=backends,
        flags=flags,
        direction=_vectors(table, "pos_t", 3),
        design=_vectors(table, "Mmat", n_columns),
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
    if not table.schema.get_all_field_indices(column):
        return np.full(table.num_rows, np.nan)
    return np.asarray(table[column].to_numpy(), dtype=float)


def _vectors(table: pa.Table, prefix: str, size: int) -> Floats:
    return np.column_stack([_numbers(table, f"{prefix}_{index}") for index in range(size)])


def _truth(table: pa.Table, stored: dict[str, Any]) -> Truth:
    signals = tuple(
        InjectedSignal(name, float(index), _numbers(table, f"truth_{name}"))
        for name, index in stored["signals"].items()
    )
    return Truth(str(stored["story"]), str(stored["model"]), stored["parameters"], signals)


def encode_feather(pulsar: Pulsar) -> bytes:
    """A file that enterprise reads too, in order of time, with NaN for what is unknown."""
    by_time = np.argsort(pulsar.toas, kind="stable")
    columns = {name: values[by_time] for name, values in _columns(pulsar).items()}
    flags = FlagTable.of(pulsar.flags).rows(by_time)
    columns |= {_FLAG + name: column for name, column in flags.columns.items()}
    table = pa.table(columns, metadata={"json": json.dumps(_description(pulsar))})
    sink = pa.BufferOutputStream()
    feather.write_feather(table, sink, compression="zstd")
    return bytes(sink.getvalue())


def _columns(pulsar: Pulsar) -> dict[str, np.ndarray]:
    columns = {column: getattr(pulsar, name) for name, column in _COLUMNS.items()}
    # Scripts for enterprise often take -f for the backend. A real -f flag replaces this one.
    columns["backend_flags"] = columns[f"{_FLAG}f"] = pulsar.backends
    vectors = {"Mmat": [*pulsar.design.T], "pos_t": [*pulsar.direction.T]}
    positions = {**pulsar.planets, "earth": pulsar.earth, "sun": pulsar.sun}
    unknown = np.full((pulsar.n_toas, 3), np.nan)
    for body, prefix in _STATES.items():
        position, velocity = positions.get(body, unknown), pulsar.velocities.get(body, unknown)
        vectors[prefix] = [*position.T, *velocity.T]
    for prefix, parts in vectors.items():
        columns |= {f"{prefix}_{index}": part for index, part in enumerate(parts)}
    if pulsar.applied_wind is not None:
        columns["applied_wind"] = pulsar.applied_wind
    if pulsar.truth is not None:
        columns |= {f"truth_{signal.name}": signal.delay for signal in pulsar.truth.signals}
    return columns


def _description(pulsar: Pulsar) -> dict[str, Any]:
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
        "has_f_flag": "f" in pulsar.flags,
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
        meta["truth"] = {
            "story": truth.story,
            "model": truth.model_text,
            "parameters": dict(truth.parameters),
            "signals": {signal.name: signal.index for signal in truth.signals},
        }
    return meta
