"""Clock corrections, from a telescope's clock to TT.

PINT reads and interpolates the files, but its `apply_clock_corrections` is of no use here: it asks
an online index even when told of a folder, and keeps the first files that it loads for good.
"""

import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...units import Floats

_TT_MINUS_TAI_SECONDS = 32.184
_LAST_BIPM_WITH_FALSE_END = "bipm2019"


class ClockFile(NamedTuple):
    """`options` are for PINT's `find_clock_file`. `constant_seconds` is no part of a correction."""

    name: str
    options: dict[str, Any]
    constant_seconds: float = 0.0


def time_standard(stated: str | None) -> tuple[str | None, list[str]]:
    """The BIPM version for a par file's CLK, or None for TT(TAI); and notes on the choice."""
    from pint.observatory import bipm_default

    if stated == "TT(TAI)":
        return None, []
    if year := re.fullmatch(r"TT\((BIPM\d{4})\)", stated or ""):
        return year[1], []
    return bipm_default, [f"TT({bipm_default}) was used for the par file's CLK {stated or 'none'}."]


def clock_chain(site: Any, bipm: str | None) -> list[ClockFile]:
    """The files whose corrections add up at one of PINT's observatories."""
    chain = [ClockFile("gps2utc.clk", {"format": "tempo2"})] if site.apply_gps2utc else []
    if bipm and site.timescale.lower() != "tdb":
        has_false_end = bipm.lower() <= _LAST_BIPM_WITH_FALSE_END
        options = {"format": "tempo2", "bogus_last_correction": has_false_end}
        chain.append(ClockFile(f"tai2tt_{bipm.lower()}.clk", options, _TT_MINUS_TAI_SECONDS))
    for entry in filter(None, getattr(site, "clock_files", ())):
        options = {
            "format": site.clock_fmt,
            "clock_dir": site.clock_dir,
            "bogus_last_correction": site.bogus_last_correction,
            **(entry if isinstance(entry, dict) else {"name": entry}),
        }
        chain.append(ClockFile(str(options.pop("name")), options))
    return chain


def clock_corrections(toas: Any, bipm: str | None, files: Mapping[str, bytes] | None) -> Floats:
    """For each of PINT's TOAs, in seconds. Without `files` by name, PINT downloads them."""
    from astropy import units
    from astropy.time import Time
    from pint.observatory import find_clock_file, get_observatory

    seconds = np.zeros(len(toas))
    with _finding(files) as place:
        for site, rows in toas.get_obs_groups():
            times, total = Time(toas.table["mjd"][rows]), np.zeros(len(rows)) * units.us
            for file in clock_chain(get_observatory(site), bipm):
                clock = find_clock_file(file.name, **file.options | place)
                constant = file.constant_seconds * 1e6 * units.us
                total += clock.evaluate(times, limits="error") - constant
            seconds[rows] = total.to_value("s")
    return seconds


def shift_arrivals(toas: Any, seconds: Floats) -> None:
    """Add these seconds, and those of the flag -to, to the times of PINT's TOAs."""
    from astropy import units
    from astropy.time import TimeDelta

    shifts = (np.array(toas.get_flag_value("to", 0, float)[0]) + seconds) * units.s
    for row, shift in enumerate(shifts):
        toas.table["mjd"][row] += TimeDelta(shift)
    toas.table["mjd_float"] += shifts.to_value("d")


@contextmanager
def _finding(files: Mapping[str, bytes] | None) -> Iterator[dict[str, Path]]:
    """The option with which `find_clock_file` finds these files."""
    if files is None:
        yield {}
        return
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        yield {"clock_dir": Path(folder)}
