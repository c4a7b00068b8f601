"""The builder's cards: one for each part of the model.

Their inputs come from the registered kernels and waveforms, and are made only once asked for.
"""

from collections.abc import Callable, Mapping
from typing import Any

import panel as pn
from panel.viewable import Viewer

from ptanoise_core.data.selection import SELECTION_KEYS
from ptanoise_core.data.solar import missing_geometry
from ptanoise_core.model.events import HEIGHT, Event
from ptanoise_core.model.parameters import Quantity
from ptanoise_core.model.parts import Part
from ptanoise_core.model.processes import GP
from ptanoise_core.model.profiles import ACHROMATIC, DISPERSIVE, SCATTERING, SOLAR, Profile, Role
from ptanoise_core.model.registry import KERNELS, WAVEFORMS
from ptanoise_core.model.waveforms import ONSET
from ptanoise_core.model.white import ECORR, EQUAD, White
from ptanoise_core.model.wind import (
    N_439,
    TYPICAL_DENSITY,
    WIND_BIN_DAYS,
    SolarWind,
    density_quantity,
)

from ..reporting.descriptions import plural
from ..reporting.markup import dot, span
from .fields import (
    Field,
    choice_field,
    flow,
    format_entry,
    prior_field,
    select_field,
    setting_field,
    small_button,
    text_field,
    toggles,
    words_field,
)
from .theme import html_pane
from .workspace import Workspace

OFF = "off"
Tables = dict[str, Any]
_INDEX_HINT = "Delays scale as (1400 MHz / ν)^χ. One number fixes χ; two give a uniform prior."


class Card(Viewer):
    """A heading, a row of toggles, and the details behind a button."""

    hint: str

    def __init__(self, workspace: Workspace, title: str, options: dict[str, Any], key: str) -> None:
        super().__init__()
        self.workspace, self.title = workspace, title
        self.switch = Field(key, toggles(options, self.hint), self.toggle, OFF)
        self._heading = html_pane(margin=(6, 6, 0, 6), height=22)
        self._more = small_button(
            "Settings", self._fold, "Its basis, selection and priors.", margin=0
        )
        self._details = flow([], visible=False)
        self._fields: dict[object, Field] = {}
        self._view = pn.Column(
            pn.Row(self._heading, self._more, sizing_mode="stretch_width"),
            self.switch.widget,
            self._details,
            sizing_mode="stretch_width",
            margin=(0, 4, 6, 4),
            styles={"border": "1px solid #7a859140", "border-radius": "8px", "padding": "2px 3px"},
            css_classes=[f"card-{title.lower().replace(' ', '-')}"] if title.isascii() else [],
        )

    def __panel__(self) -> pn.Column:
        return self._view

    def table(self, tables: Tables) -> Tables | None:
        """This card's table, or None while it is off."""
        raise NotImplementedError

    def toggle(self, key: str, value: Any) -> None:
        self.write(key, value)

    def describe(self, table: Tables) -> tuple[Role, str]:
        raise NotImplementedError

    def fields(self, table: Tables) -> list[Field]:
        raise NotImplementedError

    def write(self, key: str, value: Any) -> None:
        def change(tables: Tables) -> None:
            if (table := self.table(tables)) is not None:
                table.pop(key, None) if value is None else table.update({key: value})

        self.workspace.edit(change)

    def field(
        self, key: object, make: Callable[..., Field], *arguments: Any, **options: Any
    ) -> Field:
        if key not in self._fields:
            self._fields[key] = make(*arguments, write=self.write, **options)
        return self._fields[key]

    def priors(self, quantities: Any) -> list[Field]:
        return [self.field(quantity, prior_field, quantity) for quantity in quantities]

    def settings(self, part: type[Part]) -> list[Field]:
        return [self.field(item, setting_field, *item) for item in part.settings().items()]

    def selection(self, table: Tables) -> list[Field]:
        names = [*self.workspace.pulsar.backend_names, *filter(None, [table.get("backend")])]
        backends = {"All": None} | {f"{name} ": name for name in names}
        hint, band_hint = "Limits it to one backend.", "Low to high. Empty: every radio frequency."
        return [
            self.field(tuple(backends), choice_field, "backend", "Backend", hint, backends),
            self.field("band", text_field, "band", "Band (MHz)", band_hint),
            self.field("select", select_field),
        ]

    def refresh(self) -> None:
        table = self.table(self.workspace.tables)
        role, summary = self.describe(table or {})
        self._heading.object = f"{dot(role)}{span(self.title, 'heading')} {span(summary, 'muted')}"
        self.switch.show(self.switched(table))
        self._more.disabled = table is None
        if self._details.visible:
            fields = [] if table is None else self.fields(table)
            for field in fields:
                field.show(table or {})
            if (widgets := [field.widget for field in fields]) != self._details.objects:
                self._details.objects = widgets

    def switched(self, table: Tables | None) -> Tables:
        """What the toggles show."""
        return table or {}

    def _fold(self) -> None:
        self._details.visible = not self._details.visible
        self._more.label = "Hide" if self._details.visible else "Settings"
        self.refresh()


