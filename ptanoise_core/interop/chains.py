"""Chains of other samplers: PTMCMCSampler folders, la_forge cores and NumPy arrays; and ours."""

import io
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..data.formats.hdf5 import opened_hdf5, strings
from ..data.formats.paths import refuse_pickle, visible_files
from ..errors import InputError, naming, read_bytes
from ..model.bound import BoundModel
from ..sampling.diagnostics import Estimate, estimate, rhat_limit
from ..units import Floats
from .hypermodel import SWITCH, most_visited
from .noise_dictionary import DM_AMPLITUDE, match_noise
from .numpy_chains import chain_beside, companions, is_numpy_chain, read_names, read_numpy_chain

BURN = 0.25
"""The share of a PTMCMCSampler chain that is left out as burn-in, as in la_forge."""
MIN_DRAWS = 20
MIN_ESS = 100
_CHAIN_FILES = ("chain_1.txt", "chain_1.0.txt")
_NAME_FILES = ("pars.txt", "params.txt", "pars.npy")
_STATISTICS = ("lnpost", "lnlike", "chain_accept", "pt_chain_accept")


@dataclass(frozen=True, eq=False)
class Chain:
    """`draws` holds each parameter's draws after burn-in, under the names as given."""

    draws: dict[str, Floats]
    notes: tuple[str, ...]

    def on(self, bound: BoundModel, dm_amplitude: str | None = None) -> MatchedChain:
        try:
            match = match_noise(bound, {**self.draws, DM_AMPLITUDE: dm_amplitude})
        except InputError as error:
            raise InputError(str(error).replace("noise dictionary", "chain")) from error
        series = np.transpose(list(match.used.values()))
        halves = series[len(series) % 2 :].reshape(2, -1, len(match.used))
        estimates = dict(zip(match.used, estimate(halves), strict=True))
        notes = [*self.notes, *match.notes]
        notes += [f"Not in the model: {', '.join(match.unused[:8])}."] if match.unused else []
        ess = min(each.ess for each in estimates.values())
        rhat = max(each.rhat for each in estimates.values())
        converged = ess >= MIN_ESS and rhat <= rhat_limit(MIN_ESS)
        verdict = "The chain has" if converged else "The chain is NOT CONVERGED, with"
        notes.append(f"{verdict} an ESS of {ess:.0f} and an R-hat of {rhat:.2f} at worst.")
        return MatchedChain(match.used, estimates, converged, notes)


@dataclass(frozen=True, eq=False)
class MatchedChain:
    """A chain under the names and in the conventions of a model."""

    draws: dict[str, Floats]
    estimates: dict[str, Estimate]
    converged: bool
    notes: list[str]


def chain_values(bound: BoundModel, chain: MatchedChain) -> Floats:
    """Every parameter of the model at each draw. What the chain sampled is taken from it."""
    if missing := [name for name in bound.free_names if name not in chain.draws]:
        raise InputError(
            f"The chain lacks {len(missing)} free parameters of the model, such as {missing[0]}. "
            "Fix them with the noise dictionary that the chain was run with."
        )
    given = (
        chain.draws.get(p.name, low) for p, low in zip(bound.parameters, bound.low, strict=True)
    )
    return np.column_stack(np.broadcast_arrays(*given))


def _is_chain_file(path: Path) -> bool:
    return path.name in _CHAIN_FILES


def chain_paths(folder: Path) -> list[Path]:
    files = visible_files(folder)
    folders = {path.parent for path in files if _is_chain_file(path)}
    single = (path for path in files if path.suffix.lower() == ".core" or is_numpy_chain(path))
    return sorted({*folders, *single})


def chain_files(chain: Path) -> list[Path]:
    """Of one of `chain_paths`. A folder may hold other things, such as the pulsar's own files."""
    if chain.is_dir():
        return list(filter(_is_chain_file, chain.iterdir()))
    return [chain, *companions(chain)] if is_numpy_chain(chain) else [chain]


def _chain_meant(path: Path) -> Path:
    """A chain may be named by any of its files, or by a folder that holds no other."""
    if not path.exists():
        raise InputError(f"There is no folder or file {path}.")
    if not path.is_dir():
        return path.parent if _is_chain_file(path) else chain_beside(path)
    if chain_files(path) or not (arrays := sorted(filter(is_numpy_chain, path.iterdir()))):
        return path
    if len(arrays) > 1:
        raise InputError(f"{path} holds {len(arrays)} chains. Name one, such as {arrays[0].name}.")
    return arrays[0]


