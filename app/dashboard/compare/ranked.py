"""The base of the views that draw on the league of the model in the builder."""

from typing import Any

from ptanoise_core.evidence.comparison import EvidenceConditions
from ptanoise_core.workflows.league import League

from ..view import View


class RankedView(View):
    watched = ("bound",)

    def subject(self) -> tuple:
        return self.workspace.bound, self.workspace.store_revision()

    def compute(self, subject: tuple) -> Any:
        bound, store = subject[0], self.workspace.services.store
        league = (
            League.of(store.runs_of(bound.pulsar.name), EvidenceConditions.of(bound))
            if bound
            else League([], [])
        )
        return self.summarise(league)

    def summarise(self, league: League) -> Any:
        """What `draw` needs. This runs in the background."""
        return league
