"""Exported par files in PINT, in tempo2, and read back. docs/par-files.md has the method.

python -m benchmarks.par_files PREFIX [WORD…]

PREFIX is a conda environment with tempo2. Words choose cases by name. Results are kept in
par_files.csv, from which the page's table is written.
"""

import argparse
import csv
import os
import subprocess
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

import ptanoise
from ptanoise_core.interop.par_lines import par_file
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.units import DAY
from tests.par_files import (
    marginal_ln_l,
    offline_pint,
    our_ln_l,
    pint_ln_l,
    pint_toas,
    read_back,
    scatter,
)
from tests.tempo2_cases import convert

from .cases import data_folder
from .pages import publish, table
from .tempo2 import REDUNDANT, Tempo2

RESULTS = Path(__file__).with_suffix(".csv")
POINTS = 3
SMALLEST = "J1832-0836"
"""tempo2 prints its matrices as text, which is slow for the others."""
FILES = {
    "J1832-0836": ("partim/ppta_dr3/J1832-0836.par", "J1832-0836.tim"),
    "J0030+0451": ("ppta_dr3/J0030+0451.par", "J0030+0451.tim"),
    "J1741+1351": ("partim/ng12p5/J1741+1351_NANOGrav_12yv3.gls.par", "*.tim"),
}
WHITE = {"efac": [1, 1.1], "log10_equad": [-6.6, -6.4], "ecorr": False}
JITTER = {"log10_ecorr": [-6.6, -6.4]}
ECORR = {"white": WHITE | JITTER | {"ecorr": True}}
RED = {"kind": "powerlaw", "log10_A": [-13.6, -13.3], "gamma": [2, 3]}
DM = RED | {"index": 2}
WIND = {"index": "solar_wind", "log10_sigma": [0, 0.5], "regulariser": 50000}
SMOOTH = WIND | {"log10_ell": [2, 2.5]}
EVENT = {"log10_Amp": [-6.2, -6]}
TIMED = EVENT | {"t0": [57000, 57100]}
DIP = TIMED | {"kind": "dip", "log10_tau": [1.5, 2]}
WHOLE_SPAN = "whole"
DENSITY = {"n_earth": [3, 5]}

COMPONENTS = {
    "EFAC and T2EQUAD": {},
    "TNEQUAD, by -B": {"white": WHITE | {"equad": "tn", "by": "B"}},
    "ECORR": ECORR,
    "ECORR on single TOAs too": {"ecorr": [JITTER | {"single_toas": True}]},
    "ECORR in three layers": ECORR
    | {"ecorr": [JITTER | {"name": "uwl", "backend": "UWL*"}, JITTER | {"by": "B"}]},
    "Red noise": {"gp": [RED]},
    "Red noise, longer span": {"gp": [RED | {"span": 5000}]},
    "Two red processes": {"gp": [RED, RED | {"name": "hf_noise", "modes": 60}]},
    "DM power law": {"gp": [DM]},
    "DM, low modes": {"gp": [DM | {"low_modes": 3}]},
    "DM, log-spaced": {"gp": [DM | {"spacing": "log"}]},
    "Chromatic": {"gp": [RED | {"index": [3, 5]}]},
    "Chromatic, with terms": {"gp": [RED | {"index": 4, "chromatic_terms": 3}]},
    "Band noise": {"gp": [RED | {"band": [0, 2048], "span": WHOLE_SPAN}]},
    "Group noise": {"gp": [RED | {"backend": "PDFB_20CM", "span": WHOLE_SPAN}]},
    "Annual process": {"gp": [{"kind": "annual", "index": 2, "log10_rho": [-7, -6]}]},
    "Wind": {"solar_wind": DENSITY},
    "Wind in bins, with r^-4.39": {
        "solar_wind": DENSITY | {"bin_days": 700, "log10_n_439": [-3, -2]}
    },
    "Wind, power law": {
        "gp": [RED | {"index": "solar_wind", "log10_A": [-6.5, -6], "gamma": [-1, 1]}]
    },
    "Wind, ridge": {"gp": [WIND | {"kind": "ridge"}]},
    "Wind, SE": {"gp": [SMOOTH | {"kind": "se"}]},
    "Wind, Matérn": {"gp": [SMOOTH | {"kind": "matern", "nu": 2.5}]},
    "Wind, QP": {"gp": [SMOOTH | {"kind": "qp", "log10_p": [0, 0.1]}]},
    "Two dips": {"event": [DIP, DIP | {"name": "rise", "sign": 1, "index": [1, 3]}]},
    "Gaussian event": {"event": [TIMED | {"kind": "gaussian", "log10_sigma": [1.5, 2]}]},
    **{
        f"{title}, indices {indices}": {
            "event": [keys | {"kind": kind, "name": f"e{n}", "index": n} for n in indices]
        }
        for title, kind, keys, indices in (
            ("Annual", "annual", EVENT, (0, 2)),
            ("Annual", "annual", EVENT, (4,)),
            ("Steps", "step", TIMED, (0, 2, 4)),
        )
    },
}
CASES = {name.replace(",)", ")"): (SMALLEST, keys) for name, keys in COMPONENTS.items()}
CASES |= {
    "DMX kept, and a step": (
        "J1741+1351",
        {"dmx": "keep", "gp": [RED], "event": [TIMED | {"kind": "step"}]},
    ),
    "A step within DMX": (SMALLEST, {"dmx": 900, "event": [TIMED | {"kind": "step"}]}),
    "DMX replaced": ("J1741+1351", ECORR | {"gp": [RED, DM], "solar_wind": DENSITY}),
    "DMX replaced by 2 terms": ("J1741+1351", ECORR | {"dm_terms": 2, "gp": [RED, DM]}),
    "New DMX windows": ("J1741+1351", ECORR | {"dmx": 30}),
    "ppta-dr3 without gp_sw": ("J0030+0451", "ppta-dr3"),
}