class ListedCard(Card):
    """A card for one entry of [[gp]] or [[event]], which remembers its table while it is off."""

    section: str
    kinds: Mapping[str, Any]
    component: Any

    def __init__(self, workspace: Workspace, title: str, template: Tables) -> None:
        options = {"Off": OFF} | {each.title: kind for kind, each in self.kinds.items()}
        super().__init__(workspace, title, options, "kind")
        self.template, self._remembered = template, dict(template)

    def table(self, tables: Tables) -> Tables | None:
        listed = tables.get(self.section, [])
        return next((table for table in listed if table["name"] == self.template["name"]), None)

    def keys(self, kind: str) -> set[str]:
        return set(self.component.keys(self.kinds[kind]))

    def toggle(self, key: str, value: Any) -> None:
        def change(tables: Tables) -> None:
            listed, table = tables.setdefault(self.section, []), self.table(tables)
            position = len(listed) if table is None else listed.index(table)
            if table is not None:
                stale = self.keys(table["kind"])
                self._remembered = {k: v for k, v in self._remembered.items() if k not in stale}
                self._remembered |= listed.pop(position)
            if value != OFF:
                kept = {k: v for k, v in self._remembered.items() if k in self.keys(value)}
                listed.insert(position, kept | {"kind": value})

        self.workspace.edit(change)


class ProcessCard(ListedCard):
    hint = (
        "The prior on the process. SE is smooth, QP adds a period, RF lets the radio bands "
        "differ, Ridge is uncorrelated; the others are Fourier spectra."
    )
    section, kinds, component = "gp", KERNELS, GP

    def describe(self, table: Tables) -> tuple[Role, str]:
        shown = table or self._remembered
        profile = _profile(shown)
        parts = ["solar wind" if profile == SOLAR else f"χ {format_entry(shown.get('index', 0))}"]
        if table:
            key, setting = next(iter(KERNELS[table["kind"]].basis.settings().items()))
            size = format_entry(table.get(key, setting.default))
            parts.append(f"dt {size} d" if key == "dt" else f"{size} {key}")
        return "system" if shown.keys() & SELECTION_KEYS else profile.role, ", ".join(parts)

    def fields(self, table: Tables) -> list[Field]:
        kernel = KERNELS[table["kind"]]
        size, *others = self.settings(kernel.basis)
        amplitude, *shape = kernel.quantities
        hint = f"{_INDEX_HINT} Or type solar_wind."
        return [
            size,
            self.field("index", text_field, "index", "Index χ", hint, default=0),
            *self.priors([_profile(table).amplitude(amplitude), *shape]),
            *others,
            *self.settings(kernel),
            *self.selection(table),
        ]


def _profile(table: Tables) -> Profile:
    """One of the same role, even while the table is not valid."""
    known = (ACHROMATIC, DISPERSIVE, SOLAR)
    return next((each for each in known if each.entry == table.get("index", 0)), SCATTERING)


class EventCard(ListedCard):
    hint = "A dip recovers exponentially, a cusp also rises so; annual is a sinusoid."
    section, kinds, component = "event", WAVEFORMS, Event

    def describe(self, table: Tables) -> tuple[Role, str]:
        return "event", f"χ {format_entry(table.get('index', 2))}"

    def fields(self, table: Tables) -> list[Field]:
        waveform = WAVEFORMS[table["kind"]]
        fields = [self.field("index", text_field, "index", "Index χ", _INDEX_HINT, default=2)]
        if waveform.is_signed:
            signs = {"Negative": -1, "Positive": 1, "Either": "free"}
            fields.append(
                self.field(
                    "sign", choice_field, "sign", "Sign", "Negative: pulses arrive early.", signs
                )
            )
        if ONSET in waveform.quantities:
            hint = "The window of the peak, low to high. Empty: the whole span."
            fields.append(self.field("t0", text_field, "t0", ONSET.symbol, hint))
        hint = "Which of t0, index and sign you chose from these data. Bayes factors pay for them."
        fields.append(self.field("from_data", words_field, "from_data", "From the data", hint))
        fields += self.priors(q for q in (HEIGHT, *waveform.quantities) if q is not ONSET)
        return [*fields, *self.settings(waveform), *self.selection(table)]


