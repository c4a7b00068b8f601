"""Sample a noise model with enterprise and PTMCMCSampler.

    python sample.py [--iterations N] [--out DIR]

It reads model.json and pulsar.feather from its own folder, and needs only the modules beside it,
enterprise, enterprise_extensions and PTMCMCSampler. The residuals and timing columns in
pulsar.feather are those of the model: where it replaces DMX, that has been done.
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from enterprise.pulsar import FeatherPulsar
from scipy.stats import truncnorm

from .enterprise_model import build_pta


def draw(prior: Any, rng: np.random.Generator) -> float:
    """From a prior of model.json. enterprise's own draws take no generator."""
    match prior:
        case {"LinearExp": {"pmin": low, "pmax": high}}:
            return float(np.log10(rng.uniform(10.0**low, 10.0**high)))
        case {"TruncNormal": {"mu": mean, "sigma": sd, "pmin": low, "pmax": high}}:
            return mean + sd * truncnorm.ppf(rng.random(), (low - mean) / sd, (high - mean) / sd)
    return float(rng.uniform(*prior))


def sample(
    pta: Any,
    model: dict[str, Any],
    folder: Path,
    iterations: int,
    seed: int | None = None,
    ln_likelihood: Callable[[np.ndarray], float] | None = None,
) -> None:
    """With the groups and weights of enterprise_extensions, whose prior draws fail on NumPy 2.5."""
    from enterprise_extensions.sampler import get_parameter_groups
    from PTMCMCSampler.PTMCMCSampler import PTSampler

    names, rng = pta.param_names, np.random.default_rng(seed)
    priors = [model["parameters"][name] for name in names]
    ln_priors = [each.get_logpdf for each in pta.params]
    sampler = PTSampler(
        len(names),
        ln_likelihood or pta.get_lnlikelihood,
        pta.get_lnprior,
        np.eye(len(names)) * 0.1**2,
        groups=get_parameter_groups(pta),
        outDir=str(folder),
        seed=seed,
    )

    def prior_draws(label: str, among: list[int], weight: int) -> None:
        def jump(x: np.ndarray, iteration: int, beta: float) -> tuple[np.ndarray, float]:
            proposal, chosen = x.copy(), rng.choice(among)
            proposal[chosen] = draw(priors[chosen], rng)
            return proposal, ln_priors[chosen](x[chosen]) - ln_priors[chosen](proposal[chosen])

        jump.__name__ = f"draw_from_{label}_prior"
        sampler.addProposalToCycle(jump, weight)

    prior_draws("any", list(range(len(names))), 5)
    for number, part in enumerate(model["gps"] + model["events"]):
        if among := [names.index(name) for name in part["parameters"].values() if name in names]:
            prior_draws(f"component_{number}", among, 10)
    (folder / "pars.txt").write_text("\n".join(names) + "\n", encoding="utf-8")
    start = np.array([draw(prior, rng) for prior in priors])
    sampler.sample(start, iterations, SCAMweight=30, AMweight=15, DEweight=50)


def main() -> None:
    here = Path(__file__).parent
    parser = argparse.ArgumentParser(description="Sample model.json with PTMCMCSampler.")
    parser.add_argument("--iterations", type=int, default=1_000_000)
    parser.add_argument("--out", type=Path, default=here / "chains")
    parser.add_argument("--seed", type=int)
    options = parser.parse_args()
    model = json.loads((here / "model.json").read_text(encoding="utf-8"))
    pta = build_pta(FeatherPulsar.read_feather(str(here / "pulsar.feather")), model)
    sample(pta, model, options.out, options.iterations, options.seed)


if __name__ == "__main__":
    main()
