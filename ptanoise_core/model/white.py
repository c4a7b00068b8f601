"""White noise. Methods take `values`, the vector of all of a model's parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from scipy.sparse import csr_array

from ..data.epochs import Epochs, group_times
from ..data.pulsar import Pulsar
from ..data.selection import ALL_TOAS, BY_BACKEND, SELECTION_KEYS, Selection, split_by
from ..errors import InputError
from ..toml_tables import TomlTable
from ..units import MICROSECOND, Floats, Ints
from .ecorr import ECORR, Ecorr, EcorrLayer, ecorr_term, layer_terms, read_split
from .ecorr_blocks import EcorrBlocks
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
class Efac:
    """One parameter, at `slot`, which multiplies the uncertainties of the TOAs at `rows`."""

    owner: str
    rows: Ints
    slot: int


@dataclass(frozen=True, eq=False)
class Equad:
    """Adds to each TOA's variance; before `efac` is applied if it `is_scaled`, as in tempo2."""

    owner: str
    rows: Ints
    slot: int
    efac: Efac
    is_scaled: bool


class WhiteNoise:
    """The terms of `spec` and of further ECORR `layers` on one pulsar. Variances are in µs²."""

    def __init__(
        self,
        spec: White,
        layers: Sequence[EcorrLayer],
        pulsar: Pulsar,
        epochs: Epochs,
        parameters: ParameterList,
    ) -> None:
        self.spec, self._epochs = spec, epochs
        self.raw_variances = (pulsar.errors / MICROSECOND) ** 2
        self.efacs: list[Efac] = []
        self.equads: list[Equad] = []
        self.ecorrs: list[Ecorr] = []
        self.selected = spec.selection.required_mask(pulsar, "[white]")
        self._efac_of_toa = np.full(pulsar.n_toas, -1)
        for owner, rows in split_by(pulsar, spec.by, self.selected, "[white]").items():
            if (taken := self._efac_of_toa[rows].max()) >= 0:
                raise InputError(
                    f"[white]: some TOAs have both -{spec.by} {self.efacs[taken].owner} and "
                    f"-{spec.by} {owner}, but a TOA can have only one EFAC. Choose another flag."
                )
            self._efac_of_toa[rows] = len(self.efacs)
            self._add_terms(owner, rows, pulsar, parameters)
        for layer in layers:
            self.ecorrs += layer_terms(layer, pulsar, parameters)
        self.blocks = EcorrBlocks(pulsar, epochs, self.ecorrs, self._efac_of_toa)
        self._efac_slots, self._equad_slots, self.ecorr_slots = (
            np.array([term.slot for term in terms], dtype=np.intp)
            for terms in (self.efacs, self.equads, self.ecorrs)
        )
        self.diagonal_slots = np.append(self._efac_slots, self._equad_slots)

    def _add_terms(self, owner: str, rows: Ints, pulsar: Pulsar, parameters: ParameterList) -> None:
        spec = self.spec
        self.efacs.append(Efac(owner, rows, parameters.add(owner, EFAC, spec.priors)))
        if EQUAD in spec.quantities:
            name = parameters.name_of(owner, f"log10_{spec.equad}equad")
            slot = parameters.add(owner, EQUAD, spec.priors, name=name)
            self.equads.append(Equad(owner, rows, slot, self.efacs[-1], spec.equad == "t2"))
        if spec.ecorr:
            layer = EcorrLayer("", spec.selection, spec.by, priors=spec.priors)
            if spec.by == BY_BACKEND:
                epoch = self._epochs.of_toa[rows]
            else:
                epoch = group_times(pulsar.toas[rows], layer.epoch_seconds)
            self.ecorrs += ecorr_term(layer, owner, rows, epoch, parameters)

    def terms_with(self, efac: Efac) -> tuple[Equad | None, Ecorr | None]:
        """Those of [white] on the same TOAs."""
        return (
            next((term for term in self.equads if term.rows is efac.rows), None),
            next((term for term in self.ecorrs if term.rows is efac.rows), None),
        )

    def efac_around(self, ecorr: Ecorr) -> int:
        """The number of the one EFAC that all its TOAs have, or else −1."""
        numbers = self._efac_of_toa[ecorr.rows]
        return int(numbers[0]) if np.ptp(numbers) == 0 else -1

    def variances(self, values: Floats) -> Floats:
        """Of each TOA, without ECORR."""
        # The last entries serve the TOAs that are not selected.
        scale, added = np.ones(len(self.efacs) + 1), np.zeros(len(self.efacs) + 1)
        scale[:-1] = values[self._efac_slots] ** 2
        added[: len(self.equads)] = 100.0 ** (values[self._equad_slots] + 6)
        if self.spec.equad == "t2":
            added *= scale
        return scale[self._efac_of_toa] * self.raw_variances + added[self._efac_of_toa]

    def ecorr_variances(self, values: Floats) -> Floats:
        """ECORR² for each offset."""
        return (100.0 ** (values[self.ecorr_slots] + 6))[self.blocks.term]

    def draw(self, values: Floats, rng: np.random.Generator, count: int) -> Floats:
        """In µs, one draw to a column."""
        per_toa = rng.standard_normal((len(self.raw_variances), count))
        # Every epoch has a number, so that a seed gives a backend the same noise in any model.
        epoch = self._epochs.of_toa[self.blocks.first_rows]
        per_offset = rng.standard_normal((len(self._epochs), count))[epoch]
        further = np.delete(np.arange(len(epoch)), np.unique(epoch, return_index=True)[1])
        per_offset[further] = rng.standard_normal((len(further), count))
        shared = self.blocks.shares @ (np.sqrt(self.ecorr_variances(values))[:, None] * per_offset)
        return np.sqrt(self.variances(values))[:, None] * per_toa + shared

    def _modes(self, values: Floats) -> tuple[Floats, csr_array, Floats]:
        """The TOAs' inverse uncertainties, and the directions and factors of ECORR's widening."""
        weights = 1 / self.variances(values)
        modes, lengths = self.blocks.modes(weights, self.ecorr_variances(values))
        return np.sqrt(weights)[:, None], modes, np.sqrt(1 + lengths)[:, None]

    def whiten(self, values: Floats, noise: Floats) -> tuple[Floats, Floats]:
        """Each column of `noise`, in µs, in units of the white noise: by TOA, and by epoch."""
        scale, modes, widening = self._modes(values)
        by_toa = noise * scale
        by_toa -= modes @ (modes.T @ by_toa / (widening * (1 + widening)))
        return by_toa, self._epochs.total(by_toa * scale) / np.sqrt(self._epochs.total(scale**2))

    def shared_part(self, values: Floats, noise: Floats, rng: np.random.Generator) -> Floats:
        """A draw of what ECORR contributes to each TOA's white `noise`, in µs."""
        scale, modes, widening = self._modes(values)
        mean = modes.T @ (noise[:, None] * scale) / widening**2
        return (modes @ (mean + rng.standard_normal(mean.shape) / widening) / scale)[:, 0]

    def total_weight(self, values: Floats) -> float:
        """The inverse variance, in µs⁻², of the weighted mean of all TOAs."""
        return float(np.sum(self.whiten(values, np.ones((len(self.raw_variances), 1)))[0] ** 2))
