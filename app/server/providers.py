"""Asking others who a visitor is: one of Panel's OAuth providers, or PAM.

Panel only conducts the exchange. Its cookies, which no server could revoke, are never set.
"""

import logging
from collections.abc import Callable
from importlib import import_module
from typing import Any

import panel as pn
from panel.auth import AUTH_COOKIES, AUTH_PROVIDERS
from tornado.web import HTTPError, RequestHandler

from ptanoise_core.errors import InputError, suggest

from .replies import page

logger = logging.getLogger("ptanoise")
WITH_PASSWORDS = ("pam", "password")
"""These take a name and a password from our own form, and so go through its throttle."""
Vouched = Callable[[RequestHandler, str, str], object]
"""Gets the handler, the name that the provider gave, and the exchange's `next`."""


def require_provider(name: str) -> None:
    if name not in AUTH_PROVIDERS:
        raise InputError(f"There is no provider '{name}'. {suggest(name, AUTH_PROVIDERS)}")
    if name == "pam":
        try:
            import_module("pamela")
        except ImportError as error:
            raise InputError("--oauth pam needs a package. Run: pip install pamela") from error
    elif not (pn.config.oauth_key and pn.config.oauth_secret):
        raise InputError("--oauth needs PANEL_OAUTH_KEY and PANEL_OAUTH_SECRET in the environment.")


def pam_accepts(name: str, password: str) -> bool:
    pamela = import_module("pamela")
    try:
        pamela.authenticate(name, password)
    except pamela.PAMError:
        return False
    return True


async def password_grant(asking: RequestHandler) -> str | None:
    """The provider's name for whoever posted this form, if it accepts the password."""
    names: list[str] = []
    exchange = exchange_handler("password", is_secure=True)(
        asking.application, asking.request, vouched=lambda _, name, __: names.append(name)
    )
    try:
        await exchange.post()  # type: ignore[misc]
    except HTTPError:
        return None
    return names[0] if names else None


def exchange_handler(provider: str, is_secure: bool) -> type[RequestHandler]:
    base: Any = AUTH_PROVIDERS[provider]

    class Exchange(base):
        def initialize(self, vouched: Vouched) -> None:
            self._vouched, self._name = vouched, ""

        @property
        def _redirect_uri(self) -> str:
            # Without --public-url, Panel would name the dashboard's own address.
            here = f"{self.request.protocol}://{self.request.host}{self.request.path}"
            return pn.config.oauth_redirect_uri or here

        def set_secure_cookie(self, name: str, value: Any, **options: Any) -> None:
            if name == "user":
                self._name = value.decode() if isinstance(value, bytes) else str(value)
            if name not in AUTH_COOKIES:
                super().set_secure_cookie(name, value, **options)

        def set_cookie(self, name: str, value: Any, **options: Any) -> None:
            # Panel judges by the request, which a proxy has already taken out of TLS.
            super().set_cookie(name, value, **options | {"secure": is_secure})

        def redirect(self, url: str, *args: Any, **options: Any) -> None:
            name, self._name = self._name, ""
            if name:
                self._vouched(self, name, url)
            else:
                super().redirect(url, *args, **options)

        def write_error(self, status_code: int, **options: Any) -> None:
            # Panel's page would load from a CDN, and clear every cookie of the host.
            logger.warning("A login through %s failed with status %d", provider, status_code)
            page(status_code, "The login failed.", '<a href="./">Try again</a>')(self)

    return Exchange
