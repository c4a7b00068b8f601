"""A real gate before a page of next to nothing, on a thread of the test's own process."""

import asyncio
import json
import re
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import panel as pn
import requests
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from tornado.httpclient import HTTPRequest
from tornado.websocket import websocket_connect

from ptanoise.server.access import Access
from ptanoise.server.serve import guarded_server

from ..support import free_port


def cheap_hash(password):
    hasher = Argon2id(salt=b"the same salt", length=32, iterations=1, lanes=1, memory_cost=64)
    return hasher.derive_phc_encoded(password.encode())


def users_file(folder, content):
    """From passwords by name, or a list of names."""
    if isinstance(content, dict):
        content = {name: cheap_hash(password) for name, password in content.items()}
    path = Path(folder, "users.json")
    path.touch(0o600)
    path.write_text(json.dumps(content))
    return path


def session_token(page):
    return re.search(r'"token":\s*"([^"]+)"', page)[1]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def guarded(home, **access):
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    served = Guarded(loop, home, access)
    try:
        yield served
    finally:
        served.run(served.stop())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
        # A server leaves these behind in its process.
        pn.config.oauth_redirect_uri = pn.config.cookie_secret = None


class Guarded:
    """`titles` are those that pages' messages have set, and `arguments` the last page's query."""

    def __init__(self, loop, home, access):
        self._loop, self.titles, self.arguments, self._sockets = loop, [], None, []
        port = free_port()
        self.url = f"http://127.0.0.1:{port}/noise/"
        self.run(self._start(Access(public_url=self.url, **access), home, port))

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    async def _start(self, access, home, port):
        self.server, self.gate = guarded_server(self._page, access, home, port, lambda: True)
        self.server.start()

    async def stop(self):
        for socket in self._sockets:
            socket.close()
        while any(session.connection_count for session in self.server.get_sessions("/")):
            await asyncio.sleep(0.02)
        await self.server.stop_async()

    def _page(self, user):
        self.arguments = pn.state.session_args
        pn.state.curdoc.on_change(lambda event: self.titles.append(getattr(event, "title", None)))
        return pn.pane.Str(user)

    def log_in(self, name, password="", query="", visitor=None):
        """A visitor who has tried, with the last response as `answer`."""
        visitor = visitor or requests.Session()
        visitor.answer = visitor.get(self.url + query)
        if "<form" in visitor.answer.text:
            form = {"username": name, "password": password}
            visitor.answer = visitor.post(visitor.answer.url, form)
        return visitor

    def lets_in(self, cookies):
        answer = requests.get(f"{self.url}manual/", cookies=cookies, allow_redirects=False)
        return answer.status_code == 200

    def open_page(self, visitor, token=None):
        return Page(self, visitor, token or session_token(visitor.get(self.url).text))


class Page:
    """A page's socket."""

    def __init__(self, served, visitor, token):
        self._served, self.token = served, token
        cookie = "; ".join(f"{name}={value}" for name, value in visitor.cookies.items())
        request = HTTPRequest(f"ws{served.url[4:]}ws", headers={"Cookie": cookie})
        served.run(self._connect(request))

    async def _connect(self, request):
        self._socket = await websocket_connect(request, subprotocols=["bokeh", self.token])
        self._served._sockets.append(self._socket)
        assert await self._reads("ACK")

    async def _reads(self, kind):
        while (message := await self._socket.read_message()) is not None:
            if f'"{kind}"' in str(message):
                return True
        return False

    async def _send(self, title):
        header = {"msgid": "1", "msgtype": "PATCH-DOC"}
        for part in (header, {}, {"events": [{"kind": "TitleChanged", "title": title}]}):
            self._socket.write_message(json.dumps(part))
        return await self._reads("OK")

    def is_obeyed(self, title):
        answered = self._served.run(self._send(title))
        assert answered == (title in self._served.titles)
        return answered

    def wait_until_closed(self):
        self._served.run(self._reads("nothing that is ever sent"))
