"""Results averaged over the models of the league."""

from dataclasses import dataclass

from ptanoise_core.analysis.marginals import interval
from ptanoise_core.interop.tables import Table
from ptanoise_core.model.spectra import AMPLITUDE, SLOPE
from ptanoise_core.workflows.league import League

from ...figures.posteriors import red_noise_corner
from ...reporting.descriptions import minus
from ...reporting.markup import box
from ..plots import Figure
from ..tables import TablePane
from ..theme import html_pane
from ..workspace import Workspace
from .ranked import RankedView


@dataclass(frozen=True)
class Averages:
    note: str
    inclusion: Table | None = None
    red_noise: Table | None = None
    corner: Figure | None = None


class AveragesView(RankedView):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._note_pane, self._plot = html_pane(), self.plot("averaged")
        self._inclusion = TablePane("inclusion", workspace.report)
        self._red_noise = TablePane("averaged", workspace.report)
        self.results.objects = [self._note_pane, self._inclusion, self._red_noise, self._plot]
        self._last: tuple[list, Averages] | None = None

    def summarise(self, league: League, names: dict[str, str], subject: tuple) -> Averages:
        key = [(entry.run.id, entry.status.rounds) for entry in league.settled]
        if self._last is None or self._last[0] != key:
            self._last = (key, _averages(league))
        return self._last[1]

    def draw(self, averages: Averages) -> None:
        self._note_pane.object = averages.note
        self._inclusion.fill(averages.inclusion)
        self._red_noise.fill(averages.red_noise)
        self._plot.show(averages.corner)


def _averages(league: League) -> Averages:
    if len(league.settled) < 2:
        return Averages(box("Averages need two or more converged models in the league.", "empty"))
    rows = [
        (name, "in every model" if prior == 1 else f"{probability:.3f}", f"{prior:.2f}")
        for name, (probability, prior) in league.inclusion().items()
    ]
    inclusion = Table(("Component", "Inclusion probability", "Beforehand"), rows)
    count = len(league.settled)
    note = box(f"Over {count} converged models, all equally probable beforehand.", "muted")
    if (draws := league.averaged_red_noise()) is None:
        return Averages(note, inclusion)
    estimates = [
        (quantity.symbol, *(minus(f"{value:.2f}") for value in interval(column)))
        for quantity, column in zip((AMPLITUDE, SLOPE), draws.T, strict=True)
    ]
    headings = ("Red noise, averaged over the models that have it", "Median", "16%", "84%")
    corner = red_noise_corner(draws, league.red_noise_priors())
    return Averages(note, inclusion, Table(headings, estimates), corner)
