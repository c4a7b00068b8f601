"""Changes to a model, as the builder's controls make them.

A card is known by its table: "gp/NAME", "event/NAME", "ecorr/NAME", "white", "solar_wind", or ""
for the top level. A field is known by its card and its key, as in "gp/dm_gp/dt".
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.errors import InputError
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.ecorr import ECORR, EcorrLayer
from ptanoise_core.model.events import Event
from ptanoise_core.model.model import Model
from ptanoise_core.model.modelfile import model_from_dict, model_to_dict
from ptanoise_core.model.processes import GP, USUAL_PROCESSES, WIND_PROCESS
from ptanoise_core.model.profiles import SOLAR
from ptanoise_core.model.registry import KERNELS, WAVEFORMS
from ptanoise_core.model.variants import unused_name
from ptanoise_core.model.waveforms import ONSET
from ptanoise_core.model.white import EQUAD, White
from ptanoise_core.model.wind import N_439, N_EARTH, TYPICAL_DENSITY, WIND_BIN_DAYS, SolarWind
from ptanoise_core.toml_tables import MAX_TABLES
from ptanoise_core.workflows.leakage import DMX_DAYS

OFF = "off"
WHITE, LAYERS, WIND, TIMING = "white", "ecorr", "solar_wind", ""
Tables = dict[str, Any]
_SECTIONS: dict[str, tuple[Any, Any]] = {"gp": (GP, KERNELS), "event": (Event, WAVEFORMS)}
_PLACE = "place"
"""Under this key a layer that is off keeps its number among all layers."""


def table_of(tables: Tables, card: str) -> Tables | None:
    """None while the card is off."""
    section, _, name = card.partition("/")
    if section in (*_SECTIONS, LAYERS):
        return next((table for table in tables.get(section, []) if table["name"] == name), None)
    return tables.get(card) if card in (WHITE, WIND) else tables if card == TIMING else None


def has_field(model: Model, field: str) -> bool:
    card, _, key = field.rpartition("/")
    section, table = card.partition("/")[0], table_of(model_to_dict(model), card)
    if table is None:
        return False
    if section in _SECTIONS:
        return key in _keys(section, table["kind"])
    return card != WHITE or key not in _unused_white(table)


def additions(pulsar: Pulsar | None = None) -> dict[str, tuple[str, Tables]]:
    """By title, the section and the first table of each part that can be added."""
    backend = pulsar and pulsar.backend_names[0]
    return {
        "Process": ("gp", {"name": "gp", "kind": "se", "index": 2.0}),
        "System noise": ("gp", {"name": "system", "kind": "powerlaw", "backend": backend}),
        "Band noise": ("gp", {"name": "band", "kind": "powerlaw", "band": [1000.0, 2000.0]}),
        "Annual process": ("gp", {"name": "annual_gp", "kind": "annual", "index": 2.0}),
        "Solar-wind process": (
            "gp",
            {"name": WIND_PROCESS.name, "kind": "se", "index": SOLAR.entry},
        ),
        "ECORR layer": (LAYERS, {"name": EcorrLayer.name}),
        **{w.title: ("event", {"name": w.default_name, "kind": k}) for k, w in WAVEFORMS.items()},
    }


def kernel_options(index: Any) -> dict[str, str]:
    """By title, Off and the kinds that a process with this index may have."""
    suited = ((kind, k) for kind, k in KERNELS.items() if not k.profile or k.profile.entry == index)
    return {"Off": OFF} | {kernel.title: kind for kind, kernel in suited}


def layers_of(model: Model, shelved: Mapping[str, Tables]) -> dict[str, Tables]:
    """By name, the tables of the model's ECORR layers, with those that are off in their places."""
    listed = [(layer.name, layer.table()) for layer in model.ecorrs]
    places = (
        (int(table[_PLACE]), card)
        for card, table in shelved.items()
        if card.startswith(f"{LAYERS}/") and table.get(_PLACE) in range(MAX_TABLES)
    )
    for place, card in sorted(places):
        if (name := card.partition("/")[2]) not in dict(listed):
            listed.insert(place, (name, {k: v for k, v in shelved[card].items() if k != _PLACE}))
    return dict(listed)


def wind_mode(table: Tables | None) -> str:
    if table is None:
        return OFF
    if table.keys() & SolarWind.settings():
        return "bins"
    return "fixed" if isinstance(table.get(N_EARTH.key), float) else "free"


