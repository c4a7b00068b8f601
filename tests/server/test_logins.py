"""Logins end on the server, for good, and addresses survive every way in."""

import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import parse_qs

import panel as pn
import pytest
import requests
from bokeh.util.token import get_session_id
from tornado.httpclient import HTTPClientError

from ptanoise.server import gate, logins

from ..mocks import identity_provider, pamela, use_provider
from .guarded import guarded, session_token, until, users_file

PASSWORDS = {"ann": "correct horse", "Zoë Ng": "battery staple"}
# Random, since Bokeh compresses it. OAuth has its own use for the last four names.
QUERY = f"a=1&a=2&empty=&b=%26+%C3%A9&long={random.Random(0).randbytes(15_000).hex()}"
QUERY += "&code=c&state=s&error=e&next=//example.org/?"
BROWSER = {"User-Agent": "Mozilla/5.0"}


@pytest.fixture
def names(monkeypatch):
    """Whom the provider vouches for, in turn."""
    with identity_provider(queue := []) as address:
        use_provider(monkeypatch, address)
        yield queue


@pytest.fixture(params=["password", "oauth"])
def site(request, tmp_path, names):
    oauth = "generic" if request.param == "oauth" else None

    def keep(*kept):
        return users_file(tmp_path, kept if oauth else {name: PASSWORDS[name] for name in kept})

    def log_in(served, name, **options):
        names[:] = [name]
        return served.log_in(name, PASSWORDS[name], **options)

    path = keep(*PASSWORDS)
    return SimpleNamespace(
        serve=lambda: guarded(tmp_path, users=path, oauth=oauth),
        keep=keep,
        log_in=log_in,
        path=path,
    )


@pytest.fixture
def no_periodic_check(monkeypatch):
    monkeypatch.setattr(gate, "_CHECK_MILLISECONDS", 1e9)


def test_log_out_ends_that_login_and_no_other(site, no_periodic_check):
    with site.serve() as served:
        here, elsewhere = site.log_in(served, "ann"), site.log_in(served, "ann")
        cookies = here.cookies.get_dict()
        pages = [served.open_page(visitor) for visitor in (here, here, elsewhere)]
        assert pages[0].is_obeyed("before")
        assert "You have logged out" in here.get(f"{served.url}logout").text
        for page in pages[:2]:
            page.wait_until_closed()
        assert not served.lets_in(cookies)
        assert pages[2].is_obeyed("elsewhere")
        assert "Log in</button>" in here.get(served.url).text
        with pytest.raises(HTTPClientError):
            served.open_page(site.log_in(served, "ann", visitor=here), pages[0].token)
    with site.serve() as served:
        assert not served.lets_in(cookies)
        assert served.lets_in(elsewhere.cookies)


def test_no_message_is_acted_on_after_removal(site, no_periodic_check):
    with site.serve() as served:
        ann, zoe = (served.open_page(site.log_in(served, name)) for name in PASSWORDS)
        assert ann.is_obeyed("before")
        site.keep("Zoë Ng")
        assert not ann.is_obeyed("after")
        assert zoe.is_obeyed("another user")
    assert "after" not in served.titles


def test_removal_closes_idle_pages_and_is_not_undone(site, tmp_path):
    with site.serve() as served:
        ann, zoe = (site.log_in(served, name) for name in PASSWORDS)
        page = served.open_page(ann)
        site.keep("Zoë Ng")
        page.wait_until_closed()
        session = get_session_id(page.token)
        until(lambda: all(each.id != session for each in served.server.get_sessions("/")))
        # Nor does it take an open page or a request to be noticed.
        site.keep()
        until(lambda: not list(tmp_path.glob("logins/*")))
        site.keep(*PASSWORDS)
        assert not served.lets_in(ann.cookies)
        assert not served.lets_in(zoe.cookies)
        assert served.lets_in(site.log_in(served, "ann").cookies)


def test_a_new_password_ends_all_of_a_users_logins(tmp_path, no_periodic_check):
    with guarded(tmp_path, users=users_file(tmp_path, PASSWORDS)) as served:
        visitors = [served.log_in("ann", PASSWORDS["ann"]) for _ in range(2)]
        pages = [served.open_page(visitor) for visitor in visitors]
        users_file(tmp_path, PASSWORDS | {"ann": "a new password"})
        assert not any(page.is_obeyed("after") for page in pages)
        users_file(tmp_path, PASSWORDS)
        assert not any(served.lets_in(visitor.cookies) for visitor in visitors)


def test_a_half_written_file_stops_everything_but_ends_no_login(site, monkeypatch):
    with site.serve() as served:
        ann = site.log_in(served, "ann")
        page, whole = served.open_page(ann), site.path.read_bytes()
        with monkeypatch.context() as patch:
            patch.setattr(logins, "_SAVING_SECONDS", 10)
            site.path.write_bytes(whole[:9])
            threading.Timer(0.1, site.path.write_bytes, [whole]).start()
            assert page.is_obeyed("while it is saved")
        monkeypatch.setattr(logins, "_SAVING_SECONDS", 0)
        site.path.write_bytes(whole[:9])
        assert [ann.get(served.url + path).status_code for path in ("", "health")] == [503, 503]
        page.wait_until_closed()
        site.path.write_bytes(whole)
        assert served.open_page(ann).is_obeyed("mended")


def test_a_login_expires_and_a_cookie_cannot_be_altered(site, tmp_path, monkeypatch):
    with site.serve() as served:
        ann = site.log_in(served, "ann")
        ((name, value),) = ann.cookies.items()
        stamp, expiry, secret = value.split("-")
        (stored,) = tmp_path.glob("logins/*")
        for wrong in (f"{stamp}-{int(expiry) + 1}-{secret}", stored.name, "../secret", "--"):
            assert not served.lets_in({name: wrong})
        assert served.lets_in(ann.cookies)
        monkeypatch.setattr(logins, "time", SimpleNamespace(time=lambda: time.time() + 14 * 86400))
        assert not served.lets_in(ann.cookies)


