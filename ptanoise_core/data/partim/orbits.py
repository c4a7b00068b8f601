"""tempo2's binary models in PINT's terms."""

from dataclasses import dataclass, field
from decimal import Decimal

from ...errors import InputError
from .keywords import ORBITAL, ORBITS, USE_FEATHER, is_among
from .par import Par, ParValue, exact, number

_HARMONICS = 4
_LARGEST_UNSCALED_RATE = 1e-7
"""tempo2 takes a larger rate to be in units of 10⁻¹²."""


@dataclass
class Orbit:
    """`harmonics` of the Shapiro delay are summed, if PINT is not to choose how many."""

    model: str
    parameters: dict[str, ParValue]
    harmonics: int | None = None
    notes: list[str] = field(default_factory=list)


def read_orbit(par: Par) -> Orbit:
    stated = par.word("BINARY")
    parameters = {key: ParValue.of(par.last[key]) for key in par.among(ORBITAL)}
    if parameters and not stated:
        raise InputError(f"{next(iter(parameters))} needs a BINARY line, which the par file lacks.")
    spellings = {"ELL1K": "ELL1k", "BT_PIECEWISE": "BT_piecewise"}
    orbit = Orbit(spellings.get(stated, stated), parameters)
    if stated and par.is_from_tempo2:
        _choose_model(orbit, stated)
        _convert_units(orbit.parameters)
        if orbit.model == "ELL1H" and "NHARMS" not in par.last:
            _choose_harmonics(orbit, stated)
    elif "NHARM" in parameters:
        orbit.harmonics = int(number("NHARM", parameters.pop("NHARM").value))
    _choose_frequency_or_period(orbit)
    return orbit


def _choose_model(orbit: Orbit, stated: str) -> None:
    if stated not in ORBITS:
        raise InputError(
            f"BINARY {stated} is not supported. Refit with one of {', '.join(ORBITS)}, or make a "
            "feather file with tempo2 and enterprise."
        )
    parameters = orbit.parameters
    is_linked = (
        "KIN" in parameters and "SINI" in parameters and parameters["SINI"].value.upper() == "KIN"
    )
    if is_linked:
        del parameters["SINI"]
    active = [key for key, parameter in parameters.items() if not parameter.is_idle(key)]
    lacking = {
        model: [key for key in active if not is_among(key, names)]
        for model, names in ORBITS[stated].items()
        if stated != "T2" or is_among("TASC", names) == ("TASC" in parameters)
    }
    orbit.model = min(lacking, key=lambda model: len(lacking[model]))
    if left := lacking[orbit.model]:
        raise InputError(
            f"{', '.join(left)} cannot be applied as tempo2 does in this BINARY {stated}. "
            + USE_FEATHER
        )
    names = ORBITS[stated][orbit.model]
    orbit.parameters = {
        key: parameter for key, parameter in parameters.items() if is_among(key, names)
    }
    if stated == "T2" and (orbit.model == "DDK" or is_linked):
        _convert_orientation(orbit.parameters, is_linked)
    if orbit.model.upper() != stated:
        orbit.notes.append(f"BINARY {stated} was read as {orbit.model}.")


def _convert_orientation(parameters: dict[str, ParValue], is_linked: bool) -> None:
    """T2's angles are the IAU's, and DDK's those of Damour and Taylor."""
    if not parameters.keys() >= {"KIN", "KOM"} or ("M2" in parameters and not is_linked):
        raise InputError(f"KIN and KOM are supported only together, with SINI KIN. {USE_FEATHER}")
    parameters.pop("SINI", None)
    for key, origin in (("KIN", 180), ("KOM", 90)):
        parameters[key] = parameters[key]._replace(
            value=str(origin - exact(key, parameters[key].value))
        )


def _convert_units(parameters: dict[str, ParValue]) -> None:
    """PINT always takes these two in units of 10⁻¹² per second."""
    for key in parameters.keys() & {"EPS1DOT", "EPS2DOT"}:
        if abs(number(key, parameters[key].value)) <= _LARGEST_UNSCALED_RATE:
            parameters[key] = parameters[key].times(key, 10**12)


def _choose_harmonics(orbit: Orbit, stated: str) -> None:
    parameters = orbit.parameters
    harmonics = int(number("NHARM", parameters.pop("NHARM", ParValue(str(_HARMONICS))).value))
    if "H4" in parameters:
        orbit.harmonics = max(harmonics, _HARMONICS)
        orbit.notes.append(f"H3 and H4 were summed to harmonic {orbit.harmonics}, as in tempo2.")
        if parameters.pop("STIG", None):
            orbit.notes.append("STIG has no effect beside H4, as in tempo2.")
    elif "STIG" not in parameters:
        if stated == "T2":
            raise InputError("BINARY T2 does not apply H3 without H4 or STIG. Use BINARY ELL1H.")
        orbit.harmonics = 3


def _choose_frequency_or_period(orbit: Orbit) -> None:
    """PINT takes either FB0 and its derivatives, or PB and PBDOT, and never a mixture."""
    parameters = orbit.parameters
    has_series = any(is_among(key, "FB#") and key != "FB0" for key in parameters)
    has_rate = "PBDOT" in parameters and not parameters["PBDOT"].is_idle("PBDOT")
    if has_series and has_rate:
        raise InputError("PBDOT has no effect beside FB1 and later terms. Remove one or the other.")
    old, new = ("PB", "FB0") if has_series else ("FB0", "PB")
    if (has_series or has_rate) and old in parameters and new not in parameters:
        given = parameters.pop(old)
        if not (value := exact(old, given.value)):
            raise InputError(f"{old} must not be zero.")
        parameters[new] = ParValue(str(Decimal(1) / (86400 * value)), given.is_fitted)
        orbit.notes.append(f"{new} was taken as 1/{old}.")
