"""Layers of ECORR: noise that the TOAs of an epoch share."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..data.epochs import EPOCH_SECONDS, group_times
from ..data.pulsar import Pulsar
from ..data.selection import ALL_TOAS, SELECTION_KEYS, Selection, split_by
from ..errors import InputError
from ..toml_tables import TomlTable
from ..units import DAY, Ints
from .parameters import LOG_AMPLITUDE, ParameterList, Quantity, prior_entries, quantity, read_priors
from .parts import Part, number
from .priors import Prior

ECORR = quantity(
    "log10_ecorr",
    "log₁₀ ECORR/s",
    "Noise shared by an epoch's TOAs",
    (-8.5, -5),
    (-100, -1),
    -7,
    is_white=True,
    **LOG_AMPLITUDE,
)


class EcorrLayer(Part):
    """One [[ecorr]]. Layers add, and may overlap.

    Attributes:
        by: the flag, or "backend", whose every value has its own ECORR and its own epochs.
        single_toas: an epoch of one TOA counts too.
    """

    name: str = "basis_ecorr"
    selection: Selection = ALL_TOAS
    by: str | None = None
    epoch_seconds: float = number(
        EPOCH_SECONDS,
        "Epoch (s)",
        "An epoch takes the TOAs this close to its first.",
        1e-3,
        1e3 * DAY,
    )
    single_toas: bool = False
    priors: Mapping[str, Prior] = field(default_factory=dict)

    @classmethod
    def read(cls, table: TomlTable) -> EcorrLayer:
        table.allow("name", "by", *cls.settings(), "single_toas", ECORR.key, *SELECTION_KEYS)
        return replace(
            super().read(table),
            name=table.name(cls.name),
            selection=Selection.of_table(table),
            by=read_split(table),
            single_toas=table.choice("single_toas", (False, True)),
            priors=read_priors(table, (ECORR,)),
        )

    def table(self) -> dict[str, Any]:
        head = {"name": self.name, "by": self.by} if self.by else {"name": self.name}
        settings = super().table() | {"single_toas": self.single_toas}
        return head | settings | self.selection.table() | prior_entries(self.priors)

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        return (ECORR,)


@dataclass(frozen=True, eq=False)
class Ecorr:
    """One parameter, at `slot`. It adds ECORR² to the whole block of each of its epochs.

    Attributes:
        value: that of the flag by which its layer is split, if it is.
        rows, epoch: the TOAs that it is for, and the number of each one's epoch or else −1.
    """

    owner: str
    rows: Ints
    slot: int
    layer: EcorrLayer
    value: str | None
    epoch: Ints

    @property
    def n_epochs(self) -> int:
        return int(self.epoch.max()) + 1


def ecorr_term(
    layer: EcorrLayer, value: str | None, rows: Ints, epoch: Ints, parameters: ParameterList
) -> list[Ecorr]:
    """None at all if no epoch counts. `epoch` is equal among the `rows` that share one."""
    _, epoch, sizes = np.unique(epoch, return_inverse=True, return_counts=True)
    if not (counts := (sizes > 1) | layer.single_toas).any():
        return []
    owner = "_".join(filter(None, [layer.name, value]))
    numbers = np.where(counts, np.cumsum(counts) - 1, -1)[epoch]
    return [Ecorr(owner, rows, parameters.add(owner, ECORR, layer.priors), layer, value, numbers)]


def layer_terms(layer: EcorrLayer, pulsar: Pulsar, parameters: ParameterList) -> list[Ecorr]:
    selected = layer.selection.required_mask(pulsar, where := f"[[ecorr]] {layer.name}")
    whole = {None: np.flatnonzero(selected)}
    terms = []
    for value, rows in (split_by(pulsar, layer.by, selected, where) if layer.by else whole).items():
        epoch = group_times(pulsar.toas[rows], layer.epoch_seconds)
        terms += ecorr_term(layer, value, rows, epoch, parameters)
    if not terms:
        raise InputError(
            f"{where}: no two of its TOAs lie within {layer.epoch_seconds:g} s of each other, so "
            "it would do nothing. Raise epoch_seconds, set single_toas = true, or remove it."
        )
    return terms


def read_split(table: TomlTable) -> str | None:
    """The key `by`, without the dash that a flag has in a tim file."""
    if (by := table.text("by")) is None:
        return None
    if not (by := by.strip().removeprefix("-")):
        raise table.fault("by", 'expected the name of a flag, or "backend".')
    return by
