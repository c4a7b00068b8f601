"""NANOGrav's HDF5 "derivative files"."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...units import Floats
from ..flag_table import FlagTable
from ..flags import backends_of, provenance_of, refuse_wideband
from ..names import tidy_name
from ..pulsar import PLANETS, Pulsar, check_size, dmx_windows, state_fields

_COLUMNS = {
    "toas": "TOAs in seconds",
    "site_toas": "Raw TOAs in seconds",
    "residuals": "Residuals",
    "errors": "TOA uncertainties",
    "radio_mhz": "Radio frequencies",
    "design": "Design matrix",
}
_DIRECTION = "Pulsar sky position as a function of time"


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
        flags = _flags(file)
        refuse_wideband(flags.get("pp_dm", ()))
        backends, notes = backends_of(flags, list(strings(file["Telescope names"])))
        arrays: dict[str, Any] = {key: np.asarray(file[n], float) for key, n in _COLUMNS.items()}
        planets = _padded(file, "Planet positions", (n_toas, len(PLANETS), 6))
        states = dict(zip(PLANETS, planets.swapaxes(0, 1), strict=True))
        arrays |= state_fields(states | {"sun": _padded(file, "Sun positions", (n_toas, 6))})
        names = strings(file["Fit parameters"]).tolist() if "Fit parameters" in file else []
        return Pulsar(
            name=tidy_name(str(strings(file["Name"])[0])),
            backends=backends,
            flags=flags,
            direction=_padded(file, _DIRECTION, (n_toas, 3)),
            design_names=tuple(names) if len(names) == n_columns else (),
            dmx=dmx_windows(window.attrs for window in file.get("DMX", {}).values()),
            provenance=provenance_of(flags, backends, names, notes),
            **arrays,
        )


def _flags(file: Any) -> FlagTable:
    # A slash in a flag's name makes a group inside the group.
    names: list[str] = []
    if "Flags" in file:
        file["Flags"].visit(names.append)
    datasets = {name: item for name in names if hasattr(item := file["Flags"][name], "dtype")}
    return FlagTable.of({name: dataset[:] for name, dataset in datasets.items()})


def _padded(file: Any, name: str, shape: tuple[int, ...]) -> Floats:
    """A dataset, with NaN for what it lacks of this shape: all of it, or the velocities."""
    values = np.full(shape, np.nan)
    if name in file:
        stored = file[name]
        if stored.shape[0] != shape[0]:
            raise InputError("The columns are of different lengths.")
        values[tuple(map(slice, stored.shape))] = stored
    return values
