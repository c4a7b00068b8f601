"""The step that both protocols share: find events, and keep those that the evidence supports."""

from dataclasses import replace

import numpy as np

from ...analysis.event_search import Candidate, search_events
from ...evidence.occam import ln_trials
from ...model.bound import BoundModel
from ...model.model import Event, Model
from ...model.priors import Uniform
from ...model.variants import unused_name, with_event
from ...model.waveforms import WAVEFORMS
from ...units import DAY, Floats
from .search import ModelSearch

MAX_EVENTS = 4
SCREEN = 0.3
"""A candidate is tried below this false-alarm probability. It is loose because a fitted process
has already absorbed part of any event."""


def add_events(search: ModelSearch, model: Model, threshold: float) -> Model:
    while len(model.events) < MAX_EVENTS:
        run = search.fit("Event search", model)
        values = run.best_values()
        found = search_events(run.bound, values, count=MAX_EVENTS)
        placed = (set_apart(run.bound, values, c) for c in found if c.false_alarm <= SCREEN)
        if (first := next(filter(None, placed), None)) is None:
            search.note(
                "Event search", "no further candidate", f"The loudest: {found[0]}." if found else ""
            )
            break
        (earlier, candidate), options = first, {"no event": model}
        for kind in ["annual"] if candidate.kind == "annual" else ["dip", "cusp"]:
            name = unused_name(WAVEFORMS[kind].default_name, model.names)
            table = candidate.table() | {"kind": kind}
            options[kind] = with_event(replace(model, events=earlier), name, table)
        before, after = (ln_trials(m.events, search.pulsar) for m in (model, options[kind]))
        chosen = search.choose(f"Event candidate: {candidate}", options, threshold, after - before)
        if chosen is model:
            break
        model = chosen
    return model


def set_apart(
    bound: BoundModel, values: Floats, candidate: Candidate
) -> tuple[tuple[Event, ...], Candidate] | None:
    """The model's events and the candidate, with windows cut so that like events share no t0.

    Such events would trade places, and their medians would describe neither. None if no
    observation lies between the candidate and one of them.
    """
    if candidate.mjd is None or candidate.window is None:
        return bound.model.events, candidate
    mjd, (start, end), events = candidate.mjd, candidate.window, []
    observed = bound.pulsar.toas / DAY
    # A cusp's template sits on an observation, which then parts it from nothing.
    observed = observed[np.abs(observed - mjd) > 0.5]
    for event in bound.model.events:
        own = event.priors.get("t0")
        is_alike = (event.index, event.sign) == (candidate.index, candidate.table()["sign"])
        if is_alike and isinstance(own, Uniform) and own.low < end and start < own.high:
            onset = float(values[bound.slot(f"{event.name}_t0")])
            if not np.any((observed - onset) * (observed - mjd) < 0):
                return None
            cut = round((onset + mjd) / 2, 1)
            if onset < mjd:
                own, start = Uniform(own.low, min(own.high, cut)), max(start, cut)
            else:
                own, end = Uniform(max(own.low, cut), own.high), min(end, cut)
            event = replace(event, priors={**event.priors, "t0": own})
        events.append(event)
    return tuple(events), replace(candidate, window=(start, end))
