"""A fitted noise model as lines for a par file."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from ..model.bound import BoundModel
from ..model.processes import PulsarProcess
from ..units import Floats
from .noise_dictionary import TEMPONEST_SHIFT

Dialect = Literal["pint", "tempo2"]
_STEMS: Mapping[str, str] = {"achromatic": "TNRed", "dm": "TNDM", "chromatic": "TNChrom"}


def par_lines(bound: BoundModel, values: Floats, dialect: Dialect) -> tuple[str, list[str]]:
    """The text, and the parts of the model that have no keyword."""
    lines, lacking = _white(bound, values)
    roles: set[str] = set()
    for process in bound.processes:
        spec = process.spec
        if (
            spec.kernel.is_power_law
            and spec.role in _STEMS.keys() - roles
            and "span" not in spec.table()
        ):
            roles.add(spec.role)
            lines += _power_law(process, values, dialect)
        else:
            lacking.append(spec.title)
    lacking += [f"{event.name} ({event.spec.waveform.title})" for event in bound.events]
    if bound.solar_wind and not bound.pulsar.wind_is_known:
        lacking.append("the solar wind, which is an excess over the par file's unknown NE_SW")
    elif bound.solar_wind and len(bound.solar_wind.slots) == 1:
        lines.append(f"NE_SW {values[bound.solar_wind.slots[0]]:.6g}")
    elif bound.solar_wind:
        lacking.append("the solar wind's bins or r^-4.39 term")
    remarks = [f"Noise model of {bound.pulsar.name} for {dialect}: {bound.model.title}."]
    if "dm" in roles:
        remarks.append("PINT and tempo2 read TNDMAmp in different units.")
    if bound.model.dmx != "keep" and bound.pulsar.dmx:
        remarks.append(f"Fitted with {bound.timing.description}: change the par file to match.")
    if lacking:
        remarks.append(f"No keyword for: {'; '.join(lacking)}.")
    comments = [f"# {' '.join(remark.split())}" for remark in remarks]
    return "\n".join([*comments, *lines, ""]), lacking


def _white(bound: BoundModel, values: Floats) -> tuple[list[str], list[str]]:
    """Always T2EQUAD, since PINT scales TNEQ by EFAC and tempo2 does not."""
    flag, lines, lacking = bound.pulsar.provenance.backend_flag, [], []
    for efac in bound.white.efacs:
        backend, (equad, ecorr) = efac.backend, bound.white.terms_with(efac)
        is_whole = len(efac.rows) == np.sum(bound.pulsar.backends == backend)
        if not (flag.isalpha() and backend.split() == [backend] and is_whole):
            lacking.append(f"the white noise of '{backend}', which no one flag selects")
            continue
        lines.append(f"T2EFAC -{flag} {backend} {values[efac.slot]:.6g}")
        if equad:
            scale = 1 if equad.is_scaled else values[efac.slot]
            lines.append(f"T2EQUAD -{flag} {backend} {10 ** (values[equad.slot] + 6) / scale:.6g}")
        if ecorr:
            lines.append(f"ECORR -{flag} {backend} {10 ** (values[ecorr.slot] + 6):.6g}")
    return lines, lacking


def _power_law(process: PulsarProcess, values: Floats, dialect: Dialect) -> list[str]:
    role, (amplitude, gamma) = process.spec.role, values[process.slots]
    if role == "dm" and dialect == "tempo2":
        amplitude -= TEMPONEST_SHIFT
    numbers = {"Amp": amplitude, "Gam": gamma, "C": process.basis.size // 2}
    if role == "chromatic":
        numbers["Idx"] = process.profile.index(values)
    lines = [f"{_STEMS[role]}{key} {value:.7g}" for key, value in numbers.items()]
    # PINT keeps the index in its chromatic-measure component, which needs a CM.
    return [*lines, "CM 0"] if role == "chromatic" and dialect == "pint" else lines
