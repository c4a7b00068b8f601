"""Serving the dashboard."""

import asyncio
import errno
import gc
import signal
import threading
import time
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any

import panel as pn
from panel.io.server import get_server
from threadpoolctl import threadpool_limits
from tornado.websocket import WebSocketClosedError

from ptanoise_core.errors import InputError
from ptanoise_core.files import write_atomically
from ptanoise_core.store.job import Stopped

from ..dashboard.shell import Shell
from .access import LOOPBACK, Access, Secrets
from .door import Door
from .gate import LOGIN_HEADER, USER_HEADER, Gate
from .site import Site

DEFAULT_PORT = 5006
_FIRST_PAGE_SECONDS = 4
"""Idle workers start this late, or their imports would take the processor from the first plot."""
_MAX_BODY_BYTES = 100_000
"""Only the login form posts anything; uploads come through the page's socket."""
_MAX_HEADER_BYTES = 1 << 20
"""An address holds the whole state of its page, and the page's socket repeats it in a header."""


def serve(
    site: Site,
    access: Access,
    port: int | None,
    open_browser: bool,
    announce: Callable[[str], None],
) -> None:
    """Serve until interrupted. Jobs still in progress go on at the next start."""
    if port is not None and not 0 <= port <= 65535:
        raise InputError(f"--port {port} is not between 0 and 65535.")
    # Previews share the processor with the workers, where more threads would only collide.
    threadpool_limits(1)
    # The libraries stay for good, and every page would pause while the collector went over them.
    gc.freeze()
    server, gate = guarded_server(
        lambda user: Shell(site.services(user)).page,
        access,
        site.store.home,
        port,
        lambda: site.coordinator.is_connected,
    )
    threading.Thread(target=_keep_working, args=(site,), daemon=True).start()
    loop = server.io_loop.asyncio_loop
    loop.set_exception_handler(_unless_tab_closed)
    server.start()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(server.io_loop.stop))
    host = LOOPBACK if access.address in ("", "0.0.0.0", "::") else access.address
    local = f"http://{f'[{host}]' if ':' in host else host}:{server.port}{access.prefix}"
    url = f"{(access.public_url or local).rstrip('/')}/"
    if access.mode == "token":
        url += f"?token={gate.token}"
    announce(url)
    if open_browser:
        threading.Thread(target=_open, args=(url, site), daemon=True).start()
    server.io_loop.start()


def guarded_server(
    page_for: Callable[[str], Any],
    access: Access,
    home: Path,
    port: int | None,
    is_healthy: Callable[[], bool],
) -> tuple[Any, Gate]:
    """A server, yet to be started, that gives each user who passes its gate `page_for(user)`."""
    keys = Secrets(home)
    door = Door(access, keys, home) if access.users else None

    def page() -> Any:
        return page_for(bytes.fromhex(str(pn.state.headers[USER_HEADER])).decode())

    server = _listen(page, access, keys, port)
    return server, Gate(server, access, keys, door, is_healthy)


def _open(url: str, site: Site) -> None:
    """Through a private file: other users could read the token off the browser's command line."""
    path = site.store.home / "open.html"
    write_atomically(path, f'<meta http-equiv="refresh" content="0;url={escape(url)}">'.encode())
    webbrowser.open(path.as_uri())


def _keep_working(site: Site) -> None:
    """An idle server reconnects too, so that its health is that of the cluster."""
    with suppress(Stopped):
        site.take_up_work()
        time.sleep(_FIRST_PAGE_SECONDS)
        site.coordinator.warm_up()
        while True:
            time.sleep(2)
            with suppress(InputError):
                _ = site.coordinator.client


def _unless_tab_closed(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Closing a tab in the middle of an update is no fault, and needs no traceback."""
    if not isinstance(context.get("exception"), WebSocketClosedError):
        loop.default_exception_handler(context)


def _listen(make_page: Callable[[], Any], access: Access, keys: Secrets, port: int | None) -> Any:
    options: dict[str, Any] = {
        "address": access.address,
        "prefix": access.prefix,
        "title": "ptanoise",
        # The gate has already matched Origin to Host, and Host to our names.
        "websocket_origin": "*",
        "sign_sessions": True,
        "secret_key": keys.derive("sessions").encode(),
        "cookie_secret": keys.derive("cookies"),
        "include_headers": [USER_HEADER, LOGIN_HEADER],
        "include_cookies": [],
        "http_server_kwargs": {
            "max_body_size": _MAX_BODY_BYTES,
            "max_header_size": _MAX_HEADER_BYTES,
        },
        # The session of an ended login goes at the next check. Others wait for a slow browser.
        "check_unused_sessions_milliseconds": 2000,
        "unused_session_lifetime_milliseconds": 25_000,
    }
    if access.oauth and access.public_url:
        options["oauth_redirect_uri"] = f"{access.public_url.rstrip('/')}/login"
    try:
        return get_server({"/": make_page}, port=DEFAULT_PORT if port is None else port, **options)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listen(make_page, access, keys, 0)
        raise InputError(f"Cannot listen on {access.address}:{port}: {error.strerror}.") from error
