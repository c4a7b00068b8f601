"""Events as a par file's timing keywords, which are written frozen."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..model.waveforms import Annual, Dip, Gaussian, Step, Waveform
from ..units import DAY, MICROSECOND, REFERENCE_MHZ
from .par_draft import Draft, NoKeywordError, line
from .par_events import PINT_ONSET_DAYS, YEAR_DAYS, dip_excess, dm_like_unit
from .par_selectors import between

_SHARP_ONSET_DAYS = 1e-6
_CLOCKS_SECONDS = 100
"""More than TDB and TCB are ahead of UTC."""
_LAST_MJD = 99999


def write_events(draft: Draft) -> None:
    for event in draft.bound.events:
        spec = event.spec
        with draft.writing(f"{event.name} ({spec.waveform.title})", event.slots):
            if (writer := _WRITERS.get(type(spec.waveform))) is None:
                raise NoKeywordError
            if not event.selected.all():
                raise NoKeywordError("A par file's events act on all TOAs.")
            tag: dict[str, Any] = {"name": event.name}
            tag |= {"sign": "free"} if spec.has_free_sign else {}
            tag |= {"index": spec.profile.entry} if len(event.profile.slots) else {}
            shape = draft.values[event.shape_slots][: len(spec.waveform.quantities)].tolist()
            height = event.height(draft.values) * MICROSECOND
            draft.add(tag, *writer(draft, height, event.profile.index(draft.values), *shape))


def shared_onset(draft: Draft, t0: float) -> float:
    """The MJD nearest in effect to t0 that parts the TOAs alike on every clock.

    Our times are barycentric, and PINT's those at the telescope, up to 500 s away.
    """
    pulsar = draft.bound.pulsar
    times = np.array([pulsar.toas, pulsar.site_toas])
    lower, upper = (times.min(0) - _CLOCKS_SECONDS) / DAY, (times.max(0) + _CLOCKS_SECONDS) / DAY
    is_before = pulsar.toas < t0 * DAY
    first, last = upper[is_before].max(initial=0), lower[~is_before].min(initial=_LAST_MJD)
    if first < t0 < last:
        return t0
    if first >= last:
        raise NoKeywordError(f"MJD {t0:.4f} divides an observation, which has another time there.")
    if t0 <= first:
        return between(first, min(last, first + 0.01))
    return between(max(first, last - 0.01), last)


def _numbered(number: int | str, **values: float) -> list[str]:
    return [line(f"{key}_{number}", float(value)) for key, value in values.items()]


def _require_reference(draft: Draft, key: str) -> None:
    if draft.timing.par.number(key) not in (None, REFERENCE_MHZ):
        raise NoKeywordError(f"The timing model's {key} is not {REFERENCE_MHZ:g} MHz.")


def _dip(draft: Draft, height: float, index: float, t0: float, log10_tau: float) -> list[str]:
    tau, onset = 10**log10_tau, shared_onset(draft, t0)
    depth, n = -height * math.exp((t0 - onset) / tau), draft.next_number("EXPEP_# EXPDIPEP_#")
    if not draft.is_for_pint:
        return _numbered(n, EXPEP=onset, EXPPH=depth, EXPTAU=tau, EXPINDEX=-index)
    _require_reference(draft, "EXPDIPFREF")
    rise, head = _SHARP_ONSET_DAYS, [line("EXPDIPEPS", _SHARP_ONSET_DAYS)] if n == 1 else []
    if draft.timing.keys("EXPEP_# EXPDIP*"):
        rise, head = draft.timing.par.number("EXPDIPEPS") or PINT_ONSET_DAYS, []
    if rise >= tau:
        raise NoKeywordError("It is shorter than the timing model's EXPDIPEPS.")
    depth /= dip_excess(tau, rise)
    return head + _numbered(n, EXPDIPEP=onset, EXPDIPAMP=depth, EXPDIPTAU=tau, EXPDIPIDX=-index)


def _gaussian(draft: Draft, height: float, index: float, t0: float, width: float) -> list[str]:
    n = draft.next_number("GAUSEP_# CHROMGAUSS_EPOCH_#")
    if not draft.is_for_pint:
        return _numbered(n, GAUSEP=t0, GAUSAMP=-height, GAUSSIG=10**width, GAUSINDEX=-index)
    _require_reference(draft, "CHROMGAUSS_FREF")
    size, sign = math.log10(abs(height)), math.copysign(1, height)
    lines = _numbered(n, EPOCH=t0, LOGAMP=size, LOGSIG=width, CHROMIDX=index, SIGN=sign)
    return [f"CHROMGAUSS_{each}" for each in lines]


def _annual(draft: Draft, height: float, index: float, phase: float) -> list[str]:
    def parts(epoch: float, unit: float) -> tuple[float, float]:
        """The factors of the sine and the cosine of the time since `epoch`."""
        angle = phase + math.tau * epoch / YEAR_DAYS
        return height * math.cos(angle) / unit, height * math.sin(angle) / unit

    timing = draft.timing.par
    stems: dict[float, str] = {0: "WX", 2: "DMWX"} if draft.is_for_pint else {0: "WAVE", 2: "DM_"}
    if index not in stems and not draft.is_for_pint:
        raise NoKeywordError("tempo2's annual terms are achromatic or dispersive.")
    stem = stems.get(index, "CMWX")
    if draft.keys("DM_S1YR DM_C1YR" if stem == "DM_" else f"{stem}*"):
        raise NoKeywordError("Another term has taken its keywords.")
    epoch = float(round(draft.bound.pulsar.toas.mean() / DAY))
    if stem == "WAVE":
        omega = line("WAVE_OM", math.tau / YEAR_DAYS, 0)
        return [line("WAVEEPOCH", epoch), omega, line("WAVE1", *parts(epoch, -1))]
    if stem == "DM_":
        if not (origin := timing.number("DMEPOCH") or timing.number("PEPOCH")):
            raise NoKeywordError("Its phase needs the timing model's DMEPOCH.")
        sine, cosine = parts(origin, dm_like_unit(2))
        return [line("DM_S1YR", sine), line("DM_C1YR", cosine)]
    if stem == "CMWX":
        draft.claim_chromatic_index(index)
    sine, cosine = parts(epoch, 1 if stem == "WX" else dm_like_unit(index))
    lines = [f"EPOCH {epoch}", *_numbered("0001", FREQ=1 / YEAR_DAYS)]
    lines += [f"{each} 0" for each in _numbered("0001", SIN=sine, COS=cosine)]
    return [stem + each for each in lines]


def _step(draft: Draft, height: float, index: float, t0: float) -> list[str]:
    limits = shared_onset(draft, t0), float(_LAST_MJD)
    if index == 0:
        return [line("JUMP MJD", *limits, -height, 0)]
    if index == 2:
        return window_lines(draft, "DMX", height / dm_like_unit(2), limits)
    draft.claim_chromatic_index(index)
    if draft.is_for_pint:
        return window_lines(draft, "CMX", height / dm_like_unit(index), limits)
    return window_lines(draft, "CHROMX", height, limits)


def window_lines(draft: Draft, stem: str, value: float, limits: tuple[float, float]) -> list[str]:
    if not draft.timing.rows:
        raise NoKeywordError(f"Its {stem} window needs a number that the timing model leaves free.")
    n = f"{draft.next_number(f'{stem}_#'):04d}"
    edges = _numbered(n, **{f"{stem}R1": limits[0], f"{stem}R2": limits[1]})
    return [line(f"{stem}_{n}", value, 0), *edges]


_WRITERS: dict[type[Waveform], Callable[..., list[str]]] = {
    Dip: _dip,
    Gaussian: _gaussian,
    Annual: _annual,
    Step: _step,
}
