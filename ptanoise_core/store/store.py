"""The run store: a folder that any number of processes can use at once. See docs/runs.md."""

import os
import platform
import re
import shutil
import time
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from ..data.formats.feather import encode_feather
from ..data.pulsar import Pulsar
from ..errors import InputError, suggest
from ..evidence.comparison import EvidenceConditions, model_identity
from ..files import write_atomically, write_json
from ..model.array import ArrayModel
from ..model.bound import BoundModel
from ..model.model import stating_density_prior
from ..model.modelfile import model_to_toml
from ..model.registry import KERNELS
from ..model.wind import N_EXCESS
from ..sampling.forecast import segment_sweeps
from .array_record import array_entries
from .array_run import ArrayRun
from .integrity import pulsar_fault
from .job import FORMAT, Job, OfPulsar, ids_in, is_id, new_id
from .model_selection import ModelSelection, SelectionStatus
from .quota import Quota
from .records import DEFAULT_ESS, Settings, Status, chosen_seed
from .run import Run
from .sampled import Sampled

_PACKAGES = ("ptanoise", "numpy", "scipy", "numba", "scikit-learn", "arviz-stats", "distributed")


class RunStore:
    """`lent` gives the folders of other owners' runs that appear in it, to be read only."""

    def __init__(
        self,
        home: Path | str | None = None,
        quota: Quota | None = None,
        lent: Callable[[], Sequence[Path]] = tuple,
    ) -> None:
        self.quota, self._lent = quota, lent
        self.home = Path(home).expanduser().absolute() if home else user_data_path("ptanoise")
        self.public = self.home / "public"
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            for name in ("runs", "selections", "arrays", "pulsars", "library", "converted"):
                (self.home / name).mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot use {self.home} as the run store: {error.strerror}."
            ) from error

    def create(
        self,
        bound: BoundModel,
        seed: int | None = None,
        ess: int = DEFAULT_ESS,
        max_sweeps: int | None = None,
        noise_dictionary: dict[str, Any] | None = None,
    ) -> Run:
        """A new run with no draws."""
        settings = Settings.of(seed, ess, max_sweeps, segment_sweeps(bound))
        self._admit(settings, bound.n_columns)
        is_known, conditions = bound.pulsar.wind_is_known, EvidenceConditions.of(bound)
        model = bound.model if is_known else stating_density_prior(bound.model, N_EXCESS)
        model_file = model_to_toml(model).encode()
        record = {
            "title": bound.model.title,
            "parameters": bound.free_names,
            "identity": model_identity(bound),
            "footing": {key: getattr(conditions, key) for key in ("data", "timing", "fixed_white")},
            "model_crc32": zlib.crc32(model_file),
            "noise_dictionary": noise_dictionary,
        } | _versions(bound.model.plug_ins)
        draft = Run(self._draft(Run, self._keep(bound.pulsar) | record))
        (draft.folder / "rounds").mkdir()
        write_atomically(draft.folder / "model.toml", model_file)
        draft.reopen(settings, Status())
        run = self._opened(Run, _publish(draft))
        run.bound = bound
        return run

    def create_selection(
        self, pulsar: Pulsar, protocol: str, quick: bool, seed: int | None
    ) -> ModelSelection:
        if self.quota:
            raise InputError("Automatic selection takes more runs than this demo allows.")
        record = {"protocol": protocol, "quick": quick, "seed": chosen_seed(seed)}
        draft = ModelSelection(self._draft(ModelSelection, self._keep(pulsar) | record))
        draft.report(SelectionStatus())
        return ModelSelection(_publish(draft))

    def create_array(
        self, model: ArrayModel, names: dict[str, str], matrices: bytes, settings: Settings
    ) -> ArrayRun:
        """`names` holds its "title" and "identity"."""
        self._admit(settings, model.shared.modes * len(model.pulsars))
        plug_ins = KERNELS.versions(process.kernel for process in model.processes)
        record = names | array_entries(model) | _versions(plug_ins)
        draft = ArrayRun(self._draft(ArrayRun, record))
        (draft.folder / "rounds").mkdir()
        write_atomically(draft.folder / "matrices.npz", matrices)
        draft.reopen(settings, Status())
        return self._opened(ArrayRun, _publish(draft))

    def array_runs(self) -> list[ArrayRun]:
        """Newest first."""
        return [self._opened(ArrayRun, folder) for folder in self._folders("array").values()]

    def sampled(self) -> list[Sampled]:
        """Runs of pulsars and of arrays, newest first."""
        return sorted([*self.runs(), *self.array_runs()], key=lambda run: run.id, reverse=True)

    def open_sampled(self, run_id: str) -> Run | ArrayRun:
        folder = self._folders("array").get(run_id)
        return self._opened(ArrayRun, folder) if folder else self.open(run_id)

    def adopt(self, run_id: str, pulsar: Pulsar, files: Mapping[str, bytes]) -> Run:
        """Add another store's run. It keeps its id, unless that is taken by a run that differs."""
        folder = self.home / "runs" / (run_id if is_id(run_id) else new_id())
        paths = {folder / name: content for name, content in files.items()}
        if not all(p.exists() and p.read_bytes() == content for p, content in paths.items()):
            draft = Run(self.home / "runs" / f".{new_id()}")
            (draft.folder / "rounds").mkdir(parents=True)
            for name, content in files.items():
                write_atomically(draft.folder / name, content)
            self._write_copy(pulsar, draft.copy_name)
            folder = _publish(draft) if folder.exists() else draft.folder.rename(folder)
        self.mend(pulsar)
        return Run(folder)

    def _keep(self, pulsar: Pulsar) -> dict[str, Any]:
        """Store the data. Returns the entries by which a record names them."""
        data, copy = pulsar.fingerprint, pulsar.full_fingerprint
        self._write_copy(pulsar, copy)
        self.mend(pulsar)
        return {"pulsar": pulsar.name, "data": data} | ({} if copy == data else {"copy": copy})

    def mend(self, pulsar: Pulsar) -> None:
        """Write again those copies of these data that jobs need, if damaged or lost."""
        names = {pulsar.fingerprint, pulsar.full_fingerprint}
        if faulty := {name for name in names if pulsar_fault(self._copy_path(name))}:
            jobs: list[OfPulsar] = [*self.runs_on(pulsar), *self.selections_of(pulsar)]
            for name in faulty & {job.copy_name for job in jobs}:
                self._write_copy(pulsar, name)

    def _write_copy(self, pulsar: Pulsar, name: str) -> None:
        """Under either of its fingerprints, unless a whole copy is there."""
        if not pulsar_fault(path := self._copy_path(name)):
            return
        if name != pulsar.full_fingerprint:
            # The plain fingerprint vouches for no planets, and for no flag but the backends'.
            flag = pulsar.provenance.backend_flag
            flags = {flag: pulsar.backends} if flag else {}
            pulsar = replace(pulsar, flags=flags, planets={}, velocities={})
        write_atomically(path, encode_feather(pulsar))

    def copy_of(self, fingerprint: str) -> Path | None:
        """The stored data of this full fingerprint: the store's own, or those of a lent run."""
        if not re.fullmatch(r"[0-9a-f-]{24,41}", fingerprint):
            return None
        if (path := self._copy_path(fingerprint)).exists():
            return path
        lent = filter(_record, map(Run, self._lent()))
        return next((run.pulsar_path for run in lent if run.copy_name == fingerprint), None)

    def _copy_path(self, name: str) -> Path:
        return self.home / "pulsars" / f"{name}.feather"

    def _draft(self, kind: type[Job], record: dict[str, Any]) -> Path:
        """A hidden folder, so that the job appears in the store whole or not at all."""
        folder = self.home / f"{kind.noun}s" / f".{new_id()}"
        folder.mkdir()
        created = datetime.now(UTC).isoformat()
        common = {"format": FORMAT, "created": created}
        write_json(folder / f"{kind.noun}.json", common | record)
        return folder

    def ids(self) -> list[str]:
        return list(self._folders("run"))

    def revision(self) -> int:
        """Changes whenever a run reports, and is cheaper than reading them."""
        tick, lent = int(4 * time.monotonic()), tuple(self._lent())
        return _revision(self.home, lent, tick)

    def open(self, run_id: str) -> Run:
        return self._opened(Run, self._folder_of("run", run_id))

    def _folder_of(self, noun: str, job_id: str) -> Path:
        if job_id not in (known := self._folders(noun)):
            hint = suggest(job_id, known) if known else f"It holds no {noun}s."
            raise InputError(f"There is no {noun} '{job_id}' in {self.home}. {hint}")
        return known[job_id]

    def _folders(self, noun: str) -> dict[str, Path]:
        """By id, newest first."""
        parent = self.home / f"{noun}s"
        owned = {name: parent / name for name in ids_in(parent)}
        lent = {folder.name: folder for folder in self._lent()} if noun == "run" else {}
        return dict(sorted((lent | owned).items(), reverse=True)) if lent else owned

    def _opened[AnyJob: Job](self, kind: type[AnyJob], folder: Path) -> AnyJob:
        job = kind(folder)
        job.quota, job.is_read_only = (
            self.quota,
            not str(folder).startswith(f"{self.home}{os.sep}{kind.noun}s"),
        )
        return job

    def _admit(self, settings: Settings, columns: int) -> None:
        if self.quota:
            self.quota.check_size(columns)
            self.quota.check_settings(settings)
            self.quota.check_stored(sum(not run.is_read_only for run in self.sampled()))

    def runs(self) -> list[Run]:
        """Newest first, by the second."""
        return [self._opened(Run, folder) for folder in self._folders("run").values()]

    def runs_of(self, pulsar_name: str) -> list[Run]:
        """The readable runs of a pulsar, on any of its data sets."""
        return [run for run in self.runs() if _record(run).get("pulsar") == pulsar_name]

    def runs_on(self, pulsar: Pulsar) -> list[Run]:
        """Those of just this data set, whatever flags and planets came with it."""
        return self.runs_by_data().get(pulsar.fingerprint, [])

    def runs_by_data(self) -> dict[str, list[Run]]:
        """The readable runs, by their data's fingerprint."""
        found: dict[str, list[Run]] = {}
        for run in filter(_record, self.runs()):
            found.setdefault(run.record["data"], []).append(run)
        return found

    def selections(self) -> list[ModelSelection]:
        folder = self.home / "selections"
        return [ModelSelection(folder / each) for each in ids_in(folder)]

    def selections_of(self, pulsar: Pulsar) -> list[ModelSelection]:
        return [each for each in self.selections() if _record(each) and each.is_of(pulsar)]

    def find(self, bounds: list[BoundModel], seed: int | None = None) -> list[Run | None]:
        """For each model, the stored run of it that has come furthest, with this seed if given."""
        by_data, found = self.runs_by_data(), []
        for bound in bounds:
            identity = model_identity(bound)
            runs = by_data.get(bound.pulsar.fingerprint, [])
            alike = [r for r in runs if r.record["identity"] == identity and r.is_of(bound.pulsar)]
            found.append(_furthest(alike, seed))
        return found

    def delete(self, run: Job) -> None:
        lock = run.claim()
        try:
            hidden = run.folder.rename(run.folder.with_name(f".{run.id}"))
        finally:
            lock.release()
        shutil.rmtree(hidden)


