"""tempo2's tim files, read as tempo2 reads them.

PINT's own reader refuses flags without a value, keeps only the last of a repeated flag, and lets a
TIME or END in an included file act on the files that follow.
"""

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, read_text
from .flags import refuse_wideband
from .names import with_ascii_minus
from .pulsar import check_size

_MJD = re.compile(r"\d{5}(\.\d*)?")
_FLAG = re.compile(r"-[^\d.\s]\S*")
_SETTINGS = {"EFAC": 1.0, "EQUAD": 0.0, "EFLOOR": 0.0, "SIGMA": 0.0, "TIME": 0.0, "PHASE": 0.0}
_SETTINGS |= {"EMIN": 0.0, "EMAX": math.inf, "FMIN": 0.0, "FMAX": math.inf}
_WITHOUT_EFFECT = {"FORMAT", "MODE", "INFO", "TRACK", "PROFILE_DIR"}
_NOISE_COMMANDS = {"T2EFAC", "T2EQUAD", "GLOBAL_EFAC"}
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
        return next((value for own, value in reversed(self.flags) if own.lower() == key), "")


@dataclass
class Tim:
    toas: list[Toa] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    notes: dict[str, None] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)
    jumps: int = 0

    def summary(self) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.skipped.items())
        files = f" from {len(self.files)} files" * (len(self.files) > 1)
        return f"Read {len(self.toas):,} TOAs{files}; skipped {reasons or 'none'}."


def read_tim(path: Path, from_tempo2: bool, root: Path | None = None) -> Tim:
    """With `root`, no INCLUDE may lead out of that folder."""
    tim = Tim()
    _File(tim, path.resolve(), from_tempo2, root and root.resolve(), 0).read()
    if not tim.toas:
        raise InputError(f"{path.name} holds no TOAs. {tim.summary()}")
    return tim


class _File:
    """Commands act until the end of their own file."""

    def __init__(self, tim: Tim, path: Path, from_tempo2: bool, root: Path | None, depth: int):
        self.tim, self.path, self.from_tempo2 = tim, path, from_tempo2
        self.root, self.depth = root, depth
        self.settings, self.jump, self.skipping = dict(_SETTINGS), 0, ""

    def read(self) -> None:
        self.tim.files.append(self.path)
        text, toa, fewest_flags = with_ascii_minus(read_text(self.path)), None, math.inf
        for number, line in enumerate(text.splitlines(), 1):
            fewest_flags = min(fewest_flags, len(toa.flags)) if toa else fewest_flags
            try:
                toa = self._line(line)
            except InputError as error:
                raise InputError(f"{self.path.name}, line {number}: {error}") from error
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
        # tempo2 takes any line that starts with a C for a comment; PINT needs a space after it.
        if is_comment or (self.from_tempo2 and line[0] == "C"):
            if any(_MJD.fullmatch(word) for word in words[2:4]):
                self.tim.skipped["commented out"] += 1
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
        if command in ("SKIP", "END"):
            self.skipping = command
        elif command == "JUMP":
            self.tim.jumps += not self.jump
            self.jump = 0 if self.jump else self.tim.jumps
        elif command == "INCLUDE" and arguments:
            self._include(" ".join(arguments))
        elif command in self.settings and arguments:
            earlier = self.settings[command] if command in ("TIME", "PHASE") else 0
            self.settings[command] = earlier + _number(arguments[0], command)
            self.tim.notes[f"The tim file's {command} commands were applied."] = None
        elif command in _NOISE_COMMANDS:
            self.tim.notes[f"The tim file's {command} was left to the noise model."] = None
        elif command not in (*_WITHOUT_EFFECT, "NOSKIP"):
            raise InputError(
                f"'{' '.join([command, *arguments])[:60]}' is neither a command nor a whole TOA "
                "(name, MHz, MJD, uncertainty, site)."
            )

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
        _File(self.tim, path, self.from_tempo2, self.root, self.depth + 1).read()

    def _toa(self, words: list[str]) -> Toa:
        name, radio, mjd, uncertainty, site, *rest = words
        if not _MJD.fullmatch(mjd):
            raise InputError(
                f"'{mjd[:40]}' is not an MJD. Only tempo2's FORMAT 1 is read: name, MHz, MJD, "
                "uncertainty, site, flags."
            )
        flags, own = self._flags(rest), self.settings
        refuse_wideband(key == "pp_dm" for key, _ in flags)
        radio_mhz, error = _number(radio, "The frequency"), _number(uncertainty, "The uncertainty")
        if radio_mhz <= 0:
            raise InputError("A frequency of 0 stands for infinite, which has no chromatic delay.")
        error = max((own["SIGMA"] or math.hypot(error, own["EQUAD"])) * own["EFAC"], own["EFLOOR"])
        if error <= 0 or float(uncertainty) < 0:
            raise InputError(f"The uncertainty is {uncertainty}, but must be positive.")

        def total(start: float, *keys: str) -> float:
            return sum((_number(value, f"-{key}") for key, value in flags if key in keys), start)

        offset, phase = total(own["TIME"], "to", "addsat"), total(own["PHASE"], "padd", "phase")
        return Toa(name, radio_mhz, mjd, error, site.lower(), flags, offset, phase, self.jump)

    def _flags(self, words: list[str]) -> tuple[tuple[str, str], ...]:
        flags = []
        for word, following in zip(words, [*words[1:], ""], strict=False):
            if _FLAG.fullmatch(word):
                has_value = following and not _FLAG.fullmatch(following)
                flags.append((word[1:], following if has_value else ""))
                if not has_value:
                    self.tim.notes["Flags without a value were accepted."] = None
        return tuple(flags)

    def _keep(self, toa: Toa) -> None:
        own = self.settings
        if own["EMIN"] <= toa.error <= own["EMAX"] and own["FMIN"] <= toa.radio_mhz <= own["FMAX"]:
            self.tim.toas.append(toa)
            check_size(len(self.tim.toas), 0)
        else:
            self.tim.skipped["outside EMIN, EMAX, FMIN or FMAX"] += 1


def _number(text: str, what: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{what} is '{text[:40]}', which is not a finite number.")
    return value
