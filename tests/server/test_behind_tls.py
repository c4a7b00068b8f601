"""Chromium and the real server, with a proxy that ends TLS between them."""

from urllib.parse import urlsplit

import pytest
import requests

from ptanoise.server.users import set_password

from ..browser import serving
from ..mocks import Quiet, identity_provider, listening, use_provider
from ..proxy import self_signed, tunnel
from ..support import free_port
from .guarded import users_file
from .test_logins import QUERY


def watch_socket(page):
    """The list gains an entry when a socket of the page closes."""
    closed = []
    page.on("websocket", lambda socket: socket.on("close", closed.append))
    return closed


def wait_for(page, closed):
    for _ in range(600):
        if closed:
            return closed.clear()
        page.wait_for_timeout(100)
    raise AssertionError("The socket is still open.")


def another_site(url):
    class Handler(Quiet):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f'<img src="{url}logout"><a href="{url}logout">bait</a>'.encode())

    return listening(Handler)


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["password", "oauth"])
def test_logins_begin_and_end_through_a_proxy(mode, browser, store, tmp_path, monkeypatch):
    port, users = free_port(), tmp_path / "users.json"
    with (
        identity_provider(["ann"] * 2) as provider,
        tunnel(port, self_signed(tmp_path)) as proxy,
        browser.new_context(ignore_https_errors=True) as context,
    ):
        url = f"https://localhost:{proxy.port}/noise/"
        options = [f"--port={port}", f"--public-url={url}", f"--users={users}", "--workers=1"]
        if mode == "oauth":
            use_provider(monkeypatch, provider)
            users_file(tmp_path, ["ann", "bob"])
            options.append("--oauth=generic")
        else:
            set_password(users, "ann", "correct horse")
        context.set_default_timeout(60_000)
        address, trusting = f"{url}?tab=Runs&{QUERY}", {"verify": tmp_path / "localhost.pem"}

        def log_in():
            if mode == "password":
                page.get_by_label("Name").fill("ann")
                page.get_by_label("Password").fill("correct horse")
            if "login" in urlsplit(page.url).path:
                page.get_by_role("button", name="Log in").click()
            page.wait_for_selector(".navigation")
            opened = page.evaluate("performance.getEntriesByType('navigation')[0].name")
            assert opened == address
            (cookie,) = context.cookies()
            flags = [cookie[key] for key in ("secure", "httpOnly", "sameSite", "path")]
            assert flags == [True, True, "Lax", "/noise"]
            return {cookie["name"]: cookie["value"]}

        def lets_in(cookies):
            answer = requests.get(
                f"{url}manual/", cookies=cookies, allow_redirects=False, **trusting
            )
            return answer.status_code == 200

        with serving(store.home, options=options):
            if mode == "oauth":
                exchange = requests.get(f"{url}login", allow_redirects=False, **trusting)
                assert [cookie.secure for cookie in exchange.cookies] == [True]
            page, other = context.new_page(), context.new_page()
            closed = watch_socket(page)
            page.goto(address)
            cookies = log_in()

            with another_site(url) as elsewhere:
                other.goto(elsewhere)
                other.get_by_text("bait").click()
                other.get_by_text("Do you want to log out?").wait_for()
            assert lets_in(cookies)
            assert not closed

            other.goto(f"{url}manual/")
            other.set_content('<a href="../logout">Log out</a>')
            other.get_by_text("Log out").click()
            other.get_by_text("You have logged out").wait_for()
            wait_for(page, closed)
            assert not lets_in(cookies)

            # The page reloads by itself. Closing it meanwhile would hang: crbug.com/536385539.
            page.get_by_role("button", name="Log in").wait_for()
            page.goto(address)
            cookies = log_in()
            if mode == "oauth":
                users_file(tmp_path, ["bob"])
            else:
                set_password(users, "ann", "a new password")
            wait_for(page, closed)
            assert not lets_in(cookies)
