"""Chains as PPTA releases them: an array in NAME_chain.npy, and its names in NAME_pars.npy."""

from pathlib import Path

import numpy as np

from ..errors import InputError, read_text
from ..units import Floats

_COMPANIONS = ("pars.npy", "pars.txt", "priors.npy")
"""The first two name the columns. The priors are never opened."""


def companions(chain: Path) -> list[Path]:
    """The release also has chain_NAME.npy beside NAME_pars.txt."""
    stem = chain.stem.removeprefix("chain_").removesuffix("_chain")
    prefix = "" if stem == "chain" else f"{stem}_"
    return [path for end in _COMPANIONS if (path := chain.with_name(prefix + end)).is_file()]


def is_numpy_chain(path: Path) -> bool:
    if path.suffix != ".npy" or path.name.endswith(_COMPANIONS):
        return False
    return path.stem.endswith("_chain") or bool(companions(path))


def chain_beside(path: Path) -> Path:
    """The array that a file of names or priors belongs to. Any other path stays as it is."""
    if not path.name.endswith(_COMPANIONS):
        return path
    arrays = filter(is_numpy_chain, sorted(path.parent.glob("*.npy")))
    return next((each for each in arrays if path in companions(each)), path)


def read_numpy_chain(path: Path) -> tuple[list[str], Floats]:
    if path.name.endswith(_COMPANIONS):
        raise InputError("This describes a chain, but the chain's own .npy file is not beside it.")
    listing = next((each for each in companions(path) if "pars" in each.name[-8:]), None)
    if listing is None:
        wanted = f"{path.stem.removesuffix('_chain')}_pars.npy"
        raise InputError(f"A NumPy chain needs its parameters' names beside it, in {wanted}.")
    rows = _array(path)
    if rows.ndim != 2 or rows.dtype.kind not in "fiu":
        raise InputError("This is not a table of numbers with one row for each draw.")
    return read_names(listing), np.array(rows, dtype=float)


def read_names(listing: Path) -> list[str]:
    if listing.suffix == ".txt":
        return read_text(listing).split()
    if (names := _array(listing)).dtype.kind not in "US" or not names.itemsize:
        raise InputError(f"{listing.name} is not a list of names.")
    texts = names.ravel().tolist()
    return [(n.decode(errors="replace") if isinstance(n, bytes) else n).strip() for n in texts]


def _array(path: Path) -> np.ndarray:
    """Mapped, so that nothing is unpickled, and a header cannot claim more than the file holds."""
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OSError, OverflowError) as error:
        raise InputError(
            f"{path.name} is damaged, or holds pickled objects, which could run any code and are "
            f"never opened. Save plain numbers or text with numpy.save. ({error})"
        ) from error
