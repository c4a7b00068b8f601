"""What may be compared with what, and summaries across models."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from ..data.selection import BY_BACKEND
from ..model.bound import BoundModel
from ..model.model import Model
from ..model.modelfile import model_to_toml
from ..model.wind import SolarWindDelay
from ..units import Floats
from .bridge import Evidence
from .occam import fitted_values


def _digest(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return digest.hexdigest()[:16]


@dataclass(frozen=True)
class EvidenceConditions:
    """What an evidence is conditional on. Only evidences under equal conditions compare."""

    data: str
    timing: str
    fixed_white: str
    fixed_signals: tuple[tuple[str, float], ...]

    @classmethod
    def of(cls, bound: BoundModel) -> EvidenceConditions:
        pulsar = bound.pulsar
        measured = (pulsar.toas, pulsar.residuals, pulsar.errors, pulsar.radio_mhz, pulsar.design)
        terms = (parameter for parameter in bound.parameters if parameter.quantity.is_white)
        fixed = [(each.name, each.prior.low) for each in terms if not each.prior.is_free]
        white = _digest(fixed) if fixed else ""
        signals = fitted_values(bound.model, pulsar.name)
        return cls(_digest(*measured, pulsar.dmx), bound.timing.description, white, signals)

    def obstacle(self, other: EvidenceConditions) -> str | None:
        """Why a run under the `other` conditions cannot be ranked with those under these."""
        if other.data != self.data:
            return "It was fitted to other data."
        if other.timing != self.timing:
            return (
                f"It has other timing columns ({other.timing}, against {self.timing}). Their flat "
                "prior makes a Bayes factor between the two meaningless."
            )
        if other.fixed_white != self.fixed_white:
            fixed = "fixed at other values" if self.fixed_white else "fixed"
            how = fixed if other.fixed_white else "free"
            return f"Its white noise is {how}. Fixing it from the data escapes the Occam penalty."
        if unequal := sorted({name for name, _ in {*self.fixed_signals} ^ {*other.fixed_signals}}):
            more = f" and {len(unequal) - 3} more" if len(unequal) > 3 else ""
            return (
                f"The two do not fix {', '.join(unequal[:3])}{more} alike. Values fixed from the "
                "data escape the Occam penalty, so sample them in both or fix them in both."
            )
        return None


def model_identity(bound: BoundModel) -> str:
    """Equal for two models with the same likelihood and priors, however they were written."""
    bare = bound.model
    gps = sorted((replace(gp, priors={}) for gp in bare.gps), key=lambda gp: gp.name)
    events = sorted((replace(event, priors={}) for event in bare.events), key=lambda e: e.name)
    wind = bare.solar_wind and replace(bare.solar_wind, priors={})
    ecorrs = sorted((replace(layer, priors={}) for layer in bare.ecorrs), key=lambda e: e.name)
    layout = Model(
        white=replace(bare.white, priors={}),
        gps=tuple(gps),
        events=tuple(events),
        solar_wind=wind,
        ecorrs=tuple(ecorrs),
    )
    priors = sorted(
        (p.name, float(p.prior.low), float(p.prior.high), *[str(p.prior)] * (not p.prior.is_flat))
        for p in bound.parameters
    )
    # Neither the text nor the data's fingerprint shows what a flag selects, or a plug-in computes.
    selections = [bare.white.selection, *(part.selection for part in layout.components)]
    selections += [layer.selection for layer in ecorrs]
    unseen: list[object] = [each.mask(bound.pulsar) for each in selections if each.uses_flags]
    unseen += [term.rows for term in bound.white.efacs if bare.white.by != BY_BACKEND]
    unseen += [t.rows for t in bound.white.ecorrs if t.layer.by not in (None, BY_BACKEND)]
    unseen += sorted(bare.plug_ins.items())
    return _digest(model_to_toml(layout), priors, bound.timing.description, *unseen)


def model_probabilities(evidences: Sequence[Evidence]) -> Floats:
    """With every model equally probable beforehand."""
    return softmax([evidence.value for evidence in evidences])


def inclusion_probabilities(
    models: Sequence[Model], probabilities: Floats
) -> dict[str, tuple[float, float]]:
    """For each component by name, its probability and the share of the models that have it."""
    members = [{*m.names, SolarWindDelay.name} if m.solar_wind else {*m.names} for m in models]
    every_name = sorted(set().union(*members))
    has = {name: np.array([name in names for names in members]) for name in every_name}
    return {
        name: (float(probabilities[mask].sum()), float(mask.mean())) for name, mask in has.items()
    }


def averaged_draws(draws: Sequence[Floats], probabilities: Floats, count: int = 4000) -> Floats:
    """Rows from each model's (draw, parameter) array, in proportion to its probability."""
    shares = np.round(count * probabilities / probabilities.sum()).astype(int)
    return np.concatenate(
        [
            rows[np.linspace(0, len(rows) - 1, n).astype(int)]
            for rows, n in zip(draws, shares, strict=True)
        ]
    )
