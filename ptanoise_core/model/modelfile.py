"""The model file: TOML, or the same tables as plain dictionaries."""

import math
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..errors import InputError, naming, read_bytes
from ..toml_tables import TomlTable, is_number, toml_entry
from .ecorr import EcorrLayer
from .events import Event
from .model import Model
from .parameters import prior_entries, read_prior
from .priors import Prior
from .processes import GP
from .white import White
from .wind import SolarWind, SolarWindDelay

FORMAT = 1
_TABLES = ("white", "ecorr", "gp", "event", "solar_wind", "priors", "fixed")


def read_model(path: Path | str) -> Model:
    content = read_bytes(Path(path))
    with naming(Path(path)):
        return parse_model(content)


def parse_model(text: str | bytes) -> Model:
    try:
        text = text.decode("utf-8-sig") if isinstance(text, bytes) else text
        tables = tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise InputError("The model file is not UTF-8 text; save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        # Escaped, the line shows up a Unicode minus, a curly quote or a no-break space.
        number = re.search(r"line (\d+)", str(error))
        line = ascii(str(text).split("\n")[int(number[1]) - 1][:80]) if number else "its last line"
        raise InputError(f"The model file is not valid TOML: {error}, in {line}.") from error
    if not tables:
        raise InputError("The model file is empty. For white noise alone, write [white].")
    return model_from_dict(tables)


def model_to_toml(model: Model) -> str:
    """Stored runs are found again by a digest of this text, so its layout must not change."""
    lines = [toml_entry("format", FORMAT)]
    for key, value in model_to_dict(model).items():
        if not isinstance(value, dict | list):
            lines.append(toml_entry(key, value))
            continue
        header, tables = (f"[{key}]", [value]) if isinstance(value, dict) else (f"[[{key}]]", value)
        for table in tables:
            lines += ["", header, *(toml_entry(*entry) for entry in table.items())]
    return "\n".join([*lines, ""])


def model_to_dict(model: Model) -> dict[str, Any]:
    tables: dict[str, Any] = {"label": model.label} if model.label else {}
    tables |= {"dmx": model.dmx, "dm_terms": model.dm_terms, "white": model.white.table()}
    if model.ecorrs:
        tables["ecorr"] = [layer.table() for layer in model.ecorrs]
    tables["gp"] = [gp.table() for gp in model.gps]
    tables["event"] = [event.table() for event in model.events]
    if model.solar_wind is not None:
        tables["solar_wind"] = model.solar_wind.table()
    if model.priors:
        tables["priors"] = prior_entries(model.priors)
    if model.fixed:
        tables["fixed"] = {name: float(value) for name, value in model.fixed.items()}
    return tables


def model_from_dict(tables: Mapping[str, Any]) -> Model:
    def section(key: str) -> TomlTable:
        return TomlTable(tables.get(key, {}), f"[{key}] ")

    top = TomlTable(tables, "")
    if (version := tables.get("format", FORMAT)) != FORMAT:
        raise InputError(f"format = {version!r} is not known; this ptanoise reads format {FORMAT}.")
    top.allow("format", "label", "dmx", "dm_terms", *_TABLES)
    is_width = is_number(tables.get("dmx"))
    model = Model(
        label=top.text("label") or "",
        dmx=top.number("dmx", 1e-3, 1e5) if is_width else top.choice("dmx", ("replace", "keep")),
        dm_terms=top.choice("dm_terms", (3, 2)),
        white=White.read(section("white")),
        gps=tuple(map(GP.read, top.tables("gp"))),
        events=tuple(map(Event.read, top.tables("event"))),
        solar_wind=SolarWind.read(section("solar_wind")) if "solar_wind" in tables else None,
        fixed=_by_name(section("fixed"), _value),
        ecorrs=tuple(map(EcorrLayer.read, top.tables("ecorr"))),
        priors=_by_name(section("priors"), _free_prior),
    )
    for name in (names := [*model.names, *(layer.name for layer in model.ecorrs)]):
        if name == SolarWindDelay.name:
            raise InputError("The name 'solar_wind' is taken by [solar_wind]; choose another.")
        if names.count(name) > 1:
            raise InputError(f"Two components are named '{name}'; give each its own name.")
    return model


def _by_name[Entry](table: TomlTable, read: Callable[[TomlTable, str], Entry]) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    for name, value in table.values.items():
        # TOML splits an unquoted key at its dots, which many backends have in their names. What
        # follows the last dot has an underscore, which the keys of a prior have not.
        if isinstance(value, Mapping) and any(
            "_" in key or isinstance(inner, Mapping) for key, inner in value.items()
        ):
            inside = _by_name(table.table(name), read)
            entries |= {f"{name}.{rest}": entry for rest, entry in inside.items()}
        else:
            entries[name] = read(table, name)
    return entries


def _value(table: TomlTable, name: str) -> float:
    return table.number(name, -math.inf, math.inf)


def _free_prior(table: TomlTable, name: str) -> Prior:
    if not (prior := read_prior(table, name)).is_free:
        raise table.fault(name, "a single value belongs under [fixed].")
    return prior
