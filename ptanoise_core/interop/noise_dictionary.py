"""Noise dictionaries: `{parameter: value}` as the collaborations release them."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..data.formats.feather import decode_feather
from ..data.names import NAME, usual_name, with_ascii_minus
from ..data.partim.par import Par
from ..errors import InputError, decode_text, naming, parse_json, read_bytes, suggest
from ..model.bases import FourierBasis
from ..model.bound import BoundModel
from ..model.events import Event
from ..model.priors import Fixed
from ..model.processes import CHROMATIC, DM, GP, RED_NOISE
from ..model.profiles import DISPERSIVE, Chromatic
from ..model.spectra import AMPLITUDE
from ..toml_tables import is_number
from ..units import DISPERSION, REFERENCE_MHZ, Floats
from .gamma_sign import RED_GAMMA, RED_GAMMA_SIGN, is_negated, stating_sign

DM_AMPLITUDE = "dm_amplitude"
"""The entry with which a dictionary states one of DM_CONVENTIONS."""
DM_CONVENTIONS = ("enterprise", "temponest")
TEMPONEST_SHIFT = math.log10(math.sqrt(12) * math.pi * DISPERSION / REFERENCE_MHZ**2)
"""log10 A of enterprise less that of TempoNest."""

_EQUAD = re.compile(r"(?P<backend>.*?)_?log10_(?P<form>t2|tn|)equad")
_EPTA_LAYOUT = re.compile(r".*(dm_gp_components|rn_log10_a|cn_[\d.]+_gp_log10_a|tndmamp)")
_ALIASES = {
    r"efac[-_](.+)": r"\1_efac",
    r"equad-(.+)": r"\1_log10_equad",
    r"(?:jitter_q|ecorr)-(.+)": r"\1_log10_ecorr",
    r"(?:basis_)?ecorr_(.+_log10_ecorr)": r"\1",
    r"rn-amplitude": "red_noise_log10_a",
    r"rn-spectral-index": "red_noise_gamma",
    r"(?:rn|red|rednoise)_(log10_a|gamma)": r"red_noise_\1",
    r"(?:dm|dmgp|dm_noise)_(log10_a|gamma)": r"dm_gp_\1",
    r"tndmamp": "dm_gp_log10_a",
    r"(?:cn_[\d.]+_gp|chromatic_gp|scattering_gp)_(.+)": r"chrom_gp_\1",
    r"(?:expd-[\d._]+|dmexp_1)_(log10_amp|log10_tau|t0|idx)": r"dmexp_\1",
    r"(?:sw_r2_|solar_wind_)(n_earth.*)": r"\1",
}
_INDEX_IN_NAME = re.compile(r"(?:cn_|expd-)(\d+(?:\.\d+)?)_")
_INDEX_OF_ALIAS = {usual.name: usual.profile.entry for usual in (RED_NOISE, DM)}
"""What such names as rn_gamma and TNDMAmp imply."""
MODE_COUNTS = {"red_components": RED_NOISE, "dm_gp_components": DM, "chrom_components": CHROMATIC}
"""The entries in which EPTA DR2 files give each process's number of frequencies."""
_MISLABELLED = "The EPTA's log10_t2equad values are TempoNest EQUADs, and are read as such."


@dataclass(frozen=True)
class Match:
    """What a dictionary fixes in a model, by the model's names, and what became of the rest."""

    used: dict[str, Any]
    unused: list[str]
    notes: list[str]


def read_noise(path: Path | str) -> dict[str, Any]:
    return parse_noise(read_bytes(Path(path)), Path(path).name)


