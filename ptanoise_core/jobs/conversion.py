"""Reading any pulsar file. par and tim files are converted on Dask once, and then cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from ..data.formats.feather import encode_feather, read_feather
from ..data.formats.paths import is_par, read_converted, tim_of, visible_files
from ..data.partim.barycentre import Batch, barycentre, make_plan
from ..data.partim.pair import ParTim
from ..data.pulsar import Pulsar
from ..errors import InputError, naming, read_bytes
from ..files import write_atomically
from ..store.store import RunStore

if TYPE_CHECKING:
    from .fairness import Workers

BATCH_TOAS = 2000
Progress = Callable[[float], object]


@dataclass(frozen=True)
class Corrections:
    """A folder of clock files, and an ephemeris by name or file. By default PINT downloads."""

    clock: Path | None = None
    ephemeris: str | None = None
    offline: bool = False

    def clock_files(self) -> dict[str, Path]:
        if self.clock is not None and not self.clock.is_dir():
            raise InputError(f"{self.clock} is not a folder of clock files.")
        return {path.name: path for path in visible_files(self.clock)} if self.clock else {}

    def digest(self) -> str:
        files = [*self.clock_files().values(), Path(self.ephemeris or "")]
        stamps = [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files if f.is_file()]
        return repr((stamps, (self.ephemeris or "").lower()))


@dataclass(frozen=True)
class Reader:
    """`workers` is called only if there is something to convert."""

    store: RunStore
    workers: Callable[[], Workers]
    corrections: Corrections = Corrections()

    def read(
        self,
        path: Path,
        tim: Path | None = None,
        root: Path | None = None,
        progress: Progress = lambda share: None,
    ) -> Pulsar:
        """With `root`, only files inside that folder are read."""
        if tim is None and not is_par(path):
            return read_converted(path)
        files = ParTim(path, tim or tim_of(path, root), root)
        made_by = (version("ptanoise"), version("pint-pulsar"))
        key = hashlib.sha256(repr((files.digest, self.corrections.digest(), made_by)).encode())
        cached = self.store.home / "converted" / f"{key.hexdigest()[:24]}.feather"
        with suppress(InputError):
            return read_feather(cached)
        with naming(path):
            pulsar = self._convert(files, progress)
        ephemeris = self.corrections.ephemeris
        options = ("--ephem", Path(ephemeris).name) if ephemeris else ()
        pulsar = pulsar.sourced(path.name, "--tim", files.tim.files[0].name, *options)
        write_atomically(cached, encode_feather(pulsar))
        return pulsar

    def _convert(self, files: ParTim, progress: Progress) -> Pulsar:
        progress(0.0)
        workers, chosen = self.workers(), self.corrections
        arguments = (files.model, files.sites, chosen.ephemeris, chosen.offline)
        plan, clocks = workers.result(workers.submit(make_plan, *arguments)), None
        if chosen.clock is not None:
            found = chosen.clock_files()
            if missing := [name for name in plan.clock_files if name not in found]:
                raise InputError(f"The folder of clock files lacks {', '.join(missing)}.")
            clocks = {name: read_bytes(found[name]) for name in plan.clock_files}
        work = partial(barycentre, plan, clocks)
        futures = [workers.submit(work, text) for text in files.tim_texts(BATCH_TOAS)]
        batches: list[Batch] = []
        for future in futures:
            progress((len(batches) + 0.5) / (len(futures) + 0.5))
            batches.append(workers.result(future))
        progress(1.0)
        return files.pulsar(plan, batches)
