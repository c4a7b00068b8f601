"""The users' file: a JSON object of password hashes by name, or for OAuth a list of names."""

import json
import logging
import os
import shlex
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import SoftFileLock

from ptanoise_core.errors import InputError, read_bytes, read_json, suggest
from ptanoise_core.files import write_atomically

from .passwords import SHORTEST, hashed, is_hash, is_plain

logger = logging.getLogger("ptanoise")
LONGEST_NAME = 200


def as_typed(name: str) -> str:
    """The same for spellings that look the same."""
    return unicodedata.normalize("NFC", name).strip()


class Users:
    """What a server makes of the file. It is read at each use, so an edit takes effect at once."""

    def __init__(self, path: Path, has_passwords: bool) -> None:
        self._path, self._has_passwords = path, has_passwords
        self._content: bytes | None = None
        self._listed: dict[str, str] = {}
        self._faults: list[str] = []

    def listed(self) -> dict[str, str]:
        """Each usable name with its hash, if any. It is the same object until the file changes."""
        content = read_bytes(self._path)
        if content != self._content:
            self._listed, faults = self._parse(content)
            for fault in faults:
                if fault not in self._faults:
                    logger.warning("%s", fault)
            self._content, self._faults = content, faults
        return self._listed

    def spelling(self, typed: str) -> str | None:
        """The name as the file has it, by which the user's runs are kept."""
        return _known(typed, self.listed())

    def require_someone(self) -> None:
        listed, faults = self._parse(read_bytes(self._path))
        if not listed:
            if self._has_passwords and not faults:
                faults = [f"Run: {_command('add-user NAME', self._path)}"]
            raise InputError("\n".join([f"{self._path.name} lets nobody in.", *faults]))

    def _parse(self, content: bytes) -> tuple[dict[str, str], list[str]]:
        try:
            # As pairs, so that a name that is given twice is a fault of that name alone.
            found = json.loads(content, object_pairs_hook=tuple)
        except ValueError as error:
            raise InputError(f"{self._path.name} is not valid JSON: {error}.") from error
        if isinstance(found, list) and not self._has_passwords:
            odd = [each for each in found if not isinstance(each, str)]
            names = dict.fromkeys((each for each in found if each not in odd), "")
            return names, [f"{each!r} cannot log in: a name needs quotes." for each in odd]
        if not isinstance(found, tuple):
            shape = "object of hashes by name" if self._has_passwords else "list of names"
            raise InputError(f"{self._path.name} must hold a JSON {shape}.")
        if not self._has_passwords:
            return {name: "" for name, _ in found}, []
        if self._path.stat().st_mode & 0o004:
            raise InputError(
                f"Every user of this machine can read {self._path}. Run: chmod 600 on it."
            )
        entries = dict(found)
        faults = {name: _fault(name, entry, self._path) for name, entry in entries.items()}
        for name, entry in found:
            if entry != entries[name]:
                faults[name] = f"{name!r} cannot log in: the name is there twice. Delete one."
        usable = {name: entry for name, entry in entries.items() if not faults[name]}
        return usable, [fault for fault in faults.values() if fault]


def set_password(path: Path, name: str, password: str) -> bool:
    """Whether the user is new."""
    if not (0 < len(as_typed(name)) <= LONGEST_NAME and name.isprintable()):
        raise InputError(f"A name must be 1 to {LONGEST_NAME} printable characters.")
    if len(password) < SHORTEST:
        raise InputError(f"A password needs {SHORTEST} characters or more.")
    if any(unicodedata.category(each) == "Cc" or each == "\ufffd" for each in password):
        raise InputError("A password must be one line of UTF-8 text, without control characters.")
    with _editing(path, may_create=True) as entries:
        known = _known(name, entries)
        entries[known or as_typed(name)] = hashed(password)
    return known is None


def remove_user(path: Path, name: str) -> None:
    with _editing(path) as entries:
        if (known := _known(name, entries)) is None:
            hint = suggest(name, entries) if entries else ""
            raise InputError(f"{path.name} has no user {name!r}. {hint}".strip())
        del entries[known]


def hash_passwords(path: Path) -> tuple[list[str], list[str]]:
    """The names whose plain passwords it replaced, and why any others cannot log in."""
    with _editing(path) as entries:
        names = [name for name, entry in entries.items() if _can_be_hashed(entry)]
        entries.update({name: hashed(entries[name]) for name in names})
    return names, [fault for pair in entries.items() if (fault := _fault(*pair, path))]


def _known(name: str, entries: dict[str, Any]) -> str | None:
    alike = (each for each in entries if as_typed(each) == as_typed(name))
    return name if name in entries else next(alike, None)


def _can_be_hashed(entry: Any) -> bool:
    return is_plain(entry) and len(entry) >= SHORTEST


def _fault(name: str, entry: Any, path: Path) -> str | None:
    if is_hash(entry):
        return None
    if _can_be_hashed(entry):
        cause, remedy = "the password is not hashed", "hash-passwords"
    else:
        cause = "the password is too short" if is_plain(entry) else "the entry is no whole hash"
        remedy = f"add-user {shlex.quote(name) if name.isprintable() else 'NAME'}"
    return f"{name!r} cannot log in: {cause}. Run: {_command(remedy, path)}"


def _command(words: str, path: Path) -> str:
    return f"ptanoise {words} --users {shlex.quote(str(path))}"


@contextmanager
def _editing(path: Path, may_create: bool = False) -> Iterator[dict[str, Any]]:
    path = path.resolve()
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}.")
    # A soft lock leaves no file behind, which after sudo only root could lock again.
    with SoftFileLock(path.with_name(f".{path.name}.lock"), timeout=60):
        before = path.stat() if path.exists() else None
        is_new = may_create and (before is None or not read_bytes(path).strip())
        entries = {} if is_new else read_json(path)
        if not isinstance(entries, dict):
            raise InputError(
                f"{path.name} is no JSON object of passwords. Edit a list for --oauth by hand."
            )
        yield entries
        text = json.dumps(entries, indent=1, ensure_ascii=False) + "\n"
        write_atomically(path, text.encode(errors="backslashreplace"))
        # After `sudo ptanoise add-user`, the server's account must still be able to read it.
        if before is not None and os.name == "posix" and os.geteuid() == 0:
            os.chown(path, before.st_uid, before.st_gid)
            if not before.st_mode & 0o007:
                path.chmod(before.st_mode & 0o660)
