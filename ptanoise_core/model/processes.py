"""Gaussian processes. Methods take `values`, the vector of all of a model's parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..data.epochs import Visits
from ..data.pulsar import Pulsar, check_size
from ..data.selection import ALL_TOAS, SELECTION_KEYS, Selection
from ..errors import InputError
from ..toml_tables import TomlTable, toml_value
from ..units import MICROSECOND, Floats, Ints, Mask
from .bases import Basis
from .columns import Columns, FrequencySet
from .kernels import Kernel
from .parameters import ParameterList, Quantity, prior_entries, read_priors
from .priors import Prior
from .profiles import ACHROMATIC, DISPERSIVE, SCATTERING, SOLAR, Profile, Role, process_profile
from .registry import KERNELS


class UsualProcess(NamedTuple):
    name: str
    title: str
    profile: Profile


RED_NOISE = UsualProcess("red_noise", "Red noise", ACHROMATIC)
DM = UsualProcess("dm_gp", "DM", DISPERSIVE)
CHROMATIC = UsualProcess("chrom_gp", "Chromatic", SCATTERING)
WIND_PROCESS = UsualProcess("sw_gp", "sw_gp", SOLAR)
USUAL_PROCESSES = {each.name: each for each in (RED_NOISE, DM, CHROMATIC)}
"""By the names that enterprise_extensions gives them."""
_BY_ROLE = {each.profile.role: each for each in (RED_NOISE, DM, CHROMATIC, WIND_PROCESS)}


@dataclass(frozen=True)
class GP:
    """A time basis × a kernel × a chromatic profile × a selection of TOAs: one [[gp]].

    `priors` holds those of the kernel's quantities that differ from the default, by key.
    `chromatic_terms` counts the powers of time, times its profile, that are fitted beside it.
    """

    name: str
    basis: Basis
    kernel: Kernel
    profile: Profile = ACHROMATIC
    selection: Selection = ALL_TOAS
    priors: Mapping[str, Prior] = field(default_factory=dict)
    chromatic_terms: int = 0

    @staticmethod
    def keys(kernel: type[Kernel]) -> tuple[str, ...]:
        """Those that the table of a process with this kernel may have."""
        settings = (*kernel.basis.settings(), *kernel.settings())
        priors = (quantity.key for quantity in kernel.quantities)
        return ("name", "kind", "index", "chromatic_terms", *SELECTION_KEYS, *settings, *priors)

    @classmethod
    def read(cls, table: TomlTable) -> GP:
        kernel = KERNELS.read(table)
        table.allow(*cls.keys(kernel))
        profile = process_profile(table) if "index" in table else kernel.profile or ACHROMATIC
        if kernel.profile and profile != kernel.profile:
            needed = toml_value(kernel.profile.entry)
            raise table.fault("index", f"the kind '{kernel.kind}' needs index = {needed}.")
        name = table.name(kernel.default_name or _BY_ROLE[profile.role].name)
        selection = Selection.of_table(table)
        gp = cls(name, kernel.basis.read(table), kernel.read(table), profile, selection)
        terms = table.choice("chromatic_terms", (0, 1, 2, 3))
        return replace(gp, priors=read_priors(table, gp.quantities), chromatic_terms=terms)

    def table(self) -> dict[str, Any]:
        head = {"name": self.name, "kind": self.kernel.kind, "index": self.profile.entry}
        if self.chromatic_terms:
            head["chromatic_terms"] = self.chromatic_terms
        settings = self.basis.table() | self.kernel.table() | self.selection.table()
        return head | settings | prior_entries(self.priors)

    @property
    def title(self) -> str:
        """With the size of the basis, unless that is the usual one."""
        name = USUAL_PROCESSES[self.name].title if self.name in USUAL_PROCESSES else self.name
        if (size := self.basis.size_text) == type(self.basis)().size_text:
            return f"{name} ({self.kernel.title})"
        return f"{name} ({self.kernel.title}, {size})"

    @property
    def role(self) -> Role:
        return self.profile.role if self.selection.is_everything else "system"

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        amplitude, *others = self.kernel.quantities
        return (amplitude if self.kernel.profile else self.profile.amplitude(amplitude), *others)


class Process:
    """The prior on a GP's coefficients. An array's processes need no more than this."""

    def __init__(self, spec: GP, basis: Columns | FrequencySet, parameters: ParameterList) -> None:
        self.name, self.spec, self.kernel, self.basis = spec.name, spec, spec.kernel, basis
        self.slots: Ints = np.array(
            [
                parameters.add(spec.name, quantity, spec.priors, element)
                for quantity in spec.quantities
                for element in (range(basis.size // 2) if quantity.per_frequency else [None])
            ]
        )

    def entries(self, kernel_values: Floats) -> Floats:
        """The covariance in µs² as `Kernel.entries` lays it out, from `values[slots]`."""
        return self.kernel.entries(self.basis, kernel_values) / MICROSECOND**2


class PulsarProcess(Process):
    """A GP on one pulsar's TOAs. Its coefficients are `columns` of the model's, in µs."""

    basis: Columns

    def __init__(
        self, spec: GP, pulsar: Pulsar, visits: Visits, parameters: ParameterList, first_column: int
    ) -> None:
        check_size(0, first_column + spec.basis.least_columns)
        selected = spec.selection.required_mask(pulsar, where := f"[[gp]] {spec.name}")
        try:
            super().__init__(spec, spec.basis.columns(pulsar, visits, selected), parameters)
        except InputError as error:
            raise InputError(f"{where}: {error}") from error
        self.selected: Mask = np.any([piece.selected for piece in self.basis.pieces], axis=0)
        self.columns, self._visits = slice(first_column, first_column + self.basis.size), visits
        check_size(0, self.columns.stop)
        self.profile = spec.profile.bind(pulsar, spec.name, parameters)

    def covariance(self, values: Floats) -> Floats:
        entries = self.entries(values[self.slots])
        return np.diag(entries) if self.kernel.is_diagonal else entries[self.basis.lags.lookup]

    def unscaled(self, coefficients: Floats, rows: Ints) -> Floats:
        """The process at some TOAs before its profile is applied. Draws may follow on axis 1."""
        total = np.zeros((len(rows), *coefficients.shape[1:]))
        start, visit = self.columns.start, self._visits.of_toa[rows]
        for piece in self.basis.pieces:
            inside = piece.selected[rows]
            total[inside] = (piece.matrix @ coefficients[start : start + piece.size])[visit[inside]]
            start += piece.size
        return total

    def delay(self, values: Floats, coefficients: Floats) -> Floats:
        """In µs at each TOA."""
        everywhere = self.unscaled(coefficients, np.arange(len(self.selected)))
        return (everywhere.T * self.profile(values)).T
