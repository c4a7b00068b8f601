"""The model file: TOML, or the same tables as plain dictionaries."""

import math
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import tomli_w

from ..errors import InputError, naming, read_bytes, suggest
from .kernels import KERNELS
from .model import GP, Event, Model, SolarWind, White
from .parameters import ECORR, EFAC, EQUAD, INDEX, N_439, N_EARTH, Quantity
from .priors import Prior, Uniform
from .waveforms import HEIGHT, WAVEFORMS

FORMAT = 1
MAX_COMPONENTS = 100
BASIS_KEYS = {
    "grid": ("dt", "regulariser"),
    "bands": ("dt", "rf_edges", "regulariser"),
    "fourier": ("modes", "span"),
}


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
    parts = [tomli_w.dumps({"format": FORMAT})]
    for key, value in model_to_dict(model).items():
        if isinstance(value, dict | list):
            header = f"[{key}]" if isinstance(value, dict) else f"[[{key}]]"
            tables = [value] if isinstance(value, dict) else value
            parts += [f"\n{header}\n{tomli_w.dumps(table)}" for table in tables]
        else:
            parts.append(tomli_w.dumps({key: value}))
    # tomli_w gives each number of a list its own line; a prior reads better on one.
    return re.sub(
        r"\[\n((?: +\S+,\n)+)\]", lambda m: f"[{' '.join(m[1].split())[:-1]}]", "".join(parts)
    )


def model_to_dict(model: Model) -> dict[str, Any]:
    """Every setting that applies is written out, so that the file keeps its meaning."""
    tables = _plain(model, ("label", "dmx", "dm_terms"))
    tables["white"] = _plain(model.white, ("equad", "ecorr"))
    tables["gp"] = [
        _plain(gp, ("name", "kind", "index", *BASIS_KEYS[gp.kernel.basis], "backend", "band"))
        for gp in model.gps
    ]
    tables["event"] = [
        _plain(event, ("name", "kind", "index", *["sign"] * event.waveform.signed, "from_data"))
        for event in model.events
    ]
    if model.solar_wind is not None:
        tables["solar_wind"] = _plain(model.solar_wind, ("edges", "bin_days"))
    if model.fixed:
        tables["fixed"] = {name: float(value) for name, value in model.fixed.items()}
    return tables


def _plain(component: Any, keys: Iterable[str]) -> dict[str, Any]:
    values = {key: getattr(component, key) for key in keys} | getattr(component, "priors", {})
    return {
        key: [value.low, value.high]
        if isinstance(value, Uniform)
        else (list(value) if isinstance(value, tuple) else value)
        for key, value in values.items()
        if value not in (None, "", ())
    }


def model_from_dict(tables: Mapping[str, Any]) -> Model:
    top = _Table(tables, "")
    version = tables.get("format", FORMAT)
    if version != FORMAT:
        raise InputError(f"format = {version!r} is not known; this ptanoise reads format {FORMAT}.")
    top.allow("format", "label", "dmx", "dm_terms", "white", "gp", "event", "solar_wind", "fixed")
    is_width = _is_number(tables.get("dmx"))
    model = Model(
        label=top.text("label") or "",
        dmx=top.number("dmx", 1e-3, 1e5) if is_width else top.choice("dmx", ("replace", "keep")),
        dm_terms=top.choice("dm_terms", (3, 2)),
        white=_white(_Table(tables.get("white", {}), "[white] ")),
        gps=tuple(_gp(table) for table in top.tables("gp")),
        events=tuple(_event(table) for table in top.tables("event")),
        solar_wind=_solar_wind(_Table(tables["solar_wind"], "[solar_wind] "))
        if "solar_wind" in tables
        else None,
        fixed=_fixed(_Table(tables.get("fixed", {}), "[fixed] ")),
    )
    for name in model.names:
        if name == "solar_wind":
            raise InputError("The name 'solar_wind' is taken by [solar_wind]; choose another.")
        if model.names.count(name) > 1:
            raise InputError(f"Two components are named '{name}'; give each its own name.")
    return model


