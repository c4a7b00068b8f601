"""Changes to a model, as the builder's controls make them.

A card is known by its table: "gp/NAME", "event/NAME", "white", "solar_wind", or "" for the top
level. A field is known by its card and its key, as in "gp/dm_gp/dt".
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.model.ecorr import ECORR
from ptanoise_core.model.events import Event
from ptanoise_core.model.model import Model
from ptanoise_core.model.modelfile import model_from_dict, model_to_dict
from ptanoise_core.model.processes import GP, USUAL_PROCESSES, WIND_PROCESS
from ptanoise_core.model.profiles import SOLAR
from ptanoise_core.model.registry import KERNELS, WAVEFORMS
from ptanoise_core.model.variants import unused_name
from ptanoise_core.model.white import EQUAD, White
from ptanoise_core.model.wind import N_439, N_EARTH, TYPICAL_DENSITY, WIND_BIN_DAYS, SolarWind
from ptanoise_core.workflows.leakage import DMX_DAYS

OFF = "off"
WHITE, WIND, TIMING = "white", "solar_wind", ""
PROCESS_TITLES = ("Process", "System noise", "Band noise", "Solar-wind process")
Tables = dict[str, Any]
_SECTIONS: dict[str, tuple[Any, Any]] = {"gp": (GP, KERNELS), "event": (Event, WAVEFORMS)}


def table_of(tables: Tables, card: str) -> Tables | None:
    """None while the card is off."""
    section, _, name = card.partition("/")
    if section in _SECTIONS:
        return next((table for table in tables[section] if table["name"] == name), None)
    return tables.get(card) if card in (WHITE, WIND) else tables if card == TIMING else None


def has_field(model: Model, field: str) -> bool:
    card, _, key = field.rpartition("/")
    section, table = card.partition("/")[0], table_of(model_to_dict(model), card)
    if table is None:
        return False
    if section in _SECTIONS:
        return key in _keys(section, table["kind"])
    return card != WHITE or key not in _unused_white(table)


def wind_mode(table: Tables | None) -> str:
    if table is None:
        return OFF
    if table.keys() & SolarWind.settings():
        return "bins"
    return "fixed" if isinstance(table.get(N_EARTH.key), float) else "free"


def _keys(section: str, kind: str) -> set[str]:
    component, kinds = _SECTIONS[section]
    return set(component.keys(kinds[kind]))


def _unused_white(table: Tables) -> set[str]:
    used = White(table["equad"], table["ecorr"]).quantities
    return {quantity.key for quantity in (EQUAD, ECORR) if quantity not in used}


@dataclass
class Draft:
    """A model being edited. What a toggle removes is `shelved` by card, to come back with it."""

    model: Model
    shelved: Mapping[str, Tables]

    @contextmanager
    def _tables(self) -> Iterator[Tables]:
        """The label goes with any change, since it named the model as it was."""
        unlabelled = replace(self.model, label="")
        yield (tables := model_to_dict(unlabelled))
        if (model := model_from_dict(tables)) != unlabelled:
            self.model = model

    def _shelve(self, card: str, settings: Tables) -> None:
        self.shelved = {key: each for key, each in {**self.shelved, card: settings}.items() if each}

    def write(self, field: str, value: Any) -> None:
        """None removes the field's key."""
        card, _, key = field.rpartition("/")
        with self._tables() as tables:
            if (table := table_of(tables, card)) is None:
                return
            table.pop(key, None) if value is None else table.update({key: value})
            if card == WHITE and key in ("equad", "ecorr"):
                table |= self.shelved.get(WHITE, {})
                self._shelve(WHITE, {k: table.pop(k) for k in _unused_white(table) & table.keys()})

    def switch(self, card: str, kind: str) -> None:
        """Give a process or an event another kind, or switch it off."""
        section, _, name = card.partition("/")
        usual = {"index": USUAL_PROCESSES[name].profile.entry} if name in USUAL_PROCESSES else {}
        with self._tables() as tables:
            listed, table = tables[section], table_of(tables, card)
            position = len(listed) if table is None else listed.index(table)
            settings = usual | self.shelved.get(card, {}) | (listed.pop(position) if table else {})
            keys = set() if kind == OFF else _keys(section, kind)
            if keys:
                kept = {key: value for key, value in settings.items() if key in keys}
                listed.insert(position, kept | {"name": name, "kind": kind})
        aside = {k: v for k, v in settings.items() if k not in (*keys, "name", "kind")}
        self._shelve(card, aside if keys or usual else {})

    def switch_wind(self, mode: str, pulsar: Pulsar) -> None:
        with self._tables() as tables:
            table, settings = tables.pop(WIND, None), dict(self.shelved.get(WIND, {}))
            if table is not None:
                density = table.pop(N_EARTH.key, None)
                settings |= {"fixed" if isinstance(density, float) else "free": density}
                settings |= {N_439.key: table.pop(N_439.key, None)}
                settings |= {"bins": table} if table else {}
            typical = TYPICAL_DENSITY if pulsar.wind_is_known else 0.0
            density = settings.get("fixed", typical) if mode == "fixed" else settings.get("free")
            bins = settings.get("bins", {"bin_days": WIND_BIN_DAYS}) if mode == "bins" else {}
            if mode != OFF:
                tables[WIND] = {N_EARTH.key: density, N_439.key: settings.get(N_439.key), **bins}
        self._shelve(WIND, {key: value for key, value in settings.items() if value is not None})

    def switch_dmx(self, choice: str) -> None:
        """To "replace", "keep", or "windows" of the width that they last had."""
        if not isinstance(width := self.model.dmx, str):
            self._shelve(TIMING, {} if width == DMX_DAYS else {"dmx": width})
        width = self.shelved.get(TIMING, {}).get("dmx", DMX_DAYS)
        self.write(f"{TIMING}/dmx", width if choice == "windows" else choice)

    def add(self, title: str, pulsar: Pulsar, **settings: Any) -> None:
        """A process, or an event by its waveform's title, under a name that is still free.

        An event with `settings` of its own is not added twice.
        """
        processes: tuple[Tables, ...] = (
            {"name": "gp", "kind": "se", "index": 2.0},
            {"name": "system", "kind": "powerlaw", "backend": pulsar.backend_names[0]},
            {"name": "band", "kind": "powerlaw", "band": [1000.0, 2000.0]},
            {"name": WIND_PROCESS.name, "kind": "se", "index": SOLAR.entry},
        )
        events = {w.title: {"name": w.default_name, "kind": kind} for kind, w in WAVEFORMS.items()}
        table = {**(dict(zip(PROCESS_TITLES, processes, strict=True)) | events)[title], **settings}
        table["name"] = unused_name(table["name"], self.model.names)
        if settings:
            (event,) = model_from_dict({"event": [table]}).events
            if any(replace(each, name=event.name) == event for each in self.model.events):
                return
        with self._tables() as tables:
            tables["gp" if title in PROCESS_TITLES else "event"].append(table)

    def apply_priors(self, priors: Mapping[str, Any]) -> None:
        """Give every free parameter that the set covers its prior. Fixed ones stay fixed."""
        with self._tables() as tables:
            owners = [(tables[WHITE], self.model.white.quantities)]
            pairs = zip(tables["gp"], self.model.gps, strict=True)
            owners += [(table, gp.quantities) for table, gp in pairs if gp.profile != SOLAR]
            for table, quantities in owners:
                for key in (quantity.key for quantity in quantities if quantity.key in priors):
                    if not isinstance(table.get(key), float):
                        table[key] = list(priors[key])

    def fix(self, values: Mapping[str, float]) -> None:
        with self._tables() as tables:
            tables["fixed"] = dict(values)
