"""The step that both protocols share: find events, and keep those that the evidence supports."""

from dataclasses import replace

import numpy as np

from ...analysis.event_search import Candidate
from ...data.pulsar import Pulsar
from ...evidence.occam import ln_trials
from ...model.events import Event
from ...model.model import Model
from ...model.priors import Uniform
from ...model.registry import WAVEFORMS
from ...model.variants import unused_name, with_event
from ...model.waveforms import Cusp, Dip
from ...units import DAY
from .decisions import Decider, EventScan

MAX_EVENTS = 4
SCREEN = 0.3
"""A candidate is tried below this false-alarm probability. It is loose because a fitted process
has already absorbed part of any event."""


def add_events(search: Decider, model: Model, threshold: float) -> Model:
    while len(model.events) < MAX_EVENTS:
        scan = search.scan_for_events(search.fit("Event search", model), MAX_EVENTS)
        found = scan.candidates
        placed = (set_apart(search.pulsar, scan, c) for c in found if c.false_alarm <= SCREEN)
        if (first := next(filter(None, placed), None)) is None:
            search.note(
                "Event search", "no further candidate", f"The loudest: {found[0]}." if found else ""
            )
            break
        (earlier, candidate), options = first, {"no event": model}
        for kind in [candidate.kind] if candidate.window is None else [Dip.kind, Cusp.kind]:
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
    pulsar: Pulsar, scan: EventScan, candidate: Candidate
) -> tuple[tuple[Event, ...], Candidate] | None:
    """The model's events and the candidate, with windows cut so that like events share no t0.

    Such events would trade places, and their medians would describe neither. None if no
    observation lies between the candidate and one of them.
    """
    if candidate.mjd is None or candidate.window is None:
        return scan.events, candidate
    mjd, (start, end), events = candidate.mjd, candidate.window, []
    observed = pulsar.toas / DAY
    # A cusp's template sits on an observation, which then parts it from nothing.
    observed = observed[np.abs(observed - mjd) > 0.5]
    for event in scan.events:
        # A prior of another shape cannot be cut.
        prior = event.window if event.window in event.priors.values() else None
        is_alike = (event.profile.entry, event.sign) == (candidate.index, candidate.table()["sign"])
        if is_alike and prior and prior.low < end and start < prior.high:
            onset = scan.onsets[event.name]
            if not np.any((observed - onset) * (observed - mjd) < 0):
                return None
            cut = round((onset + mjd) / 2, 1)
            if onset < mjd:
                prior, start = Uniform(prior.low, min(prior.high, cut)), max(start, cut)
            else:
                prior, end = Uniform(max(prior.low, cut), prior.high), min(end, cut)
            event = event.within(prior)
        events.append(event)
    return tuple(events), replace(candidate, window=(start, end))
