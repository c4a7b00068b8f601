"""A run with its data in one file, for another machine's store."""

import json
import zipfile
from pathlib import Path

from ..data.feather import read_feather
from ..errors import InputError, read_bytes, read_json
from .archives import check_upload_size, zipped
from .job import FORMAT
from .run import Run
from .store import RunStore

MANIFEST = "ptanoise-bundle.json"
_FILES = ("run.json", "model.toml", "settings.json", "status.json")


def _contents(folder: Path) -> dict[str, bytes]:
    """The status is read first, so that it never counts rounds that the copy lacks."""
    files = {name: read_bytes(folder / name) for name in _FILES}
    rounds = sorted(folder.glob("rounds/[0-9]*.npz"))
    return files | {f"rounds/{path.name}": read_bytes(path) for path in rounds}


def bundle(run: Run) -> bytes:
    files = {f"run/{name}": content for name, content in _contents(run.folder).items()}
    manifest = json.dumps({"format": FORMAT, "run": run.id}).encode()
    return zipped({MANIFEST: manifest, "pulsar.feather": read_bytes(run.pulsar_path), **files})


def adopt(folder: Path, store: RunStore) -> Run:
    """Copy an unpacked bundle into the store, once all of it has proved readable."""
    manifest = read_json(folder / MANIFEST)
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise InputError(f"The bundle is not of format {FORMAT}, which this ptanoise reads.")
    run = Run(folder / "run")
    run.pulsar = read_feather(folder / "pulsar.feather")
    if run.record["data"] != run.pulsar.fingerprint:
        raise InputError("The bundle's pulsar is not the one that its run was fitted to.")
    check_upload_size(sum(map(_unpacked_size, folder.glob("run/rounds/*.npz"))))
    status, width, _ = run.status(), len(run.bound.free_names), run.settings
    if status.state == "damaged":
        raise InputError(status.message)
    rounds = run.rounds()
    if len(rounds) < status.rounds or any(each.draws.shape[2:] != (width,) for each in rounds):
        raise InputError("The bundle lacks some of its run's draws.")
    return store.adopt(str(manifest.get("run")), run.pulsar, _contents(run.folder))


def _unpacked_size(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        raise InputError(f"The bundle's {path.name} is damaged.")
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())
