"""Any text as ASCII that pdflatex sets with no package."""

import re
import unicodedata
from functools import lru_cache
from itertools import groupby

_MATH = {
    **{mark: mark for mark in "<>|"},
    **dict(zip("−′∗", "-'*", strict=True)),
    **{
        mark: f"\\{name}"
        for mark, name in zip(
            "$±∓×÷·⋅≤≥≠≈≃∼≡∝≪≫∞∂∇∑∫√←→↔⊙⊕⊥∈⟨⟩ℓℏµϵϑϕ•†",
            """$ pm mp times div cdot cdot leq geq neq approx simeq sim equiv propto ll gg infty
            partial nabla sum int surd leftarrow rightarrow leftrightarrow odot oplus perp in langle
            rangle ell hbar mu epsilon vartheta phi bullet dagger""".split(),  # noqa: SIM905
            strict=True,
        )
    },
    **{
        mark: f"\\{name}"
        for mark, name in zip(
            "αβγδεζηθικλμνξπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩ",
            """alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho
            varsigma sigma tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma
            Upsilon Phi Psi Omega""".split(),  # noqa: SIM905
            strict=True,
        )
    },
    "°": r"^\circ",
}
_TEXT = {
    **{mark: f"${code}$" for mark, code in _MATH.items()},
    **{mark: f"\\{mark}" for mark in "&%#_{}"},
    # A row's \\ would take the first three as its own, and the last would join ! or ?.
    **{mark: f"{{{mark}}}" for mark in "[]*`"},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο‐‑⁄", "ABEZHIKMNOPTXo--/", strict=True)),
    **{
        mark: f"\\{name}{{}}"
        for mark, name in zip(
            "\\~^…ßæÆœŒøØłŁı",
            """textbackslash textasciitilde textasciicircum ldots ss ae AE oe OE o O l L
            i""".split(),  # noqa: SIM905
            strict=True,
        )
    },
    **dict(zip("‘’“”–—", ("{`}", "{'}", "{``}", "{''}", "{--}", "{---}"), strict=True)),
    '"': r'\texttt{"}',
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327\u0331",
        "`'^~=u.\"rHvdcb",
        strict=True,
    )
)
_SCRIPTS = {"<super>": "^", "<sub>": "_"}


def escape(text: str) -> str:
    """A character that LaTeX's own fonts lack is given by its number, as [U+4E2D]."""
    # Each accent on top of another multiplies pdflatex's time, so a letter takes only two.
    letters = re.findall(r".[\u0300-\u036f]{0,2}", unicodedata.normalize("NFC", text), re.DOTALL)
    scripts = [
        _SCRIPTS.get(unicodedata.decomposition(each[0]).split(" ")[0], "") for each in letters
    ]
    for place in range(1, len(letters) - 1):
        if letters[place] == "." and scripts[place - 1] == scripts[place + 1]:
            scripts[place] = scripts[place - 1]
    parts = []
    for script, pairs in groupby(zip(letters, scripts, strict=True), lambda pair: pair[1]):
        run = [letter for letter, _ in pairs]
        parts.append(_script(script, "".join(run)) if script else "".join(map(_letter, run)))
    return "".join(parts)


def _script(script: str, text: str) -> str:
    level = unicodedata.normalize("NFKC", text)
    if re.fullmatch(r"[0-9.+−=()]+", level):
        return f"${script}{{{level.replace('−', '-')}}}$"
    return f"\\text{'super' if script == '^' else 'sub'}script{{{escape(level)}}}"


def _letter(letter: str) -> str:
    """`letter` is a character with its accents."""
    if letter in _TEXT:
        return _TEXT[letter]
    if letter.isspace():
        return " "
    if letter.isascii() and letter.isprintable():
        return letter
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if marks and (base.isascii() or base in _TEXT):
        text = _letter(base)
        for mark in marks if base.isascii() and base.isalpha() else ():
            text = f"\\{_ACCENTS[mark]}{{{text}}}" if mark in _ACCENTS else text
        return text
    if (simpler := unicodedata.normalize("NFKC", letter)) != letter:
        return escape(simpler)
    return "".join(f"{{[}}U+{ord(each):04X}{{]}}" for each in letter)


def width(text: str) -> float:
    """Roughly, and rather too much than too little, in em."""
    return sum(map(_width, text))


@lru_cache(maxsize=1024)
def _width(character: str) -> float:
    if "U+" in (escaped := escape(character)):
        return 5.5 * escaped.count("U+")
    if character in " .,:;()[]'ijlft":
        return 0.39
    if character.isascii() and character.isalnum() and character not in "MWmw":
        return 0.78 if character.isupper() else 0.52
    return max(
        1.0 if character in "MW…—" else 0.84, 0.8 * len(unicodedata.normalize("NFKC", character))
    )
