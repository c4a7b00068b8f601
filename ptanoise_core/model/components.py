"""The components of a model, laid onto one pulsar's TOAs.

All delays are in µs. Methods take `values`, the vector of every parameter of the model, fixed or
free; each component knows its own `slots` in it.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, hstack

from ..data.epochs import Epochs
from ..data.pulsar import Pulsar, check_size
from ..data.solar import solar_wind_delay
from ..errors import InputError, suggest
from ..units import DAY, MICROSECOND, REFERENCE_MHZ, Floats, Ints, Mask
from .bases import BandBasis, Basis, FourierBasis, GridBasis
from .kernels import RHO
from .model import GP, SOLAR_WIND_ORIGIN_MJD, Event, SolarWind, White
from .parameters import ECORR, EFAC, EQUAD, INDEX, N_439, Parameter, Quantity
from .priors import Prior, Uniform
from .waveforms import HEIGHT, ONSET, SIGN
from .wind import density_quantity

ABSENT = -1
"""The slot of a parameter that a backend does not have."""


class Layout:
    """Names the parameters of a model and hands out their slots."""

    def __init__(self, pulsar: Pulsar) -> None:
        self.pulsar = pulsar
        self.parameters: list[Parameter] = []

    def add(
        self,
        owner: str,
        quantity: Quantity,
        priors: Mapping[str, Prior],
        element: int | None = None,
        name: str | None = None,
    ) -> int:
        name = name or "_".join(filter(None, [self.pulsar.name, owner, quantity.key]))
        name += "" if element is None else f"_{element}"
        prior = priors.get(quantity.key, quantity.default)
        self.parameters.append(Parameter(name, owner, quantity, prior, element))
        return len(self.parameters) - 1


class WhiteNoise:
    """`slots[b]` holds the slots of backend b's EFAC, EQUAD and ECORR."""

    def __init__(self, spec: White, epochs: Epochs, layout: Layout) -> None:
        pulsar = layout.pulsar
        self.efac_scales_equad = spec.equad == "t2"
        self.raw_variances = (pulsar.errors / MICROSECOND) ** 2
        self.has_ecorr = (epochs.sizes > 1) & spec.ecorr
        self._toas_per_backend = np.diff(pulsar.backend_bounds)
        self._epoch_backend = epochs.backend
        equad = replace(EQUAD, key=f"log10_{spec.equad}equad")
        priors = {**spec.priors, equad.key: spec.priors.get(EQUAD.key, EQUAD.default)}
        self.slots = np.full((len(pulsar.backend_names), 3), ABSENT)
        for number, backend in enumerate(pulsar.backend_names):
            self.slots[number, 0] = layout.add(backend, EFAC, priors)
            if spec.equad != "none":
                self.slots[number, 1] = layout.add(backend, equad, priors)
            if self.has_ecorr[epochs.backend == number].any():
                self.slots[number, 2] = layout.add(backend, ECORR, priors)

    def levels(self, values: Floats) -> Floats:
        """Each backend's EFAC, log10 EQUAD and log10 ECORR; −∞ for those that it lacks."""
        return np.where(self.slots == ABSENT, -np.inf, values[self.slots])

    def variances(self, values: Floats) -> Floats:
        """Each TOA's own variance in µs²."""
        efac, log10_equad, _ = self.levels(values).T
        added = 100.0 ** (log10_equad + 6) * (efac**2 if self.efac_scales_equad else 1)
        counts = self._toas_per_backend
        return (efac**2).repeat(counts) * self.raw_variances + added.repeat(counts)

    def ecorr_variances(self, values: Floats) -> Floats:
        """ECORR² in µs² for each epoch."""
        return (100.0 ** (self.levels(values)[:, 2] + 6))[self._epoch_backend] * self.has_ecorr


