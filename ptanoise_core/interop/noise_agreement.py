"""Whether a dictionary's values were fitted with the index, sign and kernel that a model has."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from ..errors import InputError
from ..model.bases import FourierBasis
from ..model.bound import BoundModel
from ..model.events import SIGN, Event
from ..model.priors import Fixed
from ..model.processes import DM, GP, RED_NOISE
from ..model.profiles import INDEX, SOLAR, Chromatic
from ..model.spectra import AMPLITUDE
from ..units import Floats
from .noise_conventions import MODE_COUNTS
from .noise_names import KERNEL_OF_SIGMA, Entry

_INDEX_IN_NAME = re.compile(r"(?:cn_|expd-)(\d+(?:\.\d+)?)_")
_INDEX_OF_ALIAS = {usual.name: usual.profile.entry for usual in (RED_NOISE, DM)}
"""What such names as rn_gamma and TNDMAmp imply."""
_DM_ANNUAL = ("dm1yr_", "dm_s1yr_")
_WIND = ("gp_sw_", "sw_gp_", "swgp_")


def agreeing(bound: BoundModel, entries: list[Entry], slots: Mapping[Entry, int]) -> set[Entry]:
    """Refuses the values of a component that differs from the model's.

    `slots` has the entries that are parameters. Returns those others that state what the model has.
    """
    parts, agreed = {part.name: part for part in bound.model.components}, set[Entry]()
    indices, signs = (_stating(key, entries, parts) for key in (INDEX.key, SIGN.key))
    for entry, slot in slots.items():
        if (part := parts.get(bound.parameters[slot].owner)) is None:
            continue
        for index in (each for each in indices[part.name] if each not in slots):
            _check_index(entry, f"{index.name} = ", index.number, part)
            agreed.add(index)
        if not entry.spellings[0].startswith(f"{part.name.lower()}_"):
            _check_alias(entry, part, has_index=bool(indices[part.name]))
        if isinstance(part, GP):
            _check_kernel(entry, part)
        else:
            for sign in (each for each in signs[part.name] if each not in slots):
                _check_sign(entry, sign, part)
                agreed.add(sign)
    return agreed


def _stating(key: str, entries: list[Entry], components: Iterable[str]) -> dict[str, list[Entry]]:
    """For each component, the entries that give its `key`."""
    owners = {f"{name.lower()}_{key}": name for name in components}
    found: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        if owner := next((owners[each] for each in entry.spellings if each in owners), None):
            found[owner].append(entry)
    return found


def mode_notes(bound: BoundModel, entries: list[Entry], used: Mapping[str, object]) -> list[str]:
    """Of fixed processes that were fitted with another number of frequencies."""
    counts = {
        MODE_COUNTS[each.short].name: each.value for each in entries if each.short in MODE_COUNTS
    }
    notes = []
    for process in bound.processes:
        basis, theirs = process.spec.basis, counts.get(process.name)
        is_fixed = f"{bound.pulsar.name}_{process.name}_{AMPLITUDE.key}" in used
        if not (is_fixed and isinstance(basis, FourierBasis) and isinstance(theirs, int | float)):
            continue
        if theirs != (ours := basis.count(bound.pulsar, process.selected)):
            notes.append(f"{process.name} was fitted with {theirs:g} modes; the model has {ours}.")
    return notes


def _check_alias(entry: Entry, part: GP | Event, has_index: bool) -> None:
    """Unlike the model's own name for a component, another program's implies its profile."""
    name = entry.spellings[0]
    if name.startswith(_WIND) and part.profile != SOLAR:
        raise _other_index(entry, "the solar wind's profile", part)
    implied = DM.profile.entry if name.startswith(_DM_ANNUAL) else _INDEX_OF_ALIAS.get(part.name)
    if written := _INDEX_IN_NAME.match(name):
        _check_index(entry, "a fixed index of ", np.asarray(float(written[1])), part)
    elif implied is not None and not has_index:
        _check_index(entry, "a fixed index of ", np.asarray(implied), part)


def _check_index(entry: Entry, source: str, index: Floats, part: GP | Event) -> None:
    """`source` introduces the index in a sentence."""
    prior = part.profile.index if isinstance(part.profile, Chromatic) else None
    if not (isinstance(prior, Fixed) and np.allclose(index, prior.value, rtol=0, atol=1e-6)):
        theirs = f"{source}{index.mean():g}" if np.ptp(index) == 0 else "a free index"
        raise _other_index(entry, theirs, part)


def _other_index(entry: Entry, theirs: str, part: GP | Event) -> InputError:
    is_free = isinstance(part.profile, Chromatic) and part.profile.index.is_free
    ours = "a free index" if is_free else f"index = {part.profile.entry}"
    return InputError(
        f"{entry.name} goes with {theirs}, but {part.name} has {ours}. Give the model that index, "
        "or leave that component's entries out."
    )


def _check_sign(entry: Entry, sign: Entry, event: Event) -> None:
    if (np.sign(sign.number) != event.sign).any():
        raise InputError(
            f"{entry.name} goes with the sign of {sign.name}, but {event.name} has sign = "
            f'{event.sign}. Give the model sign = "free", or leave that component\'s entries out.'
        )


def _check_kernel(entry: Entry, gp: GP) -> None:
    kind = KERNEL_OF_SIGMA.get(entry.spellings[0].rpartition("_log10_sigma_")[2], gp.kernel.kind)
    if kind != gp.kernel.kind:
        raise InputError(
            f'{entry.name} is of kind = "{kind}", but {gp.name} has kind = "{gp.kernel.kind}". '
            "Give the model that kernel, or leave that component's entries out."
        )
