"""Sharing workers between the owners of jobs."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from distributed import Client, Future


class FairShare:
    """Fair queueing: tasks run in the order of their turns, and each owner counts its own turns.

    Tasks take about equally long, so owners get equal time however many jobs they have.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._turns: dict[Path, int] = {}
        self._served = 0

    def take(self, owner: Path) -> int:
        with self._lock:
            # An owner who was idle joins at the present, and has saved nothing up.
            self._turns = {key: turn for key, turn in self._turns.items() if turn > self._served}
            self._turns[owner] = self._turns.get(owner, self._served) + 1
            return self._turns[owner]

    def serve(self, turn: int) -> None:
        with self._lock:
            self._served = max(self._served, turn)


@dataclass(frozen=True)
class Workers:
    """One owner's access to the cluster."""

    client: Client
    share: FairShare
    owner: Path

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future:
        turn = self.share.take(self.owner)
        future = self.client.submit(task, *arguments, pure=False, priority=-turn)
        future.add_done_callback(lambda done: self.share.serve(turn * (done.status == "finished")))
        return future

    def gather(self, futures: list[Future]) -> list:
        return self.client.gather(futures)
