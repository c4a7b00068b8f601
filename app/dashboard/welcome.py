"""The welcome page, and the strip that guides through its examples."""

from functools import partial

import panel as pn
import param

from ptanoise_core.sampling.forecast import batch_seconds
from ptanoise_core.store.quota import Quota
from ptanoise_core.store.records import DEFAULT_ESS
from ptanoise_core.store.run import Run
from ptanoise_core.workflows.league import League

from ..examples import EXAMPLES, SEED, Example
from ..reporting.descriptions import duration
from ..reporting.markup import box, span
from ..server.catalog import demo_label
from ..server.site import Services
from .controls import flow, small_button
from .state import PULSAR_TABS
from .theme import ASSETS, html_pane
from .view import View
from .workspace import Component, Workspace

_CARD = {"border": "1px solid #7a859140", "border-radius": "8px", "padding": "8px 4px"}


def follow(workspace: Workspace, name: str, number: int) -> None:
    """Show a step of an example. Its runs are started unless they are stored or on their way."""
    services, example = workspace.services, EXAMPLES[name]

    def runs(*_: object) -> list[Run]:
        found = _usable_runs(services, example)
        return found or services.coordinator.ensure(
            services.store, example.models, DEFAULT_ESS, SEED
        )

    def show(runs: list[Run]) -> None:
        step = example.steps[number]
        overlaid = [run.id for run in runs]
        workspace.open_run(
            runs[step.shows_rival].id, step.tab, example=name, step=number, overlaid=overlaid
        )

    workspace.launch(runs, show)


def _usable_runs(services: Services, example: Example) -> list[Run]:
    found = services.store.find(example.models, SEED)
    usable = [run for run in found if run and run.status().state in ("running", "converged")]
    return usable if len(usable) == len(found) else []


class WelcomeView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._states = {name: html_pane(margin=(4, 10)) for name in EXAMPLES}
        cards = [self._card(name, example) for name, example in EXAMPLES.items()]
        begin = small_button(
            "Fit a pulsar",
            lambda: self.state.go_to(PULSAR_TABS[0]),
            "Opens a pulsar with a model already drawn.",
            variant="contained",
            color="secondary",
            size="medium",
            margin=(4, 10, 10, 10),
        )
        introduction, limits = (ASSETS / "welcome.html").read_text(encoding="utf-8").split("<hr>")
        self.view.param.update(max_width=960, margin=(0, 10))
        self.controls.objects = [
            html_pane(introduction),
            begin,
            html_pane("<h2>Three guided examples</h2>"),
            flow(cards, align_items="stretch"),
            html_pane(limits + _demo_limits(self.services.store.quota)),
        ]

    def _card(self, name: str, example: Example) -> pn.Column:
        hint = "Takes you through it in three steps."
        start = small_button(
            "Open",
            partial(follow, self.workspace, name, 0),
            hint,
            variant="outlined",
            margin=(4, 10),
        )
        text = html_pane(box(example.question, "heading") + box(example.summary, "prose"))
        look = {
            "width": 290,
            "margin": (4, 10),
            "styles": _CARD,
            "css_classes": [f"example-{name}"],
        }
        return pn.Column(text, self._states[name], start, **look)

    def subject(self) -> tuple:
        return ()

    def progress(self) -> tuple:
        return self.workspace.store_progress()

    def compute(self, subject: tuple) -> dict[str, str]:
        return {name: self._describe(example) for name, example in EXAMPLES.items()}

    def _describe(self, example: Example) -> str:
        if not (runs := _usable_runs(self.services, example)):
            seconds = batch_seconds(example.models, DEFAULT_ESS, self.services.coordinator.workers)
            return span(f"Opening it starts two runs: about {duration(seconds)}.", "muted")
        if len((league := League.of_exactly(runs)).settled) < len(runs):
            return span("Running", "chip busy") + span("You can watch its two runs.", "muted")
        return span("Finished", "chip good") + span(
            f"The weaker model has log₁₀ B = {league.entries[-1].factor}.", "muted"
        )

    def draw(self, states: dict[str, str]) -> None:
        for name, pane in self._states.items():
            pane.object = states[name]


def _demo_limits(quota: Quota | None) -> str:
    if quota is None:
        return ""
    return box(
        f"This is a demo. It takes no uploads, and gives you {quota.running} runs at a time and "
        f"{quota.stored} stored ones, each with up to {quota.columns} basis columns and an ESS of "
        f"{quota.ess}. They are deleted a day after your last visit.",
        "message warning",
    )


class Guide(Component):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._text, look = html_pane(css_classes=["guide"]), {"align": "center"}
        self._previous = small_button("Previous", partial(self._step, -1), "A step back.", **look)
        self._next = small_button(
            "Next", partial(self._step, 1), "The next step.", variant="contained", **look
        )
        close = small_button("Close", self._close, "Leaves the example's runs to you.", **look)
        self.view = pn.Row(
            self._text, self._previous, self._next, close, sizing_mode="stretch_width"
        )
        self._show()

    @param.depends("state.example", "state.step", "state.pulsar", watch=True)
    def _show(self) -> None:
        example, number = EXAMPLES.get(self.state.example), self.state.step
        self.view.visible = example is not None and self.state.pulsar == demo_label(example.pulsar)
        if example is not None:
            heading = span(
                f"{example.question} Step {number + 1} of {len(example.steps)}.", "heading"
            )
            text = span(example.steps[number].text)
            self._text.object = f'<div class="message neutral">{heading} {text}</div>'
            self._previous.visible, self._next.visible = number > 0, number + 1 < len(example.steps)

    def _step(self, by: int) -> None:
        example, number = EXAMPLES.get(self.state.example), self.state.step + by
        if example is not None and 0 <= number < len(example.steps):
            follow(self.workspace, self.state.example, number)

    def _close(self) -> None:
        self.state.param.update(example="", step=0)
