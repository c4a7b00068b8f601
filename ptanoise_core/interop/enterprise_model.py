"""The enterprise signals for the description in model.json."""

from collections.abc import Callable
from functools import cache, reduce
from operator import add
from typing import Any

import numpy as np
from enterprise import constants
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

from . import enterprise_formulas as formulas

DAY = 86400.0
FUNCTIONS = vars(chromatic) | vars(gp_priors) | vars(gp_kernels) | vars(formulas)


def build_pta(pulsar: Any, model: dict[str, Any]) -> Any:
    return signal_base.PTA([build_signals(model)(pulsar)])


def build_signals(model: dict[str, Any]) -> Any:
    @cache
    def named(name: str) -> Any:
        return parameter_class(model["parameters"][name])(name)

    def parameters(part: dict[str, Any]) -> dict[str, Any]:
        return {key: named(name) for key, name in part["parameters"].items()}

    signals = [gp_signals.TimingModel(use_svd=True), *white_noise(model["white"], named)]
    signals += [ecorr_layer(term, named(term["parameter"])) for term in model["ecorrs"]]
    # enterprise 3.5.0 mis-indexes combined columns that follow a free-index basis.
    gps = sorted(model["gps"], key=lambda gp: gp["index"] is None)
    signals += [process(gp, parameters(gp)) for gp in gps]
    if terms := model["free_index_terms"]:
        indices = {f"idx_{n}": named(each["index"]) for n, each in enumerate(terms)}
        signals.append(chromatic_terms(terms, indices))
    for event in model["events"]:
        waveform = FUNCTIONS[event["function"]](**event["constants"], **parameters(event))
        where = {"selection": flagged(event["flag"]), "name": event["name"]}
        signals.append(deterministic_signals.Deterministic(waveform, **where))
    signals += [wind(term, named(term["parameter"])) for term in model["solar_wind"]]
    return reduce(add, signals)


def parameter_class(prior: Any) -> Any:
    """For a fixed value, [low, high], or the name of another prior with its arguments."""
    if isinstance(prior, dict):
        ((name, arguments),) = prior.items()
        return getattr(parameter, name)(**arguments)
    return parameter.Uniform(*prior) if isinstance(prior, list) else parameter.Constant(prior)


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
            labels = flags[white["by"]] if white["by"] else backend_flags
            return {backend: selected & (labels == backend) for backend in backends}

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


def ecorr_layer(term: dict[str, Any], log10_ecorr: Any) -> Any:
    """As EcorrBasisModel, which fixes the epochs. EcorrKernelNoise is wrong where two overlap."""
    basis = utils.create_quantization_matrix(dt=term["epoch_seconds"], nmin=term["fewest_toas"])
    prior = gp_signals.ecorr_basis_prior(log10_ecorr=log10_ecorr)
    where = {"selection": flagged(term["flag"]), "name": term["parameter"]}
    return without_stale_priors(gp_signals.BasisGP(prior, basis, **where))


def fourier_basis(toas: Any, gp: dict[str, Any]) -> Any:
    design = gp_bases.createfourierdesignmatrix_red
    if "frequencies" in gp:
        return design(toas, modes=np.array(gp["frequencies"]))
    spacing = gp.get("spacing")
    highest = 1 / (gp["cadence"] * DAY) if spacing == "stretched" else None
    columns, labels = design(toas, gp["modes"], gp["span"], logf=spacing == "log", fmax=highest)
    if "low_modes" not in gp:
        return columns, labels
    low = labels[0] / 2.0 ** np.arange(gp["low_modes"], 0, -1)
    return design(toas, modes=np.append(low, labels[::2]))


def time_basis(gp: dict[str, Any], toas: Any, freqs: Any, geometry: tuple) -> Any:
    match gp["basis"]:
        case "fourier":
            return fourier_basis(toas, gp)
        case "annual":
            return fourier_basis(toas, {"frequencies": [constants.fyr]})
        case "grid":
            return utils.linear_interp_basis(toas, dt=gp["dt"] * DAY)
        case "conjunction":
            return formulas.conjunction_basis(toas, solar_wind.theta_impact(*geometry)[0])
    return formulas.band_basis(toas, freqs, gp["dt"] * DAY, gp["rf_edges"])


def process(gp: dict[str, Any], parameters: dict[str, Any]) -> Any:
    function = FUNCTIONS[gp["function"]]

    def basis(toas: Any, freqs: Any, planetssb: Any, sunssb: Any, pos_t: Any, idx: Any = 0) -> Any:
        columns, labels = time_basis(gp, toas, freqs, (planetssb, sunssb, pos_t))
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
            # Equal columns are merged, which is right only for independent coefficients.
            combine=gp["basis"] == "fourier",
            name=gp["name"],
        )
    )


def chromatic_terms(terms: list[dict[str, Any]], indices: dict[str, Any]) -> Any:
    """Like chromatic_quad_basis, but orthonormal at each index, to the timing model too."""

    def basis(toas: Any, freqs: Any, flags: Any, Mmat: Any, **values: float) -> Any:
        columns = [Mmat / np.linalg.norm(Mmat, axis=0)]
        for each, key in zip(terms, indices, strict=True):
            # enterprise first asks without values, for the number of columns.
            selected = has_flag(each["flag"], flags, len(toas))
            profile = (1400 / freqs) ** values.get(key, 4) * selected
            years = (toas - toas[selected].mean()) / constants.yr
            columns.append(np.vander(years, each["count"]) * profile[:, None])
        frame = np.linalg.qr(np.hstack(columns))[0][:, Mmat.shape[1] :]
        return frame, np.ones(frame.shape[1])

    flat, columns = utils.tm_prior(), parameter.Function(basis, **indices)
    return without_stale_priors(
        gp_signals.BasisGP(flat, columns, combine=False, name="chromatic_terms")
    )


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
