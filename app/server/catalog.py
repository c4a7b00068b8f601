"""The pulsars and chains on offer. A label never depends on what else is on offer."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ptanoise_core.data.formats.paths import is_par, nine_year_pars, pulsar_files
from ptanoise_core.interop.chains import chain_paths
from ptanoise_core.model.demo import STORIES
from ptanoise_core.model.variants import unused_name
from ptanoise_core.store.library import Library


@dataclass(frozen=True)
class Source:
    """A file, or else the name of a `demo`. `root` is the upload that holds the file."""

    path: Path | None = None
    root: Path | None = None
    demo: str = ""

    @property
    def is_quick(self) -> bool:
        return self.path is None or not is_par(self.path)


def demo_label(name: str) -> str:
    return f"{name} (simulated)"


@dataclass(frozen=True)
class Catalog:
    """No file is opened to list it."""

    folders: Sequence[Path]
    public: Path
    library: Library

    def pulsars(self) -> dict[str, Source]:
        found = [*self._served(pulsar_files), *self._own(pulsar_files)]
        found += [(demo_label(name), Source(demo=name)) for name in STORIES]
        found += [(f"NANOGrav 9-year/{p.name.split('_')[0]}", Source(p)) for p in nine_year_pars()]
        return _unique(found)

    def revision(self) -> list[tuple[Path, int]]:
        """Changes when files are added or removed here, and is cheaper than listing them."""
        with suppress(FileNotFoundError):
            folders = (*self.library.additions(), *self.public.glob("*"))
            return [(folder, folder.stat().st_mtime_ns) for folder in folders]
        return []

    def chains(self) -> dict[str, Source]:
        return _unique([*self._served(chain_paths), *self._own(chain_paths)])

    def own_files(self) -> dict[str, Source]:
        """The user's uploads, cuts and simulations."""
        return _unique([*self._own(pulsar_files), *self._own(chain_paths)])

    def _served(self, find: Callable[[Path], list[Path]]) -> Iterator[tuple[str, Source]]:
        many = len(self.folders) > 1
        places = [(f"{folder.resolve().name}/" if many else "", folder) for folder in self.folders]
        for prefix, folder in (*places, ("", self.public)):
            for path in find(folder):
                yield prefix + _name(path, folder), Source(path)

    def _own(self, find: Callable[[Path], list[Path]]) -> Iterator[tuple[str, Source]]:
        """An addition never changes and its id is never used again, so that tags its files."""
        for folder in self.library.additions():
            for path in find(folder):
                tag = folder.name.rpartition("-")[2]
                yield f"mine/{_name(path, folder)} ({tag})", Source(path, folder)


def _name(path: Path, folder: Path) -> str:
    name = path.relative_to(folder).as_posix() if path != folder else "chain"
    return name.removesuffix(path.suffix) if path.suffix.lower() == ".feather" else name


def _unique(labelled: list[tuple[str, Source]]) -> dict[str, Source]:
    """Only served folders of one name can clash, and their order is the command's."""
    found: dict[str, Source] = {}
    for label, source in labelled:
        found[unused_name(label, found) if label in found else label] = source
    return found
