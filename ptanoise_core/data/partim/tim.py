"""tempo2's tim files, read as tempo2 reads them.

PINT's own reader refuses flags without a value, keeps only the last of a repeated flag, and lets a
TIME or END in an included file act on the files that follow.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError, read_text
from ..flag_table import FlagTable, check_flag_count
from ..flags import refuse_wideband, repeat_name
from ..names import with_ascii_minus
from ..pulsar import check_size
from ..selection import MAX_FLAG_VALUES
from .fixed_columns import as_free_format
from .keywords import TEMPO2_SITES, TIM_COMMANDS, TOA_FLAGS, Use, handling_of
from .par import number

_MJD = re.compile(r"\d{5}(\.\d*)?")
_FLAG = re.compile(r"-[^\d.\s]\S*")
_FORMAT = re.compile(r"(?im)^\s*FORMAT\s+1")
_SETTINGS = {"EFAC": 1.0, "EQUAD": 0.0, "EFLOOR": 0.0, "ESET": 0.0, "SIGMA": 0.0}
_SETTINGS |= {"EMIN": 0.0, "EMAX": math.inf, "FMIN": 0.0, "FMAX": math.inf}
_SUMS = {"TIME": 0.0, "PHASE": 0.0}
_NO_LIMIT = -1
_SECOND = Decimal(1) / 86400
MAX_INCLUDE_DEPTH = 20


class Toa(NamedTuple):
    """`mjd` stays text for its digits. `offset` is in seconds, `phase` in turns, `error` in µs.

    `jump` numbers the pair of JUMP commands around it, from 1.
    """

    name: str
    radio_mhz: float
    mjd: str
    error: float
    site: str
    flags: tuple[tuple[str, str], ...]
    offset: float
    phase: float
    jump: int

    def flag(self, key: str) -> str:
        """The last value of a flag whose name, in lower case, is `key`."""
        return next((value for name, value in reversed(self.flags) if name.lower() == key), "")

    def total(self, *keys: str) -> float:
        return sum(number(f"-{key}", value) for key, value in self.flags if key in keys)

    @property
    def site_mjd(self) -> Decimal:
        return Decimal(self.mjd) + Decimal(self.offset) * _SECOND


@dataclass
class Tim:
    """`turns` has the MJD and the whole turns of each of tempo2's PHASE commands."""

    toas: list[Toa] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    notes: dict[str, None] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)
    jumps: int = 0
    turns: list[tuple[Decimal, int]] = field(default_factory=list)
    info: str = ""

    def keep(self, is_wanted: Iterable[bool], reason: str) -> None:
        kept = list(compress(self.toas, is_wanted))
        self.skipped += Counter({reason: len(self.toas) - len(kept)})
        self.toas = kept
        if not kept:
            raise InputError(f"No TOA is left. {self.summary()}")

    def flags(self) -> FlagTable:
        """Of a repeated flag the last value has its name, as in enterprise. See `repeat_name`."""
        found: defaultdict[str, dict[int, str]] = defaultdict(dict)
        for row, toa in enumerate(self.toas):
            places: dict[str, int] = {}
            for name, value in dict.fromkeys(reversed(toa.flags)):
                places[name] = places.get(name, 0) + 1
                found[repeat_name(name, places[name])][row] = value
        check_flag_count(len(found))
        rows = range(len(self.toas))
        return FlagTable.of({name: list(map(texts.get, rows)) for name, texts in found.items()})

    def doubled(self) -> tuple[str, ...]:
        """Flags with a value that some line has twice, so that tempo2 applies their EFAC twice."""
        repeating = (toa.flags for toa in self.toas if len(set(toa.flags)) < len(toa.flags))
        pairs = {pair for flags in repeating for pair, n in Counter(flags).items() if n > 1}
        values = Counter(name for name, _ in pairs)
        return tuple(sorted(f"-{n} {value}" for n, value in pairs if values[n] <= MAX_FLAG_VALUES))

    def summary(self) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.skipped.items())
        files = f" from {len(self.files)} files" if len(self.files) > 1 else ""
        return f"Read {len(self.toas):,} TOAs{files}; skipped {reasons or 'none'}."


