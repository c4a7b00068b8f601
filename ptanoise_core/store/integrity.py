"""Whether stored files are still whole. Lists ask all the time, so each version is read once."""

import os
import zipfile
import zlib
from functools import lru_cache
from itertools import count
from pathlib import Path

from ..data.formats.feather import read_feather
from ..data.pulsar import Provenance, Pulsar
from ..errors import InputError, read_bytes
from ..model.model import Model
from ..model.modelfile import read_model

MISSING, DAMAGED = "is missing", "is damaged"
type Version = tuple[int, ...] | None


def round_name(number: int) -> str:
    return f"{number:06d}.npz"


def whole_rounds(folder: Path) -> tuple[int, str]:
    """How many rounds are whole from the first on, and what is wrong with the next."""
    try:
        versions = frozenset((entry.name, _version(entry)) for entry in os.scandir(folder))
    except OSError:
        return 0, MISSING
    return _whole_rounds(folder, hash(versions))


def stamp_of(folder: Path, rounds: int) -> bytes:
    """Changes when any file in the folder is written, added or removed, without reading any."""
    files = sorted((e.name, e.stat().st_size, e.stat().st_mtime_ns) for e in os.scandir(folder))
    return b"%08x" % zlib.crc32(repr((rounds, files)).encode())


def archive_fault(path: Path) -> str:
    """What is wrong with an .npz file, whose members carry checksums; or nothing."""
    return MISSING if (version := _version(path)) is None else _archive_fault(path, version)


def pulsar_fault(path: Path) -> str:
    """What is wrong with a feather file that is named after either fingerprint; or nothing."""
    return MISSING if _version(path) is None else "" if stored_provenance(path) else DAMAGED


def stored_provenance(path: Path) -> Provenance | None:
    """None if the file is not whole. Unlike the TOAs, it can be kept for every pulsar."""
    return _stored_provenance(path, _version(path))


def stored_pulsar(path: Path) -> Pulsar:
    return _stored_pulsar(path, _version(path))


def stored_model(path: Path) -> Model:
    return _stored_model(path, _version(path))


def check_model(path: Path, checksum: int | None) -> None:
    """A model file that was cut short or edited may still be valid, so it has a checksum."""
    if checksum is None:
        stored_model(path)
    elif checksum != zlib.crc32(read_bytes(path)):
        raise InputError(f"{path.name} has changed since the run began.")


def _version(file: Path | os.DirEntry[str]) -> Version:
    try:
        stat = file.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


@lru_cache(maxsize=10_000)
def _whole_rounds(folder: Path, versions: int) -> tuple[int, str]:
    faults = ((number, archive_fault(folder / round_name(number))) for number in count())
    return next((number, fault) for number, fault in faults if fault)


@lru_cache(maxsize=10_000)
def _archive_fault(path: Path, version: Version) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            return DAMAGED if archive.testzip() else ""
    except OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error:
        return DAMAGED


@lru_cache(maxsize=10_000)
def _stored_provenance(path: Path, version: Version) -> Provenance | None:
    try:
        return _stored_pulsar(path, version).provenance
    except InputError:
        return None


@lru_cache(maxsize=8)
def _stored_pulsar(path: Path, version: Version) -> Pulsar:
    pulsar = read_feather(path)
    if path.stem not in (pulsar.fingerprint, pulsar.full_fingerprint):
        raise InputError(f"{path.name} no longer holds the data that it is named after.")
    return pulsar


@lru_cache(maxsize=10_000)
def _stored_model(path: Path, version: Version) -> Model:
    return read_model(path)
