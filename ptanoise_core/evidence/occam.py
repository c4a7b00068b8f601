"""The ways in which a model can escape its Occam penalty by borrowing from its own data."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace

from ..data.names import with_ascii_minus
from ..data.pulsar import Pulsar
from ..model.events import SIGN, Event
from ..model.model import Model
from ..model.priors import FreePrior
from ..model.processes import GP
from ..model.wind import is_wind_parameter
from ..units import DAY

INDICES = (1.0, 2.0, 4.0)
"""The chromatic indices that the event search tries."""


def _short(name: str, pulsar_name: str) -> str:
    return with_ascii_minus(name.strip()).removeprefix(f"{pulsar_name}_")


def with_named_priors(model: Model, pulsar_name: str) -> Model:
    """For reading only: each component's `priors` also has what [priors] gives its parameters.

    The prior of one frequency stands for all, since then the table no longer fixes the quantity.
    """
    named = {_short(name, pulsar_name): prior for name, prior in model.priors.items()}

    def completed[Part: (GP, Event)](part: Part) -> Part:
        priors = dict(part.priors)
        for quantity in (*part.quantities, SIGN):
            element = r"_\d+" if quantity.per_frequency else ""
            pattern = re.escape(f"{part.name}_{quantity.key}") + element
            for name in filter(re.compile(pattern).fullmatch, named):
                priors[quantity.key] = named[name]
        return replace(part, priors=priors)

    if not named:
        return model
    gps, events = tuple(map(completed, model.gps)), tuple(map(completed, model.events))
    return replace(model, gps=gps, events=events)


def _numbers(part: GP | Event) -> dict[str, float]:
    """The parameters that its table fixes, by key."""
    return {key: prior.low for key, prior in part.priors.items() if not prior.is_free}


def _is_frozen(part: GP | Event) -> bool:
    return all(quantity.key in _numbers(part) for quantity in part.quantities)


def fitted_values(model: Model, pulsar_name: str) -> tuple[tuple[str, float], ...]:
    """The values of processes, events and the wind that were fixed from a fit.

    Those are the ones fixed by name, as a noise dictionary does, and those of a component whose
    table leaves nothing free. Any other number in a table is part of the hypothesis.
    """
    fitted = {
        f"{part.name}_{key}": value
        for part in filter(_is_frozen, with_named_priors(model, pulsar_name).components)
        for key, value in _numbers(part).items()
    }
    stems = tuple(f"{name}_" for name in model.names)
    for name, value in model.fixed.items():
        short = _short(name, pulsar_name)
        is_white = short.endswith(("efac", "equad", "ecorr"))
        if (short.startswith(stems) or is_wind_parameter(short)) and not is_white:
            fitted[short] = value
    return tuple(sorted(fitted.items()))


def ln_trials(events: Iterable[Event], pulsar: Pulsar) -> float:
    """ln of how much wider these events' priors would be, if blind to what the data chose.

    The events of a model that has [priors] must come from `with_named_priors`.
    """
    trials = 1.0
    for event in events:
        if "index" in event.from_data and not event.profile.index.is_free:
            trials *= len(INDICES)
        if "sign" in event.from_data and event.waveform.is_signed:
            trials *= _sign_trials(event)
        if "t0" in event.from_data:
            trials *= window_trials(event, pulsar)
    return math.log(trials)


def _sign_trials(event: Event) -> float:
    """Twice the probability of the sign that its prior favours."""
    prior = event.priors.get(SIGN.key, SIGN.default).within(SIGN.limits)
    if not (event.has_free_sign and isinstance(prior, FreePrior)):
        return 2.0
    negative = float(prior.cdf(min(max(0.0, prior.low), prior.high)))
    return 2 * max(negative, 1 - negative)


def window_trials(event: Event, pulsar: Pulsar) -> float:
    """How many times its t0 window fits into the data. A normal prior's is √(2π) sd wide."""
    if not isinstance(prior := event.priors.get(event.waveform.time_key()), FreePrior):
        return 1.0
    return max(1.0, pulsar.span / DAY * math.exp(prior.ln_peak))


def occam_notes(model: Model, pulsar: Pulsar) -> list[str]:
    """What a Bayes factor of this model has paid for, and what it takes on trust."""
    model = with_named_priors(model, pulsar.name)
    notes = [note for event in model.events for note in _trial_notes(event, pulsar)]
    for part in model.components:
        keys = [q.key for q in part.quantities if q.key in _numbers(part) and not q.is_from_theory]
        if keys and not _is_frozen(part):
            notes.append(
                f"The fixed {', '.join(keys)} of {part.name} counts as known beforehand. A value "
                "from these data belongs under [fixed]."
            )
    return notes


def _trial_notes(event: Event, pulsar: Pulsar) -> list[str]:
    notes = []
    if charge := ln_trials([event], pulsar) / math.log(10):
        notes.append(
            f"{event.name} took its {', '.join(event.from_data)} from these data, for which "
            f"log10 B is lowered by {charge:.2f}."
        )
    if "t0" not in event.from_data and (trials := window_trials(event, pulsar)) > 2:
        notes.append(
            f"The t0 window of {event.name} counts as known beforehand. If it came from these "
            f'data, log10 B is {math.log10(trials):.2f} too high: give it from_data = ["t0"].'
        )
    return notes
