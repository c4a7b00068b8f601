"""Names under which runs can be told apart."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ..errors import InputError
from ..model.bases import FourierBasis
from ..model.ecorr import EcorrLayer
from ..model.model import Model
from ..model.modelfile import model_to_dict
from ..model.priors import FreePrior, prior_of
from ..model.processes import USUAL_PROCESSES
from ..store.run import Run
from ..toml_tables import is_number, toml_value

_MOST_DIFFERENCES = 3
_SHORT_ID = 6
_MOST_LISTED = 3
_PHRASES = {"ecorr false": "no ECORR", "equad none": "no EQUAD", "equad tn": "TempoNest EQUAD"}


class _Trait(NamedTuple):
    """A setting in words, and the ECORR layer that it is of, if any."""

    text: str
    layer: str = ""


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
    shared = _shared(list(traits.values()))
    has_other_data = len({data for data, _ in kinds}) > 1
    remarks = {}
    for kind, listed in traits.items():
        own = _abridged([trait.text for trait in listed if trait not in shared])
        remarks[kind] = (*own, f"data {kind[0][:_SHORT_ID]}") if has_other_data else own
    counts, names = Counter(remarks.values()), {}
    for run in runs:
        own = remarks[run.record["data"], identity := run.record["identity"]]
        own = own if counts[own] == 1 else (*own, f"model {identity[:_SHORT_ID]}")
        names[run.id] = f"{title} [{'; '.join(own)}]" if own else title
    return names


def _shared(listings: Sequence[list[_Trait]]) -> set[_Trait]:
    """A layer's setting counts if all runs with that layer share it. The others lack the layer."""
    counts = Counter(trait for listed in listings for trait in set(listed))
    return {
        trait
        for trait, count in counts.items()
        if count == (counts[_having(trait.layer)] if trait.layer else len(listings))
    }


def _having(layer: str) -> _Trait:
    return _Trait(f"with {layer}")


def _abridged(traits: list[str]) -> tuple[str, ...]:
    if len(traits) <= _MOST_DIFFERENCES:
        return tuple(traits)
    kept = traits[: _MOST_DIFFERENCES - 1]
    return *kept, f"{len(traits) - len(kept)} more"


def _traits(run: Run) -> list[_Trait]:
    """Each setting of its model that is not the usual one."""
    try:
        tables, usual = model_to_dict(run.model), model_to_dict(Model())
    except InputError:
        return []

    def unusual(owner: str, table: dict[str, Any], defaults: dict[str, Any]) -> list[str]:
        prefix = f"{run.record['pulsar']}_"
        texts = (
            f"{owner} {key.removeprefix(prefix)} {_setting_in_words(key, value)}".strip()
            for key, value in table.items()
            if defaults.get(key) != value
        )
        return [_PHRASES.get(text, text) for text in texts]

    white = {("white noise by" if k == "by" else k): v for k, v in tables["white"].items()}
    owners: list[tuple[str, dict[str, Any], dict[str, Any]]] = [
        ("", white, usual["white"]),
        *((each["name"], each, _usual_table(each["name"])) for each in tables["gp"]),
        *((each["name"], each, {"name": each["name"]}) for each in tables["event"]),
        ("wind", tables.get("solar_wind", {}), {}),
        ("", {key: tables[key] for key in ("dmx", "dm_terms")}, usual),
        ("prior", tables.get("priors", {}), {}),
        ("fixed", tables.get("fixed", {}), {}),
    ]
    traits = [_Trait(text) for owner in owners for text in unusual(*owner)]
    for layer in run.model.ecorrs:
        texts = unusual(layer.name, layer.table(), EcorrLayer(layer.name).table())
        traits += [_having(layer.name), *(_Trait(text, layer.name) for text in texts)]
    return traits


def _usual_table(name: str) -> dict[str, Any]:
    usual = USUAL_PROCESSES.get(name)
    return {"name": name, "index": usual and usual.profile.entry}


def _setting_in_words(key: str, value: Any) -> str:
    if key in FourierBasis.settings() and isinstance(value, list):
        # Two frequencies are no range, and hundreds are no name.
        shown = value if len(value) <= _MOST_LISTED else [value[0], "…", value[-1]]
        return ", ".join(map(_in_words, shown))
    return _in_words(value)


def _in_words(value: Any) -> str:
    if isinstance(value, dict) and isinstance(prior := prior_of(value), FreePrior):
        return prior.description.replace("-", "−")
    if isinstance(value, list) and len(value) == 2 and all(map(is_number, value)):
        return " to ".join(map(_in_words, value))
    if is_number(value):
        return f"{value:.10g}".replace("-", "−")
    return value if isinstance(value, str) else toml_value(value)
