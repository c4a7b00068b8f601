"""Tables on the page. Each can be downloaded."""

from collections.abc import Callable

import panel as pn
import param
from panel.custom import JSComponent
from panel.viewable import Viewer

from ptanoise_core.interop.tables import Table

from ..reporting.markup import table
from .controls import Control
from .downloader import Downloader, Report
from .help import explain
from .theme import ASSETS, STYLE, html_pane


class TableDownload(Viewer):
    """Just the buttons. Without a table it is hidden."""

    def __init__(self, stem: str, report: Report) -> None:
        super().__init__()
        self._table = Table([], [])
        makers = {
            "CSV": lambda: (f"{stem}.csv", self._table.csv()),
            "LaTeX": lambda: (f"{stem}.tex", self._table.latex()),
        }
        buttons = Downloader(makers, report, "Download these numbers.", css_classes=["quiet"])
        self._view = pn.Column(
            pn.Row(buttons, margin=(0, 6)),
            visible=False,
            sizing_mode="stretch_width",
            css_classes=[f"table-{stem}"],
        )

    def __panel__(self) -> pn.Column:
        return self._view

    def fill(self, content: Table | None) -> None:
        self._view.visible, self._table = content is not None, content or self._table


class TablePane(TableDownload):
    def __init__(self, stem: str, report: Report, style: str = "numbers") -> None:
        super().__init__(stem, report)
        self._html, self._style = html_pane(styles={"overflow-x": "auto"}), style
        self._view.insert(0, self._html)

    def fill(self, content: Table | None, html: str | None = None) -> None:
        """`html` stands in for the plain rendering, and must be escaped."""
        super().fill(content)
        if content is not None:
            rows = ([str(cell) for cell in row] for row in content.rows)
            self._html.object = html or table(content.headings, rows, self._style)


class Rows(JSComponent):
    """Cells are set as text, never as markup."""

    headings = param.List()
    rows = param.List(doc="Lists of cell texts. The first cell identifies the row.")
    selected = param.String()

    _esm = (ASSETS / "row_picker.js").read_text(encoding="utf-8")
    _stylesheets = [STYLE]  # noqa: RUF012


class RowPicker(TableDownload):
    """A table in which one row can be selected. `select` is given its first cell."""

    def __init__(self, stem: str, report: Report, select: Callable[[str], object]) -> None:
        super().__init__(stem, report)
        rows = Rows(sizing_mode="stretch_width", margin=(4, 10, 0, 10))
        explain(rows, "Click a row, or press Enter on it, to select it.")
        self._rows = Control(rows, select, "selected")
        self._view.insert(0, rows)

    def fill(self, content: Table | None) -> None:
        super().fill(content)
        if content is not None:
            self._rows.show(headings=list(content.headings), rows=list(map(list, content.rows)))

    def select(self, key: str) -> None:
        self._rows.show(selected=key)
