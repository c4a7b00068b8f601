"""Password hashes: Argon2id, in the PHC format that other programs write too."""

import re
import secrets
import unicodedata

from cryptography.exceptions import InvalidKey
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

SHORTEST = 8
_KIB, _PASSES = 65536, 3
_HASH = re.compile(
    r"\$argon2id\$v=19\$m=[1-9]\d{1,5},t=[1-9]\d?,p=[1-9]\$[\w+/]{11,}\$[\w+/]{43}", re.ASCII
)
_DECOY = f"$argon2id$v=19$m={_KIB},t={_PASSES},p=1${'A' * 22}${'A' * 43}"


def hashed(password: str) -> str:
    hasher = Argon2id(
        salt=secrets.token_bytes(16), length=32, iterations=_PASSES, lanes=1, memory_cost=_KIB
    )
    return hasher.derive_phc_encoded(_encoded(password))


def is_hash(entry: object) -> bool:
    return isinstance(entry, str) and _HASH.fullmatch(entry) is not None


def is_plain(entry: object) -> bool:
    """A damaged hash is not: hashing it again would make it a password."""
    return isinstance(entry, str) and not entry.lstrip().startswith("$argon2")


def matches(password: str, entry: str | None) -> bool:
    """Without an entry it takes as long, so that the time does not tell which names exist."""
    try:
        Argon2id.verify_phc_encoded(_encoded(password), entry or _DECOY)
    except InvalidKey, ValueError:
        return False
    return entry is not None


def _encoded(password: str) -> bytes:
    """Keyboards differ in whether an accent is a character of its own."""
    return unicodedata.normalize("NFC", password).encode(errors="surrogatepass")
