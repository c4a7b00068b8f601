import asyncio
import socket

import pytest
from distributed.security import Security
from tornado.iostream import IOStream, StreamClosedError

from ptanoise_core.jobs import tls


async def connected(keys):
    near, far = map(IOStream, socket.socketpair())
    return await asyncio.gather(
        near.start_tls(True, keys.get_listen_args("scheduler")["ssl_context"]),
        far.start_tls(False, keys.get_connection_args("client")["ssl_context"]),
    )


def test_a_broken_connection_leaves_the_others_alone():
    async def exchange(keys):
        (healthy, its_peer), (broken, gone) = await connected(keys), await connected(keys)
        gone.close()
        with pytest.raises(StreamClosedError):
            await broken.write(b"lost")
        reading = healthy.read_bytes(5)
        await its_peer.write(b"alive")
        assert await reading == b"alive"
        for stream in (healthy, its_peer):
            stream.close()

    tls.dask_setup()
    asyncio.run(exchange(Security.temporary()))
