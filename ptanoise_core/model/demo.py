"""Simulated pulsars, made from seeds, for trying the product without any data."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ..data.pulsar import Provenance, Pulsar
from ..data.solar import AU_LIGHT_SECONDS
from ..units import DAY, DISPERSION, MICROSECOND, YEAR, Floats
from .modelfile import model_from_dict
from .simulate import simulate

_OBLIQUITY = np.radians(23.4393)
_J2000_MJD = 51544.5


@dataclass(frozen=True)
class Receiver:
    name: str
    band_mhz: tuple[float, float]
    error_us: float
    delay_days: float


@dataclass(frozen=True)
class Campaign:
    """Regular visits with two receivers, whose backend is upgraded after 30% of the span."""

    years: float = 8.0
    cadence_days: float = 24.0
    sub_bands: int = 12
    ecliptic_deg: tuple[float, float] = (280.0, 35.0)
    start_mjd: float = 56000.0
    receivers: tuple[Receiver, ...] = (
        Receiver("Rcvr_800", (730, 915), 0.7, 0.0),
        Receiver("Rcvr1_2", (1150, 1850), 0.9, 1.0),
    )


def observe(name: str, campaign: Campaign, seed: int) -> Pulsar:
    """A pulsar with realistic TOAs and timing columns, and residuals of zero."""
    rng = np.random.default_rng(seed)
    days = np.arange(0, campaign.years * YEAR / DAY, campaign.cadence_days)
    days = (days + rng.uniform(0, 0.4 * campaign.cadence_days, len(days)))[
        rng.random(len(days)) > 0.07
    ]
    rows = []
    for day in days:
        is_old = day < 0.3 * days[-1]
        count = max(1, campaign.sub_bands // (2 if is_old else 1))
        for number, receiver in enumerate(campaign.receivers):
            radio = np.linspace(*receiver.band_mhz, 2 * count + 1)[1::2]
            # Scintillation brightens whole epochs, and single sub-bands within them.
            errors = receiver.error_us * rng.lognormal(
                rng.normal(0.4 if is_old else 0.0, 0.3), 0.3, count
            )
            time = (campaign.start_mjd + day + receiver.delay_days) * DAY
            backend = f"{receiver.name}_{'GASP' if is_old else 'GUPPI'}"
            rows += [
                (time, nu, error, backend, number) for nu, error in zip(radio, errors, strict=True)
            ]
    toas, radio, errors, backends, receivers = map(np.array, zip(*rows, strict=True))

    days_since_2000 = toas / DAY - _J2000_MJD
    orbit = np.radians(100.464 + 0.985609 * days_since_2000)
    sun = -2.5 * _equatorial(np.radians(34.4 + 0.083091 * days_since_2000), 0.0)
    longitude, latitude = np.radians(campaign.ecliptic_deg)
    years = (toas - toas.mean()) / YEAR
    spin = np.vander(years, 3, increasing=True)
    annual = np.column_stack([np.sin(orbit), np.cos(orbit)])
    parallax = np.cos(2 * (orbit - longitude))[:, None]
    jumps = receivers[:, None] == np.arange(1, len(campaign.receivers))
    dispersion = spin * (DISPERSION / radio**2)[:, None]
    return Pulsar(
        name=name,
        toas=toas,
        site_toas=toas,
        residuals=np.zeros(len(toas)),
        errors=errors * MICROSECOND,
        radio_mhz=radio,
        backends=backends,
        design=np.hstack([spin, annual, annual * years[:, None], parallax, dispersion, jumps]),
        earth=sun + AU_LIGHT_SECONDS * _equatorial(orbit, 0.0),
        sun=sun,
        direction=_equatorial(np.full(len(toas), longitude), latitude),
        provenance=Provenance(wind_is_known=True),
    )


def _equatorial(longitude: Floats, latitude: float) -> Floats:
    x, y = np.cos(longitude) * np.cos(latitude), np.sin(longitude) * np.cos(latitude)
    z, cos, sin = np.sin(latitude), np.cos(_OBLIQUITY), np.sin(_OBLIQUITY)
    return np.column_stack([x, y * cos - z * sin, y * sin + z * cos])


@dataclass(frozen=True)
class Story:
    text: str
    seed: int
    campaign: Campaign
    tables: Mapping[str, Any]
    values: Mapping[str, float]


_RED = {"name": "red_noise", "kind": "powerlaw", "modes": 30}
_DM = {"name": "dm_gp", "kind": "se", "index": 2, "dt": 15}
_LOW_BAND = (Receiver("430", (422, 442), 0.6, 0.0), Receiver("L-wide", (1150, 1750), 0.8, 0.02))

STORIES = {
    "demo-qp": Story(
        "The DM varies quasi-periodically, about every 200 days. Compare the QP and SE kernels.",
        11,
        Campaign(),
        {"gp": [_RED, _DM | {"kind": "qp"}]},
        {
            "red_noise_log10_A": -13.7,
            "red_noise_gamma": 3.5,
            "dm_gp_log10_sigma": -6.1,
            "dm_gp_log10_ell": 2.75,
            "dm_gp_log10_gam_p": 0.0,
            "dm_gp_log10_p": -0.26,
        },
    ),
    "demo-scattering": Story(
        "Scattering delays vary as ν⁻⁴. Switch the chromatic process off and they leak into ECORR.",
        12,
        Campaign(cadence_days=21, receivers=_LOW_BAND),
        {"gp": [_RED, _DM, {"name": "chrom_gp", "kind": "se", "index": 4, "dt": 15}]},
        {
            "red_noise_log10_A": -13.9,
            "red_noise_gamma": 4.0,
            "dm_gp_log10_sigma": -6.3,
            "dm_gp_log10_ell": 2.6,
            "chrom_gp_log10_sigma": -7.7,
            "chrom_gp_log10_ell": 1.45,
        },
    ),
    "demo-dip": Story(
        "The DM drops suddenly at MJD 57510 and recovers over two months, on top of slow changes.",
        13,
        Campaign(cadence_days=18),
        {"gp": [_RED, _DM], "event": [{"name": "dmexp", "kind": "dip", "t0": [57400, 57600]}]},
        {
            "red_noise_log10_A": -14.0,
            "red_noise_gamma": 4.0,
            "dm_gp_log10_sigma": -6.5,
            "dm_gp_log10_ell": 2.5,
            "dmexp_log10_Amp": -5.6,
            "dmexp_t0": 57510.0,
            "dmexp_log10_tau": 1.8,
        },
    ),
    "demo-sun": Story(
        "The line of sight passes 2.5° from the Sun each year, and the solar wind adds DM spikes.",
        14,
        Campaign(cadence_days=16, ecliptic_deg=(10.0, 2.5)),
        {"gp": [_RED, _DM], "solar_wind": {}},
        {
            "red_noise_log10_A": -14.0,
            "red_noise_gamma": 4.0,
            "dm_gp_log10_sigma": -6.6,
            "dm_gp_log10_ell": 2.4,
            "n_earth": 7.5,
        },
    ),
}


@cache
def demo_pulsar(name: str) -> Pulsar:
    story = STORIES[name]
    blank = observe(name, story.campaign, story.seed)
    rng = np.random.default_rng([story.seed, 1])
    white = {
        f"{backend}_{key}": round(rng.uniform(low, high), 2)
        for backend in blank.backend_names
        for key, low, high in (
            ("efac", 0.95, 1.2),
            ("log10_t2equad", -7.0, -6.4),
            ("log10_ecorr", -7.3, -6.7),
        )
    }
    model = model_from_dict({"label": "Injected model", **story.tables})
    return simulate(blank, model, story.seed + 100, {**white, **story.values}, story.text).sourced(
        name
    )
