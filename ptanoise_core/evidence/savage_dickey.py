"""Bayes factors for nested models, from how much posterior lies at the edge of a prior."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..likelihood.pulsar import Likelihood
from ..model.bound import BoundModel
from ..model.priors import FreePrior, LinearExp, Uniform
from ..sampling.diagnostics import mean_ess
from ..units import Floats
from .occam import ln_trials, with_named_priors
from .odds import MIN_VISITS, BayesFactor, ln_share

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
    specs = with_named_priors(bound.model, bound.pulsar.name).events
    charges = {
        event.slots[0]: ln_trials([spec], bound.pulsar)
        for event, spec in zip(bound.events, specs, strict=True)
    }
    found = {slot: _at_lower_edge(likelihood, values, slot) for slot in slots.tolist()}
    return [
        replace(each, factor=each.factor and each.factor.shifted(-charges.get(slot, 0.0)))
        for slot, each in found.items()
    ]


def _tail_ends(prior: FreePrior, chains: Floats) -> list[float]:
    """The values below which the component may be off, from the highest down."""
    ends = [prior.usual.quantile(np.array(_TAILS))]
    if not prior.is_flat:
        # Such a prior can have nearly all of its weight far above where the posterior lies.
        ends += [prior.quantile(np.array(_TAILS)), np.quantile(chains, [*_TAILS, 0])]
    return sorted((end for end in np.concatenate(ends).tolist() if end > prior.low), reverse=True)


def _at_lower_edge(likelihood: Likelihood, values: Floats, slot: int) -> Nested:
    """Where ln L is that without the component, B is the prior's share over the posterior's."""
    parameter, chains = likelihood.bound.parameters[slot], values[:, :, slot]
    prior, slots = parameter.free_prior, np.array([slot])
    lowest = np.concatenate(values)[np.argsort(chains.ravel())[:_PROBES]]
    probes = [likelihood.at(row) for row in lowest]

    def ln_l(level: float) -> Floats:
        return np.array([probe.moved(slots, np.array([float(level)])).ln_l for probe in probes])

    def ratio(end: float) -> BayesFactor:
        return ln_share(chains < end, chains).inverse().shifted(prior.ln_mass(prior.low, end))

    without, ends = ln_l(parameter.quantity.limits.low), _tail_ends(prior, chains)
    at_edge = ln_l(prior.low) - without
    # The widest tail in which the component is still off holds the most draws. A prior that rises
    # has its weight at the tail's end, and a flat one spreads it.
    allowed = 2 * _FLAT if prior.is_flat else _FLAT
    flat = (end for end in ends if np.abs(ln_l(end) - without).mean() < allowed)
    tail = next(flat, None) if np.abs(at_edge).mean() < _FLAT else None
    factor = ratio(ends[-1] if tail is None else tail)
    at_lowest = at_edge if prior.is_flat or tail is not None else ln_l(ends[-1]) - without
    if factor.relation == ">" and (tail is not None or min(*at_edge, *at_lowest) > -_FLAT):
        # Where even a faint component helps, a wider tail that is as empty bounds it all the more.
        empty = (end for end in (prior.usual.quantile(0.6), *ends) if end <= chains.min())
        helping = (end for end in sorted(empty)[::-1] if (ln_l(end) - without).min() > -_FLAT)
        wider = ratio(wide) if (wide := next(helping, None)) is not None else factor
        return Nested(parameter.name, max(factor, wider, key=lambda each: each.value))
    if tail is not None:
        return Nested(parameter.name, factor)
    where = "the prior's edge" if prior.is_flat else "the low end of its prior"
    reason = f"{where} does not turn it off: ln L there differs by {np.abs(at_lowest).mean():.2f}"
    return Nested(parameter.name, None, f"{reason}. Compare with a run without it.")


def narrowed(
    bound: BoundModel, draws: Floats, name: str, prior: Uniform | LinearExp
) -> BayesFactor:
    """The model with a narrower prior on one parameter against the model as run, by reweighting."""
    slot = bound.slot(name)
    if slot is None or not bound.is_free[slot]:
        raise InputError(f"'{name}' is not a free parameter of this run.")
    own = bound.parameters[slot].free_prior
    if not own.low <= prior.low < prior.high <= own.high:
        raise InputError(
            f"Reweighting can only narrow a prior: give a range within {own.low:g} to {own.high:g}."
        )
    bound.parameters[slot].quantity.check(prior, name)
    chains, ends = bound.values(draws)[:, :, slot], np.array([prior.low, prior.high])
    # The ratio of these priors is convex in its logarithm, and so is highest at an end.
    ln_most = float(np.max(prior.ln_density(ends) - own.ln_density(ends)))
    share = ln_share((chains >= prior.low) & (chains <= prior.high), chains)
    if share.relation == "<" or prior.parabola[1:] == own.parabola[1:]:
        return share.shifted(ln_most)
    weights = np.exp(prior.ln_density(chains) - own.ln_density(chains) - ln_most)
    # Otherwise a region that no chain has met could outweigh all the draws.
    if weights.mean() * min(mean_ess(chains), size := mean_ess(weights)) < MIN_VISITS:
        raise InputError(
            f"The run has too few draws where {prior} outweighs its own prior on {name}, {own}. "
            "Give a range closer to the posterior, or run the model with the new prior."
        )
    error = weights.std() / weights.mean() / math.sqrt(size)
    return BayesFactor(math.log(weights.mean()) + ln_most, float(error))
