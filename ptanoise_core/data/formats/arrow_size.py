"""How large a feather file is once decompressed, which pyarrow tells only by decompressing it.

The file's footer lists its batches, each batch's header lists its buffers, and a compressed buffer
begins with its full length. Footer and headers are FlatBuffers tables, whose fields go by number.
"""

import struct
from collections.abc import Iterator

_FOOTER_DICTIONARIES, _FOOTER_BATCHES = 2, 3
_MESSAGE_HEADER = 2
_DICTIONARY_BATCH = 1
_BATCH_BUFFERS, _BATCH_COMPRESSION = 2, 3
_TRAILER_BYTES = 10
"""The footer's length, and "ARROW1"."""


def decompressed_bytes(content: bytes) -> int:
    """Raises struct.error or OverflowError if the file is damaged."""
    end = len(content) - _TRAILER_BYTES
    footer, size = _follow(content, end - _read(content, "<i", end)), 0
    for kind in (_FOOTER_DICTIONARIES, _FOOTER_BATCHES):
        for start, header_bytes, _ in _entries(content, footer, kind, "<qi4xq"):
            # Before Arrow 0.15, a message lacked the marker in front of its length.
            prefix = 8 if _read(content, "<i", start) == -1 else 4
            batch = _field(content, _follow(content, start + prefix), _MESSAGE_HEADER)
            if kind == _FOOTER_DICTIONARIES:
                batch = _field(content, batch, _DICTIONARY_BATCH)
            is_compressed = _field(content, batch, _BATCH_COMPRESSION)
            for offset, length in _entries(content, batch, _BATCH_BUFFERS, "<qq"):
                if is_compressed and length:
                    length = max(length, _read(content, "<q", start + header_bytes + offset))
                size += abs(length)
    return size


def _read(content: bytes, layout: str, position: int) -> int:
    return struct.unpack_from(layout, content, position)[0]


def _follow(content: bytes, position: int) -> int:
    return position + _read(content, "<I", position)


def _field(content: bytes, table: int, number: int) -> int:
    """Where the table or list in that field lies, or 0 if there is none."""
    index, slot = table - _read(content, "<i", table), 4 + 2 * number
    offset = _read(content, "<H", index + slot) if slot < _read(content, "<H", index) else 0
    return _follow(content, table + offset) if offset else 0


def _entries(content: bytes, table: int, number: int, layout: str) -> Iterator[tuple[int, ...]]:
    start = _field(content, table, number)
    size = struct.calcsize(layout) * _read(content, "<I", start) if start else 0
    return struct.iter_unpack(layout, content[start + 4 : start + 4 + size])
