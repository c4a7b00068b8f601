"""Bringing a noise dictionary's values into the units and conventions of a model."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..errors import InputError, suggest
from ..model.bound import BoundModel
from ..model.kernels import PERIOD, PERIOD_UNIT
from ..model.priors import Fixed
from ..model.processes import CHROMATIC, DM, RED_NOISE
from ..model.profiles import DISPERSIVE
from ..model.spectra import AMPLITUDE
from ..model.waveforms import EPOCH
from ..model.white import EQUAD
from ..units import DAY, DISPERSION, REFERENCE_MHZ, YEAR, Floats
from .gamma_sign import RED_GAMMA, is_negated
from .noise_names import Entry

DM_AMPLITUDE = "dm_amplitude"
"""The entry with which a dictionary states one of DM_CONVENTIONS."""
DM_CONVENTIONS = ("enterprise", "temponest")
TEMPONEST_SHIFT = math.log10(math.sqrt(12) * math.pi * DISPERSION / REFERENCE_MHZ**2)
"""log10 A of enterprise less that of TempoNest."""
MODE_COUNTS = {"red_components": RED_NOISE, "dm_gp_components": DM, "chrom_components": CHROMATIC}
"""The entries in which EPTA DR2 files give each process's number of frequencies."""

_EPTA_LAYOUT = re.compile(r"(.*_)?(dm_gp_components|rn_log10_a|cn_[\d.]+_gp_log10_a|tndmamp)")
_MISLABELLED = "The EPTA's log10_t2equad values are TempoNest EQUADs, and are read as such."


def _stated_dm_convention(noise: Mapping[str, Any]) -> str | None:
    if (stated := noise.get(DM_AMPLITUDE)) is None:
        return None
    if str(stated).lower() not in DM_CONVENTIONS:
        hint = suggest(str(stated), DM_CONVENTIONS)
        raise InputError(f"{DM_AMPLITUDE} = {stated!r} is not a convention. {hint}")
    return str(stated).lower()


