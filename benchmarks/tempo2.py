"""Par and tim files as ptanoise and tempo2 read them. docs/par-tim.md has the method.

python -m benchmarks.tempo2 PREFIX [WORD…]

PREFIX is a conda environment with tempo2. Words choose cases by name; without any, all are run, and
tempo2.csv and the page's table are written.
"""

import argparse
import csv
import os
import subprocess
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.linalg import orth
from scipy.spatial import KDTree

from ptanoise_core.data.partim.par import Par
from ptanoise_core.data.timing import prepare_timing
from ptanoise_core.units import DAY
from tests.tempo2_cases import CASES, RESULTS, Case, convert, scatter

from .cases import data_folder
from .pages import publish, table

# tempo2 prints six digits of its design matrix, so a smaller singular value is a redundancy.
REDUNDANT = 2e-6
# A long series of FB terms needs every digit. libstempo has them, but lacks other columns.
EXACTLY_REDUNDANT = 1e-12
EXACT_DESIGN = """
import sys, libstempo, numpy
numpy.save("design.npy", libstempo.tempopulsar(*sys.argv[1:], maxobs=7000).designmatrix())
"""


@dataclass(frozen=True)
class Tempo2:
    prefix: Path
    home: Path

    def __post_init__(self):
        """A copy of its data, with the clock files and the GMRT's position that PINT has."""
        from pint.observatory import get_observatory

        source = self.prefix / "share/tempo2"
        for path in source.rglob("*"):
            if path.is_file():
                link = self.home / path.relative_to(source)
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(path)
        texts = {f"clock/{p.name}": p.read_text() for p in (data_folder() / "clock").glob("*.clk")}
        position = get_observatory("gmrt").earth_location_itrf().geocentric
        sites = (source / "observatory/observatories.dat").read_text().splitlines()
        gmrt = " ".join([*(str(each.value) for each in position), "GMRT gmrt"])
        sites = [gmrt if line.split()[-1:] == ["gmrt"] else line for line in sites]
        texts["observatory/observatories.dat"] = "\n".join(sites) + "\n"
        for name, text in texts.items():
            (self.home / name).unlink(missing_ok=True)
            (self.home / name).write_text(text)

    def read(self, par, tim, folder, ephemeris="DE440"):
        """Rows of MJD, MHz, residual and uncertainty in s, the design matrix, and its precision."""
        lines = [line for line in par.read_text().splitlines() if not line.startswith("T2EFAC")]
        if ephemeris:
            lines.append(f"EPHEM {ephemeris}")
        (folder / "tempo2.par").write_text("\n".join(lines) + "\n")
        command = [self.prefix / "bin/tempo2", "-f", "tempo2.par", tim, "-npsr", "1", "-writeres"]
        command += ["-nobs", "7000" if tim.stat().st_size > 3e5 else "1600", "-output", "general2"]
        command += ["-s", r"@ {sat} {freqSSB} {pre} {err}\n"]
        environment = os.environ | {"TEMPO2": str(self.home), "OMP_NUM_THREADS": "1"}
        text = subprocess.check_output(
            command, cwd=folder, env=environment, text=True, stderr=subprocess.STDOUT
        )
        rows = np.array([line.split()[1:] for line in text.splitlines() if line[:2] == "@ "], float)
        rows *= [1, 1e-6, 1, 1e-6]
        timing = Par(par.read_text())
        for key, sign in (("START", 1), ("FINISH", -1)):
            if timing.is_fitted(key):
                rows = rows[sign * (rows[:, 0] - timing.number(key)) >= 0]
        design = np.loadtxt(folder / "design.matrix", usecols=2).reshape(len(rows), -1)
        if timing.among("FB9"):
            command = [self.prefix / "bin/python", "-c", EXACT_DESIGN, "tempo2.par", tim]
            subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
            return rows, np.load(folder / "design.npy"), EXACTLY_REDUNDANT
        return rows, design, REDUNDANT


@cache
def unedited_residuals(tempo2, folder):
    return tempo2.read(*Case().write(data_folder(), folder), folder)[0][:, 2]


