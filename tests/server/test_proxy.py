"""The tunnel fails in the ways that other tests count on."""

import socket
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
import requests

from ..mocks import mirror
from ..proxy import self_signed, tunnel

LARGE = bytes(range(256)) * 20_000


def test_a_tunnel_freezes_drops_and_comes_back():
    with mirror({"a": b"content"}) as address, tunnel(urlsplit(address).port) as way:
        near, url = ("127.0.0.1", way.port), f"http://127.0.0.1:{way.port}/a"
        with socket.create_connection(near, 0.2) as held, socket.create_connection(near) as idle:
            way.freeze()
            held.sendall(b"GET /a HTTP/1.0\r\n\r\n")
            with pytest.raises(TimeoutError):
                held.recv(1)
            way.restore()
            held.settimeout(60)
            assert held.makefile("rb").read().endswith(b"content")
            way.drop()
            with suppress(ConnectionResetError):
                assert idle.recv(1) == b""
        with pytest.raises(requests.ConnectionError):
            requests.get(url)
        way.restore()
        assert requests.get(url).content == b"content"


def test_a_proxy_ends_tls(tmp_path):
    with (
        mirror({"a": LARGE}) as address,
        tunnel(urlsplit(address).port, self_signed(tmp_path)) as proxy,
    ):
        url = f"https://localhost:{proxy.port}/a"
        assert requests.get(url, verify=tmp_path / "localhost.pem").content == LARGE
