"""What stands between a browser and a server: a tunnel that can fail, or a proxy with TLS."""

import asyncio
import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


@contextmanager
def tunnel(port, tls=None):
    """Yields a `Tunnel` from its own `port` to this one, both on loopback.

    With `tls`, from `self_signed`, it is a reverse proxy that ends TLS. It passes on paths, the
    Host header and WebSockets unchanged, and adds no header.
    """
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    opened = Tunnel(loop, port, tls)
    try:
        yield opened
    finally:
        opened.close()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


class Tunnel:
    """Each method returns once it has taken effect."""

    def __init__(self, loop, target, tls):
        self._loop, self._target = loop, target
        self._links, self._is_down, self._flowing = set(), False, asyncio.Event()
        self._flowing.set()
        self._server = self._run(asyncio.start_server(self._link, "127.0.0.1", 0, ssl=tls))
        self.port = self._server.sockets[0].getsockname()[1]

    def drop(self):
        """Close every connection, and each new one, until `restore`."""
        self._run(self._change(is_down=True, is_flowing=True))

    def freeze(self):
        """Keep connections open and accept new ones, but hold their bytes until `restore`."""
        self._run(self._change(is_down=False, is_flowing=False))

    def restore(self):
        self._run(self._change(is_down=False, is_flowing=True))

    def close(self):
        self._loop.call_soon_threadsafe(self._server.close)
        self.drop()

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _change(self, is_down, is_flowing):
        self._is_down = is_down
        (self._flowing.set if is_flowing else self._flowing.clear)()
        if is_down:
            for link in self._links:
                link.cancel()
            await asyncio.gather(*self._links, return_exceptions=True)

    async def _link(self, reader, writer):
        ends, link = [writer], asyncio.current_task()
        self._links.add(link)
        try:
            with suppress(OSError, asyncio.CancelledError):
                if not self._is_down:
                    far_reader, far_writer = await asyncio.open_connection(
                        "127.0.0.1", self._target
                    )
                    ends.append(far_writer)
                    await asyncio.gather(
                        self._copy(reader, far_writer), self._copy(far_reader, writer)
                    )
        finally:
            self._links.discard(link)
            for end in ends:
                end.transport.abort()

    async def _copy(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                await self._flowing.wait()
                writer.write(data)
                await writer.drain()
        # A frozen tunnel does not pass on the news of an end either.
        await self._flowing.wait()
        writer.close()
        with suppress(OSError):
            await writer.wait_closed()


def self_signed(folder):
    """TLS for the name localhost. Clients can trust `folder / "localhost.pem"`."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "localhost.pem").write_bytes(certificate.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "localhost.pem")
    return context
