"""The pulsars and chains on offer. A browser knows them only by their labels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ptanoise_core.data.formats.paths import is_par, nine_year_pars, pulsar_files, read_converted
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.interop.chains import chain_paths
from ptanoise_core.jobs.conversion import Progress, Reader
from ptanoise_core.model.demo import STORIES, demo_pulsar
from ptanoise_core.model.variants import unused_name
from ptanoise_core.store.library import Library


@dataclass(frozen=True)
class Source:
    """A file, or else a way to `make` the pulsar. `root` is the upload that holds the file."""

    path: Path | None = None
    root: Path | None = None
    make: Callable[[], Pulsar] | None = None

    @property
    def is_quick(self) -> bool:
        return self.path is None or not is_par(self.path)

    def load(self, reader: Reader, progress: Progress = lambda share: None) -> Pulsar:
        if self.make is not None:
            return self.make()
        assert self.path is not None
        if is_par(self.path):
            return reader.read(self.path, root=self.root, progress=progress)
        return _cached(self.path, self.path.stat().st_mtime_ns)


@lru_cache(maxsize=12)
def _cached(path: Path, modified: int) -> Pulsar:
    return read_converted(path)


@dataclass(frozen=True)
class Catalog:
    """No file is opened to list it."""

    folders: Sequence[Path]
    public: Path
    library: Library

    def _labelled(self, find: Callable[[Path], list[Path]]) -> Iterator[tuple[str, Source]]:
        many = len(self.folders) > 1
        places = [(f"{f.resolve().name}/" if many else "", f, None) for f in self.folders]
        places += [("", self.public, None)]
        for prefix, folder, root in (*places, *(("mine/", f, f) for f in self.library.additions())):
            for path in find(folder):
                name = path.relative_to(folder).as_posix() if path != folder else "chain"
                if path.suffix.lower() == ".feather":
                    name = name.removesuffix(path.suffix)
                yield prefix + name, Source(path, root)

    def pulsars(self) -> dict[str, Source]:
        found = list(self._labelled(pulsar_files))
        found += [(f"{n} (simulated)", Source(make=lambda n=n: demo_pulsar(n))) for n in STORIES]  # type: ignore[misc]
        found += [(f"NANOGrav 9-year/{p.name.split('_')[0]}", Source(p)) for p in nine_year_pars()]
        return _unique(found)

    def chains(self) -> dict[str, Source]:
        return _unique(list(self._labelled(chain_paths)))


def _unique(labelled: list[tuple[str, Source]]) -> dict[str, Source]:
    found: dict[str, Source] = {}
    for label, source in labelled:
        found[unused_name(label, found) if label in found else label] = source
    return found
