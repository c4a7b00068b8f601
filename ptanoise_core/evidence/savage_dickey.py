"""Bayes factors for nested models, from how much posterior lies at the edge of a prior."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..likelihood.pulsar import Likelihood, PulsarState
from ..model.bound import BoundModel
from ..model.priors import Uniform
from ..units import Floats
from .occam import ln_trials
from .odds import BayesFactor, ln_share

_TAILS = (0.4, 0.25, 0.15, 0.08, 0.04, 0.02)
_PROBES = 12
_FLAT = 0.1
"""The most that ln L may differ from that without the component, on average over a tail."""


@dataclass(frozen=True)
class Nested:
    """The model against itself with `parameter` switched off; or why that cannot be told."""

    parameter: str
    factor: BayesFactor | None
    reason: str = ""

    @property
    def is_significant(self) -> bool | None:
        """Whether B is above 10, if that can be told."""
        if self.factor is None:
            return None
        is_above = self.factor.value > math.log(10)
        return is_above if self.factor.relation in ("=", ">" if is_above else "<") else None


def savage_dickey(bound: BoundModel, draws: Floats, with_white: bool = True) -> list[Nested]:
    """For each amplitude, EQUAD, ECORR and Γ. `draws` is (chain, draw, parameter)."""
    quantities = [parameter.quantity for parameter in bound.parameters]
    switches = [n for n, q in enumerate(quantities) if q.is_switch and not q.is_white]
    switches += [n for n, q in enumerate(quantities) if q.is_switch and q.is_white and with_white]
    slots = bound.free_among(switches)
    likelihood, values = Likelihood(bound), bound.values(draws)
    charges = {event.slots[0]: ln_trials([event.spec], bound.pulsar) for event in bound.events}
    found = {slot: _at_lower_edge(likelihood, values, slot) for slot in slots.tolist()}
    return [
        replace(each, factor=each.factor and each.factor.shifted(-charges.get(slot, 0.0)))
        for slot, each in found.items()
    ]


def _at_lower_edge(likelihood: Likelihood, values: Floats, slot: int) -> Nested:
    bound, slots = likelihood.bound, np.array([slot])
    parameter, width = bound.parameters[slot], bound.high[slot] - bound.low[slot]
    depth, pooled = (values[:, :, slot] - bound.low[slot]) / width, np.concatenate(values)
    off = np.array([parameter.quantity.limits.low])
    probes = [likelihood.at(row) for row in pooled[np.argsort(depth.ravel())[:_PROBES]]]
    without = np.array([probe.moved(slots, off).ln_l for probe in probes])

    def gain(probes: list[PulsarState], share: float) -> Floats:
        level = bound.low[slots] + share * width
        return np.array([probe.moved(slots, level).ln_l for probe in probes]) - without

    at_edge = gain(probes, 0)
    # The widest tail in which the component is still off holds the most draws.
    flat = (tail for tail in _TAILS if np.abs(gain(probes, tail)).mean() < 2 * _FLAT)
    tail = next(flat, None) if np.abs(at_edge).mean() < _FLAT else None
    share = ln_share(depth < (tail or _TAILS[-1]), depth)
    factor = share.inverse().shifted(math.log(tail or _TAILS[-1]))
    if factor.relation == ">" and (tail is not None or at_edge.min() > -_FLAT):
        # Where even a faint component helps, a wider tail that is as empty bounds it all the more.
        helping = (wide for wide in (0.6, *_TAILS) if gain(probes, wide).min() > -_FLAT)
        wide = next((wide for wide in helping if not (depth < wide).any()), None)
        wider = factor.shifted(math.log(wide / (tail or _TAILS[-1]))) if wide else factor
        return Nested(parameter.name, max(factor, wider, key=lambda each: each.value))
    if tail is not None:
        return Nested(parameter.name, factor)
    reason = (
        f"the prior's edge does not turn it off: ln L there differs by {np.abs(at_edge).mean():.2f}"
    )
    return Nested(parameter.name, None, f"{reason}. Compare with a run without it.")


def narrowed(bound: BoundModel, draws: Floats, name: str, prior: Uniform) -> BayesFactor:
    """The model with a narrower prior on one parameter against the model as run, by reweighting."""
    slot = bound.slot(name)
    if slot is None or not bound.is_free[slot]:
        raise InputError(f"'{name}' is not a free parameter of this run.")
    low, high = bound.low[slot], bound.high[slot]
    if not low <= prior.low < prior.high <= high:
        raise InputError(
            f"Reweighting can only narrow a prior: give a range within {low:g} to {high:g}."
        )
    chains = bound.values(draws)[:, :, slot]
    share = ln_share((chains >= prior.low) & (chains <= prior.high), chains)
    return share.shifted(math.log((high - low) / (prior.high - prior.low)))
