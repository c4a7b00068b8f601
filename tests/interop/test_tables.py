import csv
import io
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies

from ptanoise_core.interop.latex import escape
from ptanoise_core.interop.tables import Table

from ..plotted import compiles


def test_text_in_tables_stays_text():
    table = Table(["a_b", "x"], [["=1+1", -1.5], [r"\input{x} 5%", "−2.5"]])
    assert list(csv.reader(io.StringIO(table.csv())))[1:] == [
        ["'=1+1", "-1.5"],
        [table.rows[1][0], "-2.5"],
    ]
    assert r"\textbackslash{}input\{x\} 5\% & $-$2.5" in table.latex()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ν⁻⁴", r"$\nu$$^{-4}$"),
        ("log₁₀ n₄.₃₉/cm⁻³", "log$_{10}$ n$_{4.39}$/cm$^{-3}$"),
        ("Â² × 10³⁰", r"\^{A}$^{2}$ $\times$ 10$^{30}$"),
        ("≤ 0.1…", r"$\leq$ 0.1\ldots{}"),
        ("“Nançay”", r"{``}Nan\c{c}ay{''}"),
        ("nₑ 中", r"n\textsubscript{e} {[}U+4E2D{]}"),
    ],
)
def test_latex_spells_out_what_is_not_ascii(text, expected):
    assert rf"{expected} \\" in Table([text], []).latex()


def tabulars(texts):
    """Each text begins one row and ends another, where most can go wrong."""
    tables = (Table([text, "x"], [["x", text], [text, -1e-7]]) for text in texts)
    return "\\par\\noindent\n".join(table.latex() for table in tables).encode()


def test_every_character_of_the_source_and_of_the_usual_scripts_compiles():
    root = Path(__file__).parents[2]
    paths = [*(root / "app").rglob("*.py"), *(root / "ptanoise_core").rglob("*.py")]
    used = set("".join(path.read_text() for path in paths))
    usual = [*range(0x500), *range(0x1D00, 0x2300), *range(0xFB00, 0xFB07)]
    characters = "".join(sorted(used | set(map(chr, usual))))
    assert compiles(tabulars(characters[n : n + 6] for n in range(0, len(characters), 6)))
    for table in ("app/figures", "app/reporting"):
        text = "".join(path.read_text() for path in (root / table).glob("*.py"))
        assert "U+" not in escape(text), table


def test_any_text_compiles():
    texts = []
    awkward = strategies.sampled_from("\\{}$%&#^_~[]*`'\"\n .-⁻⁴₁ₑ\u0302\u0327éİﬁ½")

    @settings(max_examples=300)
    @given(strategies.text(strategies.characters() | awkward, max_size=60))
    def collect(text):
        texts.append(text)

    collect()
    assert compiles(tabulars(texts))


def test_endless_digits_and_heaps_of_accents_stay_on_the_page():
    heaps = (letter + mark * 40 for letter in ("a", "中", "") for mark in "\u0302\u0327\u20d7")
    assert compiles(
        tabulars(["1" * 200, "\u0660" * 20, "." * 300, "⁴" * 200, "\ufdfa" * 3, *heaps])
    )


def test_long_cells_wrap_and_stay_on_the_page():
    note = "log₁₀ B: QP +1.25 ± 0.05; SE 0. The simpler kernel stays, as B is under 100. " * 4
    decisions = Table(["Step", "Choice", "Why"], [["DM kernel", "W" * 120, note]])
    interval = "−14.52 (+0.12, −0.11)"
    array = Table(list("abcdefg"), [["J1713+0747", note, "converged", *[interval] * 4]])
    for table in (decisions, array, Table([], [])):
        assert compiles(table.latex().encode())
    assert "{lp{" in decisions.latex()
    assert not compiles(rf"\begin{{tabular}}{{l}}{'wide ' * 40}\end{{tabular}}".encode())
    assert not compiles(rb"\undefined")
