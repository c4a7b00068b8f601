"""Gaussian processes as a par file's lines."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..model.columns import FrequencySet
from ..model.processes import CHROMATIC, DM, RED_NOISE, WIND_PROCESS, PulsarProcess
from ..model.profiles import ACHROMATIC, SOLAR
from ..model.spectra import AnnualLine
from ..units import DAY, YEAR, Floats
from .noise_dictionary import TEMPONEST_SHIFT
from .par_draft import Draft, NoKeywordError, line
from .par_noise import ANNUAL_SHIFT, POWER_LAWS
from .par_selectors import FREQ, Selector
from .par_wind import WIND_SCALE, require_plain_wind, wind_kernel_lines

_STEMS = {usual: stem for stem, usual in POWER_LAWS.items()}
_SAME_SPAN = 0.02 * DAY
"""A span at the telescope is within 1000 s of the barycentric one."""


class Harmonics(NamedTuple):
    """k / span for k = 1 … modes, below which lie `low` more, each `factor` below the next."""

    span: float
    modes: int
    low: int
    factor: float

    @classmethod
    def of(cls, frequencies: Floats) -> Harmonics:
        for low, first in enumerate(frequencies):
            factor = first / frequencies[low - 1] if low else 2.0
            multiples = [*factor ** np.arange(-low, 0.0), *range(1, len(frequencies) - low + 1)]
            if np.allclose(frequencies / first, multiples, rtol=1e-9, atol=0):
                return cls(1 / first, len(frequencies) - low, low, factor)
        raise NoKeywordError("Its frequencies are not multiples of the lowest.")

    def lines(self, stem: str) -> list[str]:
        low = [line(f"{stem}FLog", self.low), line(f"{stem}FLog_factor", self.factor)]
        return [line(f"{stem}C", self.modes), *(low if self.low else [])]


def write_processes(draft: Draft) -> None:
    usual = [each.name for each in POWER_LAWS.values()]

    def claim(process: PulsarProcess) -> tuple[bool, ...]:
        """Who gets a keyword that several could use."""
        return process.name in usual, process.kernel.is_power_law, process.spec.role == "chromatic"

    for process in sorted(draft.bound.processes, key=claim, reverse=True):
        with draft.writing(process.spec.title, [*process.slots, *process.profile.slots]):
            _write(draft, process)


def _write(draft: Draft, process: PulsarProcess) -> None:
    spec = process.spec
    tag: dict[str, Any] = {"name": spec.name}
    if len(process.profile.slots):
        tag["index"] = spec.profile.entry
    if spec.profile == SOLAR:
        lines = _wind_lines(draft, process, tag)
    elif type(spec.kernel) is AnnualLine:
        tag["kind"], lines = spec.kernel.kind, _annual_line(draft, process)
    elif not spec.kernel.is_power_law:
        raise NoKeywordError
    elif process.selected.all():
        lines = _power_law(draft, process)
    else:
        lines = _selected_power_law(draft, process)
    if spec.chromatic_terms:
        tag["chromatic_terms"] = spec.chromatic_terms
        with draft.writing(f"the chromatic terms of {spec.name}", []):
            lines += _chromatic_terms(draft, process)
    draft.add(tag, *lines)


def _spectrum(draft: Draft, process: PulsarProcess) -> tuple[float, float, Harmonics]:
    amplitude, gamma = draft.values[process.slots].tolist()
    if not (gamma or draft.is_for_pint):
        raise NoKeywordError("tempo2 takes a slope of 0 for no process.")
    assert isinstance(process.basis, FrequencySet)
    return amplitude, gamma, Harmonics.of(process.basis.frequencies)


def _require_whole_span(draft: Draft, harmonics: Harmonics) -> None:
    if abs(harmonics.span - (span := draft.bound.pulsar.span)) > _SAME_SPAN:
        raise NoKeywordError(
            f"{draft.program}'s frequencies for it are k over the span of all TOAs, as with "
            f"span = {span / DAY:.2f} and linear spacing."
        )


def _power_law(draft: Draft, process: PulsarProcess) -> list[str]:
    amplitude, gamma, harmonics = _spectrum(draft, process)
    index = process.profile.index(draft.values)
    own = next((each for each in (RED_NOISE, DM) if each.profile == process.spec.profile), None)
    # A second achromatic or DM process can take the chromatic keywords.
    free = [u for u in (own, CHROMATIC) if u and not draft.keys(f"{_STEMS[u].upper()}AMP")]
    if not draft.is_for_pint and own is RED_NOISE and own not in free:
        return _selected_power_law(draft, process)
    if not free or (not draft.is_for_pint and index == 2 and own not in free):
        raise NoKeywordError("Another process has taken its keywords.")
    stem, lines = _STEMS[usual := free[0]], []
    if draft.is_for_pint:
        lines.append(line(f"{stem.upper()}TSPAN", harmonics.span / YEAR))
    elif usual is not RED_NOISE:
        _require_whole_span(draft, harmonics)
    elif abs(harmonics.span - draft.bound.pulsar.span) > _SAME_SPAN:
        lines.append(line("TNRedFLow", math.log10(draft.bound.pulsar.span / harmonics.span)))
    if harmonics.low and not draft.is_for_pint:
        draft.notes.append(f"tempo2 2025.02.1 gives the modes of {stem}FLog other weights.")
    if usual is DM:
        amplitude -= 0 if draft.is_for_pint else TEMPONEST_SHIFT
        draft.notes.append("PINT and tempo2 read TNDMAmp in different units.")
    if usual is CHROMATIC:
        draft.claim_chromatic_index(index)
    head = [line(f"{stem}Amp", amplitude), line(f"{stem}Gam", gamma)]
    return [*head, *harmonics.lines(stem), *lines]


def _annual_line(draft: Draft, process: PulsarProcess) -> list[str]:
    """A power law over a span of a year, with one frequency. Its slope then has no effect."""
    if not (draft.is_for_pint and process.selected.all()) or draft.keys("TNCHROMAMP"):
        raise NoKeywordError("It needs PINT's chromatic keywords, and all TOAs.")
    draft.claim_chromatic_index(process.profile.index(draft.values))
    amplitude = draft.values[process.slots[0]] + ANNUAL_SHIFT
    return [line("TNChromAmp", amplitude), "TNChromGam 0", "TNChromC 1", "TNCHROMTSPAN 1"]


def _selected_power_law(draft: Draft, process: PulsarProcess) -> list[str]:
    if draft.is_for_pint or process.spec.profile != ACHROMATIC:
        raise NoKeywordError("Only tempo2 has band and group noise, and only achromatic.")
    amplitude, gamma, harmonics = _spectrum(draft, process)
    _require_whole_span(draft, harmonics)
    if harmonics.low:
        raise NoKeywordError("Band and group noise have no frequencies below 1/T.")
    numbers = (amplitude, gamma, harmonics.modes)
    selector = _one_selector(draft, process)
    if selector.flag:
        return [line("TNGroupNoise", selector, *numbers)]
    return [line("TNBandNoise", *map(float, selector.limits), *numbers)]


def _one_selector(draft: Draft, process: PulsarProcess) -> Selector:
    toas, selection = draft.toas, process.spec.selection
    band = toas.range_of(FREQ, process.selected)
    groups = toas.cover(process.selected, lambda each: bool(each.flag))
    if len(groups) == 1 and not (band and (selection.band or selection.is_everything)):
        return groups[0]
    if not band:
        raise NoKeywordError("No one flag or band at the telescope selects just its TOAs.")
    return band


def _wind_lines(draft: Draft, process: PulsarProcess, tag: dict[str, Any]) -> list[str]:
    if not draft.is_for_pint or not process.spec.selection.is_everything:
        raise NoKeywordError("Only PINT has a process of the wind, and only on all TOAs.")
    if draft.keys("TNSWAMP" if process.kernel.is_power_law else "TDSWKERNEL"):
        raise NoKeywordError("Another process has taken its keywords.")
    if not process.kernel.is_power_law:
        return wind_kernel_lines(draft, process, tag)
    amplitude, gamma, harmonics = _spectrum(draft, process)
    _require_whole_span(draft, harmonics)
    require_plain_wind(draft)
    stem, amplitude = _STEMS[WIND_PROCESS], amplitude + math.log10(WIND_SCALE)
    return [line(f"{stem}Amp", amplitude), line(f"{stem}Gam", gamma), *harmonics.lines(stem)]


def _chromatic_terms(draft: Draft, process: PulsarProcess) -> list[str]:
    """They are fitted parameters of the timing model."""
    spec, timing = process.spec, draft.timing
    if spec.profile == SOLAR or not process.selected.all() or not timing.rows:
        raise NoKeywordError("" if timing.rows else "They belong in the timing model.")
    # Phase zero is always fitted.
    series = {RED_NOISE.profile: ("", "F0", "F1"), DM.profile: ("DM", "DM1", "DM2")}
    keys = series.get(spec.profile, ("CM", "CM1", "CM2"))[: spec.chromatic_terms]
    epoch = "CMEPOCH" if draft.is_for_pint and spec.profile not in series else "DMEPOCH"
    if len(keys) > 1 and not timing.keys(epoch):
        timing.put(epoch, timing.par.word("PEPOCH"))
    if spec.profile not in series and not timing.keys("CM CM#"):
        return [line(key, 0, 1) for key in keys]
    for key in filter(None, keys):
        timing.fit(key)
    return []
