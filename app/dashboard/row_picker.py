"""A table in which one row can be picked. Cells are set as text, never as markup."""

import param
from panel.custom import JSComponent

from .theme import ASSETS, STYLE


class RowPicker(JSComponent):
    headings = param.List()
    rows = param.List(doc="Lists of cell texts. The first cell identifies the row.")
    selected = param.String()

    _esm = (ASSETS / "row_picker.js").read_text(encoding="utf-8")
    _stylesheets = [STYLE]  # noqa: RUF012
