"""What a par file's noise lines say, whatever the pulsar. docs/par-files.md has the conventions."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, groupby
from typing import Any, NamedTuple

from ..data.partim.keywords import is_among
from ..data.partim.par import (
    SPECTRAL_KEYWORDS,
    WHITE_KEYWORDS,
    Par,
    Row,
    is_noise,
    number,
    white_value,
)
from ..errors import InputError
from ..model.processes import CHROMATIC, DM, RED_NOISE, WIND_PROCESS, UsualProcess
from ..model.registry import WAVEFORMS
from ..model.spectra import AnnualLine
from ..model.wind import N_439, N_EARTH
from ..toml_tables import is_number, parse_inline_table
from ..units import YEAR
from .par_events import YEAR_DAYS, ParEvent, read_others, read_transients
from .par_selectors import Selector, read_selector
from .par_wind import WIND_SCALE, read_wind_kernel

POWER_LAWS = {"TNRed": RED_NOISE, "TNDM": DM, "TNChrom": CHROMATIC, "TNSW": WIND_PROCESS}
"""By the stem of their keywords."""
ANNUAL_SHIFT = math.log10(math.sqrt(12) * math.pi / YEAR)
"""log10 A of a power law whose only frequency is 1/yr, less its log10 ρ."""
SAY_WHOSE = "Add the line '# Format: pint' or '# Format: tempo2' to say whose file it is."
_ENDINGS = ("AMP", "GAM", "C", "FLOG", "FLOG_FACTOR", "TSPAN")
_SELECTED = ("TNBANDNOISE", "TNGROUPNOISE")
_WITHOUT_EFFECT = "TNSUBTRACT* TNCHROMIDX DMEFAC DMEQUAD"


class WhiteLine(NamedTuple):
    """Its parameter is `owner`_`key`, and `owner` is a value of the flag `by`."""

    key: str
    selector: Selector
    value: float
    owner: str
    by: str


@dataclass
class Component:
    """A model file's table, and its parameters' values by key.

    Attributes:
        selectors: of its TOAs, in the par file's terms. Any of them counts.
        span_factor, low_factor: the span over the data's, and the ratio of low frequencies.
    """

    table: dict[str, Any]
    values: dict[str, float]
    selectors: tuple[Selector, ...] = ()
    span_factor: float = 1
    low_factor: float = 2

    @property
    def name(self) -> str:
        return self.table["name"]


class ParNoise:
    """`faults` says which lines no model can express. Their values are still of use as entries."""

    def __init__(self, par: Par) -> None:
        self.par, self.dialect = par, par.dialect
        self.white: list[WhiteLine] = []
        self.ecorrs: list[Component] = []
        self.gps: list[Component] = []
        self.events: list[Component] = []
        self.wind: dict[str, float] = {}
        self.settings: dict[str, Any] = {}
        """What an export says of DMX, and of the wind's bins."""
        self.faults: list[str] = []
        self.notes: list[str] = []
        self._known = {*WHITE_KEYWORDS, *_SELECTED}
        self._read = set(self._known)
        """The keywords that are understood, and those whose values were taken."""
        self._tags = {row.key: _tag(row) for row in par.all_rows}
        self._whole = _lines_of(par.all_rows)
        for tag, rows in groupby(par.all_rows, key=lambda row: row.tag):
            self._read_block(list(rows), is_ours=tag is not None)
        self._read_processes()
        keys = (key for key in par.last if is_noise(key) and key not in self._known)
        if unread := [key for key in keys if not is_among(key, _WITHOUT_EFFECT)]:
            self.faults.append(f"No component has the meaning of {', '.join(unread)} here.")

    @contextmanager
    def _trying(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.faults.append(str(error))
        except OverflowError:
            self.faults.append("A noise line has a number that is far too large.")

    def _free_name(self, wanted: str) -> str:
        taken = {part.name for part in (*self.ecorrs, *self.gps, *self.events)}
        names = (wanted if n == 1 else f"{wanted}_{n}" for n in count(1))
        return next(name for name in names if name not in taken)

    def _read_block(self, rows: list[Row], is_ours: bool) -> None:
        tag = _tag(rows[0])
        for row in rows:
            if row.key in WHITE_KEYWORDS:
                with self._trying():
                    self._read_white(row, tag)
            elif row.key in _SELECTED:
                with self._trying():
                    self._read_selected(row, tag)
        if "dmx" in tag:
            self.settings = tag
        if is_ours:
            with self._trying():
                self._read_delays(_lines_of(rows), tag)

    def _read_white(self, row: Row, tag: dict[str, Any]) -> None:
        selector, (word, *_) = read_selector(row)
        key, value = WHITE_KEYWORDS[row.key], white_value(row.key, word)
        if key != "log10_ecorr":
            # PINT scales TNEQ by the EFAC, as it does EQUAD.
            is_scaled = row.key == "TNEQ" and self.dialect == "pint"
            owner, by = tag.get("name", selector.label), str(tag.get("by", selector.flag))
            key = "log10_t2equad" if is_scaled else key
            self.white.append(WhiteLine(key, selector, value, owner, by))
            if row.key == "TNEQ" and self.dialect is None:
                raise InputError(f"PINT scales TNEQ by the EFAC, and tempo2 does not. {SAY_WHOSE}")
            return
        layer = next((each for each in self.ecorrs if each.name == tag.get("name")), None)
        if layer and layer.values[key] == value and layer.selectors[0].joins(selector):
            layer.selectors += (selector,)
        else:
            table = tag | {"name": self._free_name(tag.get("name", selector.label))}
            self.ecorrs.append(Component(table, {key: value}, (selector,)))

    def _read_selected(self, row: Row, tag: dict[str, Any]) -> None:
        is_band = row.key == "TNBANDNOISE"
        selector, words = read_selector(row._replace(words=["FREQ"] * is_band + row.words), 3)
        amplitude, gamma, modes = (number(row.key, word) for word in words[:3])
        name = tag.get("name", f"{'band' if is_band else 'group'}_noise_{selector.label}")
        table = {"kind": "powerlaw", "index": 0, "modes": _whole(row.key, modes)} | tag
        table["name"] = self._free_name(name)
        self.gps.append(Component(table, {"log10_A": amplitude, "gamma": gamma}, (selector,)))

    def _read_delays(self, lines: Par, tag: dict[str, Any]) -> None:
        if windows := lines.among("SWXDM_#"):
            name, unit = tag.get("name", ""), tag.get("swxdm_of_unit_density")
            if not (is_number(unit) and unit and name):
                raise InputError(f"{windows[0]} lacks the comment that gives its density.")
            density = lines.required(windows[0], "The wind") / unit
            self.wind[name] = math.log10(max(density, 1e-20)) if name == N_439.key else density
            return
        if (stated := lines.number("NE_SW")) is not None:
            self.wind[tag.get("name", N_EARTH.key)] = stated / WIND_SCALE
        for event in read_transients(lines, self._whole) + read_others(lines, self._whole):
            self.add_event(event, tag)

    def add_event(self, event: ParEvent, tag: dict[str, Any]) -> None:
        usual = WAVEFORMS[event.table["kind"]].default_name
        table = event.table | tag | {"name": self._free_name(tag.get("name", usual))}
        values = event.values | {"idx": event.table["index"]}
        if table.get("sign") == "free":
            values["sign_param"] = event.table.get("sign", 1) / 2
        self.events.append(Component(table, values))

    def _read_processes(self) -> None:
        selected, self.gps = self.gps, []
        for stem, usual in POWER_LAWS.items():
            keys = [stem.upper() + ending for ending in _ENDINGS]
            keys += ["RNAMP", "RNIDX", "TNREDFLOW"] if usual is RED_NOISE else []
            if given := [key for key in keys if key in self.par.last]:
                self._known |= set(keys)
                with self._trying():
                    tag = self._tags[given[0]]
                    self.gps.append(self._power_law(stem, usual, tag))
                    # The usual process's count of modes stays an entry, to be compared.
                    counts = [] if tag.get("name", usual.name) != usual.name else [keys[2]]
                    self._read |= set(keys) - (set(counts) & SPECTRAL_KEYWORDS.keys())
                    self._read |= {"TNCHROMIDX"} if usual is CHROMATIC else set()
        if keys := self.par.among("TDSW*"):
            self._known |= set(keys)
            with self._trying():
                table, values = read_wind_kernel(self.par)
                name = self._free_name(WIND_PROCESS.name)
                self.gps.append(Component({"name": name} | table | self._tags[keys[0]], values))
        self.gps += selected

    def _power_law(self, stem: str, usual: UsualProcess, tag: dict[str, Any]) -> Component:
        par, key = self.par, stem.upper()
        if usual is RED_NOISE and "TNREDAMP" not in par.last and "RNAMP" in par.last:
            values = par.tempo_red_noise()
            if not values:
                raise InputError("RNAMP must be positive, and needs RNIDX.")
        else:
            amplitude, gamma = (par.required(key + end, f"{stem} noise") for end in ("AMP", "GAM"))
            shift = math.log10(WIND_SCALE) if usual is WIND_PROCESS else 0
            values = {"log10_A": amplitude - shift, "gamma": gamma}
        table = {"name": usual.name, "kind": "powerlaw", "index": usual.profile.entry}
        if usual is CHROMATIC:
            table["index"] = values["idx"] = self._chromatic_index()
        if tag.get("kind") == AnnualLine.kind and usual is CHROMATIC:
            rho = {"log10_rho": values["log10_A"] - ANNUAL_SHIFT, "idx": values["idx"]}
            return Component(table | tag, rho)
        table["modes"] = self._modes(stem, usual)
        if low := par.number(f"{key}FLOG"):
            table["low_modes"] = _whole(f"{stem}FLog", low)
        if (years := par.number(f"{key}TSPAN")) is not None:
            table["span"] = years * YEAR_DAYS
        lowest, factor = par.number(f"{key}FLOW") or 0, par.number(f"{key}FLOG_FACTOR")
        if low and factor is not None and factor <= 1:
            raise InputError(f"{stem}FLog_factor must be above 1.")
        return Component(table | tag, values, (), 10**-lowest, factor or 2)

    def _chromatic_index(self) -> float:
        if (index := self.par.number("TNCHROMIDX")) is not None:
            return index
        if self.dialect is None:
            raise InputError("TNChromAmp needs TNChromIdx, which is 4 to PINT and 0 to tempo2.")
        return 4 if self.dialect == "pint" else 0

    def _modes(self, stem: str, usual: UsualProcess) -> int:
        if (modes := self.par.number(f"{stem.upper()}C")) is not None:
            return _whole(f"{stem}C", modes)
        if self.dialect != "tempo2":
            whose, modes = "PINT", 100 if usual is WIND_PROCESS else 30
        elif usual is RED_NOISE and "RNAMP" in self.par.last:
            whose, modes = "tempo2", 100
        else:
            raise InputError(f"{stem}Amp needs {stem}C, without which tempo2 does not apply it.")
        self.notes.append(f"There is no {stem}C, so {usual.name} has {whose}'s {modes} modes.")
        return int(modes)

    def entries(self) -> dict[str, Any]:
        """As a noise dictionary. Lines that name no parameter are kept, to be listed as unused."""
        par, prefix = self.par, f"{self.par.name}_" if self.par.name else ""
        # What is read below goes by its component's name, which need not be the usual one.
        left = [row for row in par.all_rows if row.key not in self._read]
        found = {n.removeprefix(prefix): value for n, value in _lines_of(left).noise().items()}
        found |= {f"{line.owner}_{line.key}": line.value for line in self.white}
        for part in (*self.ecorrs, *self.gps, *self.events):
            found |= {f"{part.name}_{key}": value for key, value in part.values.items()}
        stated = {}
        if "TNDMAMP" in self._read:
            name = self._tags["TNDMAMP"].get("name", DM.name)
            # Units that are stated would also be applied to a TNChromAmp of index 2.
            if self.dialect == "pint" or (self.dialect and par.number("TNCHROMIDX") != 2):
                stated["dm_amplitude"] = "enterprise" if self.dialect == "pint" else "temponest"
            if name == DM.name or not stated:
                # Under this name it is refused unless its units are known.
                found["TNDMAmp"] = found.pop(f"{name}_log10_A")
        # Under the pulsar's name, counts of modes would mark a dictionary as the EPTA's.
        named = {n if n.endswith("_components") else prefix + n: v for n, v in found.items()}
        return named | self.wind | stated


def par_noise(par: Par) -> dict[str, Any]:
    return ParNoise(par).entries()


def _tag(row: Row) -> dict[str, Any]:
    tag = parse_inline_table(row.tag) if row.tag and "=" in row.tag else {}
    if not isinstance(tag.get("name", ""), str):
        raise InputError(f"The name in '{row.tag}' must be text in quotes.")
    return tag


def _lines_of(rows: list[Row]) -> Par:
    """Without the comments, so that every line counts."""
    return Par("\n".join(row.text for row in rows if row.key))


def _whole(key: str, value: float) -> int:
    if value != int(value) or value < 1:
        raise InputError(f"{key} gives {value:g} frequencies; it must be a whole number from 1.")
    return int(value)