class SolarWindCard(Card):
    hint = "The electron density at 1 AU: fixed, free, or free in bins of time."

    def __init__(self, workspace: Workspace) -> None:
        options = {"Off": OFF, "Fixed": "fixed", "One density": "free", "Bins": "bins"}
        super().__init__(workspace, "Solar wind", options, "mode")
        self._reason = html_pane(visible=False, margin=(0, 6, 4, 6))
        self._view.append(self._reason)

    def table(self, tables: Tables) -> Tables | None:
        return tables.get("solar_wind")

    def switched(self, table: Tables | None) -> Tables:
        if table is None:
            return {}
        if "bin_days" in table or "edges" in table:
            return {"mode": "bins"}
        return {"mode": "fixed" if isinstance(table.get("n_earth"), float) else "free"}

    def toggle(self, key: str, value: Any) -> None:
        typical = TYPICAL_DENSITY if self.workspace.pulsar.wind_is_known else 0.0
        modes = {"fixed": {"n_earth": typical}, "free": {}, "bins": {"bin_days": WIND_BIN_DAYS}}

        def change(tables: Tables) -> None:
            steep = {k: v for k, v in tables.pop("solar_wind", {}).items() if k == N_439.key}
            if value != OFF:
                tables["solar_wind"] = modes[value] | steep

        self.workspace.edit(change)

    def describe(self, table: Tables) -> tuple[Role, str]:
        pulsar, density = self.workspace.pulsar, table.get("n_earth")
        parts = [] if pulsar is None or pulsar.wind_is_known else ["as an excess"]
        parts += [f"{format_entry(density)} cm⁻³"] if isinstance(density, float) else []
        return "solar", ", ".join(parts)

    def fields(self, table: Tables) -> list[Field]:
        steep_hint = "Adds a term falling as r^−4.39; the paper's prior is -4 to -2. Empty: none."
        return [
            *self.priors([density_quantity(self.workspace.pulsar)]),
            self.field("steep", text_field, N_439.key, N_439.symbol, steep_hint),
            *reversed(self.settings(SolarWind)),
        ]

    def refresh(self) -> None:
        super().refresh()
        reason = missing_geometry(self.workspace.pulsar)
        self._reason.param.update(object=span(reason or "", "muted"), visible=bool(reason))
        self.switch.widget.disabled = bool(reason) and self.table(self.workspace.tables) is None


class WhiteCard(Card):
    hint = "EFAC, EQUAD and ECORR for each backend."

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "White noise", {"With ECORR": True, "No ECORR": False}, "ecorr")
        self.switch.default = True

    def table(self, tables: Tables) -> Tables:
        return tables.setdefault("white", {})

    def write(self, key: str, value: Any) -> None:
        def change(tables: Tables) -> None:
            table = self.table(tables)
            table.pop(key, None) if value is None else table.update({key: value})
            for quantity in {EQUAD, ECORR} - set(white_quantities(table)):
                table.pop(quantity.key, None)

        self.workspace.edit(change)

    def describe(self, table: Tables) -> tuple[Role, str]:
        count = len(self.workspace.pulsar.backend_names)
        return "white", plural(count, "backend")

    def fields(self, table: Tables) -> list[Field]:
        forms = {"tempo2": "t2", "TempoNest": "tn", "None": "none"}
        form = self.field(
            "equad", choice_field, "equad", "EQUAD form", "With t2, EFAC scales EQUAD too.", forms
        )
        return [form, *self.priors(white_quantities(table)), *self.selection(table)]


def white_quantities(table: Tables) -> tuple[Quantity, ...]:
    return White(table.get("equad", White.equad), table.get("ecorr", White.ecorr)).quantities


class TimingCard(Card):
    hint = "Replace the release's DMX by a polynomial and your processes, or keep it."

    def __init__(self, workspace: Workspace) -> None:
        options = {"Replace": "replace", "Keep": "keep", "New windows": 6.5}
        super().__init__(workspace, "DMX", options, "dmx")

    def table(self, tables: Tables) -> Tables:
        return tables

    def switched(self, table: Tables | None) -> Tables:
        choice = (table or {}).get("dmx", "replace")
        return {"dmx": choice if choice in ("replace", "keep") else 6.5}

    def describe(self, table: Tables) -> tuple[Role, str]:
        width = table.get("dmx")
        if isinstance(width, float):
            return "white", f"{format_entry(width)} d"
        return "white", f"{len(self.workspace.pulsar.dmx) or 'no'} released values"

    def fields(self, table: Tables) -> list[Field]:
        terms = {"DM, DM1, DM2": 3, "DM1, DM2": 2}
        hint = "replace, keep, or the width in days of new windows."
        return [
            self.field("dmx", text_field, "dmx", "DMX", hint, default="replace"),
            self.field(
                "dm_terms",
                choice_field,
                "dm_terms",
                "Replaced by",
                "The DM terms that are fitted instead.",
                terms,
            ),
        ]
