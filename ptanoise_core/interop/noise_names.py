"""Finding a model's parameters among the names that other programs give them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..data.names import NAME, usual_name, with_ascii_minus
from ..errors import InputError
from ..model.bound import BoundModel
from ..model.waveforms import WIDTH
from ..units import Floats

_ALIASES = {
    r"efac[-_](.+)": [r"\1_efac"],
    r"equad-(.+)": [r"\1_log10_equad"],
    r"(?:jitter_q|ecorr)-(.+)": [r"\1_log10_ecorr"],
    r"rn-amplitude": ["red_noise_log10_a"],
    r"rn-spectral-index": ["red_noise_gamma"],
    r"(?:rn|red|rednoise)_(.+)": [r"red_noise_\1"],
    r"(?:dm|dmgp|dm_noise)_(.+)": [r"dm_gp_\1"],
    r"tndmamp": ["dm_gp_log10_a"],
    r"(?:cn_[\d.]+_gp|chromatic_gp|scattering_gp)_(.+)": [r"chrom_gp_\1"],
    r"(?:gp_sw|sw_gp|swgp)_(.+)": [r"gp_sw_\1", r"sw_gp_\1", r"swgp_\1"],
    r"(?:expd-[\d._]+|dmexp_1|chrom_exp)_(.+)": [r"dmexp_\1"],
    r"(?:chrom_bump|chrom_gauss)_(.+)": [r"chrom_bump_\1", r"chrom_gauss_\1", r"dmgauss_\1"],
    r"(?:chrom_?1yr|dm1yr|dm_s1yr)_(.+)": [r"chrom1yr_\1", r"dm1yr_\1", r"dm_s1yr_\1"],
    r"(?:sw_r2_|solar_wind_|n_earth_)(n_earth.*)": [r"\1"],
}
"""Of white noise and of components, in lower case. The first that the model has is meant."""
KERNEL_OF_SIGMA = {"ridge": "ridge", "sq_exp": "se", "quasi_periodic": "qp", "matern": "matern"}
"""discovery names a kernel after its `log10_sigma`. These are our kinds for them."""
_KEY_ALIASES = {
    r"(.+)_alpha": r"\1_idx",
    r"(.+)_t0": r"\1_epoch",
    r"(.+)(?<!log10)_sigma": r"\1_log10_sigma",
    rf"(.+_log10_sigma)_(?:{'|'.join(KERNEL_OF_SIGMA)})": r"\1",
    r"(.+)_log10_gamma_p": r"\1_log10_gam_p",
    r"(.+_log10_rho)\[(\d+)\]": r"\1_\2",
}
_BASIS_ECORR = re.compile(r"(?:basis_)?ecorr_(?P<label>.+)_log10_ecorr")


def _plain(name: str) -> str:
    return "_".join(name.lower().split())


@dataclass(frozen=True, eq=False)
class Entry:
    """A dictionary's `value` under its `name`; `short` is that without the pulsar's."""

    name: str
    short: str
    value: Any

    @cached_property
    def spellings(self) -> list[str]:
        """Its own in lower case, and then what a model may call the same."""
        names = [own := _plain(self.short)]
        for pattern, usual in _ALIASES.items():
            if match := re.fullmatch(pattern, own):
                names += map(match.expand, usual)
        rekeyed = (
            match.expand(usual)
            for name in names
            for pattern, usual in _KEY_ALIASES.items()
            if (match := re.fullmatch(pattern, name))
        )
        return [*names, *rekeyed]

    @property
    def is_linear_width(self) -> bool:
        """MPTA gives a Gaussian event's σ, not its logarithm."""
        return bool(re.fullmatch(r".+(?<!log10)_sigma", self.spellings[0]))

    @property
    def number(self) -> Floats:
        """Or an array of draws."""
        if self.value is None:
            raise InputError(
                f"The noise dictionary's {self.name} is null. Give a number, or remove the entry "
                "to sample that parameter."
            )
        if isinstance(self.value, bool) or not isinstance(self.value, int | float | np.ndarray):
            raise InputError(
                f"The noise dictionary's {self.name} = {self.value!r} is not a number."
            )
        return np.asarray(self.value, dtype=float)


def own_entries(pulsar_name: str, noise: Mapping[str, Any]) -> list[Entry]:
    """Those that are not another pulsar's."""
    shortened = ((name, _without_pulsar(name, pulsar_name)) for name in noise)
    return [Entry(name, short, noise[name]) for name, short in shortened if short is not None]


def _without_pulsar(name: str, pulsar: str) -> str | None:
    name = with_ascii_minus(name.strip())
    prefix, _, rest = name.partition("_")
    # Chain folders cannot hold names with spaces.
    for written in (pulsar, "_".join(pulsar.split())):
        if name.startswith(f"{written}_"):
            return name.removeprefix(f"{written}_")
    if usual_name(prefix).lower() == usual_name(pulsar).lower():
        return rest
    return None if NAME.fullmatch(prefix) else name


class Finder:
    """Of the parameters of `bound` that the entries of one dictionary stand for."""

    def __init__(self, bound: BoundModel, entries: list[Entry]) -> None:
        self._bound, self._given = bound, {entry.spellings[0] for entry in entries}
        self._slots = {
            _plain(each.name.removeprefix(f"{bound.pulsar.name}_")): slot
            for slot, each in enumerate(bound.parameters)
        }

    def slot(self, entry: Entry) -> int | None:
        """A parameter of that very name comes before any alias."""
        if (slot := self._bound.slot(entry.short)) is not None:
            return slot
        own_equad = f"{self._bound.model.white.equad}equad"
        for spelling in entry.spellings:
            slot = self._slots.get(re.sub(r"(t2|tn|)equad$", own_equad, spelling))
            if slot is not None:
                is_width = self._bound.parameters[slot].quantity == WIDTH
                return slot if is_width or not entry.is_linear_width else None
        basis_ecorr = _BASIS_ECORR.fullmatch(entry.spellings[0])
        return self._ecorr_slot(basis_ecorr["label"]) if basis_ecorr else None

    def is_layer(self, entry: Entry) -> bool:
        return bool(_BASIS_ECORR.fullmatch(entry.spellings[0])) and self._has_layers

    @cached_property
    def _has_layers(self) -> bool:
        """Whether the dictionary's `basis_ecorr_…` are anything but one ECORR for each backend."""
        backends = {*self._bound.pulsar.backend_names, *(e.owner for e in self._bound.white.efacs)}
        known = set(map(_plain, backends)) | {name.removesuffix("_efac") for name in self._given}
        labels = [match["label"] for match in map(_BASIS_ECORR.fullmatch, self._given) if match]
        return any(
            label not in known or labels.count(label) > 1 or f"{label}_log10_ecorr" in self._given
            for label in labels
        )

    def _ecorr_slot(self, label: str) -> int | None:
        """A backend's goes to [white], and a layer only ever to a layer."""
        terms = self._bound.white.ecorrs
        if not self._has_layers:
            owner, terms = label, [term for term in terms if not term.layer.name]
        else:
            # PPTA's release has a group's layer under both names.
            group = label.removeprefix("group_")
            owner = f"basis_ecorr_{group}" if group != label else f"basis_ecorr_group_{group}"
            terms = [term for term in terms if term.layer.name and term.layer.by is None]
            if f"{owner}_log10_ecorr" in self._given:
                return None
        return next((term.slot for term in terms if _plain(term.owner) == owner), None)
