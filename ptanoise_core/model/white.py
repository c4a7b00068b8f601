"""White noise. Methods take `values`, the vector of all of a model's parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from ..data.epochs import Epochs
from ..data.pulsar import Pulsar
from ..data.selection import ALL_TOAS, BY_BACKEND, SELECTION_KEYS, Selection
from ..errors import InputError
from ..toml_tables import TomlTable
from ..units import MICROSECOND, Floats, Ints
from .ecorr import ECORR, read_split
from .parameters import (
    ParameterList,
    Quantity,
    prior_entries,
    quantity,
    read_priors,
)
from .priors import Prior

EFAC = quantity(
    "efac", "EFAC", "Scales the TOA uncertainties", (0.01, 10), (1e-4, 1e3), 1, is_white=True
)
EQUAD = replace(
    quantity("log10_equad", "log₁₀ EQUAD/s", "Extra noise per TOA", (-8.5, -5), (-100, -1), -7),
    is_white=True,
    is_amplitude=True,
    is_switch=True,
)


@dataclass(frozen=True)
class White:
    """The table [white]: an EFAC, EQUAD and ECORR for each backend among the selected TOAs.

    The variance of a TOA is EFAC² (σ² + EQUAD²) for "t2", and EFAC² σ² + EQUAD² for "tn". That of
    a TOA which is not selected is σ². With `by`, each value of that flag stands for a backend.
    """

    equad: Literal["t2", "tn", "none"] = "t2"
    ecorr: bool = True
    selection: Selection = ALL_TOAS
    priors: Mapping[str, Prior] = field(default_factory=dict)
    by: str = BY_BACKEND

    @classmethod
    def read(cls, table: TomlTable) -> White:
        table.allow("equad", "ecorr", "by", EFAC.key, EQUAD.key, ECORR.key, *SELECTION_KEYS)
        equad = table.choice("equad", ("t2", "tn", "none"))
        white = cls(equad, table.choice("ecorr", (True, False)), Selection.of_table(table))
        for unused, switch in ((EQUAD, 'equad = "none"'), (ECORR, "ecorr = false")):
            if unused.key in table and unused not in white.quantities:
                raise InputError(
                    f"[white] gives {unused.key} although {switch}; remove one of them."
                )
        priors = read_priors(table, white.quantities)
        return replace(white, priors=priors, by=read_split(table) or BY_BACKEND)

    def table(self) -> dict[str, Any]:
        switches: dict[str, Any] = {"equad": self.equad, "ecorr": self.ecorr}
        if self.by != BY_BACKEND:
            switches["by"] = self.by
        return switches | self.selection.table() | prior_entries(self.priors)

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        is_present = {EFAC: True, EQUAD: self.equad != "none", ECORR: self.ecorr}
        return tuple(filter(is_present.get, is_present))


@dataclass(frozen=True, eq=False)
class WhiteTerm:
    """One parameter, at `slot`, which acts on the TOAs at `rows`."""

    backend: str
    rows: Ints
    slot: int


class Efac(WhiteTerm):
    """Multiplies the uncertainties."""


@dataclass(frozen=True, eq=False)
class Equad(WhiteTerm):
    """Adds to each TOA's variance; before `efac` is applied if it `is_scaled`, as in tempo2."""

    efac: Efac
    is_scaled: bool


@dataclass(frozen=True, eq=False)
class Ecorr(WhiteTerm):
    """Adds ECORR² to the whole block of each of `epochs`, which hold two or more of its TOAs."""

    epochs: Ints


