"""A run with its data in one file, for another machine's store."""

import json
import zipfile
from functools import cached_property
from pathlib import Path

from ..data.formats.feather import read_feather
from ..data.pulsar import Provenance, Pulsar
from ..errors import InputError, read_bytes, read_json
from .archives import check_upload_size, zipped
from .job import FORMAT
from .run import Run
from .store import RunStore

MANIFEST = "ptanoise-bundle.json"
_FILES = ("run.json", "model.toml", "settings.json", "status.json")


def _contents(run: Run) -> dict[str, bytes]:
    """The status is read first, so that it never counts rounds that the copy lacks."""
    files = {name: read_bytes(run.folder / name) for name in _FILES}
    _ = run.provenance(), run.bound, run.settings
    return files | {f"rounds/{path.name}": read_bytes(path) for path in run.round_files()}


def bundle(run: Run) -> bytes:
    run.check_whole()
    files = {f"run/{name}": content for name, content in _contents(run).items()}
    manifest = json.dumps({"format": FORMAT, "run": run.id, "name": run.name}).encode()
    return zipped({MANIFEST: manifest, "pulsar.feather": read_bytes(run.pulsar_path), **files})


class _Unpacked(Run):
    """A bundle's run, whose data lie beside it."""

    @cached_property
    def pulsar(self) -> Pulsar:
        return read_feather(self.folder.parent / "pulsar.feather")

    def provenance(self) -> Provenance:
        if not self.is_of(self.pulsar):
            raise InputError("The bundle's pulsar is not the one that its run was fitted to.")
        return self.pulsar.provenance

    def _round_error(self, number: int) -> InputError:
        return InputError(f"The bundle lacks some of its run's draws, from round {number} on.")


def adopt(folder: Path, store: RunStore) -> Run:
    """Copy an unpacked bundle into the store, once all of it has proved readable."""
    manifest = read_json(folder / MANIFEST)
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise InputError(f"The bundle is not of format {FORMAT}, which this ptanoise reads.")
    check_upload_size(sum(map(_unpacked_size, folder.glob("run/rounds/*.npz"))))
    run = _Unpacked(folder / "run")
    run.check_whole()
    run.rename(str(manifest.get("name", "")))
    adopted = store.adopt(str(manifest.get("run")), run.pulsar, _contents(run))
    if run.name and not adopted.name:
        adopted.rename(run.name)
    return adopted


def _unpacked_size(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        raise InputError(f"The bundle's {path.name} is damaged.")
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())
