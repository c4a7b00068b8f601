"""A par file while it is being written."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..data.partim.keywords import is_among
from ..data.partim.par import DIALECTS, Dialect, Par, Row, read_rows
from ..model.bound import BoundModel
from ..units import Floats, Ints
from .par_selectors import SiteToas


class NoKeywordError(Exception):
    """The message, a sentence or nothing, says why no keyword has a component's meaning."""


class Block(NamedTuple):
    """A component's lines. `tag` has those keys of its table that no keyword holds."""

    tag: dict[str, Any]
    lines: list[str]


class TimingLines:
    """A timing model's lines, which keep their place and spelling unless they are changed."""

    def __init__(self, text: str = "") -> None:
        self.rows = list(read_rows(text))

    def __str__(self) -> str:
        return "".join(f"{row.text}\n" for row in self.rows)

    @property
    def par(self) -> Par:
        return Par(str(self))

    def keys(self, names: str) -> list[str]:
        return list(dict.fromkeys(row.key for row in self.rows if is_among(row.key, names)))

    def drop(self, names: str) -> None:
        self.rows = [row for row in self.rows if not is_among(row.key, names)]

    def put(self, key: str, *words: str) -> None:
        """In the place of any lines of that keyword, or else at the end."""
        place = next((n for n, row in enumerate(self.rows) if row.key == key), len(self.rows))
        self.rows = [row for row in self.rows if row.key != key]
        self.rows.insert(place, Row(line(key, *words), key, list(words), None))

    def fit(self, key: str, is_fitted: bool = True) -> None:
        if self.par.is_fitted(key) != is_fitted:
            self.put(key, self.par.last.get(key, ["0"])[0], str(int(is_fitted)))


class Draft:
    """`timing` is empty if only the noise lines are written."""

    def __init__(
        self, bound: BoundModel, values: Floats, dialect: Dialect, timing: TimingLines
    ) -> None:
        self.bound, self.values, self.dialect, self.timing = bound, values, dialect, timing
        self.program, self.is_for_pint = DIALECTS[dialect], dialect == "pint"
        self.toas = SiteToas(bound.pulsar, dialect)
        self.blocks: list[Block] = []
        self.notes: list[str] = []
        self.left_out: dict[str, float] = {}
        """The values of the parameters that no line holds."""

    @contextmanager
    def writing(self, title: str, slots: Ints | list[int]) -> Iterator[None]:
        """A component that turns out to have no keyword is named, and leaves no line."""
        written = len(self.blocks)
        try:
            yield
        except NoKeywordError as reason:
            del self.blocks[written:]
            self.notes.append(f"No keyword for: {title}. {reason}".strip())
            self.left_out |= {self.bound.parameters[s].name: self.values[s] for s in slots}

    def add(self, tag: dict[str, Any], *lines: str) -> None:
        self.blocks.append(Block(tag, list(lines)))

    def keys(self, names: str) -> list[str]:
        """Those in use so far, in the timing model too."""
        written = (each.split()[0].upper() for block in self.blocks for each in block.lines)
        return [*self.timing.keys(names), *(key for key in written if is_among(key, names))]

    def next_number(self, names: str) -> int:
        return 1 + max((int(key.rpartition("_")[2]) for key in self.keys(names)), default=0)

    def claim_chromatic_index(self, index: float) -> None:
        """All chromatic keywords share one index."""
        lines = [str(self.timing), *(each for block in self.blocks for each in block.lines)]
        if (taken := Par("\n".join(lines)).number("TNCHROMIDX")) is None:
            self.add({}, line("TNChromIdx", index))
        elif abs(taken - index) > 1e-9:
            raise NoKeywordError(f"A par file has one chromatic index, here {taken:g}.")


def line(key: str, *words: object) -> str:
    return " ".join([key, *(f"{w:.14g}" if isinstance(w, float) else str(w) for w in words)])
