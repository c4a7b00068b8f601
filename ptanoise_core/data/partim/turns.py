"""From the model's phase to residuals: which pulse each TOA belongs to."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

import numpy as np

from ...errors import InputError
from ...units import Floats
from .par import Par, exact, number
from .tim import Tim, Toa

_FAR_TURNS = 0.35
_MAX_FAR_SHARE = 0.005
MAX_RMS_TURNS = 0.1


def added_turns(par: Par, tim: Tim) -> Floats:
    """The whole turns that PHASE lines, in either file, add to each residual."""
    steps: list[tuple[Decimal, int]] = [*tim.turns]
    for words in (words for key, words in par.lines if key == "PHASE"):
        if len(words) < 2 or not number("PHASE", words[0]).is_integer():
            raise InputError("PHASE needs a whole number of turns and an MJD.")
        steps.append((exact("PHASE", words[1]), int(exact("PHASE", words[0]))))
    added = np.zeros(len(tim.toas))
    times = [toa.site_mjd for toa in tim.toas] if steps else []
    for mjd, turns in steps:
        # tempo2 finds the first line after this MJD, and moves all TOAs later than the line above.
        if edge := next((above for above, time in pairwise(times) if time > mjd), None):
            added += [turns * (time > edge) for time in times]
    return added


def pulse_numbers(par: Par, toas: Sequence[Toa]) -> Floats:
    """NaN where the nearest pulse is meant. tempo2 heeds -pn only with TRACK -2."""
    words = [toa.flag("pn") for toa in toas]
    is_given = [word.lstrip("-").replace(".", "", 1).isdecimal() for word in words]
    numbers = np.array(
        [w if given else "nan" for w, given in zip(words, is_given, strict=True)], float
    )
    switches = [words for key, words in par.lines if key in ("TRACK", "NOTRACK")]
    is_tracked = bool(switches and switches[-1]) and par.number("TRACK") == -2
    if is_tracked if par.is_from_tempo2 else all(is_given):
        return numbers + np.cumsum([toa.total("pnadd") for toa in toas])
    return np.full(len(toas), np.nan)


def wrapped(phases: Floats, centre: float) -> Floats:
    return (phases - centre + 0.5) % 1 - 0.5


def from_pulse_numbers(phases: Floats, slips: Floats) -> Floats:
    """`slips` is the model's count of pulses less the file's, and NaN where that has none."""
    first = np.flatnonzero(np.isfinite(slips))[0]
    counted = phases + (slips - slips[first])
    turns = np.where(np.isfinite(slips), counted, wrapped(phases, phases[first]) + phases[first])
    return turns - np.median(turns)


def from_nearest_pulses(phases: Floats, errors: Floats) -> Floats:
    turns = wrapped(phases, np.angle(np.sum(np.exp(2j * np.pi * phases))) / (2 * np.pi))
    is_far = np.abs(turns) - 3 * errors > _FAR_TURNS
    if is_far.mean() > _MAX_FAR_SHARE:
        raise lost(f"{is_far.sum():,} TOAs lie more than {_FAR_TURNS} turns from the rest")
    return turns


def lost(evidence: str) -> InputError:
    return InputError(
        f"The residuals have lost phase connection: {evidence}. Check that the par file is whole, "
        "belongs to these TOAs and states the right UNITS."
    )
