"""Draw residuals from a model."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..data.pulsar import DmxWindow, InjectedSignal, Pulsar, Truth
from ..data.timing import dmx_columns
from ..errors import InputError
from ..units import DAY, MICROSECOND, Floats
from .bound import BoundModel
from .model import Model
from .modelfile import model_to_toml


def simulate(
    pulsar: Pulsar,
    model: Model,
    seed: int = 0,
    values: Mapping[str, float] | None = None,
    story: str = "",
) -> Pulsar:
    """A new pulsar with the TOAs of `pulsar`, residuals drawn from `model`, and its truth attached.

    Free parameters that `values` does not name are drawn from their priors. The new pulsar has the
    model's timing columns with any DMX at zero, since nothing was removed from its residuals.
    """
    if seed < 0:
        raise InputError(f"seed = {seed}: give a whole number that is not negative.")
    rng = np.random.default_rng(seed)
    pulsar = pulsar.with_provenance(wind_is_known=True)
    bound = BoundModel(pulsar, model.fixing(values or {}))
    true_values = bound.draw_prior(rng)
    signals = _signals(bound, true_values, rng)
    residuals = bound.white.draw(true_values, rng, 1)[:, 0] * MICROSECOND
    truth = Truth(
        story=story or f"Simulated from the model “{model.title}” with seed {seed}.",
        model_text=model_to_toml(model),
        parameters=bound.by_name(true_values),
        signals=signals,
    )
    simulated = replace(
        pulsar,
        residuals=sum((signal.delay for signal in signals), residuals),
        design=bound.timing.columns,
        design_names=(),
        dmx=(),
        noise={},
        applied_wind=None,
        provenance=replace(pulsar.provenance, notes=(), source=()),
        truth=truth,
    )
    windows = (
        simulated.site_toas[column != 0] / DAY
        for column in simulated.design.T[dmx_columns(simulated)]
    )
    return replace(
        simulated, dmx=tuple(DmxWindow(float(mjd.min()), float(mjd.max()), 0.0) for mjd in windows)
    )


def _signals(
    bound: BoundModel, values: Floats, rng: np.random.Generator
) -> tuple[InjectedSignal, ...]:
    coefficients = bound.draw_coefficients(values, rng)
    delays = [
        (process.name, process.profile.index(values), process.delay(values, coefficients))
        for process in bound.processes
    ]
    delays += [(e.name, e.profile.index(values), e.delay(values)) for e in bound.events]
    if bound.solar_wind:
        delays.append((bound.solar_wind.name, 2.0, bound.solar_wind.delay(values)))
    return tuple(InjectedSignal(name, index, delay * MICROSECOND) for name, index, delay in delays)
