"""All that reaches inside PINT's timing model, where it offers neither a setting nor a subclass.

Each function has a test of what it assumes, in tests/data/test_pint_contract.py.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...units import Floats

PATH_DELAY = "path_delay"
"""The column of PINT's TOAs that holds our delays on the way from the pulsar."""
_ORBIT = "pulsar_system"


def add_path_delay(model: Any) -> None:
    """After the solar system's Shapiro delay, and so before the orbit."""

    def path_delay(toas: Any, earlier: Any = None) -> Any:
        return toas.table[PATH_DELAY].quantity

    model.components["SolarSystemShapiro"].delay_funcs_component.append(path_delay)


def wind_delay(model: Any, toas: Any) -> Floats:
    """In seconds, summed over whichever models of the solar wind the par file has."""
    winds = (part for name, part in model.components.items() if name.startswith("SolarWind"))
    delays = (delay(toas).to_value("s") for part in winds for delay in part.delay_funcs_component)
    return sum(delays, np.zeros(len(toas)))


def exempt_from_tcb(parameter: Any) -> None:
    """Keep a numbered parameter as it is when the model is converted from TCB to TDB."""
    parameter.param_comp.convert_tcb2tdb = False


def put_fd_before_orbit(model: Any) -> None:
    """tempo2 counts FD with dispersion. That matters where the two are large and nearly cancel."""
    delays, fd = model.DelayComponent_list, model.components["FD"]
    delays.remove(fd)
    delays.insert([delay.category for delay in delays].index(_ORBIT), fd)


def mend_ell1k(model: Any) -> None:
    """PINT has the wrong sign in one derivative, which spoils the column of EPS2."""
    orbit = orbit_of(model)
    _override(orbit, d_eps2_d_EPS2=orbit.d_eps1_d_EPS1)


def keep_first_order(model: Any) -> None:
    """tempo2's ELL1 stops at first order in the eccentricity, where PINT's goes on to the third.

    These are the Roemer delay over A1, and its two derivatives by the orbital phase.
    """
    orbit = orbit_of(model)

    def roemer() -> Any:
        phase = orbit.Phi()
        eccentric = orbit.eps2() * np.sin(2 * phase) - orbit.eps1() * np.cos(2 * phase)
        return np.sin(phase) + eccentric / 2

    _override(
        orbit,
        d_delayR_da1=roemer,
        d_d_delayR_dPhi_da1=lambda: np.cos(orbit.Phi()),
        d_dd_delayR_dPhi_da1=lambda: -np.sin(orbit.Phi()),
    )


def hold_eccentricities(model: Any) -> None:
    """tempo2's T2 applies EDOT to Kepler's equation, but not to these two eccentricities."""
    orbit = orbit_of(model)
    _override(
        orbit, er=lambda: orbit.ECC * (1 + orbit.DR), eTheta=lambda: orbit.ECC * (1 + orbit.DTH)
    )


def orbit_of(model: Any) -> Any:
    """The object that computes the binary's delays."""
    return next(p for p in model.DelayComponent_list if p.category == _ORBIT).binary_instance


def _override(orbit: Any, **methods: Callable[[], Any]) -> None:
    """A method that PINT has renamed would otherwise be replaced to no effect."""
    for name, method in methods.items():
        if not callable(getattr(orbit, name, None)):
            raise AttributeError(f"this version's {type(orbit).__name__} has no method {name}")
        setattr(orbit, name, method)
