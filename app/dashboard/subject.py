"""What a page's state comes to: its data, its model on those data, and its run."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from ptanoise_core.data.timing import NoDmxValuesError
from ptanoise_core.errors import InputError
from ptanoise_core.evidence.comparison import model_identity
from ptanoise_core.interop.noise_dictionary import DM_AMPLITUDE, Match, apply_noise
from ptanoise_core.model.bound import BoundModel, leniently_bound
from ptanoise_core.model.model import Model, wind_notes
from ptanoise_core.store.run import Run

from ..server.data_sets import DataSet, DataSets
from ..server.site import Services
from .editing import Draft, has_field
from .entries import field_fault, parse_fixed, parse_value
from .state import WHOLE_NUMBERS

ASKED = (
    *("pulsar", "data", "ephemeris", "run", "share"),
    *("model", "preset", "typed", "noise", "dm_amplitude"),
)
"""The parameters of the state that decide its subject."""
FIXED = "fixed"
NOISE = "noise"
"""The fields of the values that are fixed by name, and of the noise dictionary."""


@dataclass(frozen=True, eq=False)
class Subject:
    """Without `data` or without `bound`, the `problem` says why. `faults` are by field."""

    data: DataSet | None = None
    bound: BoundModel | None = None
    run: Run | None = None
    match: Match | None = None
    notes: tuple[str, ...] = ()
    problem: str = ""
    needs_dmx_kept: bool = False
    faults: Mapping[str, str] = field(default_factory=dict)


class Resolution:
    """Works out the subject, in the background, from a copy of the state's values.

    It leaves the values completed, and says in `mishaps` what it had to give up.
    """

    def __init__(
        self, services: Services, data_sets: DataSets, values: dict[str, Any], last: Subject
    ) -> None:
        self._services, self._data_sets, self._last = services, data_sets, last
        self.values, self.mishaps = dict(values), list[str]()
        self._shared: Run | None = None

    def subject(self) -> Subject:
        asked = dict(self.values)
        if (run := self._run()) is None and self.mishaps and not asked["pulsar"]:
            self.values = asked
            return Subject(problem="This link opens no data.")
        try:
            data = self._data(run)
        except (InputError, OSError) as error:
            return Subject(problem=str(error))
        self.values |= {"pulsar": data.label, "data": data.fingerprint}
        if self._shared and not self._shared.is_of(data.pulsar):
            # An address must not pass on a secret that has nothing to do with what it shows.
            self.values["share"], self._services.borrowed[:] = "", []
        self._complete_model(data, run)
        faults = self._take_entries(data)
        subject = self._bind(data, self.values["model"])
        if run is not None and self.values["run"]:
            if not subject.bound or model_identity(subject.bound) != model_identity(run.bound):
                self.values |= {"model": run.model, "preset": "", "noise": None}
                subject = self._bind(data, run.model)
            subject = replace(subject, bound=run.bound, run=run, problem="")
        elif subject.bound and (last := self._last.bound) and self._last.run is None:
            # Views redraw for another object, even an equal one.
            is_same = last.pulsar is data.pulsar and last.model == subject.bound.model
            subject = replace(subject, bound=last) if is_same else subject
        return replace(subject, faults={**subject.faults, **faults})

    def _run(self) -> Run | None:
        values, services = self.values, self._services
        services.borrowed[:] = filter(None, [values["share"]])
        try:
            if values["share"]:
                self._shared = Run(services.site.shares.folder_of(values["share"]))
                values["run"] = values["run"] or ("" if values["pulsar"] else self._shared.id)
        except InputError as error:
            self.mishaps.append(str(error))
            values["share"] = ""
        if not values["run"]:
            return None
        try:
            run = services.store.open(values["run"])
            run = last if (last := self._last.run) and last.folder == run.folder else run
            _ = run.bound
        except InputError as error:
            was_shown = self._last.run is not None and self._last.run.id == values["run"]
            gone = f"The run {values['run']} has been deleted." if was_shown else str(error)
            self.mishaps = self.mishaps or [gone]
            values["run"] = ""
            return None
        return run

    def _data(self, run: Run | None) -> DataSet:
        sets, last = self._data_sets, self._last.data
        label, fingerprint, ephemeris = (self.values[k] for k in ("pulsar", "data", "ephemeris"))
        is_loaded = last is not None and sets.is_current(last)
        if last and is_loaded and (last.label, last.fingerprint) == (label, fingerprint):
            if run is None or run.is_of(last.pulsar):
                return last
        elif run is not None and fingerprint.startswith(run.record["data"]):
            with suppress(InputError):
                if run.is_of((found := sets.find(label, fingerprint, ephemeris)).pulsar):
                    return found
        if run is not None:
            return sets.of_run(run, ephemeris)
        if fingerprint:
            return sets.find(label, fingerprint, ephemeris)
        if label:
            return sets.read(label, ephemeris)
        data, faults = sets.first_readable()
        self.mishaps += faults[:3]
        return data

    def _complete_model(self, data: DataSet, run: Run | None) -> None:
        values, presets = self.values, data.presets
        if values["model"] is None and run is not None:
            alike = (name for name, preset in presets.items() if preset.model == run.model)
            values |= {"model": run.model, "preset": next(alike, ""), "noise": None}
        elif values["model"] is None:
            name = values["preset"] if values["preset"] in presets else next(iter(presets))
            values |= {"model": presets[name].model, "preset": name}
        elif not (preset := presets.get(values["preset"])) or preset.model != values["model"]:
            values["preset"] = ""

    def _take_entries(self, data: DataSet) -> dict[str, str]:
        """Move each valid entry into the model. One may be valid only once another is in."""
        values, faults = self.values, dict[str, str]()
        fields = [name for name in values["typed"] if name not in WHOLE_NUMBERS]
        for name in (*fields, *fields[:-1]):
            if name not in values["typed"]:
                continue
            try:
                model = self._with_entry(data, name, values["typed"][name])
            except InputError as error:
                faults[name] = field_fault(name.rpartition("/")[2], error)
                continue
            faults.pop(name, None)
            values["typed"] = {k: text for k, text in values["typed"].items() if k != name}
            if model is not values["model"]:
                values |= {"model": model, "preset": "", "run": ""}
        return faults

    def _with_entry(self, data: DataSet, name: str, text: str) -> Model:
        before: Model = self.values["model"]
        draft = Draft(before, {})
        if name == FIXED:
            draft.fix(_by_full_name(parse_fixed(text), self._unfixed(data), before.fixed))
        elif has_field(before, name):
            draft.write(name, parse_value(name.rpartition("/")[2], text))
        if new := {k: prior for k, prior in draft.model.priors.items() if k not in before.priors}:
            # A name may outlast its component, but a new one must be of a parameter.
            BoundModel(data.pulsar, replace(draft.model, fixed={}, priors=new))
        try:
            self._bound(data, draft.model)
        except InputError as error:
            # A model that does not suit the data may take several entries to mend.
            if str(error) != self._bind(data, before).problem:
                raise
        return draft.model

    def _unfixed(self, data: DataSet) -> BoundModel:
        return BoundModel(data.pulsar, replace(self.values["model"], fixed={}, priors={}))

    def _bound(self, data: DataSet, model: Model) -> tuple[BoundModel, list[str]]:
        # Switching a component off must not be blocked by its fixed values.
        bound, absent = leniently_bound(data.pulsar, model)
        if quota := self._services.store.quota:
            quota.check_size(bound.n_columns)
        return bound, absent

    def _bind(self, data: DataSet, model: Model) -> Subject:
        try:
            bound, absent = self._bound(data, model)
        except InputError as error:
            needs_dmx_kept = isinstance(error, NoDmxValuesError)
            return Subject(data, problem=str(error), needs_dmx_kept=needs_dmx_kept)
        match, faults = None, {}
        if (noise := self.values["noise"]) is not None:
            stated = {DM_AMPLITUDE: self.values["dm_amplitude"] or noise.get(DM_AMPLITUDE)}
            try:
                bound, match = apply_noise(bound, noise | stated, keeps_named=True)
            except InputError as error:
                faults[NOISE] = field_fault(NOISE, error)
        preset = data.presets.get(self.values["preset"])
        notes = [preset.note] if preset and preset.note else []
        for kind, named in (("Fixed", model.fixed), ("Given a prior", model.priors)):
            if lacking := [name for name in absent if name in named]:
                notes.append(f"{kind}, but not in this model: {', '.join(lacking)}.")
        notes += wind_notes(data.pulsar, bound.model)
        return Subject(data, bound, None, match, tuple(notes), faults=faults)


def _by_full_name(
    typed: Mapping[str, float], bound: BoundModel, before: Mapping[str, float]
) -> dict[str, float]:
    """A bare `efac` stands for every backend's. A new name must be one of the model's."""
    prefix, fixed, by_slot = f"{bound.pulsar.name}_", dict[str, float](), dict[int, float]()
    for name, value in typed.items():
        if (slot := bound.slot(name)) is not None:
            if by_slot.setdefault(slot, value) != value:
                raise InputError(f"{bound.parameters[slot].name} is given two values.")
            fixed[name] = value
        elif name in before:
            fixed[name] = value
    for name in (name for name in typed if name not in fixed):
        terms = {
            slot: each.name.removeprefix(prefix)
            for slot, each in enumerate(bound.parameters)
            if each.quantity.is_white
            and name.lower() in (each.quantity.key, each.name.rpartition(f"{each.owner}_")[2])
        }
        if not terms:
            # This refuses the name, and suggests the nearest.
            BoundModel(bound.pulsar, bound.model.fixing({name: typed[name]}))
        fixed |= {term: typed[name] for slot, term in terms.items() if slot not in by_slot}
    return fixed
