"""Downloading the public data releases."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import requests

from ..errors import InputError, parse_json, suggest
from ..files import write_atomically
from .formats.feather import decode_feather

GITHUB = "https://api.github.com"
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Release:
    """`files` maps folders of the repository to a pattern of the names wanted there."""

    title: str
    repository: str
    files: dict[str, str]
    credit: str


RELEASES = {
    "epta-dr2": Release(
        "EPTA DR2",
        "nanograv/discovery",
        {"data/epta_dr2": "*.feather"},
        "Data of the EPTA and InPTA collaborations. Cite the EPTA's second data release.",
    ),
    "ng15": Release(
        "NANOGrav 15-year",
        "nanograv/15yr_stochastic_analysis",
        {"tutorials/data/feathers": "*.feather", "tutorials/data": "15yr_wn_dict.json"},
        "Data of the NANOGrav collaboration. Cite its 15-year data release.",
    ),
}


def release_named(name: str) -> Release:
    if name.lower() not in RELEASES:
        raise InputError(f"There is no release '{name}'. {suggest(name, RELEASES)}")
    return RELEASES[name.lower()]


def fetch(
    release: Release,
    folder: Path,
    progress: Callable[[int, int], object] = lambda done, total: None,
    source: str = GITHUB,
) -> list[Path]:
    """Each file appears only once it is whole and readable. Those already there are kept.

    `progress` is told the bytes done and their total. `source` answers as GitHub's API does.
    """
    try:
        with requests.Session() as session:
            entries = _listing(session, release, source)
            folder.mkdir(parents=True, exist_ok=True)
            total, done = sum(size for size, _ in entries.values()), 0
            for name, (size, address) in entries.items():
                if not (folder / name).exists():
                    content = bytearray()
                    with _get(session, address) as response:
                        for block in response.iter_content(2**18):
                            content += block
                            progress(done + min(len(content), size), total)
                            if len(content) > size:
                                break
                    write_atomically(folder / name, _checked(bytes(content), size, name))
                done += size
                progress(done, total)
    except requests.RequestException as error:
        raise InputError(
            f"The download of {release.title} failed: {error}. Whole files were kept; try again."
        ) from error
    credit = f"{release.credit}\nFrom github.com/{release.repository}.\n"
    write_atomically(folder / "CREDIT.txt", credit.encode())
    return [folder / name for name in entries]


def _get(session: requests.Session, address: str) -> requests.Response:
    response = session.get(address, stream=True, timeout=_TIMEOUT_SECONDS)
    response.raise_for_status()
    return response


def _listing(session: requests.Session, release: Release, source: str) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for path, pattern in release.files.items():
        address = f"{source.rstrip('/')}/repos/{release.repository}/contents/{path}"
        listed = parse_json(_get(session, address).content, f"The listing of {path}")
        try:
            wanted = {
                PurePosixPath(entry["name"]).name: (int(entry["size"]), entry["download_url"])
                for entry in listed
                if entry["type"] == "file" and PurePosixPath(entry["name"]).match(pattern)
            }
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"The listing of {path} is not GitHub's ({error!r}).") from error
        if not wanted:
            raise InputError(f"{release.repository} no longer has {path}/{pattern}.")
        entries |= wanted
    return entries


def _checked(content: bytes, size: int, name: str) -> bytes:
    try:
        if len(content) != size:
            raise InputError(f"It should have {size:,} bytes.")
        decode_feather(content) if name.endswith(".feather") else parse_json(content, name)
    except InputError as error:
        raise InputError(f"{name} arrived damaged, and was not kept. {error}") from error
    return content
