"""Which pulsars make the array, and which run stands for each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.errors import InputError
from ptanoise_core.store.run import Run
from ptanoise_core.workflows.array import BEST, NEWEST, SELECTED, Outline, choose_runs, outline
from ptanoise_core.workflows.leakage import STANDARD

from ...server.catalog import Source
from ...server.data_sets import version_of
from ..controls import Choice, flow
from ..view import View
from ..workspace import Component, Workspace

STORED, NO_BASELINE, LEFT_OUT = "Every pulsar with a run", "None", "Leave it out"
CHOSEN, BASELINE = "Chosen", "Baseline"


class Candidate(NamedTuple):
    """`outline` is a text if the data cannot be read."""

    label: str
    outline: Outline | str
    load: Callable[[], Pulsar]


@dataclass(frozen=True, eq=False)
class RosterEntry:
    label: str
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


class Roster(Component):
    """Its controls are shared by the array's views."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._outlines: dict[tuple, Outline | str] = {}
        self._titles: list[str] = []
        self._offered: tuple = ()
        look: dict[str, Any] = {"width": 265, "margin": (10, 0, 2, 10)}
        self._group = Choice(self.state, "group", resets=("picks", "member"), **look)
        self._rule = Choice(self.state, "rule", resets=("picks",), **look)
        self._baseline = Choice(self.state, "baseline_rule", **look)
        self.view = flow(each.widget for each in (self._group, self._rule, self._baseline))

    def _groups(self) -> dict[str, dict[str, Source]]:
        groups: dict[str, dict[str, Source]] = {}
        for label, source in self.workspace.data_sets.sources.items():
            folder = label.rpartition("/")[0] or ("The data folder" if source.path else "Simulated")
            groups.setdefault(folder, {})[label] = source
        return groups

    def offer(self, titles: list[str] | None = None) -> None:
        """What the state names is always on offer, so that nothing stands in for it unseen."""
        state, self._titles = self.state, self._titles if titles is None else titles
        asked = (state.group, state.rule, state.baseline_rule, self._titles, self.workspace.labels)
        if asked != self._offered:
            self._offered, rules = asked, (BEST, NEWEST, SELECTED, *self._titles)
            groups = filter(None, [*self._groups(), state.group])
            self._group.offer({STORED: ""} | {f"{group} ": group for group in groups})
            self._rule.offer([*rules, state.rule])
            self._baseline.offer([NO_BASELINE, STANDARD, *rules, state.baseline_rule])

    def subject(self) -> tuple:
        state = self.state
        return state.group, state.rule, state.baseline_rule, state.picks, state.ephemeris

    def lineup(self, subject: tuple) -> Lineup:
        """This reads files, so it belongs in the background."""
        group, rule, baseline_rule, picks, ephemeris = subject[:5]
        store, notes, members = self.services.store, [], list[RosterEntry]()
        by_data, found = store.runs_by_data(), list[tuple[Outline, Candidate]]()
        for each in self._in_folder(group, ephemeris) if group else _with_runs(by_data):
            if isinstance(each.outline, str):
                notes.append(each.outline)
            elif not any(each.outline.is_same_pulsar(other) for other, _ in found):
                found.append((each.outline, each))
            else:
                which = "first" if group else "last fitted"
                notes.append(f"Only the {which} data set of {each.outline.name} is used.")
        found.sort(key=lambda pair: pair[0].name)
        fingerprints = [shape.fingerprint for shape, _ in found]
        rules = (choose_runs(store, fingerprints, each) for each in (rule, baseline_rule))
        for (shape, each), run, baseline in zip(found, *rules, strict=True):
            runs, pick = by_data.get(shape.fingerprint, []), picks.get(shape.name)
            if pick not in (None, LEFT_OUT):
                run = next((other for other in runs if other.id == pick), None)
            entry = RosterEntry(each.label, shape, each.load, run, baseline, runs, pick == LEFT_OUT)
            members.append(entry)
        titles = sorted({run.record["title"] for member in members for run in member.others})
        notes = list(dict.fromkeys(notes))
        return Lineup(members, titles, [*notes[:2], "And more such."] if len(notes) > 2 else notes)

    def _in_folder(self, group: str, ephemeris: str) -> list[Candidate]:
        self.workspace.data_sets.rescan()
        if (sources := self._groups().get(group)) is None:
            raise InputError(f"There are no pulsars in '{group}'. Choose others above.")

        def load(label: str) -> Pulsar:
            with self.workspace.busy(f"Reading {label}") as progress:
                return self.workspace.data_sets.read(label, ephemeris, progress).pulsar

        candidates = []
        for label, source in sources.items():
            if (key := (source, version_of(source), ephemeris)) not in self._outlines:
                self._outlines[key] = _tried(lambda label: Outline.of(load(label)), label)
            candidates.append(Candidate(label, self._outlines[key], partial(load, label)))
        return candidates


def _with_runs(by_data: dict[str, list[Run]]) -> list[Candidate]:
    def load(run: Run) -> Pulsar:
        return Run(run.folder).pulsar

    return [
        Candidate(f"stored ({data[:6]})", _tried(outline, runs[0]), partial(load, runs[0]))
        for data, runs in by_data.items()
    ]


def _tried(describe: Callable[[Any], Outline], source: Any) -> Outline | str:
    try:
        return describe(source)
    except InputError as error:
        return str(error)


class RosterView(View):
    """Its subject starts with the roster's."""

    def __init__(self, roster: Roster) -> None:
        super().__init__(roster.workspace)
        self.roster = roster

    def subject(self) -> tuple:
        return self.roster.subject()

    def progress(self) -> tuple:
        return self.workspace.store_progress()

    def launch(
        self, text: str, start: Callable[[Lineup, int, int | None], object], rule: str = ""
    ) -> None:
        """Start jobs on the array as it stands. `rule` then chooses their runs.

        `start` also gets the ESS target and the seed, and may return a notice.
        """
        subject, workspace = self.roster.subject(), self.workspace

        def work(ess: int, seed: int | None) -> object:
            with workspace.busy(text):
                return start(self.roster.lineup(subject), ess, seed)

        def follow(notice: object) -> None:
            if rule:
                left_out = {
                    name: pick for name, pick in self.state.picks.items() if pick == LEFT_OUT
                }
                self.state.param.update(rule=rule, picks=left_out)
            workspace.notice = str(notice or "")

        workspace.launch(work, follow)
