"""PINT's timing model, with the changes that a par file cannot ask for."""

import io
import re
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Any

from ...errors import InputError
from ...units import DAY
from .pint_internals import (
    add_path_delay,
    exempt_from_tcb,
    hold_eccentricities,
    keep_first_order,
    mend_ell1k,
    put_fd_before_orbit,
)
from .translation import TimingModel

_TDB0 = -6.55e-5
"""Seconds, in the IAU's definition of TDB from TCB."""
_one_at_a_time = threading.RLock()


@contextmanager
def quiet_pint(doing: str) -> Iterator[list[warnings.WarningMessage]]:
    """Collects PINT's warnings, and turns its errors into "PINT cannot `doing`"."""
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


def pint_text(timing: TimingModel) -> str:
    """The model as PINT writes it, in TDB."""
    model = pint_model(timing)
    with quiet_pint("write the par file"):
        return model.as_parfile(include_info=False)


def wind_geometry(timing: TimingModel, powers: Iterable[float]) -> dict[float, tuple[float, float]]:
    """By power of r, the DM of a 1 cm⁻³ wind at conjunction and opposition, as SWX has them."""
    lines = [line for line in timing.text.splitlines() if not line.startswith("SWX")]
    lines += ["SWXDM_0001 0", "SWXP_0001 2", "SWXR1_0001 50000", "SWXR2_0001 50001"]
    model = pint_model(replace(timing, text="\n".join(lines)))
    with quiet_pint("find the pulsar's conjunction"):
        ends = (model.conjunction_solar_wind_geometry, model.opposition_solar_wind_geometry)
        dms = {power: [float(end(power).to_value("pc")) for end in ends] for power in powers}
    return {power: (conjunction, opposition) for power, (conjunction, opposition) in dms.items()}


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
        add_path_delay(model)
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
            exempt_from_tcb(model[name])


def _convert_to_tdb(model: Any) -> None:
    from pint.models.tcb_conversion import convert_tcb_tdb

    if model.UNITS.value == "TCB":
        convert_tcb_tdb(model)
        # PINT leaves out the constant, which shows in a fast orbit whose epoch is not fitted.
        for name in ("T0", "TASC"):
            if name in model and model[name].value is not None:
                model[name].value += _TDB0 / DAY


def _mend_orbit(model: Any, from_tempo2: bool, stated: str) -> None:
    if stated == "ELL1K":
        mend_ell1k(model)
    if not from_tempo2:
        return
    if "FD" in model.components:
        put_fd_before_orbit(model)
    if "TASC" in model:
        keep_first_order(model)
    elif stated == "T2":
        hold_eccentricities(model)
