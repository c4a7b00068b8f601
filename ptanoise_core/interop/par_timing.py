"""A par file's timing model, changed to be the one with which the noise was fitted."""

import math

import numpy as np
from numpy.polynomial import Polynomial

from ..data.epochs import group_times
from ..data.partim import keywords
from ..data.partim.par import Par, is_noise
from ..data.timing import has_dmx, released_dmx
from ..errors import InputError
from ..model.bound import BoundModel
from ..units import DAY, Floats
from .par_draft import TimingLines
from .par_events import YEAR_DAYS
from .par_selectors import between
from .par_wind import WIND_KEYWORDS

_DMX = f"DMX {keywords.DMX_WINDOWS} DMXEP_# DMXF1_# DMXF2_#"
_DM_TERMS = ("DM", "DM1", "DM2")
_CHROMATIC_DELAYS = f"{keywords.CHROMATIC} CMX_# CHROMX_# CMWX*"


def without_noise(par: Par) -> TimingLines:
    """Nor does anything stay of an earlier export but its wind, which the residuals have."""
    needed = ["TNCHROMIDX"] if par.among(_CHROMATIC_DELAYS) else []
    rows = [row for row in par.all_rows if row.tag is None or (row.key and not row.is_modelled)]
    kept = (row for row in rows if not is_noise(row.key) or row.key in needed)
    return TimingLines("\n".join(row.text for row in kept).strip())


def match_wind(timing: TimingLines, bound: BoundModel) -> None:
    """In a file made for enterprise, the wind that the par file had may have been added back."""
    pulsar = bound.pulsar
    if pulsar.applied_wind is None and (timing.par.number("NE_SW") or timing.keys("SWXDM_#")):
        timing.drop(WIND_KEYWORDS)
        timing.put("NE_SW", "0")


def match_dmx(timing: TimingLines, bound: BoundModel) -> list[str]:
    """Returns notes of what was changed."""
    choice, data_have_dmx = bound.model.dmx, has_dmx(bound.pulsar)
    if choice == "keep" and data_have_dmx:
        if not timing.keys("DMX_#"):
            raise InputError("The run kept its data's DMX, but the par file has none.")
        return []
    if not isinstance(choice, str):
        _write_windows(timing, bound, choice)
        return [f"The timing model has {bound.timing.description}, and no fitted DM terms."]
    if not (data_have_dmx or timing.keys("DMX_#")):
        return []
    terms = _write_polynomial(timing, bound, data_have_dmx)
    return [f"DMX was replaced by fitted {', '.join(terms)}. Refit before you use the residuals."]


def _write_windows(timing: TimingLines, bound: BoundModel, days: float) -> None:
    mjd, old = bound.pulsar.site_toas / DAY, released_dmx(bound.pulsar)
    window = group_times(bound.pulsar.site_toas, days * DAY)
    timing.drop(_DMX)
    for key in timing.keys(" ".join(_DM_TERMS)):
        timing.fit(key, False)
    lines = []
    for n in range(window.max() + 1):
        first, last = mjd[window == n].min(), mjd[window == n].max()
        before = mjd[window < n].max(initial=first - 1)
        after = mjd[window > n].min(initial=last + 1)
        start = between((first + max(before, first - 1)) / 2, first)
        end = between(last, (last + min(after, last + 1)) / 2)
        lines.append(f"DMX_{n + 1:04d} {old[window == n].mean():.9g} 1")
        lines += [f"DMXR1_{n + 1:04d} {start!r}", f"DMXR2_{n + 1:04d} {end!r}"]
    timing.rows += TimingLines("\n".join(lines)).rows


def _write_polynomial(timing: TimingLines, bound: BoundModel, is_new: bool) -> tuple[str, ...]:
    """The terms start from a fit to the DMX values, so that no phase is lost."""
    pulsar, basis = bound.pulsar, bound.timing.basis
    unit_dm, mjd = pulsar.radio_mhz**-2, pulsar.site_toas / DAY
    has_constant = math.isclose(np.sum((unit_dm @ basis) ** 2), unit_dm @ unit_dm, rel_tol=1e-12)
    terms = _DM_TERMS[not has_constant :]
    timing.drop(_DMX)
    par = timing.par
    if (old := par.number("DMEPOCH") or par.number("PEPOCH")) is None:
        raise InputError("The par file has neither DMEPOCH nor PEPOCH.")
    # Without the constant term, it matters where the other two are zero.
    epoch = float(mjd.min() + mjd.max()) / 2 if is_new and not has_constant else old
    orders = range(max([2, *(int(key[2:]) for key in par.among("DM#"))]) + 1)
    keys = [f"DM{order or ''}" for order in orders]
    is_taylor = not par.word("DM_SERIES").startswith("P")
    divisors = np.array([math.factorial(order) if is_taylor else 1 for order in orders])
    series = Polynomial(np.array([par.number(key) or 0 for key in keys]) / divisors)
    series = series(Polynomial([(epoch - old) / YEAR_DAYS, 1]))
    series += _fitted((mjd - epoch) / YEAR_DAYS, released_dmx(pulsar), has_constant)
    values = np.pad(series.coef, (0, len(keys)))[: len(keys)] * divisors
    for key, value in zip(keys, values.tolist(), strict=True):
        timing.put(key, repr(value), str(int(key in terms or par.is_fitted(key))))
    if epoch != par.number("DMEPOCH"):
        timing.put("DMEPOCH", repr(epoch))
    return terms


def _fitted(years: Floats, dm: Floats, has_constant: bool) -> Polynomial:
    return Polynomial(np.polynomial.polynomial.polyfit(years, dm, [0, 1, 2][not has_constant :]))
