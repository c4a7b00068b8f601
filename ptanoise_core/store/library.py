"""The files that a user has added to a store: uploads, cuts and simulations."""

import re
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..data.formats.feather import encode_feather, feather_bytes
from ..data.formats.hdf5 import hdf5_bytes
from ..data.formats.paths import (
    HDF5_SUFFIXES,
    is_par,
    pulsar_files,
    read_converted,
    refuse_pickle,
    tim_of,
    visible_files,
)
from ..data.partim.pair import ParTim
from ..data.pulsar import Pulsar
from ..errors import InputError, naming, read_bytes
from ..interop.chains import chain_files, chain_paths, read_chain
from .archives import check_upload_size, inside, unpack
from .bundle import MANIFEST, adopt
from .job import ids_in, new_id
from .run import Run
from .store import RunStore


@dataclass(frozen=True)
class Added:
    pulsars: list[Path]
    chains: list[Path]
    runs: list[Run]


class Library:
    """Each addition is a folder of its own, which appears whole or not at all."""

    def __init__(self, store: RunStore) -> None:
        self.store, self.folder = store, store.home / "library"

    def additions(self) -> list[Path]:
        """Oldest first."""
        return [self.folder / name for name in reversed(ids_in(self.folder))]

    def staging(self) -> tempfile.TemporaryDirectory:
        """A place to gather files for `add`."""
        return tempfile.TemporaryDirectory(prefix=".", dir=self.folder, ignore_cleanup_errors=True)

    def add_pulsar(self, pulsar: Pulsar, suffix: str) -> Path:
        """Unless the same data are there under that name."""
        name = f"{re.sub(r'[^\w+-]', '_', pulsar.name)[:80]}-{suffix}.feather"
        for path in (addition / name for addition in self.additions()):
            with suppress(InputError, OSError):
                if read_converted(path).full_fingerprint == pulsar.full_fingerprint:
                    return path
        if self.store.quota:
            self.store.quota.check_data_sets(len(self.additions()))
        with self.staging() as folder:
            (Path(folder) / name).write_bytes(encode_feather(pulsar))
            return self._publish(Path(folder)) / name

    def add_copies(self, paths: list[Path]) -> Added:
        """Of files and folders on this machine."""
        if missing := [path for path in paths if not path.exists()]:
            raise InputError(f"There is no file or folder {missing[0]}.")
        files = [(f, p) for p in paths for f in (visible_files(p) if p.is_dir() else [p])]
        check_upload_size(sum(file.stat().st_size for file, _ in files))
        with self.staging() as folder:
            for file, given in files:
                name = Path(given.resolve().name, file.relative_to(given))
                target = inside(Path(folder), name.as_posix())
                if target.exists():
                    raise InputError(f"Two of the files are named {name}.")
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)
            return self.add(Path(folder))

    def add(self, folder: Path) -> Added:
        """Check the staged files, and keep them only if all that they hold can be read."""
        _unpack_all(folder)
        bundles = [path.parent for path in visible_files(folder) if path.name == MANIFEST]
        pulsars, chains = (
            [path for path in found if not any(path.is_relative_to(each) for each in bundles)]
            for found in (pulsar_files(folder), chain_paths(folder))
        )
        if not (bundles or pulsars or chains):
            for path in visible_files(folder):
                refuse_pickle(path)
            raise InputError(
                "Found no pulsar (feather, HDF5, or par with tim), no chain and no run bundle."
            )
        for path in pulsars:
            if is_par(path):
                ParTim(path, tim_of(path, folder), folder)
            else:
                self.store.mend(read_converted(path))
        for path in chains:
            read_chain(path)
        runs = [adopt(each, self.store) for each in bundles]
        for each in bundles:
            shutil.rmtree(each)
        kept = self._publish(folder) if pulsars or chains else folder
        pulsars = [kept / path.relative_to(folder) for path in pulsars]
        chains = [kept / path.relative_to(folder) for path in chains]
        return Added(pulsars, chains, runs)

    def remove(self, path: Path) -> None:
        """One pulsar or chain, with the files that nothing else of its upload needs.

        Runs keep their own copy of the data.
        """
        addition = self.folder / path.relative_to(self.folder).parts[0]
        entries = [*pulsar_files(addition), *chain_paths(addition)]
        if path not in entries:
            return
        if entries == [path]:
            shutil.rmtree(addition.rename(addition.with_name(f".{addition.name}")))
            return
        needed = {file for each in entries if each != path for file in _files_of(each, addition)}
        for file in _files_of(path, addition):
            if file not in needed:
                file.unlink(missing_ok=True)
        addition.touch()

    def _publish(self, folder: Path) -> Path:
        return folder.rename(self.folder / new_id())


def _files_of(entry: Path, root: Path) -> list[Path]:
    files = chain_files(entry)
    if entry.is_file() and is_par(entry):
        with suppress(InputError):
            files += ParTim(entry, tim_of(entry, root), root).tim.files
    return [path.resolve() for path in files]


def _unpack_all(folder: Path) -> None:
    archives = [path for path in visible_files(folder) if path.suffix.lower() == ".zip"]
    size = sum(path.stat().st_size for path in visible_files(folder) if path not in archives)
    for path in archives:
        with naming(path):
            size += unpack(path, path.with_suffix(""), size)
        path.unlink()
    # Feather and HDF5 files are compressed too.
    size = 0
    for path in visible_files(folder):
        if path.suffix.lower() in (".feather", ".core", *HDF5_SUFFIXES):
            refuse_pickle(path)
        with naming(path):
            size += _unpacked_size(path)
        check_upload_size(size)


def _unpacked_size(path: Path) -> int:
    if path.suffix.lower() == ".feather":
        return feather_bytes(read_bytes(path))
    is_hdf5 = path.suffix.lower() in (".core", *HDF5_SUFFIXES)
    return hdf5_bytes(path) if is_hdf5 else path.stat().st_size
