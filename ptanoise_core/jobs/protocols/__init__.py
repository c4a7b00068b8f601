"""The two papers' procedures for choosing a pulsar's noise model."""

from ...data.pulsar import Pulsar
from ...data.timing import prepare_timing
from ...errors import InputError, suggest
from ..coordinator import Coordinator
from ..referee import NotConvergedError, Referee
from ..selection import Proceedings, Selection
from ..store import RunStore
from . import epta, nanograv

PROTOCOLS = {"nanograv": nanograv.select, "epta": epta.select}


def find_selection(
    store: RunStore, pulsar: Pulsar, protocol: str, quick: bool, seed: int | None
) -> Selection | None:
    for stored in store.selections_of(pulsar):
        is_alike = (stored.record["protocol"], stored.record["quick"]) == (protocol, quick)
        if is_alike and seed in (None, stored.record["seed"]):
            return stored
    return None


def obtain_selection(
    store: RunStore, pulsar: Pulsar, protocol: str, quick: bool, seed: int | None
) -> Selection:
    """The stored selection with these settings, or else a new one."""
    if protocol.lower() not in PROTOCOLS:
        raise InputError(f"There is no protocol '{protocol}'. {suggest(protocol, PROTOCOLS)}")
    # Both protocols replace DMX; where that cannot be done, say so before anything is stored.
    prepare_timing(pulsar)
    stored = find_selection(store, pulsar, protocol.lower(), quick, seed)
    return stored or store.create_selection(pulsar, protocol.lower(), quick, seed)


def launch_selection(selection: Selection, store: RunStore, coordinator: Coordinator) -> None:
    """Start or resume a selection and return at once."""

    def prepare() -> None:
        _ = selection.pulsar
        selection.uncancel()
        selection.report(Proceedings())

    def work() -> None:
        referee = Referee(selection, store, coordinator)
        try:
            referee.finish(PROTOCOLS[selection.record["protocol"]](referee))
        except NotConvergedError as error:
            selection.conclude("unconverged", str(error))

    coordinator.start(selection, prepare, work)
