"""What can be run on all of an array's pulsars."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.model import Model
from ptanoise_core.workflows.array import NEWEST, SELECTED
from ptanoise_core.workflows.leakage import standard_model
from ptanoise_core.workflows.protocols import launch_selection, obtain_selection

from ...presets import GENERAL, Preset, model_for, named_preset, presets_by_name, shipped
from ...server.site import Services
from ..workspace import Workspace
from .roster import RosterEntry

_PROTOCOLS = {"NANOGrav's selection, quick": "nanograv", "EPTA's selection, quick": "epta"}


@dataclass(frozen=True)
class Batch:
    """`start` takes a pulsar, the ESS target and the seed, and says what it changed for it.

    `rule` then chooses these runs; it is empty for runs that are meant as the baseline.
    """

    start: Callable[[RosterEntry, int, int | None], str]
    rule: str


def batches(workspace: Workspace) -> dict[str, Batch]:
    """By title."""
    services, found = workspace.services, {}
    if (built := workspace.bound) is not None and not workspace.subject.faults:
        start = partial(_run_model, services, partial(_carried, built, workspace.state.preset))
        found[f"The pulsar page's model: {built.model.title}"] = Batch(
            start, built.model.label or NEWEST
        )
    for name in GENERAL:
        start = partial(_run_model, services, partial(named_preset, name=name))
        label = shipped()[name].label
        found[label] = Batch(start, label)
    found["The standard DMX model, as the baseline"] = Batch(partial(_run_standard, services), "")
    for title, protocol in _PROTOCOLS.items():
        found[title] = Batch(partial(_select, services, protocol), SELECTED)
    return found


def _carried(built: BoundModel, preset: str, pulsar: Pulsar) -> Preset:
    """The pulsar's own version, if the model is a preset that it has."""
    return presets_by_name(pulsar).get(preset) or model_for(pulsar, built)


def _run_model(
    services: Services,
    fit: Callable[[Pulsar], Preset],
    member: RosterEntry,
    ess: int,
    seed: int | None,
) -> str:
    preset = fit(pulsar := member.load())
    services.coordinator.ensure(services.store, [BoundModel(pulsar, preset.model)], ess, seed)
    return preset.note


def _run_standard(services: Services, member: RosterEntry, ess: int, seed: int | None) -> str:
    """With the white noise of its chosen run."""
    model = member.run.model if member.run else Model(dmx="keep")
    standard = standard_model(BoundModel(member.load(), model))
    services.coordinator.ensure(services.store, [standard], ess, seed)
    return ""


def _select(
    services: Services, protocol: str, member: RosterEntry, ess: int, seed: int | None
) -> str:
    selection = obtain_selection(services.store, member.load(), protocol, True, seed)
    if selection.status().state not in ("running", "converged"):
        launch_selection(selection, services.store, services.coordinator)
    return ""
