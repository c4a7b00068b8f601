"""Reading and writing the tables of a TOML file."""

import math
import re
import tomllib
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

import tomli_w

from .errors import InputError, suggest

MAX_TABLES, MAX_TEXTS = 100, 1000


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def toml_entry(key: str, value: Any) -> str:
    return tomli_w.dumps({key: 0}).removesuffix("0\n") + toml_value(value)


def toml_value(value: Any) -> str:
    """On one line. tomli_w would spread a list or a table over several."""
    if isinstance(value, Mapping):
        return f"{{ {', '.join(toml_entry(*entry) for entry in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml_value, value))}]"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").removesuffix("\n")


def parse_inline_table(text: str) -> dict[str, Any]:
    """As typed into a field or an option, with or without its braces."""
    braced = text.strip() if text.lstrip().startswith("{") else f"{{{text}}}"
    try:
        (table,) = tomllib.loads(f"v = {braced}").values()
    except (ValueError, RecursionError) as error:
        raise InputError(
            f'{text[:80]!a} is not a TOML table such as flags = {{ B = "20CM" }}, mjd = [55000, '
            "57000]. Text needs straight quotes."
        ) from error
    return table


class TomlTable:
    """Typed access to one table. Messages begin with `where`, and say which value is wrong."""

    def __init__(self, values: Any, where: str) -> None:
        if not isinstance(values, Mapping):
            raise InputError(f"{where or 'The model '}must be one table, in single brackets.")
        self.values, self.where = values, where

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) is not None

    def fault(self, key: str, expected: str) -> InputError:
        return InputError(f"{self.where}{key} = {self.values[key]!r}: {expected}")

    def allow(self, *keys: str) -> None:
        for key in self.values:
            if key not in keys:
                raise InputError(f"{self.where}'{key}' is not a known key. {suggest(key, keys)}")

    def table(self, key: str) -> TomlTable:
        """One in braces, or an empty one."""
        if key in self and not isinstance(self.values[key], Mapping):
            raise self.fault(key, "expected { key = value, … }, with text in quotes.")
        return TomlTable(self.values.get(key) or {}, f"{self.where}{key}.")

    def tables(self, key: str) -> list[TomlTable]:
        listed = self.values.get(key, [])
        if not isinstance(listed, list) or not all(isinstance(t, Mapping) for t in listed):
            raise InputError(f"Write each {key} under its own [[{key}]], in double brackets.")
        if len(listed) > MAX_TABLES:
            raise InputError(f"There are {len(listed)} [[{key}]]; the limit is {MAX_TABLES}.")
        return [TomlTable(t, f"[[{key}]] {t.get('name', n)}: ") for n, t in enumerate(listed, 1)]

    def text(self, key: str) -> str | None:
        if not isinstance(self.values.get(key, ""), str):
            raise self.fault(key, "expected text in quotes.")
        return self.values.get(key)

    def texts(self, key: str) -> tuple[str, ...]:
        """One text, or a list of them."""
        if key not in self:
            return ()
        listed = value if isinstance(value := self.values[key], list | tuple) else [value]
        if not listed or not all(isinstance(each, str) for each in listed):
            raise self.fault(key, "expected text in quotes, or a list of such.")
        if len(listed) > MAX_TEXTS:
            raise InputError(
                f"{self.where}{key} has {len(listed):,} entries; the limit is {MAX_TEXTS:,}."
            )
        return tuple(listed)

    def name(self, default: str) -> str:
        name = self.text("name")
        if name is not None and not re.fullmatch(r"[\w.+-]{1,60}", name):
            raise self.fault("name", "use up to 60 letters, digits and the marks _ . + -")
        return name or default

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

    def subset(self, key: str, options: Iterable[str]) -> tuple[str, ...]:
        """In the order of `options`."""
        listed, options = self.values.get(key, []), list(options)
        if not isinstance(listed, list | tuple) or any(each not in options for each in listed):
            raise self.fault(key, f"expected a list of some of {options}.")
        return tuple(option for option in options if option in listed)

    def number(self, key: str, low: float, high: float, whole: bool = False) -> Any:
        if (value := self.values.get(key)) is None:
            return None
        if not is_number(value) or not math.isfinite(value) or (whole and value % 1):
            raise self.fault(key, f"expected a {'whole ' if whole else ''}number, without quotes.")
        if not low <= value <= high:
            raise self.fault(key, f"must lie between {low:g} and {high:g}.")
        return int(value) if whole else float(value)

    def edges(self, key: str, pair: bool = False) -> tuple[float, ...] | None:
        if (value := self.values.get(key)) is None:
            return None
        numeric = isinstance(value, list | tuple) and all(map(is_number, value))
        if not numeric or len(value) < 2 or (pair and len(value) > 2):
            raise self.fault(key, f"expected a list of two {'' if pair else 'or more '}numbers.")
        if not all(a < b for a, b in pairwise(value)):
            raise self.fault(key, "the numbers must increase.")
        return tuple(map(float, value))
