"""The real pulsars and models that the benchmarks share."""

import os
import sys
from pathlib import Path

import ptanoise
from ptanoise.presets import shipped
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.modelfile import model_to_dict


def data_folder():
    if not (folder := os.environ.get("PTANOISE_TEST_DATA")):
        sys.exit("Set PTANOISE_TEST_DATA to the folder of real pulsars (docs/development.md).")
    return Path(folder).resolve()


def _epta_j1713():
    tables = model_to_dict(shipped()["epta-J1713+0747"])
    kept = ("red_noise", "dm_gp", "nuppi_1484_dm", "band_3")
    gps = [gp for gp in tables["gp"] if gp["name"] in kept]
    return tables | {"label": "", "gp": gps, "event": tables["event"][1:]}


CASES = {
    "B1855+09": ("ng12p5/B1855+09_dmx", shipped()["dm-se-chromatic-qp"]),
    "J1640+2224": ("ng12p5/J1640+2224_dmx", shipped()["dm-qp-chromatic-se"]),
    "J2043+1711": ("ng12p5/J2043+1711_dmx", shipped()["nanograv-J2043+1711"]),
    "J1713+0747": ("epta_dr2/J1713+0747", _epta_j1713()),
}


def load(case):
    file, model = CASES[case]
    pulsar = ptanoise.load_pulsar(data_folder() / f"{file}.feather")
    return BoundModel(pulsar, ptanoise.load_model(model))
