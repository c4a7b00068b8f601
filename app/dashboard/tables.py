"""A table on the page that can be downloaded."""

from collections.abc import Callable

import panel as pn
from panel.viewable import Viewer

from ptanoise_core.interop.tables import Table

from ..reporting.markup import table
from .downloader import Downloader
from .theme import html_pane


def table_downloader(
    stem: str, content: Callable[[], Table], report: Callable[[Exception], None]
) -> Downloader:
    makers = {
        "CSV": lambda: (f"{stem}.csv", content().csv()),
        "LaTeX": lambda: (f"{stem}.tex", content().latex()),
    }
    return Downloader(makers, report, "Download this table.", css_classes=["quiet"])


class TablePane(Viewer):
    def __init__(self, stem: str, report: Callable[[Exception], None]) -> None:
        super().__init__()
        self._table, self._html = Table([], []), html_pane()
        self._view = pn.Column(
            self._html,
            pn.Row(table_downloader(stem, lambda: self._table, report), margin=(0, 6)),
            visible=False,
            sizing_mode="stretch_width",
            css_classes=[f"table-{stem}"],
        )

    def __panel__(self) -> pn.Column:
        return self._view

    def fill(self, content: Table | None, html: str | None = None) -> None:
        """`html` stands in for the plain rendering, and must be escaped."""
        self._view.visible = content is not None
        if content is not None:
            self._table = content
            rows = ([str(cell) for cell in row] for row in content.rows)
            self._html.object = html or table(content.headings, rows)
