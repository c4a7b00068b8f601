"""What the public interface gives for stored results, as plain data. Any release can run this."""

import json
import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np

import ptanoise

TEXT_EXPORTS = ("noise", "best-noise", "par", "par-tempo2", "csv", "ptmcmc")
_CHAIN_ROWS = 3


def likelihoods(run):
    """At a few of its draws."""
    chains = run.chains()
    points = [{name: draws[n, -1] for name, draws in chains.items()} for n in range(4)]
    return ptanoise.loglike(run.pulsar, run.model, points)


def reconstruction(run):
    """Every fourth value; the CSV export has all of the curves."""
    fit = ptanoise.reconstruct(run)
    curves = {curve.name: curve for curve in fit.components} | {"DM": fit.dm, "n": fit.density}
    bands = {name: c.bands[:, ::4] for name, c in curves.items() if c and c.bands is not None}
    return {"bands": bands, "whitened": fit.whitened.toas.value[::4]}


def exports(run):
    texts = {}
    with tempfile.TemporaryDirectory() as folder:
        for kind in TEXT_EXPORTS:
            path = Path(folder, kind)
            ptanoise.export(run, kind, path)
            if path.is_dir():
                rows = (path / "chain_1.txt").read_text().splitlines()
                texts["pars.txt"] = (path / "pars.txt").read_text()
                texts["chain_1.txt"] = "\n".join(rows[:: len(rows) // _CHAIN_ROWS])
            else:
                texts[kind] = path.read_text()
    return texts


def of_run(run):
    return {
        "summary": run.summary(),
        "ln_l": likelihoods(run),
        "reconstruction": reconstruction(run),
        "exports": exports(run),
    }


def of_array(result):
    found, correlations = result.significance, result.correlations
    return {
        "summary": result.run.summary(),
        "bayes_factor": asdict(found.factor),
        "dropout": {name: asdict(factor) for name, factor in found.dropout.items()},
        "hellings_downs": asdict(correlations.reweighted),
        "snr": correlations.statistic.snr[::20],
    }


def as_json(readings):
    return json.dumps(readings, default=np.ndarray.tolist, indent=0)
