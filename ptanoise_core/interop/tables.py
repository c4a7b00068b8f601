"""Tables as CSV and LaTeX, in which text stays text."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from ..analysis.reconstruction import LEVELS, Reconstruction
from .latex import escape, width

Cell = str | float
_NUMBER = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?", re.ASCII)
_LONGEST_NUMBER = 24
_PAGE_EM, _GAP_EM, _NARROWEST_EM = 45, 1.2, 3
"""A table fits a page with margins of an inch, or both columns of a journal's."""


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def csv(self) -> str:
        text = io.StringIO()
        csv.writer(text).writerows(map(_inert, row) for row in (self.headings, *self.rows))
        return text.getvalue()

    def latex(self) -> str:
        """A tabular in ASCII that needs no package. If it is too wide, its widest columns wrap."""
        rows = [list(map(_text, row)) for row in (self.headings, *self.rows)]
        rooms = _rooms([max(map(width, column)) for column in zip(*rows, strict=True)])
        kinds = (f"p{{{room}em}}" if room else "r" if n else "l" for n, room in enumerate(rooms))
        # \raggedright takes over \\.
        end = r" \tabularnewline" if any(rooms) else r" \\"
        head, *body = (" & ".join(map(_latex, row, rooms, strict=True)) + end for row in rows)
        opening = rf"\begin{{tabular}}{{{''.join(kinds) or 'l'}}}"
        lines = [opening, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}", ""]
        return "\n".join(lines)


def _inert(cell: Cell) -> Cell:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(cell, str):
        return cell
    if _NUMBER.fullmatch(number := cell.replace("−", "-")):
        return number
    return f"'{cell}" if cell.lstrip().startswith(tuple("=+-@")) else cell


def _text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:.6g}".replace("-", "−")


def _rooms(widths: list[float]) -> list[int | None]:
    """The width in em at which each column wraps, if it does."""
    room, left = _PAGE_EM, _PAGE_EM - _GAP_EM * len(widths)
    while room > _NARROWEST_EM and sum(min(each, room) for each in widths) > left:
        room -= 1
    return [room if each > room else None for each in widths]


def _latex(text: str, room: int | None) -> str:
    if room is None:
        return escape(text)
    words = (r"\allowbreak{}".join(map(escape, _pieces(word, room))) for word in text.split())
    return rf"\raggedright {' '.join(words)}"


def _pieces(word: str, room: int) -> list[str]:
    """A name that is wider than its column breaks after underscores, or else anywhere."""
    is_number = len(word) <= _LONGEST_NUMBER and _NUMBER.fullmatch(word.replace("−", "-"))
    if width(word) <= room or is_number:
        return [word]
    pieces = [""]
    for letter in word:
        is_full = pieces[-1].endswith("_") or width(pieces[-1] + letter) > room
        is_first_accent = unicodedata.combining(letter) and not any(
            map(unicodedata.combining, pieces[-1][-1:])
        )
        if is_full and not is_first_accent:
            pieces.append("")
        pieces[-1] += letter
    return pieces


def reconstruction_table(fit: Reconstruction) -> Table:
    curves = [(fit.dm, "pc/cm3"), *((curve, "us at 1400 MHz") for curve in fit.components)]
    rows: list[list[Cell]] = [
        [curve.name, unit, curve.note, float(mjd), *band.tolist()]
        for curve, unit in (*curves, (fit.density, "1/cm3"))
        if curve is not None and curve.bands is not None
        for mjd, band in zip(curve.mjd, curve.bands.T, strict=True)
    ]
    return Table(["component", "unit", "note", "mjd", *(f"q{100 * q:g}" for q in LEVELS)], rows)