def _keys(section: str, kind: str) -> set[str]:
    component, kinds = _SECTIONS[section]
    return set(component.keys(kinds[kind]))


def _for_any_kind(section: str, table: Tables, shelved: Tables) -> Tables:
    """Its settings and those put aside, without what only its present kind calls for."""
    if section == "event":
        time_key = WAVEFORMS[table["kind"]].time_key()
        return shelved | {ONSET.key if key == time_key else key: v for key, v in table.items()}
    if KERNELS[table["kind"]].profile and "index" in shelved:
        return shelved | table | {"index": shelved["index"]}
    return shelved | table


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
            if card.startswith("gp/"):
                changed = KERNELS[table["kind"]].basis.changed(table, {key: value})
                table.clear()
                table |= changed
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
            settings = usual | self.shelved.get(card, {})
            if table is not None:
                settings = _for_any_kind(section, listed.pop(position), settings)
            keys = set() if kind == OFF else _keys(section, kind)
            kept = {key: value for key, value in settings.items() if key in keys}
            if keys and section == "gp" and (profile := KERNELS[kind].profile):
                kept["index"] = profile.entry
            if keys:
                listed.insert(position, kept | {"name": name, "kind": kind})
        aside = {
            k: v for k, v in settings.items() if k not in ("name", "kind") and kept.get(k) != v
        }
        self._shelve(card, aside if keys or usual else {})

    def switch_layers(self, names: Collection[str]) -> None:
        """These are on. The others are put aside."""
        self._arrange_layers(layers_of(self.model, self.shelved), names)

    def remove_layer(self, name: str) -> None:
        layers = layers_of(self.model, self.shelved)
        layers.pop(name, None)
        self._arrange_layers(layers, [layer.name for layer in self.model.ecorrs])

    def _arrange_layers(self, layers: Mapping[str, Tables], names: Collection[str]) -> None:
        with self._tables() as tables:
            tables[LAYERS] = [table for name, table in layers.items() if name in names]
        others = {k: v for k, v in self.shelved.items() if not k.startswith(f"{LAYERS}/")}
        self.shelved = others | {
            f"{LAYERS}/{name}": table | {_PLACE: place}
            for place, (name, table) in enumerate(layers.items())
            if name not in names
        }

    def rename_layer(self, old: str, new: str, bound: BoundModel | None) -> None:
        """The values and priors that name its parameters in `bound` follow it."""
        if new != old and new in self._names():
            raise InputError(f"The name '{new}' is taken; choose another.")
        renamed: dict[int | None, str] = {
            term.slot: "_".join(filter(None, [new, term.value, ECORR.key]))
            for term in (bound.white.ecorrs if bound else ())
            if term.layer.name == old
        }
        with self._tables() as tables:
            if (table := table_of(tables, f"{LAYERS}/{old}")) is not None:
                table["name"] = new
            for key in tables.keys() & {"fixed", "priors"}:
                tables[key] = {
                    renamed.get(bound.slot(name) if bound else None, name): entry
                    for name, entry in tables[key].items()
                }

    def _names(self) -> list[str]:
        return [*self.model.names, *layers_of(self.model, self.shelved)]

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
        """One of the `additions`, under a name that is still free.

        An event with `settings` of its own is not added twice.
        """
        section, table = additions(pulsar)[title]
        table |= settings
        table["name"] = unused_name(table["name"], self._names())
        if settings:
            (event,) = model_from_dict({"event": [table]}).events
            if any(replace(each, name=event.name) == event for each in self.model.events):
                return
        with self._tables() as tables:
            tables.setdefault(section, []).append(table)

    def apply_priors(self, priors: Mapping[str, Any]) -> None:
        """Give every free parameter that the set covers its prior, unless it has one by name."""
        with self._tables() as tables:
            owners = [(tables[WHITE], self.model.white.quantities)]
            owners += [(table, (ECORR,)) for table in tables.get(LAYERS, [])]
            pairs = zip(tables["gp"], self.model.gps, strict=True)
            owners += [(table, gp.quantities) for table, gp in pairs if gp.profile != SOLAR]
            for table, quantities in owners:
                for key in (quantity.key for quantity in quantities if quantity.key in priors):
                    if not isinstance(table.get(key), float):
                        table[key] = list(priors[key])

    def fix(self, values: Mapping[str, float]) -> None:
        with self._tables() as tables:
            tables["fixed"] = dict(values)