def on_its_orbit(tempo2, case, folder):
    """The case with -padd flags that give it, in tempo2, the residuals of the unedited files."""
    plain = unedited_residuals(tempo2, folder)
    moved = tempo2.read(*case.write(data_folder(), folder), folder)[0][:, 2]
    turns = (plain - moved) * Par((folder / "edit.par").read_text()).number("F0")

    def padded(toas):
        return [f"{toa} -padd {turn:.12f}" for toa, turn in zip(case.tim(toas), turns, strict=True)]

    return replace(case, tim=padded)


def compare(pulsar, rows, design, redundant):
    mjd, radio, residuals, errors = rows.T
    # Both sides have the same TOAs, but in another order.
    theirs = np.column_stack([mjd * 1e3, radio, errors * 1e6])
    ours_by_row = np.column_stack(
        [pulsar.site_toas / DAY * 1e3, pulsar.radio_mhz, pulsar.errors * 1e6]
    )
    order = KDTree(theirs).query(ours_by_row)[1]
    assert sorted(order) == list(range(len(rows))), "tempo2 has other TOAs"
    residuals, errors, design = residuals[order], errors[order], design[order]
    assert np.allclose(errors, pulsar.errors, rtol=1e-9, atol=0), "tempo2 has other uncertainties"
    whitened = design[:, design.any(axis=0)] / errors[:, None]
    basis = orth(whitened / np.linalg.norm(whitened, axis=0), redundant)
    fitted = residuals - basis @ (basis.T @ (residuals / errors)) * errors
    timing = prepare_timing(pulsar, "keep")
    ours = timing.post_fit(errors)
    return {
        "toas": len(rows),
        "tempo2_columns": basis.shape[1],
        "columns": timing.basis.shape[1],
        "tempo2_before_fit_us": f"{scatter(residuals, errors) * 1e6:.4f}",
        "tempo2_us": f"{scatter(fitted, errors) * 1e6:.4f}",
        "us": f"{scatter(ours, errors) * 1e6:.4f}",
        "difference_before_fit_ns": f"{scatter(pulsar.residuals - residuals, errors) * 1e9:.1f}",
        "difference_ns": f"{scatter(ours - fitted, errors) * 1e9:.1f}",
    }


def released(tempo2, par, folder):
    (tim,) = par.parent.glob(f"{par.name.partition('.')[0]}*.tim")
    pulsar = convert(data_folder(), par, tim)
    row = compare(pulsar, *tempo2.read(par, tim, folder))
    stated = compare(pulsar, *tempo2.read(par, tim, folder, ephemeris=None))
    return row | {"with_stated_ephemeris_ns": stated["difference_ns"]}


def edited(tempo2, case, folder):
    case = on_its_orbit(tempo2, case, folder) if case.is_made_up else case
    pulsar = convert(data_folder(), *case.write(data_folder(), folder))
    return compare(pulsar, *tempo2.read(*(case.like or case).write(data_folder(), folder), folder))


def released_table(results):
    titles = {
        "case": "Pulsar",
        "toas": "TOAs",
        "tempo2_us": "tempo2 (µs)",
        "us": "ptanoise (µs)",
        "difference_ns": "Difference (ns)",
        "with_stated_ephemeris_ns": "With the par file's ephemeris in tempo2 (ns)",
    }
    rows = [[row[key] for key in titles] for row in results if titles.keys() <= row.keys()]
    return table(titles.values(), rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("words", nargs="*")
    options = parser.parse_args()
    pars = sorted(p for p in data_folder().rglob("*.par") if Par(p.read_text()).is_from_tempo2)
    jobs = {par.name.partition(".")[0]: (released, par) for par in pars}
    jobs |= {name: (edited, case) for name, case in CASES.items()}
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        tempo2 = Tempo2(options.prefix.resolve(), Path(scratch) / "tempo2")
        for name, (job, subject) in jobs.items():
            if not options.words or any(word in name for word in options.words):
                results.append({"case": name} | job(tempo2, subject, Path(scratch)))
                print(*results[-1].values(), sep=", ", flush=True)
    if not options.words:
        with RESULTS.open("w") as file:
            writer = csv.DictWriter(file, results[0], lineterminator="\n")
            writer.writeheader()
            writer.writerows(results)
        publish("par-tim.md", "released", released_table(results))


if __name__ == "__main__":
    main()
