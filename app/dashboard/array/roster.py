"""Which pulsars make the array, and which run stands for each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import panel_material_ui as pmui

from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.errors import InputError
from ptanoise_core.store.run import Run
from ptanoise_core.workflows.array import BEST, NEWEST, SELECTED, Outline, choose_runs, outline
from ptanoise_core.workflows.leakage import STANDARD

from ..fields import flow
from ..help import explain
from ..view import View
from ..workspace import Workspace

STORED, NO_BASELINE, LEFT_OUT = "Every pulsar with a run", "None", "Leave it out"
CHOSEN, BASELINE = "Chosen", "Baseline"


@dataclass(frozen=True, eq=False)
class RosterEntry:
    outline: Outline
    load: Callable[[], Pulsar]
    run: Run | None
    baseline: Run | None
    others: list[Run]
    is_left_out: bool


@dataclass(frozen=True)
class Lineup:
    """`titles` are those of all the members' runs. `notes` say what was passed over."""

    members: list[RosterEntry]
    titles: list[str]
    notes: list[str]

    @property
    def taking_part(self) -> list[RosterEntry]:
        return [member for member in self.members if not member.is_left_out]

    def sets(self) -> dict[str, list[Run]]:
        """The chosen runs, and the baseline's if the same pulsars all have another."""
        members = [member for member in self.taking_part if member.run]
        sets = {CHOSEN: [member.run for member in members if member.run]}
        baseline = [member.baseline for member in members if member.baseline]
        differs = [run.id for run in baseline] != [run.id for run in sets[CHOSEN]]
        return sets | ({BASELINE: baseline} if len(baseline) == len(members) and differs else {})

    def caption(self) -> str:
        lacking = [each.outline.name for each in self.taking_part if each.run is None]
        listed = ", ".join(lacking[:4])
        if len(lacking) > 4:
            listed += f" and {len(lacking) - 4} more"
        without = [f"Left out for want of a run: {listed}."] if lacking else []
        return " ".join([f"{len(self.sets()[CHOSEN])} pulsars.", *without, *self.notes])


class Roster:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.picked: dict[str, str] = {}
        """By pulsar: a run's id or LEFT_OUT, in place of the rule."""
        self._outlines: dict[str, Outline | str] = {}
        look: dict[str, Any] = {"size": "small", "width": 265, "margin": (10, 0, 2, 10)}
        self._group = pmui.Select(label="Pulsars", options=[STORED], **look)
        self.rule = pmui.Select(label="Chosen runs", options=[BEST], **look)
        self._baseline = pmui.Select(label="Baseline runs", options=[STANDARD], **look)
        explain(self._group, "A folder of data sets, or whatever has been run.")
        explain(self.rule, "Which run stands for each pulsar: by a rule, or by its model.")
        explain(self._baseline, "The second set of runs, which is shown beside the chosen one.")
        self.rule.param.watch(lambda _: self.picked.clear(), "value")
        self.controls = flow([self._group, self.rule, self._baseline])
        workspace.param.watch(self._offer_groups, "sources")
        self._offer_groups()

    def _groups(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for label, source in self.workspace.sources.items():
            folder = label.rpartition("/")[0] or ("The data folder" if source.path else "Simulated")
            groups.setdefault(folder, []).append(label)
        return groups

    def _offer_groups(self, *_: object) -> None:
        self._group.options = [STORED, *self._groups()]

    def offer(self, titles: list[str]) -> None:
        for select, rules in (
            (self.rule, (BEST,)),
            (self._baseline, (NO_BASELINE, STANDARD, BEST)),
        ):
            select.options = list(dict.fromkeys([*rules, NEWEST, SELECTED, *titles, select.value]))

    def follow(self, rule: str) -> None:
        """Choose the runs that are about to be started."""
        self.rule.param.update(options=list(dict.fromkeys([*self.rule.options, rule])), value=rule)

    def subject(self) -> tuple:
        return self._group.value, self.rule.value, self._baseline.value, tuple(self.picked.items())

    def lineup(self, subject: tuple) -> Lineup:
        """This reads files, so it belongs in the background."""
        group, rule, baseline_rule, picked = *subject[:3], dict(subject[3])
        store, notes, members = self.workspace.services.store, [], list[RosterEntry]()
        by_data, found = store.runs_by_data(), list[tuple[Outline, Callable[[], Pulsar]]]()
        for candidate, load in self._candidates(group, by_data):
            if isinstance(candidate, str):
                notes.append(candidate)
            elif not any(candidate.is_same_pulsar(other) for other, _ in found):
                found.append((candidate, load))
            elif group != STORED:
                notes.append(f"Only the first data set of {candidate.name} is used.")
        found.sort(key=lambda pair: pair[0].name)
        fingerprints = [candidate.fingerprint for candidate, _ in found]
        rules = (choose_runs(store, fingerprints, each) for each in (rule, baseline_rule))
        for (candidate, load), run, baseline in zip(found, *rules, strict=True):
            runs, pick = by_data.get(candidate.fingerprint, []), picked.get(candidate.name)
            run = next((each for each in runs if each.id == pick), run)
            members.append(RosterEntry(candidate, load, run, baseline, runs, pick == LEFT_OUT))
        titles = sorted({run.record["title"] for member in members for run in member.others})
        return Lineup(members, titles, [*notes[:2], "And more such."] if len(notes) > 2 else notes)

    def _candidates(self, group: str, by_data: dict[str, list[Run]]) -> list[tuple[Any, Any]]:
        """Each is an outline, or why there is none, with a way to load the pulsar."""
        if group == STORED:
            newest = (runs[0] for runs in by_data.values())
            return [(_tried(outline, run), lambda r=run: Run(r.folder).pulsar) for run in newest]
        labels, read = self._groups().get(group, []), self.workspace.read
        for label in (label for label in labels if label not in self._outlines):
            self._outlines[label] = _tried(lambda label: Outline.of(read(label)), label)
        return [(self._outlines[label], lambda label=label: read(label)) for label in labels]


def _tried(describe: Callable[[Any], Outline], source: Any) -> Outline | str:
    try:
        return describe(source)
    except InputError as error:
        return str(error)


class RosterView(View):
    """Its subject starts with the roster's."""

    watched = ()

    def __init__(self, roster: Roster) -> None:
        super().__init__(roster.workspace)
        self.roster = roster

    def subject(self) -> tuple:
        return self.roster.subject()

    def progress(self) -> tuple:
        return self.workspace.store_progress()

    def act(
        self, text: str, action: Callable[[Lineup], object], then: Callable[[], object]
    ) -> None:
        """Do something with the array as it stands, in the background."""
        subject = self.roster.subject()

        def work() -> None:
            with self.workspace.busy(text):
                action(self.roster.lineup(subject))

        self.workspace.in_background(work, lambda _: then())
