"""A fitted noise model as a par file for PINT or tempo2. docs/par-files.md has the rules."""

import textwrap
from itertools import groupby
from typing import Any, NamedTuple

from ..data.partim.par import LAST_TAG, TAG, Dialect, Par
from ..errors import InputError
from ..model.bound import BoundModel
from ..model.wind import is_wind_parameter
from ..toml_tables import toml_entry
from ..units import Floats
from .par_delays import write_events
from .par_dialects import for_pint, for_tempo2
from .par_draft import Draft, TimingLines, line
from .par_processes import write_processes
from .par_timing import match_dmx, match_wind, without_noise
from .par_white import write_white
from .par_wind import write_wind


class ParFile(NamedTuple):
    """The `notes` are among its comments too."""

    text: str
    notes: list[str]


def par_file(
    bound: BoundModel, values: Floats, dialect: Dialect, given: str | None = None
) -> ParFile:
    """With the timing model of the `given` par file or else the pulsar's own, if it has one."""
    timing, notes = _timing_model(bound, dialect, given)
    draft = Draft(bound, values, dialect, timing)
    draft.notes += notes
    # The wind comes before its process, which needs to know the timing model's final wind.
    for write in (write_white, write_wind, write_processes, write_events):
        write(draft)
    if draft.is_for_pint and draft.keys("TNCHROMIDX") and not draft.keys("CM"):
        # PINT keeps the index in its chromatic-measure component, which needs a CM.
        draft.add({}, line("CM", 0))
    if draft.is_for_pint and draft.keys("DMX_1000"):
        draft.notes.append("PINT reads no DMX or SWX window beyond number 999.")
    return ParFile("\n".join([*str(timing).splitlines(), *_noise_lines(draft), ""]), draft.notes)


def _timing_model(
    bound: BoundModel, dialect: Dialect, given: str | None
) -> tuple[TimingLines, list[str]]:
    pulsar, own = bound.pulsar, bound.pulsar.provenance.par if given is None else None
    if (text := own.text if own else given) is None:
        notes = [
            "These data hold no par file, so these are the noise lines alone. For a complete "
            "file, name the par file that gave the residuals (--par)."
        ]
        if bound.model.dmx != "keep" and pulsar.dmx:
            notes.append(f"Fitted with {bound.timing.description}: change the par file to match.")
        return TimingLines(), notes
    check_timing_model(par := Par(text), pulsar.name)
    is_complete = own is not None and own.n_toas == pulsar.n_toas
    timing = without_noise(par)
    if dialect == "pint":
        timing, notes = for_pint(timing, pulsar, is_complete)
    else:
        timing, notes = for_tempo2(timing)
    if own is None:
        notes.insert(0, "The par file that was named is taken to have given these residuals.")
    else:
        match_wind(timing, bound)
        notes += _match_ephemeris(timing, own.ephemeris)
    if own and not is_complete:
        notes.append(f"The run had {pulsar.n_toas:,} of the tim file's {own.n_toas:,} TOAs.")
    return timing, notes + match_dmx(timing, bound)


def check_timing_model(par: Par, name: str) -> None:
    if not par.is_whole:
        raise InputError("This is not a whole par file: it lacks PSR or F0.")
    if not par.is_of(name):
        raise InputError(f"The par file is that of {par.name}, but the run is of {name}.")


def _match_ephemeris(timing: TimingLines, used: str) -> list[str]:
    if used.upper() == (stated := timing.par.word("EPHEM")):
        return []
    if not used.isalnum():
        return [f"The run used the ephemeris {used}, not this file's."]
    timing.put("EPHEM", used.upper())
    return [f"EPHEM is {used.upper()}, which the run used, in place of {stated or 'none'}."]


def _noise_lines(draft: Draft) -> list[str]:
    model = draft.bound.model
    title = f"Noise model of {draft.bound.pulsar.name} for {draft.dialect}: {model.title}."
    remarks = [title, *draft.notes]
    remarks += [f"Left out: {name} = {value:.7g}" for name, value in draft.left_out.items()]
    settings: dict[str, Any] = {"dmx": model.dmx, "dm_terms": model.dm_terms}
    if model.solar_wind and any(is_wind_parameter(b.tag.get("name", "")) for b in draft.blocks):
        table = model.solar_wind.table()
        settings |= {key: table[key] for key in model.solar_wind.settings() if key in table}
    lines = [_tag_line(settings)]
    # tempo2 reads the end of a very long comment as keywords.
    lines += [f"# {part}" for remark in remarks for part in _wrapped(remark)]
    lines += [f"# Format: {draft.dialect}"] if draft.timing.rows else []
    for tag, blocks in groupby(draft.blocks, key=lambda block: block.tag):
        lines += [_tag_line(tag), *(each for block in blocks for each in block.lines)]
    return [*lines, f"{TAG} {LAST_TAG}"]


def _wrapped(remark: str) -> list[str]:
    """A user's text must not pass for a comment that has a meaning, so each line starts alike."""
    words = "".join(c if c.isprintable() else " " for c in remark)
    return textwrap.wrap(words, 98, subsequent_indent="... ", break_on_hyphens=False)


def _tag_line(tag: dict[str, Any]) -> str:
    return f"{TAG} {', '.join(toml_entry(*entry) for entry in tag.items()) or 'noise'}"