@cache
def files_of(name):
    par, pattern = FILES[name]
    par = data_folder() / par
    (tim,) = par.parent.glob(pattern)
    return tim, convert(data_folder(), par, tim)


def bound_and_points(name, keys):
    pulsar, rng = files_of(name)[1], np.random.default_rng(0)
    if isinstance(keys, str):
        return published(pulsar, keys, rng)
    gps = [
        gp | {"span": pulsar.span / DAY} if gp.get("span") == WHOLE_SPAN else gp
        for gp in keys.get("gp", ())
    ]
    bound = BoundModel(pulsar, model_from_dict({"white": WHITE} | keys | {"gp": gps}))
    return bound, [bound.draw_prior(rng) for _ in range(POINTS)]


def published(pulsar, preset, rng):
    """Points around the release's noise file, without the process that has no keyword."""
    model = ptanoise.load_model(preset, pulsar)
    bound = BoundModel(pulsar, replace(model, gps=tuple(g for g in model.gps if g.role != "solar")))
    (path,) = data_folder().glob(f"ppta_dr3/noise/{pulsar.name}*.json")
    centre = bound.starting_values(ptanoise.load_noise(path))
    return bound, [centre + rng.normal(0, 0.05, len(centre)) for _ in range(POINTS)]


def tim_for_pint(tim, folder):
    """PINT takes an indented line with a dot in column 42 for Parkes's format."""
    text = tim.read_text()
    (folder / "pint.tim").write_text("\n".join(map(str.lstrip, text.splitlines())) + "\n")
    return str(folder / "pint.tim")


def tempo2_ln_l(tempo2, text, tim, folder):
    """From the residuals, uncertainties, design matrix and constraints that tempo2 prints."""
    (folder / "tempo2.par").write_text(text)
    command = [tempo2.prefix / "bin/tempo2", "-f", "tempo2.par", tim, "-npsr", "1", "-writeres"]
    command += ["-nobs", "450", "-output", "general2"]
    command += ["-s", r"@ {pre} {err}\n"]
    (folder / "constraints.matrix").write_text("")
    environment = os.environ | {"TEMPO2": str(tempo2.home)}
    printed = subprocess.check_output(
        command, cwd=folder, env=environment, text=True, stderr=subprocess.STDOUT
    )
    rows = [line.split()[1:] for line in printed.splitlines() if line[:2] == "@ "]
    residuals, errors = (np.array(rows, float) * [1, 1e-6]).T
    design = np.loadtxt(folder / "design.matrix", usecols=2).reshape(len(rows), -1)
    constraints = np.array((folder / "constraints.matrix").read_text().split()[2::3], float)
    precision = np.abs(constraints.reshape(-1, design.shape[1])).sum(axis=0)
    is_noise = precision > 0
    noise = design[:, is_noise] / precision[is_noise]
    return marginal_ln_l(residuals, errors, design[:, ~is_noise], [noise], REDUNDANT)


def measure(case, tempo2, folder):
    name, keys = CASES[case]
    tim, (bound, points) = files_of(name)[0], bound_and_points(name, keys)
    ours = [our_ln_l(bound, values) for values in points]
    row = {"case": case, "pulsar": name, "range": f"{np.ptp(ours):.0f}"}
    errors = []
    for dialect in ("pint", "tempo2"):
        files = [par_file(bound, values, dialect) for values in points]
        notes = " ".join(note for file in files for note in file.notes)
        if "No keyword" in notes:
            row[dialect] = "no keyword"
            continue
        texts = [file.text for file in files]
        (folder / "back.par").write_text(texts[0])
        # Every point has the same timing model, but for a wind that is added back.
        again = convert(data_folder(), folder / "back.par", tim)
        errors.append(scatter([read_back(text, again) for text in texts], ours))
        if "epochs differ" in notes or "other weights" in notes:
            row[dialect] = "other epochs" if "epochs differ" in notes else "other weights"
        elif dialect == "pint":
            with offline_pint(data_folder() / "clock"):
                toas = pint_toas(texts[0], tim_for_pint(tim, folder))
                row[dialect] = f"{scatter([pint_ln_l(text, toas) for text in texts], ours):.0e}"
        elif name != SMALLEST:
            row[dialect] = "not run"
        else:
            theirs = [tempo2_ln_l(tempo2, text, tim, folder) for text in texts]
            row[dialect] = f"{scatter(theirs, ours):.0e}"
    return row | {"read_back": f"{max(errors):.0e}"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("words", nargs="*")
    options = parser.parse_args()
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        tempo2 = Tempo2(options.prefix.resolve(), Path(scratch) / "tempo2")
        for case in CASES:
            if not options.words or any(word in case for word in options.words):
                results[case] = measure(case, tempo2, Path(scratch))
                print(*results[case].values(), sep=", ", flush=True)
    earlier = RESULTS.read_text(encoding="utf-8").splitlines() if RESULTS.exists() else []
    results = {row["case"]: row for row in csv.DictReader(earlier)} | results
    rows = [results[case] for case in CASES if case in results]
    with RESULTS.open("w", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    titles = ("Model", "Pulsar", "Range of ln L", "PINT", "tempo2", "Read back")
    publish("par-files.md", "measured", table(titles, [list(row.values()) for row in rows]))


if __name__ == "__main__":
    main()