class Converter:
    """`entries` are this pulsar's in `noise`, and `found` has those of a parameter, by its slot.

    `notes` say what was converted.
    """

    def __init__(
        self,
        bound: BoundModel,
        noise: Mapping[str, Any],
        entries: list[Entry],
        found: Mapping[int, Entry],
    ) -> None:
        self._bound, self._noise, self._entries, self._found = bound, noise, entries, found
        self._stated = _stated_dm_convention(noise)
        self.notes: list[str] = []

    def value(self, entry: Entry, slot: int) -> Floats:
        """As the parameter at `slot` takes it."""
        parameter, value = self._bound.parameters[slot], entry.number
        if self._is_negated(entry):
            self.notes.append(f"{entry.name} was a negative index, and is read as γ = {-value:g}.")
            return -value
        if parameter.quantity == EQUAD:
            return value + self._equad_shift(entry, slot)
        if parameter.quantity == AMPLITUDE:
            return value + self._amplitude_shift(entry, parameter.owner)
        if parameter.quantity == PERIOD:
            return value + self._period_shift(entry, parameter.owner)
        if parameter.quantity == EPOCH and _is_in_seconds(value):
            self.notes.append(f"{entry.name} was converted from seconds to an MJD.")
            return value / DAY
        if entry.is_linear_width and self._bound.slot(entry.short) is None:
            return self._log10_days(entry, parameter.owner)
        return value

    def _entries_of(self, owner: str) -> dict[int, Entry]:
        parameters = self._bound.parameters
        return {slot: each for slot, each in self._found.items() if parameters[slot].owner == owner}

    def _is_negated(self, entry: Entry) -> bool:
        """A chain's draws never are."""
        if RED_GAMMA not in entry.spellings or np.ndim(entry.value) or entry.value >= 0:
            return False
        short_names = [each.short for each in self._entries]
        return is_negated(self._bound.pulsar, entry.name, self._noise, short_names)

    def _log10_days(self, width: Entry, event: str) -> Floats:
        """σ has the unit of the event's time: seconds in MPTA's files."""
        if not (width.number > 0).all():
            raise InputError(f"{width.name} is a width, and must be positive.")
        times = [
            each.number
            for slot, each in self._entries_of(event).items()
            if self._bound.parameters[slot].quantity == EPOCH
        ]
        is_in_seconds = any(map(_is_in_seconds, (width.number, *times)))
        if not times and not is_in_seconds:
            raise InputError(
                f"{width.name} could be in seconds or in days. Give the event's t0 in the same "
                "unit, or log10_sigma in days."
            )
        unit = "seconds" if is_in_seconds else "days"
        self.notes.append(f"{width.name} was read in {unit}, and converted to log10_sigma.")
        return np.log10(width.number / DAY if is_in_seconds else width.number)

    def _period_shift(self, period: Entry, process: str) -> float:
        names = (each.spellings[0] for each in self._entries_of(process).values())
        if not any(name.endswith("_log10_sigma_quasi_periodic") for name in names):
            return 0
        self.notes.append(f"{period.name} was converted from discovery's years of 365.25 days.")
        return math.log10(YEAR / PERIOD_UNIT)

    def _is_embedded_by_epta(self, short: str, value: Any) -> bool:
        """Whether an EPTA DR2 feather file, known by its mode counts, holds this very value."""
        embedded, prefix = self._bound.pulsar.noise, f"{self._bound.pulsar.name}_"
        # A par file's TNRedC gives such a count too.
        is_feather = self._bound.pulsar.provenance.par is None
        is_epta = is_feather and any(prefix + count in embedded for count in MODE_COUNTS)
        return is_epta and np.array_equal(embedded.get(prefix + short, math.nan), value)

    def _equad_form(self, entry: Entry) -> str:
        # A bare log10_equad predates enterprise 3.3, when there was only the TempoNest form.
        if not entry.spellings[0].endswith("log10_t2equad"):
            return "tn"
        if self._is_embedded_by_epta(entry.short, entry.value):
            if _MISLABELLED not in self.notes:
                self.notes.append(_MISLABELLED)
            return "tn"
        # A par file's mode counts, unlike theirs, come without the pulsar's name.
        prefixed = [each for each in self._entries if each.name != each.short]
        if counts := [each.name for each in prefixed if each.short in MODE_COUNTS]:
            raise InputError(
                f"{entry.name} could be in either EQUAD convention: this dictionary is laid out "
                "like the EPTA DR2 files, which hold TempoNest EQUADs under that name. Rename "
                f"those log10_tnequad, or remove {', '.join(counts)} if they are what they say."
            )
        return "t2"

    def _equad_shift(self, entry: Entry, slot: int) -> Any:
        bound = self._bound
        if (form := self._equad_form(entry)) == bound.model.white.equad:
            return 0
        efac_slot = next(term.efac.slot for term in bound.white.equads if term.slot == slot)
        efac = bound.parameters[efac_slot]
        if efac_slot not in self._found:
            raise InputError(
                f"{entry.name} is in the other EQUAD convention than the model's, and cannot be "
                f"converted without {efac.name}. Add that, or change the model's equad."
            )
        given = self._found[efac_slot].number
        efac.quantity.check(Fixed(float(given.min())), efac.name)
        key = f"log10_{bound.model.white.equad}equad"
        self.notes.append(f"{entry.name} was converted to {key} with its EFAC.")
        return np.log10(given) * (1 if form == "t2" else -1)

    def _amplitude_shift(self, entry: Entry, owner: str) -> float:
        if (gp := self._bound.model.gp(owner)) is None or gp.profile != DISPERSIVE:
            return 0
        if (self._stated or self._dm_convention(entry)) == "temponest":
            self.notes.append(f"{entry.name} was converted from TempoNest's DM units.")
            return TEMPONEST_SHIFT
        self.notes.append(f"{entry.name} was read as enterprise's: a delay at 1400 MHz.")
        return 0

    def _dm_convention(self, entry: Entry) -> str:
        if self._is_embedded_by_epta("dm_gp_log10_A", entry.value):
            return "temponest"
        if any(_EPTA_LAYOUT.fullmatch(each.short.lower()) for each in self._entries):
            whose = (
                "PINT and tempo2 read it differently"
                if "TNDM" in entry.short
                else "it has the EPTA's names, whose releases use TempoNest's"
            )
            raise InputError(
                f"{entry.name} could be in enterprise's or TempoNest's units, a factor of 43 "
                f'apart: {whose}. Choose with --dm-amplitude, or add the entry "{DM_AMPLITUDE}": '
                '"enterprise" or "temponest".'
            )
        return "enterprise"


def _is_in_seconds(time: Floats) -> bool:
    """No MJD, and no event's width in days, is that large."""
    return bool(time.max() > EPOCH.limits.high)
