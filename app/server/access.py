"""Who may use the server: the holder of a token, listed users, or anyone in demo mode."""

import hashlib
import hmac
import ipaddress
import secrets
import socket
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from ptanoise_core.errors import InputError, read_json
from ptanoise_core.files import write_atomically

LOOPBACK = "127.0.0.1"
Mode = Literal["token", "password", "oauth", "demo"]


@dataclass(frozen=True)
class Access:
    """`users` is a JSON file: passwords by name, or with `oauth` a list of the names let in.

    `public_url` is the address that browsers use, if a proxy stands between.
    """

    address: str = LOOPBACK
    public_url: str | None = None
    users: Path | None = None
    oauth: str | None = None
    demo: bool = False

    def __post_init__(self) -> None:
        if self.demo and (self.users or self.oauth):
            raise InputError("Demo mode is open to all, so it takes neither --users nor --oauth.")
        if self.oauth and not self.users:
            raise InputError(
                "With --oauth, --users must list who may enter: anyone has an account."
            )
        if self.mode == "token" and not self.is_loopback:
            raise InputError(
                f"Listening on {self.address or 'every address'} needs a login: give --users FILE, "
                "with or without --oauth, or open a demo with --demo."
            )
        url = urlsplit(self.public_url or "http://localhost")
        if url.scheme not in ("http", "https") or not url.hostname or url.query:
            raise InputError(f"{self.public_url} is not an address like https://example.org/noise.")
        if self.users:
            self.listed()

    @property
    def mode(self) -> Mode:
        if self.demo:
            return "demo"
        if self.oauth:
            return "oauth"
        return "password" if self.users else "token"

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.address).is_loopback
        except ValueError:
            return self.address == "localhost"

    @property
    def prefix(self) -> str:
        return urlsplit(self.public_url or "").path.rstrip("/")

    def host_names(self) -> set[str]:
        """Refusing all others stops a web page from reaching us through DNS rebinding."""
        names = {
            "localhost",
            LOOPBACK,
            "::1",
            self.address,
            urlsplit(self.public_url or "").hostname,
        }
        names |= set() if self.is_loopback else {socket.gethostname(), socket.getfqdn()}
        return {name.lower() for name in names if name}

    def listed(self) -> dict[str, str]:
        """Read at each use, so that an edit takes effect at once."""
        assert self.users is not None
        entries = read_json(self.users)
        if self.oauth and isinstance(entries, list):
            return dict.fromkeys(map(str, entries), "")
        if not isinstance(entries, dict) or not entries:
            raise InputError(
                f'{self.users.name} must hold a JSON object of {{"name": "password"}}.'
            )
        if self.users.stat().st_mode & 0o004:
            raise InputError(
                f"Every user of this machine can read {self.users}. Run: chmod 600 on it."
            )
        for name, password in entries.items():
            if not self.oauth and (not isinstance(password, str) or len(password) < 8):
                raise InputError(f"The password of '{name}' must be text of 8 characters or more.")
        return entries


class Secrets:
    """All derive from one file in the store, so that addresses and logins outlast a restart."""

    def __init__(self, home: Path) -> None:
        path = home / "secret"
        if not path.exists():
            write_atomically(path, secrets.token_bytes(32))
        self._key = path.read_bytes()
        if len(self._key) < 32:
            raise InputError(f"{path} is damaged. Delete it, and a new one is made.")

    def derive(self, *purpose: str) -> str:
        return hmac.new(self._key, repr(purpose).encode(), hashlib.sha256).hexdigest()


def same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode(errors="replace"))


class Throttle:
    """Counts failed logins by name and by address. A proxy's address stands for many users."""

    SECONDS, BY_NAME, BY_ADDRESS = 300, 5, 50

    def __init__(self) -> None:
        self._failures: deque[tuple[float, str, str]] = deque(maxlen=100_000)

    def allows(self, name: str, address: str) -> bool:
        while self._failures and self._failures[0][0] < time.monotonic() - self.SECONDS:
            self._failures.popleft()
        by_name = sum(name == failure[1] for failure in self._failures)
        by_address = sum(address == failure[2] for failure in self._failures)
        return by_name < self.BY_NAME and by_address < self.BY_ADDRESS

    def count(self, name: str, address: str) -> None:
        self._failures.append((time.monotonic(), name, address))
