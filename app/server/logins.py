"""The logins that a server knows. A cookie counts only while its login is among them."""

import asyncio
import logging
import re
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ptanoise_core.errors import InputError

from .access import Secrets
from .users import Users

logger = logging.getLogger("ptanoise")
_FORM = re.compile(r"([0-9a-f]{32})-([0-9]{1,12})-[0-9a-f]{64}")
"""Of cookies and ids alike: the stamp of the user's entry, the time of expiry, and a secret."""
_SAVING_SECONDS = 2


@dataclass(frozen=True)
class Login:
    """The cookie cannot be worked out from `id`. With a token or in a demo, there is no id."""

    user: str
    id: str = ""


class Logins:
    """Each is an empty file named by its id, so a login and its end outlast a restart.

    Nothing is written into the files, so there is none to damage, and a full disk can take them.
    """

    def __init__(self, folder: Path, users: Users, keys: Secrets, provider: str | None) -> None:
        self._folder, self._users, self._keys, self._provider = folder, users, keys, provider
        self._listed: dict[str, str] | None = None
        self._names: dict[str, str] = {}
        self._complaint = ""
        # A provider is asked more often, since an account may be closed there unknown to us.
        self.days = 1 if provider else 14
        self.refresh()

    def begin(self, user: str, entry: str) -> str:
        """The cookie of a new login, which lasts while the user's file has this `entry`."""
        self._prune()
        expiry = int(time.time()) + self.days * 86400
        cookie = f"{self._stamp(user, entry)}-{expiry}-{secrets.token_hex(32)}"
        self._folder.mkdir(mode=0o700, exist_ok=True)
        (self._folder / self._id(cookie)).touch(mode=0o600)
        return cookie

    def find(self, cookie: str) -> Login | None:
        self.refresh()
        login_id = self._id(cookie)
        user = self._user(login_id) if _FORM.fullmatch(cookie) else None
        return None if user is None else Login(user, login_id)

    def end(self, cookie: str) -> None:
        """It works even while the users' file cannot be read."""
        if _FORM.fullmatch(cookie):
            (self._folder / self._id(cookie)).unlink(missing_ok=True)

    async def holds(self, login: Login) -> bool:
        """An editor may be halfway through saving the users' file, so a fault gets a moment."""
        for _ in range(10):
            with suppress(InputError):
                self.refresh()
                return self._user(login.id) is not None
            await asyncio.sleep(_SAVING_SECONDS / 10)
        return False

    def refresh(self) -> None:
        """Ends for good the logins whose entries are gone. An unreadable file ends none."""
        try:
            listed = self._users.listed()
        except InputError as error:
            if str(error) != self._complaint:
                logger.error("Nobody can log in: %s", error)
            self._complaint = str(error)
            raise
        self._complaint = ""
        if listed is not self._listed:
            self._names = {self._stamp(*pair): pair[0] for pair in listed.items()}
            self._prune()
            self._listed = listed

    def _prune(self) -> None:
        for path in self._folder.glob("*"):
            if _FORM.fullmatch(path.name) and self._user(path.name) is None:
                path.unlink(missing_ok=True)

    def _user(self, login_id: str) -> str | None:
        stamp, expiry, _ = login_id.split("-")
        is_live = int(expiry) > time.time() and (self._folder / login_id).exists()
        return self._names.get(stamp) if is_live else None

    def _stamp(self, user: str, entry: str) -> str:
        return self._keys.derive("stamp", self._provider or "", user, entry)[:32]

    def _id(self, cookie: str) -> str:
        return f"{cookie.rpartition('-')[0]}-{self._keys.derive('login', cookie)}"
