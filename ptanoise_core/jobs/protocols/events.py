"""The step that both protocols share: find events, and keep those that the evidence supports."""

import math

from ...analysis.event_search import INDICES, Candidate, search_events
from ...model.spec import Model
from ...model.variants import unused_name, with_event
from ...model.waveforms import WAVEFORMS
from ...units import DAY
from ..referee import Referee

MAX_EVENTS = 4
SCREEN = 0.3
"""A candidate is tried below this false-alarm probability. It is loose because a fitted process
has already absorbed part of any event."""


def add_events(referee: Referee, model: Model, threshold: float) -> tuple[Model, dict[str, float]]:
    """The model with its events, and the penalty that each was charged for the scan."""
    penalties: dict[str, float] = {}
    while len(model.events) < MAX_EVENTS:
        run = referee.fit("Event search", model)
        found = search_events(run.bound, run.best_values(), count=1)
        if not found or found[0].false_alarm > SCREEN:
            referee.note(
                "Event search", "no further candidate", f"The loudest: {found[0]}." if found else ""
            )
            break
        candidate, options = found[0], {"no event": model}
        for kind in ["annual"] if candidate.kind == "annual" else ["dip", "cusp"]:
            name = unused_name(WAVEFORMS[kind].default_name, model.names)
            options[kind] = with_event(model, name, candidate.table() | {"kind": kind})
        penalty = _ln_trials(candidate, referee.pulsar.span / DAY)
        chosen = referee.choose(f"Event candidate: {candidate}", options, threshold, penalty)
        if chosen is model:
            break
        model, penalties[chosen.events[-1].name] = chosen, penalty
    return model, penalties


def _ln_trials(candidate: Candidate, span_days: float) -> float:
    """The data chose the index, sign and window; a prior blind to them would be this much wider."""
    if candidate.window is None:
        return math.log(len(INDICES))
    return math.log(
        2 * len(INDICES) * max(1.0, span_days / (candidate.window[1] - candidate.window[0]))
    )
