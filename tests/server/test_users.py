"""The users' file, and the commands that edit it."""

import io
import json
import logging
import os
import sys

import pytest

from ptanoise.cli import main
from ptanoise.cli import users as commands
from ptanoise.server import passwords
from ptanoise.server.passwords import matches
from ptanoise.server.users import Users

from .guarded import cheap_hash

HASH = cheap_hash("correct horse")


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(passwords, "_KIB", 64)
    return tmp_path / "users.json"


@pytest.fixture
def run(path, monkeypatch, capsys):
    def run(*words, given=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given)))
        return main([*words, f"--users={path}"]), "".join(capsys.readouterr())

    return run


def save(path, text, encoding="utf-8"):
    path.touch(0o600)
    path.write_bytes(text.encode(encoding))


def test_a_hash_is_salted_and_an_unknown_name_costs_the_same():
    first = passwords.hashed("pássword")
    assert first.startswith("$argon2id$v=19$m=65536,t=3,p=1$")
    assert passwords.is_hash(first)
    assert matches("pa\u0301ssword", first)
    assert first != passwords.hashed("pássword")
    assert passwords.is_hash(passwords._DECOY)
    assert passwords._DECOY.split("$")[:4] == first.split("$")[:4]
    assert not matches("pássword", None)
    assert not matches(HASH, HASH)


def test_users_are_added_changed_and_removed(run, path):
    assert run("add-user", "Zoë Ng", given=b"\xef\xbb\xbf two words \r\n")[0] == 0
    assert path.stat().st_mode & 0o777 == 0o600
    assert matches(" two words ", Users(path, True).listed()["Zoë Ng"])
    assert run("add-user", "ann", given=b"correct horse") == (0, "ann is added.\n")
    assert "new password" in run("add-user", "Zoe\u0308 Ng", given=b"another one\n")[1]
    listed = Users(path, True).listed()
    assert list(listed) == ["Zoë Ng", "ann"]
    assert matches("another one", listed["Zoë Ng"])
    assert "Did you mean 'ann'" in run("remove-user", "anne")[1]
    assert run("remove-user", "ann")[0] == 0
    assert list(Users(path, True).listed()) == ["Zoë Ng"]
    assert list(path.parent.iterdir()) == [path]


def test_a_terminal_is_asked_twice(path, monkeypatch):
    typed = ["correct horse", "correct house", "correct horse", "correct horse"]
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(commands, "getpass", lambda prompt: typed.pop(0))
    assert (main(["add-user", "ann", f"--users={path}"]), path.exists()) == (2, False)
    assert main(["add-user", "ann", f"--users={path}"]) == 0
    assert matches("correct horse", Users(path, True).listed()["ann"])


@pytest.mark.parametrize(
    ("content", "name", "given", "message"),
    [
        ("{}", "ann", b"short\n", "8 characters"),
        ("{}", "ann", b"two lines\nof text\n", "one line"),
        ("{}", "ann", "pássword".encode("latin-1"), "UTF-8"),
        ("{}", " ", b"correct horse", "printable"),
        ('{"bob": "$argon2id$v', "ann", b"correct horse", "not valid JSON"),
        ('["bob"]', "ann", b"correct horse", "--oauth"),
    ],
)
def test_a_refusal_leaves_the_file_alone(run, path, content, name, given, message):
    save(path, content)
    code, said = run("add-user", name, given=given)
    assert (code, message in said, path.read_text()) == (2, True, content)


def test_an_edit_follows_a_link_and_keeps_the_owner(run, path):
    save(real := path.with_name("real.json"), "{}")
    path.symlink_to(real)
    if os.geteuid() == 0:
        os.chown(real, 1234, 1234)
    owner = real.stat().st_uid
    run("add-user", "ann", given=b"correct horse")
    assert (list(json.loads(real.read_text())), real.stat().st_uid) == (["ann"], owner)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_plain_passwords_are_refused_until_one_command_hashes_them(run, path, encoding):
    plain = {"bob": "short", "Zoë Ng": "bättery staple", "cut": HASH[:-9]}
    save(path, json.dumps(plain, indent=1, ensure_ascii=False).replace("\n", "\r\n"), encoding)
    code, said = run("serve", f"--home={path.parent}")
    assert (code, f"ptanoise hash-passwords --users {path}" in said) == (2, True)
    assert "staple" not in said
    code, said = run("hash-passwords")
    assert (code, "add-user bob" in said, "add-user cut" in said) == (0, True, True)
    ((name, entry),) = Users(path, True).listed().items()
    assert matches(plain[name], entry)
    once = path.read_bytes()
    assert "Nothing was hashed" in run("hash-passwords")[1]
    assert path.read_bytes() == once


def test_a_bad_entry_stops_only_its_user_and_is_logged_once(path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("ptanoise"), "propagate", True)
    bad = {"short": "abc", "plain": "not hashed", "cut": HASH[:-1], "none": None, "twice": HASH}
    text = json.dumps({"ann": HASH, **bad})[:-1] + f', "twice": "{cheap_hash("other")}"}}'
    users = Users(path, True)
    with caplog.at_level(logging.WARNING):
        for ending in ("", "\r\n"):
            save(path, text + ending, "utf-8-sig")
            assert users.listed() == {"ann": HASH}
    assert [message.split("'")[1] for message in caplog.messages] == list(bad)
    save(path, '["ann", 7, {"a": 1}]')
    assert list(Users(path, False).listed()) == ["ann"]
