"""tempo2's binary models in PINT's terms."""

from dataclasses import dataclass, field
from decimal import Decimal

from ...errors import InputError
from .keywords import ORBITAL, ORBITS, USE_FEATHER, is_among
from .par import Par, Parameter, exact, number

_HARMONICS = 4
_LARGEST_UNSCALED_RATE = 1e-7
"""tempo2 takes a larger rate to be in units of 10⁻¹²."""


@dataclass
class Orbit:
    """`harmonics` of the Shapiro delay are summed, if PINT is not to choose how many."""

    model: str
    parameters: dict[str, Parameter]
    harmonics: int | None = None
    notes: list[str] = field(default_factory=list)


def read_orbit(par: Par) -> Orbit:
    stated = par.word("BINARY")
    parameters = {key: Parameter.of(par.last[key]) for key in par.among(ORBITAL)}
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
    own = orbit.parameters
    is_linked = "KIN" in own and "SINI" in own and own["SINI"].value.upper() == "KIN"
    if is_linked:
        del own["SINI"]
    active = [key for key, parameter in own.items() if not parameter.is_idle(key)]
    lacking = {
        model: [key for key in active if not is_among(key, names)]
        for model, names in ORBITS[stated].items()
        if stated != "T2" or is_among("TASC", names) == ("TASC" in own)
    }
    orbit.model = min(lacking, key=lambda model: len(lacking[model]))
    if left := lacking[orbit.model]:
        raise InputError(
            f"{', '.join(left)} cannot be applied as tempo2 does in this BINARY {stated}. "
            + USE_FEATHER
        )
    names = ORBITS[stated][orbit.model]
    orbit.parameters = {key: parameter for key, parameter in own.items() if is_among(key, names)}
    if stated == "T2" and (orbit.model == "DDK" or is_linked):
        _convert_orientation(orbit.parameters, is_linked)
    if orbit.model.upper() != stated:
        orbit.notes.append(f"BINARY {stated} was read as {orbit.model}.")


def _convert_orientation(own: dict[str, Parameter], is_linked: bool) -> None:
    """T2's angles are the IAU's, and DDK's those of Damour and Taylor."""
    if not own.keys() >= {"KIN", "KOM"} or ("M2" in own and not is_linked):
        raise InputError(f"KIN and KOM are supported only together, with SINI KIN. {USE_FEATHER}")
    own.pop("SINI", None)
    for key, origin in (("KIN", 180), ("KOM", 90)):
        own[key] = own[key]._replace(value=str(origin - exact(key, own[key].value)))


def _convert_units(own: dict[str, Parameter]) -> None:
    """PINT always takes these two in units of 10⁻¹² per second."""
    for key in own.keys() & {"EPS1DOT", "EPS2DOT"}:
        if abs(number(key, own[key].value)) <= _LARGEST_UNSCALED_RATE:
            own[key] = own[key].times(key, 10**12)


def _choose_harmonics(orbit: Orbit, stated: str) -> None:
    own = orbit.parameters
    harmonics = int(number("NHARM", own.pop("NHARM", Parameter(str(_HARMONICS))).value))
    if "H4" in own:
        orbit.harmonics = max(harmonics, _HARMONICS)
        orbit.notes.append(f"H3 and H4 were summed to harmonic {orbit.harmonics}, as in tempo2.")
        if own.pop("STIG", None):
            orbit.notes.append("STIG has no effect beside H4, as in tempo2.")
    elif "STIG" not in own:
        if stated == "T2":
            raise InputError("BINARY T2 does not apply H3 without H4 or STIG. Use BINARY ELL1H.")
        orbit.harmonics = 3


def _choose_frequency_or_period(orbit: Orbit) -> None:
    """PINT takes either FB0 and its derivatives, or PB and PBDOT, and never a mixture."""
    own = orbit.parameters
    has_series = any(is_among(key, "FB#") and key != "FB0" for key in own)
    has_rate = "PBDOT" in own and not own["PBDOT"].is_idle("PBDOT")
    if has_series and has_rate:
        raise InputError("PBDOT has no effect beside FB1 and later terms. Remove one or the other.")
    old, new = ("PB", "FB0") if has_series else ("FB0", "PB")
    if (has_series or has_rate) and old in own and new not in own:
        given = own.pop(old)
        if not (value := exact(old, given.value)):
            raise InputError(f"{old} must not be zero.")
        own[new] = Parameter(str(Decimal(1) / (86400 * value)), given.is_fitted)
        orbit.notes.append(f"{new} was taken as 1/{old}.")
