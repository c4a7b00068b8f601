"""What a solar-wind density means on data from which an unknown wind was already removed."""

from dataclasses import replace

from ..data.pulsar import Pulsar
from .model import Model
from .parameters import N_EARTH, N_EXCESS, Quantity

UNKNOWN_WIND = "The file does not say what solar wind was removed from its residuals"


def density_quantity(pulsar: Pulsar) -> Quantity:
    return N_EARTH if pulsar.wind_is_known else N_EXCESS


def wind_notes(pulsar: Pulsar, model: Model) -> list[str]:
    if pulsar.wind_is_known or model.solar_wind is None:
        return []
    note = f"{UNKNOWN_WIND}, so n_earth is an excess over that wind, not a density."
    if isinstance(added := model.solar_wind.priors.get(N_EARTH.key), float) and added > 0:
        note += f" This model adds {added:g} cm⁻³ to it, which may count the wind twice."
    return [note]


def stating_density_prior(model: Model, usual: Quantity) -> Model:
    """A wind without a prior gets that of `usual`, written out."""
    if (wind := model.solar_wind) is None:
        return model
    priors = {N_EARTH.key: usual.default, **wind.priors}
    return replace(model, solar_wind=replace(wind, priors=priors))
