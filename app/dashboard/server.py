"""Serving the dashboard on loopback."""

import asyncio
import errno
import signal
import threading
import webbrowser
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from panel.io.server import get_server
from threadpoolctl import threadpool_limits
from tornado.routing import HostMatches
from tornado.websocket import WebSocketClosedError

from ptanoise_core.data.files import require_pulsar_files
from ptanoise_core.errors import InputError
from ptanoise_core.jobs.conversion import Corrections
from ptanoise_core.jobs.coordinator import Coordinator
from ptanoise_core.jobs.fetch import GITHUB
from ptanoise_core.jobs.store import RunStore

from .shell import Shell
from .workspace import Services

DEFAULT_PORT = 5006


def serve(
    folders: Sequence[Path],
    *,
    home: Path | None = None,
    port: int | None = None,
    workers: int | None = None,
    corrections: Corrections = Corrections(),
    download_source: str = GITHUB,
    open_browser: bool = True,
    announce: Callable[[str], None] = print,
) -> None:
    """Serve until interrupted. Runs still in progress can then be resumed."""
    for folder in folders:
        require_pulsar_files(folder)
    corrections.clock_files()
    if port is not None and not 0 <= port <= 65535:
        raise InputError(f"--port {port} is not between 0 and 65535.")
    # Previews share the processor with the workers, where more threads would only collide.
    threadpool_limits(1)
    with Coordinator(workers, in_background=True) as coordinator:
        services = Services(folders, RunStore(home), coordinator, corrections, download_source)
        server = _listen(lambda: Shell(services).page, port)
        # Refusing other host names stops a web page from reaching us through DNS rebinding.
        server._tornado.default_router.rules[0].matcher = HostMatches(r"(localhost|127\.0\.0\.1)")
        server._tornado.websocket_origins.add(f"127.0.0.1:{server.port}")
        threading.Thread(target=coordinator.warm_up, daemon=True).start()
        server.io_loop.asyncio_loop.set_exception_handler(_unless_tab_closed)
        server.start()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(
                number,
                lambda *_: server.io_loop.asyncio_loop.call_soon_threadsafe(server.io_loop.stop),
            )
        url = f"http://127.0.0.1:{server.port}/"
        announce(url)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        server.io_loop.start()


def _unless_tab_closed(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Closing a tab in the middle of an update is no fault, and needs no traceback."""
    if not isinstance(context.get("exception"), WebSocketClosedError):
        loop.default_exception_handler(context)


def _listen(make_page: Callable[[], Any], port: int | None) -> Any:
    def on(number: int) -> Any:
        return get_server(
            {"/": make_page},
            port=number,
            address="127.0.0.1",
            title="ptanoise",
        )

    try:
        return on(DEFAULT_PORT if port is None else port)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return on(0)
        raise InputError(f"Cannot listen on port {port}: {error.strerror}.") from error
