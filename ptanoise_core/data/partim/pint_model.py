"""PINT's timing model, with the changes that a par file cannot ask for."""

import io
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np

from ...errors import InputError
from ...units import DAY
from .translation import TimingModel

PATH_DELAY = "path_delay"
"""The column of PINT's TOAs that holds our delays on the way from the pulsar."""
_TDB0 = -6.55e-5
"""Seconds, in the IAU's definition of TDB from TCB."""
_ORBIT = "pulsar_system"
_one_at_a_time = threading.RLock()


@contextmanager
def quiet_pint(doing: str) -> Iterator[list[warnings.WarningMessage]]:
    from loguru import logger

    with _one_at_a_time, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        import pint  # noqa: F401

        logger.disable("pint")
        try:
            yield caught
        except InputError, MemoryError:
            raise
        except Exception as error:  # PINT raises every kind of exception on bad input.
            raise InputError(f"PINT cannot {doing}: {error or type(error).__name__}") from None


def pint_model(timing: TimingModel) -> Any:
    par = timing.par
    return _model(timing.text, timing.harmonics, par.is_from_tempo2, par.word("BINARY"))


@lru_cache(maxsize=2)
def _model(par_text: str, harmonics: int | None, from_tempo2: bool, stated_orbit: str) -> Any:
    with quiet_pint("read the par file") as caught:
        from pint.models import get_model

        # With STIG, tempo2 leaves the Shapiro delay's first two harmonics to the orbit.
        shapiro = "absorbed" if from_tempo2 else "full"
        model = get_model(io.StringIO(par_text), True, allow_tcb="raw", ell1h_shapiro=shapiro)
        if "SolarSystemShapiro" not in model.components:
            raise InputError("This is not a whole par file: it lacks the pulsar's position.")
        _mend_windows(model)
        _convert_to_tdb(model)
        if harmonics and "NHARMS" in model:
            # In a par file, PINT would raise it to 7.
            model.NHARMS.value = harmonics
        if stated_orbit:
            _mend_orbit(model, from_tempo2, stated_orbit)
        model.components["SolarSystemShapiro"].delay_funcs_component.append(_path_delay)
    for warning in caught:
        if unknown := re.match(r"Unrecognized parfile line '([^\s']+)", str(warning.message)):
            raise InputError(f"PINT does not know {unknown[1]}. Correct or remove it.")
    return model


def _mend_windows(model: Any) -> None:
    if "DMXR1_0001" in model and model.DMXR1_0001.value is None:
        # PINT makes a first window whether or not the file has one.
        model.components["DispersionDMX"].remove_DMX_range(1)
    for name in model.params:
        if name.startswith("DMXR"):
            # A window is in the telescope's time, whatever the units of the model.
            model[name].param_comp.convert_tcb2tdb = False


def _convert_to_tdb(model: Any) -> None:
    from pint.models.tcb_conversion import convert_tcb_tdb

    if model.UNITS.value == "TCB":
        convert_tcb_tdb(model)
        # PINT leaves out the constant, which shows in a fast orbit whose epoch is not fitted.
        for name in ("T0", "TASC"):
            if name in model and model[name].value is not None:
                model[name].value += _TDB0 / DAY


def _mend_orbit(model: Any, from_tempo2: bool, stated: str) -> None:
    orbit = next(p for p in model.DelayComponent_list if p.category == _ORBIT).binary_instance
    if stated == "ELL1K":
        # PINT has the wrong sign here, which spoils the column of EPS2.
        orbit.d_eps2_d_EPS2 = orbit.d_eps1_d_EPS1
    if not from_tempo2:
        return
    if "FD" in model.components:
        _put_fd_before_orbit(model)
    if "TASC" in model:
        _keep_first_order(orbit)
    elif stated == "T2":
        # T2 applies EDOT to Kepler's equation, but not to these two eccentricities.
        orbit.er = lambda: orbit.ECC * (1 + orbit.DR)
        orbit.eTheta = lambda: orbit.ECC * (1 + orbit.DTH)


def _put_fd_before_orbit(model: Any) -> None:
    """tempo2 counts FD with dispersion. That matters where the two are large and nearly cancel."""
    delays, fd = model.DelayComponent_list, model.components["FD"]
    delays.remove(fd)
    delays.insert([delay.category for delay in delays].index(_ORBIT), fd)


def _keep_first_order(orbit: Any) -> None:
    """tempo2's ELL1 stops at first order in the eccentricity, where PINT's goes on to the third.

    These are the Roemer delay over A1, and its two derivatives by the orbital phase.
    """

    def roemer() -> Any:
        phase = orbit.Phi()
        eccentric = orbit.eps2() * np.sin(2 * phase) - orbit.eps1() * np.cos(2 * phase)
        return np.sin(phase) + eccentric / 2

    orbit.d_delayR_da1 = roemer
    orbit.d_d_delayR_dPhi_da1 = lambda: np.cos(orbit.Phi())
    orbit.d_dd_delayR_dPhi_da1 = lambda: -np.sin(orbit.Phi())


def _path_delay(toas: Any, earlier: Any = None) -> Any:
    return toas.table[PATH_DELAY].quantity
