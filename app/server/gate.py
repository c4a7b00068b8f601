"""Every request passes here before any handler of Bokeh's or Panel's sees it."""

import logging
import re
import secrets
from collections.abc import Callable
from html import escape
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from bokeh.util.token import get_token_payload
from tornado.httputil import HTTPServerRequest
from tornado.web import RequestHandler, create_signed_value, decode_signed_value

from ptanoise_core.errors import InputError

from ..dashboard.theme import ASSETS
from .access import Access, Secrets, Throttle, same
from .interception import Answer, intercept

logger = logging.getLogger("ptanoise")
USER_HEADER = "X-Ptanoise-User"
"""Set here on every request. Bokeh signs it into the session, so a browser cannot choose it."""
OWNER = "owner"
_COOKIE_DAYS = 14
_MAX_DEMO_SESSIONS = 100
_SERVED = re.compile(r"/|/ws|/static/.+|/components/(panel|panel_material_ui|ptanoise)[./].+")
_SAFETY = {
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def _page(status: int, text: str, form: str = "") -> Answer:
    def answer(handler: RequestHandler) -> None:
        handler.set_status(status)
        template = (ASSETS / "door.html").read_text(encoding="utf-8")
        handler.write(template.replace("{form}", form).replace("{text}", escape(text)))

    return answer


class Gate:
    def __init__(self, server: Any, access: Access, keys: Secrets, is_healthy: Callable[[], bool]):
        self._server, self._access, self._keys = server, access, keys
        self._is_healthy, self._throttle = is_healthy, Throttle()
        self._hosts = access.host_names()
        self.token, self._secret = keys.derive("token")[:40], keys.derive("cookies")
        # Browsers send a host's cookies to all of its ports.
        self._cookie = f"ptanoise-{keys.derive('name')[:8]}"
        intercept(server, self._answer, _SAFETY)

    def _answer(self, request: HTTPServerRequest) -> Answer | None:
        try:
            return self._judge(request)
        except InputError as error:
            logger.error("Nobody can log in: %s", error)
            return _page(503, "The list of users cannot be read. The server's log says why.")

    def _judge(self, request: HTTPServerRequest) -> Answer | None:
        """None lets the request through."""
        mode, prefix, origin = self._access.mode, self._access.prefix, request.headers.get("Origin")
        if request.host_name.strip("[]") not in self._hosts:
            return _page(403, "This is not a name of this server. See --public-url.")
        hosts = (request.host, urlsplit(self._access.public_url or "").netloc)
        if origin is not None and origin.partition("://")[2].lower() not in filter(None, hosts):
            return _page(403, "Requests from other sites are refused.")
        if request.path == prefix and prefix:
            return lambda handler: handler.redirect(f"{prefix}/?{request.query}")
        path = request.path.removeprefix(prefix) if request.path.startswith(f"{prefix}/") else ""
        if path == "/login" and mode in ("password", "oauth"):
            return self._log_in if mode == "password" else None
        if path == "/logout" and mode in ("password", "oauth"):
            return self._log_out
        given, user = dict(parse_qsl(request.query)).get("token", ""), self._user(request)
        has_token = mode == "token" and same(given, self.token)
        if path == "/health" and (user or has_token or mode != "token"):
            return self._report_health
        if path == "/" and (has_token or (mode == "demo" and not user)):
            return self._admit
        if user is None:
            return self._turn_away(request, path)
        if (
            path == "/"
            and mode == "demo"
            and len(self._server.get_sessions("/")) > _MAX_DEMO_SESSIONS
        ):
            return _page(503, "This demo is full. Try again in a few minutes.")
        request.headers[USER_HEADER] = user.encode().hex()
        if not _SERVED.fullmatch(path) or (path == "/ws" and not _owns_session(request)):
            return _page(404, "There is nothing here.")
        return None

    def _user(self, request: HTTPServerRequest) -> str | None:
        mode = self._access.mode
        name = "user" if mode == "oauth" else self._cookie
        value = decode_signed_value(self._secret, name, _cookie(request, name), _COOKIE_DAYS)
        if value is None:
            return None
        if mode == "oauth":
            return user if (user := value.decode()) in self._access.listed() else None
        stamp, _, user = value.decode().partition(" ")
        return user if same(stamp, self._stamp(user)) else None

    def _stamp(self, user: str) -> str:
        """Ties a cookie to the mode, and to the password, so that a new one ends old logins."""
        password = self._access.listed().get(user) if self._access.mode == "password" else ""
        return self._keys.derive("stamp", self._access.mode, repr(password))

    def _let_in(self, handler: RequestHandler, user: str, query: str) -> None:
        prefix = self._access.prefix
        value = create_signed_value(self._secret, self._cookie, f"{self._stamp(user)} {user}")
        is_secure = (self._access.public_url or "").startswith("https")
        flags: dict[str, Any] = {"httponly": True, "samesite": "Lax", "secure": is_secure}
        handler.set_cookie(
            self._cookie, value, path=prefix or "/", expires_days=_COOKIE_DAYS, **flags
        )
        # The token leaves the address bar, from which links are copied.
        kept = urlencode([pair for pair in parse_qsl(query) if pair[0] != "token"])
        handler.redirect(f"{prefix}/?{kept}".rstrip("?"), status=303)

    def _admit(self, handler: RequestHandler) -> None:
        user = secrets.token_hex(12) if self._access.mode == "demo" else OWNER
        self._let_in(handler, user, handler.request.query)

    def _turn_away(self, request: HTTPServerRequest, path: str) -> Answer:
        mode, login = self._access.mode, f"{self._access.prefix}/login"
        if mode == "token" or path != "/":
            return _page(403, "Open the address that ptanoise printed, with its token, or log in.")
        if mode == "oauth" and decode_signed_value(self._secret, "user", _cookie(request, "user")):
            return _page(403, "Your account is not on this server's list of users.")
        query = urlencode({"next": request.uri}) if mode == "oauth" else request.query
        return lambda handler: handler.redirect(f"{login}?{query}")

    def _log_in(self, handler: RequestHandler) -> None:
        request, form = handler.request, (ASSETS / "login.html").read_text(encoding="utf-8")
        if request.method != "POST":
            _page(200, "", form)(handler)
            return
        name, address = handler.get_body_argument("username", "")[:200], request.remote_ip or ""
        if not self._throttle.allows(name, address):
            _page(429, "Too many attempts. Wait five minutes.", form)(handler)
            return
        expected = self._access.listed().get(name, secrets.token_hex())
        if same(handler.get_body_argument("password", "", strip=False), expected):
            logger.info("%r logged in from %s", name, address)
            self._let_in(handler, name, request.query)
        else:
            logger.warning("A login as %r from %s failed", name, address)
            self._throttle.count(name, address)
            _page(403, "The name or the password is wrong.", form)(handler)

    def _log_out(self, handler: RequestHandler) -> None:
        for name in (self._cookie, "user", "access_token", "id_token", "refresh_token"):
            for path in {"/", self._access.prefix or "/"}:
                handler.add_header("Set-Cookie", f"{name}=; Max-Age=0; Path={path}")
        _page(200, "You have logged out.", '<a href="./">Log in</a>')(handler)

    def _report_health(self, handler: RequestHandler) -> None:
        is_healthy = self._is_healthy()
        handler.set_status(200 if is_healthy else 503)
        handler.write({"status": "ok" if is_healthy else "no connection to Dask"})


def _cookie(request: HTTPServerRequest, name: str) -> str | None:
    return request.cookies[name].value if name in request.cookies else None


def _owns_session(request: HTTPServerRequest) -> bool:
    """Bokeh checks the signature of the token in which a socket names its session."""
    token = request.headers.get("Sec-WebSocket-Protocol", "").rpartition(",")[2].strip()
    try:
        return get_token_payload(token)["headers"][USER_HEADER] == request.headers[USER_HEADER]
    except Exception:  # Whatever decoding arbitrary text may raise.
        return False
