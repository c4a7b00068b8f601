"""The pulsars that the picker offers."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

from ptanoise_core.data.feather import feather_files, read_feather
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.errors import InputError
from ptanoise_core.model.demo import STORIES, demo_pulsar
from ptanoise_core.model.variants import unused_name

Loader = Callable[[], Pulsar]


def scan(folders: Sequence[Path]) -> dict[str, Loader]:
    """Loaders by label: the files under `folders`, then the demos. No file is opened."""
    found: dict[str, Loader] = {}
    for folder in folders:
        prefix = f"{folder.resolve().name}/" if len(folders) > 1 else ""
        # A folder that has been emptied since the server started leaves the others on offer.
        with suppress(InputError):
            for path in feather_files(folder):
                label = prefix + path.relative_to(folder).with_suffix("").as_posix()
                found[unused_name(label, found)] = partial(_load, path)
    return found | {f"{name} (simulated)": partial(demo_pulsar, name) for name in STORIES}


def _load(path: Path) -> Pulsar:
    return _cached(path, path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=12)
def _cached(path: Path, modified: int) -> Pulsar:
    return read_feather(path)
