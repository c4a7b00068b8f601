"""Every request passes here before any handler of Bokeh's or Panel's sees it."""

import re
import secrets
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from bokeh.util.token import get_token_payload
from tornado.httputil import HTTPServerRequest
from tornado.ioloop import PeriodicCallback
from tornado.web import RequestHandler, create_signed_value, decode_signed_value

from ptanoise_core.errors import InputError

from .access import Access, Secrets, same
from .door import UNREADABLE, Door
from .interception import Verdict, intercept
from .logins import Login
from .manual import manual
from .replies import Cookie, page, with_query

USER_HEADER, LOGIN_HEADER = "X-Ptanoise-User", "X-Ptanoise-Login"
"""Set here on every request. Bokeh signs them into the session, so a browser cannot choose them."""
OWNER = "owner"
_COOKIE_DAYS = 14
_CHECK_MILLISECONDS = 500
_MAX_DEMO_SESSIONS = 100
_ENTRIES = re.compile(r"/|/manual(/[\w./-]*)?")
"""The addresses that people open, and to which a login returns."""
_SERVED = re.compile(r"/|/ws|/static/.+|/components/(panel|panel_material_ui|ptanoise)[./].+")
_SAFETY = {
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
_NOTHING = page(404, "There is nothing here.")


class Gate:
    """With a token or in a demo there is no `door`, and a signed cookie is all it takes."""

    def __init__(
        self,
        server: Any,
        access: Access,
        keys: Secrets,
        door: Door | None,
        is_healthy: Callable[[], bool],
    ) -> None:
        self._server, self._access, self._door, self._is_healthy = server, access, door, is_healthy
        self._hosts, self._cookie = access.host_names(), Cookie(access, keys)
        self.token, self._secret = keys.derive("token")[:40], keys.derive("cookies", access.mode)
        intercept(server, self._answer, _SAFETY)
        if door:
            checks = PeriodicCallback(door.sockets.check, _CHECK_MILLISECONDS)
            server.io_loop.add_callback(checks.start)

    def _answer(self, request: HTTPServerRequest) -> Verdict:
        prefix, origin = self._access.prefix, request.headers.get("Origin")
        if request.host_name.strip("[]") not in self._hosts:
            return page(403, "This is not a name of this server. See --public-url.")
        hosts = (request.host, urlsplit(self._access.public_url or "").netloc)
        if origin is not None and origin.partition("://")[2].lower() not in filter(None, hosts):
            return page(403, "Requests from other sites are refused.")
        if request.path == prefix and prefix:
            return lambda handler: handler.redirect(with_query(f"{prefix}/", request.query))
        path = request.path.removeprefix(prefix) if request.path.startswith(f"{prefix}/") else ""
        try:
            if self._door:
                return self._with_logins(request, path, self._door)
            return self._without_logins(request, path)
        except InputError:
            return UNREADABLE

    def _with_logins(self, request: HTTPServerRequest, path: str, door: Door) -> Verdict:
        if path == "/logout":
            return door.log_out
        login, rest = door.login_of(request), path.removeprefix("/login")
        if path.startswith("/login") and (not rest or _ENTRIES.fullmatch(rest)):
            return door.log_in(request, rest)
        if path == "/health":
            return self._report_health
        if login is not None:
            return self._serve(request, path, login)
        if _ENTRIES.fullmatch(path):
            return door.turn_away(request, path)
        return page(403, "Log in first.")

    def _without_logins(self, request: HTTPServerRequest, path: str) -> Verdict:
        is_demo, cookie = self._access.mode == "demo", self._cookie
        user = decode_signed_value(self._secret, cookie.name, cookie.read(request), _COOKIE_DAYS)
        given = dict(parse_qsl(request.query)).get("token", "")
        has_token = not is_demo and same(given, self.token)
        if path == "/health" and (user or has_token or is_demo):
            return self._report_health
        if _ENTRIES.fullmatch(path) and (has_token or (is_demo and not user)):
            return partial(self._admit, user=secrets.token_hex(12) if is_demo else OWNER)
        if not user:
            return page(403, "Open the address that ptanoise printed, with its token.")
        if path == "/" and is_demo and len(self._server.get_sessions("/")) > _MAX_DEMO_SESSIONS:
            return page(503, "This demo is full. Try again in a few minutes.")
        return self._serve(request, path, Login(user.decode()))

    def _serve(self, request: HTTPServerRequest, path: str, login: Login) -> Verdict:
        """None lets the request through."""
        if path == "/manual":
            return lambda handler: handler.redirect(f"{request.path}/")
        if path.startswith("/manual/"):
            return manual(path.removeprefix("/manual/")) or _NOTHING
        request.headers[USER_HEADER] = login.user.encode().hex()
        request.headers[LOGIN_HEADER] = login.id
        if not _SERVED.fullmatch(path) or (path == "/ws" and not _owns_session(request)):
            return _NOTHING
        return self._door.sockets.accept(login) if self._door and path == "/ws" else None

    def _admit(self, handler: RequestHandler, user: str) -> None:
        value = create_signed_value(self._secret, self._cookie.name, user)
        self._cookie.write(handler, value, _COOKIE_DAYS)
        # The token leaves the address bar, from which links are copied. The rest stays as it is.
        fields = handler.request.query.split("&")
        kept = "&".join(each for each in fields if unquote_plus(each.split("=")[0]) != "token")
        handler.redirect(with_query(handler.request.path, kept), status=303)

    def _report_health(self, handler: RequestHandler) -> None:
        is_healthy = self._is_healthy()
        handler.set_status(200 if is_healthy else 503)
        handler.write({"status": "ok" if is_healthy else "no connection to Dask"})


def _owns_session(request: HTTPServerRequest) -> bool:
    """Bokeh checks the signature of the token in which a socket names its session."""
    token = request.headers.get("Sec-WebSocket-Protocol", "").rpartition(",")[2].strip()
    try:
        signed = get_token_payload(token)["headers"]
        return all(signed[name] == request.headers[name] for name in (USER_HEADER, LOGIN_HEADER))
    except Exception:  # Whatever decoding arbitrary text may raise.
        return False
