"""Keeps one broken TLS connection from breaking all others. Dask can preload this module.

When a write meets a closed peer, recent OpenSSL queues a system error, which Python reports but
does not clear. Later reads on that thread then fail with it, and healthy workers are dropped.
"""

import ssl
from typing import Any

from tornado.iostream import SSLIOStream

_SPARE = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
_tornado_close = SSLIOStream.close


def _close(stream: SSLIOStream, exc_info: Any = False) -> None:
    _tornado_close(stream, exc_info)
    # Python has no call to clear the queue, but does so for each new connection.
    _SPARE.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), server_side=True)


def dask_setup(server: object = None) -> None:
    """Patches Tornado, since neither it nor Dask has a hook for the closing of a stream."""
    SSLIOStream.close = _close  # type: ignore[assignment]
