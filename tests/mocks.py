"""Stand-ins on loopback for outside services."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode, urlsplit


class Quiet(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def listening(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def mirror(files, broken=None):
    """Answers as GitHub's API does. The download of the file named `broken` stops halfway."""

    class Handler(Quiet):
        def do_GET(self):
            listing = [
                {"name": n, "type": "file", "size": len(data), "download_url": f"{address}/{n}"}
                for n, data in files.items()
            ]
            content = files.get(self.path[1:]) or json.dumps(listing).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[: len(content) // 2] if self.path[1:] == broken else content)

    with listening(Handler) as address:
        yield address


@contextmanager
def identity_provider(names, password=None):
    """An OAuth provider that logs each visitor in as the next of `names`.

    If it is sent a password, that must be `password`.
    """

    class Handler(Quiet):
        def do_GET(self):
            asked = dict(parse_qsl(urlsplit(self.path).query))
            if self.path.startswith("/authorize"):
                self.send_response(302)
                back = urlencode({"code": "c", "state": asked["state"]})
                self.send_header("Location", f"{asked['redirect_uri']}?{back}")
                self.end_headers()
            else:
                self.answer({"email": names.pop(0)})

        def do_POST(self):
            form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            if form.get("password") == password:
                self.answer({"access_token": "granted", "expires_in": 3600})
            else:
                self.answer({"error": "invalid_grant"}, 400)

        def answer(self, content, status=200):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

    with listening(Handler) as address:
        yield address


def use_provider(monkeypatch, address):
    """For servers in this process, and those that it starts."""
    settings = {"KEY": "id", "SECRET": "secret", "AUTHORIZE_URL": f"{address}/authorize"}
    settings |= {"TOKEN_URL": f"{address}/token", "USER_URL": f"{address}/user"}
    for name, value in settings.items():
        monkeypatch.setenv(f"PANEL_OAUTH_{name}", value)


def pamela(passwords, asked):
    """In place of the module that calls PAM. It adds each name that it is given to `asked`."""

    def authenticate(name, password):
        asked.append(name)
        if passwords.get(name) != password:
            raise PermissionError

    return SimpleNamespace(authenticate=authenticate, PAMError=PermissionError)
