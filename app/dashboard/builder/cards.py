"""A card for each part of the model, with the fields of its kernel or waveform."""

from collections.abc import Mapping
from typing import Any

from ptanoise_core.data.selection import BY_BACKEND, SELECTION_KEYS
from ptanoise_core.data.solar import missing_geometry
from ptanoise_core.model.bases import NodeBasis
from ptanoise_core.model.events import HEIGHT
from ptanoise_core.model.parameters import Parameter
from ptanoise_core.model.processes import USUAL_PROCESSES
from ptanoise_core.model.profiles import ACHROMATIC, DISPERSIVE, INDEX, SCATTERING, SOLAR, Role
from ptanoise_core.model.registry import KERNELS, WAVEFORMS
from ptanoise_core.model.wind import N_439, N_EARTH, SolarWind, SolarWindDelay, density_quantity

from ...reporting.descriptions import plural
from ..editing import OFF, TIMING, WHITE, WIND, Draft, Tables, kernel_options, wind_mode
from ..entries import format_entry
from ..workspace import Workspace
from .card import Card
from .fields import rule

_INDEX_HINT = f"{INDEX.meaning}. {rule(INDEX)}"
_TERMS = {"None": 0, "1": 1, "1, t": 2, "1, t, t²": 3}
_TERMS_HINT = "Timing columns with this process's index: each power of time has a flat prior."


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
        self.component, self._usual_index = name, usual and usual.profile.entry

    def toggle(self, draft: Draft, value: Any) -> None:
        draft.switch(self.card, value)

    def switched(self, table: Tables | None) -> Any:
        return table["kind"] if table else OFF

    def owns(self, parameter: Parameter) -> bool:
        return parameter.owner == self.component


class ProcessCard(ListedCard):
    hint = (
        "The prior on the process. SE is smooth, Matérn rougher, QP adds a period, RF lets the "
        "radio bands differ, Ridge is uncorrelated; power laws and spectra are Fourier series."
    )
    section, kinds = "gp", KERNELS

    def options(self, table: Tables | None) -> dict[str, Any]:
        return kernel_options(table["index"] if table else self._usual_index)

    def describe(self, table: Tables) -> tuple[Role, str]:
        shown = table or self.state.shelved.get(self.card, {})
        index = shown.get("index", self._usual_index)
        known = (each for each in (ACHROMATIC, DISPERSIVE, SOLAR) if each.entry == index)
        profile = next(known, SCATTERING)
        parts = ["solar wind" if profile == SOLAR else f"χ {format_entry(index)}"]
        if gp := self.model.gp(self.component):
            parts = [gp.kernel.title, *parts] if self.is_compact else parts
            parts.append(gp.basis.size_text + " d" * isinstance(gp.basis, NodeBasis))
            parts += [plural(gp.chromatic_terms, "timing term")] if gp.chromatic_terms else []
        role = "system" if shown.keys() & SELECTION_KEYS else profile.role
        return role, ", ".join(filter(None, parts))

    def fields(self, table: Tables) -> list[Any]:
        (gp,) = (each for each in self.model.gps if each.name == table["name"])
        index = self.entry("index", "Index χ", f"{_INDEX_HINT} Or type solar_wind.")
        return [
            *self.priors(gp.quantities),
            *([] if gp.kernel.profile else [index]),
            *self.settings(type(gp.basis)),
            *self.settings(type(gp.kernel)),
            self.choice("chromatic_terms", "Timing terms", _TERMS_HINT, _TERMS, 0),
            *self.selection(table),
        ]


class EventCard(ListedCard):
    hint = "A dip recovers exponentially, a cusp also rises so, a step stays; annual is a sinusoid."
    section, kinds = "event", WAVEFORMS

    def describe(self, table: Tables) -> tuple[Role, str]:
        kind = f"{WAVEFORMS[table['kind']].title}, " if self.is_compact else ""
        return "event", f"{kind}χ {format_entry(table['index'])}"

    def fields(self, table: Tables) -> list[Any]:
        waveform = WAVEFORMS[table["kind"]]
        fields = [self.entry("index", "Index χ", _INDEX_HINT)]
        if waveform.is_signed:
            signs = {"Negative": -1, "Positive": 1, "Either": "free"}
            fields.append(self.choice("sign", "Sign", "Negative: pulses arrive early.", signs))
        if onset := waveform.onset:
            hint = f"{onset.meaning}. {rule(onset)} Empty: the whole span."
            fields.append(self.entry(onset.key, onset.symbol, hint))
        hint = "Which of t0, index and sign you chose from these data. Bayes factors pay for them."
        fields.append(self.entry("from_data", "From the data", hint))
        fields += self.priors(q for q in (HEIGHT, *waveform.quantities) if q is not onset)
        return [*fields, *self.settings(waveform), *self.selection(table)]


class SolarWindCard(Card):
    hint = "The electron density at 1 AU: fixed, free, or free in bins of time."

    def __init__(self, workspace: Workspace) -> None:
        options = {"Off": OFF, "Fixed": "fixed", "One density": "free", "Bins": "bins"}
        super().__init__(workspace, WIND, "Solar wind", options)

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

    def owns(self, parameter: Parameter) -> bool:
        return parameter.owner == SolarWindDelay.name

    def remark(self, is_open: bool) -> str:
        return missing_geometry(self.workspace.pulsar) or super().remark(is_open)

    def refresh(self) -> None:
        super().refresh()
        is_unusable = bool(missing_geometry(self.workspace.pulsar))
        self.switch.widget.disabled = is_unusable and self.table() is None


class WhiteCard(Card):
    hint = "Whether each backend has an ECORR beside its EFAC and EQUAD. ECORR layers add to it."

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, WHITE, "White noise", {})

    def toggle(self, draft: Draft, value: Any) -> None:
        draft.write(f"{WHITE}/ecorr", value)

    def switched(self, table: Tables | None) -> Any:
        return self.model.white.ecorr

    def describe(self, table: Tables) -> tuple[Role, str]:
        if (by := self.model.white.by) != BY_BACKEND:
            return "white", f"by -{by}"
        return "white", plural(len(self.workspace.pulsar.backend_names), "backend")

    def options(self, table: Tables | None) -> dict[str, Any]:
        """Beside layers, "No ECORR" would not be true."""
        if self.model.ecorrs:
            return {"Layers and its own ECORR": True, "Only the layers": False}
        return {"With ECORR": True, "No ECORR": False}

    def owns(self, parameter: Parameter) -> bool:
        bound = self.workspace.bound
        return bound is not None and any(e.owner == parameter.owner for e in bound.white.efacs)

    def fields(self, table: Tables) -> list[Any]:
        forms = {"tempo2": "t2", "TempoNest": "tn", "None": "none"}
        white, hint = self.model.white, "Each of its values has its own EFAC, EQUAD and ECORR."
        return [
            self.choice("equad", "EQUAD form", "With tempo2's, EFAC scales EQUAD too.", forms),
            self.choice("by", "Split by", hint, self.splits(white.selection, white.by), BY_BACKEND),
            *self.priors(white.quantities),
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
