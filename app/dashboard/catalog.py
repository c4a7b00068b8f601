"""The pulsars that the picker offers."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path

from ptanoise_core.data.feather import read_feather
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.errors import InputError
from ptanoise_core.model.demo import STORIES, demo_pulsar

Loader = Callable[[], Pulsar]


def check_folders(folders: Sequence[Path]) -> None:
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"--data {folder} is not a folder.")
        if not any(folder.rglob("*.feather")):
            raise InputError(f"--data {folder} holds no .feather files.")


def scan(folders: Sequence[Path]) -> dict[str, Loader]:
    """Loaders by label: the files under `folders`, then the demos. No file is opened."""
    found: dict[str, Loader] = {}
    for folder in folders:
        prefix = f"{folder.resolve().name}/" if len(folders) > 1 else ""
        for path in sorted(folder.rglob("*.feather")):
            if not path.name.startswith("."):
                label = prefix + path.relative_to(folder).with_suffix("").as_posix()
                found[unused_label(label, found)] = partial(_load, path)
    return found | {f"{name} (simulated)": partial(demo_pulsar, name) for name in STORIES}


def unused_label(label: str, taken: dict[str, Loader]) -> str:
    numbered = (f"{label} ({number})" for number in range(2, len(taken) + 2))
    return next(each for each in (label, *numbered) if each not in taken)


def _load(path: Path) -> Pulsar:
    return _cached(path, path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=12)
def _cached(path: Path, modified: int) -> Pulsar:
    return read_feather(path)
