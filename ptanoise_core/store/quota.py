"""What a visitor to a demo server may ask of it."""

from dataclasses import dataclass

from ..errors import InputError
from .records import Settings


@dataclass(frozen=True)
class Quota:
    """`all_running` counts every visitor's jobs, since anyone can come back as a new visitor."""

    running: int = 2
    all_running: int = 12
    stored: int = 12
    ess: int = 400
    sweeps: int = 4000
    columns: int = 800

    def check_size(self, columns: int) -> None:
        if columns > self.columns:
            raise _over(f"{self.columns} basis columns in a model; this one has {columns:,}")

    def check_settings(self, settings: Settings) -> None:
        if settings.ess > self.ess or settings.max_sweeps > self.sweeps:
            raise _over(f"an ESS of {self.ess}, within {self.sweeps:,} sweeps")

    def check_stored(self, count: int) -> None:
        if count >= self.stored:
            raise _over(f"{self.stored} stored runs; delete one of yours")

    def check_data_sets(self, count: int) -> None:
        if count >= self.stored:
            raise _over(f"{self.stored} simulated pulsars; remove one in the Data tab")

    def check_running(self, visitors: int, everyones: int) -> None:
        """Given the numbers of jobs that are running: this visitor's, and everyone's."""
        if visitors >= self.running:
            raise _over(f"{self.running} runs at a time; wait for one to end")
        if everyones >= self.all_running:
            raise InputError("This demo is busy. Try again in a few minutes.")


def _over(limit: str) -> InputError:
    return InputError(f"This demo allows {limit}.")
