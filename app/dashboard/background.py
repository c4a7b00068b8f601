"""Computing away from the server's event loop."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import panel as pn
from bokeh.document import Document
from panel.io.state import set_curdoc

from ptanoise_core.errors import InputError

logger = logging.getLogger("ptanoise")
_POOL = ThreadPoolExecutor(16, thread_name_prefix="dashboard")


class Latest:
    """Runs one computation at a time for a page. A newer request supersedes the older ones.

    Until the page has been sent, requests run at once, so that its first screen is complete.
    """

    def __init__(
        self, on_error: Callable[[Exception], None], document: Document | None = None
    ) -> None:
        self._on_error = on_error
        self._document: Document | None = document or pn.state.curdoc
        self._lock = threading.Lock()
        self._request: tuple[Callable[[], Any], Callable[[Any], object]] | None = None
        self._is_working = False

    @property
    def is_busy(self) -> bool:
        return self._request is not None

    def submit(self, compute: Callable[[], Any], apply: Callable[[Any], object]) -> None:
        document = self._document
        with self._lock:
            request = self._request = (compute, apply)
            was_working, is_live = self._is_working, _is_connected(document)
            self._is_working = was_working or is_live
        if not is_live:
            self._deliver(request, _outcome(compute))
        elif not was_working:
            _POOL.submit(self._work)

    def wait(self) -> None:
        """For another thread: until the result has been applied, or the page has gone."""
        while self.is_busy and _is_connected(self._document):
            time.sleep(0.05)

    def cancel(self) -> None:
        self._request = None

    def _work(self) -> None:
        while True:
            request = self._request
            outcome = request and _outcome(request[0])
            with self._lock:
                if self._request is request:
                    self._is_working = False
                    break
        if request and self._document and _is_connected(self._document):
            self._document.add_next_tick_callback(lambda: self._deliver(request, outcome))

    def _deliver(self, request: tuple, outcome: Any) -> None:
        if self._request is request:
            self._request = None
            with set_curdoc(self._document), pn.io.hold(self._document):
                (self._on_error if isinstance(outcome, Exception) else request[1])(outcome)


def send_separately(change: Callable[[], object]) -> None:
    """Makes a change to the page in a message of its own, after those now being gathered."""
    if (document := pn.state.curdoc) and _is_connected(document):
        document.add_next_tick_callback(change)
    else:
        change()


def _is_connected(document: Document | None) -> bool:
    context = document and document.session_context
    return bool(context and context.session and not context.destroyed)


def _outcome(compute: Callable[[], Any]) -> Any:
    try:
        return compute()
    except (InputError, OSError) as error:
        return error
    except Exception as error:
        logger.exception("A computation for the dashboard failed")
        return RuntimeError(f"Unexpected {type(error).__name__}: {error}")
