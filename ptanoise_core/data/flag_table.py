"""The flags of all TOAs, held compactly: most have few values, and few are ever looked at."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..errors import InputError
from ..units import Ints

MAX_FLAGS = 500
_MAX_ARRAY_BYTES = 500_000_000


class FlagTable(Mapping[str, NDArray[np.str_]]):
    """By a flag's name, each TOA's text, which is empty where the TOA lacks the flag.

    `columns` keeps each distinct text once. A look-up builds a new array from it.
    """

    def __init__(self, columns: dict[str, pa.DictionaryArray]) -> None:
        self.columns = columns

    @classmethod
    def of(cls, flags: Mapping[str, Any]) -> FlagTable:
        """From a list, a NumPy array or an Arrow array for each name."""
        if isinstance(flags, FlagTable):
            return flags
        check_flag_count(len(flags))
        return cls({name: _compact(name, flags[name]) for name in sorted(flags)})

    def __getitem__(self, name: str) -> NDArray[np.str_]:
        column = self.columns[name]
        return np.array(column.dictionary.to_pylist(), str)[column.indices.to_numpy()]

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    def __repr__(self) -> str:
        return f"<Flags: {', '.join(self)}>"

    def rows(self, chosen: Ints) -> FlagTable:
        return FlagTable.of({name: column.take(chosen) for name, column in self.columns.items()})

    def digested(self) -> Iterator[bytes]:
        """Bytes that are equal for equal flags, however they were given."""
        for name, column in self.columns.items():
            yield repr((name, column.dictionary.to_pylist())).encode()
            yield column.indices.to_numpy().astype("<i4").tobytes()


def check_flag_count(count: int) -> None:
    if count > MAX_FLAGS:
        raise InputError(f"The TOAs have {count:,} different flags; the limit is {MAX_FLAGS}.")


def _compact(name: str, values: Any) -> pa.DictionaryArray:
    """With just the texts that are in use, in the order in which they first appear."""
    try:
        column = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values)
        column = column.dictionary_encode()
        if isinstance(column, pa.ChunkedArray):
            column = column.combine_chunks()
        texts = column.dictionary.cast(pa.string()).fill_null("")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
        raise InputError(f"The flag -{name} does not hold text ({error}).") from error
    # The added text stands for a missing value. Encoding again merges it with any other blank.
    merged = pa.concat_arrays([texts, pa.array([""])]).dictionary_encode()
    codes = column.indices.cast(pa.int32()).fill_null(len(texts))
    used = merged.indices.take(codes).dictionary_encode()
    texts = merged.dictionary.take(used.dictionary)
    _check_length(name, texts, len(column))
    narrowest = np.min_scalar_type(-len(texts) - 1)
    return pa.DictionaryArray.from_arrays(used.indices.to_numpy().astype(narrowest), texts)


def _check_length(name: str, texts: pa.StringArray, n_toas: int) -> None:
    """NumPy gives every TOA the room of the longest text, at four bytes a character."""
    from pyarrow import compute

    longest = compute.max(compute.utf8_length(texts)).as_py() or 0
    if 4 * longest * n_toas > _MAX_ARRAY_BYTES:
        raise InputError(f"The flag -{name} has a value of {longest:,} characters. Shorten it.")