@lru_cache(maxsize=64)
def _revision(home: Path, lent: tuple[Path, ...], tick: int) -> int:
    """Every open page asks for it, so within a `tick` they share one answer."""
    owned = (f"{home}/{kind}/{name}" for kind in ("runs", "arrays") for name in ids_in(home / kind))
    return hash(tuple((folder, _reported(folder)) for folder in (*owned, *map(str, lent))))


def _reported(folder: str) -> int:
    try:
        return os.stat(f"{folder}/status.json").st_mtime_ns  # noqa: PTH116  (a Path takes longer)
    except OSError:
        return 0


def _versions(plug_ins: dict[str, str]) -> dict[str, Any]:
    ours = {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}
    return {"versions": ours | plug_ins, "plug_ins": list(plug_ins)}


def _publish(draft: Job) -> Path:
    return draft.folder.rename(draft.folder.with_name(draft.id.removeprefix(".")))


def _furthest(runs: list[Run], seed: int | None) -> Run | None:
    """Of equals, the oldest. `runs` has the newest first."""
    progress = {}
    for run in reversed(runs):
        status = run.status()
        if status.state != "damaged" and seed in (None, run.settings.seed):
            progress[run] = (status.converged, not run.is_read_only, status.rounds)
    return max(progress, key=progress.__getitem__, default=None)


def _record(job: Job) -> dict[str, Any]:
    with suppress(InputError):
        return job.record
    return {}
