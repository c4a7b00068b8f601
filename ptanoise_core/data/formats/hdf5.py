"""NANOGrav's HDF5 "derivative files"."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from .. import flags as flagging
from ..names import tidy_name
from ..pulsar import Pulsar, check_size, dmx_windows

_COLUMNS = {
    "toas": "TOAs in seconds",
    "site_toas": "Raw TOAs in seconds",
    "residuals": "Residuals",
    "errors": "TOA uncertainties",
    "radio_mhz": "Radio frequencies",
    "design": "Design matrix",
}
_VECTORS = {
    "earth": ("Planet positions", np.s_[:, 2, :3]),
    "sun": ("Sun positions", np.s_[:, :3]),
    "direction": ("Pulsar sky position as a function of time", np.s_[:]),
}


@contextmanager
def opened_hdf5(path: Path) -> Iterator[Any]:
    """A file that holds all of its own data: HDF5 can also point at any other file."""
    import h5py

    def points_outside(name: str, link: Any) -> bool | None:
        if not isinstance(link, h5py.HardLink):
            return True
        item = file[name]
        return bool(isinstance(item, h5py.Dataset) and (item.is_virtual or item.external)) or None

    try:
        # Given a name, HDF5 refuses a file that is open elsewhere with other locks or modes.
        with path.open("rb") as stream, h5py.File(stream, "r") as file:
            if file.visititems_links(points_outside):
                raise InputError("It links to data elsewhere; save it as one self-contained file.")
            yield file
    except InputError:
        raise
    except (OSError, KeyError, TypeError, ValueError, IndexError, RuntimeError) as error:
        raise InputError(f"The file is damaged, or is not an HDF5 file ({error}).") from error


def hdf5_bytes(path: Path) -> int:
    """Its size once decompressed."""
    sizes: list[int] = []
    with opened_hdf5(path) as file:
        file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
    return sum(sizes)


def strings(dataset: Any) -> np.ndarray:
    return np.atleast_1d(dataset.asstr("utf-8")[()]).astype(str)


def read_hdf5(path: Path) -> Pulsar:
    with opened_hdf5(path) as file:
        if missing := [name for name in ("Name", *_COLUMNS.values()) if name not in file]:
            raise InputError(f"This is not a pulsar's HDF5 file: it lacks {', '.join(missing)}.")
        n_toas, n_columns = file["Design matrix"].shape
        check_size(n_toas, n_columns)
        stored = file.get("Flags", {})
        flags = {key: strings(stored[key]) for key in flagging.USED_FLAGS if key in stored}
        flagging.refuse_wideband(flags.get("pp_dm", ()))
        backends, notes = flagging.backends_of(flags, list(strings(file["Telescope names"])))
        arrays: dict[str, Any] = {key: np.asarray(file[n], float) for key, n in _COLUMNS.items()}
        for key, (name, part) in _VECTORS.items():
            arrays[key] = file[name][part] if name in file else np.full((n_toas, 3), math.nan)
        names = strings(file["Fit parameters"]).tolist() if "Fit parameters" in file else []
        return Pulsar(
            name=tidy_name(str(strings(file["Name"])[0])),
            backends=backends,
            design_names=tuple(names) if len(names) == n_columns else (),
            dmx=dmx_windows(window.attrs for window in file.get("DMX", {}).values()),
            provenance=flagging.provenance(flags, backends, names, notes),
            **arrays,
        )
