"""Feather files that ptanoise itself would not write."""

import json
from dataclasses import replace

import pyarrow as pa
from pyarrow import feather

from ptanoise_core.data.formats.feather import encode_feather


def table_of(pulsar):
    return feather.read_table(pa.BufferReader(encode_feather(pulsar)))


def encoded(table, **options):
    sink = pa.BufferOutputStream()
    feather.write_feather(table, sink, **options)
    return sink.getvalue().to_pybytes()


def as_written_without_flags(pulsar):
    """As by the versions that kept only the Earth and the Sun, and wrote the backends as -f."""
    table = table_of(replace(pulsar, flags={}, planets={}, velocities={}))
    meta = json.loads(table.schema.metadata[b"json"])
    del meta["has_f_flag"]
    states = [name for name in table.column_names if name.startswith(("planetssb", "sunssb"))]
    table = table.drop_columns([name for name in states if name[-1] in "345"])
    return encoded(table.replace_schema_metadata({"json": json.dumps(meta)}))
