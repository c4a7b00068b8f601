"""Logging in and out, on a server with a file of users."""

import asyncio
import logging
import secrets
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from tornado.httputil import HTTPServerRequest
from tornado.web import RequestHandler

from ptanoise_core.errors import InputError

from ..dashboard.theme import ASSETS
from .access import Access, Secrets, Throttle
from .interception import Answer, Handover
from .logins import Login, Logins
from .passwords import matches
from .providers import (
    WITH_PASSWORDS,
    exchange_handler,
    pam_accepts,
    password_grant,
    require_provider,
)
from .replies import Cookie, button, page, with_query
from .sockets import Sockets
from .users import LONGEST_NAME, Users, as_typed

logger = logging.getLogger("ptanoise")
UNREADABLE = page(503, "The list of users cannot be read. The server's log says why.")
_MAX_WAITING, _MAX_WAITING_BYTES = 10_000, 32 << 20


class Door:
    """The login page for /PATH?QUERY is /login/PATH?QUERY, so an address survives as it is."""

    def __init__(self, access: Access, keys: Secrets, home: Path) -> None:
        assert access.users is not None
        self._access, self._cookie, self._throttle = access, Cookie(access, keys), Throttle()
        self._users = Users(access.users, has_passwords=not access.oauth)
        if access.oauth:
            require_provider(access.oauth)
        self._exchange = None
        if access.oauth and access.oauth not in WITH_PASSWORDS:
            self._exchange = exchange_handler(access.oauth, access.is_secure)
        self._logins = Logins(home / "logins", self._users, keys, access.oauth)
        self.sockets = Sockets(self._logins)
        # Few threads, so that a flood of guesses takes neither all memory nor Bokeh's threads.
        self._checkers = ThreadPoolExecutor(2)
        self._waiting: dict[str, str] = {}

    def login_of(self, request: HTTPServerRequest) -> Login | None:
        return self._logins.find(self._cookie.read(request))

    def turn_away(self, request: HTTPServerRequest, path: str) -> Answer:
        # A bare /login is where a provider sends its visitors back to.
        rest = "" if path == "/" and not self._exchange else path
        address = with_query(f"{self._access.prefix}/login{rest}", request.query)
        return lambda handler: handler.redirect(address)

    def log_in(self, request: HTTPServerRequest, path: str) -> Answer | Handover:
        """`path` is what follows /login."""
        address = with_query(self._access.prefix + (path or "/"), request.query)
        if self._exchange is None:
            return partial(self._ask_password, address=address)
        if not path:
            return Handover(self._exchange, {"vouched": self._come_back})
        # The provider remembers its users, so a page that reloads would undo a Log out unasked.
        if request.method != "POST" and self._cookie.read(request) and not self.login_of(request):
            return page(200, "Your login has ended.", button("Log in"))
        return partial(self._send_to_provider, address=address)

    async def log_out(self, handler: RequestHandler) -> None:
        request = handler.request
        if request.method != "POST" and not _is_own_link(request):
            page(200, "Do you want to log out?", button("Log out"))(handler)
            return
        self._logins.end(self._cookie.read(request))
        logger.info("A user logged out from %s", request.remote_ip)
        await self.sockets.check()
        self._cookie.write(handler, "ended", self._logins.days)
        way_in = button("Log in", "login/") if self._exchange else '<a href="login">Log in</a>'
        page(200, "You have logged out.", way_in)(handler)

    async def _ask_password(self, handler: RequestHandler, address: str) -> None:
        request, form = handler.request, (ASSETS / "login.html").read_text(encoding="utf-8")
        if request.method != "POST":
            page(200, "", form)(handler)
            return
        typed = handler.get_body_argument("username", "")[:LONGEST_NAME]
        attempt = self._throttle.admit(as_typed(typed).casefold(), request.remote_ip or "")
        if attempt is None:
            page(429, "Too many attempts. Wait five minutes.", form)(handler)
            return
        try:
            if proven := await self._prove(handler, typed):
                self._throttle.forgive(attempt)
                self._let_in(handler, *proven, address)
            else:
                logger.warning("A login as %r from %s failed", typed, request.remote_ip)
                page(403, "The name or the password is wrong.", form)(handler)
        except InputError:
            self._throttle.forgive(attempt)
            UNREADABLE(handler)

    async def _prove(self, handler: RequestHandler, typed: str) -> tuple[str, str] | None:
        """The user, with the entry that was checked: the file may change meanwhile."""
        password = handler.get_body_argument("password", "", strip=False)
        in_thread = partial(asyncio.get_running_loop().run_in_executor, self._checkers)
        if self._access.oauth == "password":
            name = await password_grant(handler)
            return (name, "") if name is not None and name in self._users.listed() else None
        user = self._users.spelling(typed)
        entry = None if user is None else self._users.listed().get(user)
        if self._access.oauth == "pam":
            # The machine's other accounts must not be open to guesses, or be locked by them.
            is_right = user is not None and await in_thread(pam_accepts, user, password)
        else:
            is_right = await in_thread(matches, password, entry)
        return (user, entry) if is_right and user is not None and entry is not None else None

    def _send_to_provider(self, handler: RequestHandler, address: str) -> None:
        """The address waits here: it may be too long for a cookie, or for the provider."""
        self._waiting[key := secrets.token_hex(16)] = address
        while (
            len(self._waiting) > _MAX_WAITING
            or sum(map(len, self._waiting.values())) > _MAX_WAITING_BYTES
        ):
            del self._waiting[next(iter(self._waiting))]
        handler.redirect(f"{self._access.prefix}/login?next=/{key}", status=303)

    def _come_back(self, handler: RequestHandler, user: str, next_path: str) -> None:
        address = self._waiting.pop(next_path.rpartition("/")[2], f"{self._access.prefix}/")
        try:
            if user in self._users.listed():
                self._let_in(handler, user, "", address)
            else:
                logger.warning("%r is not listed, and was refused", user)
                page(403, "Your account is not on this server's list of users.")(handler)
        except InputError:
            UNREADABLE(handler)

    def _let_in(self, handler: RequestHandler, user: str, entry: str, address: str) -> None:
        # A browser has one login at most, so that Log out reaches all of its pages.
        held = self.login_of(handler.request)
        if held is None or held.user != user:
            self._logins.end(self._cookie.read(handler.request))
            self._cookie.write(handler, self._logins.begin(user, entry), self._logins.days)
        logger.info("%r logged in from %s", user, handler.request.remote_ip)
        handler.redirect(address, status=303)


def _is_own_link(request: HTTPServerRequest) -> bool:
    """Whether no other site can have made a browser send this."""
    headers = request.headers
    if "Sec-Fetch-Site" in headers:
        return headers["Sec-Fetch-Site"] == "same-origin"
    # Without TLS, browsers tell only the referrer, which a site can withhold but not forge.
    if headers.get("User-Agent", "").startswith("Mozilla/"):
        return urlsplit(headers.get("Referer", "")).netloc == request.host
    return True
