"""One stored run of a common process. It holds all that it needs of its pulsars' runs."""

from functools import cached_property
from typing import Any

from ..errors import InputError, read_bytes
from ..model.array import ArrayModel
from .array_record import array_model
from .integrity import archive_fault
from .problems import ArrayProblem
from .sampled import Sampled

_SWEEPS_PER_EFFECTIVE = 4


class ArrayRun(Sampled):
    noun = "array"
    record_keys = ("title", "parameters", "identity", "common", "members", "versions")

    @cached_property
    def model(self) -> ArrayModel:
        with self._reading("array.json"):
            return array_model(self.record)

    def check_inputs(self) -> None:
        super().check_inputs()
        if fault := archive_fault(self.folder / "matrices.npz"):
            raise InputError(
                f"The array {self.id} cannot be read: matrices.npz {fault}. Sample it again from "
                "its pulsars' runs."
            )

    def problem(self) -> ArrayProblem:
        return ArrayProblem(*(read_bytes(self.folder / n) for n in ("array.json", "matrices.npz")))

    def forecast_sweeps(self) -> float:
        return _SWEEPS_PER_EFFECTIVE * self.settings.ess

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"pulsars": {each.name: each.run for each in self.model.pulsars}}
