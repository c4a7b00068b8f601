"""Opening pulsars by label, and finding them again by their content."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NoReturn

from ptanoise_core.data.formats.paths import read_converted
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.errors import InputError
from ptanoise_core.jobs.conversion import Progress, Reader
from ptanoise_core.jobs.fairness import Workers
from ptanoise_core.model.demo import demo_pulsar
from ptanoise_core.store.integrity import stored_pulsar
from ptanoise_core.store.run import Run

from ..presets import Preset, presets_by_name
from .catalog import Source
from .site import Services

_TAG = 6


@dataclass(frozen=True, eq=False)
class DataSet:
    """`version` is that of its file when it was read. A run's stored copy has no `source`."""

    label: str
    pulsar: Pulsar
    source: Source | None = None
    version: tuple = ()

    @property
    def fingerprint(self) -> str:
        return self.pulsar.full_fingerprint

    @cached_property
    def presets(self) -> dict[str, Preset]:
        return presets_by_name(self.pulsar)


def version_of(source: Source) -> tuple:
    """Changes when the file is replaced or removed."""
    try:
        stat = source.path and source.path.stat()
    except OSError:
        return ("removed",)
    return (stat.st_ino, stat.st_size, stat.st_mtime_ns) if stat else ()


@lru_cache(maxsize=12)
def _converted(path: Path, version: tuple) -> Pulsar:
    return read_converted(path)


def _no_workers() -> NoReturn:
    raise InputError("These files have not been converted.")


class DataSets:
    """Those of one page. Its methods read files, so they belong in the background."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self.sources = services.catalog.pulsars()

    def rescan(self) -> None:
        self.sources = self._services.catalog.pulsars()

    def is_current(self, data: DataSet) -> bool:
        if data.source is None:
            return self._services.store.copy_of(data.fingerprint) is not None
        return version_of(data.source) == data.version

    def read(
        self,
        label: str,
        ephemeris: str,
        progress: Progress = lambda share: None,
        converts: bool = True,
    ) -> DataSet:
        """Whatever the label's file holds now. An empty `ephemeris` means the server's."""
        if label not in self.sources:
            self.rescan()
        if (source := self.sources.get(label)) is None or version_of(source) == ("removed",):
            raise InputError(f"This server offers no pulsar '{label}'.")
        version = version_of(source)
        if source.path is None:
            pulsar = demo_pulsar(source.demo)
        elif source.is_quick:
            pulsar = _converted(source.path, version)
        else:
            reader = self._reader(source, ephemeris, converts)
            pulsar = reader.read(source.path, root=source.root, progress=progress)
        return DataSet(label, pulsar, source, version)

    def first_readable(self) -> tuple[DataSet, list[str]]:
        """With the faults of the files before it. The simulated pulsars, at least, need no file."""
        faults: list[str] = []
        for label in [label for label, source in self.sources.items() if source.is_quick]:
            try:
                return self.read(label, ""), faults
            except (InputError, OSError) as error:
                faults.append(str(error))
        raise InputError(" ".join(faults))

    def _reader(self, source: Source, ephemeris: str, converts: bool) -> Reader:
        services, usual = self._services, self._services.site.corrections
        workers: Callable[[], Workers] = services.workers if converts else _no_workers
        # Everyone shares the conversions of the server's own files.
        cache = services.store if source.root else services.site.store
        return Reader(cache, workers, replace(usual, ephemeris=ephemeris or usual.ephemeris))

    def find(self, label: str, fingerprint: str, ephemeris: str) -> DataSet:
        """Exactly these data: under their label, or else as a run has stored them."""
        try:
            if (data := self.read(label, ephemeris)).fingerprint == fingerprint:
                return data
            fault = f"'{label}' no longer holds the data that were opened here."
        except InputError as error:
            fault = str(error)
        if path := self._services.store.copy_of(fingerprint):
            return _stored(stored_pulsar(path))
        raise InputError(fault)

    def of_run(self, run: Run, ephemeris: str) -> DataSet:
        """Under the label of a file that holds its data, if its own or the file's name tells."""
        self.rescan()
        names = {run.record["pulsar"], *run.provenance().source[:1]}
        for label, source in self.sources.items():
            file = source.path.name if source.path else source.demo
            if any(name in file for name in names):
                with suppress(InputError, OSError):
                    if run.is_of((data := self.read(label, ephemeris, converts=False)).pulsar):
                        return data
        return _stored(run.pulsar)


def _stored(pulsar: Pulsar) -> DataSet:
    return DataSet(f"stored/{pulsar.name} ({pulsar.fingerprint[:_TAG]})", pulsar)
