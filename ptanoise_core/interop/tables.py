"""Tables as CSV and LaTeX, in which text stays text."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..analysis.reconstruction import LEVELS, Reconstruction

Cell = str | float
_NUMBER = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?")
_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    **{mark: f"${mark}$" for mark in "<>|"},
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "\n": " ",
    "\r": " ",
    "₁₀": "$_{10}$",
    "⁻³": "$^{-3}$",
    "₄.₃₉": "$_{4.39}$",
    "₂": "$_2$",
    "₀": "$_0$",
    "²": "$^2$",
    "−": "$-$",
    "±": r"$\pm$",
    "µ": r"$\mu$",
    "ℓ": r"$\ell$",
    "Γ": r"$\Gamma$",
    "Δ": r"$\Delta$",
    "°": r"$^\circ$",
    **{
        letter: f"$\\{name}$"
        for letter, name in zip(
            "αγδκνρστφχ",
            ["alpha", "gamma", "delta", "kappa", "nu", "rho", "sigma", "tau", "phi", "chi"],
            strict=True,
        )
    },
}
_LATEX_MARKS = re.compile("|".join(map(re.escape, sorted(_LATEX, key=len, reverse=True))))


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def csv(self) -> str:
        text = io.StringIO()
        csv.writer(text).writerows(map(_inert, row) for row in (self.headings, *self.rows))
        return text.getvalue()

    def latex(self) -> str:
        head, *body = (" & ".join(map(_latex, row)) + r" \\" for row in (self.headings, *self.rows))
        opening = rf"\begin{{tabular}}{{l{'r' * (len(self.headings) - 1)}}}"
        lines = [opening, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}", ""]
        return "\n".join(lines)


def _inert(cell: Cell) -> Cell:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(cell, str):
        return cell
    if _NUMBER.fullmatch(number := cell.replace("−", "-")):
        return number
    return f"'{cell}" if cell.lstrip().startswith(tuple("=+-@")) else cell


def _latex(cell: Cell) -> str:
    text = cell if isinstance(cell, str) else f"{cell:.6g}".replace("-", "−")
    return _LATEX_MARKS.sub(lambda mark: _LATEX[mark[0]], text)


def reconstruction_table(fit: Reconstruction) -> Table:
    curves = [(fit.dm, "pc/cm3"), *((curve, "us at 1400 MHz") for curve in fit.components)]
    rows: list[list[Cell]] = [
        [curve.name, unit, curve.note, float(mjd), *band.tolist()]
        for curve, unit in (*curves, (fit.density, "1/cm3"))
        if curve is not None and curve.bands is not None
        for mjd, band in zip(curve.mjd, curve.bands.T, strict=True)
    ]
    return Table(["component", "unit", "note", "mjd", *(f"q{100 * q:g}" for q in LEVELS)], rows)
