"""A card for each part of the model, with the fields of its kernel or waveform."""

from collections.abc import Mapping
from typing import Any

from ptanoise_core.data.selection import SELECTION_KEYS
from ptanoise_core.data.solar import missing_geometry
from ptanoise_core.model.events import HEIGHT
from ptanoise_core.model.processes import USUAL_PROCESSES
from ptanoise_core.model.profiles import ACHROMATIC, DISPERSIVE, SCATTERING, SOLAR, Role
from ptanoise_core.model.registry import KERNELS, WAVEFORMS
from ptanoise_core.model.waveforms import ONSET
from ptanoise_core.model.wind import N_439, N_EARTH, SolarWind, density_quantity

from ...reporting.descriptions import plural
from ...reporting.markup import span
from ..editing import OFF, TIMING, WHITE, WIND, Draft, Tables, wind_mode
from ..entries import format_entry
from ..theme import html_pane
from ..workspace import Workspace
from .card import Card

_INDEX_HINT = "Delays scale as (1400 MHz / ν)^χ. One number fixes χ; two give a uniform prior."


class ListedCard(Card):
    """For one entry of [[gp]] or [[event]]."""

    section: str
    kinds: Mapping[str, Any]

    def __init__(self, workspace: Workspace, name: str) -> None:
        options = {"Off": OFF} | {each.title: kind for kind, each in self.kinds.items()}
        usual = USUAL_PROCESSES.get(name) if self.section == "gp" else None
        super().__init__(
            workspace, f"{self.section}/{name}", usual.title if usual else name, options
        )
        self._usual_index = usual and usual.profile.entry

    def toggle(self, draft: Draft, value: Any) -> None:
        draft.switch(self.card, value)

    def switched(self, table: Tables | None) -> Any:
        return table["kind"] if table else OFF


class ProcessCard(ListedCard):
    hint = (
        "The prior on the process. SE is smooth, QP adds a period, RF lets the radio bands "
        "differ, Ridge is uncorrelated; the others are Fourier spectra."
    )
    section, kinds = "gp", KERNELS

    def describe(self, table: Tables) -> tuple[Role, str]:
        shown = table or self.state.shelved.get(self.card, {})
        index = shown.get("index", self._usual_index)
        known = (each for each in (ACHROMATIC, DISPERSIVE, SOLAR) if each.entry == index)
        profile = next(known, SCATTERING)
        parts = ["solar wind" if profile == SOLAR else f"χ {format_entry(index)}"]
        if table:
            key, setting = next(iter(KERNELS[table["kind"]].basis.settings().items()))
            size = format_entry(table.get(key, setting.default))
            parts.append(f"dt {size} d" if key == "dt" else f"{size} {key}")
        return "system" if shown.keys() & SELECTION_KEYS else profile.role, ", ".join(parts)

    def fields(self, table: Tables) -> list[Any]:
        (gp,) = (each for each in self.model.gps if each.name == table["name"])
        size, *others = self.settings(type(gp.basis))
        return [
            size,
            self.entry("index", "Index χ", f"{_INDEX_HINT} Or type solar_wind."),
            *self.priors(gp.quantities),
            *others,
            *self.settings(type(gp.kernel)),
            *self.selection(table),
        ]


class EventCard(ListedCard):
    hint = "A dip recovers exponentially, a cusp also rises so; annual is a sinusoid."
    section, kinds = "event", WAVEFORMS

    def describe(self, table: Tables) -> tuple[Role, str]:
        return "event", f"χ {format_entry(table['index'])}"

    def fields(self, table: Tables) -> list[Any]:
        waveform = WAVEFORMS[table["kind"]]
        fields = [self.entry("index", "Index χ", _INDEX_HINT)]
        if waveform.is_signed:
            signs = {"Negative": -1, "Positive": 1, "Either": "free"}
            fields.append(self.choice("sign", "Sign", "Negative: pulses arrive early.", signs))
        if ONSET in waveform.quantities:
            hint = "The window of the peak, low to high. Empty: the whole span."
            fields.append(self.entry("t0", ONSET.symbol, hint))
        hint = "Which of t0, index and sign you chose from these data. Bayes factors pay for them."
        fields.append(self.entry("from_data", "From the data", hint))
        fields += self.priors(q for q in (HEIGHT, *waveform.quantities) if q is not ONSET)
        return [*fields, *self.settings(waveform), *self.selection(table)]