class Profile:
    """How a delay depends on the TOA's radio frequency, or on its path past the Sun."""

    def __init__(self, owner: str, index: Prior | str, layout: Layout) -> None:
        self.is_solar = isinstance(index, str)
        self._ln_ratio = np.log(REFERENCE_MHZ / layout.pulsar.radio_mhz)
        self.slots = np.zeros(0, dtype=np.intp)
        if isinstance(index, Uniform):
            self.slots = np.array([layout.add(owner, INDEX, {INDEX.key: index})])
        elif isinstance(index, str):
            self._index, self._fixed = 2.0, solar_wind_delay(layout.pulsar)
        else:
            self._index, self._fixed = index, np.exp(index * self._ln_ratio)

    def index(self, values: Floats) -> float:
        return float(values[self.slots[0]]) if len(self.slots) else self._index

    def __call__(self, values: Floats) -> Floats:
        return np.exp(self.index(values) * self._ln_ratio) if len(self.slots) else self._fixed


class Process:
    """A Gaussian process. Its coefficients are `columns` of the model's coefficient vector."""

    def __init__(self, spec: GP, epochs: Epochs, layout: Layout, first_column: int) -> None:
        self.name, self.spec, self.kernel, self._epochs = spec.name, spec, spec.kernel, epochs
        if self.kernel.basis == "fourier":
            check_size(0, first_column + 2 * spec.modes)
        self.basis = _basis(spec, layout.pulsar, epochs)
        self.selected: Mask = np.any([piece.selected for piece in self.basis.pieces], axis=0)
        self.columns = slice(first_column, first_column + self.basis.size)
        check_size(0, self.columns.stop)
        self.slots: Ints = np.array(
            [
                layout.add(spec.name, quantity, spec.priors, element)
                for quantity in spec.quantities
                for element in (range(spec.modes) if quantity.key == RHO.key else [None])
            ]
        )
        self.profile = Profile(spec.name, spec.index, layout)

    def entries(self, own_values: Floats) -> Floats:
        """The prior covariance in µs², as `Kernel.entries` lays it out."""
        return self.kernel.entries(self.basis, own_values, self.spec.regulariser) / MICROSECOND**2

    def covariance(self, values: Floats) -> Floats:
        entries = self.entries(values[self.slots])
        return np.diag(entries) if self.kernel.diagonal else entries[self.basis.lags.lookup]

    def unscaled(self, coefficients: Floats, rows: Ints) -> Floats:
        """The process at some TOAs before its profile is applied. Draws may follow on axis 1."""
        total = np.zeros((len(rows), *coefficients.shape[1:]))
        start, epoch = self.columns.start, self._epochs.of_toa[rows]
        for piece in self.basis.pieces:
            inside = piece.selected[rows]
            total[inside] = (piece.matrix @ coefficients[start : start + piece.size])[epoch[inside]]
            start += piece.size
        return total

    def delay(self, values: Floats, coefficients: Floats) -> Floats:
        everywhere = self.unscaled(coefficients, np.arange(len(self.selected)))
        return (everywhere.T * self.profile(values)).T


def _basis(spec: GP, pulsar: Pulsar, epochs: Epochs) -> Basis:
    where = f"[[gp]] {spec.name}"
    selected = np.ones(pulsar.n_toas, dtype=bool)
    if spec.backend is not None:
        if spec.backend not in pulsar.backend_names:
            hint = suggest(spec.backend, pulsar.backend_names)
            raise InputError(f"{where}: {pulsar.name} has no backend '{spec.backend}'. {hint}")
        selected &= pulsar.backends == spec.backend
    if spec.band is not None:
        selected &= (pulsar.radio_mhz >= spec.band[0]) & (pulsar.radio_mhz < spec.band[1])
    if not selected.any():
        raise InputError(f"{where}: no TOA of {pulsar.name} lies in its band (given in MHz).")
    span = float(np.ptp(pulsar.toas[selected]))
    if span < DAY and spec.span is None:
        raise InputError(f"{where}: its TOAs span less than a day, too short for a process.")
    if spec.kernel.basis == "fourier":
        return FourierBasis(epochs, selected, spec.modes, spec.span * DAY if spec.span else span)
    if spec.kernel.basis == "grid":
        return GridBasis(pulsar, epochs, selected, spec.dt * DAY)
    return BandBasis(pulsar, epochs, selected, spec.dt * DAY, spec.rf_edges)


