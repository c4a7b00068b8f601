"""One page's state, and what follows from it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import panel as pn
import param

from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.errors import InputError
from ptanoise_core.jobs.conversion import Progress
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.store.run import Run

from ..server.data_sets import DataSet, DataSets
from ..server.site import Services
from .address import values_of
from .background import Latest
from .entries import in_page_terms
from .fitted import Fits, FitSource
from .state import PULSAR_TABS, WELCOME, PageState
from .subject import ASKED, Resolution, Subject

_CHECK_SECONDS = 1.0


class PageContext(param.Parameterized):
    """Views read it and change its `state`; they never talk to each other.

    An `error` or a `notice` is about the user's last step, and goes with the next.
    """

    state = param.Parameter[PageState]()
    subject = param.ClassSelector(class_=Subject, default=Subject(), instantiate=False)
    status = param.Parameter(doc="That of the run on show.")
    labels = param.List(doc="Of the pulsars on offer.")
    error = param.String()
    notice = param.String()
    activity = param.List(doc="What is going on in the background, as (text, share done).")
    question = param.Parameter(doc="What the user is being asked to confirm.")
    actions_done = param.Integer(doc="Lets views that list files know to look again.")

    def __init__(self, services: Services, query: str = "") -> None:
        self.services, self.data_sets, self.fits = services, DataSets(services), Fits()
        super().__init__(state=PageState(), labels=list(self.data_sets.sources))
        self._document = pn.state.curdoc
        self._tasks: dict[object, tuple[str, float]] = {}
        self._resolving, self._picking = Latest(self._give_up), Latest(self.report)
        self._resolved: dict[str, Any] | None = None
        self._picked: DataSet | None = None
        self._checked, self._catalogued = time.monotonic(), services.catalog.revision()
        self.state.param.watch(self._follow, list(self.state.param))
        self.restore(query)

    @property
    def pulsar(self) -> Pulsar:
        if self.subject.data is None:
            raise InputError(self.subject.problem or "Pick a pulsar first.")
        return self.subject.data.pulsar

    @property
    def bound(self) -> BoundModel | None:
        return self.subject.bound

    @property
    def run(self) -> Run | None:
        return self.subject.run

    @property
    def is_loading(self) -> bool:
        return self._resolving.is_busy or self._picking.is_busy

    def fit_source(self) -> FitSource | None:
        run = self.run if self.status and self.status.rounds else None
        return FitSource(self.bound, run, self.state.hand_values) if self.bound else None

    def faults(self) -> dict[str, str]:
        """By field, what is wrong with its entry."""
        return {**self.subject.faults, **self.state.faults()}

    def valid_bound(self) -> BoundModel:
        """The model as the builder shows it, which it is not while an entry is refused."""
        if self.subject.faults:
            raise InputError("Correct the field that is marked in the model first.")
        if self.bound is None:
            raise InputError(self.subject.problem or "Pick a pulsar first.")
        return self.bound

    def settled_bound(self) -> BoundModel:
        """For the background: it waits for an entry that was made just before."""
        self._resolving.wait()
        return self.valid_bound()

    def worded(self, message: str) -> str:
        return in_page_terms(self.services.discreet(message))

    def report(self, error: Exception) -> None:
        self.param.update(error=self.worded(str(error)), notice="")

    def restore(self, query: str) -> None:
        values, damage = values_of(query)
        if not query.strip("?") and (self.services.is_demo or not self.services.site.folders):
            values["tab"] = WELCOME
        self._picking.cancel()
        self.param.update(error=self.worded(damage), notice="", question=None)
        with self.state.amending():
            self.state.param.update(values)
            self._resolve()

    def _follow(self, *_: object) -> None:
        if not self.state.is_amending:
            self.param.update(error="", notice="")
            self._resolve()

    def _asked(self) -> dict[str, Any]:
        return {name: getattr(self.state, name) for name in ASKED}

    def _resolve(self) -> None:
        state, asked = self.state, self._asked()
        if not (state.tab in PULSAR_TABS or state.pulsar or state.run or state.share):
            self._resolving.cancel()
            self._resolved = None
            self.param.update(subject=Subject(), status=None)
        elif asked != self._resolved:
            self._resolved, last = asked, self.subject
            last = replace(last, data=self._picked) if self._picked else last
            resolution = Resolution(self.services, self.data_sets, asked, last)
            self._resolving.submit(resolution.subject, lambda found: self._show(found, resolution))

    def _show(self, subject: Subject, resolution: Resolution) -> None:
        self._resolved, self._picked = resolution.values, None
        if subject.data and subject.data is not self.subject.data:
            self.notice = f"{self.notice} {' '.join(subject.data.pulsar.provenance.notes)}".strip()
        if resolution.mishaps:
            self.error = self.worded(" ".join([self.error, *resolution.mishaps]).strip())
        with param.parameterized.batch_call_watchers(self):
            status, labels = subject.run and subject.run.status(), list(self.data_sets.sources)
            self.param.update(subject=subject, status=status, labels=labels)
            with self.state.amending():
                self.state.param.update(resolution.values)

    def _give_up(self, error: Exception) -> None:
        self.param.update(subject=Subject(problem=str(error)), status=None)

    def poll(self) -> None:
        self.activity = list(self._tasks.copy().values())
        if time.monotonic() > self._checked + _CHECK_SECONDS and not self.is_loading:
            self.check_again()
        run = self.run
        if run and run.folder.exists() and (status := run.status()) != self.status:
            self.status = status

    def check_again(self) -> None:
        """Another page or user may have removed, replaced or withdrawn what this one shows."""
        self._checked, services, store = time.monotonic(), self.services, self.services.store
        if (revision := services.catalog.revision()) != self._catalogued:
            self._catalogued = revision
            self.in_background(self.data_sets.rescan, keeps_messages=True)
        data, run = self.subject.data, self.run
        if (data and not self.data_sets.is_current(data)) or (run and run.id not in store.ids()):
            self._resolve_afresh()

    def _resolve_afresh(self) -> None:
        self._resolved = None
        self._resolve()

    def in_background[Result](
        self,
        work: Callable[[], Result],
        then: Callable[[Result], object] | None = None,
        keeps_messages: bool = False,
    ) -> None:
        """Unlike a view's computation, it is never superseded."""

        def finish(result: Result) -> None:
            labels = list(self.data_sets.sources)
            self.param.update(actions_done=self.actions_done + 1, labels=labels)
            if then is not None:
                then(result)

        if not keeps_messages:
            self.param.update(error="", notice="")
        Latest(self.report, self._document).submit(work, finish)

    def when_settled(self, action: Callable[[], object]) -> None:
        """A click may follow an entry or a toggle before the model has been bound."""

        def once(_: object) -> None:
            self.param.unwatch(watcher)
            self.when_settled(action)

        if not self._resolving.is_busy:
            self.check_again()
        if self._resolving.is_busy:
            watcher = self.param.watch(once, "subject")
            return
        try:
            action()
        except (InputError, OSError) as error:
            self.report(error)

    @contextmanager
    def busy(self, text: str) -> Iterator[Progress]:
        """Shows background work in the banner. Any thread may use it."""
        key = object()
        self._tasks[key] = (text, 0.0)
        try:
            yield lambda share: self._tasks.update({key: (text, share)})
        finally:
            del self._tasks[key]

    def store_revision(self) -> tuple:
        """A run whose process dies reports nothing, so this also changes every few seconds."""
        return self.services.store.revision(), self.actions_done, time.monotonic() // 5

    def store_progress(self) -> tuple:
        """For views that draw on any run of the store."""
        running = "running" if self.services.running else ""
        return self.services.store.revision(), self.actions_done, running
