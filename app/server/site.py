"""What one server holds, and the part of it that each user gets."""

import hashlib
import logging
import re
import shutil
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ptanoise_core.data.downloads import GITHUB
from ptanoise_core.errors import InputError
from ptanoise_core.jobs.conversion import Corrections
from ptanoise_core.jobs.coordinator import Coordinator
from ptanoise_core.jobs.fairness import Workers
from ptanoise_core.model.demo import STORIES
from ptanoise_core.store.library import Library
from ptanoise_core.store.quota import Quota
from ptanoise_core.store.records import DEFAULT_ESS
from ptanoise_core.store.sharing import Shares
from ptanoise_core.store.store import RunStore
from ptanoise_core.workflows.protocols import launch_selection

from ..examples import EXAMPLES, SEED, injected_model
from .access import Mode
from .catalog import Catalog

logger = logging.getLogger("ptanoise")
_VISIT_SECONDS = 86400


@dataclass(frozen=True)
class Site:
    """With a token, `store` is the one user's. Otherwise each user has a store inside it."""

    folders: Sequence[Path]
    store: RunStore
    coordinator: Coordinator
    mode: Mode = "token"
    corrections: Corrections = Corrections()
    download_source: str = GITHUB
    _launching: dict[Path, threading.Lock] = field(default_factory=dict, repr=False)

    def services(self, user: str = "") -> Services:
        if self.mode == "token":
            return Services(self, self.store)
        readable = re.sub(r"[^A-Za-z0-9]", "_", user)[:30]
        name = f"{readable}-{hashlib.sha256(user.encode()).hexdigest()[:16]}"
        home, borrowed = self._homes / name, list[str]()
        if self.mode == "demo":
            self._forget_visitors()
        store = RunStore(
            home, Quota() if self.mode == "demo" else None, lambda: self._lent(borrowed)
        )
        home.touch()
        return Services(self, store, user, borrowed)

    def launching(self, store: RunStore) -> threading.Lock:
        """Held from looking for a run to starting it, so that asking twice starts one."""
        return self._launching.setdefault(store.home, threading.Lock())

    @property
    def shares(self) -> Shares:
        return Shares(self.store.home)

    @property
    def _homes(self) -> Path:
        return self.store.home / ("visitors" if self.mode == "demo" else "users")

    def _lent(self, borrowed: list[str]) -> list[Path]:
        """Asked each time, so that a link that is withdrawn stops working at once."""
        folders = [run.folder for run in self.store.runs()] if self.mode == "demo" else []
        for secret in borrowed:
            with suppress(InputError):
                folders.append(self.shares.folder_of(secret))
        return folders

    def _forget_visitors(self) -> None:
        for home in self._homes.glob("*"):
            with suppress(OSError):
                if home.stat().st_mtime < time.time() - _VISIT_SECONDS:
                    shutil.rmtree(home)

    def take_up_work(self) -> None:
        """Go on with what the last server left, and give a demo its examples' runs."""
        for store in (self.store, *map(RunStore, sorted(self._homes.glob("*")))):
            # Selections come last, and so find their runs already going.
            jobs: list[Any] = [*reversed(store.sampled()), *store.selections()]
            for job in jobs:
                if job.was_served and job.status().state == "interrupted":
                    try:
                        if job.noun == "selection":
                            launch_selection(job, store, self.coordinator)
                        else:
                            self.coordinator.launch(job, queued=True)
                    except (InputError, OSError) as error:
                        logger.warning("The %s %s cannot go on: %r", job.noun, job.id, str(error))
        if self.mode == "demo":
            bounds = [bound for example in EXAMPLES.values() for bound in example.models]
            bounds += map(injected_model, STORIES) if not self.store.ids() else ()
            self.coordinator.ensure(self.store, bounds, DEFAULT_ESS, SEED)


@dataclass(frozen=True)
class Services:
    """What one page can reach. `borrowed` are the secrets of the share links that it has opened."""

    site: Site
    store: RunStore
    user: str = ""
    borrowed: list[str] = field(default_factory=list)

    @property
    def coordinator(self) -> Coordinator:
        return self.site.coordinator

    @property
    def catalog(self) -> Catalog:
        return Catalog(self.site.folders, self.site.store.public, Library(self.store))

    @property
    def is_demo(self) -> bool:
        return self.site.mode == "demo"

    @property
    def running(self) -> int:
        return self.coordinator.running(self.store.home)

    def workers(self) -> Workers:
        return self.coordinator.workers_for(self.store.home)

    def discreet(self, text: str) -> str:
        """Other users of a server need not learn where it keeps things."""
        places = [self.store.home, self.site.store.home, *self.site.folders]
        for place in places if self.site.mode != "token" else ():
            text = text.replace(str(place.absolute()), "the server's files")
        return text
