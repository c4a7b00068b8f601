"""One stored run. docs/runs.md describes its files."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError, read_bytes
from ..evidence.bridge import Evidence
from ..evidence.comparison import EvidenceConditions
from ..evidence.occam import fitted_values, ln_trials, with_named_priors
from ..model.bound import BoundModel
from ..model.model import Model, stating_density_prior, wind_notes
from ..model.modelfile import model_to_toml
from ..model.wind import N_EARTH
from ..sampling.forecast import forecast_sweeps
from ..units import Floats
from .integrity import check_model, stored_model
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
    optional_keys = ("model_crc32",)

    @property
    def conditions(self) -> EvidenceConditions:
        signals = fitted_values(self.model, self.record["pulsar"])
        return EvidenceConditions(**self.record["footing"], fixed_signals=signals)

    @property
    def ln_charge(self) -> float:
        """What its Bayes factors pay for the settings of events that were read off the data."""
        events = with_named_priors(self.model, self.record["pulsar"]).events
        chosen = [event for event in events if event.from_data]
        return ln_trials(chosen, self.pulsar) if chosen else 0.0

    def charged(self, evidence: Evidence | None) -> Evidence | None:
        return evidence and replace(evidence, value=evidence.value - self.ln_charge)

    @cached_property
    def model(self) -> Model:
        self.check_inputs()
        model = stored_model(self.folder / "model.toml")
        if self.provenance().wind_is_known:
            return model
        # In the store a density without a prior is never negative, whatever the data.
        return stating_density_prior(model, N_EARTH)

    @cached_property
    def bound(self) -> BoundModel:
        bound = BoundModel(self.pulsar, self.model)
        if bound.free_names != self.record["parameters"]:
            raise InputError(f"The model file of run {self.id} no longer matches its draws.")
        return bound

    def check_inputs(self) -> None:
        super().check_inputs()
        self.provenance()
        with self._reading("model.toml"):
            check_model(self.folder / "model.toml", self.record["model_crc32"])

    def best_values(self) -> Floats:
        """All values at the draw of highest likelihood. Medians could fall between modes."""
        draws, ln_l = self.draws()
        return self.bound.values(draws[np.unravel_index(ln_l.argmax(), ln_l.shape)])

    def white_medians(self) -> dict[str, float]:
        medians = np.median(self.converged_draws(), axis=(0, 1)).tolist()
        pairs = zip(self.bound.free_parameters, medians, strict=True)
        return {p.name: median for p, median in pairs if p.quantity.is_white}

    def problem(self) -> PulsarProblem:
        return PulsarProblem(read_bytes(self.pulsar_path), model_to_toml(self.model).encode())

    def forecast_sweeps(self) -> float:
        return forecast_sweeps(self.bound, self.settings.ess)

    def summary(self) -> dict[str, Any]:
        recorded = {key: self.record[key] for key in ("pulsar", "noise_dictionary")}
        return super().summary() | recorded | {"notes": wind_notes(self.pulsar, self.model)}
