"""The pulsars and models that the benchmarks share."""

import os
import sys
from functools import cache
from pathlib import Path

import ptanoise
from ptanoise.api.inputs import bind
from ptanoise.presets import shipped
from ptanoise_core.model.demo import Campaign, observe
from ptanoise_core.model.modelfile import model_to_dict


def data_folder():
    if not (folder := os.environ.get("PTANOISE_TEST_DATA")):
        sys.exit("Set PTANOISE_TEST_DATA to the folder of real pulsars (docs/development.md).")
    return Path(folder).resolve()


def _epta_j1713():
    """One dip, one system's noise and one band's, of the paper's model."""
    tables = model_to_dict(shipped()["epta-J1713+0747"])
    kept = ("red_noise", "dm_gp", "nuppi_1484_dm", "band_3")
    gps = [gp for gp in tables["gp"] if gp["name"] in kept]
    return tables | {"label": "", "gp": gps, "event": tables["event"][1:]}


def _free_spectrum():
    tables = model_to_dict(shipped()["dm-se"])
    red = {"name": "red_noise", "kind": "free_spectrum", "modes": 30}
    return tables | {"label": "", "gp": [red, *tables["gp"][1:]]}


def _free_index():
    tables = model_to_dict(shipped()["epta-default"])
    red, dm = tables["gp"]
    return tables | {"label": "", "gp": [red, dm | {"name": "chrom_gp", "index": [0, 7]}]}


# What each is, its file and its model.
CASES = {
    "se-qp": ("B1855+09, SE + QP", "ng12p5/B1855+09_dmx.feather", shipped()["dm-se-chromatic-qp"]),
    "qp-se": (
        "J1640+2224, QP + SE",
        "ng12p5/J1640+2224_dmx.feather",
        shipped()["dm-qp-chromatic-se"],
    ),
    "cusps": (
        "J2043+1711, cusps and wind bins",
        "ng12p5/J2043+1711_dmx.feather",
        shipped()["nanograv-J2043+1711"],
    ),
    "dmx": ("J1455−3330, 15 years of DMX", "ng15/J1455-3330.hdf5", shipped()["nanograv-standard"]),
    "epta": (
        "EPTA J1713+0747, system noise and a dip",
        "epta_dr2/J1713+0747.feather",
        _epta_j1713(),
    ),
    "free-spectrum": (
        "J1910+1256, free spectrum",
        "ng12p5/J1910+1256_dmx.feather",
        _free_spectrum(),
    ),
    "free-index": ("EPTA J1600−3053, free index", "epta_dr2/J1600-3053.feather", _free_index()),
    "ppta": ("PPTA J1446−4701, ECORR in layers", "ppta_dr3/J1446-4701.par", "ppta-dr3"),
    "ppta-large": ("PPTA J1643−1224, five processes", "ppta_dr3/J1643-1224.par", "ppta-dr3"),
}
PPTA_CASES = ["ppta", "ppta-large"]


@cache
def load_pulsar(file):
    if not file.endswith(".par"):
        return ptanoise.load_pulsar(data_folder() / file)
    corrections = {"offline": True, "clock": data_folder() / "clock", "ephem": "DE440"}
    return ptanoise.load_pulsar(data_folder() / file, progress=False, **corrections)


def load(case):
    _, file, model = CASES[case]
    return bind(load_pulsar(file), model)[0]


def ppta_model(name):
    return bind(load_pulsar(f"ppta_dr3/{name}.par"), "ppta-dr3")[0]


def simulated(sub_bands=76):
    """Fifteen years of about 800 epochs, which with 76 sub-bands are 60,000 TOAs."""
    model = {
        "white": {"efac": 1, "log10_equad": -7, "log10_ecorr": -7},
        "gp": [{"kind": "se", "index": 2, "log10_sigma": -6.2, "log10_ell": 2.2}],
    }
    blank = observe("large", Campaign(years=15, cadence_days=11, sub_bands=sub_bands), 1)
    return ptanoise.simulate(blank, model, seed=1)
