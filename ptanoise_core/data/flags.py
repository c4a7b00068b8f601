"""What a TOA's flags say about it."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ..errors import InputError
from .pulsar import Provenance

BACKEND_FLAGS = ("group", "g", "sys", "i", "f")
"""The first of these that a TOA has names its backend, as in enterprise."""
WIND_COLUMNS = ("NE_SW", "SWP", "SWXDM_", "SWXP_")
"""How the names of a timing model's solar-wind parameters begin."""

Flags = Mapping[str, np.ndarray]
"""One value for each TOA, which is empty where it lacks the flag."""


def repeat_name(name: str, place: int) -> str:
    """Of a flag that a tim line repeats, the name of its `place`-th value from the end."""
    return name if place == 1 else f"{name} ({place})"


def refuse_wideband(dm_measurements: Iterable[object]) -> None:
    if any(dm_measurements):
        raise InputError("These are wideband TOAs (they carry -pp_dm), which are not supported.")


def backends_of(flags: Flags, telescopes: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """Each TOA's backend, and a note if some had no flag for it."""
    blank = np.full(len(telescopes), "")
    front, back = flags.get("fe", blank), flags.get("be", blank)
    backends = np.char.strip(np.char.add(np.char.add(front, "_"), back), "_")
    for key in reversed(BACKEND_FLAGS):
        values = flags.get(key, blank)
        backends = np.where(values != "", values, backends)
    unnamed = backends == ""
    note = f"{unnamed.sum():,} TOAs have no backend flag, so their telescope stands for it."
    return np.where(unnamed, telescopes, backends), [note] if unnamed.any() else []


def backend_flag(flags: Flags, backends: np.ndarray) -> str:
    """The flag with which a par file can select each backend, if there is one."""
    keys = ("f", *BACKEND_FLAGS)
    return next((key for key in keys if key in flags and (flags[key] == backends).all()), "")


def collaborations(flags: Flags) -> tuple[str, ...]:
    return tuple(name for name in np.unique(flags.get("pta", [])).tolist() if name)


def removed_no_wind(collaborations: Sequence[str], design_names: Sequence[str]) -> bool:
    """NANOGrav's releases set NE_SW to zero. Others remove a wind, which only a par file states."""
    fits_wind = any(name.startswith(WIND_COLUMNS) for name in design_names)
    return [name.lower() for name in collaborations] == ["nanograv"] and not fits_wind


def provenance_of(
    flags: Flags, backends: np.ndarray, design_names: Sequence[str], notes: Sequence[str] = ()
) -> Provenance:
    """Of residuals that another program has formed."""
    takers = collaborations(flags)
    return Provenance(
        tuple(notes),
        takers,
        backend_flag(flags, backends),
        wind_is_known=removed_no_wind(takers, design_names),
    )
