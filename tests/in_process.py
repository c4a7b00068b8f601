"""Runs the real drivers' tasks in this process, which spares a test the cost of a Dask cluster."""

import threading
from contextlib import contextmanager
from functools import cached_property

import pytest

from ptanoise_core.jobs.coordinator import Coordinator
from ptanoise_core.store.job import Stopped

_ONE_AT_A_TIME = threading.Lock()


class Task:
    """Computed when it is first gathered, so a round that is sent ahead in vain costs nothing."""

    def __init__(self, function, arguments):
        self.function, self.arguments = function, arguments

    def result(self):
        with _ONE_AT_A_TIME:
            return self.value

    @cached_property
    def value(self):
        return self.function(*map(_resolved, self.arguments))


def _resolved(argument):
    """As Dask does, also within lists."""
    if isinstance(argument, list):
        return [_resolved(each) for each in argument]
    return argument.value if isinstance(argument, Task) else argument


class InProcessWorkers:
    def submit(self, function, *arguments, spread=False):
        return Task(function, arguments)

    def gather(self, tasks, should_stop=lambda: False):
        if should_stop():
            raise Stopped
        return [task.result() for task in tasks]

    def result(self, task):
        return task.result()


@contextmanager
def without_dask():
    """Meanwhile every coordinator has these workers, those of the API and the commands too."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Coordinator, "workers_for", lambda self, home: InProcessWorkers())
        yield
