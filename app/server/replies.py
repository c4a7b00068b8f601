"""The small pages and the cookie with which the gate answers by itself."""

from html import escape

from tornado.httputil import HTTPServerRequest
from tornado.web import RequestHandler

from ..dashboard.theme import ASSETS
from .access import Access, Secrets
from .interception import Answer


def page(status: int, text: str, form: str = "") -> Answer:
    def answer(handler: RequestHandler) -> None:
        handler.set_status(status)
        handler.set_header("Cache-Control", "no-store")
        template = (ASSETS / "door.html").read_text(encoding="utf-8")
        handler.write(template.replace("{form}", form).replace("{text}", escape(text)))

    return answer


def button(label: str, address: str = "") -> str:
    """Without an address, it posts to that of its page."""
    action = f' action="{address}"' if address else ""
    return f'<form method="post"{action}><button autofocus>{label}</button></form>'


def with_query(path: str, query: str) -> str:
    return f"{path}?{query}" if query else path


class Cookie:
    """The one by which a browser is known."""

    def __init__(self, access: Access, keys: Secrets) -> None:
        # Browsers send a host's cookies to all of its ports.
        self.name, self._access = f"ptanoise-{keys.derive('name')[:8]}", access

    def read(self, request: HTTPServerRequest) -> str:
        return request.cookies[self.name].value if self.name in request.cookies else ""

    def write(self, handler: RequestHandler, value: str | bytes, days: int) -> None:
        handler.set_cookie(
            self.name,
            value,
            path=self._access.prefix or "/",
            expires_days=days,
            httponly=True,
            samesite="Lax",
            secure=self._access.is_secure,
        )
