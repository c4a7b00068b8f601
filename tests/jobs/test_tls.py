import asyncio
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed.security import Security
from tornado.iostream import IOStream, SSLIOStream, StreamClosedError

from ptanoise_core.jobs import tls


async def connected(keys):
    near, far = map(IOStream, socket.socketpair())
    return await asyncio.gather(
        near.start_tls(True, keys.get_listen_args("scheduler")["ssl_context"]),
        far.start_tls(False, keys.get_connection_args("client")["ssl_context"]),
    )


def read_beside_a_broken_connection():
    async def exchange(keys):
        (healthy, its_peer), (broken, gone) = await connected(keys), await connected(keys)
        gone.close()
        with pytest.raises(StreamClosedError):
            await broken.write(b"lost")
        try:
            reading = healthy.read_bytes(5)
            await its_peer.write(b"alive")
            return await reading
        except StreamClosedError:
            return None
        finally:
            for stream in (healthy, its_peer):
                stream.close()

    # OpenSSL queues errors by thread, so none is left behind for other tests.
    with ThreadPoolExecutor() as pool:
        return pool.submit(asyncio.run, exchange(Security.temporary())).result()


def test_a_broken_connection_leaves_the_others_alone():
    tls.dask_setup()
    assert read_beside_a_broken_connection() == b"alive"


@pytest.mark.skipif(ssl.OPENSSL_VERSION_INFO < (3, 6), reason="the fault is known from OpenSSL 3.6")
def test_the_patch_is_still_needed(monkeypatch):
    monkeypatch.setattr(SSLIOStream, "close", tls._tornado_close)
    assert read_beside_a_broken_connection() is None, "The fault is gone: drop the patch."
