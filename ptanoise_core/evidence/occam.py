"""The ways in which a model can escape its Occam penalty by borrowing from its own data."""

import math
from collections.abc import Iterable

from ..data.names import with_ascii_minus
from ..data.pulsar import Pulsar
from ..model.events import Event
from ..model.model import Model
from ..model.processes import GP
from ..model.wind import is_wind_parameter
from ..units import DAY

INDICES = (1.0, 2.0, 4.0)
"""The chromatic indices that the event search tries."""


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
        for part in filter(_is_frozen, model.components)
        for key, value in _numbers(part).items()
    }
    stems = tuple(f"{name}_" for name in model.names)
    for name, value in model.fixed.items():
        short = with_ascii_minus(name.strip()).removeprefix(f"{pulsar_name}_")
        is_white = short.endswith(("efac", "equad", "ecorr"))
        if (short.startswith(stems) or is_wind_parameter(short)) and not is_white:
            fitted[short] = value
    return tuple(sorted(fitted.items()))


def ln_trials(events: Iterable[Event], pulsar: Pulsar) -> float:
    """ln of how much wider these events' priors would be, if blind to what the data chose."""
    trials = 1.0
    for event in events:
        if "index" in event.from_data and not event.profile.index.is_free:
            trials *= len(INDICES)
        if "sign" in event.from_data and event.waveform.is_signed and not event.has_free_sign:
            trials *= 2
        if "t0" in event.from_data:
            trials *= window_trials(event, pulsar)
    return math.log(trials)


def window_trials(event: Event, pulsar: Pulsar) -> float:
    """How many times its t0 window fits into the data."""
    if (window := event.window) is None:
        return 1.0
    return max(1.0, pulsar.span / DAY / (window.high - window.low))


def occam_notes(model: Model, pulsar: Pulsar) -> list[str]:
    """What a Bayes factor of this model has paid for, and what it takes on trust."""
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
