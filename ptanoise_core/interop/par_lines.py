"""A fitted noise model as lines for a par file."""

from collections.abc import Mapping
from typing import Literal

from ..model.bound import BoundModel
from ..model.components import ABSENT, Process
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
        if spec.kind == "powerlaw" and spec.role in _STEMS.keys() - roles and spec.span is None:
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
    remarks += [f"No keyword for: {'; '.join(lacking)}."] * bool(lacking)
    comments = [f"# {' '.join(remark.split())}" for remark in remarks]
    return "\n".join([*comments, *lines, ""]), lacking


def _white(bound: BoundModel, values: Floats) -> tuple[list[str], list[str]]:
    """Always T2EQUAD, since PINT scales TNEQ by EFAC and tempo2 does not."""
    flag, lines, lacking = bound.pulsar.provenance.backend_flag, [], []
    for backend, (efac, equad, ecorr) in zip(
        bound.pulsar.backend_names, bound.white.slots, strict=True
    ):
        if not flag.isalpha() or backend.split() != [backend]:
            lacking.append(f"the white noise of '{backend}', which no one flag selects")
            continue
        lines.append(f"T2EFAC -{flag} {backend} {values[efac]:.6g}")
        if equad != ABSENT:
            scale = 1 if bound.white.efac_scales_equad else values[efac]
            lines.append(f"T2EQUAD -{flag} {backend} {10 ** (values[equad] + 6) / scale:.6g}")
        if ecorr != ABSENT:
            lines.append(f"ECORR -{flag} {backend} {10 ** (values[ecorr] + 6):.6g}")
    return lines, lacking


def _power_law(process: Process, values: Floats, dialect: Dialect) -> list[str]:
    role, (amplitude, gamma) = process.spec.role, values[process.slots]
    amplitude -= TEMPONEST_SHIFT * (role == "dm" and dialect == "tempo2")
    numbers = {"Amp": amplitude, "Gam": gamma, "C": process.spec.modes}
    if role == "chromatic":
        numbers["Idx"] = process.profile.index(values)
    lines = [f"{_STEMS[role]}{key} {value:.7g}" for key, value in numbers.items()]
    # PINT keeps the index in its chromatic-measure component, which needs a CM.
    return lines + ["CM 0"] * (role == "chromatic" and dialect == "pint")
