"""Who may use the server: the holder of a token, listed users, or anyone in demo mode."""

import hashlib
import hmac
import ipaddress
import secrets
import socket
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from ptanoise_core.errors import InputError
from ptanoise_core.files import write_atomically

from .users import Users

LOOPBACK = "127.0.0.1"
Mode = Literal["token", "password", "oauth", "demo"]
Attempt = tuple[float, str, str]


@dataclass(frozen=True)
class Access:
    """`users` is a JSON file: password hashes by name, or with `oauth` the names let in.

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
            Users(self.users, has_passwords=not self.oauth).require_someone()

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

    @property
    def is_secure(self) -> bool:
        return urlsplit(self.public_url or "").scheme == "https"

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
        self._failures: deque[Attempt] = deque(maxlen=100_000)

    def admit(self, name: str, address: str) -> Attempt | None:
        """An attempt counts as failed from its start, or many at once would all be checked."""
        while self._failures and self._failures[0][0] < time.monotonic() - self.SECONDS:
            self._failures.popleft()
        by_name = sum(name == failure[1] for failure in self._failures)
        by_address = sum(address == failure[2] for failure in self._failures)
        if by_name >= self.BY_NAME or by_address >= self.BY_ADDRESS:
            return None
        self._failures.append(attempt := (time.monotonic(), name, address))
        return attempt

    def forgive(self, attempt: Attempt) -> None:
        with suppress(ValueError):
            self._failures.remove(attempt)
