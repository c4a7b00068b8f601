"""Waiting for Dask, whose scheduler may go away at any moment."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager

from distributed import Client, Future

from ..errors import InputError
from ..store.job import Stopped

_LOST = "The connection to the Dask scheduler was lost. Try again when it is back."


class UnreachableError(InputError):
    """The scheduler does not answer."""


@contextmanager
def reaching(client: Client) -> Iterator[None]:
    """Around calls to the scheduler, whose loss Dask reports in many ways, or not at all."""
    if client.status != "running":
        raise UnreachableError(_LOST)
    try:
        yield
    except Exception as error:
        # A call that meets the client as it closes may raise almost anything.
        if isinstance(error, CancelledError | OSError) or client.status != "running":
            raise UnreachableError(_LOST) from error
        raise


def gather(client: Client, futures: list[Future], should_stop: Callable[[], bool]) -> list:
    """The tasks' results, or the error of the first that failed.

    Dask's own gather would wait for ever on a task that was sent while its client closed.
    """
    while not should_stop():
        with reaching(client):
            if any(future.cancelled() for future in futures):
                raise UnreachableError(_LOST)
            failed = next((future for future in futures if future.status == "error"), None)
            if failed is None and all(future.done() for future in futures):
                return client.gather(futures)
            error = None if failed is None else failed.exception()
        # Out here, so that a task's own OSError is not blamed on the scheduler.
        if error is not None:
            raise error
        time.sleep(0.02)
    raise Stopped
