"""Results averaged over the models of the league."""

from ptanoise_core.analysis.marginals import interval
from ptanoise_core.model.spectra import AMPLITUDE, SLOPE
from ptanoise_core.workflows.league import League

from ...figures.posteriors import red_noise_corner
from ...reporting.markup import box, span, table
from ..plots import Figure, Plot
from ..theme import html_pane
from ..workspace import Workspace
from .ranked import RankedView


class AveragesView(RankedView):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._text, self._plot = html_pane(), Plot("averaged", workspace.report)
        self.layout.objects = [self._text, self._plot]
        self._last: tuple[list, tuple[str, Figure | None]] | None = None

    def summarise(self, league: League) -> tuple[str, Figure | None]:
        key = [(entry.run.id, entry.status.rounds) for entry in league.settled]
        if self._last is None or self._last[0] != key:
            self._last = (key, _averages(league))
        return self._last[1]

    def draw(self, result: tuple[str, Figure | None]) -> None:
        self._text.object, figure = result
        self._plot.show(figure)


def _averages(league: League) -> tuple[str, Figure | None]:
    if len(league.settled) < 2:
        return box("Averages need two or more converged models in the league.", "empty"), None
    rows = [
        (name, "in every model" if prior == 1 else f"{probability:.3f}", f"{prior:.2f}")
        for name, (probability, prior) in league.inclusion().items()
    ]
    note = f"Over {len(league.settled)} converged models, all equally probable beforehand."
    text = box(note, "muted") + table(("Component", "Inclusion probability", "Beforehand"), rows)
    draws = league.averaged_red_noise()
    if draws is None:
        return text, None
    rows = []
    for quantity, column in zip((AMPLITUDE, SLOPE), draws.T, strict=True):
        median, low, high = (f"{value:.2f}".replace("-", "−") for value in interval(column))
        rows.append((quantity.symbol, median, f"{low} to {high}"))
    heading = span("Red noise, averaged over the models that have it", "heading")
    return f"{text}<br>{heading}{table(('', 'Median', '68%'), rows)}", red_noise_corner(draws)
