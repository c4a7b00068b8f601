"""Search an array for a common red process with enterprise and PTMCMCSampler.

    python search.py [--modes N] [--hd] [--iterations N] [--out DIR]

It reads data/, models/ and noise.json from its own folder. Each pulsar's red noise is sampled, and
all its other parameters are fixed at their values in noise.json.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from enterprise.pulsar import FeatherPulsar
from enterprise.signals import gp_priors, gp_signals, parameter, signal_base, utils

from .enterprise_model import build_signals, without_stale_priors
from .enterprise_script import sample

COMMON_PRIORS = {"gw_log10_A": [-18, -11], "gw_gamma": [0, 7]}


def load(folder: Path) -> tuple[list[Any], list[dict[str, Any]]]:
    """The pulsars and their models."""
    noise, pulsars, models = json.loads((folder / "noise.json").read_bytes()), [], []
    for path in sorted((folder / "models").glob("*.json")):
        model = json.loads(path.read_bytes())
        fixed = {name: noise[name] for name in model["parameters"] if name not in model["sampled"]}
        models.append(model | {"parameters": model["parameters"] | fixed})
        pulsars.append(FeatherPulsar.read_feather(str(folder / "data" / f"{path.stem}.feather")))
    return pulsars, models


def build_array(
    pulsars: list[Any], models: list[dict[str, Any]], modes: int, is_correlated: bool
) -> Any:
    span = np.ptp(np.concatenate([each.toas for each in pulsars]))
    amplitude, gamma = (parameter.Uniform(*prior)(name) for name, prior in COMMON_PRIORS.items())
    spectrum = gp_priors.powerlaw(log10_A=amplitude, gamma=gamma)
    basis = {"components": modes, "Tspan": span, "combine": False, "name": "gw"}
    if is_correlated:
        common = gp_signals.FourierBasisCommonGP(spectrum, utils.hd_orf(), **basis)
    else:
        common = without_stale_priors(gp_signals.FourierBasisGP(spectrum, **basis))
    pairs = zip(pulsars, models, strict=True)
    return signal_base.PTA([(build_signals(model) + common)(pulsar) for pulsar, model in pairs])


def merged(models: list[dict[str, Any]]) -> dict[str, Any]:
    """As one model, for the sampler's priors and jumps."""
    priors = {name: prior for model in models for name, prior in model["parameters"].items()}
    common = {"parameters": {name: name for name in COMMON_PRIORS}}
    gps = [common, *(gp for model in models for gp in model["gps"])]
    return {"parameters": priors | COMMON_PRIORS, "gps": gps, "events": []}


def main() -> None:
    here = Path(__file__).parent
    parser = argparse.ArgumentParser(description="Sample a common power law with PTMCMCSampler.")
    parser.add_argument("--modes", type=int, default=30)
    parser.add_argument("--hd", action="store_true", help="with Hellings-Downs correlations")
    parser.add_argument("--iterations", type=int, default=1_000_000)
    parser.add_argument("--out", type=Path, default=here / "chains")
    options = parser.parse_args()
    pulsars, models = load(here)
    pta = build_array(pulsars, models, options.modes, options.hd)
    sample(pta, merged(models), options.out, options.iterations)


if __name__ == "__main__":
    main()
