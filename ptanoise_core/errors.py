"""The error that users see, and helpers for wording it."""

import difflib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class InputError(ValueError):
    """Something that the user supplied is wrong. The message names the cause."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence with the valid spelling nearest to `word`, or else the choices."""
    spellings = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.lower(), spellings, n=1)
    if nearest:
        return f"Did you mean '{spellings[nearest[0]]}'?"
    listed = list(spellings.values())
    return f"Choose from: {', '.join(listed[:12])}{', …' if len(listed) > 12 else ''}."


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def read_text(path: Path) -> str:
    return decode_text(read_bytes(path), path.name)


def decode_text(content: bytes, source: str) -> str:
    if b"\0" in content:
        raise InputError(f"{source} is not plain text; save it as UTF-8.")
    return content.decode("utf-8-sig", errors="replace")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Says which file a fault is in."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def read_json(path: Path) -> Any:
    return parse_json(read_bytes(path), path.name)


def parse_json(content: bytes, source: str) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if found.setdefault(key, value) is not value and found[key] != value:
                raise InputError(f"{source} gives '{key}' twice, with different values.")
        return found

    try:
        return json.loads(content, object_pairs_hook=unique)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{source} is not valid JSON: {error}.") from error
