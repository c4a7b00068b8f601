"""Sharing workers between the owners of jobs."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

from dask.utils import funcname
from distributed import Client, Future

from .waiting import gather, reaching


class FairShare:
    """Fair queueing: tasks run in the order of their turns, and each owner counts its own turns.

    Tasks take about equally long, so owners get equal time however many jobs they have.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: WeakKeyDictionary[Future, tuple[Path, int]] = WeakKeyDictionary()

    def enqueue(self, owner: Path, submit: Callable[[int], Future]) -> Future:
        with self._lock:
            waiting = [entry for future, entry in self._waiting.items() if not future.done()]
            # An owner who was idle joins at the present, and has saved nothing up.
            present = min((turn for _, turn in waiting), default=0)
            turn = 1 + max((turn for whose, turn in waiting if whose == owner), default=present - 1)
            future = submit(turn)
            self._waiting[future] = (owner, turn)
            return future


@dataclass(frozen=True)
class Workers:
    """One owner's access to the cluster."""

    client: Client
    share: FairShare
    owner: Path

    def submit(self, task: Callable[..., Any], *arguments: Any, spread: bool = False) -> Future:
        """Dask puts a task beside its inputs, and moves it only to an idle worker. On a busy
        cluster that would confine a job to one, unless its first tasks are `spread` over all."""
        # Dask holds large groups of like tasks back until a worker is idle, whatever their
        # priority, which starves new jobs. With this key, each task is a group of its own.
        key = (f"{funcname(task)}-{uuid4().hex}", 0)
        submit = partial(self.client.submit, task, *arguments, key=key)

        def in_turn(turn: int) -> Future:
            if not addresses:
                return submit(priority=-turn)
            preferred = [addresses[turn % len(addresses)]]
            return submit(priority=-turn, workers=preferred, allow_other_workers=True)

        with reaching(self.client):
            addresses = sorted(self.client.nthreads()) if spread else []
            return self.share.enqueue(self.owner, in_turn)

    def gather(
        self, futures: list[Future], should_stop: Callable[[], bool] = lambda: False
    ) -> list:
        return gather(self.client, futures, should_stop)

    def result(self, future: Future) -> Any:
        return self.gather([future])[0]
