"""Which TOAs something applies to: a process, an event, white noise or a cut."""

import fnmatch
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count, takewhile
from typing import Any

import numpy as np

from ..errors import InputError, suggest
from ..toml_tables import TomlTable, parse_inline_table, toml_value
from ..units import DAY, Ints, Mask
from .flags import repeat_name
from .pulsar import Pulsar

SELECTION_KEYS = ("backend", "band", "select")
"""With which a table selects TOAs. The first two are short for those inside `select`."""
BY_BACKEND = "backend"
"""Stands in for a flag's name where TOAs are split by their backends."""
MAX_FLAG_VALUES = 200


@dataclass(frozen=True)
class Selection:
    """The TOAs that meet all of its conditions. Ranges hold their lower edge, not their upper.

    Attributes:
        backend: names or shell-style patterns, of which a TOA must match one.
        flags: pairs of a flag's name, without its dash, and such patterns.
        band: barycentric radio frequencies in MHz.
        mjd: barycentric arrival times.
        exclude: TOAs that are left out all the same.
    """

    backend: tuple[str, ...] = ()
    flags: tuple[tuple[str, tuple[str, ...]], ...] = ()
    band: tuple[float, ...] | None = None
    mjd: tuple[float, ...] | None = None
    exclude: Selection | None = None

    @classmethod
    def read(cls, conditions: TomlTable) -> Selection:
        """From the value of `select`."""
        conditions.allow("backend", "flags", "band", "mjd", "exclude")
        flags = conditions.table("flags")
        for name, patterns in flags.values.items():
            if not isinstance(name, str) or patterns is None:
                raise flags.fault(name, "expected a flag's name, and text in quotes.")
        exclude = cls.read(conditions.table("exclude")) if "exclude" in conditions else None
        if exclude == ALL_TOAS:
            raise conditions.fault("exclude", "that would leave out every TOA.")
        return cls(
            conditions.texts("backend"),
            tuple(sorted((name.removeprefix("-"), flags.texts(name)) for name in flags.values)),
            conditions.edges("band", pair=True),
            conditions.edges("mjd", pair=True),
            exclude,
        )

    @classmethod
    def given(cls, select: Mapping[str, Any] | str) -> Selection:
        """From the value of `select` as a dictionary, or as it is typed in TOML."""
        conditions = parse_inline_table(select) if isinstance(select, str) else select
        return cls.of_table(TomlTable({"select": conditions}, ""))

    @classmethod
    def of_table(cls, table: TomlTable) -> Selection:
        """From the SELECTION_KEYS of a component's table."""
        conditions = table.table("select")
        selection = cls.read(conditions)
        for key in ("backend", "band"):
            if key in table and key in conditions:
                raise table.fault(key, f"select gives {key} too; remove one of them.")
        backend, band = table.texts("backend"), table.edges("band", pair=True)
        return replace(selection, backend=backend or selection.backend, band=band or selection.band)

    def conditions(self) -> dict[str, Any]:
        """What `read` takes."""
        conditions = {
            "backend": list(self.backend),
            "flags": {name: list(patterns) for name, patterns in self.flags},
            "band": self.band and list(self.band),
            "mjd": self.mjd and list(self.mjd),
            "exclude": self.exclude and self.exclude.conditions(),
        }
        return {key: value for key, value in conditions.items() if value}

    def table(self) -> dict[str, Any]:
        """What `of_table` takes, in the short form as far as that goes."""
        conditions = self.conditions()
        table = {"backend": conditions.pop("backend")[0]} if len(self.backend) == 1 else {}
        if self.band:
            table["band"] = conditions.pop("band")
        return table | {"select": conditions} if conditions else table

    def __str__(self) -> str:
        return toml_value(self.conditions())

    @property
    def is_everything(self) -> bool:
        return self == ALL_TOAS

    @property
    def uses_flags(self) -> bool:
        return bool(self.flags or (self.exclude and self.exclude.uses_flags))

    def mask(self, pulsar: Pulsar) -> Mask:
        """Refuses a name or pattern that no TOA has, which is most likely mistyped."""
        selected = np.ones(pulsar.n_toas, dtype=bool)
        if self.backend:
            selected &= _matching([pulsar.backends], self.backend, f"{pulsar.name} has no backend")
        for name, patterns in self.flags:
            lack = f"No TOA of {pulsar.name} has -{name}"
            selected &= _matching(_flag_columns(pulsar, name), patterns, lack)
        for limits, values in ((self.band, pulsar.radio_mhz), (self.mjd, pulsar.toas / DAY)):
            if limits is not None:
                selected &= (values >= limits[0]) & (values < limits[1])
        return selected & ~self.exclude.mask(pulsar) if self.exclude else selected

    def required_mask(self, pulsar: Pulsar, where: str) -> Mask:
        """Also refuses a selection of no TOAs. `where` names the table that it came from."""
        try:
            selected = self.mask(pulsar)
        except InputError as error:
            raise InputError(f"{where}: {error}") from error
        if not selected.any():
            units = " (a band is given in MHz)" if self.band else ""
            raise InputError(f"{where}: no TOA of {pulsar.name} lies in {self}{units}.")
        return selected


ALL_TOAS = Selection()


def split_by(pulsar: Pulsar, by: str, selected: Mask, where: str) -> dict[str, Ints]:
    """The rows of the selected TOAs for each value of the flag `by`, or for each backend.

    A TOA that repeats the flag has a place under each of its values.
    """
    try:
        columns = np.array([pulsar.backends] if by == BY_BACKEND else _flag_columns(pulsar, by))
    except InputError as error:
        raise InputError(f"{where}: {error}") from error
    if lacking := (selected & (columns == "").all(axis=0)).sum():
        raise InputError(
            f"{where}: {lacking:,} of its TOAs have no flag -{by} to be split by. Choose another "
            f'flag, or leave them out with select = {{ flags = {{ {by} = "*" }} }}.'
        )
    values = [value for value in np.unique(columns[:, selected]).tolist() if value]
    if by != BY_BACKEND and len(values) > MAX_FLAG_VALUES:
        raise InputError(
            f"{where}: -{by} has {len(values):,} values, each of which would get its own "
            f"parameters; the limit is {MAX_FLAG_VALUES}."
        )
    return {value: np.flatnonzero(selected & (columns == value).any(axis=0)) for value in values}


def _flag_columns(pulsar: Pulsar, name: str) -> list[np.ndarray]:
    """A tim line may repeat a flag, and any of its values counts."""
    if name not in pulsar.flags:
        hint = suggest(name, pulsar.flags) if pulsar.flags else "These data hold no flags."
        raise InputError(f"No TOA of {pulsar.name} has the flag '{name}'. {hint}")
    names = takewhile(pulsar.flags.__contains__, (repeat_name(name, n) for n in count(1)))
    return [pulsar.flags[each] for each in names]


def _matching(columns: list[np.ndarray], patterns: tuple[str, ...], lack: str) -> Mask:
    texts, chosen = np.array(columns), set()
    present = set(np.unique(texts).tolist()) - {""}
    for pattern in patterns:
        matches = re.compile(fnmatch.translate(pattern)).match
        # A name that itself holds * or [ stands for just that name.
        if not (found := {pattern} & present or set(filter(matches, present))):
            raise InputError(f"{lack} '{pattern}'. {suggest(pattern, sorted(present))}")
        chosen |= found
    return np.isin(texts, list(chosen)).any(axis=0)
