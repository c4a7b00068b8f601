"""The two papers' procedures for choosing a pulsar's noise model."""

from ...data.pulsar import Pulsar
from ...data.solar import missing_geometry
from ...data.timing import prepare_timing
from ...errors import InputError, suggest
from ...jobs.coordinator import Coordinator
from ...store.model_selection import ModelSelection, SelectionStatus
from ...store.store import RunStore
from . import epta, nanograv
from .search import ModelSearch, NotConvergedError

PROTOCOLS = {"nanograv": nanograv.select, "epta": epta.select}


def find_selection(
    store: RunStore, pulsar: Pulsar, protocol: str, quick: bool, seed: int | None
) -> ModelSelection | None:
    for stored in store.selections_of(pulsar):
        is_alike = (stored.record["protocol"], stored.record["quick"]) == (protocol, quick)
        if is_alike and seed in (None, stored.record["seed"]):
            return stored
    return None


def obtain_selection(
    store: RunStore, pulsar: Pulsar, protocol: str, quick: bool, seed: int | None
) -> ModelSelection:
    """The stored selection with these settings, or else a new one."""
    if protocol.lower() not in PROTOCOLS:
        raise InputError(f"There is no protocol '{protocol}'. {suggest(protocol, PROTOCOLS)}")
    # Both protocols replace DMX; where that cannot be done, say so before anything is stored.
    prepare_timing(pulsar)
    store.mend(pulsar)
    stored = find_selection(store, pulsar, protocol.lower(), quick, seed)
    if stored is None or flaw_of(stored, store, seed):
        return store.create_selection(pulsar, protocol.lower(), quick, seed)
    return stored


def flaw_of(selection: ModelSelection, store: RunStore, seed: int | None) -> str:
    """Why a finished selection, which release 0.2.0 stored, must be repeated; or nothing."""
    status, pulsar = selection.status(), selection.pulsar
    if status.state != "converged":
        return ""
    is_epta = selection.record["protocol"] == "epta"
    tested_ecorr = any(each.question == epta.ECORR_QUESTION for each in status.decisions)
    if is_epta and not tested_ecorr and epta.can_have_ecorr(pulsar):
        return "It did not test the data for ECORR."
    added_wind = not is_epta and all(each.outcome != nanograv.NO_WIND for each in status.decisions)
    if added_wind and not pulsar.wind_is_known and not missing_geometry(pulsar):
        return "It counted the solar wind twice."
    used = {option.run for each in status.decisions for option in each.options}
    runs = (run for run in store.runs_on(pulsar) if run.id in {*used, status.final_run})
    readable = (run for run in runs if run.status().state != "damaged")
    if seed is not None and any(run.settings.seed != seed for run in readable):
        return "It reused the runs of another seed."
    return ""


def launch_selection(selection: ModelSelection, store: RunStore, coordinator: Coordinator) -> None:
    """Start or resume a selection and return at once."""

    def prepare() -> None:
        _ = selection.pulsar
        selection.uncancel()
        selection.report(SelectionStatus())

    def work() -> None:
        search = ModelSearch(selection, store, coordinator)
        try:
            search.finish(PROTOCOLS[selection.record["protocol"]](search))
        except NotConvergedError as error:
            selection.conclude("unconverged", str(error))

    coordinator.start(selection, prepare, work)