class WhiteNoise:
    """The terms of `spec` on one pulsar's TOAs. Variances are in µs²."""

    def __init__(
        self, spec: White, pulsar: Pulsar, epochs: Epochs, parameters: ParameterList
    ) -> None:
        self.selected, self._epochs = spec.selection.required_mask(pulsar, "[white]"), epochs
        self.raw_variances = (pulsar.errors / MICROSECOND) ** 2
        self.efacs: list[Efac] = []
        self.equads: list[Equad] = []
        self.ecorrs: list[Ecorr] = []
        self.has_ecorr = (epochs.total(self.selected.astype(int)) > 1) & spec.ecorr
        self._equad_is_scaled = spec.equad == "t2"
        for number, backend in enumerate(pulsar.backend_names):
            rows = np.arange(*pulsar.backend_bounds[number : number + 2])
            if not len(rows := rows[self.selected[rows]]):
                continue
            self.efacs.append(Efac(backend, rows, parameters.add(backend, EFAC, spec.priors)))
            if EQUAD in spec.quantities:
                name = parameters.name_of(backend, f"log10_{spec.equad}equad")
                slot = parameters.add(backend, EQUAD, spec.priors, name=name)
                self.equads.append(Equad(backend, rows, slot, self.efacs[-1], spec.equad == "t2"))
            if len(shared := np.flatnonzero(self.has_ecorr & (epochs.backend == number))):
                slot = parameters.add(backend, ECORR, spec.priors)
                self.ecorrs.append(Ecorr(backend, rows, slot, shared))
        self._efac = _Spread(self.efacs, [term.rows for term in self.efacs], pulsar.n_toas)
        self._equad = _Spread(self.equads, [term.rows for term in self.equads], pulsar.n_toas)
        self._ecorr = _Spread(self.ecorrs, [term.epochs for term in self.ecorrs], len(epochs))
        self.diagonal_slots = np.append(self._efac.slots, self._equad.slots)
        self.ecorr_slots = self._ecorr.slots

    def terms_with(self, efac: Efac) -> tuple[Equad | None, Ecorr | None]:
        """Those on the same TOAs."""
        return (
            next((term for term in self.equads if term.rows is efac.rows), None),
            next((term for term in self.ecorrs if term.rows is efac.rows), None),
        )

    def variances(self, values: Floats) -> Floats:
        """Of each TOA, without ECORR."""
        scale = self._efac.spread(values[self._efac.slots] ** 2, 1)
        added = self._equad.spread(100.0 ** (values[self._equad.slots] + 6), 0)
        return scale * self.raw_variances + (added * scale if self._equad_is_scaled else added)

    def ecorr_variances(self, values: Floats) -> Floats:
        """ECORR² for each epoch. It acts on the epoch's `selected` TOAs."""
        return self._ecorr.spread(100.0 ** (values[self._ecorr.slots] + 6), 0)

    def draw(self, values: Floats, rng: np.random.Generator, count: int) -> Floats:
        """In µs, one draw to a column."""
        per_toa, per_epoch = (
            np.sqrt(variances)[:, None] * rng.standard_normal((len(variances), count))
            for variances in (self.variances(values), self.ecorr_variances(values))
        )
        return per_toa + self._epochs.spread(per_epoch) * self.selected[:, None]

    def whiten(self, values: Floats, noise: Floats) -> tuple[Floats, Floats]:
        """Each column of `noise`, in µs, in units of the white noise: by TOA, and by epoch."""
        epochs, weights = self._epochs, 1 / self.variances(values)[:, None]
        selected = self.selected[:, None]
        weight = np.maximum(epochs.total(weights * selected), 1e-300)
        mean = epochs.total(noise * weights * selected) / weight
        # ECORR widens only an epoch's weighted mean, so only that is shrunk.
        damping = 1 / np.sqrt(1 + self.ecorr_variances(values)[:, None] * weight)
        shrunk = noise - epochs.spread(mean * (1 - damping)) * selected
        by_epoch = epochs.total(shrunk * weights) / np.sqrt(epochs.total(weights))
        return shrunk * np.sqrt(weights), by_epoch

    def total_weight(self, values: Floats) -> float:
        """The inverse variance, in µs⁻², of the weighted mean of all TOAs."""
        weights = 1 / self.variances(values)
        shared = self._epochs.total(weights * self.selected)
        damped = shared / (1 + self.ecorr_variances(values) * shared)
        return float(damped.sum() + weights[~self.selected].sum())


class _Spread:
    """Gives each of `size` TOAs or epochs the number of the term that covers it."""

    def __init__(self, terms: Sequence[WhiteTerm], covered: Sequence[Ints], size: int) -> None:
        self.slots = np.array([term.slot for term in terms], dtype=np.intp)
        self._term = np.full(size, len(terms))
        for number, places in enumerate(covered):
            self._term[places] = number

    def spread(self, per_term: Floats, elsewhere: float) -> Floats:
        return np.concatenate((per_term, [elsewhere]))[self._term]
