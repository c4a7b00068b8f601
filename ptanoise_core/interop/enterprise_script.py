"""Sample a noise model with enterprise and PTMCMCSampler.

    python sample.py [--iterations N] [--out DIR]

It reads model.json and pulsar.feather from its own folder, and needs only enterprise,
enterprise_extensions and PTMCMCSampler. The residuals and timing columns in pulsar.feather are
those of the model: where it replaces DMX, that has been done.
"""

import argparse
import json
from collections.abc import Callable
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np
from enterprise.pulsar import FeatherPulsar
from enterprise.signals import (
    deterministic_signals,
    gp_bases,
    gp_priors,
    gp_signals,
    parameter,
    selections,
    signal_base,
    utils,
    white_signals,
)
from enterprise_extensions import gp_kernels
from enterprise_extensions.chromatic import chromatic, solar_wind

DAY = 86400.0


def build_pta(pulsar: Any, model: dict[str, Any]) -> Any:
    return signal_base.PTA([build_signals(model)(pulsar)])


def build_signals(model: dict[str, Any]) -> Any:
    def named(name: str) -> Any:
        prior = model["parameters"][name]
        kind = parameter.Uniform(*prior) if isinstance(prior, list) else parameter.Constant(prior)
        return kind(name)

    def parameters(part: dict[str, Any]) -> dict[str, Any]:
        return {key: named(name) for key, name in part["parameters"].items()}

    signals = [gp_signals.TimingModel(use_svd=True), *white_noise(model["white"], named)]
    signals += [process(gp, parameters(gp)) for gp in model["gps"]]
    for event in model["events"]:
        waveform = getattr(chromatic, event["function"])(**event["constants"], **parameters(event))
        where = {"selection": flagged(event["flag"]), "name": event["name"]}
        signals.append(deterministic_signals.Deterministic(waveform, **where))
    signals += [wind(term, named(term["parameter"])) for term in model["solar_wind"]]
    return reduce(add, signals)


def has_flag(flag: str | None, flags: Any, count: int) -> np.ndarray:
    """A selection of TOAs is a flag of pulsar.feather, named after its conditions."""
    return np.ones(count, dtype=bool) if flag is None else flags[flag] == "1"


def flagged(flag: str | None) -> Any:
    return selections.Selection(lambda toas, flags: {"": has_flag(flag, flags, len(toas))})


def white_noise(white: dict[str, Any], named: Callable[[str], Any]) -> list[Any]:
    class ByName(parameter.Parameter):
        """Gives each backend's parameter its own prior or fixed value."""

        def __new__(cls, name: str) -> Any:
            return named(name)

    def by_backend(backends: list[str]) -> Any:
        def masks(backend_flags: np.ndarray, flags: Any) -> dict[str, np.ndarray]:
            selected = has_flag(white["flag"], flags, len(backend_flags))
            return {backend: selected & (backend_flags == backend) for backend in backends}

        return selections.Selection(masks)

    each = by_backend(white["backends"])
    t2equad = ByName if white["equad"] == "t2" else None
    signals = [white_signals.MeasurementNoise(efac=ByName, log10_t2equad=t2equad, selection=each)]
    if white["equad"] == "tn":
        signals.append(white_signals.TNEquadNoise(log10_tnequad=ByName, selection=each))
    if backends := white["ecorr_backends"]:
        signals.append(white_signals.EcorrKernelNoise(ByName, selection=by_backend(backends)))
    if flag := white["flag"]:
        rest = selections.Selection(lambda flags: {"unselected": flags[flag] != "1"})
        signals.append(white_signals.MeasurementNoise(parameter.Constant(1), None, rest, "raw"))
    return signals


