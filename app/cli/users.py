"""The commands that edit a server's file of users."""

import sys
from argparse import Namespace
from getpass import getpass

from ptanoise_core.errors import InputError, decode_text

from ..server.users import hash_passwords, remove_user, set_password
from .common import show


def add_user_command(options: Namespace) -> None:
    is_new = set_password(options.users, options.name, _new_password())
    done = "is added" if is_new else "has a new password, which ends the old logins"
    show(options, {"user": options.name, "is_new": is_new}, f"{options.name} {done}.")


def remove_user_command(options: Namespace) -> None:
    remove_user(options.users, options.name)
    show(options, {"user": options.name}, f"{options.name} is removed.")


def hash_passwords_command(options: Namespace) -> None:
    names, faults = hash_passwords(options.users)
    done = f"Hashed the passwords of: {', '.join(names)}." if names else "Nothing was hashed."
    show(options, {"hashed": names, "notes": faults}, "\n".join([done, *faults]))


def _new_password() -> str:
    if not sys.stdin.isatty():
        return decode_text(sys.stdin.buffer.read(), "Standard input").rstrip("\r\n")
    try:
        password, again = getpass("Password: "), getpass("The same again: ")
    except EOFError as error:
        raise InputError("No password was given.") from error
    if password != again:
        raise InputError("The two passwords differ. Nothing was changed.")
    return password
