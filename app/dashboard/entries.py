"""Reading what is typed into the builder's fields, and wording its faults for the field."""

import re
from collections.abc import Mapping
from typing import Any

from ptanoise_core.data.names import with_ascii_minus
from ptanoise_core.errors import InputError
from ptanoise_core.toml_tables import parse_inline_table, toml_value

SELECT_EXAMPLE = 'flags = { B = "20CM" }, mjd = [55000, 57000], exclude = { … }'
_FIXED_LINE = re.compile(
    r"""["'“”]?(?P<name>.+?)["'“”]?(\s*[=:]\s*|\s+)(?P<value>[^\s=:]+?)[,;]?"""
)
_OPTIONS = {
    r"Name one with --tim, or give both": "Give the par and tim",
    r"(,? as)? with --ephem( DE440)?": " under Ephemeris in the Data tab",
    r"Give a folder that holds (.*) with --clock": r"The server needs a folder that holds \1",
    r"Choose with --dm-amplitude, or add": "Choose under Its DM amplitude, or add",
}
_TABLE_NAME = r"^\[\[?(\w+)\]\]?:? "
_SYNTAX = {
    rf"{_TABLE_NAME}(\S+: )?": "",
    r", without quotes": "",
    r"expected a number \(fixed\) or .*": "give one number to fix it, or low to high for a prior.",
    r"expected a list of two numbers": "give two numbers, low to high",
}


def _reworded(message: str, changes: Mapping[str, str]) -> str:
    for pattern, words in changes.items():
        message = re.sub(pattern, words, message)
    return message


def in_page_terms(message: str) -> str:
    """With the page's controls in place of the commands' options."""
    return _reworded(message, _OPTIONS)


def model_fault(message: str) -> str:
    """For a model that was built here, and has no file."""
    return re.sub(_TABLE_NAME, "", message)


def field_fault(key: str, error: Exception) -> str:
    """Without the model file's syntax, or the key and the value, which the field itself shows."""
    message = re.sub(rf"^{re.escape(key)} = [^:]*: ", "", _reworded(str(error), _SYNTAX))
    is_prose = re.match(r"[a-z]+ ", message) and not message.startswith(f"{key} ")
    return message[0].upper() + message[1:] if is_prose else message


def parse_entry(text: str) -> Any:
    """Nothing, a number, a list of numbers such as "−8 to −5", or else the text as it is."""
    plain = with_ascii_minus(text).strip()
    if comma := re.fullmatch(r"([-+]?\d{1,2}),(\d{1,2})", plain):
        raise InputError(
            f"Write {comma[1]}.{comma[2]} for one number, or {comma[1]} to {comma[2]}."
        )
    words = [word for word in re.split(r"\s+to\s+|[\s,;\[\]()]+", plain) if word]
    try:
        numbers = [float(word) for word in words]
    except ValueError:
        return text.strip()
    return numbers if len(numbers) > 1 else next(iter(numbers), None)


def format_entry(value: Any) -> str:
    if isinstance(value, dict):
        return toml_value(value)
    if isinstance(value, list | tuple):
        is_range = len(value) == 2 and not isinstance(value[0], str)
        return (" to " if is_range else ", ").join(map(format_entry, value))
    return "" if value is None else value if isinstance(value, str) else f"{value:.15g}"


def parse_range(text: str) -> list[float] | None:
    if (value := parse_entry(text)) is None:
        return None
    if not (isinstance(value, list) and len(value) == 2 and value[0] < value[1]):
        raise InputError("Give two numbers, low to high.")
    return value


def parse_selection(text: str) -> dict[str, Any] | None:
    try:
        return parse_inline_table(text) or None
    except InputError:
        raise InputError(
            f"Write conditions such as {SELECT_EXAMPLE}, in straight quotes."
        ) from None


def parse_value(key: str, text: str) -> Any:
    """For a key of one of the model's tables. None removes the key."""
    if key == "select":
        return parse_selection(text)
    if key == "from_data":
        return re.findall(r"\w+", text.lower())
    return parse_entry(text)


def parse_fixed(text: str) -> dict[str, float]:
    """A name and a number to a line, as typed or as copied from a model file or a dictionary."""
    fixed: dict[str, float] = {}
    for number, line in enumerate(with_ascii_minus(text).splitlines(), 1):
        if (line := re.sub(r"(^|\s)#.*", "", line).strip()) in ("", "{", "}", "[fixed]"):
            continue
        found = _FIXED_LINE.fullmatch(line)
        try:
            name, value = found["name"].strip(), float(found["value"])  # type: ignore[index]
        except TypeError, ValueError:
            raise InputError(f"Line {number}: write a name, = and one number.") from None
        if fixed.setdefault(name, value) is not value and fixed[name] != value:
            raise InputError(f"Line {number} gives {name} a second value.")
    return fixed


def format_fixed(fixed: Mapping[str, float]) -> str:
    return "\n".join(f"{name} = {value!r}" for name, value in fixed.items())
