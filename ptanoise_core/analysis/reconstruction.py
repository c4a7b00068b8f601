"""Each component against time, with credible bands."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..data.pulsar import InjectedSignal, Pulsar
from ..data.solar import elongation, solar_wind_delay
from ..model.bound import BoundModel
from ..model.events import EventDelay
from ..model.processes import PulsarProcess
from ..model.profiles import DISPERSIVE, SOLAR, Chromatic, Role
from ..model.wind import N_439, SolarWindDelay
from ..units import DAY, DISPERSION, MICROSECOND, REFERENCE_MHZ, YEAR, Floats, Ints, Mask
from .draws import JointDraws
from .residuals import Residuals, post_fit_residuals, whitened_residuals

LEVELS = (0.025, 0.16, 0.5, 0.84, 0.975)
MAX_DRAWS = 600
MAX_POINTS = 1500
_DM_PER_MICROSECOND = MICROSECOND * REFERENCE_MHZ**2 / DISPERSION
_TRENDS = ("", "mean removed", "linear trend removed", "quadratic removed")


@dataclass(frozen=True, eq=False)
class Curve:
    """`bands` has one row for each of LEVELS; it is None for a signal injected but not modelled."""

    name: str
    role: Role
    mjd: Floats
    bands: Floats | None
    truth: Floats | None = None
    note: str = ""


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """Components are in µs at 1400 MHz, `dm` and `dmx` in pc cm⁻³, and `density` in cm⁻³.

    `dmx` holds the MJDs and values of the released DMX. `elongation` is in degrees.
    """

    residuals: Residuals
    whitened: Residuals
    components: list[Curve]
    dm: Curve | None
    dmx: tuple[Floats, Floats]
    density: Curve | None
    elongation: Curve | None


def reconstruct(bound: BoundModel, draws: JointDraws) -> Reconstruction:
    draws, pulsar = draws.thinned(MAX_DRAWS), bound.pulsar
    rows = daily_rows(pulsar, np.ones(pulsar.n_toas, dtype=bool))
    density = _density(bound, draws, rows)
    return Reconstruction(
        residuals=post_fit_residuals(pulsar, bound.timing),
        whitened=whitened_residuals(bound, draws),
        components=list(_components(bound, draws, rows)),
        dm=_dispersion(bound, draws, rows),
        dmx=_released_dmx(pulsar, rows),
        density=density,
        elongation=None if density is None else elongation_curve(pulsar, rows),
    )


def daily_rows(pulsar: Pulsar, selected: Mask) -> Ints:
    """For each observing day, in time order, the selected TOA nearest to 1400 MHz."""
    rows = np.flatnonzero(selected)
    rows = rows[np.argsort(np.abs(pulsar.radio_mhz[rows] - REFERENCE_MHZ), kind="stable")]
    step = max(DAY, pulsar.span / MAX_POINTS / 4)
    rows = rows[np.unique(pulsar.toas[rows] // step, return_index=True)[1]]
    return rows[:: int(np.ceil(len(rows) / MAX_POINTS))]


def _to_reference(pulsar: Pulsar, rows: Ints, index: float) -> Floats:
    return (pulsar.radio_mhz[rows] / REFERENCE_MHZ) ** index


def process_draws(
    bound: BoundModel, process: PulsarProcess, draws: JointDraws, rows: Ints
) -> Floats:
    """The process in µs at 1400 MHz, as (row, draw)."""
    series = process.unscaled(draws.coefficients.T.astype(float), rows)
    if process.spec.profile == SOLAR:
        scale = process.profile(draws.values[0])[rows] * _to_reference(bound.pulsar, rows, 2)
        return series * scale[:, None]
    return series


def _event_draws(event: EventDelay, draws: JointDraws, times: Floats) -> Floats:
    return np.transpose([event.height(v) * event.waveform_at(v, times) for v in draws.values])


def _wind_draws(bound: BoundModel, draws: JointDraws, rows: Ints) -> Floats:
    assert bound.solar_wind is not None
    densities = np.transpose([bound.solar_wind.densities(values) for values in draws.values])
    delays = bound.solar_wind.templates[rows] @ densities
    return delays * _to_reference(bound.pulsar, rows, 2)[:, None]


def _injected(pulsar: Pulsar, signal: InjectedSignal, rows: Ints) -> Floats:
    return signal.delay[rows] * _to_reference(pulsar, rows, signal.index) / MICROSECOND


def _components(bound: BoundModel, draws: JointDraws, rows: Ints) -> Iterator[Curve]:
    pulsar = bound.pulsar
    signals = {signal.name: signal for signal in pulsar.truth.signals} if pulsar.truth else {}

    def curve(name: str, role: Role, at: Ints, series: Floats, terms: int = 0) -> Curve:
        signal = signals.pop(name, None)
        trend = np.linalg.qr(np.vander(_years(pulsar)[at], min(terms, len(at))))[0]
        truth = None if signal is None else _injected(pulsar, signal, at)
        return Curve(
            name,
            role,
            pulsar.toas[at] / DAY,
            np.quantile(series - trend @ (trend.T @ series), LEVELS, axis=1),
            None if truth is None else truth - trend @ (trend.T @ truth),
            _TRENDS[terms],
        )

    for process in bound.processes:
        at = rows if process.selected.all() else daily_rows(pulsar, process.selected)
        terms = _absorbed_terms(bound, process, draws.values[-1])
        yield curve(
            process.name, process.spec.role, at, process_draws(bound, process, draws, at), terms
        )
    for event in bound.events:
        at = daily_rows(pulsar, event.selected)
        yield curve(event.name, "event", at, _event_draws(event, draws, pulsar.toas[at]))
    if bound.solar_wind:
        yield curve(bound.solar_wind.name, "solar", rows, _wind_draws(bound, draws, rows))
    for name, signal in signals.items():
        truth = _injected(pulsar, signal, rows)
        note = "injected, not in the model"
        yield Curve(
            name, Chromatic.fixed(signal.index).role, pulsar.toas[rows] / DAY, None, truth, note
        )


def _years(pulsar: Pulsar) -> Floats:
    return (pulsar.toas - pulsar.toas.mean()) / YEAR


def _absorbed_terms(bound: BoundModel, process: PulsarProcess, values: Floats) -> int:
    """How many polynomial terms of its profile the timing model can mimic.

    The data say nothing about those, so they would only blur the bands.
    """
    profile = process.profile(values) * process.selected
    terms = np.linalg.qr(np.vander(_years(bound.pulsar), 3, increasing=True) * profile[:, None])[0]
    absorbed = np.sum((bound.timing_basis(values).T @ terms) ** 2, axis=0) > 0.99
    return int(np.cumprod(absorbed).sum())


def dm_draws(bound: BoundModel, draws: JointDraws, rows: Ints) -> Floats | None:
    """Everything that scales as ν⁻², in pc cm⁻³, as (row, draw)."""
    pulsar, timing = bound.pulsar, bound.timing
    parts = [
        process_draws(bound, process, draws, rows)
        for process in bound.processes
        if process.spec.role in ("dm", "solar")
    ]
    parts += [
        _event_draws(event, draws, pulsar.toas[rows])
        for event in bound.events
        if event.spec.profile == DISPERSIVE and event.selected.all()
    ]
    parts += [_wind_draws(bound, draws, rows)] if bound.solar_wind else []
    if not parts and not timing.dm_part.any():
        return None
    pairs = zip(draws.values, draws.coefficients, strict=True)
    drawn = [bound.free_terms.timing_coefficients(*pair) for pair in pairs]
    coefficients = np.array(drawn) + timing.offset / MICROSECOND
    fitted = timing.basis[rows] @ timing.dm_part @ coefficients.T
    series = sum(parts, fitted * _to_reference(pulsar, rows, 2)[:, None]) * _DM_PER_MICROSECOND
    return series + timing.dm_removed[rows, None]


def _dispersion(bound: BoundModel, draws: JointDraws, rows: Ints) -> Curve | None:
    """Less its mean, which the data barely constrain."""
    pulsar, series, truth = bound.pulsar, dm_draws(bound, draws, rows), None
    if series is None:
        return None
    if pulsar.truth is not None:
        injected = (_injected(pulsar, s, rows) for s in pulsar.truth.signals if s.index == 2)
        truth = sum(injected, np.zeros(len(rows))) * _DM_PER_MICROSECOND
        truth -= truth.mean()
    bands = np.quantile(series - series.mean(axis=0), LEVELS, axis=1)
    return Curve("DM", "dm", pulsar.toas[rows] / DAY, bands, truth, "mean removed")


def _released_dmx(pulsar: Pulsar, rows: Ints) -> tuple[Floats, Floats]:
    """Less their mean over the same days as the curve."""
    windows = [(window, pulsar.in_window(window)) for window in pulsar.dmx if window.value]
    windows = [(window, inside) for window, inside in windows if inside.any()]
    mjd = np.array([pulsar.toas[inside].mean() / DAY for _, inside in windows])
    values = np.array([window.value for window, _ in windows])
    days = np.array([inside[rows].sum() for _, inside in windows])
    return mjd, values - (np.average(values, weights=days) if days.any() else 0)


def elongation_curve(pulsar: Pulsar, rows: Ints) -> Curve:
    degrees = np.tile(np.degrees(elongation(pulsar)[rows]), (len(LEVELS), 1))
    return Curve("elongation", "solar", pulsar.toas[rows] / DAY, degrees)


def _density(bound: BoundModel, draws: JointDraws, rows: Ints) -> Curve | None:
    """The density of an r⁻² wind: its bins plus any process with the solar-wind profile."""
    pulsar, wind = bound.pulsar, bound.solar_wind
    solar = [process for process in bound.processes if process.spec.profile == SOLAR]
    if not solar and (wind is None or (len(wind.slots) == 1 and not bound.is_free[wind.slots[0]])):
        return None
    series = np.zeros((len(rows), len(draws.values)))
    if wind is not None:
        series += draws.values[:, wind.slots[wind.column_of_toa[rows]]].T
    for process in solar:
        series += process.unscaled(draws.coefficients.T.astype(float), rows) * MICROSECOND
    truth = None
    names = {SolarWindDelay.name, *(process.name for process in solar)}
    if pulsar.truth and N_439.key not in pulsar.truth.parameters:
        delays = [signal.delay[rows] for signal in pulsar.truth.signals if signal.name in names]
        truth = np.sum(delays, axis=0) / solar_wind_delay(pulsar)[rows] if delays else None
    name = "n_E" if pulsar.wind_is_known else "excess n_E"
    return Curve(name, "solar", pulsar.toas[rows] / DAY, np.quantile(series, LEVELS, axis=1), truth)