def test_a_browser_holds_one_login(tmp_path):
    with guarded(tmp_path, users=users_file(tmp_path, PASSWORDS)) as served:
        visitor = served.log_in("ann", PASSWORDS["ann"])
        page = served.open_page(visitor)
        for name, password in PASSWORDS.items():
            assert page.is_obeyed(name)
            visitor.post(f"{served.url}login", {"username": name, "password": password})
        page.wait_until_closed()


def test_only_the_sites_own_link_logs_out(tmp_path):
    with guarded(tmp_path, users=users_file(tmp_path, PASSWORDS)) as served:
        for method, headers, is_ended in (
            ("GET", {"Sec-Fetch-Site": "cross-site"}, False),
            ("GET", {"Sec-Fetch-Site": "same-site"}, False),
            ("GET", {"Sec-Fetch-Site": "none"}, False),
            ("GET", {"Referer": "http://127.0.0.1:1/"}, False),
            ("GET", {}, False),
            ("POST", {"Origin": "http://127.0.0.1:1"}, False),
            ("POST", {"Origin": "null"}, False),
            ("GET", {"Sec-Fetch-Site": "same-origin"}, True),
            ("GET", {"Referer": served.url}, True),
            ("POST", {"Origin": served.url.removesuffix("/noise/")}, True),
        ):
            cookies = served.log_in("ann", PASSWORDS["ann"], "manual/").cookies
            url = f"{served.url}logout"
            requests.request(method, url, headers=BROWSER | headers, cookies=cookies)
            assert served.lets_in(cookies) != is_ended, headers
        assert requests.get(f"{served.url}login/logout").status_code == 403


def assert_arrived(served, visitor, answer):
    assert answer.url == f"{served.url}?{QUERY}"
    received = {key: [each.decode() for each in values] for key, values in served.arguments.items()}
    assert received == parse_qs(QUERY, keep_blank_values=True)
    assert served.open_page(visitor, session_token(answer.text)).is_obeyed("arrived")


def test_an_address_survives_logging_in(site):
    with site.serve() as served:
        visitor = site.log_in(served, "ann", query=f"?{QUERY}")
        assert_arrived(served, visitor, visitor.answer)
        assert visitor.get(f"{served.url}?a={'b' * 1_000_000}").status_code == 200
        visitor.get(f"{served.url}logout")
        site.log_in(served, "ann", query=f"?{QUERY}", visitor=visitor)
        assert visitor.answer.url == f"{served.url}?{QUERY}"
        assert site.log_in(served, "ann", query="manual/runs").answer.url.endswith("/manual/runs")


@pytest.mark.parametrize("demo", [False, True])
def test_an_address_survives_the_token_and_the_demo(tmp_path, demo):
    with guarded(tmp_path, demo=demo) as served, requests.Session() as visitor:
        token = "" if demo else f"token={served.gate.token}&"
        assert_arrived(served, visitor, visitor.get(f"{served.url[:-1]}?{token}{QUERY}"))


def test_guesses_made_at_once_are_throttled_too(tmp_path):
    with guarded(tmp_path, users=users_file(tmp_path, PASSWORDS)) as served:
        with ThreadPoolExecutor(12) as pool:
            tries = pool.map(lambda _: served.log_in("ann", "a guess"), range(12))
        assert sorted(each.answer.status_code for each in tries) == [403] * 5 + [429] * 7
        assert served.lets_in(served.log_in("Zoe\u0308 Ng ", PASSWORDS["Zoë Ng"]).cookies)


@pytest.mark.parametrize("provider", ["pam", "password"])
def test_providers_that_take_passwords_are_throttled(provider, tmp_path, monkeypatch):
    accounts, asked = dict.fromkeys(("ann", "unlisted"), "correct horse"), []
    monkeypatch.setitem(sys.modules, "pamela", pamela(accounts, asked))
    with identity_provider(list(accounts), "correct horse") as address:
        use_provider(monkeypatch, address)
        with guarded(tmp_path, users=users_file(tmp_path, ["ann"]), oauth=provider) as served:
            ann = served.log_in("ann", "correct horse", f"?{QUERY}")
            assert_arrived(served, ann, ann.answer)
            assert served.log_in("unlisted", "correct horse").answer.status_code == 403
            tries = [served.log_in("ann", each) for each in [*"guess", "correct horse"]]
    assert [each.answer.status_code for each in tries] == [403] * 5 + [429]
    assert asked == (["ann"] * 6 if provider == "pam" else [])


@pytest.mark.parametrize("provider", ["generic", "auth_code"])
def test_panel_conducts_the_exchange_and_leaves_no_cookie(provider, tmp_path, names):
    with guarded(tmp_path, users=users_file(tmp_path, ["ann"]), oauth=provider) as served:
        pn.config.oauth_redirect_uri = None  # As without --public-url.
        names += ["ann", "stranger"]
        ann, stranger = served.log_in("ann"), served.log_in("stranger")
        assert [name[:9] for name in ann.cookies.get_dict()] == ["ptanoise-"]
        assert (stranger.answer.status_code, stranger.cookies.get_dict()) == (403, {})
        (callback,) = (each.url for each in ann.answer.history if "code=c" in each.url)
        assert callback.startswith(f"{served.url}login?")
        assert "The login failed" in ann.get(callback).text
        assert served.lets_in(ann.cookies)