def _white(table: _Table) -> White:
    table.allow("equad", "ecorr", EFAC.key, EQUAD.key, ECORR.key)
    white = White(
        equad=table.choice("equad", ("t2", "tn", "none")),
        ecorr=table.choice("ecorr", (True, False)),
        priors=table.priors((EFAC, EQUAD, ECORR)),
    )
    if white.equad == "none" and EQUAD.key in white.priors:
        raise InputError('[white] gives log10_equad although equad = "none"; remove one of them.')
    if not white.ecorr and ECORR.key in white.priors:
        raise InputError("[white] gives log10_ecorr although ecorr = false; remove one of them.")
    return white


def _gp(table: _Table) -> GP:
    kernel = KERNELS[table.kind(KERNELS)]
    keys = BASIS_KEYS[kernel.basis]
    table.allow(
        "name", "kind", "index", "backend", "band", *keys, *(q.key for q in kernel.quantities)
    )
    index: Any = (
        table.choice("index", ("solar_wind",))
        if isinstance(table.values.get("index"), str)
        else table.prior("index", INDEX, 0.0)
    )
    settings: dict[str, Any] = {
        "dt": table.number("dt", 0.1, 3650),
        "modes": table.number("modes", 1, 3000, whole=True),
        "span": table.number("span", 1, 1e6),
        "backend": table.text("backend"),
        "band": table.edges("band", pair=True),
        "rf_edges": table.edges("rf_edges"),
        "regulariser": table.number("regulariser", 1, 1e5),
    }
    usual_name = {0: "red_noise", 2: "dm_gp", "solar_wind": "sw_gp"}.get(index, "chrom_gp")
    given = {key: value for key, value in settings.items() if value is not None}
    gp = GP(table.name(usual_name), kernel.kind, index, **given)
    return replace(gp, priors=table.priors(gp.quantities))


def _event(table: _Table) -> Event:
    waveform = WAVEFORMS[table.kind(WAVEFORMS)]
    quantities = (HEIGHT, *waveform.quantities)
    settings = ("name", "kind", "index", "from_data", *["sign"] * waveform.signed)
    table.allow(*settings, *(q.key for q in quantities))
    return Event(
        name=table.name(waveform.default_name),
        kind=waveform.kind,
        index=table.prior("index", INDEX, 2.0),
        sign=table.choice("sign", (-1, 1, "free")) if waveform.signed else 1,
        priors=table.priors(quantities),
        from_data=table.subset("from_data", ("t0", "index", "sign")),
    )


def _solar_wind(table: _Table) -> SolarWind:
    table.allow("edges", "bin_days", N_EARTH.key, N_439.key)
    if "edges" in table.values and "bin_days" in table.values:
        raise InputError("[solar_wind] gives both edges and bin_days; remove one of them.")
    return SolarWind(
        table.edges("edges"), table.number("bin_days", 1, 1e5), table.priors((N_EARTH, N_439))
    )


def _fixed(table: _Table) -> dict[str, float]:
    fixed: dict[str, float] = {}
    for name, value in table.values.items():
        if isinstance(value, Mapping):
            # TOML splits an unquoted key at its dots, which many backends have in their names.
            inner = _fixed(_Table(value, f"{table.where}{name}."))
            fixed |= {f"{name}.{rest}": number for rest, number in inner.items()}
        else:
            fixed[name] = table.number(name, -math.inf, math.inf)
    return fixed


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