class EventDelay:
    """An event, exact at each TOA: `height(values) * shape(values)`."""

    def __init__(self, spec: Event, layout: Layout) -> None:
        self.name, self.spec = spec.name, spec
        self._toas = layout.pulsar.toas
        priors = {ONSET.key: Uniform(self._toas.min() / DAY, self._toas.max() / DAY), **spec.priors}
        _check_window(spec, priors[ONSET.key], self._toas / DAY)
        linear = [HEIGHT, SIGN] if spec.sign == "free" else [HEIGHT]
        self.height_slots: Ints = np.array([layout.add(spec.name, q, priors) for q in linear])
        own = [layout.add(spec.name, q, priors) for q in spec.waveform.quantities]
        self._waveform_slots = np.array(own)
        self.profile = Profile(spec.name, spec.index, layout)
        self.shape_slots: Ints = np.append(own, self.profile.slots)
        self.slots: Ints = np.append(self.height_slots, self.shape_slots)

    def height(self, values: Floats) -> float:
        own = values[self.height_slots]
        sign = np.sign(own[1]) if self.spec.sign == "free" else self.spec.sign
        return float(sign * 10 ** own[0] / MICROSECOND)

    def waveform_at(self, values: Floats, times: Floats) -> Floats:
        return self.spec.waveform.shape(times, values[self._waveform_slots])

    def shape(self, values: Floats) -> Floats:
        return self.waveform_at(values, self._toas) * self.profile(values)

    def delay(self, values: Floats) -> Floats:
        return self.height(values) * self.shape(values)


def _check_window(spec: Event, window: Prior, mjd: Floats) -> None:
    """A dip may begin before the data and still be seen, but not after them."""
    earliest = window.low if isinstance(window, Uniform) else window
    if spec.kind == "dip" and earliest > mjd.max():
        raise InputError(
            f"[[event]] {spec.name}: t0 lies after the last TOA, at MJD {mjd.max():.0f}, so the "
            "dip would touch no data."
        )


class SolarWindDelay:
    """The solar wind: `templates @ densities(values)`, with one column for each parameter.

    Its parameters carry no pulsar name, because pulsars share the Sun.
    """

    name = "solar_wind"

    def __init__(self, spec: SolarWind, layout: Layout) -> None:
        pulsar = layout.pulsar
        delay = solar_wind_delay(pulsar) / MICROSECOND
        numbers, self.column_of_toa = np.unique(_solar_wind_bins(spec, pulsar), return_inverse=True)
        is_binned = spec.edges is not None or spec.bin_days is not None
        density = density_quantity(pulsar)
        slots = [
            layout.add(self.name, density, spec.priors, n if is_binned else None, density.key)
            for n in numbers.tolist()
        ]
        check_size(0, len(slots))
        self.templates = csr_array((delay, (np.arange(pulsar.n_toas), self.column_of_toa)))
        if N_439.key in spec.priors:
            slots.append(layout.add(self.name, N_439, spec.priors, name=N_439.key))
            steep = solar_wind_delay(pulsar, 4.39)[:, None] / MICROSECOND
            self.templates = hstack([self.templates, csr_array(steep)], format="csr")
        self.slots: Ints = np.array(slots)
        self.is_logarithmic: Mask = np.arange(len(slots)) >= len(numbers)

    def densities(self, values: Floats) -> Floats:
        densities = values[self.slots]
        densities[self.is_logarithmic] = 10 ** densities[self.is_logarithmic]
        return densities

    def delay(self, values: Floats) -> Floats:
        return self.templates @ self.densities(values)


def _solar_wind_bins(spec: SolarWind, pulsar: Pulsar) -> Ints:
    mjd = pulsar.toas / DAY
    if spec.bin_days is not None:
        return np.floor((mjd - SOLAR_WIND_ORIGIN_MJD) / spec.bin_days).astype(np.intp)
    if spec.edges is None:
        return np.zeros(pulsar.n_toas, dtype=np.intp)
    if mjd.min() < spec.edges[0] or mjd.max() >= spec.edges[-1]:
        raise InputError(
            f"[solar_wind] edges cover MJD {spec.edges[0]:g} to {spec.edges[-1]:g}, but the TOAs "
            f"of {pulsar.name} run from {mjd.min():.2f} to {mjd.max():.2f}."
        )
    return np.searchsorted(spec.edges, mjd, side="right") - 1
