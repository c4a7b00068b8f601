"""Layers of ECORR: noise that the TOAs of an epoch share."""

from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any

from ..data.epochs import EPOCH_SECONDS
from ..data.selection import ALL_TOAS, SELECTION_KEYS, Selection
from ..toml_tables import TomlTable
from ..units import DAY
from .parameters import LOG_AMPLITUDE, Quantity, prior_entries, quantity, read_priors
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


def read_split(table: TomlTable) -> str | None:
    """The key `by`, without the dash that a flag has in a tim file."""
    if (by := table.text("by")) is None:
        return None
    if not (by := by.strip().removeprefix("-")):
        raise table.fault("by", 'expected the name of a flag, or "backend".')
    return by