class _Table:
    """Typed access to one table, with messages that say where a value is wrong."""

    def __init__(self, values: Any, where: str) -> None:
        if not isinstance(values, Mapping):
            raise InputError(f"{where or 'The model '}must be one table, in single brackets.")
        self.values, self.where = values, where

    def fault(self, key: str, expected: str) -> InputError:
        return InputError(f"{self.where}{key} = {self.values[key]!r}: {expected}")

    def allow(self, *keys: str) -> None:
        for key in self.values:
            if key not in keys:
                raise InputError(f"{self.where}'{key}' is not a known key. {suggest(key, keys)}")

    def tables(self, key: str) -> list[_Table]:
        listed = self.values.get(key, [])
        if not isinstance(listed, list) or not all(isinstance(t, Mapping) for t in listed):
            raise InputError(f"Write each {key} under its own [[{key}]], in double brackets.")
        if len(listed) > MAX_COMPONENTS:
            raise InputError(f"There are {len(listed)} [[{key}]]; the limit is {MAX_COMPONENTS}.")
        return [_Table(t, f"[[{key}]] {t.get('name', n)}: ") for n, t in enumerate(listed, 1)]

    def text(self, key: str) -> str | None:
        if not isinstance(self.values.get(key, ""), str):
            raise self.fault(key, "expected text in quotes.")
        return self.values.get(key)

    def name(self, default: str) -> str:
        name = self.text("name")
        if name is not None and not re.fullmatch(r"[\w.+-]{1,60}", name):
            raise self.fault("name", "use up to 60 letters, digits and the marks _ . + -")
        return name or default

    def kind(self, kinds: Iterable[str]) -> str:
        if "kind" not in self.values:
            near = [key for key in self.values if key.lower() in ("kind", "kernel", "type")]
            found = f" (found '{near[0]}')" if near else ""
            raise InputError(f"{self.where}'kind' is missing{found}. {suggest('', kinds)}")
        return str(self.choice("kind", tuple(kinds)))

    def choice(self, key: str, options: tuple[Any, ...]) -> Any:
        """One of `options`, the first by default."""
        value = self.values.get(key, options[0])
        value = value.strip().lower() if isinstance(value, str) else value
        for option in options:
            if option == value and isinstance(option, bool) == isinstance(value, bool):
                return option
        spellings = [str(option).lower() for option in options]
        if value in spellings:
            raise self.fault(key, f"write {value} without quotes.")
        raise self.fault(key, f"not a known value. {suggest(str(value), spellings)}")

    def subset(self, key: str, options: tuple[str, ...]) -> tuple[str, ...]:
        """In the order of `options`."""
        listed = self.values.get(key, [])
        if not isinstance(listed, list | tuple) or any(each not in options for each in listed):
            raise self.fault(key, f"expected a list of some of {list(options)}.")
        return tuple(option for option in options if option in listed)

    def number(self, key: str, low: float, high: float, whole: bool = False) -> Any:
        value = self.values.get(key)
        if value is None:
            return None
        if not _is_number(value) or not math.isfinite(value) or (whole and value % 1):
            raise self.fault(key, f"expected a {'whole ' * whole}number, without quotes.")
        if not low <= value <= high:
            raise self.fault(key, f"must lie between {low:g} and {high:g}.")
        return int(value) if whole else float(value)

    def edges(self, key: str, pair: bool = False) -> tuple[float, ...] | None:
        value = self.values.get(key)
        if value is None:
            return None
        numeric = isinstance(value, list | tuple) and all(map(_is_number, value))
        if not numeric or len(value) < 2 or (pair and len(value) > 2):
            raise self.fault(key, f"expected a list of two {'' if pair else 'or more '}numbers.")
        if not all(a < b for a, b in pairwise(value)):
            raise self.fault(key, "the numbers must increase.")
        return tuple(map(float, value))

    def prior(self, key: str, quantity: Quantity, default: Prior) -> Prior:
        value = self.values.get(key)
        if value is None:
            return default
        if _is_number(value):
            prior: Prior = float(value)
        elif isinstance(value, list | tuple) and len(value) == 2 and all(map(_is_number, value)):
            prior = Uniform(float(value[0]), float(value[1]))
        else:
            raise self.fault(key, "expected a number (fixed) or [low, high] (a uniform prior).")
        quantity.check(prior, f"{self.where}{key}")
        return prior

    def priors(self, quantities: Iterable[Quantity]) -> dict[str, Prior]:
        return {q.key: self.prior(q.key, q, q.default) for q in quantities if q.key in self.values}