class SolarWindCard(Card):
    hint = "The electron density at 1 AU: fixed, free, or free in bins of time."

    def __init__(self, workspace: Workspace) -> None:
        options = {"Off": OFF, "Fixed": "fixed", "One density": "free", "Bins": "bins"}
        super().__init__(workspace, WIND, "Solar wind", options)
        self._reason = html_pane(visible=False, margin=(0, 6, 4, 6))
        self.view.append(self._reason)

    def toggle(self, draft: Draft, value: Any) -> None:
        draft.switch_wind(value, self.workspace.pulsar)

    def switched(self, table: Tables | None) -> Any:
        return wind_mode(table)

    def describe(self, table: Tables) -> tuple[Role, str]:
        density = table.get(N_EARTH.key)
        parts = [] if self.workspace.pulsar.wind_is_known else ["as an excess"]
        parts += [f"{format_entry(density)} cm⁻³"] if isinstance(density, float) else []
        return "solar", ", ".join(parts)

    def fields(self, table: Tables) -> list[Any]:
        steep_hint = "Adds a term falling as r^−4.39; the paper's prior is -4 to -2. Empty: none."
        return [
            *self.priors([density_quantity(self.workspace.pulsar)]),
            self.entry(N_439.key, N_439.symbol, steep_hint),
            *reversed(self.settings(SolarWind)),
        ]

    def refresh(self) -> None:
        super().refresh()
        reason = missing_geometry(self.workspace.pulsar)
        self._reason.param.update(object=span(reason or "", "muted"), visible=bool(reason))
        self.switch.widget.disabled = bool(reason) and self.table() is None


class WhiteCard(Card):
    hint = "EFAC, EQUAD and ECORR for each backend."

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, WHITE, "White noise", {"With ECORR": True, "No ECORR": False})

    def toggle(self, draft: Draft, value: Any) -> None:
        draft.write(f"{WHITE}/ecorr", value)

    def switched(self, table: Tables | None) -> Any:
        return self.model.white.ecorr

    def describe(self, table: Tables) -> tuple[Role, str]:
        return "white", plural(len(self.workspace.pulsar.backend_names), "backend")

    def fields(self, table: Tables) -> list[Any]:
        forms = {"tempo2": "t2", "TempoNest": "tn", "None": "none"}
        return [
            self.choice("equad", "EQUAD form", "With tempo2's, EFAC scales EQUAD too.", forms),
            *self.priors(self.model.white.quantities),
            *self.selection(table),
        ]


class TimingCard(Card):
    hint = "Replace the release's DMX by a polynomial and your processes, or keep it."

    def __init__(self, workspace: Workspace) -> None:
        options = {"Replace": "replace", "Keep": "keep", "New windows": "windows"}
        super().__init__(workspace, TIMING, "DMX", options)

    def toggle(self, draft: Draft, value: Any) -> None:
        draft.switch_dmx(value)

    def switched(self, table: Tables | None) -> Any:
        return choice if isinstance(choice := self.model.dmx, str) else "windows"

    def describe(self, table: Tables) -> tuple[Role, str]:
        if isinstance(width := table["dmx"], float):
            return "white", f"{format_entry(width)} d"
        return "white", f"{len(self.workspace.pulsar.dmx) or 'no'} released values"

    def fields(self, table: Tables) -> list[Any]:
        terms = {"DM, DM1, DM2": 3, "DM1, DM2": 2}
        return [
            self.entry("dmx", "DMX", "replace, keep, or the width in days of new windows."),
            self.choice("dm_terms", "Replaced by", "The DM terms that are fitted instead.", terms),
        ]
