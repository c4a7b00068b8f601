"""Who gets in, and what each user can reach."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import requests
from bokeh.util.token import generate_jwt_token
from tornado.httpclient import HTTPClientError, HTTPRequest
from tornado.websocket import websocket_connect

import ptanoise
from ptanoise.cli import main
from ptanoise.dashboard.uploader import Uploader
from ptanoise.examples import EXAMPLES
from ptanoise.server.gate import USER_HEADER
from ptanoise.server.site import Site
from ptanoise_core.errors import InputError
from ptanoise_core.store.store import RunStore

from ..browser import MARKUP, Dashboard, serving
from ..mocks import identity_provider, use_provider
from ..support import DM, FIXED_WHITE, bind, finish, free_port, small_pulsar, until
from .guarded import session_token, users_file

PASSWORDS = {"first": "correct horse", MARKUP: "battery staple", "third": "never typed right"}
SECRET = bind(
    replace(small_pulsar(one_backend=True), name="Unpublished"), {"white": FIXED_WHITE, "gp": [DM]}
)


def opens_socket(base, token, cookies, **headers):
    """Whether the server greets a socket that names this session."""

    async def attempt():
        cookie = "; ".join(f"{name}={value}" for name, value in cookies.items())
        request = HTTPRequest(f"ws{base[4:]}ws", headers={"Cookie": cookie, **headers})
        try:
            socket = await websocket_connect(request, subprotocols=["bokeh", token])
        except HTTPClientError:
            return False
        greeting = await socket.read_message()
        socket.close()
        return greeting is not None

    # Playwright has this thread's event loop.
    with ThreadPoolExecutor() as pool:
        return pool.submit(asyncio.run, attempt()).result()


@pytest.mark.slow
def test_without_the_token_nothing_is_served(store):
    with serving(store.home, options=["--workers=1"]) as url, requests.Session() as holder:
        base, page = url.split("?")[0], holder.get(url)
        assert (page.status_code, page.url) == (200, base)
        script = re.search(r'src="(static/[^"]+)"', page.text)[1]
        assert holder.get(base + script).ok
        for path in (
            "",
            "?token=guess",
            script,
            "health",
            "ws",
            "metadata",
            "autoload.js",
            "login",
        ):
            assert requests.get(base + path).status_code == 403, path
        assert holder.get(f"{base}autoload.js").status_code == 404
        for header in ({"Host": "rebound.example"}, {"Origin": "http://127.0.0.1:1"}):
            assert requests.get(url, headers=header).status_code == 403
        token, cookies = session_token(page.text), holder.cookies.get_dict()
        assert not opens_socket(base, token, {})
        assert not opens_socket(base, token, cookies, Origin="http://elsewhere.example")
        assert opens_socket(base, token, cookies, Origin=base[:-1])
    assert (store.home / "secret").stat().st_mode & 0o077 == 0


def test_unsafe_settings_are_refused(tmp_path, capsys):
    (tmp_path / "open.json").write_text(json.dumps(PASSWORDS))
    (tmp_path / "open.json").chmod(0o644)
    for options, message in (
        (["--address=0.0.0.0"], "needs a login"),
        (["--oauth=github"], "must list who may enter"),
        ([f"--users={tmp_path / 'open.json'}"], "chmod 600"),
    ):
        assert main(["serve", f"--home={tmp_path}", *options]) == 2
        assert message in capsys.readouterr().err


@pytest.mark.slow
def test_a_second_user_reaches_only_what_is_shared(browser, store, coordinator, tmp_path):
    site, port = Site([], store, coordinator, "password"), free_port()
    owner = site.services("first")
    run = owner.store.create(SECRET, 1, 50)
    finish(coordinator, run)
    owner.catalog.library.add_pulsar(SECRET.pulsar, "upload")
    (label,) = owner.catalog.own_files()
    (tmp_path / "private.svg").write_text("<svg>not for browsers</svg>")
    options = [f"--users={users_file(tmp_path, PASSWORDS)}", f"--port={port}", "--workers=1"]
    with serving(
        store.home, options=[*options, f"--public-url=http://localhost:{port}/noise"]
    ) as url:
        first = Dashboard(browser, url, ("first", PASSWORDS["first"]), run=run.id, tab="Runs")
        first.text("Unpublished")
        second = Dashboard(browser, url, (MARKUP, PASSWORDS[MARKUP]), run=run.id, tab="Runs")
        second.text(f"There is no run '{run.id}' in the server's files")
        second.text("No runs yet")
        for query, cause in (
            (f"?pulsar={label}&data={SECRET.pulsar.full_fingerprint}", "offers no pulsar"),
            (f"?run=../../{owner.store.home.name}/runs/{run.id}", "There is no run '../"),
        ):
            second.move_to(query)
            second.text(cause)
        second.visit(f"?pulsar={MARKUP}&model={MARKUP}&tab={MARKUP}&share={MARKUP}")
        second.text("no longer shared")

        cookies = [
            {c["name"]: c["value"] for c in each.page.context.cookies()} for each in (first, second)
        ]
        token = session_token(requests.get(url, cookies=cookies[0]).text)
        forged = generate_jwt_token("new", extra_payload={"headers": {USER_HEADER: b"first".hex()}})
        claim = {USER_HEADER: b"first".hex()}
        assert not opens_socket(url, token, cookies[1], **claim)
        assert not opens_socket(url, forged, cookies[1], **claim)
        assert not opens_socket(url, forged, cookies[0])
        assert opens_socket(url, token, cookies[0])

        first.button("Share by link").click()
        link = first.page.get_by_role("link", name="Its read-only link").get_attribute("href")
        second.visit(f"{link}&tab=Runs")
        second.button("Download").wait_for()
        assert not any(
            second.button(name).count() for name in ("Delete", "Double the ESS", "Cancel")
        )
        borrower = site.services(MARKUP)
        borrower.borrowed.append(link.removeprefix("?share="))
        lent = borrower.store.open(run.id)
        for action in (
            borrower.store.delete,
            coordinator.launch,
            site.shares.withdraw,
            type(lent).cancel,
        ):
            with pytest.raises(InputError, match="not yours"):
                action(lent)
        second.go("Pulsar")
        second.text("read-only)")
        second.button("Ridge", ".card-dm").click()
        second.page.get_by_text("Hand-set", exact=True).click()
        second.button("Save pulsar").wait_for()
        first.button("Stop sharing").click()
        second.text("no longer shared")
        second.text("Pick a pulsar above")
        assert second.button("Save pulsar").count() == second.page.locator("canvas").count() == 0

        logos = "[...Bokeh.documents[0].all_models].filter(m => 'favicon' in m.properties)"
        second.page.evaluate(f"path => {logos}[0].logo = path", str(tmp_path / "private.svg"))
        second.pick("demo-dip (simulated)")
        second.text("The DM drops suddenly")
        assert second.page.evaluate(f"{logos}[0].logo") == str(tmp_path / "private.svg")
        assert not second.page.evaluate("window.hacked")
        assert first.faults == []

        def status(password):
            form = {"username": "third", "password": password}
            return requests.post(f"{url}login", form, allow_redirects=False).status_code

        assert [status("guess") for _ in range(6)] == [403] * 5 + [429]
        assert status(PASSWORDS["third"]) == 429
        users_file(tmp_path, PASSWORDS | {"first": "a new password"})
        assert requests.get(url, cookies=cookies[0]).url.startswith(f"{url}login")
        assert requests.get(f"{url}health").status_code == 200


@pytest.mark.slow
def test_oauth_lets_in_only_the_listed(browser, store, tmp_path, monkeypatch):
    with identity_provider(["member@example.org", "stranger@example.org"]) as provider:
        use_provider(monkeypatch, provider)
        users = users_file(tmp_path, ["member@example.org"])
        with serving(
            store.home, options=["--oauth=generic", f"--users={users}", "--workers=1"]
        ) as url:
            member = Dashboard(browser, url, also=[provider], tab="Runs")
            member.text("member@example.org")
            member.text("No runs yet")
            stranger = requests.Session().get(url)
            assert (stranger.status_code, "not on this server" in stranger.text) == (403, True)


@pytest.mark.slow
def test_a_demo_has_a_welcome_runs_to_browse_and_no_uploads(browser, store, coordinator):
    shown = store.create(SECRET, 1, 50)
    finish(coordinator, shown)
    with serving(store.home, options=["--demo", "--workers=1"]) as url:
        visitor = Dashboard(browser, url)
        visitor.text("Noise models for pulsar timing")
        visitor.text("They are deleted a day after your last visit")
        until(lambda: len(store.ids()) == 1 + 2 * len(EXAMPLES))
        visitor.button("Open", ".example-periodic").click()
        visitor.text("Step 1 of 3")
        visitor.text("read-only)")
        for step in (2, 3):
            visitor.button("Next").click()
            visitor.text(f"Step {step} of 3")
        visitor.page.get_by_role("cell", name="DM (SE)").wait_for()
        assert not list(store.home.glob("visitors/*/runs/*"))
        for run in store.runs():
            run.cancel()

        visitor.move_to(f"?run={shown.id}")
        visitor.text("read-only)")
        visitor.tab("Data")
        visitor.text("observations, one in")
        visitor.button("Fixed parameters, ESS and seed").click()
        visitor.button("Free them").wait_for()
        assert visitor.page.locator("input[type=file]").count() == 0
        assert visitor.button("Download public data").count() == 0
        visitor.type("body", "ESS target", "5000")
        visitor.button("Run").click()
        visitor.text("This demo allows an ESS of 400")
        assert visitor.faults == []


def test_a_visitors_quota(store, coordinator):
    visitor = Site([], store, coordinator, "demo").services("a").store
    with pytest.raises(InputError, match="800 basis columns"):
        visitor.create(bind(SECRET.pulsar, {"gp": [{"kind": "powerlaw", "modes": 500}]}))
    with pytest.raises(InputError, match="more runs than this demo allows"):
        visitor.create_selection(SECRET.pulsar, "epta", True, 1)
    runs = [visitor.create(SECRET) for _ in range(12)]
    with pytest.raises(InputError, match="12 stored runs"):
        visitor.create(SECRET)
    for run in runs[:2]:
        coordinator.launch(run)
    with pytest.raises(InputError, match="2 runs at a time"):
        coordinator.launch(runs[2])
    assert all(coordinator.wait(run, 100) for run in runs[:2])
    with pytest.raises(InputError, match="an ESS of 400"):
        coordinator.launch(runs[0], ess=800)
    assert not ptanoise.runs(store.home)
    assert not RunStore(visitor.home.with_name("b")).runs()


def test_the_server_counts_an_uploads_bytes_whatever_the_browser_claims():
    received, errors = [], []
    uploader = Uploader(received.append, errors.append, limit=10)
    part = {"step": "part", "name": "a.toml", "start": 0, "data": "QUFBQUFB"}
    for message in ({"step": "begin", "size": 1}, part, part | {"start": 6}, {"step": "end"}):
        uploader._handle_msg(message)
    for message in ({"step": "begin", "size": 1}, part | {"name": "../a"}):
        uploader._handle_msg(message)
    assert not received
    assert [str(error).split()[-1] for error in errors] == ["files.", "again.", "upload."]
