"""The event search of the Reconstruction tab."""

from functools import partial
from typing import Any

import panel as pn

from ptanoise_core.analysis.event_search import Candidate, search_events
from ptanoise_core.model.registry import WAVEFORMS

from ..reporting.markup import span
from .background import Latest
from .controls import small_button
from .fitted import FitSource
from .plots import ReconstructionPlots
from .theme import html_pane
from .workspace import Component, Workspace

SHOWN_BELOW = 0.5
"""Candidates after the first are listed only below this false-alarm probability."""


class EventSearch(Component):
    """Lists the candidates, and marks them on `plots`, for as long as the fit is the same."""

    def __init__(self, workspace: Workspace, plots: ReconstructionPlots) -> None:
        super().__init__(workspace)
        self._plots, self._searching = plots, Latest(self._fail)
        self._source: FitSource | None = None
        self.button = small_button(
            "Find events",
            self._search,
            "Scan what the model leaves for dips, cusps, Gaussians, steps and annual terms.",
            variant="outlined",
            margin=(9, 6),
        )

    def refresh(self) -> None:
        if (source := self.workspace.fit_source()) != self._source:
            self._source = source
            self._clear()
        self.button.disabled = source is None or self._searching.is_busy

    def _clear(self) -> None:
        self._searching.cancel()
        if self.view.objects:
            self.view.objects = []
            self._plots.mark([])

    def _fail(self, error: Exception) -> None:
        self._clear()
        self.workspace.report(error)

    def _search(self) -> None:
        def search(source: FitSource) -> tuple[str, list[Candidate]]:
            fit = self.workspace.fits.of(source)
            noise = "the run's best fit" if fit.is_converged else "a fit that is not converged"
            return noise, search_events(fit.bound, fit.typical)

        if self._source is not None:
            self.view.objects = [html_pane(span("Scanning…", "muted"))]
            self._searching.submit(partial(search, self._source), lambda found: self._show(*found))

    def _add(self, candidate: Candidate) -> None:
        title, pulsar = WAVEFORMS[candidate.kind].title, self.workspace.pulsar
        self.workspace.edit(lambda draft: draft.add(title, pulsar, **candidate.table()))

    def _show(self, noise: str, found: list[Candidate]) -> None:
        found = found[:1] + [each for each in found[1:] if each.false_alarm < SHOWN_BELOW]
        heading = f"Candidates under the noise of {noise}. Probabilities allow for the whole scan."
        rows: list[Any] = [html_pane(span(heading, "muted"))]
        for number, candidate in enumerate(found, 1):
            hint = "With a window around this time."
            add = small_button("Add to model", partial(self._add, candidate), hint, margin=(0, 6))
            text = html_pane(span(f"{number}. {candidate}"), margin=(5, 4))
            rows.append(pn.Row(add, text, sizing_mode="stretch_width"))
        self.view.objects = rows
        self._plots.mark([(each.mjd, str(n)) for n, each in enumerate(found, 1) if each.mjd])