def read_chain(path: Path) -> Chain:
    path = _chain_meant(path)
    with naming(path):
        read = (
            _read_folder if path.is_dir() else _read_array if path.suffix == ".npy" else _read_core
        )
        names, rows, burn, notes = read(path)
        if rows.ndim != 2 or rows.shape[1] not in (len(names), len(names) + len(_STATISTICS)):
            raise InputError(f"It names {len(names)} parameters, but has {rows.shape[-1]} columns.")
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"It names {repeated[0]} twice.")
        notes.append(
            f"The first {burn:,} of {len(rows):,} draws were left out as burn-in."
            if burn
            else f"All {len(rows):,} draws are used, as it is taken to hold no burn-in."
        )
        draws = {n: rows[burn:, i] for i, n in enumerate(names) if n not in _STATISTICS}
        if broken := [name for name, series in draws.items() if not np.isfinite(series).all()]:
            raise InputError(f"Some draws of {broken[0]} are not numbers.")
        if SWITCH in draws and len(rows) > burn:
            draws, note = most_visited(draws, path)
            notes.append(note)
        if not draws or min(map(len, draws.values())) < MIN_DRAWS:
            raise InputError(f"It has fewer than {MIN_DRAWS} draws after burn-in.")
    return Chain(draws, tuple(notes))


def _read_folder(folder: Path) -> tuple[list[str], Floats, int, list[str]]:
    chain, listing = (
        next((folder / name for name in names if (folder / name).is_file()), None)
        for names in (_CHAIN_FILES, _NAME_FILES)
    )
    if chain is None or listing is None:
        raise InputError("A PTMCMCSampler folder needs chain_1.txt and pars.txt.")
    # A sampler that is still running, or was killed, leaves half a line.
    whole, _, rest = read_bytes(chain).rpartition(b"\n")
    try:
        with warnings.catch_warnings(action="ignore"):
            rows = np.loadtxt(io.BytesIO(whole), ndmin=2, encoding="utf-8-sig")
    except ValueError as error:
        raise InputError(f"{chain.name} cannot be read: {error}") from error
    notes = ["An unfinished last line was left out."] if rest.strip() else []
    return read_names(listing), rows, int(BURN * len(rows)), notes


def _read_array(path: Path) -> tuple[list[str], Floats, int, list[str]]:
    """PPTA's own script starts new runs from any row, so these hold no burn-in."""
    names, rows = read_numpy_chain(path)
    return names, rows, 0, []


def _read_core(path: Path) -> tuple[list[str], Floats, int, list[str]]:
    refuse_pickle(path)
    with opened_hdf5(path) as file:
        if "chain" not in file or "params" not in file:
            raise InputError("This is not a la_forge core: it lacks chain or params.")
        rows = np.asarray(file["chain"], dtype=float)
        burn = file["metadata/burn"][()] if "metadata/burn" in file else BURN * len(rows)
        return strings(file["params"]).tolist(), rows, int(burn), []


def ptmcmc_files(bound: BoundModel, draws: Floats, ln_l: Floats) -> dict[str, bytes]:
    """The chains one after another. A Gibbs sampler has no acceptance rates, so they are 1."""
    rows, ones, chain = np.concatenate(draws), np.ones(ln_l.size), io.BytesIO()
    columns = [rows, ln_l.ravel() + bound.ln_prior(bound.values(rows)), ln_l.ravel(), ones, ones]
    np.savetxt(chain, np.column_stack(columns), "%.17g", "\t")
    names = ["_".join(name.split()) for name in bound.free_names]
    named = zip(names, bound.free_parameters, strict=True)
    priors = (f"{name}:{parameter.free_prior.in_enterprise}\n" for name, parameter in named)
    return {
        "chain_1.txt": chain.getvalue(),
        "pars.txt": "".join(f"{name}\n" for name in names).encode(),
        "priors.txt": "".join(priors).encode(),
    }


def arviz_netcdf(chains: Mapping[str, Floats], ln_l: Floats, facts: Mapping[str, str]) -> bytes:
    import h5netcdf

    content = io.BytesIO()
    with h5netcdf.File(content, "w") as file:
        for title, variables in (("posterior", chains), ("sample_stats", {"ln_likelihood": ln_l})):
            group = file.create_group(title)
            group.attrs.update({"inference_library": "ptanoise", **facts})
            group.dimensions = dict(zip(("chain", "draw"), ln_l.shape, strict=True))
            for name, size in zip(("chain", "draw"), ln_l.shape, strict=True):
                group.create_variable(name, (name,), data=np.arange(size))
            for name, draws in variables.items():
                group.create_variable(name.replace("/", "_"), ("chain", "draw"), data=draws)
    return content.getvalue()
