"""Reading par and tim files, and what is fitted to them.

python -m benchmarks.files [--figure FILE]
"""

import argparse
import tempfile

import numpy as np
from matplotlib.figure import Figure

import ptanoise

from .cases import data_folder
from .dashboard import timed

PARS = {
    "PPTA": "ppta_dr3/*.par",
    "InPTA": "inpta_dr2/*.DMX.par",
    "NANOGrav": "ng12p5/*.gls.par",
}
DM = {"kind": "se", "index": 2, "dt": 7}


def read_all(home):
    options = {"clock": data_folder() / "clock", "ephem": "DE440", "offline": True, "home": home}
    pulsars = {}
    for name, pattern in PARS.items():
        (par,) = (data_folder() / "partim").glob(pattern)
        for when in ("converted", "cached"):
            with timed(f"{name}, {when}"):
                pulsars[name] = ptanoise.load_pulsar(par, **options)
        print("  {n_toas} TOAs, {wrms_us:.3f} µs".format(**ptanoise.info(pulsars[name])))
    return pulsars


def against_published_dm(pulsar, home, path):
    model = {"white": {"ecorr": False}, "gp": [{"kind": "powerlaw", "modes": 10}, DM]}
    run = ptanoise.run(pulsar, model, seed=1, home=home, progress=False)
    assert run.status().converged
    dm = ptanoise.reconstruct(run).dm
    (series,) = (data_folder() / "partim/inpta_dr2").glob("*DM_timeseries.B35.txt")
    rows = np.loadtxt(series, usecols=(0, 1, 2))
    # The published series also has days for which the release has no TOAs.
    mjd, published, error = rows[np.abs(rows[:, :1] - dm.mjd).min(axis=1) < 1].T
    ours = np.interp(mjd, dm.mjd, dm.bands[2])
    published -= np.average(published - ours, weights=error**-2)
    print(
        f"InPTA DM on {len(mjd)} days: correlation {np.corrcoef(ours, published)[0, 1]:.2f}, "
        f"rms difference {np.sqrt(np.mean(((published - ours) / error) ** 2)):.2f} published errors"
    )
    if path:
        figure = Figure((7, 2.8), layout="constrained")
        axes = figure.subplots()
        axes.fill_between(dm.mjd, *1e3 * dm.bands[[0, 4]], alpha=0.4, label="ptanoise, 95%")
        axes.errorbar(mjd, 1e3 * published, 1e3 * error, fmt="k.", lw=0.6, label="InPTA DR2")
        axes.set(xlabel="MJD", ylabel="ΔDM (10⁻³ pc cm⁻³)", title=pulsar.name)
        axes.legend()
        figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figure")
    figure_path = parser.parse_args().figure
    with tempfile.TemporaryDirectory() as scratch:
        against_published_dm(read_all(scratch)["InPTA"], scratch, figure_path)
