"""TOAs in the fixed columns that came before FORMAT 1."""

import re

_NUMBER = r"\d+\.?\d*"
_MJD = r"\d{5}\.\d*"


def as_free_format(line: str) -> list[str] | None:
    """The words of the same TOA in FORMAT 1, or None if the line has neither layout."""
    return _parkes(line) if line.startswith(" ") else _princeton(line)


def _princeton(line: str) -> list[str] | None:
    radio, rest = line[15:24].strip(), line[24:68].split()
    if len(rest) == 1:
        # The uncertainty touches the MJD, which tempo2 starts a column later than tempo.
        start = 24 if line[24].isdigit() else 25
        rest = [line[start : start + 20].strip(), line[start + 20 : start + 29].strip()]
    if line[1:2] != " " or len(rest) < 2 or not _are_toa(radio, rest[0], rest[1]):
        return None
    words = [line[2:15].strip() or "toa", radio, *rest[:2], line[0]]
    offset = line[68:78].strip()
    return [*words, "-dmo", offset] if offset else words


def _parkes(line: str) -> list[str] | None:
    edges = ((1, 25), (25, 34), (34, 55), (55, 63), (63, 71), (79, 80))
    name, radio, mjd, phase, error, site = (line[start:end].strip() for start, end in edges)
    if not (site and _are_toa(radio, mjd, error)):
        return None
    words = [name or "toa", radio, mjd, error, site]
    return [*words, "-padd", phase] if phase else words


def _are_toa(radio: str, mjd: str, error: str) -> bool:
    return re.fullmatch(f"{_NUMBER} {_MJD} {_NUMBER}", f"{radio} {mjd} {error}") is not None
