"""One stored run. docs/runs.md describes its files."""

from functools import cached_property
from typing import Any

import numpy as np

from ..analysis.comparison import Footing
from ..errors import InputError, read_bytes
from ..inference.forecast import forecast_sweeps
from ..model.bound import BoundModel
from ..model.modelfile import read_model
from ..model.spec import Model
from ..units import Floats
from .job import OfPulsar
from .problems import PulsarProblem
from .sampled import Sampled


class Run(Sampled, OfPulsar):
    noun = "run"
    record_keys = (
        "pulsar",
        "data",
        "title",
        "parameters",
        "identity",
        "footing",
        "noise_dictionary",
        "versions",
    )

    @property
    def footing(self) -> Footing:
        return Footing(**self.record["footing"])

    @cached_property
    def model(self) -> Model:
        return read_model(self.folder / "model.toml")

    @cached_property
    def bound(self) -> BoundModel:
        bound = BoundModel(self.pulsar, self.model)
        if bound.free_names != self.record["parameters"]:
            raise InputError(f"The model file of run {self.id} no longer matches its draws.")
        return bound

    def best_values(self) -> Floats:
        """All values at the draw of highest likelihood. Medians could fall between modes."""
        draws, ln_l = self.draws()
        return self.bound.values(draws[np.unravel_index(ln_l.argmax(), ln_l.shape)])

    def white_medians(self) -> dict[str, float]:
        medians = np.median(self.converged_draws(), axis=(0, 1)).tolist()
        pairs = zip(self.bound.free_parameters, medians, strict=True)
        return {p.name: median for p, median in pairs if self.model.role_of(p.owner) == "white"}

    def problem(self) -> PulsarProblem:
        return PulsarProblem(read_bytes(self.pulsar_path), read_bytes(self.folder / "model.toml"))

    def forecast_sweeps(self) -> float:
        return forecast_sweeps(self.bound, self.settings.ess)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {key: self.record[key] for key in ("pulsar", "noise_dictionary")}
