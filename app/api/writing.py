"""Writing new files. Nothing is replaced, and a failure leaves nothing behind."""

from contextlib import ExitStack
from pathlib import Path

from ptanoise_core.errors import InputError
from ptanoise_core.store.archives import zipped

from .inputs import Location


def write_new(path: Location, content: bytes) -> None:
    """A file that could not be finished is removed, or it would block the next attempt."""
    target = Path(path).expanduser()
    try:
        with ExitStack() as undo:
            with target.open("xb") as file:
                undo.callback(target.unlink)
                file.write(content)
            undo.pop_all()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def write_files(path: Location, files: dict[str, bytes]) -> None:
    """As a zip file if it is so named, or else as a new folder. A failure leaves nothing."""
    path = Path(path).expanduser()
    if path.suffix.lower() == ".zip":
        return write_new(path, zipped(files))
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"Cannot write {path}: it exists.")
    with ExitStack() as undo:
        for name, content in files.items():
            for folder in reversed((path / name).parents):
                if not folder.exists():
                    folder.mkdir()
                    undo.callback(folder.rmdir)
            write_new(path / name, content)
            undo.callback((path / name).unlink)
        undo.pop_all()
    return None