def process(gp: dict[str, Any], parameters: dict[str, Any]) -> Any:
    function = getattr(gp_kernels, gp["function"], None) or getattr(gp_priors, gp["function"])

    def basis(toas: Any, freqs: Any, planetssb: Any, sunssb: Any, pos_t: Any, idx: Any = 0) -> Any:
        if gp["basis"] == "fourier":
            columns, labels = gp_bases.createfourierdesignmatrix_red(toas, gp["modes"], gp["span"])
        elif gp["basis"] == "grid":
            columns, labels = utils.linear_interp_basis(toas, dt=gp["dt"] * DAY)
        else:
            columns, labels = band_basis(toas, freqs, gp["dt"] * DAY, gp["rf_edges"])
        if gp["index"] == "solar_wind":
            profile = solar_wind.solar_wind(toas, freqs, planetssb, sunssb, pos_t, n_earth=1.0)
        else:
            profile = (1400 / freqs) ** (idx if gp["index"] is None else gp["index"])
        return columns * profile[:, None], labels

    def prior(labels: Any, **values: Any) -> np.ndarray:
        if function is gp_priors.free_spectrum:
            values = {"log10_rho": np.array([values[key] for key in parameters])}
        covariance = function(labels, **gp["constants"], **values)
        if covariance.ndim == 2:
            # enterprise_extensions has already added (sigma / 500)^2.
            extra = 100 ** values["log10_sigma"] * (gp["regulariser"] ** -2 - 500.0**-2)
            covariance = covariance + extra * np.eye(len(covariance))
        return covariance

    index = {"idx": parameters.pop("idx")} if "idx" in parameters else {}
    return without_stale_priors(
        gp_signals.BasisGP(
            parameter.Function(prior, **parameters),
            parameter.Function(basis, **index),
            selection=flagged(gp["flag"]),
            # enterprise 3.5.0 mis-indexes combined columns that follow a free-index basis.
            combine=False,
            name=gp["name"],
        )
    )


def band_basis(toas: Any, freqs: Any, dt: float, edges: list[float]) -> Any:
    """The time x frequency basis. That of enterprise_extensions 3.0.3 fails on NumPy 2.5."""
    band, blocks = np.digitize(freqs, edges), []
    for number in np.unique(band[(band > 0) & (band < len(edges))]):
        bins = utils.create_quantization_matrix(toas[band == number], dt=dt, nmin=1)[0]
        blocks.append(np.zeros((len(toas), bins.shape[1])))
        blocks[-1][band == number] = bins
    columns = np.hstack(blocks)
    counts = columns.sum(axis=0)
    return columns, {"avetoas": toas @ columns / counts, "avefreqs": freqs @ columns / counts}


def without_stale_priors(signal: Any) -> Any:
    """enterprise 3.5.0 remembers having built two priors but holds only the last, or none after
    rebuilding a basis. This makes it forget the ones that it no longer holds. No public
    interface reaches that cache."""

    class Guarded(signal):
        def get_phi(self, params: dict[str, float]) -> Any:
            built = getattr(self, "_cache_list__construct_prior", [])
            while len(built) > (0 if self.basis_params else 1):
                del self._cache__construct_prior[built.pop(0)]
            return super().get_phi(params)

    return Guarded


def wind(term: dict[str, Any], density: Any) -> Any:
    if term["power"] == 2:
        delay = solar_wind.solar_wind(n_earth=density)
    else:
        delay = solar_wind.solar_wind_r_to_p(n_earth=density, power=term["power"], log10_ne=True)
    inside = selections.Selection(
        lambda toas: {"": (toas >= term["first"]) & (toas <= term["last"])}
    )
    return deterministic_signals.Deterministic(delay, selection=inside, name=term["parameter"])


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
    low, high = np.array([model["parameters"][name] for name in names], dtype=float).T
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
            proposal[chosen] = rng.uniform(low[chosen], high[chosen])
            return proposal, 0.0

        jump.__name__ = f"draw_from_{label}_prior"
        sampler.addProposalToCycle(jump, weight)

    prior_draws("any", list(range(len(names))), 5)
    for number, part in enumerate(model["gps"] + model["events"]):
        if among := [names.index(name) for name in part["parameters"].values() if name in names]:
            prior_draws(f"component_{number}", among, 10)
    (folder / "pars.txt").write_text("\n".join(names) + "\n", encoding="utf-8")
    sampler.sample(rng.uniform(low, high), iterations, SCAMweight=30, AMweight=15, DEweight=50)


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
