"""The line of sight past the Sun, and the solar wind's delay along it."""

import numpy as np
from scipy.special import beta, betainc

from ..errors import InputError
from ..units import Floats
from .pulsar import Pulsar

AU_LIGHT_SECONDS = 499.00478383615643
AU_PARSEC = 4.84813681113344e-06
# The solar-wind literature uses the physical constant, 0.014% below that of timing packages.
_DISPERSION = 4148.808


def missing_geometry(pulsar: Pulsar) -> str | None:
    """Why the solar wind cannot be modelled for this pulsar, if it cannot."""
    vectors = {
        "Sun positions": pulsar.sun,
        "Earth positions": pulsar.earth,
        "pulsar directions": pulsar.direction,
    }
    for what, vector in vectors.items():
        if not (np.isfinite(vector).all() and vector.any(axis=1).all()):
            return f"The file of {pulsar.name} holds no {what}, which the solar wind needs."
    return None


def elongation(pulsar: Pulsar) -> Floats:
    """The angle between the Sun and the pulsar at each TOA, in radians."""
    if reason := missing_geometry(pulsar):
        raise InputError(f"{reason} Leave the solar wind out of the model.")
    to_sun = pulsar.sun - pulsar.earth
    across = np.linalg.norm(np.cross(to_sun, pulsar.direction), axis=1)
    return np.arctan2(across, np.sum(to_sun * pulsar.direction, axis=1))


def solar_wind_delay(pulsar: Pulsar, power: float = 2.0) -> Floats:
    """Delay in seconds from a density of (r / AU)^−power electrons per cm³.

    DM = (AU/pc) (AU/b)^(power−1) ∫ sin^(power−2) u du from 0 to π − θ, with θ the elongation and
    b the impact parameter.
    """
    angle = np.clip(elongation(pulsar), 1e-8, np.pi - 1e-8)
    impact = np.linalg.norm(pulsar.earth - pulsar.sun, axis=1) * np.sin(angle) / AU_LIGHT_SECONDS
    shape = (power - 1) / 2
    nearer_end = betainc(shape, 0.5, np.sin(angle) ** 2) / 2
    integral = beta(shape, 0.5) * np.where(angle > np.pi / 2, nearer_end, 1 - nearer_end)
    return AU_PARSEC * impact ** (1 - power) * integral * _DISPERSION / pulsar.radio_mhz**2
