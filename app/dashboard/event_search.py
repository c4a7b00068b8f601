"""The event search of the Reconstruction tab."""

from functools import partial
from typing import Any

import panel as pn
from panel.viewable import Viewer

from ptanoise_core.analysis.event_search import Candidate, search_events
from ptanoise_core.model.registry import WAVEFORMS

from ..reporting.markup import span
from .background import Latest
from .builder import add_component
from .fields import small_button
from .plots import ReconstructionPlots
from .theme import html_pane
from .workspace import Workspace

SHOWN_BELOW = 0.5
"""Candidates after the first are listed only below this false-alarm probability."""


class EventSearch(Viewer):
    """Lists the candidates, and marks them on `plots`."""

    def __init__(self, workspace: Workspace, plots: ReconstructionPlots) -> None:
        super().__init__()
        self.workspace, self._searching = workspace, Latest(self._fail)
        self.button = small_button(
            "Find events",
            self._search,
            "Scan what the model leaves for dips, cusps and annual terms.",
            variant="outlined",
            margin=(9, 6),
        )
        self._view = pn.Column(sizing_mode="stretch_width")
        self._plots = plots
        workspace.param.watch(self._clear, "bound")

    def __panel__(self) -> pn.Column:
        return self._view

    def _clear(self, *_: object) -> None:
        self._searching.cancel()
        self.button.disabled = self.workspace.bound is None
        if self._view.objects:
            self._view.objects = []
            self._plots.mark([])

    def _fail(self, error: Exception) -> None:
        self._clear()
        self.workspace.report(error)

    def _search(self) -> None:
        workspace, bound = self.workspace, self.workspace.bound
        is_fitted = (
            workspace.status and workspace.status.converged and workspace.hand_values is None
        )
        run, known = workspace.run, dict(workspace.known)

        def search() -> list[Candidate]:
            return search_events(
                bound, run.best_values() if is_fitted else bound.starting_values(known)
            )

        noise = (
            "the run's best fit"
            if is_fitted
            else "the values on show, which are not a converged fit"
        )
        self.button.disabled = True
        self._view.objects = [html_pane(span("Scanning…", "muted"))]
        self._searching.submit(search, partial(self._show, noise))

    def _show(self, noise: str, found: list[Candidate]) -> None:
        found = found[:1] + [each for each in found[1:] if each.false_alarm < SHOWN_BELOW]
        heading = f"Candidates under the noise of {noise}. Probabilities allow for the whole scan."
        rows: list[Any] = [html_pane(span(heading, "muted"))]
        for number, candidate in enumerate(found, 1):
            add = partial(
                add_component, self.workspace, WAVEFORMS[candidate.kind].title, **candidate.table()
            )
            text = html_pane(span(f"{number}. {candidate}"), margin=(5, 4))
            rows.append(
                pn.Row(
                    small_button(
                        "Add to model", add, "With a window around this time.", margin=(0, 6)
                    ),
                    text,
                    sizing_mode="stretch_width",
                )
            )
        self._view.objects, self.button.disabled = rows, False
        self._plots.mark([(each.mjd, str(n)) for n, each in enumerate(found, 1) if each.mjd])
