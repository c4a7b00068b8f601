"""The base of the views that draw on the league of the model in the builder."""

from typing import Any

from ptanoise_core.evidence.comparison import EvidenceConditions
from ptanoise_core.workflows.league import League
from ptanoise_core.workflows.naming import distinct_names

from ..view import View


class RankedView(View):
    """Its subject starts with the builder's model."""

    def subject(self) -> tuple:
        return (self.workspace.bound,)

    def progress(self) -> tuple:
        return self.workspace.store_revision()

    def compute(self, subject: tuple) -> Any:
        if (bound := subject[0]) is None:
            return self.summarise(League([], []), {}, subject)
        runs = self.services.store.runs_of(bound.pulsar.name)
        league = League.of(runs, EvidenceConditions.of(bound))
        return self.summarise(league, distinct_names(runs), subject)

    def summarise(self, league: League, names: dict[str, str], subject: tuple) -> Any:
        """What `draw` needs. This runs in the background. `names` are by run id."""
        raise NotImplementedError
