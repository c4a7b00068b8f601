"""The sockets of open pages, each of which lasts only as long as its login."""

import asyncio
from contextlib import suppress
from typing import Any

from panel.io.server import WSHandler

from ptanoise_core.errors import InputError

from .interception import Handover
from .logins import Login, Logins

_POLICY_VIOLATION = 1008


class Sockets:
    def __init__(self, logins: Logins) -> None:
        self._logins, self._open = logins, set[_Socket]()

    def accept(self, login: Login) -> Handover:
        return Handover(_Socket, {"login": login, "logins": self._logins, "peers": self._open})

    async def check(self) -> None:
        """Closes those whose logins have ended, though they say nothing."""
        # With no page open too, so that a user who is removed and put back stays logged out.
        with suppress(InputError):
            self._logins.refresh()
        await asyncio.gather(*(socket.check() for socket in self._open))


class _Socket(WSHandler):
    def initialize(self, login: Login, logins: Logins, peers: set[_Socket], **bokehs: Any) -> None:
        super().initialize(**bokehs)
        self._login, self._logins, self._peers = login, logins, peers
        self._is_dismissed = False

    def open(self, *args: Any, **kwargs: Any) -> Any:
        self._peers.add(self)
        return super().open(*args, **kwargs)

    async def on_message(self, message: str | bytes) -> None:
        # Tornado goes on delivering messages for seconds after `close`.
        if await self.check():
            await super().on_message(message)

    def on_close(self) -> None:
        self._peers.discard(self)
        if self._is_dismissed and self.connection is not None:
            self.connection.session.request_expiration()
        super().on_close()

    async def check(self) -> bool:
        if not self._is_dismissed and not await self._logins.holds(self._login):
            self._is_dismissed = True
            self.close(_POLICY_VIOLATION, "The login has ended.")
        return not self._is_dismissed
