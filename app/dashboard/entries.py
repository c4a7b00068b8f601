"""Reading what is typed into the builder's fields, and wording its faults for the field."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ptanoise_core.data.names import with_ascii_minus
from ptanoise_core.errors import InputError
from ptanoise_core.model.priors import NAMED_PRIORS, Normal, Prior, prior_of
from ptanoise_core.toml_tables import parse_inline_table, toml_value

PRIORS = "priors"
"""The field of the priors of single parameters, which is that key of the model's top level."""
PRIOR_EXAMPLES = "-9 to -5, normal -7 ± 0.5 or linexp -9 to -5"
SELECT_EXAMPLE = 'flags = { B = "20CM" }, mjd = [55000, 57000], exclude = { … }'
_FIXED_LINE = re.compile(
    r"""["'“”]?(?P<name>.+?)["'“”]?(\s*[=:]\s*|\s+)(?P<value>[^\s=:]+?)[,;]?"""
)
_PRIOR_LINE = re.compile(r"""["'“”]?(?P<name>[^=]+?)["'“”]?\s*=\s*(?P<prior>.+)""")
_NAMED_PRIOR = re.compile(r"\{?\s*(?P<kind>normal|linexp|uniform)\b[\s=:,]*(?P<rest>.*?)\}?", re.I)
_PLUS_MINUS = re.compile(r"±|\+/?-")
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
    r"expected a number \(fixed\) or .*": f"give a number, or a prior such as {PRIOR_EXAMPLES}.",
    r"\{ normal = \[(\S+?)(?:\.0)?, (\S+?)(?:\.0)?\] \}": r"normal \1 ± \2",
    r"\{ linexp = \[(\S+?)(?:\.0)?, (\S+?)(?:\.0)?\] \}": r"linexp \1 to \2",
    r"write \[low, high\]": "write low to high",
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
    """Nothing, a number, numbers such as "−8 to −5", a named prior, or else the text as it is."""
    plain = with_ascii_minus(text).strip()
    if comma := re.fullmatch(r"([-+]?\d{1,2}),(\d{1,2})", plain):
        raise InputError(
            f"Write {comma[1]}.{comma[2]} for one number, or {comma[1]} to {comma[2]}."
        )
    if named := _NAMED_PRIOR.fullmatch(plain):
        return _named_prior(named["kind"].lower(), named["rest"])
    if _PLUS_MINUS.search(plain):
        return _named_prior("normal", plain)
    if (numbers := _numbers(plain)) is None:
        return text.strip()
    return numbers if len(numbers) > 1 else next(iter(numbers), None)


def _numbers(text: str) -> list[float] | None:
    try:
        return [float(word) for word in re.split(r"\s+to\s+|[\s,;\[\]()]+", text) if word]
    except ValueError:
        return None


def _named_prior(kind: str, text: str) -> Any:
    """A range must not pass for a mean and a width, nor the reverse."""
    if NAMED_PRIORS.get(kind) is Normal:
        numbers = None if "to" in text else _numbers(_PLUS_MINUS.sub(" ", text))
        form = "mean ± sd, such as normal 1 ± 0.25"
    else:
        numbers, form = _numbers(text), f"low to high, such as {kind} -9 to -5"
    if numbers is None or len(numbers) != 2:
        raise InputError(f"Write {form}.")
    return {kind: numbers} if kind in NAMED_PRIORS else numbers


def format_entry(value: Any) -> str:
    if isinstance(value, dict):
        if (prior := prior_of(value)) is None:
            return toml_value(value)
        ((kind, numbers),) = value.items()
        joint = " ± " if isinstance(prior, Normal) else " to "
        return f"{kind} {joint.join(map(format_entry, numbers))}"
    if isinstance(value, list | tuple):
        is_range = len(value) == 2 and not isinstance(value[0], str)
        return (" to " if is_range else ", ").join(map(format_entry, value))
    return "" if value is None else value if isinstance(value, str) else f"{value:.15g}"


def format_setting(value: Any) -> str:
    """Two frequencies are a list, and no range."""
    is_list = isinstance(value, list | tuple)
    return ", ".join(map(format_entry, value)) if is_list else format_entry(value)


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
    if key == PRIORS:
        return parse_priors(text) or None
    if key == "from_data":
        return re.findall(r"\w+", text.lower())
    return parse_entry(text)


def _lines(text: str, heading: str) -> Iterator[tuple[int, str]]:
    """With their numbers, and without comments or what surrounds them in a file."""
    for number, line in enumerate(with_ascii_minus(text).splitlines(), 1):
        if (line := re.sub(r"(^|\s)#.*", "", line).strip()) not in ("", "{", "}", heading):
            yield number, line


def parse_fixed(text: str) -> dict[str, float]:
    """A name and a number to a line, as typed or as copied from a model file or a dictionary."""
    fixed: dict[str, float] = {}
    for number, line in _lines(text, "[fixed]"):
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


def parse_priors(text: str) -> dict[str, Any]:
    """A name and a prior to a line, as typed into any field or as copied from a model file."""
    priors: dict[str, Any] = {}
    for number, line in _lines(text, f"[{PRIORS}]"):
        found = _PRIOR_LINE.fullmatch(line)
        try:
            prior = found and prior_of(parse_entry(found["prior"]))
        except InputError as error:
            raise InputError(f"Line {number}: {error}") from None
        if not found or not prior:
            raise InputError(f"Line {number}: write a name, = and a prior: {PRIOR_EXAMPLES}.")
        if not prior.is_free:
            raise InputError(f"Line {number}: a single value belongs under Fixed.")
        if priors.setdefault(name := found["name"].strip(), prior.entry) != prior.entry:
            raise InputError(f"Line {number} gives {name} a second prior.")
    return priors


def format_priors(priors: Mapping[str, Prior]) -> str:
    return "\n".join(f"{name} = {format_entry(prior.entry)}" for name, prior in priors.items())
