"""Names under which runs can be told apart."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from ..errors import InputError
from ..model.model import Model
from ..model.modelfile import model_to_dict
from ..model.processes import USUAL_PROCESSES
from ..store.run import Run
from ..toml_tables import is_number, toml_value

_MOST_DIFFERENCES = 3
_SHORT_ID = 6
_PHRASES = {"ecorr false": "no ECORR", "equad none": "no EQUAD", "equad tn": "TempoNest EQUAD"}


def distinct_names(runs: Iterable[Run]) -> dict[str, str]:
    """By id: each run's name or title, and what sets it apart from others of that name.

    Runs of one model on the same data share a name. Unreadable runs have none.
    """
    namesakes: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in runs:
        with suppress(InputError):
            namesakes[run.record["pulsar"], run.title].append(run)
    return {key: name for group in namesakes.values() for key, name in _told_apart(group).items()}


def _told_apart(runs: Sequence[Run]) -> dict[str, str]:
    title = runs[0].title
    kinds = {(run.record["data"], run.record["identity"]): run for run in runs}
    if len(kinds) == 1:
        return dict.fromkeys((run.id for run in runs), title)
    traits = {kind: _traits(run) for kind, run in kinds.items()}
    shared = set.intersection(*map(set, traits.values()))
    has_other_data = len({data for data, _ in kinds}) > 1
    remarks = {}
    for kind, listed in traits.items():
        own = _abridged([trait for trait in listed if trait not in shared])
        remarks[kind] = (*own, f"data {kind[0][:_SHORT_ID]}") if has_other_data else own
    counts, names = Counter(remarks.values()), {}
    for run in runs:
        own = remarks[run.record["data"], identity := run.record["identity"]]
        own = own if counts[own] == 1 else (*own, f"model {identity[:_SHORT_ID]}")
        names[run.id] = f"{title} [{'; '.join(own)}]" if own else title
    return names


def _abridged(traits: list[str]) -> tuple[str, ...]:
    if len(traits) <= _MOST_DIFFERENCES:
        return tuple(traits)
    kept = traits[: _MOST_DIFFERENCES - 1]
    return *kept, f"{len(traits) - len(kept)} more"


def _traits(run: Run) -> list[str]:
    """Each setting of its model that is not the usual one, in words."""
    try:
        tables, usual = model_to_dict(run.model), model_to_dict(Model())
    except InputError:
        return []
    owners: list[tuple[str, dict[str, Any], dict[str, Any]]] = [
        ("", tables["white"], usual["white"]),
        *((each["name"], each, _usual_table(each["name"])) for each in tables["gp"]),
        *((each["name"], each, {"name": each["name"]}) for each in tables["event"]),
        ("wind", tables.get("solar_wind", {}), {}),
        ("", {key: tables[key] for key in ("dmx", "dm_terms")}, usual),
        ("fixed", tables.get("fixed", {}), {}),
    ]
    traits = (
        f"{owner} {key.removeprefix(f'{run.record["pulsar"]}_')} {_in_words(value)}".strip()
        for owner, table, defaults in owners
        for key, value in table.items()
        if defaults.get(key) != value
    )
    return [_PHRASES.get(trait, trait) for trait in traits]


def _usual_table(name: str) -> dict[str, Any]:
    usual = USUAL_PROCESSES.get(name)
    return {"name": name, "index": usual and usual.profile.entry}


def _in_words(value: Any) -> str:
    if isinstance(value, list) and len(value) == 2 and all(map(is_number, value)):
        return " to ".join(map(_in_words, value))
    if is_number(value):
        return f"{value:.10g}".replace("-", "−")
    return value if isinstance(value, str) else toml_value(value)