def parse_noise(content: bytes, source: str) -> dict[str, Any]:
    """By the suffix of `source`: a par file's keywords, a feather file's own, a list, or JSON."""
    path = Path(source)
    match path.suffix.lower():
        case ".feather":
            with naming(path):
                return dict(decode_feather(content).noise)
        case ".par":
            par = Par(decode_text(content, source))
            with naming(path):
                return stating_sign(par.noise())
        case ".txt" if not content.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{"):
            return _listed(decode_text(content, source), source)
    noise = parse_json(content, source)
    if not isinstance(noise, dict):
        raise InputError(f"{source} must hold one JSON object of {{parameter: value}}.")
    return noise


def _listed(text: str, source: str) -> dict[str, Any]:
    """A name and a value to a line, as in NANOGrav's 9-year release."""
    noise = {}
    for number, line in enumerate(with_ascii_minus(text).splitlines(), 1):
        try:
            if words := line.partition("#")[0].split():
                name, value = words
                noise[name] = float(value)
        except ValueError:
            raise InputError(f"{source}, line {number}: expected a name and a number.") from None
    return noise


def match_noise(bound: BoundModel, noise: Mapping[str, Any]) -> Match:
    """Find the model's parameters in `noise`, converting the conventions that differ.

    A value is a number, or an array of draws. `unused` lists this pulsar's other entries; those of
    other pulsars are only counted.
    """
    return _Matcher(bound, noise).match()


def apply_noise(
    bound: BoundModel, noise: Mapping[str, Any], keeps_named: bool = False
) -> tuple[BoundModel, Match]:
    """Fix what `noise` names. The notes say where the model already fixed another value.

    The dictionary's is then taken, unless `keeps_named` and the model's is in [fixed].
    """
    match, notes = match_noise(bound, noise), []
    named = {bound.slot(name) for name in bound.model.fixed} if keeps_named else set()
    used = {name: value for name, value in match.used.items() if bound.slot(name) not in named}
    for parameter in bound.parameters:
        name, own = parameter.name, parameter.prior.low
        if not parameter.prior.is_free and (value := match.used.get(name, own)) != own:
            notes.append(
                f"{name} was fixed at {own:g}; the dictionary's {value:g} replaces that."
                if name in used
                else f"{name} stays at {own:g}, as fixed by name; the dictionary has {value:g}."
            )
    applied = Match(used, match.unused, [*notes, *match.notes])
    return BoundModel(bound.pulsar, bound.model.fixing(used)), applied


def entries_for(bound: BoundModel, noise: Mapping[str, Any]) -> dict[str, Any]:
    """Those that decide what the dictionary means for this pulsar, whatever its model."""
    slopes = {n: v for n, v in noise.items() if n.endswith(RED_GAMMA) and is_number(v)}
    # Other pulsars' slopes tell whether this one's is negated, and the steepest speaks for all.
    steepest = max(slopes, key=slopes.__getitem__, default="")
    kept = {*_Matcher(bound, noise).entries, DM_AMPLITUDE, RED_GAMMA_SIGN, steepest}
    return {name: value for name, value in noise.items() if name in kept}


class _Matcher:
    def __init__(self, bound: BoundModel, noise: Mapping[str, Any]) -> None:
        self.bound, self.noise, self.foreign = bound, noise, 0
        self.notes: list[str] = []
        self.stated = noise.get(DM_AMPLITUDE)
        if self.stated is not None and str(self.stated).lower() not in DM_CONVENTIONS:
            hint = suggest(str(self.stated), DM_CONVENTIONS)
            raise InputError(f"{DM_AMPLITUDE} = {self.stated!r} is not a convention. {hint}")
        self.entries: dict[str, tuple[str, Any]] = {}
        """By the name as given: the name without the pulsar's, and the value."""
        for name, value in noise.items():
            if (short := self._without_pulsar(name)) is None:
                self.foreign += 1
            elif name not in (DM_AMPLITUDE, RED_GAMMA_SIGN):
                self.entries[name] = (short, value)
        self.slots = {
            "_".join(p.name.removeprefix(f"{bound.pulsar.name}_").lower().split()): slot
            for slot, p in enumerate(bound.parameters)
        }

    def _without_pulsar(self, name: str) -> str | None:
        name, pulsar = with_ascii_minus(name.strip()), self.bound.pulsar.name
        prefix, _, rest = name.partition("_")
        # Chain folders cannot hold names with spaces.
        for written in (pulsar, "_".join(pulsar.split())):
            if name.startswith(f"{written}_"):
                return name.removeprefix(f"{written}_")
        if usual_name(prefix).lower() == usual_name(pulsar).lower():
            return rest
        return None if NAME.fullmatch(prefix) else name

    def _spellings(self, short: str) -> list[str]:
        short = "_".join(short.lower().split())
        found = ((re.fullmatch(pattern, short), usual) for pattern, usual in _ALIASES.items())
        return [short, *(match.expand(usual) for match, usual in found if match)]

    def _find(self, short: str) -> tuple[int, str] | None:
        """The parameter's slot, and the spelling that led to it."""
        if (slot := self.bound.slot(short)) is not None:
            return slot, short.lower()
        for spelling in self._spellings(short):
            ours = re.sub(r"(t2|tn|)equad$", f"{self.bound.model.white.equad}equad", spelling)
            if ours in self.slots:
                return self.slots[ours], spelling
        return None

    def match(self) -> Match:
        found = {
            name: place for name, (short, _) in self.entries.items() if (place := self._find(short))
        }
        indices = self._agreeing_indices(found)
        given = {slot: self._number(name) for name, (slot, _) in found.items()}
        used: dict[str, Any] = {}
        for name, (slot, spelling) in found.items():
            parameter, value = self.bound.parameters[slot], self._number(name)
            if self._is_negated(name):
                value = -value
                self.notes.append(f"{name} was a negative index, and is read as γ = {value:g}.")
            if equad := _EQUAD.fullmatch(spelling):
                form = self._equad_form(name, equad["form"])
                value = value + self._equad_shift(name, slot, form, given)
            if parameter.quantity == AMPLITUDE:
                value = value + self._amplitude_shift(name, parameter.owner)
            for extreme in (np.min(value), np.max(value)):
                parameter.quantity.check(Fixed(float(extreme)), name)
            if not np.allclose(used.setdefault(parameter.name, value), value, rtol=0, atol=1e-9):
                raise InputError(f"The noise dictionary gives {parameter.name} twice, differently.")
        if not used:
            raise InputError(
                f"The noise dictionary names no parameter of this model of {self.bound.pulsar.name}"
                f", such as '{self.bound.parameters[0].name}'."
            )
        self._compare_modes(used)
        if self.foreign:
            self.notes.append(f"{self.foreign} entries belong to other pulsars.")
        plain = {name: value if np.ndim(value) else float(value) for name, value in used.items()}
        unused = [name for name in self.entries if name not in found and name not in indices]
        return Match(plain, unused, self.notes)

    def _is_negated(self, name: str) -> bool:
        """A chain's draws never are."""
        short, value = self.entries[name]
        if RED_GAMMA not in self._spellings(short) or np.ndim(value) or value >= 0:
            return False
        short_names = [short for short, _ in self.entries.values()]
        return is_negated(self.bound.pulsar, name, self.noise, short_names)

    def _agreeing_indices(self, found: Mapping[str, tuple[int, str]]) -> set[str]:
        """Refuses values of another chromatic index. Returns the entries that state the model's."""
        parts = {part.name: part for part in self.bound.model.components}
        idx_entries: dict[str, list[str]] = {}
        for name, (short, _) in self.entries.items():
            for spelling in set(self._spellings(short)) if name not in found else ():
                idx_entries.setdefault(spelling, []).append(name)
        agreeing = set()
        for name, (slot, _) in found.items():
            if (part := parts.get(self.bound.parameters[slot].owner)) is None:
                continue
            entries = idx_entries.get(f"{part.name.lower()}_idx", [])
            stated = {f"{each} = ": self._number(each) for each in entries}
            if (implied := self._implied_index(name, part.name)) is not None:
                stated["a fixed index of "] = np.asarray(implied)
            for source, index in stated.items():
                _check_index(name, source, index, part)
            agreeing.update(entries)
        return agreeing

    def _implied_index(self, name: str, owner: str) -> float | None:
        """The model's own name for a parameter implies nothing."""
        short = self.entries[name][0].lower()
        if short.startswith(f"{owner.lower()}_"):
            return None
        if written := _INDEX_IN_NAME.match(short):
            return float(written[1])
        return _INDEX_OF_ALIAS.get(owner)

    def _number(self, name: str) -> Floats:
        value = self.entries[name][1]
        if value is None:
            raise InputError(
                f"The noise dictionary's {name} is null. Give a number, or remove the entry to "
                "sample that parameter."
            )
        if isinstance(value, bool) or not isinstance(value, int | float | np.ndarray):
            raise InputError(f"The noise dictionary's {name} = {value!r} is not a number.")
        return np.asarray(value, dtype=float)

    def _is_embedded_by_epta(self, short: str, value: Any) -> bool:
        """Whether an EPTA DR2 feather file, known by its mode counts, holds this very value."""
        embedded, prefix = self.bound.pulsar.noise, f"{self.bound.pulsar.name}_"
        is_epta = any(prefix + count in embedded for count in MODE_COUNTS)
        return is_epta and np.array_equal(embedded.get(prefix + short, math.nan), value)

    def _equad_form(self, name: str, written: str) -> str:
        # A bare log10_equad predates enterprise 3.3, when there was only the TempoNest form.
        if written != "t2":
            return "tn"
        if self._is_embedded_by_epta(*self.entries[name]):
            if _MISLABELLED not in self.notes:
                self.notes.append(_MISLABELLED)
            return "tn"
        # A par file's mode counts, unlike theirs, come without the pulsar's name.
        prefixed = {each: short for each, (short, _) in self.entries.items() if each != short}
        if counts := [each for each, short in prefixed.items() if short in MODE_COUNTS]:
            raise InputError(
                f"{name} could be in either EQUAD convention: this dictionary is laid out like "
                "the EPTA DR2 files, which hold TempoNest EQUADs under that name. Rename those "
                f"log10_tnequad, or remove {', '.join(counts)} if they are what they say."
            )
        return "t2"

    def _equad_shift(self, name: str, slot: int, form: str, given: dict[int, Floats]) -> Any:
        if form == self.bound.model.white.equad:
            return 0
        efac_slot = next(term.efac.slot for term in self.bound.white.equads if term.slot == slot)
        efac = self.bound.parameters[efac_slot]
        if efac_slot not in given:
            raise InputError(
                f"{name} is in the other EQUAD convention than the model's, and cannot be "
                f"converted without {efac.name}. Add that, or change the model's equad."
            )
        efac.quantity.check(Fixed(float(given[efac_slot].min())), efac.name)
        key = f"log10_{self.bound.model.white.equad}equad"
        self.notes.append(f"{name} was converted to {key} with its EFAC.")
        return np.log10(given[efac_slot]) * (1 if form == "t2" else -1)

    def _amplitude_shift(self, name: str, owner: str) -> float:
        if (gp := self.bound.model.gp(owner)) is None or gp.profile != DISPERSIVE:
            return 0
        if self._dm_convention(name) == "temponest":
            self.notes.append(f"{name} was converted from TempoNest's DM units.")
            return TEMPONEST_SHIFT
        self.notes.append(f"{name} was read as enterprise's: a delay at 1400 MHz.")
        return 0

    def _dm_convention(self, name: str) -> str:
        if self.stated is not None:
            return str(self.stated).lower()
        short, value = self.entries[name]
        if self._is_embedded_by_epta("dm_gp_log10_A", value):
            return "temponest"
        if any(_EPTA_LAYOUT.fullmatch(each.lower()) for each, _ in self.entries.values()):
            whose = (
                "PINT and tempo2 read it differently"
                if "TNDM" in short
                else ("it has the EPTA's names, whose releases use TempoNest's")
            )
            raise InputError(
                f"{name} could be in enterprise's or TempoNest's units, a factor of 43 apart: "
                f'{whose}. Choose with --dm-amplitude, or add the entry "{DM_AMPLITUDE}": '
                '"enterprise" or "temponest".'
            )
        return "enterprise"

    def _compare_modes(self, used: Mapping[str, Any]) -> None:
        for short, count in self.entries.values():
            gp = self.bound.model.gp(MODE_COUNTS[short].name) if short in MODE_COUNTS else None
            if gp is None or not isinstance(gp.basis, FourierBasis):
                continue
            is_fixed = f"{self.bound.pulsar.name}_{gp.name}_{AMPLITUDE.key}" in used
            if is_fixed and isinstance(count, int | float) and count != gp.basis.modes:
                self.notes.append(
                    f"{gp.name} was fitted with {count:g} modes; the model has {gp.basis.modes}."
                )


def _check_index(name: str, source: str, index: Floats, part: GP | Event) -> None:
    """`source` introduces the index in a sentence."""
    prior = part.profile.index if isinstance(part.profile, Chromatic) else None
    if isinstance(prior, Fixed) and np.allclose(index, prior.value, rtol=0, atol=1e-6):
        return
    theirs = f"{source}{index.mean():g}" if np.ptp(index) == 0 else "a free index"
    ours = "a free index" if prior and prior.is_free else f"index = {part.profile.entry}"
    raise InputError(
        f"{name} goes with {theirs}, but {part.name} has {ours}. Give the model that index, or "
        "leave that component's entries out."
    )