def read_tim(path: Path, from_tempo2: bool, root: Path | None = None) -> Tim:
    """With `root`, no INCLUDE may lead out of that folder."""
    tim = Tim()
    _File(tim, path.resolve(), from_tempo2, root and root.resolve(), 0).read(jump=0)
    if not tim.toas:
        raise InputError(f"{path.name} holds no TOAs. {tim.summary()}")
    for key in sorted({key for toa in tim.toas for key, _ in toa.flags}):
        handling = handling_of(key, TOA_FLAGS)
        if handling and handling.use is Use.REFUSED:
            raise InputError(f"{path.name}: the flag -{key} is not supported. {handling.advice}")
        if handling and handling.use is Use.PINT_ONLY and from_tempo2:
            tim.notes[f"The flag -{key} is PINT's, and has no effect, as in tempo2."] = None
    return tim


class _File:
    """Commands act in their own file only, but JUMP reaches included files, and INFO all later."""

    def __init__(self, tim: Tim, path: Path, from_tempo2: bool, root: Path | None, depth: int):
        self.tim, self.path, self.from_tempo2 = tim, path, from_tempo2
        self.root, self.depth = root, depth
        self.settings, self.jump, self.skipping = _SETTINGS | _SUMS, 0, ""

    def read(self, jump: int) -> None:
        self.tim.files.append(self.path)
        self.jump = self.outer_jump = jump
        text, toa, fewest_flags = with_ascii_minus(read_text(self.path)), None, math.inf
        self.is_free_format = bool(_FORMAT.search(text))
        for row, line in enumerate(text.splitlines(), 1):
            fewest_flags = min(fewest_flags, len(toa.flags)) if toa else fewest_flags
            try:
                toa = self._line(line)
            except InputError as error:
                raise InputError(f"{self.path.name}, line {row}: {error}") from error
            if toa:
                self._keep(toa)
        if toa and not text.endswith("\n") and len(toa.flags) < fewest_flags < math.inf:
            raise InputError(f"{self.path.name} seems to be cut off: it ends inside a TOA's flags.")

    def _line(self, line: str) -> Toa | None:
        words = line.split()
        if not words:
            return None
        command = words[0].upper()
        is_comment = command in ("C", "CC") or command[0] == "#"
        if not (self.is_free_format or is_comment):
            words = as_free_format(line) or words
        # tempo2 drops any TOA whose line starts with a C or an I; PINT needs a space after the C.
        is_marked = line[0] == "C" or (line[0] == "I" and len(words) > 4)
        if is_comment or (self.from_tempo2 and is_marked):
            if any(_MJD.fullmatch(word) for word in words[2:4]):
                self.tim.skipped["marked I" if line[0] == "I" else "commented out"] += 1
        elif self.skipping:
            if len(words) > 4:
                self.tim.skipped[f"after {self.skipping}"] += 1
            elif command == "NOSKIP" and self.skipping == "SKIP":
                self.skipping = ""
        elif len(words) > 4:
            return self._toa(words)
        else:
            self._command(command, words[1:])
        return None

    def _command(self, command: str, arguments: list[str]) -> None:
        handling = handling_of(command, TIM_COMMANDS)
        if handling is None:
            raise InputError(
                f"'{' '.join([command, *arguments])[:60]}' is neither a command nor a whole TOA "
                "(name, MHz, MJD, uncertainty, site)."
            )
        if handling.use is Use.REFUSED:
            raise InputError(f"{command} is not supported. {handling.advice}")
        if not arguments and command in ("INCLUDE", *self.settings):
            raise InputError(f"{command} lacks its value.")
        if handling.use is Use.NOISE:
            self._note(f"The tim file's {command} was left to the noise model.")
        elif command in ("SKIP", "END"):
            self.skipping = command
        elif command == "JUMP":
            opens = self.jump == self.outer_jump
            self.tim.jumps += opens
            self.jump = self.tim.jumps if opens else self.outer_jump
        elif command == "INCLUDE":
            self._include(" ".join(arguments))
        elif command == "INFO":
            self.tim.info = arguments[0] if arguments and arguments[0][0] != "-" else ""
        elif command == "PHASE":
            self._phase(number(command, arguments[0]))
        elif command in self.settings:
            self._set(command, number(command, arguments[0]))

    def _set(self, command: str, value: float) -> None:
        if command in _SUMS:
            value += self.settings[command]
        elif value == _NO_LIMIT and command in ("EFLOOR", "ESET", "EMIN", "EMAX", "FMIN", "FMAX"):
            value = _SETTINGS[command]
        self.settings[command] = value
        self._note(f"The tim file's {command} commands were applied.")

    def _phase(self, turns: float) -> None:
        if not self.from_tempo2:
            self.settings["PHASE"] += turns
            self._note("PHASE was read as in PINT: its whole turns count only with pulse numbers.")
        elif not turns.is_integer():
            raise InputError("tempo2's PHASE takes whole turns. Put a fraction in the flag -padd.")
        elif self.tim.toas:
            self.tim.turns.append((self.tim.toas[-1].site_mjd + _SECOND, int(turns)))

    def _note(self, note: str) -> None:
        self.tim.notes[note] = None

    def _include(self, name: str) -> None:
        path = (self.path.parent / name.replace("\\", "/")).resolve()
        if self.root is not None and not path.is_relative_to(self.root):
            raise InputError(f"INCLUDE {name} leads out of the upload.")
        if path in self.tim.files or self.depth >= MAX_INCLUDE_DEPTH:
            raise InputError(f"{name} is included twice, or more than {MAX_INCLUDE_DEPTH} deep.")
        if not path.is_file():
            raise InputError(
                f"INCLUDE {name}: there is no such file. Keep its folder, as in a zip."
            )
        _File(self.tim, path, self.from_tempo2, self.root, self.depth + 1).read(self.jump)

    def _toa(self, words: list[str]) -> Toa:
        name, radio, mjd, uncertainty, site, *rest = words
        if not _MJD.fullmatch(mjd):
            raise InputError(
                f"'{mjd[:40]}' is not an MJD. A TOA is a name, MHz, MJD, uncertainty, site and "
                "flags; or, without FORMAT 1, it has Princeton's or Parkes's fixed columns."
            )
        flags, settings = self._flags(rest), self.settings
        radio_mhz, error = number("The frequency", radio), number("The uncertainty", uncertainty)
        if radio_mhz <= 0:
            raise InputError("A frequency of 0 stands for infinite, which has no chromatic delay.")
        scaled = (settings["SIGMA"] or math.hypot(error, settings["EQUAD"])) * settings["EFAC"]
        scaled = max(settings["ESET"] or scaled, settings["EFLOOR"])
        if scaled <= 0 or error < 0:
            raise InputError(f"The uncertainty is {uncertainty}, but must be positive.")
        toa = Toa(name, radio_mhz, mjd, scaled, self._site(site.lower()), flags, 0, 0, self.jump)
        phase = toa.total("padd") if self.from_tempo2 else toa.total("padd", "phase")
        offset = toa.total("to", "addsat")
        return toa._replace(offset=settings["TIME"] + offset, phase=settings["PHASE"] + phase)

    def _site(self, site: str) -> str:
        if not self.from_tempo2:
            return site
        if site in ("@", "bat"):
            raise InputError(f"The site {site} is the barycentre. Give the telescope's own TOAs.")
        return TEMPO2_SITES.get(site, site)

    def _flags(self, words: list[str]) -> tuple[tuple[str, str], ...]:
        flags, is_value = [], False
        for word, following in zip(words, [*words[1:], ""], strict=False):
            if is_value or not _FLAG.fullmatch(word):
                is_value = False
                continue
            is_bare = not following or bool(_FLAG.fullmatch(following))
            is_value = bool(following) and (self.from_tempo2 or not is_bare)
            flags.append((word[1:], following if is_value else ""))
            if is_bare and is_value:
                self._note(f"As in tempo2, {following} was taken for the missing value of {word}.")
            elif is_bare:
                self._note("Flags without a value were accepted.")
        refuse_wideband(key == "pp_dm" for key, _ in flags)
        if self.tim.info:
            self._note("The tim file's INFO commands set the flag -i.")
            flags.append(("i", self.tim.info))
        return tuple(flags)

    def _keep(self, toa: Toa) -> None:
        limits = self.settings
        is_error_allowed = limits["EMIN"] <= toa.error <= limits["EMAX"]
        if is_error_allowed and limits["FMIN"] <= toa.radio_mhz <= limits["FMAX"]:
            self.tim.toas.append(toa)
            check_size(len(self.tim.toas), 0)
        else:
            self.tim.skipped["outside EMIN, EMAX, FMIN or FMAX"] += 1
